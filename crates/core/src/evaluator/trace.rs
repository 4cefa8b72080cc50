//! The evaluators that look at what a flow did on its way to the answer: `route`, `source` and `effect`.

use serde_json::Value;

use super::operand::Operand;
use super::rule::{Found, fold, quoted};
use super::{Spec, Subject};
use crate::execution::{KnownRoute, StepRecord};
use crate::flow::JsonPath;
use crate::score::Score;
use crate::stage::Basis;
use crate::template::Escape;
use crate::text;

#[derive(Debug)]
pub(super) struct RouteRule(pub Operand);

impl RouteRule {
    pub fn decide(&self, subject: &Subject<'_>) -> Result<Score, String> {
        let expected = self.expected(subject)?;
        let ids = |routes: Vec<&KnownRoute>| quoted(&routes.iter().map(|route| route.id.clone()).collect::<Vec<_>>());
        let taken = ids(subject.execution.routes.iter().filter(|route| route.taken).collect());
        Ok(if expected.iter().any(|route| route.taken) {
            Score::decided(true, format!("The route taken is {taken}"))
        } else {
            Score::decided(false, format!("The route taken is {taken}, not {}", ids(expected)))
        })
    }

    pub fn basis(&self, subject: &Subject<'_>) -> Option<Basis> {
        let expected = self.expected(subject).ok()?;
        let met = expected.iter().copied().find(|route| route.taken);
        let taken = met.or_else(|| subject.execution.route());
        let expected = met.or(expected.first().copied())?.id.clone();
        Some(Basis::Route { expected, taken: taken.map(|route| route.id.clone()) })
    }

    /// A misspelt route is never taken, which under `not` would pass.
    fn expected<'a>(&self, subject: &Subject<'a>) -> Result<Vec<&'a KnownRoute>, String> {
        let (values, routes) = (self.0.render(subject.scope, Escape::None)?, &subject.execution.routes);
        if routes.is_empty() {
            return Err(format!("The route {} is expected, but the flow has no routes.", quoted(&values)));
        }
        let ids: Vec<&str> = routes.iter().map(|route| route.id.as_str()).collect();
        let find = |value: &String| {
            let route = routes.iter().find(|route| route.is_called(value));
            route.ok_or_else(|| format!("The case expects the {}.", text::unknown("route", value, &ids)))
        };
        values.iter().map(find).collect()
    }
}

#[derive(Debug)]
pub(super) struct SourceRule(pub Operand);

impl SourceRule {
    pub fn decide(&self, subject: &Subject<'_>) -> Result<Score, String> {
        let found = Found::among(self.0.render_items(subject.scope)?.0, |value| rank(subject, value).is_some());
        Ok(found.all("A source has", "No source has"))
    }

    pub fn basis(&self, subject: &Subject<'_>) -> Option<Basis> {
        let values = self.0.render_items(subject.scope).ok()?.0;
        Some(Basis::Source { rank: values.iter().filter_map(|value| rank(subject, value)).min() })
    }
}

fn rank(subject: &Subject<'_>, value: &str) -> Option<u32> {
    let value = fold(value, true);
    let mut places = (1..).zip(subject.execution.cited_passages());
    places.find(|(_, passage)| fold(passage.address(), true).contains(&value)).map(|(place, _)| place)
}

#[derive(Debug)]
pub(super) struct EffectRule {
    value: Operand,
    step: Option<String>,
    path: Option<JsonPath>,
}

impl EffectRule {
    pub fn new(spec: &Spec, value: Operand) -> Result<Self, String> {
        const FIELDS: &[&str] = &["to", "subject", "body", "method", "url"];
        // A misspelt field holds nothing, which under `not` would pass.
        let field = spec.path.as_ref().and_then(|path| path.source().strip_prefix("$.")?.split(['.', '[']).next());
        if let Some(field) = field.filter(|field| !["", "*"].contains(field) && !FIELDS.contains(field)) {
            return Err(format!("`path` names the {}", text::unknown("field", field, FIELDS)));
        }
        Ok(Self { value, step: spec.step.clone(), path: spec.path.clone() })
    }

    pub fn decide(&self, subject: &Subject<'_>) -> Result<Score, String> {
        let stubs = &subject.execution.stubs;
        match &self.step {
            _ if stubs.is_empty() => return Err("The flow has no step with a `stub`, so no effect is recorded.".into()),
            Some(step) if !stubs.contains(step) => {
                return Err(format!("`step` names the {}.", text::unknown("stubbed step", step, stubs)));
            }
            _ => {}
        }
        let is_meant = |record: &&StepRecord| self.step.as_deref().is_none_or(|step| record.label() == step);
        let sent = subject.execution.steps.iter().filter(is_meant).filter_map(|record| record.would_send.as_ref());
        let sent =
            sent.filter_map(|sent| self.path.as_ref().map_or_else(|| Some(sent.clone()), |path| path.pick(sent)));
        let texts: Vec<String> = sent.flat_map(|sent| leaves(&sent)).collect();
        let is_sent = |value: &str| texts.iter().any(|text| text.contains(&fold(value, false)));
        let values = self.value.render_items(subject.scope)?.0;
        if !values.iter().all(|value| is_sent(value)) && texts.iter().any(|text| text.contains("[redacted]")) {
            return Err("What would have been sent holds something like a secret, which is redacted and might be the \
                value. Use one that looks like no key, or narrow the search with `path`."
                .to_owned());
        }
        Ok(Found::among(values, is_sent).all("An effect would have sent", "No effect would have sent"))
    }
}

/// The values without their keys and escapes, neither of which is what was sent.
fn leaves(json: &Value) -> Vec<String> {
    match json {
        Value::Null => Vec::new(),
        Value::Array(items) => items.iter().flat_map(leaves).collect(),
        Value::Object(fields) => fields.values().flat_map(leaves).collect(),
        leaf => vec![fold(&text::of_json(leaf), false)],
    }
}
