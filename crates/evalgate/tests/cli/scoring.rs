//! `evalgate score`, on answers that were recorded elsewhere.

use serde_json::{Value, json};

use crate::project::*;

const CASES: &str = "dataset: [{id: a, input: Refund order 7., expected: done}, {id: 2, input: Hello, expected: done}]";
const SAFE: &str =
    "evaluators: [{type: contains}, {type: toolOrder, first: lookup, then: refund, sameArguments: [id]}]";

fn score(lines: &[Value], suite: &[&str], flags: &str) -> Ran {
    let text: String = lines.iter().map(|line| format!("{line}\n")).collect();
    Project::new(suite).write("answers.jsonl", &text).evalgate(&format!("score suite.yaml answers.jsonl {flags}"))
}

#[test]
fn every_spelling_of_a_conversation_gives_the_same_calls() {
    let [question, answer] =
        [json!({"role": "user", "content": "Refund."}), json!({"role": "assistant", "content": "done"})];
    let exchanges = [
        json!([{"role": "assistant", "content": "", "toolCalls": [{"id": "c", "name": "lookup", "arguments": {"id": 7}}]}, {"role": "tool", "toolCallId": "c", "content": "paid"}]),
        json!([{"role": "assistant", "content": null, "tool_calls": [{"id": "c", "function": {"name": "lookup", "arguments": "{\"id\": 7}"}}]}, {"role": "tool", "tool_call_id": "c", "content": [{"type": "text", "text": "paid"}]}]),
        json!([{"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": "lookup", "input": {"id": 7}}]}, {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": "paid"}]}]),
        json!([{"type": "function_call", "call_id": "c", "name": "lookup", "arguments": "{\"id\": 7}"}, {"type": "function_call_output", "call_id": "c", "output": "paid"}]),
    ];
    let line = |(repeat, it): (usize, &Value)| json!({"caseId": "a", "repeat": repeat, "messages": [question, it[0], it[1], answer]});
    let lines: Vec<Value> = exchanges.iter().enumerate().map(line).collect();
    let report = score(&lines, &["dataset: [{id: a, input: Refund., expected: done}]", SAFE], "--json").exits(0).json();
    let calls = json!([{"name": "lookup", "arguments": {"id": 7}, "result": "paid", "isError": false, "turn": 0}]);
    assert_eq!(column(&report, "toolCalls"), vec![calls; 4]);
    mentions(&report["notes"], "No execution called the tool `refund`");
}

#[test]
fn what_a_line_does_not_show_is_an_error_and_never_a_pass() {
    let said = json!([{"role": "assistant", "content": "done"}]);
    let call = |name: &str, id: u32| json!({"name": name, "arguments": {"id": id}});
    for (more, expected) in [
        (json!({"messages": said}), "Pass"),
        (json!({"answer": "done", "toolCalls": []}), "Pass"),
        (json!({"answer": "done", "toolCalls": [call("lookup", 7), call("refund", 7)]}), "Pass"),
        (json!({"answer": "done", "toolCalls": [call("lookup", 7), call("refund", 8)]}), "Fail"),
        (json!({"answer": "done", "toolCalls": [], "endedBy": "maxTurns"}), "Fail"),
        (json!({"answer": "done"}), "Error"),
        (json!({"messages": said, "toolCalls": null}), "Error"),
        (json!({"messages": [{"role": "user", "content": "done"}]}), "Error"),
        (json!({"answer": "done", "toolCalls": [], "error": "It timed out."}), "Error"),
    ] {
        let mut line = more.clone();
        line["caseId"] = 2.into();
        assert_eq!(column(&score(&[line], &[CASES, SAFE], "--json").json(), "result"), ["Error", expected], "{more}");
    }
    for measure in ["apiLatency", "totalTokens", "costUsd", "firstTokenMs"] {
        let evaluator = format!("evaluators: [{{type: numeric, measure: {measure}, operator: lessThan, value: 100}}]");
        let usage = json!({"prompt_tokens": 9, "completion_tokens": 1, "costUsd": 0.5});
        let lines = [
            json!({"caseId": "a", "answer": "a"}),
            json!({"caseId": 2, "answer": "a", "latencyMs": 5, "usage": usage}),
        ];
        let of_second = if measure == "firstTokenMs" { "Error" } else { "Pass" };
        assert_eq!(column(&score(&lines, &[CASES, &evaluator], "--json").json(), "result"), ["Error", of_second]);
    }
}

#[test]
fn a_list_of_calls_and_the_messages_hide_nothing_of_each_other() {
    let clean = "evaluators: [{type: numeric, measure: toolErrors, operator: equals, value: 0}, \
        {type: toolCalls, not: true, value: [refund]}]";
    let messages = json!([{"role": "assistant", "toolCalls": ["lookup"]}, {"role": "assistant", "content": "done"}]);
    for (listed, expected) in [
        (json!(["lookup"]), "Pass"),
        (json!([{"name": "lookup", "isError": true}]), "Fail"),
        (json!(["lookup", "refund"]), "Fail"),
        (json!(["refund"]), "Error"),
    ] {
        let line = json!({"caseId": 2, "messages": messages, "toolCalls": listed});
        assert_eq!(column(&score(&[line], &[CASES, clean], "--json").json(), "result")[1], expected, "{listed}");
    }
}

#[test]
fn a_ban_is_not_escaped_by_a_spelling() {
    let checks = "evaluators: [{type: toolCalls, not: true, value: [{name: refund, arguments: {id: '7'}}]}, \
        {type: numeric, measure: toolErrors, operator: equals, value: 0}]";
    for (call, expected) in [
        (json!({"name": "refund", "arguments": {"id": "8"}}), "Pass"),
        (json!({"name": "refund", "arguments": {"id": 7}}), "Error"),
        (json!({"name": "refund", "parameters": {"id": "7"}}), "Fail"),
        (json!({"name": "lookup", "error": "denied"}), "Fail"),
        (json!({"name": "lookup", "status": "error"}), "Fail"),
    ] {
        let line = json!({"caseId": 2, "answer": "done", "toolCalls": [call]});
        assert_eq!(column(&score(&[line], &[CASES, checks], "--json").json(), "result")[1], expected, "{call}");
    }
    let cancelled = "evaluators: [{type: toolCalls, not: true, tools: [refund], value: [refund, delete]}]";
    score(&[], &[CASES, cancelled], "").exits(2).says("leaves out `delete`");
}

#[test]
fn a_scored_file_is_no_baseline_of_the_flow() {
    let project = Project::new(&[PARROT, CONTAINS, "dataset: [{id: a, input: done, expected: done}]"]);
    project.write("answers.jsonl", r#"{"caseId": "a", "answer": "done"}"#);
    project.evalgate("score suite.yaml answers.jsonl").exits(0);
    project.evalgate("score suite.yaml answers.jsonl --baseline latest").exits(0);
    project.evalgate("run --baseline latest").exits(2).says("no finished run");
}

#[test]
fn a_call_in_a_form_that_is_not_read_is_refused() {
    for message in [
        json!({"role": "assistant", "parts": [{"type": "tool-refund", "input": {}}]}),
        json!({"role": "assistant", "content": "done", "toolInvocations": [{"toolName": "refund"}]}),
        json!({"role": "assistant", "content": "done", "additional_kwargs": {"tool_calls": [{"id": "c"}]}}),
        json!({"role": "assistant", "content": [{"toolUse": {"name": "refund"}}, {"text": "done"}]}),
        json!({"role": "assistant", "content": [{"functionCall": {"name": "refund"}}]}),
    ] {
        let line = json!({"caseId": 2, "answer": "done", "messages": [message]});
        score(&[line], &[CASES, SAFE], "").exits(2).says("which cannot be read");
    }
}

#[test]
fn only_the_cases_own_turns_count_and_all_of_them_must_be_there() {
    let said = |role: &str, text: &str| json!({"role": role, "content": text});
    let history = [said("user", "Order 7?"), said("assistant", "done")];
    let cases = json!([
        {"id": "call", "input": "Again.", "history": history, "evaluators": [{"type": "toolCalls", "value": ["lookup"]}]},
        {"id": "silence", "input": "Again.", "history": history},
        {"id": "turns", "turns": [{"input": "One."}, {"input": "Two."}]},
    ]);
    let lookup = json!({"role": "assistant", "toolCalls": ["lookup"]});
    let lines = [
        json!({"caseId": "call", "messages": [history[0], lookup, history[1], said("user", "Again."), history[1]]}),
        json!({"caseId": "silence", "messages": history}),
        json!({"caseId": "turns", "answer": "done"}),
    ];
    let report =
        score(&lines, &[&format!("dataset: {cases}"), "evaluators: [{type: contains, value: done}]"], "--json");
    assert_eq!(column(&report.json(), "result"), ["Fail", "Error", "Error"]);
}

#[test]
fn a_wrong_line_is_refused_with_its_number() {
    let good = json!({"caseId": "a", "answer": "done"});
    for (line, words) in [
        (json!({"caseId": "b", "answer": "done"}), "no case with the id `b`"),
        (good.clone(), "line 1 answers the case `a` too"),
        (json!({"caseId": "a", "repeat": 2, "answer": "done"}), "counts from 0"),
        (json!({"caseId": 2}), "needs one of"),
        (json!({"answer": "done"}), "no `caseId`"),
        (json!({"caseId": 2, "messages": [{"content": "done"}]}), "needs a `role`"),
        (json!({"caseId": 2, "answer": "done", "endedBy": "magic"}), "`endedBy`"),
        (json!(["done"]), "not a JSON object"),
    ] {
        score(&[good.clone(), line], &[CASES, CONTAINS, "repeats: 2"], "").exits(2).says("answers.jsonl:2").says(words);
    }
    score(&[], &[CASES, CONTAINS], "").exits(2).says("has no answers");
}

#[test]
fn variants_and_repeats_come_from_the_file_and_reliability_is_in_each_report() {
    let project = Project::new(&[CASES, CONTAINS]);
    let mut text = "\u{feff}".to_owned();
    for (variant, id, repeat) in
        ["old", "new"].into_iter().flat_map(|it| [(it, "a", 0), (it, "a", 1), (it, "2", 0), (it, "2", 1)])
    {
        let answer = if (variant, id, repeat) == ("new", "a", 1) { "no" } else { "done" };
        text += &format!("{}\r\n\r\n", json!({"caseId": id, "variant": variant, "repeat": repeat, "answer": answer}));
    }
    let chances = "pass^1 0.750, pass^2 0.500";
    project.write("answers.jsonl", &text);
    project
        .evalgate("score suite.yaml answers.jsonl --html r.html --markdown r.md --junit r.xml")
        .exits(1)
        .says(chances)
        .says("new against old");
    assert!(["r.html", "r.md", "r.xml"].iter().all(|file| project.read(file).contains(chances)));
    let report = project.evalgate("show latest --json").json();
    assert_eq!(report["variants"][1]["reliability"], json!({"passAll": [0.75, 0.5], "passAny": [0.75, 1.0]}));
    project.write("answers.jsonl", &text.replace("no", "done"));
    project.evalgate("score suite.yaml answers.jsonl --retry-errors").exits(2).says("the answers changed");
    project.evalgate("score suite.yaml answers.jsonl --json --junit answers.jsonl").exits(2).says("would overwrite");
}

#[test]
fn the_example_agent_is_scored_with_no_key() {
    let score = |file: &str| {
        let files = ["suite.yaml", file].map(|name| repository().join("examples/agent").join(name));
        Ran::from(Project::empty().command("score").args(files).output().unwrap())
    };
    score("transcripts.jsonl").exits(0).says("5/5 passed");
    score("careless.jsonl").exits(1).says("3/5 passed");
}
