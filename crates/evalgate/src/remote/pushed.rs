//! A suite's parts in the form in which a server keeps them.

use anyhow::{Result, bail};
use evalgate_core::dataset::Exporter;
use serde_json::{Value, json};

use crate::suite::Suite;

pub struct Pushed<'a> {
    pub suite: &'a Suite,
    /// Of the flow, and so of its dataset and its knowledge base.
    pub name: &'a str,
}

impl<'a> Pushed<'a> {
    pub fn of(suite: &'a Suite, served: &'a Value) -> Self {
        Self { suite, name: served["name"].as_str().unwrap_or_default() }
    }

    pub fn flow_data(&self) -> Value {
        let mut flow = self.suite.variants[0].flow.clone();
        flow.knowledge = flow.knowledge.map(|_| self.name.to_owned());
        json!(flow)
    }

    pub fn sources(&self) -> Option<Value> {
        self.suite.variants[0].sources.as_ref().map(|sources| json!(sources))
    }

    /// As JSON Lines.
    pub fn cases(&self) -> Result<(String, Vec<String>)> {
        let (mut exporter, mut lines) = (Exporter::new("jsonl").map_err(anyhow::Error::msg)?, String::new());
        let notes = self.suite.cases.each(|case| {
            lines.push_str(&exporter.case(&case));
            Ok(())
        })?;
        Ok((lines, notes))
    }

    pub fn evaluators(&self) -> impl Iterator<Item = Value> {
        self.suite.evaluators.iter().map(|evaluator| {
            let mut fields = json!(evaluator);
            fields["name"] = evaluator.name().into();
            fields
        })
    }

    /// Without the ids of the dataset and the evaluators.
    pub fn gate(&self) -> Result<Value> {
        let Suite { gate, reducer, judge, judge_samples, conversation, .. } = self.suite;
        if *conversation {
            bail!("a suite that runs as one `conversation` cannot be a gate; give its cases `history` instead");
        }
        if gate.threshold.fract() != 0.0 {
            bail!("a server's pass mark is a whole number, and the suite's `threshold` is {}", gate.threshold);
        }
        Ok(json!({
            "threshold": gate.threshold as u8, "count": gate.count, "noRegression": gate.no_regression, "judgeModel": judge,
            "judgeSamples": judge_samples, "repeats": reducer.repeats, "caseThreshold": reducer.case_threshold,
        }))
    }

    /// Keeps a verdict on an older push from being taken for one on the flow in hand.
    pub fn refuse_unpushed(&self, served: &Value, status: &Value) -> Result<()> {
        let there = if status["draft"].is_null() { served } else { &status["draft"] };
        if there["flowData"] != self.flow_data() {
            bail!("the server's `{}` is not the flow of this suite; run `evalgate push` first", self.name);
        }
        Ok(())
    }
}

/// Whether a saved evaluator has exactly these fields.
pub fn is_same_evaluator(saved: &Value, fields: &Value) -> bool {
    let mut fields = fields.clone();
    for key in ["id", "createdDate", "updatedDate"] {
        fields[key] = saved[key].clone();
    }
    *saved == fields
}
