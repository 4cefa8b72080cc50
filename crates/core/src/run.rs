//! What is fixed when a run starts.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

#[allow(deprecated)]
pub use crate::compat::Census;
use crate::gate::{FullGate, Gate, PartRules};
use crate::reducer::Reducer;
use crate::stage::Stage;

pub const MAX_VARIANTS: usize = 16;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    pub variants: Vec<String>,
    /// The first variant is there only to be compared with, and has no part in the verdict.
    pub first_is_baseline: bool,
    pub gate: Gate,
    /// The gate's rules on tags and means.
    #[serde(skip_serializing_if = "PartRules::is_empty")]
    pub part_rules: PartRules,
    /// The variants are this stage's, as `Stage::variants` made them.
    pub stage: Option<Stage>,
    /// The run only compares. It can neither pass nor fail, so its verdict is always undecided.
    pub ungated: bool,
    pub reducer: Reducer,
    /// The cases are the turns of one conversation.
    pub conversation: bool,
    /// Stop once the run cannot pass, and first ask what failed in the latest runs of these series.
    pub fail_fast: Option<Vec<String>>,
    /// The id of the run whose answers are scored, with no call to a flow.
    pub regrade_of: Option<String>,
    pub cases: u64,
    /// For one repeat of one variant.
    pub scores: u64,
    pub notes: Vec<String>,
    pub fingerprint: Fingerprint,
    /// The way from the data folder to the suite's file, which stays the same when the two are moved together.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suite_path: Option<String>,
    /// The filters that chose the cases, as they were typed. It is `None` if no case was left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub filters: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
}

impl Settings {
    pub fn full_gate(&self) -> FullGate {
        FullGate { overall: self.gate, parts: self.part_rules.clone() }
    }

    pub fn is_partial(&self) -> bool {
        self.filters.is_some()
    }

    pub fn executions(&self) -> u64 {
        self.cases * self.executions_per_case()
    }

    /// How many cases and scores each variant is to get.
    pub fn planned(&self) -> (u64, u64) {
        (self.cases, self.scores * u64::from(self.reducer.repeats))
    }

    pub fn executions_per_case(&self) -> u64 {
        self.variants.len() as u64 * u64::from(self.reducer.repeats)
    }
}

/// A part of what a run tests. Refusals name the parts that changed in this order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::VariantArray)]
#[non_exhaustive]
pub enum Part {
    Gate,
    Flow,
    Repeats,
    Evaluators,
    Cases,
    PostProcess,
    Knowledge,
    Connections,
    /// What the MCP servers offer.
    Tools,
    /// The files that `function` steps and evaluators name.
    Functions,
    Simulator,
    /// The file of answers that is scored.
    Answers,
    Judge,
    Prices,
    Stage,
    /// The version that a draft is held to.
    Baseline,
    /// A server's hash of a whole version.
    Version,
}

impl Part {
    /// Stored fingerprints have these keys, so they never change.
    fn key(self) -> &'static str {
        match self {
            Self::Gate => "the gate",
            Self::Flow => "the flow",
            Self::Repeats => "the repeats",
            Self::Evaluators => "the evaluators",
            Self::Cases => "the dataset",
            Self::PostProcess => "the post-processing",
            Self::Knowledge => "the knowledge",
            Self::Connections => "a connection",
            Self::Tools => "the tools of an MCP server",
            Self::Functions => "a function's file",
            Self::Simulator => "the simulator",
            Self::Answers => "the answers",
            Self::Judge => "the judge",
            Self::Prices => "the prices",
            Self::Stage => "the stage",
            Self::Baseline => "the baseline",
            Self::Version => "the version",
        }
    }
}

impl std::fmt::Display for Part {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.key())
    }
}

impl From<Part> for String {
    fn from(part: Part) -> Self {
        part.key().to_owned()
    }
}

/// A hash for each part of what is tested.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint(pub BTreeMap<String, String>);

impl Fingerprint {
    pub fn set(&mut self, part: impl Into<String>, content: &impl Serialize) {
        self.0.insert(part.into(), crate::hash::of(content));
    }

    pub fn get(&self, part: Part) -> Option<&String> {
        self.0.get(part.key())
    }

    pub fn changes(&self, other: &Fingerprint) -> Vec<Part> {
        let parts = <Part as strum::VariantArray>::VARIANTS.iter().copied();
        parts.filter(|part| self.get(*part) != other.get(*part)).collect()
    }

    /// This is `changes` in words, in alphabetical order.
    pub fn changed_parts<'a>(&'a self, other: &'a Fingerprint) -> Vec<&'a str> {
        let parts: BTreeSet<&String> = self.0.keys().chain(other.0.keys()).collect();
        parts.into_iter().filter(|part| self.0.get(*part) != other.0.get(*part)).map(String::as_str).collect()
    }
}
