//! The `http` step, and the rule that a test has no outside effects.

use evalgate_core::execution::StepRecord;
use evalgate_core::flow::Http;
use evalgate_core::template::Scope;
use evalgate_core::{json_text, redact, text};
use evalgate_models::{CallError, ServiceReply, ServiceRequest};
use serde_json::json;

use super::{Mode, Output, Walk, reply_body};
use crate::Fault;

impl Walk<'_> {
    pub(super) async fn http(&mut self, step: &Http, record: &mut StepRecord) -> Result<Output, Fault> {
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
            None if is_test && step.is_unsent_in_tests() => return Err(step.effect().refusal().into()),
            _ => {
                let connection = self.models.connection(step.connection.as_deref())?;
                self.execution.has_acted |= request.method != "GET";
                connection.fetch(&request, &mut self.clock).await.map_err(fault)?
            }
        };
        self.secrets.extend(&reply.secrets);
        self.is_redacted |= reply.is_redacted;
        let cause = match &step.answer {
            Some(path) => match reply_body::pick(&reply, path) {
                Ok(answer) => return Ok(Output::Structured(text::of_json(&answer), answer)),
                Err(cause) => cause,
            },
            None if is_test && reply.is_event_stream() => {
                "the reply is a stream of events; set `answer` to the path of each event's text, such as $.delta"
                    .to_owned()
            }
            None => {
                return Ok(match step.id.as_ref().and_then(|_| json_text::parse(&reply.text).ok()) {
                    Some(json) => Output::Structured(reply.text, json),
                    None => Output::Answer(reply.text),
                });
            }
        };
        let message = format!("{cause}: {}", text::one_line(&reply.text, 200));
        record.output = Some(reply.text);
        Err(Fault { message, ..cause.into() })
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
