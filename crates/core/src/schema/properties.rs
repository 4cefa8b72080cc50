//! The keys that a schema names.

use serde_json::{Map, Value};

use crate::text;

/// Any other keyword, such as `allOf` or `patternProperties`, can bring in more keys.
const PLAIN_KEYWORDS: [&str; 8] =
    ["type", "properties", "required", "title", "description", "default", "$schema", "$defs"];

/// The schema's `properties`, unless it leaves room for other keys.
fn listed(schema: &Value) -> Option<&Map<String, Value>> {
    let is_plain = schema.as_object()?.iter().all(|(keyword, value)| match keyword.as_str() {
        "additionalProperties" => *value == false,
        keyword => PLAIN_KEYWORDS.contains(&keyword),
    });
    schema.get("properties")?.as_object().filter(|properties| is_plain && !properties.is_empty())
}

pub(super) fn unlisted(schema: &Value, value: &Value) -> Option<String> {
    if let Value::Array(items) = value {
        let schema = schema.get("items").filter(|_| schema.get("prefixItems").is_none())?;
        return items.iter().find_map(|item| unlisted(schema, item));
    }
    let properties = listed(schema)?;
    value.as_object()?.iter().find_map(|(key, inner)| match properties.get(key) {
        Some(schema) => unlisted(schema, inner),
        None => Some(text::unknown("argument", key, &properties.keys().collect::<Vec<_>>())),
    })
}

pub(super) fn outline(schema: &Value) -> Value {
    if let Some(item) = schema.get("items").or(schema.get("contains")) {
        return Value::Array(vec![outline(item)]);
    }
    let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let properties = schema["properties"].as_object().into_iter().flatten();
    let keys = required.map(|key| (key.to_owned(), Value::Null));
    Value::Object(keys.chain(properties.map(|(key, inner)| (key.clone(), outline(inner)))).collect())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_key_is_unlisted_only_where_the_schema_lists_them_all() {
        let line = json!({"properties": {"sku": {}}});
        let schema = json!({"properties": {
            "line": line,
            "lines": {"items": line},
            "notes": {"type": "object"},
            "open": {"properties": {"sku": {}}, "additionalProperties": true},
        }});
        for (value, is_unlisted) in [
            (json!({"line": {"sku": 1}, "lines": [{"sku": 1}]}), false),
            (json!({"notes": {"any": 1}, "open": {"any": 1}}), false),
            (json!({"any": 1}), true),
            (json!({"line": {"any": 1}}), true),
            (json!({"lines": [{"sku": 1}, {"any": 1}]}), true),
            (outline(&json!({"required": ["line"], "properties": {"lines": {"contains": line}}})), false),
            (outline(&json!({"required": ["any"]})), true),
            (outline(&json!({"properties": {"lines": {"contains": {"required": ["any"]}}}})), true),
        ] {
            assert_eq!(unlisted(&schema, &value).is_some_and(|it| it.contains("`any`")), is_unlisted, "{value}");
        }
    }
}
