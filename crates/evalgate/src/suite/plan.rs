//! Describes a suite's run to the planner, and opens the connections that the run needs.

use std::collections::BTreeSet;
use std::sync::Arc;

use evalgate_core::case::Case;
use evalgate_core::connection::{ModelRef, Task};
use evalgate_core::flow::{Flow, Step};
use evalgate_core::run::{Part, Settings};
use evalgate_engine::flow::Runnable;
use evalgate_engine::planner::{self, JudgeOffer, Means, RunSpec, Survey, Surveyor};
use evalgate_engine::run::Plan;
use evalgate_engine::{Folders, Listings, Models};
use evalgate_models::Network;

use super::files::folder_of;
use super::variants::knowledge_of;
use super::{Suite, Variant};
use crate::exit::Refusal;

pub struct Prepared {
    pub settings: Settings,
    pub plan: Plan,
    /// The hash of the enabled cases.
    pub cases_hash: String,
    pub missing_keys: Vec<Refusal>,
}

struct Checked {
    spec: RunSpec,
    cases: Survey,
    notes: Vec<String>,
    models: Models,
    missing_keys: Vec<Refusal>,
    function_hashes: Vec<String>,
}

impl Suite {
    /// The suite as the planner takes it, before its judge is chosen and its knowledge is hashed.
    pub fn spec(&self) -> RunSpec {
        let variant = |it: &Variant| planner::Variant {
            name: it.name.clone(),
            flow: it.flow.clone(),
            knowledge_hash: None,
            listings: Listings::new(),
        };
        RunSpec {
            variants: self.variants.iter().map(variant).collect(),
            first_is_baseline: false,
            has_answers: !self.asks_flows,
            regrade_of: self.regraded.as_ref().map(|run| run.id.clone()),
            evaluators: self.evaluators.clone(),
            judge: self.judge.clone(),
            judge_samples: self.judge_samples,
            simulator: None,
            gate: self.gate.clone(),
            ungated: self.ungated,
            reducer: self.reducer,
            conversation: self.conversation,
            stage: self.stage,
        }
    }

    /// Checks the suite, and starts nothing.
    pub fn prepare(&self) -> Result<Prepared, Refusal> {
        self.finish(self.check()?)
    }

    /// Like `prepare`, and starts what the run needs: MCP servers, the listener for spans, and functions.
    pub async fn prepare_to_run(&self) -> Result<Prepared, Refusal> {
        self.start(self.check()?).await
    }

    /// Like `prepare_to_run`, where a server grades. Only the flow and the programs run here, so no judge needs a key.
    pub async fn prepare_to_submit(&self) -> Result<Plan, Refusal> {
        self.check_flows()?;
        let mut surveyor = Surveyor::default();
        self.cases.each_asked(|case| {
            let evaluators = case.all_evaluators().filter(|it| it.runs_a_command()).cloned().collect();
            surveyor.add(&Case { evaluators, ..case.without_checks() });
            Ok(())
        })?;
        let mut cases = surveyor.finish();
        // A case that was added on the server may need it.
        cases.has_simulated_user |= self.simulator.is_some();
        let mut spec = RunSpec { judge: None, ..self.spec() };
        spec.evaluators.retain(|evaluator| evaluator.runs_a_command());
        self.choose_simulator(&mut spec, &cases)?;
        let (models, missing_keys) = self.open_models(&spec, &cases)?;
        let checked = Checked { spec, cases, notes: Vec::new(), models, missing_keys, function_hashes: Vec::new() };
        Ok(self.start(checked).await?.plan)
    }

    async fn start(&self, mut checked: Checked) -> Result<Prepared, Refusal> {
        if let Some(refusal) = checked.missing_keys.pop() {
            return Err(refusal);
        }
        for (own, planned) in self.variants.iter().zip(&mut checked.spec.variants).filter(|_| self.asks_flows) {
            let folder = folder_of(&own.document.path);
            let listed = checked.models.list_tools(&own.flow, Some(&folder), self.timeout).await;
            planned.listings = listed.map_err(|fault| own.document.refuse_text("mcp", fault.message))?;
        }
        if let Some(traces) = self.traces.filter(|_| self.asks_flows) {
            checked.models.traces =
                Some(traces.listen().await.map_err(|message| self.document.refuse_key("traces", message))?);
        }
        self.load_functions(&self.functions(&checked.spec, &checked.cases), &checked.models).await?;
        self.finish(checked)
    }

    fn check(&self) -> Result<Checked, Refusal> {
        let mut spec = self.spec();
        let (cases, mut notes) = self.survey(&spec)?;
        notes.extend(self.choose_judge(&mut spec, &cases)?);
        self.choose_simulator(&mut spec, &cases)?;
        let checked = self.simulator.iter().try_for_each(|model| self.check_model(model, Task::Chat));
        checked.map_err(|message| self.document.refuse_key("simulator", message))?;
        let (models, missing_keys) = self.open_models(&spec, &cases)?;
        let function_hashes = self.hash_functions(&self.functions(&spec, &cases))?;
        Ok(Checked { spec, cases, notes, models, missing_keys, function_hashes })
    }

    fn finish(
        &self,
        Checked { mut spec, cases, mut notes, models, missing_keys, function_hashes }: Checked,
    ) -> Result<Prepared, Refusal> {
        self.check_tools(&spec, &cases)?;
        let mut runnables = Vec::new();
        for ((own, planned), knowledge) in
            self.variants.iter().zip(&mut spec.variants).zip(knowledge_of(&self.variants))
        {
            planned.knowledge_hash = knowledge.as_ref().map(|base| base.hash().to_owned());
            runnables.push(Runnable { flow: own.flow.clone(), knowledge, folder: Some(folder_of(&own.document.path)) });
        }

        let mut settings = spec.settings(&cases, &models);
        if !function_hashes.is_empty() {
            settings.fingerprint.set(Part::Functions, &function_hashes);
        }
        notes.append(&mut settings.notes);
        notes.extend(self.cautions(&spec, &cases));
        if let Some(run) = &self.regraded {
            notes.push(format!("These are the answers of run {:.8}. No flow was asked.", run.id));
            settings.variants.clone_from(&run.settings.variants);
            settings.first_is_baseline = run.settings.first_is_baseline;
        }
        let plan = spec.plan(Means {
            runnables,
            models,
            folders: Some(Folders { suite: folder_of(&self.document.path), dataset: folder_of(&self.cases.path) }),
            timeout: self.timeout,
            concurrency: self.concurrency,
            max_cost_usd: self.max_cost_usd,
            budget: None,
        });
        Ok(Prepared { settings: Settings { notes, ..settings }, plan, cases_hash: cases.hash, missing_keys })
    }

    /// Returns a note if the judge is a model under test.
    fn choose_judge(&self, spec: &mut RunSpec, cases: &Survey) -> Result<Option<String>, Refusal> {
        if let Some(judge) = &self.judge {
            self.check_model(judge, Task::Chat).map_err(|message| self.document.refuse_key("judge", message))?;
        }
        let lender = self.variants.first().map(|variant| variant.flow.clone());
        spec.choose_judge(cases, JudgeOffer { chosen: self.judge.clone(), default: None, lender });
        if spec.judge.is_none() && spec.needs_judge(cases) {
            let message = "an evaluator needs a model to grade with; add `judge: {model: connection/model}`";
            return Err(self.document.refuse_key("evaluators", message));
        }
        let lent = spec.judge.as_ref().filter(|_| self.judge.is_none());
        Ok(lent.map(|it| {
            format!("The judge is {it}, which is also under test. Set `judge: {{model: …}}` to use another.")
        }))
    }

    pub fn choose_simulator(&self, spec: &mut RunSpec, cases: &Survey) -> Result<(), Refusal> {
        if !spec.choose_simulator(cases, self.simulator.clone()) {
            let message = "a case has a `simulatedUser`; add `simulator: {model: connection/model}` to play it";
            return Err(self.document.refuse_key("simulator", message));
        }
        Ok(())
    }

    /// Also returns a refusal for each key that is missing, which only a run has to heed.
    fn open_models(&self, spec: &RunSpec, cases: &Survey) -> Result<(Models, Vec<Refusal>), Refusal> {
        let network = Arc::new(Network::default());
        let mut models = Models::new(network.clone());
        models.prices.clone_from(&self.prices);
        let mut missing_keys = Vec::new();
        for name in spec.connections(cases) {
            let (connection, missing_key) = self.open(name, &network)?;
            models.connections.insert(name.to_owned(), Arc::new(connection));
            missing_keys.extend(missing_key);
        }
        if self.max_cost_usd.is_some()
            && let Some(model) = spec.called_models(cases).iter().find(|model| !models.tariff(model).is_known())
        {
            let message = format!("`maxCostUsd` cannot be kept, as {model} has no price; give it one under `prices`");
            return Err(self.document.refuse_key("maxCostUsd", message));
        }
        for Variant { flow, document, .. } in self.variants.iter().filter(|_| self.asks_flows) {
            models.check_headers(flow).map_err(|message| document.refuse_text("headers", message))?;
        }
        Ok((models, missing_keys))
    }

    /// Notes on the settings that only a suite file has, where they would do less than they seem to.
    fn cautions(&self, spec: &RunSpec, cases: &Survey) -> Vec<String> {
        let is_silent = |flow: &&Flow| self.traces.is_none() && !flow.all_steps().any(Step::reports_usage);
        let outside = spec.asked_flows().filter(is_silent).flat_map(Flow::all_steps).find(|step| step.is_outside());
        let uncapped = outside.filter(|_| self.max_cost_usd.is_some()).map(|step| {
            format!(
                "`maxCostUsd` caps only the model calls that Evalgate makes. What the step `{}` costs is not known.",
                step.label()
            )
        });
        let mut named: BTreeSet<&ModelRef> = spec.called_models(cases);
        named.extend(spec.asked_flows().flat_map(|flow| flow.reserves()));
        let may_report = self.traces.is_some() || spec.asked_flows().flat_map(Flow::all_steps).any(Step::reports_usage);
        let unused = self.prices.keys().filter(|model| self.asks_flows && !may_report && !named.contains(model));
        let unused = unused.map(|model| format!("`prices` names {model}, which this suite does not call."));
        let of_connections = self.connections.iter().flat_map(|(name, spec)| super::connections::notes(name, spec));
        let shares_state = |flow: &Flow| {
            let mut templates = flow.setup.iter().chain(&flow.teardown).flat_map(Step::templates).peekable();
            templates.peek().is_some()
                && !templates.any(|template| template.uses("sessionId") || template.uses("steps"))
        };
        let racing = (self.concurrency > 1 && spec.asked_flows().any(shares_state)).then(|| {
            "`setup` and `teardown` run while other cases do. If they reset what all cases share, set `concurrency: 1`.".to_owned()
        });
        let untraced = (self.traces.is_some()
            && self.asks_flows
            && !spec.asked_flows().flat_map(Flow::all_steps).any(Step::is_outside))
        .then(|| "`traces` does nothing here, as no step calls an application.".to_owned());
        uncapped.into_iter().chain(racing).chain(untraced).chain(unused).chain(of_connections).collect()
    }
}
