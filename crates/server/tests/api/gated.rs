//! A gated flow, as the tests of the gate start from it.

use serde_json::{Value, json};

use crate::client::*;
use crate::team::Team;

pub const NO_RESULT: &str = "Publish needs a passing test set at 100%. There is no result for this draft yet.";
pub const NOT_SAVED: &str = "Publish needs a passing test set at 100%. The test set result could not be saved.";

/// A gated flow with four rows, whose Live fails them all and whose draft passes them all.
pub struct Gated {
    pub team: Team,
    pub flow: String,
    pub dataset: String,
    pub evaluator: String,
}

pub fn parrot() -> Value {
    replying("{{ input }}")
}

pub fn changed(what: &str) -> String {
    format!(
        "Publish needs a passing test set at 100%. The last result was 100% and passed. {what} changed since that check."
    )
}

impl Gated {
    pub fn new() -> Self {
        let team = Team::new();
        let (flow, evaluator) = (team.flow(replying("live")), team.evaluator(json!({"type": "contains"})));
        let dataset = team.dataset(&[("a", "a"), ("b", "b"), ("c", "c"), ("d", "d")]);
        team.set_gate(&flow, json!({"enabled": true, "datasetId": dataset, "evaluatorIds": [evaluator]}));
        team.save(&flow, parrot());
        Self { team, flow, dataset, evaluator }
    }

    pub fn route(&self, method: &str, rest: &str) -> String {
        format!("{method} /flow-drafts/{}{rest}", self.flow)
    }

    pub fn request(&self) -> Value {
        json!({"datasetId": self.dataset, "evaluatorIds": [self.evaluator]})
    }

    pub fn test(&self) -> Value {
        self.team.check(&self.flow, json!({"suite": true}))
    }

    pub fn block(&self) -> Value {
        self.team.ok(&self.route("GET", ""), NOTHING)["publishGate"]["block"].take()
    }

    #[track_caller]
    pub fn is_blocked(&self, message: &str) {
        let live = self.team.get(&format!("/flow-versions/{}", self.flow));
        assert_eq!(
            self.team.refused(&self.route("POST", "/publish"), json!({"overwriteLiveChanges": true}), 409),
            message
        );
        assert_eq!((self.block(), self.team.get(&format!("/flow-versions/{}", self.flow))), (json!(message), live));
    }

    #[track_caller]
    pub fn publish(&self) -> Value {
        assert_eq!(self.block(), NOTHING);
        self.team.ok(&self.route("POST", "/publish"), NOTHING)
    }

    pub fn attempts(&self) -> Value {
        column(&self.team.ok(&self.route("GET", "/attempts"), NOTHING), "state")
    }

    pub fn row(&self, method: &str) -> String {
        format!("{method} /datasets/rows/{}", id(&self.team.rows(&self.dataset)[0]))
    }
}
