//! A flow's suite: the test set that it keeps, which is its gate when `enabled`.

use std::collections::{BTreeMap, BTreeSet};

use evalgate_core::connection::ModelRef;
use evalgate_core::gate::{Count, FullGate, Gate, NoRegression, PartRules};
use evalgate_core::reducer::Reducer;
use evalgate_core::stored;
use evalgate_store::ServedFlow;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Result;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = FlowSuite)]
pub struct Suite {
    pub enabled: bool,
    pub dataset_id: Option<String>,
    pub evaluator_ids: Vec<String>,
    pub threshold: u8,
    pub count: Count,
    /// This says what the draft may not lose against Live.
    pub no_regression: Option<NoRegression>,
    /// Each tag has the percentage of its cases that must pass.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub tags: BTreeMap<String, f64>,
    /// Each evaluator's name has its least mean score.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub means: BTreeMap<String, f64>,
    pub judge_model: Option<ModelRef>,
    pub judge_samples: u32,
    /// It plays the simulated users.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub simulator_model: Option<ModelRef>,
    pub repeats: u32,
    pub case_threshold: f64,
    /// Only the owner can change any of this.
    pub locked: bool,
}

impl Default for Suite {
    fn default() -> Self {
        Self {
            enabled: false,
            dataset_id: None,
            evaluator_ids: Vec::new(),
            threshold: 100,
            count: Count::Scores,
            no_regression: None,
            tags: BTreeMap::new(),
            means: BTreeMap::new(),
            judge_model: None,
            judge_samples: 1,
            simulator_model: None,
            repeats: 1,
            case_threshold: 1.0,
            locked: false,
        }
    }
}

impl Suite {
    pub(crate) fn of(flow: &ServedFlow) -> Result<Self> {
        Ok(stored::from_value(&flow.suite)?)
    }

    /// Whether it is a gate, or is locked.
    pub fn is_guarded(&self) -> bool {
        self.enabled || self.locked
    }

    pub fn gate(&self) -> FullGate {
        FullGate {
            overall: Gate { threshold: self.threshold.into(), count: self.count, no_regression: self.no_regression },
            parts: PartRules { tags: self.tags.clone(), means: self.means.clone() },
        }
    }

    pub fn reducer(&self) -> Reducer {
        Reducer { repeats: self.repeats, case_threshold: self.case_threshold }
    }

    pub fn evaluator_set(&self) -> BTreeSet<&String> {
        self.evaluator_ids.iter().collect()
    }

    /// Whether something might pass this that would not pass `earlier`.
    pub fn is_lower_than(&self, earlier: &Suite) -> bool {
        let strictness = |suite: &Suite| suite.no_regression.map(|rule| rule == NoRegression::Any);
        self.threshold < earlier.threshold
            || (&self.dataset_id, self.count, &self.judge_model, &self.simulator_model)
                != (&earlier.dataset_id, earlier.count, &earlier.judge_model, &earlier.simulator_model)
            || !self.evaluator_set().is_superset(&earlier.evaluator_set())
            || strictness(self) < strictness(earlier)
            || self.gate().parts.is_lower_than(&earlier.gate().parts)
            || self.repeats < earlier.repeats
            || self.judge_samples < earlier.judge_samples
            || self.case_threshold < earlier.case_threshold
    }
}
