//! Turns the description of a run into its settings, its fingerprint and its plan.
//!
//! The command line and the server differ only in where they load a `RunSpec` from, and in their defaults.

mod fingerprint;
mod judge;
mod notes;
mod survey;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use evalgate_core::connection::ModelRef;
use evalgate_core::evaluator::Evaluator;
use evalgate_core::flow::Flow;
use evalgate_core::gate::FullGate;
use evalgate_core::reducer::Reducer;
use evalgate_core::run::Settings;
use evalgate_core::stage::Stage;
use evalgate_core::template::Template;
use evalgate_core::{tag, text};

pub use self::fingerprint::Release;
pub use self::judge::JudgeOffer;
pub use self::survey::{Survey, Surveyor};
use crate::flow::Runnable;
use crate::run::{Budget, Plan};
use crate::{Folders, Grader, Listings, Models};

/// Everything that a run tests, apart from its cases and its connections.
#[derive(Debug, Clone, Default)]
pub struct RunSpec {
    pub variants: Vec<Variant>,
    /// The first variant is there only to be compared with.
    pub first_is_baseline: bool,
    /// No flow is called, as the answers come from elsewhere.
    pub has_answers: bool,
    /// The id of the run whose answers are scored.
    pub regrade_of: Option<String>,
    /// These score every case. A case's own come after them.
    pub evaluators: Vec<Evaluator>,
    /// It grades for the evaluators that name no model. See `choose_judge`.
    pub judge: Option<ModelRef>,
    pub judge_samples: u32,
    /// It plays the simulated users. See `choose_simulator`.
    pub simulator: Option<ModelRef>,
    pub gate: FullGate,
    /// The run only compares, so the gate does not apply.
    pub ungated: bool,
    pub reducer: Reducer,
    pub conversation: bool,
    pub stage: Option<Stage>,
}

#[derive(Debug, Clone)]
pub struct Variant {
    pub name: String,
    pub flow: Flow,
    pub knowledge_hash: Option<String>,
    pub listings: Listings,
}

/// What a run is carried out with. None of it is part of what is tested.
pub struct Means {
    /// There is one for each variant, with its knowledge loaded.
    pub runnables: Vec<Runnable>,
    pub models: Models,
    /// Without them, `command` evaluators are refused.
    pub folders: Option<Folders>,
    pub timeout: Duration,
    pub concurrency: usize,
    pub max_cost_usd: Option<f64>,
    pub budget: Option<Arc<dyn Budget>>,
}

/// A template reads a name that no case has.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct UnknownName {
    /// The index of the variant that has the template. It is `None` for an evaluator's template.
    pub variant: Option<usize>,
    pub template: String,
    pub message: String,
}

/// An evaluator or a mock names a tool that the flow does not have.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct UnknownTool {
    pub name: String,
    /// It is `None` for an evaluator that all cases share.
    pub case_id: Option<String>,
    pub message: String,
}

/// A rule of the gate names a tag or an evaluator that it cannot be held against.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct UnknownPart {
    pub name: String,
    pub message: String,
}

impl RunSpec {
    /// The shared evaluators that the run scores. A stage that stops before the answer leaves some out.
    pub fn scored_evaluators(&self) -> impl Iterator<Item = &Evaluator> + Clone {
        self.evaluators.iter().filter(|evaluator| survey::is_scored(self.stage, evaluator))
    }

    /// The flows that the run calls.
    pub fn asked_flows(&self) -> impl Iterator<Item = &Flow> + Clone {
        self.variants.iter().filter(|_| !self.has_answers).map(|variant| &variant.flow)
    }

    /// The models that evaluators name, and then the judge.
    pub fn grading_models<'a>(&'a self, cases: &'a Survey) -> Vec<&'a ModelRef> {
        let named: BTreeSet<_> = self.scored_evaluators().filter_map(Evaluator::model).chain(&cases.models).collect();
        named.into_iter().chain(&self.judge).collect()
    }

    pub fn grading_connections<'a>(&'a self, cases: &'a Survey) -> BTreeSet<&'a str> {
        let named = self.grading_models(cases).into_iter().map(|model| &model.connection);
        named.chain(&cases.connections).map(String::as_str).collect()
    }

    /// Every model that the run calls.
    pub fn called_models<'a>(&'a self, cases: &'a Survey) -> BTreeSet<&'a ModelRef> {
        let called_by = |flow: &'a Flow| match self.stage {
            Some(stage) => stage.models_called(flow),
            None => flow.models().collect(),
        };
        self.asked_flows().flat_map(called_by).chain(self.grading_models(cases)).chain(&self.simulator).collect()
    }

    /// The names of the connections that the run needs.
    pub fn connections<'a>(&'a self, cases: &'a Survey) -> BTreeSet<&'a str> {
        let of_models = self.called_models(cases).into_iter().map(|model| model.connection.as_str());
        of_models.chain(self.asked_flows().flat_map(Flow::connections)).chain(self.grading_connections(cases)).collect()
    }

    pub fn measures_cost(&self, cases: &Survey) -> bool {
        cases.measures_cost || self.scored_evaluators().any(Evaluator::measures_cost)
    }

    /// Refuses a misspelt name before anything is called. A baseline is spared, so that it cannot block its own repair.
    pub fn check_names(&self, cases: &Survey) -> Result<(), UnknownName> {
        let check = |variant: Option<usize>, template: &Template, built_in: &[&str]| {
            let refusal = |message| UnknownName { variant, template: template.source().to_owned(), message };
            template.check_names(built_in, &cases.variables).map_err(refusal)
        };
        for (index, variant) in self.variants.iter().enumerate().skip(self.first_is_baseline.into()) {
            variant
                .flow
                .scoped_templates()
                .try_for_each(|(template, built_in)| check(Some(index), template, built_in))?;
        }
        let mut of_evaluators = self.evaluators.iter().flat_map(Evaluator::templates);
        of_evaluators.try_for_each(|(template, built_in)| check(None, template, built_in))
    }

    /// Refuses a tool that no variant has. One variant may lack it, as adding a tool is a change worth comparing.
    pub fn check_tools(&self, cases: &Survey) -> Result<(), UnknownTool> {
        let asked = self.variants.iter().filter(|_| !self.has_answers);
        let known: Option<Vec<Vec<String>>> = asked.map(|variant| variant.flow.tool_names(&variant.listings)).collect();
        let Some(known) = known.filter(|known| !known.is_empty()) else { return Ok(()) };
        let known = Vec::from_iter(BTreeSet::from_iter(known.concat()));
        let shared = self.scored_evaluators().flat_map(Evaluator::tool_names).map(|name| (name, None));
        let mut named = shared.chain(cases.tools.iter().map(|(name, case)| (name.clone(), Some(case.clone()))));
        let Some((name, case_id)) = named.find(|(name, _)| !known.contains(name)) else { return Ok(()) };
        let cause = match known.is_empty() {
            true => format!("the tool `{name}` is named, and the flow has no `tools`"),
            false => text::unknown("tool", &name, &known),
        };
        let message = case_id.as_ref().map_or(cause.clone(), |id| format!("case `{id}`: {cause}"));
        Err(UnknownTool { name, case_id, message })
    }

    /// Refuses a rule of the gate on a tag that no case has, or on an evaluator that can have no mean.
    pub fn check_gate(&self, cases: &Survey) -> Result<(), UnknownPart> {
        let refuse = |name: &String, message: String| Err(UnknownPart { name: name.clone(), message });
        let known = Vec::from_iter(&cases.tags);
        let is_unknown = |name: &&String| !cases.has_more_names && !cases.tags.contains(&tag::key(name));
        match self.gate.parts.tags.keys().find(is_unknown) {
            Some(name) if known.is_empty() => {
                return refuse(name, format!("the gate names the tag `{name}`, and no case has `tags`"));
            }
            Some(name) => return refuse(name, format!("the gate names the {}", text::unknown("tag", name, &known))),
            None => {}
        }
        let shared = self.scored_evaluators().map(|it| (it.name(), it.mean_refusal()));
        let evaluators: Vec<_> =
            shared.chain(cases.evaluators.iter().map(|(name, why)| (name.as_str(), *why))).collect();
        for name in self.gate.parts.means.keys() {
            let named = || evaluators.iter().filter(|(known, _)| known == name);
            if let Some(why) = named().find_map(|(_, why)| *why) {
                return refuse(name, format!("the gate cannot hold `{name}` to a mean, as {why}"));
            }
            if named().next().is_none() && !cases.has_more_names {
                let known = Vec::from_iter(evaluators.iter().map(|(name, _)| name));
                return refuse(name, format!("the gate names the {}", text::unknown("evaluator", name, &known)));
            }
        }
        Ok(())
    }

    /// What is stored when the run starts.
    pub fn settings(&self, cases: &Survey, models: &Models) -> Settings {
        Settings {
            variants: self.variants.iter().map(|variant| variant.name.clone()).collect(),
            first_is_baseline: self.first_is_baseline,
            gate: self.gate.overall,
            part_rules: self.gate.parts.clone(),
            stage: self.stage,
            ungated: self.ungated,
            reducer: self.reducer,
            conversation: self.conversation,
            regrade_of: self.regrade_of.clone(),
            cases: cases.cases,
            scores: cases.scores(self.scored_evaluators().count()),
            notes: self.notes(cases),
            fingerprint: self.fingerprint(cases, models),
            fail_fast: None,
            suite_path: None,
            filters: None,
            labels: Default::default(),
        }
    }

    pub fn plan(self, means: Means) -> Plan {
        let Means { runnables, mut models, folders, timeout, concurrency, max_cost_usd, budget } = means;
        models.simulator = self.simulator;
        let grader =
            Grader { evaluators: self.evaluators, judge: self.judge, judge_samples: self.judge_samples, folders };
        Plan { variants: runnables, grader, models, timeout, concurrency, max_cost_usd, budget }
    }
}
