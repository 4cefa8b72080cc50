//! What a run is asked to be.

use std::collections::BTreeMap;

use evalgate_core::connection::ModelRef;
use evalgate_core::gate::FullGate;
use evalgate_core::reducer::Reducer;
use evalgate_core::stage::Stage;
use evalgate_store::ServedFlow;
use serde::{Deserialize, Serialize};

use crate::error::ErrorCode;
use crate::services::catalog::Suite;
use crate::{Error, Result};

/// An order names things, so that running it again takes them as they are then.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Order {
    pub name: String,
    /// Runs of one series are versions of each other.
    pub series: String,
    pub flows: Vec<FlowVersion>,
    /// Live runs first, to be compared with, if there is one and it is something else.
    pub beside_live: bool,
    /// None where the questions come from elsewhere.
    pub dataset_id: Option<String>,
    pub evaluator_ids: Vec<String>,
    pub judge: Option<ModelRef>,
    pub judge_samples: u32,
    #[serde(default)]
    pub simulator: Option<ModelRef>,
    pub gate: FullGate,
    pub reducer: Reducer,
    pub conversation: bool,
    /// Each of `models` takes this part in the one flow.
    pub stage: Option<Stage>,
    pub models: Vec<ModelRef>,
    /// It only compares, and has no verdict.
    pub ungated: bool,
    pub fail_fast: bool,
    /// The id of the run whose answers are scored, with no call to a flow.
    pub regrade_of: Option<String>,
    /// A command line submits the answers, and `flows` has an application with its revision.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub submitted: Option<Submitted>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Submitted {
    pub labels: BTreeMap<String, String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FlowVersion {
    pub flow_id: String,
    /// A sha, `live` or `draft`.
    pub version: String,
}

impl Order {
    /// The flow's suite, against one of its versions.
    pub fn of_suite(flow: &ServedFlow, version: &str) -> Result<Self> {
        let suite = Suite::of(flow)?;
        Ok(Self {
            name: flow.name.clone(),
            series: Self::suite_series(&flow.id),
            flows: vec![FlowVersion { flow_id: flow.id.clone(), version: version.to_owned() }],
            beside_live: suite.no_regression.is_some(),
            gate: suite.gate(),
            reducer: suite.reducer(),
            dataset_id: suite.dataset_id,
            evaluator_ids: suite.evaluator_ids,
            judge: suite.judge_model,
            judge_samples: suite.judge_samples,
            simulator: suite.simulator_model,
            ..Self::default()
        })
    }

    pub fn suite_series(flow_id: &str) -> String {
        format!("flow:{flow_id}")
    }

    /// The series whose runs say most about how this one will go: its own, and its flows' checks and suite runs.
    pub fn related_series(&self) -> Vec<String> {
        let of_flows = self.flows.iter().flat_map(|it| [it.flow_id.clone(), Self::suite_series(&it.flow_id)]);
        of_flows.chain([self.series.clone()]).collect()
    }

    pub fn need_dataset(self) -> Result<Self> {
        let refusal =
            || Error::conflict(ErrorCode::NoSuite, "This flow has no suite yet. Give it a dataset in its settings.");
        if self.dataset_id.is_some() { Ok(self) } else { Err(refusal()) }
    }

    /// Only a plain run can earn a pass.
    pub fn is_plain(&self) -> bool {
        self.dataset_id.is_some() && !self.conversation && self.stage.is_none() && self.regrade_of.is_none()
    }
}
