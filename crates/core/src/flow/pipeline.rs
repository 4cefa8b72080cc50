//! The steps of a pipeline, which answers nothing and fills a knowledge base.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Definition, Flow, Step, StepKind};
use crate::connection::{ModelRef, Task};
use crate::knowledge::Splitting;

/// This step of a pipeline fetches documents.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schema(as = LoadStep)]
pub struct Load {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub urls: Vec<String>,
}

crate::checked_when_read!(Load);

impl Load {
    fn check(&self) -> Result<(), &'static str> {
        let is_address = |url: &String| url.starts_with("http://") || url.starts_with("https://");
        let is_usable = !self.urls.is_empty() && self.urls.iter().all(is_address);
        if is_usable { Ok(()) } else { Err("`urls` takes a list of addresses that start with http:// or https://") }
    }
}

/// This step of a pipeline cuts documents into passages.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schema(as = SplitStep)]
pub struct Split {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(default = "Split::default_size")]
    pub size: usize,
    #[serde(default)]
    pub overlap: usize,
}

crate::checked_when_read!(Split);

impl Split {
    fn default_size() -> usize {
        Splitting::default().size
    }

    pub fn splitting(&self) -> Splitting {
        Splitting { size: self.size, overlap: self.overlap }
    }

    fn check(&self) -> Result<(), &'static str> {
        if self.size < 20 {
            return Err("`size` is in characters, and must be at least 20");
        }
        if self.overlap > self.size / 2 { Err("`overlap` can be at most half of `size`") } else { Ok(()) }
    }
}

/// This step of a pipeline embeds the passages.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = EmbedStep)]
pub struct Embed {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub model: ModelRef,
}

/// This step of a pipeline fills a knowledge base.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = IndexStep)]
pub struct Index {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The name of the knowledge base.
    pub knowledge: String,
}

impl Definition for Load {}
impl Definition for Split {}
impl Definition for Index {}

impl Definition for Embed {
    fn task(&self) -> Option<(&ModelRef, Task)> {
        Some((&self.model, Task::Embed))
    }
}

impl Flow {
    pub fn is_pipeline(&self) -> bool {
        self.all_steps().any(|step| matches!(step, Step::Load(_) | Step::Split(_) | Step::Embed(_) | Step::Index(_)))
    }

    /// The name of the knowledge base that a pipeline fills.
    pub fn fills(&self) -> Option<&str> {
        self.steps.iter().find_map(|step| if let Step::Index(step) = step { Some(&*step.knowledge) } else { None })
    }

    pub(super) fn check_pipeline(&self) -> Result<(), &'static str> {
        use StepKind::{Embed, Index, Load, Split};
        let kinds: Vec<StepKind> = self.steps.iter().map(Step::step_kind).collect();
        let loads = kinds.iter().take_while(|kind| **kind == Load).count();
        let is_in_order = matches!(kinds[loads..], [Index] | [Split, Index] | [Embed, Index] | [Split, Embed, Index]);
        if loads == 0 || !is_in_order {
            return Err(
                "a pipeline's steps are `load`, then `split` and `embed` if wanted, then `index`, and no others",
            );
        }
        if self.post_process.is_some() || self.knowledge.is_some() {
            return Err("a pipeline has no `postProcess` or `knowledge` of its own; name the base under `index`");
        }
        Ok(())
    }
}
