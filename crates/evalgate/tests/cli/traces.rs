//! The spans that an application sends to a run.

use serde_json::json;

use crate::project::*;

/// Sends the spans that its question numbers, each in a request of its own and twice, as OTLP in JSON.
const APPLICATION: &str = r#"
import json, os, sys, urllib.request

_, trace, root, _ = os.environ["TRACEPARENT"].split("-")
wanted = sys.stdin.read().strip()
question = {"role": "user", "parts": [{"type": "text", "content": wanted}]}
call = {"role": "assistant", "parts": [{"type": "tool_call", "id": "c", "name": "lookup", "arguments": {}}]}
result = {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c", "response": "sent"}]}
answer = {"role": "assistant", "parts": [{"type": "text", "content": "It was sent."}]}
exchanges = {"1": ([question], [call]), "2": ([question, call, result], [answer]), "3": ([], [])}
for number in filter(exchanges.get, wanted * 2):
    given, made = map(json.dumps, exchanges[number])
    fields = {"operation.name": "chat", "input.messages": given, "output.messages": made, "usage.input_tokens": "5"}
    attributes = [{"key": f"gen_ai.{key}", "value": {"stringValue": value}} for key, value in fields.items()]
    span = {"traceId": trace, "spanId": number * 16, "parentSpanId": root, "attributes": attributes}
    span.update(startTimeUnixNano=number + "0", endTimeUnixNano=number + "5")
    body = json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}).encode()
    address = os.environ["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"]
    urllib.request.urlopen(urllib.request.Request(address, body, {"content-type": "application/json"}))
print("It was sent.")
"#;

#[test]
fn only_a_whole_trace_tells_the_calls_and_other_checks_need_none() {
    let project = Project::new(&[
        "flow: {steps: [command: {run: [python3, app.py]}]}",
        "traces: {port: 0, waitSeconds: 0.1}",
        "dataset: [{input: '21'}, {input: '1'}, {input: '2'}, {input: '3'}, {input: none}]",
        "evaluators: [{type: toolCalls, not: true, value: [refund]}, {type: contains, value: sent}]",
    ]);
    let report = project.write("app.py", APPLICATION).report("", 3);
    let results = report["results"].as_array().unwrap();
    let whole = &results[0];
    assert_eq!(
        json!([whole["result"], whole["toolCalls"][0]["result"], whole["usage"]["inputTokens"]]),
        json!(["Pass", "sent", 10])
    );
    for (result, cause) in results[1..].iter().zip(["gave the answer", "called a tool", "SPAN_ONLY", "no span arrived"])
    {
        assert_eq!([&result["scores"][0]["result"], &result["scores"][1]["result"]], ["Error", "Pass"]);
        mentions(&result["scores"][0]["message"], cause);
    }
}

/// A tool runs after the model has answered, and its span has no arguments.
const WITH_A_LATE_TOOL: &str = r#"
fields = {"operation.name": "execute_tool", "tool.name": "refund"}
attributes = [{"key": f"gen_ai.{key}", "value": {"stringValue": value}} for key, value in fields.items()]
span = {"traceId": trace, "spanId": "4" * 16, "parentSpanId": root, "attributes": attributes}
body = json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}).encode()
urllib.request.urlopen(urllib.request.Request(address, body, {"content-type": "application/json"}))
"#;

#[test]
fn a_ban_on_arguments_that_no_span_has_is_an_error() {
    let project = Project::new(&[
        "flow: {steps: [command: {run: [python3, app.py]}]}",
        "traces: {port: 0}",
        "dataset: [{input: '21'}]",
        "evaluators: [{type: toolCalls, not: true, value: [{name: refund, arguments: {id: 7}}]}]",
    ]);
    let report = project.write("app.py", &format!("{APPLICATION}{WITH_A_LATE_TOOL}")).report("", 3);
    mentions(&report["results"][0]["scores"][0]["message"], "does not have the call's arguments");
}
