//! Assertions on the tools that were called.

use serde_json::{Value, json};

use super::filled;
use super::template::has_markup;

const MOST_REPEATS: u64 = 100;

/// An assertion may become several evaluators, which must all pass. Its `not-` form can then not be kept.
pub fn evaluators(kind: &str, value: &Value, threshold: Option<f64>) -> Result<Vec<Value>, String> {
    if has_markup(&value.to_string()) {
        return Err("its value has a template inside; write it out".to_owned());
    }
    let calls = |names: Vec<&str>, mode: &str| json!({"type": "toolCalls", "value": names, "match": mode});
    let only = |known: &[&str]| match value
        .as_object()
        .and_then(|fields| fields.keys().find(|key| !known.contains(&key.as_str())))
    {
        Some(key) => Err(format!("its `{key}` has no counterpart")),
        None => Ok(()),
    };
    Ok(match kind {
        "trajectory:tool-used" if value.is_object() => {
            only(&["name", "min", "max"])?;
            match (value["min"].as_u64().unwrap_or(1), value["max"].as_u64()) {
                (1, None) => vec![calls(vec![name(value)?], "includes")],
                (least @ 2..=MOST_REPEATS, None) => vec![calls(vec![name(value)?; least as usize], "includesInOrder")],
                (least, Some(most)) if least == most && most <= MOST_REPEATS => {
                    let name = name(value)?;
                    vec![
                        json!({"type": "toolCalls", "value": vec![name; most as usize], "match": "exact", "tools": [name]}),
                    ]
                }
                _ => return Err("only a least or an exact number of calls can be checked".to_owned()),
            }
        }
        "trajectory:tool-used" => vec![calls(distinct(names(value)?), "includes")],
        "trajectory:tool-sequence" => {
            only(&["mode", "steps"])?;
            vec![calls(
                names(value.get("steps").unwrap_or(value))?,
                if value["mode"] == "exact" { "exact" } else { "includesInOrder" },
            )]
        }
        "trajectory:tool-args-match" => {
            only(&["name", "args", "arguments", "mode"])?;
            let arguments = value.get("args").or(value.get("arguments")).ok_or("it has no `args`")?;
            let call = json!({"name": name(value)?, "arguments": arguments});
            vec![filled(json!({"type": "toolCalls", "value": [call], "arguments": value["mode"]}))]
        }
        "trajectory:step-count" if value["type"] == "tool" => {
            only(&["type", "min", "max"])?;
            let bounds = [("min", "greaterThanOrEquals"), ("max", "lessThanOrEquals")].into_iter();
            bounds.filter_map(|(key, operator)| Some(count("toolCalls", operator, value[key].as_u64()?))).collect()
        }
        "tool-call-f1" if threshold.is_none_or(|threshold| threshold == 1.0) => {
            let listed = value.as_str().map(|list| list.split(',').map(str::trim).collect::<Value>());
            let names = distinct(names(listed.as_ref().unwrap_or(value))?);
            vec![calls(names.clone(), "includes"), calls(names, "within")]
        }
        // A call that does not fit its tool's schema is a tool error here.
        "is-valid-openai-tools-call" => vec![count("toolCalls", "greaterThan", 0), count("toolErrors", "equals", 0)],
        _ => return Err("no evaluator checks the same of tool calls".to_owned()),
    })
}

fn count(measure: &str, operator: &str, bound: u64) -> Value {
    json!({"type": "numeric", "measure": measure, "operator": operator, "value": bound})
}

fn name(matcher: &Value) -> Result<&str, String> {
    let name = matcher.as_str().or(matcher["name"].as_str()).filter(|name| !name.contains(['*', '?']));
    name.ok_or_else(|| "a tool must be given by its whole name, and not by a pattern".to_owned())
}

fn names(value: &Value) -> Result<Vec<&str>, String> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().map(name).collect()
}

fn distinct(names: Vec<&str>) -> Vec<&str> {
    Vec::from_iter(std::collections::BTreeSet::from_iter(names))
}
