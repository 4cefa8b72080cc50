//! The kinds of span.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::VariantArray;

use super::Span;
use crate::flow::StepKind;
use crate::knowledge::Passage;
use crate::{hash, text};

/// The whole result is in the transcript's messages.
const RESULT_CHARACTERS: usize = 300;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum SpanKind {
    PostProcess,
    /// One call of a tool. Its id is the tool's name.
    Tool,
    /// A step that prepares an application for a test, or tidies up after it.
    Setup,
    Teardown,
    /// Work that an application reports, and that Evalgate has no kind for.
    #[default]
    Other,
    #[serde(untagged)]
    Step(StepKind),
}

impl SpanKind {
    pub fn all() -> impl Iterator<Item = Self> {
        StepKind::VARIANTS.iter().copied().map(Self::Step).chain([
            Self::PostProcess,
            Self::Tool,
            Self::Setup,
            Self::Teardown,
            Self::Other,
        ])
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::PostProcess => "postProcess",
            Self::Tool => "tool",
            Self::Setup => "setup",
            Self::Teardown => "teardown",
            Self::Other => "other",
            Self::Step(kind) => kind.name(),
        }
    }

    pub fn is_outside(self) -> bool {
        matches!(self, Self::Step(kind) if kind.is_outside())
    }

    pub fn is(self, kind: StepKind) -> bool {
        self == Self::Step(kind)
    }
}

impl Span {
    /// Records the passages as its output. Their titles are kept, with a hash of all the rest.
    pub fn note_passages(&mut self, passages: &[Passage]) {
        let titles: Vec<String> = passages.iter().map(|found| format!("{}: {}", found.source, found.title)).collect();
        self.output = Some(titles.join("\n"));
        self.output_hash =
            Some(hash::of(&passages.iter().map(|it| (it.address(), &it.title, &it.text)).collect::<Vec<_>>()));
    }

    /// There is no result if the tool was not run.
    pub fn of_call(name: &str, arguments: &Value, result: Option<&str>) -> Self {
        Self {
            kind: SpanKind::Tool,
            id: Some(text::clip(name, RESULT_CHARACTERS).into_owned()),
            input: text::of_json(arguments),
            output: result.map(|result| text::clip(result, RESULT_CHARACTERS).into_owned()),
            output_hash: result.filter(|result| result.len() > RESULT_CHARACTERS).map(|long| hash::of(&long)),
            attempts: 1,
            ..Self::default()
        }
    }

    /// The span of a search that an application made itself.
    pub fn of_search(found: &[Passage]) -> Self {
        let mut search = Self { kind: SpanKind::Step(StepKind::Retrieve), attempts: 1, ..Self::default() };
        search.note_passages(found);
        search
    }
}
