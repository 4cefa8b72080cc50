//! The file of answers that `evalgate score` grades. It is checked whole, and then read a line at a time.

use std::collections::HashMap;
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
    /// Each case's id has the lines that answer it.
    lines: HashMap<String, Vec<Line>>,
    pub variants: Vec<String>,
    /// This is one more than the highest `repeat`.
    pub repeats: u32,
    pub hash: String,
}

struct Line {
    variant: usize,
    repeat: u32,
    number: u64,
    offset: u64,
    length: usize,
    mark: u64,
}

impl AnswerFile {
    /// A line beyond `repeats` is refused. Without that, the file says how many repeats there are.
    pub fn open(path: &Path, suite: &Suite, repeats: Option<u32>) -> Result<Self, Refusal> {
        let unreadable = |error| Refusal::unreadable(path, &error);
        let mut lines = HashMap::new();
        suite.cases.each(|case| {
            lines.insert(case.id, Vec::new());
            Ok(())
        })?;
        let file = File::open(path).map_err(unreadable)?;
        let mut reader = BufReader::new(file.try_clone().map_err(unreadable)?);
        let mut answers = Self { file: Mutex::new(file), lines, variants: Vec::new(), repeats: 1, hash: String::new() };
        let mut hasher = Hasher::default();
        let mut offset = 0;
        let most = limits::get().transcript_bytes.max as u64 + 1;
        for number in 1.. {
            let mut bytes = Vec::new();
            let length = reader.by_ref().take(most).read_until(b'\n', &mut bytes).map_err(unreadable)?;
            if length == 0 {
                break;
            }
            let refuse = |message: String| Refusal::new(path, Problem::at(number, message));
            if let Some((recorded, mark)) = parse(&bytes).map_err(refuse)? {
                hasher.add(&mark);
                let variant = answers.variant(recorded.variant.as_deref().unwrap_or(&suite.name)).map_err(refuse)?;
                let line = Line { variant, repeat: recorded.repeat, number, offset, length, mark };
                answers.add(&recorded.case_id, line, repeats).map_err(refuse)?;
            }
            offset += length as u64;
        }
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

    fn add(&mut self, case_id: &str, line: Line, repeats: Option<u32>) -> Result<(), String> {
        let id = text::one_line(case_id, 80);
        let known = self.lines.get_mut(case_id).ok_or_else(|| format!("the suite has no case with the id `{id}`"))?;
        if let Some(earlier) = known.iter().find(|it| (it.variant, it.repeat) == (line.variant, line.repeat)) {
            return Err(format!(
                "line {} answers the case `{id}` too; give one of them another `repeat` or `variant`",
                earlier.number
            ));
        }
        if let Some(repeats) = repeats.filter(|repeats| line.repeat >= *repeats) {
            return Err(format!("`repeat` counts from 0, so with `repeats: {repeats}` it is at most {}", repeats - 1));
        }
        self.repeats = self.repeats.max(Reducer::new(line.repeat.saturating_add(1), None)?.repeats);
        known.push(line);
        Ok(())
    }

    fn read(&self, line: &Line) -> Option<Recorded> {
        let mut bytes = vec![0; line.length];
        {
            let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
            file.seek(SeekFrom::Start(line.offset)).and_then(|_| file.read_exact(&mut bytes)).ok()?;
        }
        parse(&bytes).ok()?.filter(|(_, mark)| *mark == line.mark).map(|(recorded, _)| recorded)
    }
}

impl Answers for AnswerFile {
    fn execution(&self, case: &Case, slot: Slot, models: &Models) -> Execution {
        let mut lines = self.lines.get(&case.id).into_iter().flatten();
        match lines.find(|line| (line.variant, line.repeat) == (slot.variant, slot.repeat)).map(|line| self.read(line))
        {
            Some(Some(recorded)) => recorded.into_execution(case, |usage| models.priced(usage)),
            Some(None) => Execution::broken("answers", "the file of answers changed while it was being scored"),
            None => Execution::broken("answers", "the file of answers has no line for this case"),
        }
    }
}

/// It is `None` for a blank line. With the answer comes a mark of its text.
fn parse(bytes: &[u8]) -> Result<Option<(Recorded, u64)>, String> {
    limits::get().transcript_bytes.check("this line", bytes.len())?;
    let line = str::from_utf8(bytes).map_err(|_| "this line is not UTF-8 text; save the file as UTF-8")?;
    let line = line.trim_start_matches('\u{feff}').trim();
    if line.is_empty() {
        return Ok(None);
    }
    let json = json_text::parse(line).ok().filter(serde_json::Value::is_object);
    let json = json.ok_or("this line is not a JSON object; the file needs one whole object on each line")?;
    Ok(Some((Recorded::read(&json)?, hash::short(line) as u64)))
}
