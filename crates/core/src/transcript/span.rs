//! The kinds of span.

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::flow::StepKind;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum SpanKind {
    PostProcess,
    /// Work that an application reports, and that Evalgate has no kind for.
    #[default]
    Other,
    #[serde(untagged)]
    Step(StepKind),
}

impl SpanKind {
    pub fn all() -> impl Iterator<Item = Self> {
        StepKind::VARIANTS.iter().copied().map(Self::Step).chain([Self::PostProcess, Self::Other])
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::PostProcess => "postProcess",
            Self::Other => "other",
            Self::Step(kind) => kind.name(),
        }
    }

    pub fn is(self, kind: StepKind) -> bool {
        self == Self::Step(kind)
    }
}
