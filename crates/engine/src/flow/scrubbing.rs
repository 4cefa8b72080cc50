//! Takes the keys and tokens that an execution's steps sent out of everything that is kept of it.

use evalgate_core::execution::Execution;
use evalgate_core::redact;
use evalgate_models::Secrets;
use serde_json::Value;

use super::Walk;

impl Walk<'_> {
    /// A token is known as one only when a later step sends it, so this waits for the end of the execution.
    pub(super) fn scrub(&mut self) {
        // The step that would have sent a token may not have been reached.
        for (name, template) in self.runnable.flow.http_steps().flat_map(|step| &step.headers) {
            if template.uses("steps")
                && !template.uses("answer")
                && let Ok(value) = template.render(&self.scope)
            {
                self.secrets.learn(name, &value);
            }
        }
        let was_scrubbed = self.secrets.scrub(&mut self.answer) || self.is_redacted;
        self.execution.redacted = redact::has_mark(&self.answer).then_some(was_scrubbed);
        if !self.secrets.is_empty() {
            scrub_steps(&mut self.execution, &self.secrets);
        }
    }
}

fn scrub_steps(execution: &mut Execution, secrets: &Secrets) {
    for step in &mut execution.steps {
        for text in
            [&mut step.input].into_iter().chain(&mut step.output).chain(&mut step.error).chain(&mut step.thinking)
        {
            secrets.scrub(text);
        }
        step.would_send.iter_mut().for_each(|sent| scrub_json(sent, secrets));
    }
}

fn scrub_json(value: &mut Value, secrets: &Secrets) {
    match value {
        Value::String(text) => drop(secrets.scrub(text)),
        Value::Array(items) => items.iter_mut().for_each(|item| scrub_json(item, secrets)),
        Value::Object(fields) => fields.values_mut().for_each(|field| scrub_json(field, secrets)),
        _ => {}
    }
}
