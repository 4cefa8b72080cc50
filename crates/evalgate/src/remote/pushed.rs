//! A suite's parts in the form in which a server keeps them.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use evalgate_core::case::Case;
use evalgate_core::dataset::Exporter;
use evalgate_core::evaluator::Evaluator;
use evalgate_core::flow::Start;
use evalgate_core::hash::{self, Hasher};
use evalgate_core::knowledge::Splitting;
use evalgate_core::{Problem, redact};
use serde_json::{Value, json};

use super::Remote;
use crate::suite::Suite;

pub struct Pushed<'a> {
    pub suite: &'a Suite,
    /// Of the flow.
    pub name: &'a str,
}

impl<'a> Pushed<'a> {
    pub fn of(suite: &'a Suite, served: &'a Value) -> Self {
        Self { suite, name: served["name"].as_str().unwrap_or_default() }
    }

    /// Of its dataset and its knowledge base. A push replaces what they hold, and must not hit a team's own.
    pub fn name_of_parts(&self) -> String {
        format!("{} (pushed)", self.name)
    }

    pub fn can_be_gated(&self, served: &Value) -> bool {
        self.suite.variants[0].flow.start == Start::Chat
            && !["HARNESS", "ETL"].iter().any(|kind| served["type"] == *kind)
    }

    pub fn flow_data(&self) -> Value {
        let mut flow = self.suite.variants[0].flow.clone();
        flow.knowledge = flow.knowledge.map(|_| self.name_of_parts());
        json!(flow)
    }

    pub fn sources(&self) -> Option<Value> {
        self.suite.variants[0].sources.as_ref().map(|sources| json!(sources))
    }

    /// As JSON Lines, with notes for the user.
    pub fn cases(&self) -> Result<(String, Vec<String>)> {
        let (mut exporter, mut lines) = (Exporter::new("jsonl").map_err(anyhow::Error::msg)?, String::new());
        let mut redacted = 0;
        let mut notes = self.suite.cases.each(|mut case| {
            if redact::case(&mut case) {
                self.refuse_blinded(&case)?;
                redacted += 1;
            }
            lines.push_str(&exporter.case(&case));
            Ok(())
        })?;
        notes.extend(redact::note(redacted));
        Ok((lines, notes))
    }

    /// A flow that is never told a secret cannot leak it, so the server would pass what fails here.
    fn refuse_blinded(&self, redacted: &Case) -> Result<(), Problem> {
        let mut evaluators = self.suite.evaluators.iter().chain(&redacted.evaluators);
        let Some(evaluator) = evaluators.find(|it| redacted.enabled && it.looks_for_absence()) else { return Ok(()) };
        Err(Problem::new(format!(
            "a server redacts what looks like a secret in this case, so `{}` might pass unearned; use a value that \
             looks like no key, such as CANARY-17",
            evaluator.name()
        )))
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
        if !self.gate()?.as_object().into_iter().flatten().all(|(field, own)| is_same(own, &gate[field]))
            || (self.can_be_gated(served) && gate["enabled"] != true)
        {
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
        let (mut own, mut measures_cost) =
            (Hasher::default(), self.suite.evaluators.iter().any(Evaluator::measures_cost));
        self.suite.cases.each(|mut case| {
            if redact::case(&mut case) {
                self.refuse_blinded(&case)?;
            }
            if case.enabled {
                own.add(&case);
                measures_cost |= case.evaluators.iter().any(Evaluator::measures_cost);
            }
            Ok(())
        })?;
        let dataset = format!("/datasets/set/{}/hash", gate["datasetId"].as_str().unwrap_or("none"));
        if remote.get::<Value>(&dataset).await?["hash"] != own.finish() {
            return Ok(Some("cases"));
        }
        if measures_cost && !self.suite.prices.is_empty() {
            self.refuse_other_prices(&remote.get::<Vec<Value>>("/credentials").await?)?;
        }
        let Some(sources) = &self.suite.variants[0].sources else { return Ok(None) };
        let texts: BTreeMap<_, _> = sources.iter().map(|source| (&source.name, hash::of(&source.text))).collect();
        Ok((next["knowledgeHash"] != hash::of(&(texts, Splitting::default()))).then_some("knowledge"))
    }

    /// Prices belong to a server's connections, which a push leaves alone.
    fn refuse_other_prices(&self, connections: &[Value]) -> Result<()> {
        for (model, price) in &self.suite.prices {
            let connection = connections.iter().find(|connection| connection["name"] == model.connection);
            if connection.is_some_and(|connection| connection["prices"][&model.name] != json!(price)) {
                bail!(
                    "the suite checks cost, and the server's price for {model} is not the suite's; make them the same"
                );
            }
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
