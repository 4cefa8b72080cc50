//! Makes the JSON Schema for editors from the types that a suite is read into.
//!
//! Those types describe JSON. This file adds what only a suite's file allows, in draft 7, which editors know best.

use evalgate_core::evaluator::Type;
use evalgate_core::flow::StepKind;
use serde_json::{Map, Value, json};
use strum::VariantArray;
use utoipa::{PartialSchema, ToSchema};

use super::includes;
use super::written::SuiteFile;

const COMPONENTS: &str = "#/components/schemas/";

pub fn json_schema() -> String {
    let mut schemas = Vec::new();
    SuiteFile::schemas(&mut schemas);
    // An evaluator's type is listed in place, where editors offer it.
    schemas.retain(|(name, _)| *name != <Type as ToSchema>::name());
    schemas.sort_by(|a, b| a.0.cmp(&b.0));
    let mut definitions: Value =
        schemas.into_iter().map(|(name, schema)| (definition_name(&name), for_editors(json!(schema)))).collect();
    definitions["step"]["oneOf"] = one_of_keys(StepKind::VARIANTS.iter().map(|kind| kind.name()));
    definitions["evaluator"]["properties"]["type"] = json!({"enum": Type::VARIANTS});
    definitions["evaluator"]["allOf"] = Type::VARIANTS.iter().map(|kind| own_fields(*kind)).collect();
    allow_files(&mut definitions);

    let mut schema = json!({"$schema": "http://json-schema.org/draft-07/schema#", "title": "Evalgate suite"});
    for (keyword, value) in for_editors(json!(SuiteFile::schema())).as_object().into_iter().flatten() {
        schema[keyword] = value.clone();
    }
    schema["oneOf"] = one_of_keys(["flow", "flows"]);
    schema["definitions"] = definitions;
    format!("{schema:#}\n")
}

fn definition_name(component: &str) -> String {
    let (first, rest) = component.split_at(1);
    first.to_lowercase() + rest
}

fn one_of_keys<'a>(keys: impl IntoIterator<Item = &'a str>) -> Value {
    keys.into_iter().map(|key| json!({"required": [key]})).collect()
}

fn own_fields(kind: Type) -> Value {
    let names = [&["type", "name", "not", "required"], kind.fields()].concat();
    json!({"if": {"properties": {"type": {"enum": [kind]}}}, "then": {"propertyNames": {"enum": names}}})
}

/// Lets `{file: PATH}` stand for a text or a list. A field that takes an object takes that already.
fn allow_files(definitions: &mut Value) {
    for (holder, fields) in includes::FIELDS {
        let definition = if *holder == "evaluators" { "evaluator".to_owned() } else { format!("{holder}Step") };
        let Some(rules) = definitions.get_mut(&definition).map(|it| &mut it["properties"]) else { continue };
        for field in *fields {
            let rule = &mut rules[field];
            let about = rule["description"].as_str().unwrap_or("This is a template.");
            let about = format!("{about} `{{file: PATH}}` stands for the content of that file.");
            if rule["type"] == "array" {
                *rule = json!({"description": about, "type": ["array", "object"], "items": rule["items"], "required": ["file"]});
            } else if !includes::STRUCTURED.contains(field) {
                *rule = json!({"description": about, "type": ["string", "number", "boolean", "object"], "required": ["file"]});
            }
        }
    }
}

/// Rewrites one schema of OpenAPI 3.1, and those within it.
fn for_editors(schema: Value) -> Value {
    let Value::Object(mut rule) = schema else { return schema };
    rule.retain(|keyword, _| !["format", "propertyNames"].contains(&keyword.as_str()));
    for keyword in ["items", "additionalProperties"] {
        rule.entry(keyword).and_modify(|inner| *inner = for_editors(inner.take()));
    }
    for field in rule.get_mut("properties").and_then(Value::as_object_mut).into_iter().flat_map(Map::values_mut) {
        *field = for_editors(field.take());
    }
    if let Some(Value::Array(mut shapes)) = rule.shift_remove("oneOf") {
        shapes.retain(|shape| shape["type"] != "null");
        match <[Value; 1]>::try_from(shapes) {
            Ok([Value::Object(only)]) => rule.extend(only),
            Ok(only) => drop(rule.insert("anyOf".into(), only.into())),
            Err(several) => {
                // Among several shapes a string is a path, which no number could spell.
                let rewrite = |shape: Value| if shape["type"] == "string" { shape } else { for_editors(shape) };
                rule.insert("anyOf".into(), several.into_iter().map(rewrite).collect());
            }
        }
    }
    if let Some(Value::String(target)) = rule.shift_remove("$ref") {
        let reference = json!(format!("#/definitions/{}", definition_name(target.trim_start_matches(COMPONENTS))));
        if rule.is_empty() {
            return json!({"$ref": reference});
        }
        // Draft 7 ignores whatever stands beside a reference.
        rule.insert("allOf".into(), json!([{"$ref": reference}]));
    }
    if let Some(types) = written_types(&rule) {
        rule.insert("type".into(), types);
    }
    rule.into()
}

/// A field is left out rather than set to null. YAML reads `3.50` as a number, and a key with nothing under it as null.
fn written_types(rule: &Map<String, Value>) -> Option<Value> {
    let kind = match rule.get("type")? {
        Value::Array(types) if types.len() == 2 && types[1] == "null" => &types[0],
        other => other,
    };
    let is_free_text = kind == "string" && !rule.contains_key("enum") && !rule.contains_key("pattern");
    let may_be_empty = rule.get("additionalProperties") == Some(&false.into()) && !rule.contains_key("required");
    Some(match (is_free_text, may_be_empty) {
        (true, _) => json!(["string", "number", "boolean"]),
        (_, true) => json!(["object", "null"]),
        _ => kind.clone(),
    })
}
