//! Where a suite's cases are, and reading them from there as often as is needed.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;

use evalgate_core::attachment::Attachment;
use evalgate_core::case::Case;
use evalgate_core::dataset::{self, Format, Ids, Options};
use evalgate_core::document::{Kind, Node};
use evalgate_core::evaluator::Sampling;
use evalgate_core::{Problem, limits};

use super::Document;
use super::files::folder_of;
use super::written::DatasetFile;
use crate::exit::Refusal;

#[derive(Clone)]
pub struct Cases {
    /// The file that holds them, which may be the suite.
    pub path: PathBuf,
    source: Source,
    /// The settings of the suite's judge, for the cases' own evaluators.
    pub(super) judge: Sampling,
}

#[derive(Clone)]
enum Source {
    Inline(Vec<Node>),
    File(Box<Options>),
}

impl Cases {
    pub fn of_file(path: PathBuf, options: Options) -> Self {
        Self { path, source: Source::File(Box::new(options)), judge: Sampling::default() }
    }

    pub(super) fn locate(suite: &Document, variables: BTreeSet<String>) -> Result<Self, Refusal> {
        let node = suite.root.get("dataset").filter(|node| !matches!(node.kind, Kind::Null));
        let node =
            node.ok_or_else(|| suite.refuse_key("dataset", "`dataset` is missing; name a file, such as cases.csv"))?;
        let DatasetFile { file, input, expected, id, sheet, header, delimiter, encoding } = match &node.kind {
            Kind::List(cases) => {
                return Ok(Self {
                    path: suite.path.clone(),
                    source: Source::Inline(cases.clone()),
                    judge: Sampling::default(),
                });
            }
            Kind::Text(file) => DatasetFile { file: file.clone(), ..DatasetFile::default() },
            _ => suite.read(node)?,
        };
        let options =
            Options { input, expected, id, sheet, header, delimiter, encoding, variables, ..Options::default() };
        Ok(Self::of_file(suite.existing(&file, node.line)?, options))
    }

    pub fn read_attachment(&self, name: &str) -> Result<Attachment, String> {
        let mut content = Vec::new();
        let most = limits::get().attachment_bytes.max as u64 + 1;
        let read =
            File::open(folder_of(&self.path).join(name)).and_then(|file| file.take(most).read_to_end(&mut content));
        read.map_err(|error| format!("the attachment {name} cannot be read: {error}"))?;
        Attachment::new(name, content)
    }

    /// Points a problem out at the first place where the cases' file has this text.
    pub(super) fn refuse_text(&self, needle: &str, message: String) -> Refusal {
        let lines = File::open(&self.path).map(|file| BufReader::new(file).lines().map_while(Result::ok));
        let line = lines.ok().and_then(|mut lines| lines.position(|line| line.contains(needle)));
        Refusal::new(&self.path, line.map_or(Problem::new(&message), |line| Problem::at(line as u64 + 1, &message)))
    }

    /// Visits every case, enabled or not, with its id. Returns notes on what was inferred.
    pub fn each(&self, mut visit: impl FnMut(Case) -> Result<(), Problem>) -> Result<Vec<String>, Refusal> {
        let mut ids = Ids::default();
        let mut sink = |mut case: Case| {
            ids.claim(&mut case)?;
            for evaluator in case.all_evaluators_mut() {
                *evaluator = evaluator.clone().with_defaults(&self.judge).map_err(Problem::new)?;
            }
            for attachment in case.attachments.iter_mut() {
                *attachment = self.read_attachment(&attachment.file).map_err(Problem::new)?;
            }
            visit(case)
        };
        let notes = match &self.source {
            Source::Inline(cases) => dataset::read_inline(cases, &mut sink),
            Source::File(options) => {
                let file = File::open(&self.path).map_err(|error| Refusal::unreadable(&self.path, &error))?;
                Format::of_file(&self.path.to_string_lossy())
                    .and_then(|format| dataset::read(file, format, options, &mut sink))
            }
        };
        notes.map_err(|problem| Refusal::new(&self.path, problem))
    }
}
