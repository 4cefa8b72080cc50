//! Takes the keys and tokens that an execution's steps sent out of everything that is kept of it.

use evalgate_core::execution::Execution;
use evalgate_core::redact;
use evalgate_core::transcript::{CallReport, Part, ToolResult};
use evalgate_models::Secrets;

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

pub(super) fn scrub_steps(execution: &mut Execution, secrets: &Secrets) {
    for step in &mut execution.steps {
        for text in [&mut step.input]
            .into_iter()
            .chain(&mut step.output)
            .chain(&mut step.error)
            .chain(&mut step.thinking)
            .chain(&mut step.log)
        {
            secrets.scrub(text);
        }
        step.would_send.iter_mut().for_each(|sent| secrets.scrub_json(sent));
    }
    for passage in &mut execution.passages {
        secrets.scrub(&mut passage.text);
    }
    if let CallReport::Listed(calls) = &mut execution.call_report {
        for call in calls {
            secrets.scrub_json(&mut call.arguments);
            if let Some(result) = &mut call.result {
                secrets.scrub(result);
            }
        }
    }
    execution.messages.iter_mut().flat_map(|message| &mut message.parts).for_each(|part| scrub_part(part, secrets));
}

fn scrub_part(part: &mut Part, secrets: &Secrets) {
    match part {
        Part::Text(text) | Part::ToolResult(ToolResult { content: text, .. }) => drop(secrets.scrub(text)),
        Part::ToolCall(call) => secrets.scrub_json(&mut call.arguments),
        _ => {}
    }
}
