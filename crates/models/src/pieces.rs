//! Passes an application's streamed answer on while it is still coming.

use crate::events::{self, Event};
use crate::{Secrets, TokenSink};

/// How to find the answer's pieces in a stream, and who is told of them.
#[derive(Clone, Copy)]
pub struct Pieces<'a> {
    pub of_event: &'a (dyn Fn(&Event) -> Option<String> + Sync),
    pub sink: TokenSink<'a>,
}

pub(crate) struct Relay<'a> {
    pieces: Pieces<'a>,
    secrets: Secrets,
    /// Where the next line of the body begins, and where the next event does.
    line_start: usize,
    event_start: usize,
    /// How much of the body has been searched for the end of a line.
    searched: usize,
    /// This text may be the start of a secret.
    held: String,
    pub has_passed_on: bool,
}

impl<'a> Relay<'a> {
    pub fn new(pieces: Pieces<'a>, secrets: Secrets) -> Self {
        Self { pieces, secrets, line_start: 0, event_start: 0, searched: 0, held: String::new(), has_passed_on: false }
    }

    /// Takes the events that have become whole, now that the body has grown to this.
    pub fn read(&mut self, body: &[u8]) {
        while let Some(length) = body[self.searched..].iter().position(|byte| *byte == b'\n') {
            self.searched += length + 1;
            let line = body[std::mem::replace(&mut self.line_start, self.searched)..self.searched].trim_ascii();
            let found = match line.first() {
                Some(b'{') => events::of_lines(&String::from_utf8_lossy(line)),
                None => events::of_event_stream(&String::from_utf8_lossy(&body[self.event_start..self.searched])),
                Some(_) => continue,
            };
            self.event_start = self.searched;
            self.held.extend(found.iter().filter_map(self.pieces.of_event));
            self.pass_on(self.held.len() - self.secrets.unfinished(&self.held));
        }
        self.searched = body.len();
    }

    /// Passes on what is left, if any of the answer has gone ahead.
    pub fn finish(&mut self, body: &[u8]) {
        if self.has_passed_on {
            self.read(&[body, b"\n\n"].concat());
            self.pass_on(self.held.len());
        }
    }

    pub fn restart(&mut self) {
        *self = Self::new(self.pieces, self.secrets.clone());
    }

    fn pass_on(&mut self, length: usize) {
        if length > 0 {
            (self.pieces.sink)(&self.secrets.scrub_answer(self.held.drain(..length).collect()));
            self.has_passed_on = true;
        }
    }
}
