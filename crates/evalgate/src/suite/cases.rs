//! Where a suite's cases are, and reading them from there as often as is needed.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use evalgate_core::attachment::Attachment;
use evalgate_core::case::Case;
use evalgate_core::dataset::{self, Format, Ids, Options, Sink};
use evalgate_core::document::{Kind, Node};
use evalgate_core::evaluator::{Evaluator, Sampling};
use evalgate_core::{Problem, limits};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use super::files::folder_of;
use super::written::DatasetFile;
use super::{Document, Selection};
use crate::exit::Refusal;

const BATCH_CASES: usize = 256;
const BATCH_BYTES: usize = 32 << 10;

#[derive(Clone)]
pub struct Cases {
    /// The first file that holds any, which may be the suite. The cases' own programs run in its folder.
    pub path: PathBuf,
    parts: Vec<Part>,
    /// The settings of the suite's judge, for the cases' own evaluators.
    pub(super) judge: Sampling,
    /// It is `None` if every enabled case is asked.
    pub selection: Option<Selection>,
}

#[derive(Clone)]
struct Part {
    path: PathBuf,
    source: Source,
}

#[derive(Clone)]
enum Source {
    Inline(Vec<Node>),
    File(Box<Options>),
}

impl Cases {
    pub fn of_file(path: PathBuf, options: Options) -> Self {
        Self::of_parts(path.clone(), vec![Part { path, source: Source::File(Box::new(options)) }])
    }

    fn of_parts(path: PathBuf, parts: Vec<Part>) -> Self {
        Self { path, parts, judge: Sampling::default(), selection: None }
    }

    pub(super) fn locate(suite: &Document, variables: &BTreeSet<String>) -> Result<Self, Refusal> {
        let node = suite.root.get("dataset").filter(|node| !matches!(node.kind, Kind::Null));
        let node =
            node.ok_or_else(|| suite.refuse_key("dataset", "`dataset` is missing; name a file, such as cases.csv"))?;
        let inline = |cases: &[Node]| Part { path: suite.path.clone(), source: Source::Inline(cases.to_vec()) };
        let names_file = |item: &Node| matches!(item.kind, Kind::Text(_)) || item.get("file").is_some();
        let mut parts = Vec::new();
        match &node.kind {
            Kind::List(items) if items.is_empty() => parts.push(inline(items)),
            Kind::List(items) => {
                for alike in items.chunk_by(|a, b| !names_file(a) && !names_file(b)) {
                    if names_file(&alike[0]) {
                        parts.extend(Part::files(suite, &alike[0], variables)?);
                    } else {
                        parts.push(inline(alike));
                    }
                }
            }
            _ => parts = Part::files(suite, node, variables)?,
        }
        Ok(Self::of_parts(parts[0].path.clone(), parts))
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.parts.iter().map(|part| &*part.path)
    }

    /// The file that takes further cases, with the options by which it is read. JSON Lines can hold any case.
    pub(super) fn last_file(&self) -> Option<(&Path, &Options)> {
        let files = self.parts.iter().filter_map(|part| match &part.source {
            Source::File(options) => Some((&*part.path, &**options)),
            Source::Inline(_) => None,
        });
        files.max_by_key(|(path, _)| Format::of_file(&path.to_string_lossy()).is_ok_and(|it| it == Format::JsonLines))
    }

    /// Reads the content of an attachment that `each` gave.
    pub fn find_attachment(&self, named: &Attachment) -> Result<Attachment, String> {
        let mut found = self.parts.iter().filter_map(|part| part.read_attachment(&named.file).ok());
        found
            .find(|it| it.hash == named.hash)
            .ok_or_else(|| format!("the attachment {} has just changed; try again", named.file))
    }

    /// Points a problem out at the first place where the cases' files have this text.
    pub(super) fn refuse_text(&self, needle: &str, message: String) -> Refusal {
        let place = |path: &Path| {
            let mut lines = BufReader::new(File::open(path).ok()?).lines().map_while(Result::ok);
            let line = lines.position(|line| line.contains(needle))?;
            Some(Refusal::new(path, Problem::at(line as u64 + 1, &message)))
        };
        self.paths().find_map(place).unwrap_or_else(|| Refusal::new(&self.path, Problem::new(&message)))
    }

    /// Visits every case, enabled or not, with its id. Returns notes on what was inferred.
    pub fn each(&self, mut visit: impl FnMut(Case) -> Result<(), Problem>) -> Result<Vec<String>, Refusal> {
        let mut ids = Ids::default();
        let mut count = 0;
        let mut notes = Vec::new();
        for part in &self.parts {
            let is_elsewhere = folder_of(&part.path) != folder_of(&self.path);
            let found = part.read(&mut |mut case: Case| {
                count += 1;
                limits::get().cases.admit("the dataset", count)?;
                ids.claim(&mut case)?;
                if is_elsewhere && case.all_evaluators().any(Evaluator::runs_a_command) {
                    let first = self.path.display();
                    return Err(Problem::new(format!(
                        "this case's program would run beside {first}; move the file there"
                    )));
                }
                for evaluator in case.all_evaluators_mut() {
                    *evaluator = evaluator.clone().with_defaults(&self.judge).map_err(Problem::new)?;
                }
                for attachment in &mut case.attachments {
                    *attachment = part.read_attachment(&attachment.file).map_err(Problem::new)?;
                }
                visit(case)
            })?;
            let place = if self.parts.len() > 1 { format!("{}: ", part.path.display()) } else { String::new() };
            notes.extend(found.into_iter().map(|note| format!("{place}{note}")));
        }
        Ok(notes)
    }

    /// Says of each case in turn whether the run asks it.
    pub fn chooser(&self) -> impl FnMut(&Case) -> bool {
        let mut chosen = 0;
        move |case| {
            let is_chosen = case.enabled && self.selection.as_ref().is_none_or(|it| it.admits(case, chosen));
            chosen += u64::from(is_chosen);
            is_chosen
        }
    }

    /// Visits the cases that the run asks.
    pub fn each_asked(&self, mut visit: impl FnMut(Case) -> Result<(), Problem>) -> Result<(), Refusal> {
        let mut is_asked = self.chooser();
        self.each(|case| if is_asked(&case) { visit(case) } else { Ok(()) }).map(drop)
    }

    /// Reads the cases that the run asks on another thread, and hands them over in batches that are bounded in bytes.
    /// The thread returns their hash.
    pub fn batches(&self) -> (mpsc::Receiver<Vec<Case>>, JoinHandle<Result<String, Refusal>>) {
        let (sender, batches) = mpsc::channel(1);
        let cases = self.clone();
        let reader = tokio::task::spawn_blocking(move || {
            let send = |batch| sender.blocking_send(batch).map_err(|_| Problem::new("the cases are no longer wanted"));
            let mut surveyor = evalgate_engine::planner::Surveyor::default();
            let mut batch = Vec::new();
            let mut bytes = 0;
            cases.each_asked(|case| {
                bytes += surveyor.add(&case);
                bytes += case.attachments.iter().flat_map(|it| &it.content).map(|it| it.len()).sum::<usize>();
                batch.push(case);
                if batch.len() == BATCH_CASES || bytes > BATCH_BYTES {
                    bytes = 0;
                    send(std::mem::take(&mut batch))?;
                }
                Ok(())
            })?;
            send(batch).map_err(|problem| Refusal::new(&cases.path, problem))?;
            Ok(surveyor.finish().hash)
        });
        (batches, reader)
    }
}

impl Part {
    /// A name that no file has may be a pattern, such as `cases/*.csv`.
    fn files(suite: &Document, node: &Node, variables: &BTreeSet<String>) -> Result<Vec<Self>, Refusal> {
        let DatasetFile { file, input, expected, id, turns, sheet, header, delimiter, encoding } = match &node.kind {
            Kind::Text(file) => DatasetFile { file: file.clone(), ..DatasetFile::default() },
            _ => suite.read(node)?,
        };
        let variables = variables.clone();
        let options =
            Options { input, expected, id, turns, sheet, header, delimiter, encoding, variables, ..Options::default() };
        let part = |path| Self { path, source: Source::File(Box::new(options.clone())) };
        Ok(suite.matching(&file, node.line)?.into_iter().map(part).collect())
    }

    fn read(&self, sink: Sink<'_>) -> Result<Vec<String>, Refusal> {
        let notes = match &self.source {
            Source::Inline(cases) => dataset::read_inline(cases, sink),
            Source::File(options) => {
                let file = File::open(&self.path).map_err(|error| Refusal::unreadable(&self.path, &error))?;
                Format::of_file(&self.path.to_string_lossy())
                    .and_then(|format| dataset::read(file, format, options, sink))
            }
        };
        notes.map_err(|problem| Refusal::new(&self.path, problem))
    }

    fn read_attachment(&self, name: &str) -> Result<Attachment, String> {
        let mut content = Vec::new();
        let most = limits::get().attachment_bytes.max as u64 + 1;
        let read =
            File::open(folder_of(&self.path).join(name)).and_then(|file| file.take(most).read_to_end(&mut content));
        read.map_err(|error| format!("the attachment {name} cannot be read: {error}"))?;
        Attachment::new(name, content)
    }
}
