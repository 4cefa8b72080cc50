//! Reads a reply that comes token by token.

use evalgate_core::limits;

use crate::chat::{ChatReply, Stop, TokenSink};
use crate::exchange::refuse_error;
use crate::transport::{Reader, Whole, oversized};
use crate::wire::Wire;
use crate::{CallError, Connection, ErrorKind};

/// Reads server-sent events. Each of these providers puts one JSON value on each `data` line.
pub(crate) struct Events<'a> {
    wire: &'static dyn Wire,
    sink: TokenSink<'a>,
    connection: &'a Connection,
    unread: Whole,
    reply: ChatReply,
    /// How much of the text has gone to the sink.
    sent: usize,
}

impl<'a> Events<'a> {
    pub fn new(wire: &'static dyn Wire, sink: TokenSink<'a>, connection: &'a Connection) -> Self {
        Self { wire, sink, connection, unread: Whole::for_json(), reply: ChatReply::default(), sent: 0 }
    }

    pub fn finish(mut self) -> Result<ChatReply, CallError> {
        self.chunk(b"\n")?;
        if self.reply.stop == Stop::Unstated {
            return Err(CallError::new(ErrorKind::Outage, "the stream ended before the answer did"));
        }
        self.pass_on(self.reply.text.len());
        Ok(self.reply)
    }

    fn pass_on(&mut self, end: usize) {
        if end > self.sent {
            (self.sink)(&self.connection.secrets.scrub_answer(self.reply.text[self.sent..end].to_owned()));
            self.sent = end;
        }
    }
}

impl Reader for Events<'_> {
    fn chunk(&mut self, bytes: &[u8]) -> Result<(), CallError> {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.unread.chunk(piece)?;
            if !piece.ends_with(b"\n") {
                continue;
            }
            let line = std::mem::take(&mut self.unread.bytes);
            let Some(data) = line.strip_prefix(b"data:").map(<[u8]>::trim_ascii).filter(|data| *data != b"[DONE]")
            else {
                continue;
            };
            let event =
                serde_json::from_slice(data).map_err(|_| CallError::unusable("the stream holds broken JSON"))?;
            self.wire.read_event(&refuse_error(event)?, &mut self.reply)?;
            if self.reply.text.len() > limits::get().answer_bytes.max {
                return Err(oversized());
            }
            self.pass_on(self.reply.text.len() - self.connection.secrets.unfinished(&self.reply.text[self.sent..]));
        }
        Ok(())
    }

    fn reset(&mut self) -> bool {
        self.unread.reset();
        self.reply = ChatReply::default();
        self.sent == 0
    }
}
