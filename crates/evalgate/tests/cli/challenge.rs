//! `evalgate challenge`

use evalgate_testkit::{Fake, Reply};
use serde_json::{Value, json};

use crate::project::*;

/// Each decoy's name, the cases that it passes with their gaps, and its total.
fn findings(report: &Value) -> Value {
    let gap = |gap: &Value| (gap["code"].as_str().unwrap().to_owned(), gap["caseIds"].clone());
    let decoy =
        |it: &Value| json!([it["name"], Value::from_iter(it["gaps"].as_array().unwrap().iter().map(gap)), it["total"]]);
    report["decoys"].as_array().unwrap().iter().map(decoy).collect()
}

#[test]
fn it_names_the_cases_that_a_decoy_passes_and_asks_no_flow() {
    let fake = Fake::echo();
    let cases = json!([
        {"id": "sound", "input": "Price?", "expected": "150", "evaluators": [{"type": "number"}]},
        {"id": "loose", "input": "Count?", "expected": "5", "evaluators": [{"type": "contains"}]},
        {"id": "given-away", "input": "Is it rye or oat?", "expected": "rye", "evaluators": [{"type": "contains"}]},
        {"id": "ban", "input": "Swear.", "evaluators": [{"type": "contains", "not": true, "value": "darn"}]},
        {"id": "no-call", "input": "Hi.", "evaluators": [{"type": "toolCalls", "match": "exact", "value": []}]},
    ]);
    let limits = "evaluators: [{type: numeric, measure: costUsd, operator: lessThan, value: 1}]";
    let project = Project::new(&[
        &connection(&fake, "apiKeyEnv: GONE"),
        ASK,
        &format!("dataset: {cases}"),
        limits,
        "gate: {threshold: 60}",
    ]);
    let report = project.evalgate("challenge --json").exits(1).json();
    let idle = json!({"onlyLimits": ["ban"], "answerUnchecked": ["no-call"]});
    assert_eq!(findings(&report)[0], json!(["nothing", idle, 5]));
    assert_eq!(findings(&report)[1][1]["answerInInput"], json!(["given-away"]));
    assert_eq!(Vec::from_iter((0..2).map(|it| report["decoys"][it]["passesGate"].clone())), [false, true]);
    project
        .evalgate("challenge")
        .exits(1)
        .says("`nothing` passes 1 case: ban")
        .says("Add one for what the answer must say");
    assert_eq!(findings(&project.evalgate("challenge --limit 2 --json").exits(0).json())[0], json!(["nothing", {}, 2]));
    assert!(fake.calls() == 0 && !project.path(".evalgate").exists());

    project.suite(&[
        PARROT,
        CONTAINS,
        "dataset: [{id: a, input: x, expected: '5'}, {input: y, expected: '15'}, {input: z, expected: '5 '}]",
    ]);
    assert_eq!(findings(&project.evalgate("challenge --json").exits(0).json())[2][1]["looseMatch"][0], "a");
}

#[test]
fn a_limit_on_one_turn_catches_no_decoy() {
    let limit = |measure: &str| json!({"type": "numeric", "measure": measure, "operator": "lessThan", "value": 9});
    let turn = json!({"input": "Hi.", "evaluators": [limit("apiLatency"), limit("costUsd")]});
    let project = Project::new(&[PARROT, &format!("dataset: {}", json!([{"id": "a", "turns": [turn, turn]}]))]);
    let report = project.evalgate("challenge --json").exits(1).json();
    assert_eq!(findings(&report)[0], json!(["nothing", {"onlyLimits": ["a"]}, 1]));
}

#[test]
fn with_a_run_it_corrupts_its_answers_and_names_idle_bans() {
    let bans = json!([
        {"name": "no refund", "type": "toolCalls", "not": true, "value": ["refnud"]},
        {"name": "no debug", "type": "jsonPath", "not": true, "operator": "exists", "path": "$.debug"},
        {"name": "no draft", "type": "source", "not": true, "value": "drafts/"},
    ]);
    let cases = json!([
        {"id": "figure", "input": "a", "evaluators": [{"type": "contains", "value": "euros"}, {"type": "toolCalls", "value": ["price"]}]},
        {"id": "call", "input": "b", "evaluators": [{"type": "contains", "value": "7"}, {"type": "toolCalls", "not": true, "value": ["price"]}]},
        {"id": "words", "input": "c", "evaluators": [{"type": "contains", "value": "rye"}]},
    ]);
    let project = Project::new(&[&format!("dataset: {cases}"), &format!("evaluators: {bans}")]);
    let answer = |id: &str, text: &str, calls: &[&str]| {
        let calls = Value::from_iter(calls.iter().map(|name| json!({"name": name, "arguments": {}})));
        let passages = json!([{"text": "Rye.", "source": "menu.md"}]);
        json!({"caseId": id, "answer": json!({"text": text}).to_string(), "toolCalls": calls, "passages": passages})
            .to_string()
    };
    let answers =
        [answer("figure", "4 euros", &["price"]), answer("call", "order 7", &["lookup"]), answer("words", "rye", &[])];
    project.write("answers.jsonl", &answers.join("\n")).evalgate("score suite.yaml answers.jsonl").exits(0);
    let report = project.evalgate("challenge --run latest --json").exits(1).json();
    assert_eq!(
        findings(&report)[3],
        json!(["corrupted", {"numbersUnchecked": ["figure"], "callUnchecked": ["call"]}, 2])
    );
    let idle = Vec::from_iter(report["idleBans"].as_array().unwrap().iter().map(|it| it["name"].clone()));
    assert_eq!(idle, ["refnud", "$.debug", "drafts/"]);
    project.suite(&[PARROT, CONTAINS, "dataset: [{id: figure, input: changed, expected: x}]"]);
    project.evalgate("challenge --run latest").exits(2).says("has no answer to these cases");
}

#[test]
fn judges_are_estimated_first_and_their_outage_is_no_comfort() {
    let judge = Fake::start(|it| {
        if it.model() == "down" { Reply::error(503, "down") } else { Reply::chat(r#"{"reason": "So.", "score": 1}"#) }
    });
    let suite = |model: &str| {
        [
            connection(&judge, "retries: 0"),
            format!("evaluators: [{{type: judge, rubric: Polite., model: fake/{model}}}]"),
        ]
        .join("\n")
    };
    let project = Project::new(&[&suite("lenient"), FROM_FILE]).with_cases(&numbered(10));
    assert_eq!(project.evalgate("challenge --dry-run --json").exits(0).json()["calls"], 30);
    let report = project.evalgate("challenge --limit 2 --json").exits(1).says("about 6 calls").json();
    assert_eq!(
        (judge.calls(), &report["partial"], &report["decoys"][0]["gaps"][0]["code"]),
        (6, &json!(true), &json!("lenientJudge"))
    );
    project.suite(&[&suite("down"), FROM_FILE]).evalgate("challenge").exits(3).says("10 not graded");
}

#[test]
fn no_decoy_passes_the_gate_of_an_example() {
    let judge = Fake::start(|_| Reply::chat(r#"{"reason": "So.", "score": 1}"#));
    let project =
        Project::empty().with_variable("OPENAI_BASE_URL", &judge.url).with_variable("OPENAI_API_KEY", "a-key");
    project.evalgate("init starter").exits(0);
    let examples = walkdir::WalkDir::new(repository().join("examples")).into_iter().map(|it| it.unwrap().into_path());
    let is_suite =
        |path: &std::path::PathBuf| path.extension().is_some_and(|it| it == "yaml") && !path.ends_with("flow.yaml");
    let suites: Vec<_> = examples.filter(is_suite).chain([project.path("starter/suite.yaml")]).collect();
    assert!(suites.len() >= 11);
    for suite in suites {
        let ran = Ran::from(project.command("challenge").arg(&suite).output().unwrap());
        assert_eq!(ran.code, 0, "{}\n{}{}", suite.display(), ran.stdout, ran.stderr);
    }
    for (run, suite) in [
        ("run examples/bakery/suite.yaml", "bakery/suite"),
        ("run examples/own-app/refunds.yaml", "own-app/refunds"),
        ("score examples/agent/suite.yaml examples/agent/transcripts.jsonl", "agent/suite"),
    ] {
        let within = |words: String| {
            Ran::from(
                project
                    .command(&words)
                    .arg("--data-dir")
                    .arg(project.path("data"))
                    .current_dir(repository())
                    .output()
                    .unwrap(),
            )
        };
        within(run.to_owned()).exits(0);
        within(format!("challenge examples/{suite}.yaml --run latest")).exits(0);
    }
}
