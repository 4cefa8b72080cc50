//! Asks a step's model, and its reserves in turn if it is down. Live traffic and the `fallback` stage both come here.

use std::sync::atomic::{AtomicBool, Ordering};

use evalgate_core::connection::ModelRef;
use evalgate_core::execution::StepRecord;
use evalgate_core::stage::Stage;
use evalgate_models::{ChatReply, ChatRequest, TokenSink};

use super::{Mode, Walk};
use crate::Fault;
use crate::models::Called;

impl Walk<'_> {
    pub(super) async fn ask<T>(
        &mut self,
        (mut model, reserves): (&ModelRef, &[ModelRef]),
        mut request: ChatRequest,
        sink: Option<TokenSink<'_>>,
        record: &mut StepRecord,
        accept: impl Fn(&ChatReply, &mut StepRecord) -> Result<T, String>,
    ) -> Result<T, Fault> {
        let fails_over = matches!(self.mode, Mode::Live { .. }) || self.execution.stage == Some(Stage::Fallback);
        let mut reserves = if fails_over { reserves } else { &[] }.iter();
        // A pre-flight that hangs must leave time for the classifier.
        let classifiers_after = usize::from(fails_over && record.kind == "decide");
        let has_streamed = AtomicBool::new(false);
        let watched = |token: &str| {
            has_streamed.store(true, Ordering::Relaxed);
            sink.inspect(|sink| sink(token));
        };
        loop {
            request.model = model.name.clone();
            self.clock.share_among(1 + reserves.len() + classifiers_after);
            let sink = sink.map(|_| &watched as TokenSink<'_>);
            let accept = |reply: &ChatReply| accept(reply, record).map_err(|cause| format!("{model}: {cause}").into());
            let called = if self.is_down(model) {
                Called::failed(Fault::injected_outage(model), 0)
            } else {
                self.models.chat(model, (&request, self.mode.draw()), &mut self.clock, sink, accept).await
            };
            self.clock.share_among(1);
            self.has_streamed = has_streamed.load(Ordering::Relaxed);
            match (called.note(model, record), reserves.next()) {
                // Half an answer that has reached the user cannot be taken back.
                (Err(fault), Some(reserve)) if fault.is_outage() && !self.has_streamed => {
                    record.outages.push(fault.message);
                    model = reserve;
                }
                (result, _) => return result,
            }
        }
    }

    pub(super) fn is_down(&self, model: &ModelRef) -> bool {
        self.execution.stage.is_some_and(|stage| stage.takes_down(&self.runnable.flow, model))
    }
}
