//! The `email` step, which a test never sends.

use evalgate_core::execution::StepRecord;
use evalgate_core::flow::Email;
use evalgate_core::{redact, text};
use evalgate_models::Mail;
use serde_json::json;

use super::{Mode, Output, Walk};
use crate::Fault;

impl Walk<'_> {
    pub(super) async fn email(&mut self, step: &Email, record: &mut StepRecord) -> Result<Output, Fault> {
        let to = step.to.render(&self.scope)?;
        let subject = step.subject.render(&self.scope)?;
        // Made in a test too, so that a mail which could not be sent is found there.
        let mail = Mail::new(&to, &subject, step.body.render(&self.scope)?)?;
        let mut shown = json!(mail);
        redact::json(&mut shown);
        let [to, subject, body] = ["to", "subject", "body"].map(|field| text::of_json(&shown[field]));
        record.input = format!("To: {to}\nSubject: {subject}\n\n{body}");
        let reply = match (self.mode, &step.stub) {
            (Mode::Test { .. }, None) => return Err(step.effect().refusal().into()),
            (Mode::Test { .. }, Some(stub)) => {
                record.would_send = Some(shown);
                stub.clone()
            }
            (Mode::Live { .. }, _) => {
                let connection = self.models.connection(Some(&step.connection))?;
                self.execution.has_acted = true;
                connection.send_mail(&mail, &mut self.clock).await.map_err(|error| Fault::of_call("", &error))?.into()
            }
        };
        record.output = Some(text::of_json(&reply));
        Ok(Output::Aside(reply))
    }
}
