//! Runs a flow's `setup` before an execution, and its `teardown` after it.

use std::sync::Arc;

use evalgate_core::case::Case;
use evalgate_core::execution::{Execution, StepRecord};
use evalgate_core::flow::Step;
use evalgate_core::transcript::SpanKind;
use tokio::time::Instant;

use super::conversation::Memory;
use super::{Conditions, Runnable, Walk};
use crate::Fault;

impl Runnable {
    pub(super) async fn execute_with_hooks(
        &self,
        case: Arc<Case>,
        conditions: Conditions<'_>,
        memory: &mut Memory,
    ) -> (Execution, Option<Fault>) {
        let began = Instant::now();
        let elapsed_ms = || began.elapsed().as_millis() as u64;
        let (setup, fault) = self.hooks(SpanKind::Setup, &self.flow.setup, &case, conditions, memory).await;
        let shift_ms = elapsed_ms();
        let (mut execution, mut fault) = match fault {
            Some(fault) => (setup, Some(fault)),
            None => {
                let (mut execution, fault) = self.ask(case.clone(), conditions, memory).await;
                execution.add_setup(setup.steps, shift_ms);
                (execution, fault)
            }
        };
        let shift_ms = elapsed_ms();
        let (teardown, broken) = self.hooks(SpanKind::Teardown, &self.flow.teardown, &case, conditions, memory).await;
        let shifted = |span: StepRecord| StepRecord { started_ms: span.started_ms.map(|ms| ms + shift_ms), ..span };
        execution.steps.extend(teardown.steps.into_iter().map(shifted));
        // What is left behind could decide the next case, so this must not go unseen.
        if fault.is_none() && broken.is_some() {
            fault = broken;
            execution = Execution { output: None, failure: teardown.failure, cause: teardown.cause, ..execution };
        }
        (execution, fault)
    }

    async fn hooks(
        &self,
        kind: SpanKind,
        steps: &[Step],
        case: &Arc<Case>,
        conditions: Conditions<'_>,
        memory: &mut Memory,
    ) -> (Execution, Option<Fault>) {
        let mut walk = Walk::new(
            self,
            case.clone(),
            Conditions { trial: None, times_first_token: false, ..conditions },
            memory,
            Some(kind),
        );
        let mut result = Ok(());
        for step in steps {
            let started_ms = walk.elapsed_ms();
            let (record, output) = walk.timed(step, &[]).await;
            let concluded = walk.conclude(StepRecord { kind, started_ms, ..record }, output);
            result = result.and(concluded.map_err(|(_, fault)| (kind.name().to_owned(), fault)));
            // Each step of a teardown undoes something of its own, so one that breaks does not stop the next.
            if result.is_err() && kind == SpanKind::Setup {
                break;
            }
        }
        walk.finish(result)
    }
}
