//! The `retrieve` and `rerank` steps.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Definition;
use crate::connection::{ModelRef, Task};

/// This step finds passages for the input in the flow's knowledge.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schema(as = RetrieveStep)]
pub struct Retrieve {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(default = "Retrieve::default_top")]
    #[schema(minimum = 1)]
    pub top: usize,
    /// A model for embeddings makes the search hybrid.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub embeddings: Option<ModelRef>,
}

crate::checked_when_read!(Retrieve);

impl Retrieve {
    fn default_top() -> usize {
        20
    }

    fn check(&self) -> Result<(), &'static str> {
        check_top(self.top)
    }
}

/// This step keeps the passages that a rerank model puts first.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schema(as = RerankStep)]
pub struct Rerank {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub model: ModelRef,
    #[serde(default = "Rerank::default_top")]
    #[schema(minimum = 1)]
    pub top: usize,
}

crate::checked_when_read!(Rerank);

impl Rerank {
    fn default_top() -> usize {
        6
    }

    fn check(&self) -> Result<(), &'static str> {
        check_top(self.top)
    }
}

fn check_top(top: usize) -> Result<(), &'static str> {
    if top == 0 { Err("`top` must be at least 1") } else { Ok(()) }
}

impl Definition for Retrieve {
    fn task(&self) -> Option<(&ModelRef, Task)> {
        self.embeddings.as_ref().map(|model| (model, Task::Embed))
    }
}

impl Definition for Rerank {
    fn task(&self) -> Option<(&ModelRef, Task)> {
        Some((&self.model, Task::Rerank))
    }
}
