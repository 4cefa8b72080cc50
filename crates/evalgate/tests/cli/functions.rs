//! Steps and evaluators that are functions in Python or JavaScript.

use std::collections::BTreeSet;

use serde_json::json;

use crate::agents::*;
use crate::project::*;

const PYTHON: &str = r#"
import asyncio, os, time

def answer(question, context):
    print("asked", question)
    os.write(1, b"noise\n")
    if question == "raise":
        raise ValueError("no rye")
    if question == "exit":
        os._exit(7)
    if question == "hang":
        time.sleep(3600)
    return question

waiting = []

async def together(question):
    waiting.append(question)
    while len(waiting) < 8:
        await asyncio.sleep(0.01)
    return str(os.getpid())

def agent(question, context):
    calls = [{"name": it["name"], "arguments": {}, "result": it["result"]} for it in context["toolMocks"]]
    said = f"{context['turn']} {len(context['messages'])} {context['vars']['city']}"
    return {"answer": said, "toolCalls": calls, "usage": {"inputTokens": 3, "outputTokens": 1, "costUsd": 0.25}}

def forgetful(question):
    return {"answer": question, "usage": {"costUsd": 0.25}} if question == "a" else question

def apologetic(question):
    return {"answer": "Sorry.", **({"error": "It is down."} if question == "q1" else {"endedBy": "maxSteps"})}

def mistaken(answer):
    return "secret" not in answer

def check(result):
    print("checked")
    return {"q1": True, "q2": {"pass": False, "reason": "Too short."}, "q3": "yes"}.get(result["answer"])
"#;

const JAVASCRIPT: &str = r#"
export async function answer(question) {
  console.log("asked", question);
  if (question === "raise") throw new Error("no rye");
  if (question === "exit") process.exit(7);
  while (question === "hang");
  return question;
}
"#;

fn calling_function(name: &str) -> String {
    format!("flow: {{steps: [function: {{run: '{name}', usesMocks: true}}]}}")
}

fn python(function: &str, more: &[&str]) -> Project {
    let project = Project::new(&[&[&*calling_function(&format!("app.py:{function}"))], more].concat());
    project.write("app.py", PYTHON);
    project
}

fn assert_a_broken_call_costs_only_its_case(file: &str, source: &str) {
    let flow = calling_function(&format!("{file}:answer"));
    let project = Project::new(&[&flow, FROM_FILE, CONTAINS, "concurrency: 1", "timeoutSeconds: 4"]);
    let project = project.with_cases("input,expected\na,a\nraise,x\nb,b\nexit,x\nc,c\nhang,x\nd,d\n");
    let report = project.write(file, source).report("", 3);
    assert_eq!(json!(column(&report, "result")), json!(["Pass", "Error", "Pass", "Error", "Pass", "Error", "Pass"]));
    let errors = answers(&report);
    assert!(errors[1].contains("no rye") && errors[1].contains(file) && errors[3].contains("status: 7"), "{errors:?}");
    project
        .evalgate(&format!("show latest --case {}", report["results"][1]["caseId"].as_str().unwrap()))
        .says("asked raise");
}

fn assert_the_starter_passes(flag: &str) {
    let project = Project::empty();
    project.evalgate(&format!("init {flag}")).exits(0);
    assert_eq!(counts(&project.report("", 0)), [2, 2, 0, 0]);
}

#[test]
fn a_python_function_may_print_raise_die_or_hang() {
    assert_a_broken_call_costs_only_its_case("app.py", PYTHON);
    assert_the_starter_passes("--python");
}

#[test]
#[ignore = "needs Node"]
fn real_clients_include_a_javascript_function_that_prints_throws_dies_or_hangs() {
    assert_a_broken_call_costs_only_its_case("app.mjs", JAVASCRIPT);
    assert_the_starter_passes("--javascript");
}

#[test]
fn one_process_serves_many_cases_at_a_time_and_ends_with_the_run() {
    let project = python("together", &[FROM_FILE, ALWAYS]).with_cases(&numbered(16));
    let processes = BTreeSet::from_iter(answers(&project.report("", 0)));
    assert_eq!(processes.len(), 1);
    #[cfg(target_os = "linux")]
    assert_ended(project.write("ids", processes.first().unwrap()), "ids");
}

#[test]
fn a_function_sees_its_context_and_reports_its_work_in_each_turn() {
    let case = "dataset: [{turns: [{input: a}, {input: b}], vars: {city: Lyon}, toolMocks: [{name: lookup, result: sent}], expected: 1 3 Lyon}]";
    let report = python(
        "agent",
        &[case, "evaluators: [{type: exact}, {type: toolCalls, match: exact, value: [lookup, lookup]}]"],
    )
    .report("", 0);
    let calls = &report["results"][0]["toolCalls"];
    assert_eq!(
        json!([calls[0]["turn"], calls[1]["turn"], report["variants"][0]["usage"]["costUsd"]]),
        json!([0, 1, 0.5])
    );
}

#[test]
fn the_usage_of_some_turns_is_not_that_of_the_conversation() {
    let cases = "dataset: [{turns: [{input: a}, {input: a}]}, {turns: [{input: b}, {input: a}]}]";
    let cheap = "evaluators: [{type: numeric, measure: costUsd, operator: lessThan, value: 1}]";
    assert_eq!(column(&python("forgetful", &[cases, cheap]).report("", 3), "result"), ["Pass", "Error"]);
}

#[test]
fn a_reported_failure_and_a_check_of_the_wrong_thing_are_errors() {
    let report = python("apologetic", &[FROM_FILE, ALWAYS]).with_cases(&numbered(2)).report("", 3);
    assert_eq!(counts(&report), [2, 0, 0, 2]);
    let project = python("answer", &[FROM_FILE, "evaluators: [{type: function, run: 'app.py:mistaken'}]"]);
    project.with_cases(&numbered(1)).evalgate("run").exits(3).says("rename `answer` to `result`");
}

#[test]
fn only_a_boolean_or_a_verdict_decides_a_check() {
    let project =
        python("answer", &[FROM_FILE, "evaluators: [{type: function, run: 'app.py:check'}]"]).with_cases(&numbered(4));
    let report = project.report("", 1);
    assert_eq!(json!(column(&report, "result")), json!(["Pass", "Fail", "Error", "Error"]));
    let score = &report["results"][1]["scores"][0];
    assert_eq!([&score["message"], &score["log"]], ["Too short.", "checked\n"]);
}

#[test]
fn the_file_is_part_of_what_is_tested_and_is_loaded_before_any_case() {
    let project = python("answer", &[FROM_FILE, CONTAINS]).with_cases("input,expected\nraise,x\n");
    project.report("", 3);
    project.write("app.py", &PYTHON.replace("no rye", "no oat"));
    project.evalgate("run suite.yaml --retry-errors").exits(2).says("a function's file");
    project.write("app.py", "import no_such_package").evalgate("run suite.yaml").exits(2).says("no_such_package");
    project.write("app.py", "def answers(question): pass").evalgate("run suite.yaml").exits(2).says("`answers`");
    project
        .with_variable("EVALGATE_PYTHON", "no-such-python")
        .evalgate("run suite.yaml")
        .exits(2)
        .says("no-such-python");
}
