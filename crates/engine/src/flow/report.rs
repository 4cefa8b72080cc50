//! Takes in what an application reports of its own work: its calls, its passages and its usage.

use evalgate_core::flow::{Step, StepKind};
use evalgate_core::transcript::{CallReport, Reported, Span, SpanKind, calls_in};
use tokio::time::Instant;

use super::Walk;
use crate::Fault;

const DISAGREEMENT: &str = "Its `toolCalls` and its `messages` each have a call that the other lacks.";

impl Walk<'_> {
    /// Adds what the application says that it did for the step that was just recorded. After the turn's last call to an
    /// application, its trace fills in the rest.
    pub(super) async fn take_report(&mut self, ahead: &[&Step]) -> Result<(), Fault> {
        let mut reported = std::mem::take(&mut self.reported);
        if !ahead.iter().flat_map(|step| step.with_nested()).any(Step::is_outside) {
            reported = self.with_trace(reported).await;
        }
        let caller = self.execution.steps.len() - 1;
        let mut spans = Vec::new();
        if let Some(passages) = reported.passages.take() {
            spans.push(Span::of_search(&passages));
            self.scope.set("passages", &passages);
            self.execution.passages = passages;
        }
        self.memory.turns_with_usage.extend(reported.usage.is_some().then_some(self.memory.turn));
        for spent in reported.usage.take().into_iter().flatten() {
            let usage = self.models.priced(&spent);
            match spent.ms {
                Some(ms) => spans.push(Span {
                    kind: SpanKind::Step(StepKind::Generate),
                    model: spent.model,
                    usage,
                    ms,
                    attempts: 1,
                    ..Span::default()
                }),
                None => self.execution.steps[caller].usage += usage,
            }
        }
        spans.extend(self.take_calls(reported)?);
        self.execution.steps.extend(spans.into_iter().map(|span| Span { parent: Some(caller), ..span }));
        Ok(())
    }

    async fn with_trace(&mut self, mut reported: Reported) -> Reported {
        let Some(mut trace) = self.trace.take() else { return reported };
        let waiting_since = Instant::now();
        let traced = trace.read(self.scope.case(), &self.answer).await;
        self.clock.queued(waiting_since.elapsed());
        match traced {
            Ok(traced) => return reported.or(traced),
            Err(gap) => self.execution.report_gap = Some(gap),
        }
        // What it took and what it called are then unknown, and must not count as nothing.
        reported.usage.get_or_insert_with(|| vec![Default::default()]);
        if reported.calls.is_none() && reported.replies.is_none() {
            self.execution.call_report = CallReport::Unknown;
        }
        reported
    }

    /// Returns a span for each call.
    fn take_calls(&mut self, Reported { replies, calls, .. }: Reported) -> Result<Vec<Span>, Fault> {
        if replies.is_none() && calls.is_none() {
            return Ok(Vec::new());
        }
        let placed = replies.as_deref().map(calls_in);
        let (made, listed) = match CallReport::choose(calls, placed.as_deref()) {
            CallReport::Listed(listed) => (listed.clone(), listed),
            CallReport::InMessages => {
                let mut replies = replies.unwrap_or_default();
                // The turn's answer is added when the turn ends.
                replies.pop_if(|last| !last.has_calls() && last.said() == self.answer);
                replies.into_iter().try_for_each(|reply| self.say(reply.into()))?;
                (placed.unwrap_or_default(), Vec::new())
            }
            CallReport::Implied | CallReport::Unknown => {
                self.execution.call_report = CallReport::Unknown;
                self.execution.report_gap = Some(DISAGREEMENT.to_owned());
                return Ok(Vec::new());
            }
        };
        self.execution.call_report.add(listed, || self.said.iter().any(|sent| sent.message.has_calls()));
        Ok(made.iter().map(|call| Span::of_call(&call.name, &call.arguments, call.result.as_deref())).collect())
    }
}
