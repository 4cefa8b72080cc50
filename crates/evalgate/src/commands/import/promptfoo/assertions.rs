//! Turns assertions into evaluators that pass and fail the same answers.
//!
//! Evalgate's `exact`, `text` and `json` forgive spaces or letter case where promptfoo does not, so most become a
//! `regex` or a `jsonSchema`.

use evalgate_core::connection::Task;
use evalgate_core::document::{Kind, Node};
use evalgate_core::evaluator::Evaluator;
use evalgate_core::flow::Language;
use evalgate_core::template::Template;
use evalgate_core::text;
use serde_json::{Value, json};

use super::code::{Role, Script};
use super::graded::{self, Rubric};
use super::models::{Model, Named};
use super::source::{FILE_SCHEME, Item, extension};
use super::template::{Plain, Vars, printed};
use super::{Context, filled, fixed_regex, json_schema, pattern, table, trajectory};
use crate::exit::Refusal;
use crate::suite::read_text;

const KEYS: &[&str] = &["type", "value", "threshold", "weight", "metric", "provider"];
/// What promptfoo grades with when it has an OpenAI key and the config names no grader.
const USUAL_JUDGE: &str = "openai:chat:gpt-6-sol";
const USUAL_EMBEDDER: &str = "openai:embedding:text-embedding-3-large";

/// What one case gives its assertions.
pub struct Assertions<'a> {
    pub vars: &'a Vars,
    /// The test's `options.provider`.
    pub grader: Option<&'a Item>,
    /// promptfoo then checks the whole conversation as one text.
    pub is_simulated: bool,
}

impl Assertions<'_> {
    /// Its evaluators, with one for each gap.
    pub fn convert(&self, assertion: &Item, context: &mut Context) -> Vec<Value> {
        if assertion.text("type") == Some("assert-set") {
            context.findings.other_keys(assertion, &["type", "assert", "metric"]);
            let members = assertion.get("assert").map(|list| list.each()).filter(|members| !members.is_empty());
            let members = context.findings.keep(members.ok_or_else(|| assertion.refuse("this set has no assertion")));
            let blockers = context.findings.take_blockers();
            return members.iter().flatten().flat_map(|member| self.convert(member, context)).chain(blockers).collect();
        }
        let evaluators = self.evaluators(assertion, context);
        context.findings.keep(evaluators).into_iter().flatten().chain(context.findings.take_blockers()).collect()
    }

    fn evaluators(&self, assertion: &Item, context: &mut Context) -> Result<Vec<Value>, Refusal> {
        let written = assertion.text("type").ok_or_else(|| assertion.refuse("this assertion has no `type`"))?;
        let (kind, not) = written.strip_prefix("not-").map_or((written, false), |kind| (kind, true));
        let left_out = |cause: &str| assertion.refuse(format!("`{}` was left out: {cause}", text::clip(written, 60)));
        if assertion.read::<f64>("weight")? == Some(0.0) {
            return Err(left_out("with `weight: 0` it never fails a test, and every evaluator can"));
        }
        let threshold = assertion.read::<f64>("threshold")?;
        let is_code = matches!(kind, "javascript" | "python");
        let mut checks = match kind {
            "latency" | "cost" => measure(kind, threshold, context).map(|it| vec![it]),
            "equals" | "contains" | "icontains" | "contains-all" | "icontains-all" | "contains-any" | "icontains-any"
            | "starts-with" | "regex" | "is-json" => {
                let value = self.value(assertion, context)?;
                let rule = rule(kind, &value, &mut |doubt| context.findings.gap(assertion.refuse(doubt)));
                rule.and_then(|rule| if self.is_simulated { in_any_answer(rule, kind, not) } else { Ok(vec![rule]) })
            }
            "similar" | "similar:cosine" if !self.is_simulated => {
                let value = self.value(assertion, context)?;
                let model = self.model(assertion, Task::Embed, context)?.reference;
                let threshold = threshold.unwrap_or(0.75);
                one_text(&value).map(|it| vec![json!({"type": "similar", "value": Template::quote(it), "model": model, "threshold": threshold})])
            }
            _ if is_code => Ok(vec![self.function(assertion, kind, threshold, context)?]),
            "trajectory:tool-used" | "trajectory:tool-sequence" | "trajectory:tool-args-match" | "trajectory:step-count"
            | "tool-call-f1" | "is-valid-openai-tools-call" => trajectory::evaluators(kind, &self.value(assertion, context)?, threshold),
            _ if graded::rubric(kind, &Value::Null, self.vars, None).is_none() => {
                Err("no evaluator does the same; write it as a `function` or `judge` evaluator".to_owned())
            }
            _ => match graded::rubric(kind, &self.value(assertion, context)?, self.vars, threshold).transpose() {
                Ok(Some(rubric)) => Ok(vec![judge(kind, rubric, &self.model(assertion, Task::Chat, context)?, context)]),
                other => other.map(|_| Vec::new()),
            },
        }
        .map_err(|cause| left_out(&cause))?;
        if checks.is_empty() || (not && checks.len() > 1) {
            return Err(left_out("no evaluator does the same"));
        }
        context.findings.other_keys(assertion, &[KEYS, if is_code { &["config"] } else { &[] }].concat());
        for check in &mut checks {
            check["name"] = assertion.text("metric").unwrap_or(written).into();
            // promptfoo lets text that is no JSON pass `not-is-json`. So does `json`, while `jsonSchema` gives an Error.
            if not && kind == "is-json" && check["schema"] != json!({}) {
                check["type"] = "json".into();
            }
            check["not"] = not.then_some(true).into();
            *check = filled(check.take());
            serde_json::from_value::<Evaluator>(check.clone()).map_err(|error| left_out(&error.to_string()))?;
        }
        Ok(checks)
    }

    fn function(
        &self,
        assertion: &Item,
        kind: &str,
        threshold: Option<f64>,
        context: &mut Context,
    ) -> Result<Value, Refusal> {
        let left_out = |cause: &str| assertion.refuse(format!("`{kind}` was left out: {cause}"));
        let written = assertion.text("value").ok_or_else(|| left_out("it has no code as its `value`"))?;
        let mut spec =
            filled(json!({"threshold": threshold, "config": assertion.get("config").map(|it| it.node.to_json())}));
        let language = if written.starts_with(FILE_SCHEME) || written.starts_with("package:") {
            let script = Script::named(written, assertion)
                .ok_or_else(|| left_out("it names no Python or JavaScript file"))??;
            spec = script.spec(spec);
            script.language
        } else {
            let plain =
                Plain::parse(written).ok_or_else(|| left_out("its code has more of a template than `{{ name }}`s"))?;
            spec["code"] = plain.render(self.vars).map_err(|cause| left_out(&cause))?.into();
            if kind == "python" { Language::Python } else { Language::JavaScript }
        };
        Ok(json!({"type": "function", "run": context.adapters.add(language, Role::Assertion, spec)}))
    }

    /// Its `value`, with files read and variables filled in.
    fn value(&self, assertion: &Item, context: &mut Context) -> Result<Value, Refusal> {
        let Some(value) = assertion.get("value") else { return Ok(Value::Null) };
        let items = value.each().into_iter().map(|item| self.item(&item, context)).collect::<Result<Vec<_>, _>>()?;
        Ok(if matches!(value.node.kind, Kind::List(_)) { items.into() } else { items.into_iter().next().into() })
    }

    fn item(&self, item: &Item, context: &mut Context) -> Result<Value, Refusal> {
        let left_out = |cause: &str| item.refuse(format!("this assertion was left out: {cause}"));
        let Some(written) = item.as_text() else {
            let value = item.node.to_json();
            let is_indirect = fixed_regex!(r#""\$ref":|"file://|\{\{\s*env\."#).is_match(&value.to_string());
            return if is_indirect { Err(left_out("write out what its value refers to")) } else { Ok(value) };
        };
        if written.starts_with(FILE_SCHEME) || written.starts_with("package:") {
            let path = item.path_of(written);
            return match extension(&path).as_str() {
                "json" | "yaml" | "yml" => Ok(item.load(&path, &mut context.findings)?.node.to_json()),
                "txt" if item.is_in_config() => Ok(read_text(&path)?.trim().into()),
                _ => Err(left_out("write its value in place")),
            };
        }
        let plain = Plain::parse(written).ok_or_else(|| left_out("its value is more than text and `{{ name }}`s"))?;
        plain.render(self.vars).map(Value::from).map_err(|cause| left_out(&cause))
    }

    fn model(&self, assertion: &Item, task: Task, context: &mut Context) -> Result<Model, Refusal> {
        let Some(grader) = assertion.get("provider").or(self.grader.cloned()) else {
            let usual = if task == Task::Embed { USUAL_EMBEDDER } else { USUAL_JUDGE };
            context
                .findings
                .note(format!("Where no grader is named, {usual} grades, as in promptfoo with an OpenAI key."));
            return usual_model(assertion, task, context);
        };
        let role = if task == Task::Embed { "embedding" } else { "text" };
        Model::read(&Named::read(&grader.get(role).unwrap_or(grader), context)?, task, context)
    }
}

pub fn usual_model(origin: &Item, task: Task, context: &mut Context) -> Result<Model, Refusal> {
    let id = if task == Task::Embed { USUAL_EMBEDDER } else { USUAL_JUDGE };
    Model::read(&Named { id: id.to_owned(), label: None, config: None, origin: origin.clone() }, task, context)
}

/// What promptfoo finds anywhere in a conversation is looked for in each of the assistant's answers.
fn in_any_answer(mut rule: Value, kind: &str, not: bool) -> Result<Vec<Value>, String> {
    if !kind.contains("contains") {
        return Err("promptfoo holds it against a whole conversation as one text, which no evaluator does".to_owned());
    }
    rule["scope"] = (!not).then_some("any").into();
    Ok(vec![rule])
}

/// `doubt` is told where the evaluator is only near to the assertion.
fn rule(kind: &str, value: &Value, doubt: &mut dyn FnMut(String)) -> Result<Value, String> {
    let as_text = |value: &Value| {
        printed(value).filter(|_| !value.is_null()).ok_or_else(|| "its value must be a text or a number".to_owned())
    };
    let regex = |pattern: String| json!({"type": "regex", "value": as_template(&pattern)});
    Ok(match kind {
        "equals" if value.is_object() || value.is_array() => json!({"type": "jsonSchema", "schema": {"const": value}}),
        "equals" => regex(format!("^{}$", regex::escape(&as_text(value)?))),
        "starts-with" => regex(format!("^{}", regex::escape(one_text(value)?))),
        "regex" => {
            let rewritten = pattern::rewrite(one_text(value)?)?;
            if rewritten.counts_any_character {
                doubt("this pattern counts an emoji as one character, and promptfoo counted two".to_owned());
            }
            regex(rewritten.pattern)
        }
        "is-json" => json!({"type": "jsonSchema", "schema": schema(value, doubt)?}),
        _ => {
            let items = match value {
                _ if !kind.contains('-') => vec![as_text(value)?],
                Value::Array(items) => items.iter().map(as_text).collect::<Result<_, _>>()?,
                _ => table::split_list(one_text(value)?)
                    .ok_or("a quote in its list is not closed, or not before a comma")?,
            };
            if items.is_empty() || items.iter().any(String::is_empty) {
                return Err("its value is empty for this test".to_owned());
            }
            contains(&items, kind.ends_with("-any") && items.len() > 1, kind.starts_with('i'), doubt)
        }
    })
}

fn contains(items: &[String], any: bool, ignore_case: bool, doubt: &mut dyn FnMut(String)) -> Value {
    let listed = |items: Vec<String>| if let [only] = items.as_slice() { json!(only) } else { json!(items) };
    // `contains` takes CRLF for LF and refuses a blank. `text` also trims, and always ignores case.
    let is_simple = |item: &String| {
        !item.contains(['\r', '\n']) && !text::is_blank(item) && Template::quote(item) == *item && item == item.trim()
    };
    let flag = ignore_case.then_some(true);
    if items.iter().all(is_simple) && !any {
        return json!({"type": "contains", "value": listed(items.to_vec()), "ignoreCase": flag});
    }
    if items.iter().all(is_simple) && ignore_case {
        return json!({"type": "text", "operator": "ContainsAny", "value": items});
    }
    if ignore_case && !items.iter().all(|item| item.is_ascii()) {
        doubt("beyond ASCII, this evaluator may pair capital and small letters otherwise than promptfoo".to_owned());
    }
    let escaped: Vec<String> = items.iter().map(|item| regex::escape(item)).collect();
    let patterns = if any { vec![escaped.join("|")] } else { escaped };
    json!({"type": "regex", "value": listed(patterns.iter().map(|it| as_template(it)).collect()), "ignoreCase": flag})
}

/// A blank value would be an Error, and a ban reads line breaks and outer spaces loosely. In a group they stay exact.
fn as_template(pattern: &str) -> String {
    let pattern = pattern.replace('\n', "\\n");
    Template::quote(&if pattern.trim() == pattern { pattern } else { format!("(?:{pattern})") })
}

fn one_text(value: &Value) -> Result<&str, String> {
    value
        .as_str()
        .filter(|text| !text.is_empty())
        .ok_or_else(|| "its value must be one text that is not empty".to_owned())
}

fn schema(value: &Value, doubt: &mut dyn FnMut(String)) -> Result<Value, String> {
    let schema = match value {
        Value::String(yaml) if !yaml.is_empty() => Node::from_yaml(yaml).map_err(|problem| problem.message)?.to_json(),
        Value::String(_) | Value::Null => return Ok(json!({})),
        schema => schema.clone(),
    };
    if let Some(keyword) = json_schema::doubtful_keyword(&schema) {
        doubt(format!("the schema's `{keyword}` may be checked otherwise than in promptfoo"));
    }
    Ok(json_schema::as_draft_7(schema))
}

fn measure(kind: &str, threshold: Option<f64>, context: &mut Context) -> Result<Value, String> {
    if kind == "cost" {
        context
            .findings
            .note("Costs come from Evalgate's price list. A model that it lacks needs `prices` in the suite.");
    }
    let measure = if kind == "cost" { "costUsd" } else { "apiLatency" };
    let bound = threshold.ok_or("it has no `threshold`")?;
    Ok(json!({"type": "numeric", "measure": measure, "operator": "lessThanOrEquals", "value": bound}))
}

fn judge(kind: &str, Rubric { text, threshold }: Rubric, model: &Model, context: &mut Context) -> Value {
    // promptfoo's grader is shown no passages, whatever words its rubric has.
    let sees = fixed_regex!("(?i)passages|retrieved|faithfulness").is_match(&text).then(|| match kind {
        "trajectory:goal-success" => vec!["conversation", "toolCalls"],
        _ => vec!["conversation"],
    });
    context
        .findings
        .note("Rubrics are graded with Evalgate's own prompt, so a model may decide a close case otherwise.");
    let temperature = model.settings.temperature.filter(|temperature| *temperature != 0.0);
    json!({
        "type": "judge", "rubric": Template::quote(&text), "model": model.reference, "threshold": threshold, "sees": sees,
        "temperature": temperature, "options": model.settings.options(),
    })
}
