//! A suite's parts in the form in which a server keeps them.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use evalgate_core::dataset::Exporter;
use evalgate_core::hash::{self, Hasher};
use evalgate_core::knowledge::Splitting;
use evalgate_core::redact;
use serde_json::{Value, json};

use super::Remote;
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

    /// Keeps a verdict on an older push from being taken for one on the suite in hand.
    pub async fn refuse_unpushed(&self, remote: &Remote, served: &Value, status: &Value) -> Result<()> {
        match self.first_difference(remote, served, status).await? {
            Some(part) => bail!(
                "`{0}` on the server differs from this suite in its {part}; run `evalgate push` first, \
                 or give the name `{0}` in place of the suite to take the server's as it is",
                self.name
            ),
            None => Ok(()),
        }
    }

    async fn first_difference(&self, remote: &Remote, served: &Value, status: &Value) -> Result<Option<&'static str>> {
        let (next, gate) = (if status["draft"].is_null() { served } else { &status["draft"] }, &status["publishGate"]);
        if next["flowData"] != self.flow_data() {
            return Ok(Some("flow"));
        }
        let is_same =
            |own: &Value, theirs: &Value| own == theirs || (own.is_number() && own.as_f64() == theirs.as_f64());
        if !self.gate()?.as_object().into_iter().flatten().all(|(field, own)| is_same(own, &gate[field])) {
            return Ok(Some("gate"));
        }
        let (saved, ids): (Vec<Value>, _) = (remote.get("/evaluators").await?, gate["evaluatorIds"].as_array());
        let chosen: Vec<&Value> =
            ids.into_iter().flatten().filter_map(|id| saved.iter().find(|it| it["id"] == *id)).collect();
        if chosen.len() != self.suite.evaluators.len()
            || !self.evaluators().zip(chosen).all(|(own, it)| is_same_evaluator(it, &own))
        {
            return Ok(Some("evaluators"));
        }
        let mut own = Hasher::default();
        self.suite.cases.each(|mut case| {
            redact::case(&mut case);
            if case.enabled {
                own.add(&case);
            }
            Ok(())
        })?;
        let dataset = format!("/datasets/set/{}/hash", gate["datasetId"].as_str().unwrap_or("none"));
        if remote.get::<Value>(&dataset).await?["hash"] != own.finish() {
            return Ok(Some("cases"));
        }
        let Some(sources) = &self.suite.variants[0].sources else { return Ok(None) };
        let texts: BTreeMap<_, _> = sources.iter().map(|source| (&source.name, hash::of(&source.text))).collect();
        Ok((next["knowledgeHash"] != hash::of(&(texts, Splitting::default()))).then_some("knowledge"))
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
