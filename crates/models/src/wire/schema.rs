//! What each provider's structured output takes of JSON Schema. A reply is always checked against the original.

use serde_json::{Map, Value, json};

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn is_among(words: &str, word: &str) -> bool {
    words.split(' ').any(|known| known == word)
}

fn has_type(schema: &Value, name: &str) -> bool {
    schema["type"] == name || items(&schema["type"]).iter().any(|kind| kind == name)
}

/// Whether OpenAI's strict mode takes the schema.
pub(super) fn is_strict(schema: &Value) -> bool {
    schema["type"] == "object" && schema["anyOf"].is_null() && is_strict_within(schema)
}

fn is_strict_within(schema: &Value) -> bool {
    const KEPT: &str = "$schema type required additionalProperties enum const $ref description title pattern multipleOf \
        minimum maximum exclusiveMinimum exclusiveMaximum minItems maxItems minLength maxLength";
    const FORMATS: &str = "date-time time date duration email hostname ipv4 ipv6 uuid";
    let Some(keywords) = schema.as_object() else { return false };
    let properties = schema["properties"].as_object().into_iter().flat_map(Map::keys);
    let is_closed = schema["additionalProperties"] == false
        && properties.clone().count() == items(&schema["required"]).len()
        && properties.clone().all(|name| items(&schema["required"]).iter().any(|required| required == name));
    let is_taken = |(keyword, value): (&String, &Value)| match keyword.as_str() {
        "properties" | "$defs" | "definitions" => value.as_object().is_some_and(|it| it.values().all(is_strict_within)),
        "anyOf" => items(value).iter().all(is_strict_within),
        "items" => is_strict_within(value),
        "format" => value.as_str().is_some_and(|format| is_among(FORMATS, format)),
        "$ref" => keywords.len() == 1,
        other => is_among(KEPT, other),
    };
    ["type", "anyOf", "$ref"].iter().any(|keyword| keywords.contains_key(*keyword))
        && (is_closed || !has_type(schema, "object"))
        && (keywords.contains_key("items") || !has_type(schema, "array"))
        && keywords.iter().all(is_taken)
}

/// A copy that Anthropic takes: objects are closed, and what it cannot enforce moves into the description. It is None
/// if no such copy would leave the model room for a valid reply, as with an object whose fields are not listed.
pub(super) fn narrowed(schema: &Value) -> Option<Value> {
    const FORMATS: &str = "date-time time date duration email hostname uri ipv4 ipv6 uuid";
    let is_scalar = |value: &Value| !value.is_object() && !value.is_array();
    let mut kept = Map::new();
    let mut described = Map::new();
    for (keyword, value) in schema.as_object()? {
        let (keyword, value) = match keyword.as_str() {
            "properties" | "$defs" | "definitions" => {
                let named = value.as_object()?.iter().map(|(name, it)| Some((name.clone(), narrowed(it)?)));
                (keyword.as_str(), named.collect::<Option<Value>>()?)
            }
            "anyOf" | "oneOf" => ("anyOf", items(value).iter().map(narrowed).collect::<Option<_>>()?),
            "allOf" => ("allOf", items(value).iter().map(narrowed).collect::<Option<_>>()?),
            "items" => ("items", narrowed(value)?),
            "additionalProperties" | "$schema" | "$id" => continue,
            name if is_among("type required $ref description title", name)
                || (name == "enum" && items(value).iter().all(is_scalar))
                || (name == "const" && is_scalar(value))
                || (name == "format" && value.as_str().is_some_and(|format| is_among(FORMATS, format)))
                || (name == "minItems" && value.as_u64().is_some_and(|least| least <= 1)) =>
            {
                (name, value.clone())
            }
            _ => {
                described.insert(keyword.clone(), value.clone());
                continue;
            }
        };
        kept.insert(keyword.to_owned(), value);
    }
    let mut kept = Value::Object(kept);
    if schema["type"].is_null() && schema["properties"].is_object() {
        kept["type"] = json!("object");
    }
    if has_type(&kept, "object") {
        let properties = schema["properties"].as_object()?;
        items(&schema["required"]).iter().try_for_each(|name| properties.get(name.as_str()?).map(drop))?;
        kept["additionalProperties"] = json!(false);
    }
    if !described.is_empty() {
        let rules =
            format!("{} It must also meet {}.", schema["description"].as_str().unwrap_or_default(), json!(described));
        kept["description"] = rules.trim_start().into();
    }
    ["type", "anyOf", "allOf", "$ref", "enum", "const"]
        .iter()
        .any(|keyword| kept.get(keyword).is_some())
        .then_some(kept)
}
