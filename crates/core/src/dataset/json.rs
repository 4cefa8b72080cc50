//! JSON and JSON Lines, read one case at a time.

use std::cell::Cell;
use std::collections::HashMap;
use std::fmt;
use std::io::{self, BufRead, Read};

use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::record::{self, Cells};
use super::{Intake, Options, not_utf8, oversized_record, record_limit, refuse_fence, unreadable};
use crate::document::Node;
use crate::{Problem, text};

pub(super) fn read_lines(mut file: impl BufRead, options: &Options, intake: &mut Intake<'_>) -> Result<(), Problem> {
    refuse_fence(file.fill_buf().map_err(unreadable)?)?;
    let mut bytes = Vec::new();
    for line in 1.. {
        bytes.clear();
        match file.by_ref().take(record_limit() as u64).read_until(b'\n', &mut bytes).map_err(unreadable)? {
            0 => break,
            length if length == record_limit() => return Err(oversized_record(line)),
            _ => {}
        }
        let written = str::from_utf8(&bytes).map_err(|_| not_utf8(line))?.trim();
        if written.starts_with('[') || written == "{" {
            return Err(Problem::at(
                line,
                "JSON Lines has one whole case on each line; for a list, end the name in .json",
            ));
        }
        if !text::is_blank(written) {
            accept(written, line, options, intake)?;
        }
    }
    Ok(())
}

/// Many tools write JSON Lines to a file whose name ends in `.json`.
pub(super) fn read_any(mut file: impl BufRead, options: &Options, intake: &mut Intake<'_>) -> Result<(), Problem> {
    let mut start = Vec::new();
    let mut bounded = file.by_ref().take(record_limit() as u64);
    let mut next_line = |start: &mut Vec<u8>| {
        let from = start.len();
        while start[from..].trim_ascii().is_empty() && bounded.read_until(b'\n', start).map_err(unreadable)? > 0 {}
        Ok::<_, Problem>(from..start.len())
    };
    let first = next_line(&mut start)?;
    let keys = start
        .trim_ascii()
        .starts_with(b"{")
        .then(|| serde_json::from_slice::<HashMap<String, IgnoredAny>>(&start[first]));
    let is_lines = match keys.and_then(Result::ok) {
        Some(keys) => {
            let asks = |key: &String| {
                record::is_input_name(key) || key == "messages" || options.chosen().any(|it| it.starts_with(key))
            };
            let second = next_line(&mut start)?;
            !start[second].trim_ascii().is_empty()
                || (keys.keys().any(asks) && !keys.keys().any(|key| holds_cases(key)))
        }
        None => false,
    };
    let file = io::Cursor::new(start).chain(file);
    if is_lines { read_lines(file, options, intake) } else { read_document(file, options, intake) }
}

fn holds_cases(key: &str) -> bool {
    matches!(key.to_lowercase().as_str(), "examples" | "cases")
}

/// Reads a list of cases, bare or under `examples` or `cases`.
fn read_document(mut file: impl BufRead, options: &Options, intake: &mut Intake<'_>) -> Result<(), Problem> {
    refuse_fence(file.fill_buf().map_err(unreadable)?)?;
    let progress = Progress { line: Cell::new(1), since_last_case: Cell::new(0) };
    let mut problem = None;
    let mut parser = serde_json::Deserializer::from_reader(Watched { file, progress: &progress });
    let cases = Cases { progress: &progress, options, intake, problem: &mut problem };
    let Err(error) = cases.deserialize(&mut parser).and_then(|()| parser.end()) else { return Ok(()) };
    let line = progress.line.get();
    Err(match problem {
        Some(problem) => problem,
        None if progress.since_last_case.get() > record_limit() => oversized_record(line),
        None if error.is_io() => unreadable(io::Error::from(error)),
        None if error.is_data() => Problem::at(line, format!("expected {SHAPE}")),
        None if error.to_string().contains("invalid unicode") => not_utf8(line),
        None => Problem::from_json(&error, 1),
    })
}

const SHAPE: &str = "a list of cases, {\"examples\": [...]}, or one whole case on each line as in .jsonl";

fn accept(written: &str, line: u64, options: &Options, intake: &mut Intake<'_>) -> Result<(), Problem> {
    intake.accept_object(Node::from_json(written, line)?, Cells::Typed, options)
}

struct Progress {
    line: Cell<u64>,
    since_last_case: Cell<usize>,
}

/// The parser takes one byte at a time, so this always knows where it is.
struct Watched<'a, R> {
    file: R,
    progress: &'a Progress,
}

impl<R: Read> Read for Watched<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.file.read(buffer)?;
        self.progress.line.update(|line| line + buffer[..length].iter().filter(|byte| **byte == b'\n').count() as u64);
        self.progress.since_last_case.update(|bytes| bytes + length);
        if self.progress.since_last_case.get() > record_limit() {
            Err(io::ErrorKind::FileTooLarge.into())
        } else {
            Ok(length)
        }
    }
}

struct Cases<'a, 'sink> {
    progress: &'a Progress,
    options: &'a Options,
    intake: &'a mut Intake<'sink>,
    /// Carried out beside the parser's own error, which could hold only its text.
    problem: &'a mut Option<Problem>,
}

impl<'de> DeserializeSeed<'de> for Cases<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Cases<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(SHAPE)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        while let Some(case) = list.next_element::<Box<RawValue>>()? {
            self.progress.since_last_case.set(0);
            let first_line = self.progress.line.get() - case.get().matches('\n').count() as u64;
            if let Err(problem) = accept(case.get(), first_line, self.options, self.intake) {
                *self.problem = Some(problem);
                return Err(de::Error::custom("a case was refused"));
            }
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let mut found = false;
        while let Some(key) = map.next_key::<String>()? {
            if holds_cases(&key) {
                found = true;
                let Self { progress, options, .. } = self;
                map.next_value_seed(Cases { progress, options, intake: self.intake, problem: self.problem })?;
            } else {
                map.next_value::<IgnoredAny>()?;
            }
        }
        if found { Ok(()) } else { Err(de::Error::custom(SHAPE)) }
    }
}
