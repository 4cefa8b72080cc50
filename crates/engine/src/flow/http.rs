//! The `http` step, and the rule that a test has no outside effects.

use evalgate_core::execution::StepRecord;
use evalgate_core::flow::Http;
use evalgate_core::{redact, text};
use evalgate_models::ServiceRequest;
use serde_json::{Value, json};

use super::{Mode, Output, Walk};
use crate::Fault;

impl Walk<'_> {
    pub(super) async fn http(&mut self, step: &Http, record: &mut StepRecord) -> Result<Output, Fault> {
        let headers = step.headers.iter().map(|(name, value)| Ok((name.clone(), value.render(&self.scope)?)));
        let request = ServiceRequest {
            method: step.method().to_owned(),
            url: step.render_url(&self.scope)?,
            headers: headers.collect::<Result<_, String>>()?,
            body: step.body.as_ref().map(|body| body.render(&self.scope)).transpose()?,
        };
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
                text::of_json(stub)
            }
            None if is_test && step.is_unsent_in_tests() => return Err(step.effect().refusal().into()),
            _ => {
                let connection = self.models.connection(step.connection.as_deref())?;
                connection.call(&request, &mut self.clock).await.map_err(|error| Fault::of_call("", &error))?
            }
        };
        pick_answer(step, reply, record)
    }
}

fn pick_answer(step: &Http, reply: String, record: &mut StepRecord) -> Result<Output, Fault> {
    let json =
        (step.answer.is_some() || step.id.is_some()).then(|| serde_json::from_str::<Value>(&reply).ok()).flatten();
    let cause = match (&step.answer, json) {
        (None, None) => return Ok(Output::Answer(reply)),
        (None, Some(json)) => return Ok(Output::Structured(reply, json)),
        (Some(path), None) => format!("the reply is not JSON, so it has no {}", path.source()),
        (Some(path), Some(json)) => match path.pick(&json).filter(|answer| !answer.is_null()) {
            Some(answer) => return Ok(Output::Structured(text::of_json(&answer), answer)),
            None => format!("{} matches nothing in the reply", path.source()),
        },
    };
    let message = format!("{cause}: {}", text::one_line(&reply, 200));
    record.output = Some(reply);
    Err(Fault { message, ..cause.into() })
}
