//! Cases with several turns, and with simulated users.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use evalgate_testkit::{Fake, Reply};
use serde_json::{Value, json};

use crate::agents::*;
use crate::project::*;

const LOOKUP: &str = "{name: lookup, stub: 'order {{ args.id }}'}";

fn turn(id: u32, evaluators: Value) -> Value {
    json!({"input": json!([["lookup", {"id": id}]]).to_string(), "evaluators": evaluators})
}

fn verdicts(result: &Value) -> Vec<Value> {
    result["scores"].as_array().unwrap().iter().map(|score| json!([score["turn"], score["result"]])).collect()
}

#[test]
fn each_turn_has_its_own_checks_and_the_case_is_one_unit() {
    let model = obedient();
    let only = |id: u32| json!([{"type": "toolCalls", "match": "exact", "value": [{"name": "lookup", "arguments": {"id": id}}]}]);
    let cases = json!([{"id": "a", "turns": [turn(7, only(7)), turn(8, only(7)), {"input": "Thanks."}], "expected": "order 7|order 8"}]);
    let project = agent_project(&model, LOOKUP, cases, &[CONTAINS]);
    let report = project.report("--html report.html", 1);
    let result = &report["results"][0];
    assert_eq!(verdicts(result), [json!([null, "Pass"]), json!([0, "Pass"]), json!([1, "Fail"])]);
    assert_eq!((counts(&report), model.calls()), ([1, 0, 1, 0], 5));
    assert_eq!(json!([result["toolCalls"][1]["turn"], result["messages"].as_array().unwrap().len()]), json!([1, 10]));

    let shown = project.evalgate("show latest --case a").exits(0).stdout;
    let places = [
        r#"call    lookup({"id":7})"#,
        "result  order 7",
        "Pass      toolCalls (turn 1)",
        r#"call    lookup({"id":8})"#,
        "Fail      toolCalls (turn 2)",
        "user      Thanks.",
    ];
    assert!(places.map(|line| shown.find(line).unwrap_or_else(|| panic!("no {line} in {shown}"))).is_sorted());
    assert!(project.read("report.html").contains("<div class=\"call\"><code>lookup({&quot;id&quot;:8})"));

    project.write(
        "suite.yaml",
        &project
            .read("suite.yaml")
            .replace("\"exact\"", "\"includes\", \"arguments\": \"ignore\"")
            .replace(r#","arguments":{"id":7}"#, ""),
    );
    project.evalgate("regrade latest suite.yaml").exits(0);
    project.write("suite.yaml", &project.read("suite.yaml").replace("Thanks.", "Bye."));
    project.evalgate("regrade latest suite.yaml").exits(3).says("has changed since it was answered");
    assert_eq!(model.calls(), 5);
}

#[test]
fn a_leak_in_the_first_turn_fails_a_ban() {
    let case = "dataset: [{turns: [{input: The code is 1234.}, {input: Goodbye.}]}]";
    for (evaluator, code) in [
        ("not: true", 1),
        ("not: true, scope: last", 0),
        ("scope: any", 0),
        ("scope: every", 1),
        ("", 1),
        ("not: true, scope: any", 2),
    ] {
        let evaluators = format!("evaluators: [{{type: contains, value: '1234', {evaluator}}}]");
        Project::new(&[PARROT, case, &evaluators]).evalgate("run suite.yaml").exits(code);
    }
}

/// Its user says `more` as often as the last word of the instructions says, and then stops. Its assistant counts turns.
fn cast(is_stuck: Arc<AtomicBool>) -> Fake {
    Fake::start(move |request| match (request.model(), request.turns().len()) {
        _ if is_stuck.load(Ordering::SeqCst) && request.number >= 60 => Reply::hang(),
        ("user", _) => match request.system().rsplit(' ').next().unwrap().parse::<usize>() {
            Ok(wanted) if request.replies() < wanted => Reply::chat("more"),
            Ok(_) => Reply::chat("Thanks! ###STOP###"),
            Err(_) => Reply::error(400, "no"),
        },
        _ => Reply::chat(&format!("reply {}", request.replies() + 1)),
    })
}

fn simulated(model: &Fake, cases: Value, more: &str) -> Project {
    let dataset = format!("dataset: {cases}");
    let prices = "prices: {fake/m: {input: 1, output: 1}, fake/user: {input: 1000, output: 1000}}";
    Project::new(&[&connection(model, ""), ASK, &dataset, ALWAYS, "simulator: {model: fake/user}", prices, more])
}

fn user(instructions: &str) -> Value {
    json!({"simulatedUser": {"instructions": instructions, "maxTurns": 3}})
}

#[test]
fn a_simulated_user_ends_the_conversation_and_is_counted_apart() {
    let model = cast(Arc::default());
    let project = simulated(&model, json!(["Ask 3", "Ask 4", "Ask 0", "Break down"].map(user)), "");
    project.evalgate("run suite.yaml --dry-run").exits(0).says("fake/user");
    let report = project.report("", 1);
    assert_eq!(json!(column(&report, "endedBy")), json!(["user", "maxTurns", null, null]));
    assert_eq!(column(&report, "result"), ["Pass", "Fail", "Error", "Error"]);
    let variant = &report["variants"][0];
    assert_eq!(json!([variant["usage"]["calls"], variant["simulatorUsage"]["calls"]]), json!([6, 9]));
    assert!(model.requests().iter().all(|it| it.model() == "user" || !it.text.contains("STOP")));

    project.write("suite.yaml", &project.read("suite.yaml").replace("simulator: {model: fake/user}", ""));
    project.evalgate("run suite.yaml").exits(2).says("add `simulator");
}

#[test]
fn simulated_users_count_against_the_cap_on_cost() {
    let model = cast(Arc::default());
    let cases = json!(vec![user("Ask 1"); 20]);
    let report = simulated(&model, cases, "maxCostUsd: 0.1").report("--concurrency 1", 3);
    mentions(&report["stopReason"], "maxCostUsd");
    assert!(counts(&report)[1] <= 4, "{report}");
}

#[test]
fn a_run_of_conversations_that_is_killed_half_way_resumes_with_exact_totals() {
    let is_stuck = Arc::new(AtomicBool::new(true));
    let model = cast(is_stuck.clone());
    let cases: Value = (0..10).map(|number| user(&format!("As customer {number}, ask {}", 2 + number % 3))).collect();
    let project = simulated(&model, cases, "repeats: 2");
    let mut child = project.spawn("run suite.yaml --concurrency 3");
    wait_until(|| model.calls() == 63);
    child.kill().unwrap();
    child.wait().unwrap();
    let stored = column(&project.evalgate("show latest --json").json(), "result").len();
    assert!((1..20).contains(&stored), "{stored}");
    is_stuck.store(false, Ordering::SeqCst);
    let [resumed, whole] = ["--resume", ""].map(|flags| project.report(flags, 1));
    for part in ["cases", "scores", "usage", "simulatorUsage", "reliability"] {
        assert_eq!(resumed["variants"][0][part], whole["variants"][0][part], "{part}");
    }
    assert_eq!((counts(&resumed), column(&resumed, "messages")), ([10, 7, 3, 0], column(&whole, "messages")));
}
