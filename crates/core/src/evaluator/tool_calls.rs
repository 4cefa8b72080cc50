//! The `toolCalls` evaluator: which tools were called, and with what.

use serde::Deserialize;
use serde_json::Value;

use super::finding::{Aim, Finding};
use super::list::Mode;
use super::matching::Fits;
use super::operand::Operand;
use super::rule::{Look, Reads};
use super::{Spec, Subject};
use crate::arguments::{self, Strictness};
use crate::challenge::Sought;
use crate::flow::Blueprint;
use crate::schema::Schema;
use crate::score::Mismatch;
use crate::template::Scope;
use crate::transcript::{Call, parse_arguments};
use crate::{folding, redact, text};

pub(super) const NOT_REPORTED: &str = "The application does not report its tool calls, so they cannot be checked.";
const MOST_EXPECTED: usize = 1000;
const MISMATCHES_SHOWN: usize = 5;

#[derive(Debug)]
pub(super) struct ToolCallsRule {
    value: Operand,
    mode: Mode,
    strictness: Strictness,
    tools: Option<Vec<String>>,
    skips_failed: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Expected {
    name: String,
    arguments: Option<Value>,
    schema: Option<Schema>,
}

impl ToolCallsRule {
    pub fn new(spec: &Spec, aim: Aim) -> Result<Self, String> {
        let mode = match spec.matching.unwrap_or(Mode::Includes) {
            Mode::Any | Mode::All => {
                return Err("`match` is `includes`, `includesInOrder`, `anyOrder`, `exact` or `within` here".to_owned());
            }
            // A ban forbids each of its calls.
            Mode::Includes if aim == Aim::Ban => Mode::Any,
            mode => mode,
        };
        if spec.tools.as_ref().is_some_and(Vec::is_empty) {
            return Err("`tools` is empty, so no call would be looked at; name some, or leave it out".to_owned());
        }
        let rule = Self {
            value: spec.value_or_expected()?,
            mode,
            strictness: spec.arguments.unwrap_or_default(),
            tools: spec.tools.clone(),
            skips_failed: spec.skip_failed.unwrap_or(false),
        };
        match rule.written_calls()?.iter().find(|call| mode == Mode::Any && !rule.counts(&call.name)) {
            Some(call) => Err(format!("`tools` leaves out `{}`, so its ban could never fail; add it there", call.name)),
            None => Ok(rule),
        }
    }

    /// The expected calls that are the same for every case, but for templates in their arguments.
    fn written_calls(&self) -> Result<Vec<Expected>, String> {
        Ok(self
            .value
            .written_structures()
            .iter()
            .map(read)
            .collect::<Result<Vec<_>, _>>()?
            .into_iter()
            .flatten()
            .collect())
    }

    fn counts(&self, name: &str) -> bool {
        self.tools.as_ref().is_none_or(|tools| tools.iter().any(|tool| tool == name))
    }

    /// Says how the arguments of a call differ from the expected ones.
    fn difference(&self, expected: &Expected, call: &Call) -> Option<String> {
        let wanted = expected.arguments.as_ref();
        let differing = wanted.and_then(|wanted| arguments::difference(wanted, &call.arguments, self.strictness));
        let schema = expected.schema.as_ref().filter(|_| self.strictness != Strictness::Ignore);
        let unfit = || schema?.check(&folding::canonical_json(call.arguments.clone())).err();
        differing.map(|difference| difference.to_string()).or_else(unfit)
    }

    /// Says why a call that seems to differ from the expected one may not.
    fn doubt(&self, expected: &Expected, call: &Call) -> Option<String> {
        self.difference(expected, call).filter(|_| expected.name == call.name)?;
        if call.arguments.is_null() {
            return Some("The trace does not have the call's arguments, so they cannot be compared.".to_owned());
        }
        if self.mode != Mode::Any {
            return None;
        }
        let advice = "Write the arguments as the tool takes them.";
        if let Some(slip) = expected.arguments.as_ref().and_then(|wanted| arguments::slip(wanted, &call.arguments)) {
            return Some(format!("The ban misses {} only because {slip}. {advice}", shown(call)));
        }
        let outline = expected.schema.as_ref()?.outline();
        let (written, meant) = arguments::misspelt_key(&outline, &call.arguments)?;
        Some(format!("The ban's schema names `{written}`, but {} has `{meant}`. {advice}", shown(call)))
    }

    /// Words the first name in these calls that the flow does not have, be it a tool's or an argument's.
    fn unknown_name(&self, expected: &[Expected], blueprint: &Blueprint) -> Option<String> {
        let mut compared = expected.iter().filter(|_| self.strictness != Strictness::Ignore);
        let of_tool = blueprint.unknown_tool(expected.iter().map(|it| &it.name));
        let of_argument = |call: &Expected| {
            let mut named = call.arguments.clone().into_iter().chain(call.schema.as_ref().map(Schema::outline));
            named.find_map(|arguments| blueprint.unknown_argument(&call.name, &arguments))
        };
        of_tool.or_else(|| compared.find_map(of_argument))
    }

    fn mismatches(&self, expected: &[Expected], calls: &[Call], fits: &Fits) -> Vec<Mismatch> {
        let partners = fits.pairing();
        let mut spare: Vec<&Call> = calls.iter().zip(&partners).filter(|(_, it)| it.is_none()).map(|it| it.0).collect();
        let unmet = expected.iter().enumerate().filter(|(index, _)| !partners.contains(&Some(*index)));
        let mut mismatches = Vec::new();
        for (_, wanted) in unmet {
            let closest = spare.iter().position(|call| call.name == wanted.name).map(|at| spare.remove(at));
            if closest.is_some() || self.mode != Mode::Within {
                let difference = closest.and_then(|call| self.difference(wanted, call));
                mismatches.push(Mismatch { expected: Some(wanted.shown()), actual: closest.map(shown), difference });
            }
        }
        if matches!(self.mode, Mode::AnyOrder | Mode::Exact | Mode::Within) {
            mismatches.extend(spare.into_iter().map(|call| Mismatch {
                expected: None,
                actual: Some(shown(call)),
                difference: None,
            }));
        }
        mismatches
    }
}

impl Look for ToolCallsRule {
    fn reads(&self) -> Reads {
        Reads::Execution
    }

    fn tool_names(&self) -> Vec<String> {
        let written = self.written_calls().into_iter().flatten().map(|expected| expected.name);
        written.filter(|name| self.counts(name)).chain(self.tools.iter().flatten().cloned()).collect()
    }

    fn banned(&self, scope: &Scope) -> Vec<Sought> {
        let written = self.value.render_structures(scope).into_iter().flatten().filter(|_| self.mode == Mode::Any);
        written.filter_map(|written| read(&written).ok()).flatten().map(|call| Sought::Tool(call.name)).collect()
    }

    fn look(&self, subject: &Subject<'_>) -> Result<Finding, String> {
        let mut calls = subject.execution.tool_calls().ok_or(NOT_REPORTED)?;
        calls.retain(|call| self.counts(&call.name) && !(self.skips_failed && call.is_error));
        let mut expected = Vec::new();
        for written in self.value.render_structures(subject.scope)? {
            expected.extend(read(&written)?.into_iter().filter(|it| self.counts(&it.name)));
        }
        if expected.len() > MOST_EXPECTED {
            return Err(format!("More than {MOST_EXPECTED} calls are expected."));
        }
        if expected.is_empty() && matches!(self.mode, Mode::Includes | Mode::IncludesInOrder | Mode::Any) {
            return Err("No call is expected, so any answer would pass. To expect none, set `match: exact`.".to_owned());
        }
        let fit = |wanted: &Expected, call: &Call| wanted.name == call.name && self.difference(wanted, call).is_none();
        let table = expected.iter().map(|wanted| calls.iter().map(|call| fit(wanted, call)).collect()).collect();
        let fits = Fits { table, made: calls.len() };
        if fits.holds(self.mode) {
            let paired = calls.iter().zip(fits.pairing()).filter(|(_, partner)| partner.is_some());
            return Ok(Finding::new(true, format!("It called {}", listed(paired.map(|(call, _)| shown(call))))));
        }
        let is_hidden = |call: &Call| {
            redact::has_mark(&call.arguments.to_string()) && expected.iter().any(|it| it.name == call.name)
        };
        if let Some(doubt) = expected.iter().find_map(|wanted| calls.iter().find_map(|call| self.doubt(wanted, call))) {
            return Err(doubt);
        }
        if self.mode == Mode::Any
            && let Some(blueprint) = &subject.execution.blueprint
            && let Some(refusal) = self.unknown_name(&expected, blueprint)
        {
            return Err(format!("The ban names the {refusal}."));
        }
        if subject.execution.redacted != Some(false) && calls.iter().any(is_hidden) {
            return Err("A secret was redacted from the arguments, so they cannot be compared.".to_owned());
        }
        let mut mismatches = self.mismatches(&expected, &calls, &fits);
        let more = if mismatches.len() > MISMATCHES_SHOWN { "; and more" } else { "" };
        mismatches.truncate(MISMATCHES_SHOWN);
        let message = match mismatches.is_empty() {
            true => {
                let [made, wanted] =
                    [listed(calls.iter().map(|it| it.name.clone())), listed(expected.iter().map(|it| it.name.clone()))];
                format!("The calls are in another order. It called {made}, and the expected order is {wanted}")
            }
            false => format!("{}{more}", mismatches.iter().map(sentence).collect::<Vec<_>>().join("; ")),
        };
        Ok(Finding::new(false, message).showing(mismatches))
    }
}

impl Expected {
    fn shown(&self) -> String {
        let arguments = self.arguments.as_ref().map(|arguments| format!("({arguments})")).unwrap_or_default();
        text::one_line(&format!("{}{arguments}", self.name), 400)
    }
}

/// Reads a name, a call, or a list of those.
fn read(written: &Value) -> Result<Vec<Expected>, String> {
    let advice = "an expected call is a name, `{name, arguments}` or `{name, schema}`";
    let mut expected = match written {
        Value::Array(items) => {
            return Ok(items.iter().map(read).collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect());
        }
        Value::String(name) if name.trim().contains(|c: char| c.is_whitespace() || ",()[]{}".contains(c)) => {
            return Err(format!("`{}` is no tool's name; write several calls as a list", text::one_line(name, 60)));
        }
        Value::String(name) => Expected { name: name.trim().to_owned(), arguments: None, schema: None },
        Value::Object(fields) => {
            let call = fields.get("function").unwrap_or(written);
            Expected::deserialize(call).map_err(|error| format!("{advice}: {error}"))?
        }
        _ => return Err(advice.to_owned()),
    };
    if let Some(Value::String(json)) = &expected.arguments {
        expected.arguments = Some(parse_arguments(json));
    }
    if expected.arguments.as_ref().is_some_and(|it| !it.is_object() && !it.as_str().is_some_and(|it| it.contains("{{")))
    {
        return Err(format!("the `arguments` of `{}` must be keys and values", expected.name));
    }
    match expected.schema.as_ref().and_then(Schema::flaw) {
        Some(flaw) => Err(flaw.to_owned()),
        None => Ok(vec![expected]),
    }
}

fn shown(call: &Call) -> String {
    text::one_line(&call.signature(), 400)
}

fn listed(calls: impl Iterator<Item = String>) -> String {
    Some(calls.collect::<Vec<_>>().join(", "))
        .filter(|it| !it.is_empty())
        .map_or("no tool".to_owned(), |it| text::one_line(&it, 600))
}

fn sentence(Mismatch { expected, actual, difference }: &Mismatch) -> String {
    match (expected, actual) {
        (Some(expected), Some(actual)) => {
            format!("It called {actual} in place of {expected}: {}", difference.as_deref().unwrap_or_default())
        }
        (Some(expected), None) => format!("It did not call {expected}"),
        (None, _) => format!("It also called {}", actual.as_deref().unwrap_or_default()),
    }
}
