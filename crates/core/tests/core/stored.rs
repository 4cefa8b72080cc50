//! Stored JSON has a version, and is read whole or not at all.

use evalgate_core::case::Case;
use evalgate_core::execution::Execution;
use evalgate_core::stored::Stored;
use evalgate_core::transcript::{EndedBy, Message, Part, Role, ToolCall, ToolResult, Transcript};
use serde_json::{Value, json};

/// Release 0.1.0 stored an execution like this.
fn format_1() -> Value {
    json!({
        "output": "Rye.",
        "answerKind": "answered",
        "latencyMs": 12,
        "steps": [{"kind": "generate", "input": "Which?", "output": "Rye.", "attempts": 1, "ms": 12}],
        "scores": [{"name": "contains", "result": "Pass"}, {"name": "judge", "result": "Fail", "score": 0.25}],
    })
}

#[test]
fn format_1_is_upgraded_on_read_and_written_back_with_a_version() {
    let execution = Execution::decode(&format_1().to_string()).unwrap();
    let scores: Vec<_> = execution.scores.iter().map(|score| (score.evaluator, score.score)).collect();
    assert_eq!(scores, [(Some(0), None), (Some(1), Some(0.25))]);
    let written = execution.encode().unwrap();
    assert!(written.starts_with(r#"{"formatVersion":2,"#), "{written}");
    assert_eq!(Execution::decode(&written).unwrap().encode().unwrap(), written);
}

#[test]
fn a_renamed_field_is_an_error_at_any_depth() {
    for (pointer, field) in [("", "output"), ("/steps/0", "output"), ("/scores/1", "score")] {
        let mut stored = format_1();
        let fields = stored.pointer_mut(pointer).unwrap().as_object_mut().unwrap();
        let value = fields.shift_remove(field).unwrap();
        fields.insert("renamed".into(), value);
        let error = Execution::decode(&stored.to_string()).unwrap_err().to_string();
        assert!(error.contains("renamed` is not known"), "{pointer}: {error}");
    }
}

#[test]
fn a_newer_format_is_refused() {
    let error = Case::decode(r#"{"formatVersion":3,"id":"a","input":"b"}"#).unwrap_err();
    assert_eq!(error.to_string(), "a newer release stored this, in format 3");
}

#[test]
fn a_transcript_with_tool_calls_survives_the_store_and_the_report() {
    let call = ToolCall { id: "1".into(), name: "stock".into(), arguments: json!({"loaf": "rye"}) };
    let result = ToolResult { call_id: "1".into(), content: "none".into(), is_error: true };
    let replies = vec![
        Message { role: Role::Assistant, parts: vec![Part::Reasoning("Look.".into()), Part::ToolCall(call)] },
        Message { role: Role::Tool, parts: vec![Part::ToolResult(result)] },
        Message::text(Role::Assistant, "Rye."),
    ];
    let mut execution = Execution::decode(&format_1().to_string()).unwrap();
    execution.messages.clone_from(&replies);
    execution.ended_by = EndedBy::MaxSteps;
    let execution = Execution::decode(&execution.encode().unwrap()).unwrap();

    let case = Case { input: "Which?".into(), ..Case::default() };
    let transcript = Transcript::new(&case, &execution);
    assert_eq!(transcript.messages(), [vec![Message::text(Role::User, "Which?")], replies.clone()].concat());
    assert_eq!(transcript.ended_by(), Some(EndedBy::MaxSteps));
    let reported = json!(replies);
    assert_eq!(reported[1], json!({"role": "tool", "content": "none", "toolCallId": "1", "isError": true}));
    assert_eq!(serde_json::from_value::<Vec<Message>>(reported).unwrap(), replies);
}
