//! A hash for each part of what a run tests. Unfinished runs and earned passes hold these hashes, so the values that
//! go into one never change their shape.

use std::collections::{BTreeMap, BTreeSet};

use evalgate_core::evaluator::Evaluator;
use evalgate_core::run::{Fingerprint, Part};
use serde_json::Value;

use super::{RunSpec, Survey};
use crate::Models;

/// What a server's gate knows of the one variant that it rules on.
pub struct Release<'a> {
    /// The hash of the whole version.
    pub sha: &'a str,
    /// The flow as it is stored.
    pub definition: &'a Value,
    /// The sha of Live, if the version is held to it.
    pub baseline: Option<&'a str>,
    pub dataset_id: Option<&'a str>,
    /// The ids that the gate names, also of evaluators that are gone.
    pub evaluator_ids: BTreeSet<&'a String>,
    /// The id of each of the run's evaluators in turn.
    pub found_ids: Vec<&'a String>,
}

impl RunSpec {
    /// Two runs with the same fingerprint test the same thing, so one can continue the other.
    pub fn fingerprint(&self, cases: &Survey, models: &Models) -> Fingerprint {
        let flows: Vec<_> = self.variants.iter().map(|variant| (&variant.name, &variant.flow)).collect();
        let knowledge: Vec<_> = self.variants.iter().map(|variant| &variant.knowledge_hash).collect();
        let graders = self.grading_models(cases).into_iter();
        let addresses: Vec<_> = graders.map(|model| models.identity(&model.connection)).collect();

        let mut fingerprint = Fingerprint::default();
        fingerprint.set(Part::Flow, &flows);
        fingerprint.set(Part::Knowledge, &knowledge);
        fingerprint.set(Part::Connections, &models.identities(self.connections(cases)));
        fingerprint.set(Part::Cases, &(&cases.hash, self.conversation));
        fingerprint.set(Part::Evaluators, &self.evaluators);
        fingerprint.set(Part::Judge, &(&self.judge, self.judge_samples, addresses));
        fingerprint.set(Part::Gate, &self.gate);
        fingerprint.set(Part::Repeats, &self.reducer);
        if self.measures_cost(cases) {
            fingerprint.set(Part::Prices, &Vec::from_iter(&models.prices));
        }
        if let Some(stage) = self.stage {
            fingerprint.set(Part::Stage, &(stage, self.ungated));
        }
        self.add_agent_parts(&mut fingerprint, models);
        fingerprint
    }

    /// A run that has neither gets neither part, so that its fingerprint is the one that release 0.1.0 made.
    fn add_agent_parts(&self, fingerprint: &mut Fingerprint, models: &Models) {
        let listings: Vec<_> = self.variants.iter().flat_map(|variant| &variant.listings).collect();
        if !listings.is_empty() {
            fingerprint.set(Part::Tools, &listings);
        }
        if let Some(model) = &self.simulator {
            fingerprint.set(Part::Simulator, &(model, models.identity(&model.connection)));
        }
    }

    /// A pass holds while this stays the same. Unlike `fingerprint` it leaves out names, which decide nothing, and takes
    /// in the fallback models, which live traffic can reach. `cases` is `None` if the dataset is gone.
    pub fn release_fingerprint(&self, release: &Release<'_>, cases: Option<&Survey>, models: &Models) -> Fingerprint {
        let none = Survey::default();
        let survey = cases.unwrap_or(&none);
        let reachable: BTreeSet<&str> = self.asked_flows().flat_map(|flow| flow.live_connections()).collect();
        let priced = models.prices.iter().filter(|(model, _)| reachable.contains(&*model.connection));
        let prices: Vec<_> = priced.filter(|_| self.measures_cost(survey)).collect();
        let checks: BTreeMap<_, _> =
            release.found_ids.iter().zip(self.evaluators.iter().map(Evaluator::substance)).collect();
        let mut steps = release.definition.clone();
        let [post_process, base] = ["postProcess", "knowledge"].map(|field| steps[field].take());
        let knowledge_hash = self.variants.first().and_then(|variant| variant.knowledge_hash.as_ref());
        let rules = (release.dataset_id, &release.evaluator_ids, &self.gate, self.reducer, self.judge_samples);

        let mut fingerprint = Fingerprint::default();
        fingerprint.set(Part::Gate, &rules);
        fingerprint.set(Part::Flow, &steps);
        fingerprint.set(Part::Cases, &(cases.map(|cases| &cases.hash), checks));
        fingerprint.set(Part::PostProcess, &post_process);
        fingerprint.set(Part::Knowledge, &(base, knowledge_hash));
        fingerprint.set(Part::Connections, &(models.identities(reachable), prices));
        fingerprint.set(Part::Judge, &(&self.judge, models.identities(self.grading_connections(survey))));
        fingerprint.set(Part::Baseline, &release.baseline);
        fingerprint.set(Part::Version, &release.sha);
        // A rule on a mean finds its evaluator by name, so there a name does decide something.
        let named = release.found_ids.iter().zip(self.evaluators.iter().map(Evaluator::name));
        let averaged: BTreeMap<_, _> = named.filter(|(_, name)| self.gate.parts.means.contains_key(*name)).collect();
        if !averaged.is_empty() {
            fingerprint.set(Part::Evaluators, &averaged);
        }
        self.add_agent_parts(&mut fingerprint, models);
        fingerprint
    }
}
