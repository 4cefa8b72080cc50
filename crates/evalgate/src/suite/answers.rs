//! The file of answers that `evalgate score` grades. It is checked whole, and then read a line at a time.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use evalgate_core::case::Case;
use evalgate_core::execution::Execution;
use evalgate_core::hash::{self, Hasher};
use evalgate_core::reducer::Reducer;
use evalgate_core::run::MAX_VARIANTS;
use evalgate_core::transcript::Recorded;
use evalgate_core::{Problem, json_text, limits, text};
use evalgate_engine::Models;
use evalgate_engine::run::Answers;
use evalgate_store::Slot;

use super::Suite;
use crate::exit::Refusal;

pub struct AnswerFile {
    file: Mutex<File>,
    /// They are sorted by their keys.
    lines: Vec<Line>,
    pub variants: Vec<String>,
    /// This is one more than the highest `repeat`.
    pub repeats: u32,
    pub hash: String,
}

/// This is all that stays in memory of an answer.
struct Line {
    key: Key,
    number: u64,
    offset: u64,
    mark: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    /// A hash of the case's id.
    case: u64,
    variant: u32,
    repeat: u32,
}

impl AnswerFile {
    /// A line beyond `repeats` is refused. Without that, the file says how many repeats there are.
    pub fn open(path: &Path, suite: &Suite, repeats: Option<u32>) -> Result<Self, Refusal> {
        let unreadable = |error| Refusal::unreadable(path, &error);
        let mut cases = Vec::new();
        suite.cases.each(|case| {
            cases.push(hash::short(&case.id));
            Ok(())
        })?;
        cases.sort_unstable();
        let file = File::open(path).map_err(unreadable)?;
        let mut reader = BufReader::new(file.try_clone().map_err(unreadable)?);
        let mut answers =
            Self { file: Mutex::new(file), lines: Vec::new(), variants: Vec::new(), repeats: 1, hash: String::new() };
        let mut hasher = Hasher::default();
        let mut offset = 0;
        for number in 1.. {
            let bytes = next_line(&mut reader).map_err(unreadable)?;
            if bytes.is_empty() {
                break;
            }
            let refuse = |message: String| Refusal::new(path, Problem::at(number, message));
            if let Some((recorded, mark)) = parse(&bytes).map_err(refuse)? {
                hasher.add(&mark);
                let case = hash::short(&recorded.case_id);
                if cases.binary_search(&case).is_err() {
                    let id = text::one_line(&recorded.case_id, 80);
                    return Err(refuse(format!("the suite has no case with the id `{id}`")));
                }
                let variant = answers.variant(recorded.variant.as_deref().unwrap_or(&suite.name)).map_err(refuse)?;
                let key = Key { case, variant: variant as u32, repeat: recorded.repeat };
                answers.add(Line { key, number, offset, mark }, repeats).map_err(refuse)?;
            }
            offset += bytes.len() as u64;
        }
        answers.lines.sort_unstable_by_key(|line| (line.key, line.number));
        answers.refuse_doubles().map_err(|problem| Refusal::new(path, problem))?;
        if answers.variants.is_empty() {
            let message =
                r#"this file has no answers; write one on each line, as in {"caseId": "1", "answer": "Paris"}"#;
            return Err(Refusal::new(path, Problem::new(message)));
        }
        Ok(Self { hash: hasher.finish(), repeats: repeats.unwrap_or(answers.repeats), ..answers })
    }

    fn variant(&mut self, name: &str) -> Result<usize, String> {
        if let Some(known) = self.variants.iter().position(|known| known == name) {
            return Ok(known);
        }
        if self.variants.len() == MAX_VARIANTS {
            return Err(format!("a run has at most {MAX_VARIANTS} variants, and this line names a further one"));
        }
        self.variants.push(name.to_owned());
        Ok(self.variants.len() - 1)
    }

    fn add(&mut self, line: Line, repeats: Option<u32>) -> Result<(), String> {
        if let Some(repeats) = repeats.filter(|repeats| line.key.repeat >= *repeats) {
            return Err(format!("`repeat` counts from 0, so with `repeats: {repeats}` it is at most {}", repeats - 1));
        }
        self.repeats = self.repeats.max(Reducer::new(line.key.repeat.saturating_add(1), None)?.repeats);
        self.lines.push(line);
        Ok(())
    }

    fn refuse_doubles(&self) -> Result<(), Problem> {
        let doubles = self.lines.array_windows().filter(|[earlier, later]| earlier.key == later.key);
        let Some([earlier, later]) = doubles.min_by_key(|[_, later]| later.number) else { return Ok(()) };
        let id = text::one_line(&self.read(later).map(|it| it.case_id).unwrap_or_default(), 80);
        let remedy = "give one of them another `repeat` or `variant`";
        Err(Problem::at(later.number, format!("line {} answers the case `{id}` too; {remedy}", earlier.number)))
    }

    fn read(&self, line: &Line) -> Option<Recorded> {
        let bytes = {
            let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
            file.seek(SeekFrom::Start(line.offset)).and_then(|_| next_line(&mut BufReader::new(&*file))).ok()?
        };
        parse(&bytes).ok()?.filter(|(_, mark)| *mark == line.mark).map(|(recorded, _)| recorded)
    }
}

impl Answers for AnswerFile {
    fn execution(&self, case: &Case, slot: Slot, models: &Models) -> Execution {
        let key = Key { case: hash::short(&case.id), variant: slot.variant as u32, repeat: slot.repeat };
        let found = self.lines.binary_search_by_key(&key, |line| line.key).ok();
        match found.map(|place| self.read(&self.lines[place]).filter(|recorded| recorded.case_id == case.id)) {
            Some(Some(recorded)) => recorded.into_execution(case, |usage| models.priced(usage)),
            Some(None) => Execution::broken("answers", "the file of answers changed while it was being scored"),
            None => Execution::broken("answers", "the file of answers has no line for this case"),
        }
    }
}

/// It reads no further than it takes to see that a line is too long.
fn next_line(reader: &mut impl BufRead) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(limits::get().transcript_bytes.max as u64 + 1).read_until(b'\n', &mut bytes).map(|_| bytes)
}

/// It is `None` for a blank line. With the answer comes a mark of its text.
fn parse(bytes: &[u8]) -> Result<Option<(Recorded, u64)>, String> {
    limits::get().transcript_bytes.check("this line", bytes.len())?;
    json_text::check_width("this line", bytes)?;
    let line = str::from_utf8(bytes).map_err(|_| "this line is not UTF-8 text; save the file as UTF-8")?;
    let line = line.trim_start_matches('\u{feff}').trim();
    if line.is_empty() {
        return Ok(None);
    }
    let json = json_text::parse(line).ok().filter(serde_json::Value::is_object);
    let json = json.ok_or("this line is not a JSON object; the file needs one whole object on each line")?;
    Ok(Some((Recorded::read(&json)?, hash::short(line))))
}
