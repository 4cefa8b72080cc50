//! A list of calls is refused, or a check for those very calls does not fail them.

#![no_main]

use std::sync::Arc;

use evalgate_core::case::Case;
use evalgate_core::evaluator::{Check, Evaluator, Subject};
use evalgate_core::execution::Execution;
use evalgate_core::json_text;
use evalgate_core::score::Outcome;
use evalgate_core::template::Scope;
use evalgate_core::transcript::{CallReport, read_calls};
use serde_json::{Value, json};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(Value::Array(written)) = json_text::parse(text) else { return };
    evalgate_models::join_call_fragments(&Vec::from_iter(&written));
    let Ok(calls) = read_calls(&written) else { return };
    let wanted: Vec<Value> = calls.iter().map(|call| json!({"name": call.name, "arguments": call.arguments})).collect();
    let scope = Scope::for_evaluator(Arc::new(Case {
        vars: json!({"calls": wanted}).as_object().unwrap().clone(),
        ..Case::default()
    }));
    let execution = Execution { call_report: CallReport::Listed(calls), ..Execution::default() };
    for matching in ["exact", "anyOrder", "includes", "includesInOrder", "within"] {
        let spec = json!({"type": "toolCalls", "match": matching, "value": "{{ calls }}"});
        let evaluator: Evaluator = serde_json::from_value(spec).unwrap();
        let Check::Rule(rule) = evaluator.check() else { unreachable!() };
        let score = rule.score(&Subject { scope: &scope, answer: "a", execution: &execution });
        assert_ne!(score.result, Outcome::Fail, "{matching}: {:?}", score.message);
    }
});
