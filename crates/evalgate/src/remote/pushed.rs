//! A suite's parts in the form in which a server keeps them.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, bail};
use evalgate_core::attachment::Attachment;
use evalgate_core::case::Case;
use evalgate_core::connection::ModelRef;
use evalgate_core::dataset::Exporter;
use evalgate_core::evaluator::Evaluator;
use evalgate_core::flow::{Flow, Start};
use evalgate_core::knowledge::{Source, Splitting, snapshot_hash};
use evalgate_core::run::Part;
use evalgate_core::{Problem, hash, redact};
use evalgate_engine::planner::{RunSpec, Survey, Surveyor, Variant};
use evalgate_engine::{Listings, Models};
use evalgate_server::types::{ConnectionView, DraftStatus, FlowType, FlowView, NewSource, SuiteChange};
use serde_json::json;

use super::Remote;
use crate::suite::{self, Programs, Suite};

pub struct Pushed<'a> {
    pub suite: &'a Suite,
    /// The flow's name on the server.
    pub name: &'a str,
    /// Only an application's suite can have programs, since only there the command line scores.
    pub programs: Option<Programs>,
}

/// A suite's cases as a server would store them.
pub struct PushedCases {
    /// The cases as JSON Lines.
    pub lines: String,
    pub survey: Survey,
    pub notes: Vec<String>,
    /// Each attachment is here once, by its hash, and without its content.
    pub attachments: BTreeMap<String, Attachment>,
}

impl<'a> Pushed<'a> {
    pub fn new(suite: &'a Suite, name: &'a str) -> Result<Self> {
        Ok(Self { suite, name, programs: suite.application.as_ref().map(|_| Programs::of(suite)).transpose()? })
    }

    pub fn is_application(&self) -> bool {
        self.suite.application.is_some()
    }

    pub fn refuse_other_kind(&self, served: &FlowView) -> Result<()> {
        match (self.is_application(), served.kind == FlowType::Application) {
            (true, false) => bail!("`{}` is a flow that the server hosts; give `application` another name", self.name),
            (false, true) => {
                bail!("`{0}` is an application on the server; add `application: {0}` to the suite", self.name)
            }
            _ => Ok(()),
        }
    }

    /// The flow that the server would host. An application has none.
    fn hosted(&self) -> Option<&'a suite::Variant> {
        self.suite.variants.first().filter(|_| !self.is_application())
    }

    /// The name of its dataset and of its knowledge base. A push replaces what they hold, and must not hit a team's own.
    pub fn name_of_parts(&self) -> String {
        format!("{} (pushed)", self.name)
    }

    pub fn can_be_gated(&self, served: &FlowView) -> bool {
        self.flow().start == Start::Chat && served.kind.can_be_gated()
    }

    pub fn flow(&self) -> Flow {
        let mut flow = self.hosted().map_or_else(Flow::without_steps, |variant| variant.flow.clone());
        flow.knowledge = flow.knowledge.map(|_| self.name_of_parts());
        flow
    }

    pub fn sources(&self) -> Option<Vec<NewSource>> {
        let new = |Source { name, text }| NewSource { name, text: Some(text), ..NewSource::default() };
        self.hosted()?.sources.as_ref().map(|sources| sources.iter().cloned().map(new).collect())
    }

    pub fn cases(&self) -> Result<PushedCases> {
        let mut exporter = Exporter::new("jsonl").map_err(anyhow::Error::msg)?;
        let mut surveyor = Surveyor::default();
        let mut lines = String::new();
        let mut redacted = 0;
        let mut attachments = BTreeMap::new();
        let mut notes = self.suite.cases.each(|mut case| {
            self.programs.iter().for_each(|programs| programs.pin_case(&mut case));
            if redact::case(&mut case) {
                self.refuse_blinded(&case)?;
                redacted += 1;
            }
            if case.enabled {
                surveyor.add(&case);
            }
            lines.push_str(&exporter.case(&case));
            let named = case.attachments.into_iter();
            attachments.extend(named.map(|it| (it.hash.clone(), Attachment { content: None, ..it })));
            Ok(())
        })?;
        notes.extend(redact::note(redacted));
        Ok(PushedCases { lines, survey: surveyor.finish(), notes, attachments })
    }

    /// A flow that is never told a secret cannot leak it, so the server would pass what fails here.
    fn refuse_blinded(&self, redacted: &Case) -> Result<(), Problem> {
        let mut evaluators = self.suite.evaluators.iter().chain(redacted.all_evaluators());
        let Some(evaluator) = evaluators.find(|it| redacted.enabled && it.looks_for_absence()) else { return Ok(()) };
        Err(Problem::new(format!(
            "a server redacts what looks like a secret in this case, so `{}` might pass unearned; use a value that \
             looks like no key, such as CANARY-17",
            evaluator.name()
        )))
    }

    pub fn evaluators(&self) -> impl Iterator<Item = Evaluator> {
        self.suite.evaluators.iter().map(Evaluator::named).map(|mut evaluator| {
            self.programs.iter().for_each(|programs| programs.pin_shared(&mut evaluator));
            evaluator
        })
    }

    /// An application's simulated users are played where it is asked.
    fn simulator(&self) -> Option<ModelRef> {
        self.suite.simulator.clone().filter(|_| !self.is_application())
    }

    /// The gate's settings, without the ids of the dataset and the evaluators.
    pub fn gate(&self) -> Result<SuiteChange> {
        let Suite { gate, reducer, judge, judge_samples, conversation, .. } = self.suite;
        if *conversation {
            bail!("a suite that runs as one `conversation` cannot be a gate; give its cases `history` instead");
        }
        if gate.threshold.fract() != 0.0 {
            bail!("a server's `threshold` is a whole number, and the suite's is {}", gate.threshold);
        }
        Ok(SuiteChange {
            threshold: Some(gate.threshold),
            count: Some(gate.count),
            no_regression: Some(gate.no_regression),
            tags: Some(gate.parts.tags.clone()),
            means: Some(gate.parts.means.clone()),
            judge_model: Some(judge.clone()),
            judge_samples: Some(*judge_samples),
            simulator_model: Some(self.simulator()),
            repeats: Some(reducer.repeats),
            case_threshold: Some(reducer.case_threshold),
            ..SuiteChange::default()
        })
    }

    /// Keeps a verdict on an older push from being taken for one on the suite in hand.
    pub async fn refuse_unpushed(&self, remote: &Remote, served: &FlowView, status: &DraftStatus) -> Result<()> {
        self.refuse_other_kind(served)?;
        let part = match self.first_difference(remote, served, status).await? {
            None => return Ok(()),
            Some(Part::Flow) => "flow",
            Some(Part::Evaluators) => "evaluators",
            Some(Part::Cases) => "cases",
            Some(Part::Knowledge) => "knowledge",
            Some(_) => "gate",
        };
        if self.is_application() {
            bail!("`{}` on the server differs from this suite in its {part}; run `evalgate push` first", self.name);
        }
        bail!(
            "`{0}` on the server differs from this suite in its {part}; run `evalgate push` first, \
             or give the name `{0}` in place of the suite to take the server's as it is",
            self.name
        )
    }

    /// Compares the fingerprint of this suite with that of what the server would run. Connections are the server's
    /// own, so both are made with none.
    async fn first_difference(&self, remote: &Remote, served: &FlowView, status: &DraftStatus) -> Result<Option<Part>> {
        self.gate()?;
        let gate = &status.publish_gate.suite;
        let Some(theirs) = self.server_spec(remote, served, status).await? else { return Ok(Some(Part::Flow)) };
        let their_cases = match &gate.dataset_id {
            Some(id) => Survey::of_hash(remote.cases_hash(id).await?.hash),
            None => Survey::default(),
        };
        let own = self.spec();
        let own_cases = self.cases()?.survey;
        let models = Models::new(Arc::default());
        let own_fingerprint = own.fingerprint(&Survey::of_hash(own_cases.hash.clone()), &models);
        let mut changes = own_fingerprint.changes(&theirs.fingerprint(&their_cases, &models));
        changes.extend((self.can_be_gated(served) && !gate.enabled).then_some(Part::Gate));
        if changes.is_empty()
            && own.measures_cost(&own_cases)
            && !self.is_application()
            && !self.suite.prices.is_empty()
        {
            self.refuse_other_prices(&remote.connections().await?)?;
        }
        Ok(changes.iter().copied().find(|part| *part == Part::Flow).or(changes.first().copied()))
    }

    fn spec(&self) -> RunSpec {
        let snapshot = |sources: &Arc<Vec<Source>>| {
            snapshot_hash(sources.iter().map(|source| (&source.name, hash::of(&source.text))), Splitting::default())
        };
        let knowledge_hash = self.hosted().and_then(|variant| variant.sources.as_ref()).map(snapshot);
        RunSpec {
            variants: vec![Variant {
                name: self.name.to_owned(),
                flow: self.flow(),
                knowledge_hash,
                listings: Listings::new(),
            }],
            simulator: self.simulator(),
            evaluators: self.evaluators().collect(),
            ..self.suite.spec()
        }
    }

    /// Describes the run of the draft, or else of Live. It is `None` if the flow has neither.
    async fn server_spec(&self, remote: &Remote, served: &FlowView, status: &DraftStatus) -> Result<Option<RunSpec>> {
        let (definition, knowledge_hash) = match &status.draft {
            Some(draft) => (Some(&draft.flow_data), draft.knowledge_hash.clone()),
            None => (served.flow_data.as_ref(), served.knowledge_hash.clone()),
        };
        // A key that may not edit the flow is not shown the credentials in its headers.
        let own = json!(self.flow());
        let mut as_shown = own.clone();
        redact::step_headers(&mut as_shown);
        let definition = definition
            .or(self.is_application().then_some(&own))
            .map(|theirs| if *theirs == as_shown { &own } else { theirs });
        let Some(flow) = definition.and_then(|definition| Flow::deserialize(definition).ok()) else { return Ok(None) };
        let gate = &status.publish_gate.suite;
        let saved = remote.evaluators().await?;
        let chosen = gate.evaluator_ids.iter().filter_map(|id| saved.iter().find(|evaluator| evaluator.id == *id));
        Ok(Some(RunSpec {
            variants: vec![Variant { name: self.name.to_owned(), flow, knowledge_hash, listings: Listings::new() }],
            simulator: gate.simulator_model.clone(),
            evaluators: chosen.map(|evaluator| evaluator.fields.clone()).collect(),
            judge: gate.judge_model.clone(),
            judge_samples: gate.judge_samples,
            gate: gate.gate(),
            reducer: gate.reducer(),
            ..RunSpec::default()
        }))
    }

    /// Prices belong to a server's connections, which a push leaves alone.
    fn refuse_other_prices(&self, connections: &[ConnectionView]) -> Result<()> {
        for (model, price) in &self.suite.prices {
            let connection = connections.iter().find(|connection| connection.name == model.connection);
            if connection.is_some_and(|connection| json!(connection.prices.get(&model.name)) != json!(price)) {
                bail!(
                    "the suite checks cost, and the server's price for {model} is not the suite's; make them the same"
                );
            }
        }
        Ok(())
    }
}
