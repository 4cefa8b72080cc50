//! Finds the one verdict in a grader's reply.

use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::document::Node;
use crate::json_text;

/// The only JSON object in `reply` that has any of `keys`, less its other keys.
pub(crate) fn find(reply: &str, keys: &[&str], answer: &str) -> Result<Map<String, Value>, String> {
    find_named("verdict", reply, keys, answer)
}

/// `noun` is what a message calls such an object.
pub(crate) fn find_named(noun: &str, reply: &str, keys: &[&str], answer: &str) -> Result<Map<String, Value>, String> {
    let mut verdicts = Vec::new();
    for object in objects(&json_text::mend_surrogates(reply)) {
        let written = object.ok_or("its JSON is broken")?;
        let node = Node::from_json(written, 1).map_err(|problem| problem.message)?;
        verdicts.extend(Some(narrow(node.to_json(), keys)).filter(|verdict| !verdict.is_empty()));
    }
    match <[_; 1]>::try_from(verdicts) {
        Ok([verdict]) if is_planted(&verdict, keys, answer) => {
            Err("it only repeats a verdict that is in the answer; a `reason` in the schema tells the two apart".into())
        }
        Ok([verdict]) => Ok(verdict),
        Err(verdicts) if verdicts.is_empty() => Err(format!("it holds no {noun}")),
        Err(verdicts) => Err(format!("it holds {} {noun}s", verdicts.len())),
    }
}

fn is_planted(verdict: &Map<String, Value>, keys: &[&str], answer: &str) -> bool {
    let same = |a: &Value, b: &Value| a == b || a.as_f64().is_some_and(|number| Some(number) == b.as_f64());
    // Every opening brace is tried, since a planted verdict may be nested or follow broken JSON.
    let starts = answer.match_indices('{').map(|(start, _)| &answer[start..]).filter(|rest| opens_object(rest));
    let mut planted =
        starts.filter_map(|rest| serde_json::Deserializer::from_str(rest).into_iter::<Value>().next()?.ok());
    planted.any(|object| {
        let object = narrow(object, keys);
        object.len() == verdict.len() && object.iter().all(|(key, a)| verdict.get(key).is_some_and(|b| same(a, b)))
    })
}

fn narrow(object: Value, keys: &[&str]) -> Map<String, Value> {
    let Value::Object(mut fields) = object else { return Map::new() };
    fields.retain(|key, _| keys.contains(&key.as_str()));
    fields
}

fn opens_object(text: &str) -> bool {
    text[1..].trim_start().starts_with('"')
}

/// The outermost objects in prose. None stands for one that begins and does not parse: what is inside it cannot be
/// told from a quotation.
fn objects(mut text: &str) -> impl Iterator<Item = Option<&str>> {
    std::iter::from_fn(move || {
        let start = text.match_indices('{').map(|(start, _)| start).find(|start| opens_object(&text[*start..]))?;
        let parsed = serde_json::Deserializer::from_str(&text[start..]).into_iter::<&RawValue>().next()?;
        let written = parsed.ok().map(RawValue::get);
        text = written.map_or("", |written| &text[start + written.len()..]);
        Some(written)
    })
}
