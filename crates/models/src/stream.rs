//! Reads a reply that comes token by token.

use std::time::Instant;

use evalgate_core::{json_text, limits};
use reqwest::header::HeaderMap;

use crate::chat::{ChatReply, Stop, TokenSink};
use crate::refusal::{FailedAttempt, refuse_error};
use crate::thinking::{self, Progress};
use crate::transport::{Reader, Whole, oversized};
use crate::wire::Wire;
use crate::{CallError, Connection, ErrorKind};

/// Reads server-sent events. Each of these providers puts one JSON value on each `data` line.
pub(crate) struct Events<'a> {
    wire: &'static dyn Wire,
    sink: TokenSink<'a>,
    connection: &'a Connection,
    unread: Whole,
    pub reply: ChatReply,
    /// A retry starts from this again.
    blank: ChatReply,
    first_piece: Option<Instant>,
    progress: Progress,
    /// Where the text that has gone to the sink ends. It is absent until some has.
    sent: Option<usize>,
    /// The size of the events that added to neither the text nor the thinking.
    call_bytes: usize,
}

impl<'a> Events<'a> {
    pub fn new(wire: &'static dyn Wire, sink: TokenSink<'a>, connection: &'a Connection, blank: ChatReply) -> Self {
        let reply = blank.clone();
        let progress = Progress::Unsure(0);
        Self {
            wire,
            sink,
            connection,
            unread: Whole::for_json(),
            reply,
            blank,
            first_piece: None,
            progress,
            sent: None,
            call_bytes: 0,
        }
    }

    /// Some servers answer a request for a stream with one JSON document, above all if it is an error.
    fn is_one_document(&self) -> bool {
        self.unread.media_type.as_ref().is_some_and(|it| it.starts_with("application/json"))
            && self.unread.bytes.trim_ascii_start().starts_with(b"{")
    }

    fn read_line(&mut self) -> Result<(), FailedAttempt> {
        let line = std::mem::take(&mut self.unread.bytes);
        let data = line.strip_prefix(b"data:").map(<[u8]>::trim_ascii);
        let Some(data) = data.filter(|data| *data != b"[DONE]" && !data.is_empty()) else { return Ok(()) };
        let event = json_text::parse(&String::from_utf8_lossy(data));
        let event = event.map_err(|_| CallError::unusable("the stream holds broken JSON"))?;
        let (known, thought) = (self.reply.text.len(), self.reply.thinking.len());
        self.wire.read_event(&refuse_error(event)?, &mut self.reply)?;
        if (known, thought) == (self.reply.text.len(), self.reply.thinking.len()) {
            self.call_bytes += data.len();
        }
        let limits = limits::get();
        if self.reply.text.len().max(self.reply.thinking.len()) > limits.answer_bytes.max
            || self.call_bytes > limits.transcript_bytes.max
        {
            return Err(oversized().into());
        }
        self.progress = match self.progress {
            Progress::InThinking if !thinking::may_close(&self.reply.text[known..]) => Progress::InThinking,
            Progress::InThinking | Progress::Unsure(_) => thinking::progress(&self.reply, self.connection.thinking),
            answering @ Progress::Answering(_) => answering,
        };
        if let Progress::Answering(start) = self.progress {
            let unsent = &self.reply.text[self.sent.unwrap_or(start)..];
            self.pass_on(start, self.reply.text.len() - self.connection.secrets.unfinished(unsent));
        }
        Ok(())
    }

    fn pass_on(&mut self, answer_start: usize, end: usize) {
        let start = self.sent.unwrap_or(answer_start);
        if end > start {
            (self.sink)(&self.connection.secrets.scrub_answer(self.reply.text[start..end].to_owned()));
            self.sent = Some(end);
            self.first_piece.get_or_insert_with(Instant::now);
        }
    }
}

impl Reader for Events<'_> {
    fn head(&mut self, headers: &HeaderMap) {
        self.unread.head(headers);
    }

    fn chunk(&mut self, bytes: &[u8]) -> Result<(), FailedAttempt> {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.unread.chunk(piece)?;
            if piece.ends_with(b"\n") && !self.is_one_document() {
                self.read_line()?;
            }
        }
        Ok(())
    }

    fn end(&mut self) -> Result<(), FailedAttempt> {
        if self.is_one_document() {
            self.wire.read(&refuse_error(self.unread.json()?)?, &mut self.reply)?;
        } else {
            self.read_line()?;
        }
        if self.reply.stop == Stop::Unstated {
            let error = CallError::new(ErrorKind::Outage, "the stream ended before the answer did");
            return Err(FailedAttempt { error, can_retry: true, asked_wait: None });
        }
        if let Progress::Unsure(start) | Progress::Answering(start) =
            thinking::progress(&self.reply, self.connection.thinking)
        {
            self.pass_on(start, self.reply.text.len());
        }
        self.reply.streamed_ms = self.first_piece.map(|first| first.elapsed().as_millis() as u64);
        Ok(())
    }

    fn reset(&mut self) -> bool {
        self.unread.reset();
        self.reply = self.blank.clone();
        self.call_bytes = 0;
        self.progress = Progress::Unsure(0);
        self.sent.is_none()
    }
}
