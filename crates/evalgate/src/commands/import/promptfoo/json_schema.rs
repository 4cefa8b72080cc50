//! The schema of an `is-json` assertion. promptfoo reads it as draft 7, with Ajv's own additions.

use serde_json::Value;

const DRAFT_7: &str = "http://json-schema.org/draft-07/schema#";
/// The keywords that hold no further schema, and that both validators read alike.
const ALIKE: &str = "$schema $id $comment title description default examples type enum const required minimum maximum \
    exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength pattern minItems maxItems uniqueItems \
    minProperties maxProperties";

pub fn as_draft_7(mut schema: Value) -> Value {
    if let Value::Object(keywords) = &mut schema {
        keywords.entry("$schema").or_insert(DRAFT_7.into());
    }
    schema
}

/// The first keyword that Evalgate may not check as Ajv does.
pub fn doubtful_keyword(schema: &Value) -> Option<&str> {
    if let Value::Array(schemas) = schema {
        return schemas.iter().find_map(doubtful_keyword);
    }
    schema.as_object()?.iter().find_map(|(keyword, value)| match keyword.as_str() {
        "properties" | "patternProperties" | "definitions" => value.as_object()?.values().find_map(doubtful_keyword),
        "items"
        | "additionalItems"
        | "additionalProperties"
        | "propertyNames"
        | "contains"
        | "allOf"
        | "anyOf"
        | "oneOf"
        | "not"
        | "if"
        | "then"
        | "else" => doubtful_keyword(value),
        keyword => Some(keyword).filter(|keyword| !ALIKE.split(' ').any(|alike| alike == *keyword)),
    })
}
