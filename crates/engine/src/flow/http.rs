//! The `http` step, and the rule that a test has no outside effects.

use std::sync::OnceLock;
use std::time::Instant;

use evalgate_core::execution::StepRecord;
use evalgate_core::flow::Http;
use evalgate_core::template::Scope;
use evalgate_core::{redact, text};
use evalgate_models::{CallError, Event, Pieces, ServiceReply, ServiceRequest, Visit};
use serde_json::json;

use super::application::unusable;
use super::{Mode, Output, Walk, reply_body};
use crate::Fault;

impl Walk<'_> {
    pub(super) async fn http(&mut self, step: &Http, is_final: bool, record: &mut StepRecord) -> Result<Output, Fault> {
        let request = render(step, &self.scope)?;
        request.headers.iter().for_each(|(name, value)| self.secrets.learn(name, value));
        // Headers are never recorded, and the rest only without what looks like a key.
        let url = redact::secrets(&request.url);
        let body = request.body.as_ref().map(|body| format!("\n{}", text::of_json(body))).unwrap_or_default();
        record.input = format!("{} {url}{}", request.method, redact::secrets(&body));
        let is_test = matches!(self.mode, Mode::Test { .. });
        let reply = match &step.stub {
            Some(stub) if is_test => {
                redact::json(
                    record.would_send.insert(json!({"method": request.method, "url": url, "body": request.body})),
                );
                ServiceReply::stub(text::of_json(stub))
            }
            // A step of `setup` or `teardown` is there to be sent in a test.
            None if is_test && step.is_unsent_in_tests() && self.hook.is_none() => {
                return Err(step.effect().refusal().into());
            }
            _ => self.send(step, &request, is_final).await?,
        };
        self.secrets.extend(&reply.secrets);
        self.is_redacted |= reply.is_redacted;
        if is_test && reply.is_event_stream() && step.paths().answer.is_none() && self.hook.is_none() {
            let cause =
                "the reply is a stream of events; set `answer` to the path of each event's text, such as $.delta";
            return Err(unusable(cause.to_owned(), reply, record));
        }
        self.read_reply(reply, step.paths(), record)
    }

    async fn send(&mut self, step: &Http, request: &ServiceRequest, is_final: bool) -> Result<ServiceReply, Fault> {
        let connection = self.models.connection(step.connection.as_deref())?;
        self.execution.has_acted |= request.method != "GET";
        let sink = if let Mode::Live { sink } = self.mode { sink } else { None };
        let first_piece = OnceLock::new();
        let pass_on = |piece: &str| {
            first_piece.get_or_init(Instant::now);
            sink.inspect(|sink| sink(piece));
        };
        let of_event = |event: &Event| reply_body::piece(event, step.answer.as_ref()?).ok().flatten();
        let is_watched = is_final && step.answer.is_some() && (sink.is_some() || self.times_first_token);
        let visit = Visit {
            cookies: Some(&self.memory.cookies),
            traceparent: self.trace.as_ref().map(|trace| trace.traceparent.as_str()),
            pieces: is_watched.then_some(Pieces { of_event: &of_event, sink: &pass_on }),
        };
        let reply = connection.visit(request, visit, &mut self.clock).await;
        if let Some(first) = first_piece.get() {
            self.has_streamed = true;
            self.execution.first_token_ms = Some(self.latency_ms().saturating_sub(first.elapsed().as_millis() as u64));
        }
        reply.map_err(fault)
    }
}

pub(super) fn render(step: &Http, scope: &Scope) -> Result<ServiceRequest, String> {
    let headers = step.headers.iter().map(|(name, value)| Ok((name.clone(), value.render(scope)?)));
    Ok(ServiceRequest {
        method: step.method().to_owned(),
        url: step.render_url(scope)?,
        headers: headers.collect::<Result<_, String>>()?,
        body: step.body.as_ref().map(|body| body.render(scope)).transpose()?,
    })
}

pub(super) fn fault(error: CallError) -> Fault {
    Fault { is_finding: error.status == Some(500), ..Fault::of_call("", &error) }
}
