//! Does one execution: gets a transcript from the run's source, grades it, and passes it to the writer.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use evalgate_core::case::Case;
use evalgate_core::execution::Execution;
use evalgate_core::flow::Blueprint;
use evalgate_core::usage::Usage;
use evalgate_store::{Finished, Result, Run, Slot, Store};
use tokio::sync::{OwnedSemaphorePermit, mpsc};
use tokio_util::sync::CancellationToken;

use super::breaker::{Permit, StopReason};
use super::source::{Request, Source};
use super::{Plan, Slice, Spend, Spender, WorkerPool};
use crate::Fault;
use crate::flow::Trial;

/// An execution on its way to the store. Its permit is returned once it is committed.
pub(super) type Unsaved = (Finished, OwnedSemaphorePermit);

pub(super) struct Worker {
    pub store: Store,
    pub run: Run,
    pub retry_errors: bool,
    pub pool: WorkerPool,
    cancel: CancellationToken,
    plan: Arc<Plan>,
    source: Source,
    /// There is one entry for each variant.
    blueprints: Vec<Option<Arc<Blueprint>>>,
    finished: mpsc::UnboundedSender<Unsaved>,
}

pub(super) struct Job {
    pub slot: Slot,
    pub case: Arc<Case>,
    /// The stored execution that this one retries.
    pub earlier: Option<Execution>,
    /// Why the case must not be asked.
    pub obstacle: Option<&'static str>,
    pub trial: Option<Trial>,
}

pub(super) struct Admission {
    calling: OwnedSemaphorePermit,
    uncommitted: OwnedSemaphorePermit,
    permit: Permit,
}

impl Job {
    fn obstacle(&self) -> Option<&'static str> {
        self.obstacle
            .or((!self.case.can_be_asked()).then_some("this case has no input, so it was not asked; fill it in"))
    }

    fn has_answer(&self) -> bool {
        self.earlier.as_ref().is_some_and(|earlier| earlier.failure.is_none())
    }
}

impl Worker {
    pub fn new(slice: &Slice<'_>, pool: WorkerPool, finished: mpsc::UnboundedSender<Unsaved>) -> Arc<Self> {
        let source = Source::of(slice.run, &pool);
        Arc::new(Self {
            blueprints: slice.plan.variants.iter().map(|variant| source.blueprint(variant)).collect(),
            source,
            store: slice.store.clone(),
            run: slice.run.clone(),
            retry_errors: slice.retry_errors,
            pool,
            cancel: slice.cancel.clone(),
            plan: slice.plan.clone(),
            finished,
        })
    }

    /// Waits for room. None if the job's variant or the slice has stopped, or the budget has run out.
    pub async fn admit(&self, job: &Job) -> Option<Admission> {
        let uncommitted = self.pool.uncommitted.clone().acquire_owned().await.ok()?;
        let calling = self.pool.calling.clone().acquire_owned().await.ok()?;
        let calls_flow = job.obstacle().is_none() && !job.has_answer();
        let permit = self.pool.breaker.admit(job.slot.variant, calls_flow).await?;
        if let Some(budget) = &self.plan.budget
            && let Some(reason) = budget.refusal().await
        {
            self.pool.breaker.halt(StopReason::Budget(reason));
            return None;
        }
        (!self.cancel.is_cancelled()).then_some(Admission { calling, uncommitted, permit })
    }

    pub async fn wait_until_stored(&self) {
        drop(self.pool.uncommitted.acquire_many(2 * self.plan.concurrency as u32).await);
    }

    /// None if the flow's account is exhausted. That says nothing about the case, so its slot is left for a resume.
    pub async fn perform(
        &self,
        job: Job,
        Admission { calling, uncommitted, mut permit }: Admission,
    ) -> Result<Option<Execution>> {
        let slot = job.slot;
        let case = job.case.clone();
        let is_retry = job.earlier.is_some();
        let cost = |execution: &Execution| {
            let of_flow = if self.source.is_paid_elsewhere() { Usage::default() } else { execution.spent() };
            let usage = of_flow + execution.simulator_usage() + execution.judge_usage();
            if usage.is_empty() { Some(0.0) } else { usage.cost_usd }
        };
        let cost_before = job.earlier.as_ref().and_then(cost).unwrap_or(0.0);
        let has_answer = job.has_answer();
        let began = SystemTime::now();
        let (mut execution, fault) = self.produce(&job).await?;
        if !has_answer && !self.source.is_paid_elsewhere() {
            self.charge(slot, Spender::Flow, execution.spent_by_model()).await;
        }
        let Plan { grader, models, timeout, .. } = &*self.plan;
        if let Some(fault) = fault.as_ref().filter(|fault| fault.is_exhausted()) {
            permit.stop_variant(fault);
            return Ok(None);
        }
        execution.blueprint = self.blueprints.get(slot.variant).cloned().flatten();
        // The answer has been paid for, so it is stored even if the judge's account is exhausted.
        let graded = grader.grade_in_full(&case, &mut execution, models, slot.repeat, *timeout).await;
        self.charge(slot, Spender::Judge, graded.spent).await;
        permit.finished(fault.or(graded.fault).as_ref());
        if let Some(fault) = graded.exhausted {
            permit.stop_variant(&fault);
        }
        if let Some(earlier) = &job.earlier {
            execution.replace(earlier);
        }
        let Usage { calls, cached_calls, .. } = execution.spent();
        let has_called = !execution.has_error() && calls > cached_calls;
        permit.spent(cost(&execution).map(|cost| cost - cost_before), has_called);
        drop((permit, calling));
        if let Some(watch) = &self.pool.watcher {
            watch(slot, &case, &execution, began);
        }
        // The writer is gone only if the store failed, which it reports itself.
        let _ = self.finished.send((Finished::new(&self.run, slot, &execution, is_retry)?, uncommitted));
        Ok(Some(execution))
    }

    async fn charge(&self, slot: Slot, by: Spender, spent: BTreeMap<String, Usage>) {
        if let Some(budget) = self.plan.budget.as_ref().filter(|_| !spent.is_empty()) {
            let spent = spent.into_iter().map(|(model, usage)| Spend { variant: slot.variant, by, model, usage });
            budget.record(spent.collect()).await;
        }
    }

    /// A retry keeps a transcript that is whole, so that only its Errors are graded again.
    async fn produce(&self, job: &Job) -> Result<(Execution, Option<Fault>)> {
        if let Some(earlier) = job.earlier.as_ref().filter(|_| job.has_answer()) {
            return Ok((earlier.clone(), None));
        }
        let (mut execution, fault) = match job.obstacle() {
            Some(obstacle) => (Execution::broken("case", obstacle), None),
            None => {
                let Self { store, run, plan, .. } = self;
                let request = Request { store, run, plan, slot: job.slot, case: &job.case, trial: job.trial.as_ref() };
                self.source.produce(request).await?
            }
        };
        if !execution.reused && !self.source.is_paid_elsewhere() {
            // A simulated user is part of the test, as a judge is, and no part of the flow.
            self.charge(job.slot, Spender::Judge, execution.simulation.clone()).await;
            for (model, usage) in job.earlier.iter().flat_map(|earlier| &earlier.simulation) {
                *execution.simulation.entry(model.clone()).or_default() += *usage;
            }
        }
        let earlier_usage = job.earlier.as_ref().map(Execution::spent).unwrap_or_default();
        Ok((Execution { earlier_usage, stage: self.run.settings.stage, ..execution }, fault))
    }
}
