//! The OpenAPI document is fit to generate a client from.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::team::*;

/// These hold whatever JSON a user wrote.
const ANY_JSON: &[&str] = &[
    "CallWithResult.arguments",
    "ChatCompletionRequest.tool_choice",
    "EmailStep.stub",
    "FlowDifference.after",
    "FlowDifference.before",
    "GenerateStep.messages",
    "GradeProperty.id",
    "HttpBody",
    "HttpStep.stub",
    "ResponseRequest.input",
    "ResponseRequest.tool_choice",
    "StepRecord.wouldSend",
    "Tool.readOnly",
    "Tool.safeInTests",
    "Tool.stub",
    "ToolCall.arguments",
    "ToolMock.result",
];

fn find_opaque(place: &str, schema: &Value, found: &mut BTreeSet<String>) {
    let has = |keyword: &str| schema.get(keyword).is_some();
    let is_object = schema["type"] == "object" || schema["type"][0] == "object";
    let is_anything = !["type", "$ref", "oneOf", "allOf"].into_iter().any(has);
    if is_anything || (is_object && !has("properties") && !has("additionalProperties")) {
        found.insert(place.to_owned());
    }
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        find_opaque(&format!("{place}.{name}"), field, found);
    }
    let parts = ["oneOf", "allOf", "prefixItems"].into_iter().filter_map(|keyword| schema[keyword].as_array());
    for part in parts.flatten().chain(schema.get("items").filter(|items| items.is_object())) {
        find_opaque(place, part, found);
    }
}

#[test]
fn no_object_is_opaque() {
    let document = Team::new().get("/openapi.json");
    let mut found = BTreeSet::new();
    for (name, schema) in document["components"]["schemas"].as_object().unwrap() {
        find_opaque(name, schema, &mut found);
    }
    let empty = ["NoFields", "NoStack", "SignedOut"];
    assert_eq!(found, ANY_JSON.iter().chain(&empty).map(ToString::to_string).collect());
}

#[test]
fn every_operation_has_an_id_of_its_own_and_named_bodies() {
    let document = Team::new().get("/openapi.json");
    let mut ids = BTreeSet::new();
    for operation in document["paths"].as_object().unwrap().values().flat_map(|item| item.as_object().unwrap().values())
    {
        let id = operation["operationId"].as_str().unwrap();
        assert!(ids.insert(id), "two operations are called {id}");
        let bodies = operation["responses"].as_object().unwrap().values().chain(operation.get("requestBody"));
        for schema in bodies.filter_map(|body| body.pointer("/content/application~1json/schema")) {
            let parts = schema["allOf"].as_array().map_or(std::slice::from_ref(schema), Vec::as_slice);
            assert!(parts.iter().all(|part| part["$ref"].is_string()), "{id} has a body with no name");
        }
    }
    assert!(ids.contains("startEvaluation") && ids.len() > 140, "{}", ids.len());
}
