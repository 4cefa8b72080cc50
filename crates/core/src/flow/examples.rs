//! The messages that a `generate` step sends between its system prompt and the case's history.

use serde::{Deserialize, Serialize};

use super::Body;
use crate::case::Message;
use crate::template::{Scope, Template};

/// It is a list of `{role, content}` whose texts are templates, or one template that gives such a list.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Examples(Body);

impl Examples {
    pub(super) fn check(&self) -> Result<(), String> {
        let written = self.0.written();
        if written.is_string() { Ok(()) } else { read(written.clone()).map(drop) }
    }

    pub(super) fn templates(&self) -> Vec<&Template> {
        self.0.templates()
    }

    pub fn render(&self, scope: &Scope) -> Result<Vec<Message>, String> {
        read(self.0.render(scope)?)
    }
}

fn read(mut messages: serde_json::Value) -> Result<Vec<Message>, String> {
    // A template that is one expression keeps its type, and a message's content is text.
    for content in messages.as_array_mut().into_iter().flatten().filter_map(|message| message.get_mut("content")) {
        *content = crate::text::of_json(content).into();
    }
    serde_json::from_value(messages)
        .map_err(|error| format!("`messages` must be a list of `{{role, content}}`: {error}"))
}
