//! Asks a step's model, and its reserves in turn if it is down. Live traffic and the `fallback` stage both come here.

use std::sync::atomic::{AtomicBool, Ordering};

use evalgate_core::connection::ModelRef;
use evalgate_core::execution::StepRecord;
use evalgate_core::flow::StepKind;
use evalgate_core::stage::Stage;
use evalgate_core::text;
use evalgate_models::{ChatReply, ChatRequest, TokenSink, Unclear};

use super::{Mode, RECORDED_CHARACTERS, Walk};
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
        let is_live = matches!(self.mode, Mode::Live { .. });
        let fails_over = is_live || self.execution.stage == Some(Stage::Fallback);
        let mut reserves = if fails_over { reserves } else { &[] }.iter();
        // A pre-flight that hangs must leave time for the classifier.
        let classifiers_after = usize::from(fails_over && record.kind.is(StepKind::Decide));
        let has_streamed = AtomicBool::new(false);
        let watched = |token: &str| {
            has_streamed.store(true, Ordering::Relaxed);
            sink.inspect(|sink| sink(token));
        };
        loop {
            request.model = model.name.clone();
            self.clock.share_among(1 + reserves.len() + classifiers_after);
            let is_down = self.is_down(model);
            let sink = sink.map(|_| &watched as TokenSink<'_>);
            let accept = |reply: &ChatReply| {
                self.is_redacted |= reply.redacted == Some(true);
                record.thinking =
                    (!reply.thinking.is_empty()).then(|| text::clip(&reply.thinking, RECORDED_CHARACTERS).into_owned());
                let accepted = match reply.unclear {
                    // A caller is better served by the whole text than by none.
                    Some(Unclear::StrayTag) if is_live => accept(reply, record),
                    Some(unclear) => {
                        record.output = Some(reply.text.clone()).filter(|text| !text.is_empty());
                        Err(unclear.to_string())
                    }
                    None => accept(reply, record),
                };
                accepted.map_err(|cause| format!("{model}: {cause}").into())
            };
            let called = if is_down {
                Called::failed(Fault::injected_outage(model), 0)
            } else {
                self.models.chat(model, (&request, self.mode.draw()), &mut self.clock, sink, accept).await
            };
            self.clock.share_among(1);
            let has_begun = has_streamed.load(Ordering::Relaxed);
            self.has_streamed |= has_begun;
            match (called.note(model, record), reserves.next()) {
                // Half an answer that has reached the user cannot be taken back.
                (Err(fault), Some(reserve)) if fault.is_outage() && !has_begun => {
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
