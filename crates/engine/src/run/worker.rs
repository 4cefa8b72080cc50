//! Does one execution: asks the flow, scores the answer, and passes it to the writer.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use evalgate_core::case::Case;
use evalgate_core::execution::Execution;
use evalgate_core::flow::Blueprint;
use evalgate_core::usage::Usage;
use evalgate_store::{Finished, Result, Run, Slot, Store};
use tokio::sync::{OwnedSemaphorePermit, mpsc};

use super::brakes::Ticket;
use super::{Crew, Plan, Slice, Spend, Spender, regrade};
use crate::Fault;
use crate::flow::{Mode, Runnable, Trial};

/// An execution on its way to the store. Its permit is returned once it is committed.
pub(super) type Unsaved = (Finished, OwnedSemaphorePermit);

pub(super) struct Worker {
    pub store: Store,
    pub run: Run,
    pub retry_errors: bool,
    pub crew: Crew,
    plan: Arc<Plan>,
    /// One for each variant. A regrade has none where the suite's flow says nothing of the stored answers.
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
    ticket: Ticket,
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
    pub fn new(slice: &Slice<'_>, crew: Crew, finished: mpsc::UnboundedSender<Unsaved>) -> Arc<Self> {
        let describes = |variant: &&Runnable| slice.run.settings.regrade_of.is_none() || variant.flow.retrieves();
        let blueprints = slice.plan.variants.iter().map(|it| Some(it).filter(describes).map(Runnable::blueprint));
        Arc::new(Self {
            blueprints: blueprints.collect(),
            store: slice.store.clone(),
            run: slice.run.clone(),
            retry_errors: slice.retry_errors,
            crew,
            plan: slice.plan.clone(),
            finished,
        })
    }

    /// Waits for room. None if the job's variant has stopped, or the budget has run out.
    pub async fn admit(&self, job: &Job) -> Option<Admission> {
        let uncommitted = self.crew.uncommitted.clone().acquire_owned().await.ok()?;
        let calling = self.crew.calling.clone().acquire_owned().await.ok()?;
        let calls_flow = job.obstacle().is_none() && !job.has_answer();
        let ticket = self.crew.brakes.admit(job.slot.variant, calls_flow).await?;
        if let Some(budget) = &self.plan.budget
            && let Some(reason) = budget.refusal().await
        {
            self.crew.brakes.halt(reason);
            return None;
        }
        Some(Admission { calling, uncommitted, ticket })
    }

    pub async fn wait_until_stored(&self) {
        drop(self.crew.uncommitted.acquire_many(2 * self.plan.concurrency as u32).await);
    }

    /// None if the flow's account is exhausted. That says nothing about the case, so its slot is left for a resume.
    pub async fn perform(
        &self,
        job: Job,
        Admission { calling, uncommitted, mut ticket }: Admission,
    ) -> Result<Option<Execution>> {
        let (slot, case, is_retry) = (job.slot, job.case.clone(), job.earlier.is_some());
        let cost = |execution: &Execution| {
            let usage = execution.spent() + execution.judge_usage();
            if usage.is_empty() { Some(0.0) } else { usage.cost_usd }
        };
        let cost_before = job.earlier.as_ref().and_then(cost).unwrap_or(0.0);
        let (has_answer, began) = (job.has_answer(), SystemTime::now());
        let earlier = job.earlier.clone();
        let (mut execution, fault) = match regrade::answer(&self.store, &self.run, &job).await? {
            Some(stored) => (stored, None),
            None => self.answer(job).await,
        };
        if !has_answer {
            self.charge(slot, Spender::Flow, execution.spent_by_model()).await;
        }
        let Plan { grader, models, timeout, .. } = &*self.plan;
        if let Some(fault) = fault.as_ref().filter(|fault| fault.is_exhausted()) {
            ticket.stop_variant(fault);
            return Ok(None);
        }
        execution.blueprint = self.blueprints.get(slot.variant).cloned().flatten();
        // The answer has been paid for, so it is stored even if the judge's account is exhausted.
        let graded = grader.grade_in_full(&case, &mut execution, models, slot.repeat, *timeout).await;
        self.charge(slot, Spender::Judge, graded.spent).await;
        ticket.finished(fault.or(graded.fault).as_ref());
        if let Some(fault) = graded.exhausted {
            ticket.stop_variant(&fault);
        }
        if let Some(earlier) = &earlier {
            execution.replace(earlier);
        }
        let Usage { calls, cached_calls, .. } = execution.spent();
        let has_called = !execution.has_error() && calls > cached_calls;
        ticket.spent(cost(&execution).map(|cost| cost - cost_before), has_called);
        drop((ticket, calling));
        if let Some(watch) = &self.crew.watcher {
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

    async fn answer(&self, job: Job) -> (Execution, Option<Fault>) {
        let (has_answer, obstacle) = (job.has_answer(), job.obstacle());
        let earlier = job.earlier.unwrap_or_default();
        if has_answer {
            return (earlier, None);
        }
        let (execution, fault) = match (obstacle, self.plan.variants.get(job.slot.variant)) {
            (None, Some(variant)) => {
                let mode = Mode::Test { repeat: job.slot.repeat };
                variant.execute_in(job.trial.as_ref(), job.case, &self.plan.models, mode, self.plan.timeout).await
            }
            (obstacle, _) => (Execution::broken("case", obstacle.unwrap_or("the variant is missing")), None),
        };
        (Execution { earlier_usage: earlier.spent(), stage: self.run.settings.stage, ..execution }, fault)
    }
}
