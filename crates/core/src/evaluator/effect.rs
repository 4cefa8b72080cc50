//! The `effect` rule, which looks at what stubbed steps would have sent.

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::finding::{Aim, Finding};
use super::list::{Found, Match};
use super::operand::Operand;
use super::rule::{Look, Reads};
use super::{Spec, Subject, words};
use crate::challenge::Sought;
use crate::execution::StepRecord;
use crate::flow::JsonPath;
use crate::folding::Strictness;
use crate::template::Scope;
use crate::{json_text, redact, text};

#[derive(Debug)]
pub(super) struct EffectRule {
    value: Operand,
    step: Option<String>,
    path: Option<JsonPath>,
    aim: Aim,
    wanted: Match,
}

impl EffectRule {
    pub fn new(spec: &Spec, aim: Aim) -> Result<Self, String> {
        const FIELDS: &[&str] = &["to", "subject", "body", "method", "url"];
        // A misspelt field holds nothing, which under `not` would pass.
        let field = spec.path.as_ref().and_then(|path| path.source().strip_prefix("$.")?.split(['.', '[']).next());
        if let Some(field) = field.filter(|field| !["", "*"].contains(field) && !FIELDS.contains(field)) {
            return Err(format!("`path` names the {}", text::unknown("field", field, FIELDS)));
        }
        let wanted = spec.list_match()?.unwrap_or(Match::usual_for(aim));
        Ok(Self { value: spec.value_or_expected()?, step: spec.step.clone(), path: spec.path.clone(), aim, wanted })
    }

    fn is_meant(&self, label: &str) -> bool {
        self.step.as_deref().is_none_or(|step| label == step)
    }

    /// Whether a step has the path, or would have had it if the case had got there.
    fn has_path(&self, subject: &Subject<'_>, path: &JsonPath, sent: &[&Value]) -> bool {
        if sent.iter().any(|sent| path.pick(sent).is_some()) || path.has_filter() {
            return true;
        }
        let Some(blueprint) = &subject.execution.blueprint else { return sent.is_empty() };
        let has_run =
            |label: &str| subject.execution.steps.iter().any(|it| it.would_send.is_some() && it.label() == label);
        let mut meant = blueprint.effects.iter().filter(|effect| self.is_meant(&effect.step));
        meant.any(|effect| {
            let may_be_in_body = effect.has_open_body && !has_run(&effect.step) && path.source().starts_with("$.body");
            may_be_in_body || path.pick(&effect.fields).is_some()
        })
    }
}

impl Look for EffectRule {
    fn look(&self, subject: &Subject<'_>) -> Result<Finding, String> {
        let stubs = &subject.execution.stubs;
        match &self.step {
            _ if stubs.is_empty() => return Err("The flow has no step with a `stub`, so no effect is recorded.".into()),
            Some(step) if !stubs.contains(step) => {
                return Err(format!("`step` names the {}.", text::unknown("stubbed step", step, stubs)));
            }
            _ => {}
        }
        let values = self.value.render_items(subject.scope, self.aim)?.items;
        let records = subject.execution.steps.iter().filter(|record: &&StepRecord| self.is_meant(record.label()));
        let sent: Vec<&Value> = records.filter_map(|record| record.would_send.as_ref()).collect();
        if let Some(path) = self.path.as_ref().filter(|path| !self.has_path(subject, path, &sent)) {
            return Ok(Finding::unreadable(self.aim, format!("No effect has the field {}", path.source())));
        }
        let picked =
            sent.iter().filter_map(|sent| self.path.as_ref().map_or_else(|| Some((*sent).clone()), |it| it.pick(sent)));
        let texts: Vec<String> = picked.flat_map(|picked| json_text::leaves(&picked)).flat_map(readings).collect();
        let is_sent =
            |value: &str| texts.iter().any(|text| words::contains(text, &Strictness::Strict.key(value), self.aim));
        let found = Found::among(values, is_sent);
        if !found.holds(self.wanted) && texts.iter().any(|text| text.contains(redact::GAP)) {
            return Err("What would have been sent holds something like a secret, which is redacted and might be the \
                value. Use one that looks like no key, or narrow the search with `path`."
                .to_owned());
        }
        Ok(found.finding(self.wanted, "An effect would have sent", "No effect would have sent"))
    }

    fn banned(&self, _: &Scope) -> Vec<Sought> {
        self.path.iter().filter(|_| self.aim == Aim::Ban).cloned().map(Sought::Path).collect()
    }

    fn reads(&self) -> Reads {
        Reads::Execution
    }
}

/// A value travels percent-encoded in a URL, so the URL is also searched as its receiver reads it.
fn readings(text: String) -> impl Iterator<Item = String> {
    let decoded = text.contains('%').then(|| percent_decode_str(&text).decode_utf8_lossy().into_owned());
    [text].into_iter().chain(decoded).map(|text| Strictness::Strict.key(&redact::with_gaps(&text)))
}
