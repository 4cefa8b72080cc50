//! Verdicts and exit codes.

use evalgate_testkit::{Fake, Reply};
use serde_json::json;

use crate::project::*;

#[test]
fn errors_stay_in_the_denominator() {
    let fake =
        Fake::start(
            |request| if request.prompt() > "q2" { Reply::error(400, "no") } else { Reply::chat(request.prompt()) },
        );
    let project = Project::new(&[&connection(&fake, ""), ASK, FROM_FILE, CONTAINS, "gate: {threshold: 75}"])
        .with_cases(&numbered(4));
    assert_eq!(counts(&project.report("", 3)), [4, 2, 0, 2]);
    project.evalgate("show latest").says("2/4 passed").says("2 errors").says("UNDECIDED");
}

#[test]
fn a_crashed_target_never_passes_a_negative_check() {
    let fake = Fake::start(|_| Reply::text(500, "boom"));
    let flow = format!("flow: {{steps: [{{http: {{url: '{}'}}}}]}}", fake.url);
    let checks = "evaluators: [{type: text, operator: DoesNotContainAny, value: rude}, {type: contains, not: true}]";
    let report = Project::new(&[&flow, FROM_FILE, checks]).with_cases(&numbered(1)).report("", 3);
    assert_eq!(report["variants"][0]["scores"], json!({"total": 2, "passed": 0, "failed": 0, "errored": 2}));
    assert_eq!(
        [&report["results"][0]["error"], &report["results"][0]["errorStage"]],
        ["HTTP 500 Internal Server Error: boom", "http"]
    );
}

#[test]
fn variants_are_not_pooled() {
    let flows = "flows: {good: {steps: [{reply: {text: '{{ input }}'}}]}, weak: {steps: [{reply: {text: \"{{ input | replace('q7', 'no') }}\"}}]}}";
    let report =
        Project::new(&[flows, FROM_FILE, CONTAINS, "gate: {threshold: 92}"]).with_cases(&numbered(10)).report("", 1);
    assert_eq!([&report["variants"][0]["verdict"], &report["variants"][1]["verdict"]], ["passed", "failed"]);
    assert_eq!(column(&report, "variant")[..4], ["good", "weak", "good", "weak"]);
    assert_eq!(report["variants"][1]["againstFirst"]["flips"][0]["input"], "q7");
}

#[test]
fn a_required_evaluator_shuts_the_gate_and_is_named() {
    let checks = "evaluators: [{name: No swearing, type: contains, value: darn, not: true, required: true}]";
    let cases = format!("id,input\nrude-one,darn\n{}", (1..=9).map(|id| format!("{id},fine\n")).collect::<String>());
    let project = Project::new(&[PARROT, FROM_FILE, checks, "gate: {threshold: 85}"]).with_cases(&cases);
    project.evalgate("run suite.yaml").exits(1).says("9/10 passed").says("`No swearing` failed on case rude-one");
}

#[test]
fn the_gate_counts_cases_or_scores() {
    let checks = "evaluators: [{type: contains}, {type: exact, value: q1}]";
    let project = Project::new(&[PARROT, FROM_FILE, checks, "gate: {threshold: 75}"]).with_cases(&numbered(2));
    project.report("", 1);
    project.suite(&[PARROT, FROM_FILE, checks, "gate: {threshold: 75, count: scores}"]).report("", 0);
}

#[test]
fn a_case_with_no_evaluator_or_no_input_is_no_pass() {
    let cases = "dataset: [{input: a, evaluators: [{type: exact, value: a}]}, {input: b}, {expected: c}, {input: ' '}]";
    let report = Project::new(&[PARROT, cases]).report("", 3);
    assert_eq!(counts(&report), [3, 1, 0, 2]);
    assert_eq!(column(&report, "result"), ["Pass", "Unscored", "Error"]);
}

#[test]
fn every_repeat_is_kept_and_mixed_ones_are_flaky() {
    let fake = Fake::start(|request| Reply::chat(if request.number % 3 == 1 { "no" } else { "q1" }));
    let lines = [&connection(&fake, ""), ASK, FROM_FILE, CONTAINS, "repeats: 3", "caseThreshold: 0.6"];
    let project = Project::new(&lines[..5]).with_cases(&numbered(1));
    let report = project.report("--csv out.csv --html out.html", 1);
    assert_eq!((column(&report, "repeat"), counts(&report)), (vec![json!(0), json!(1), json!(2)], [1, 0, 1, 0]));
    assert_eq!([&report["variants"][0]["flaky"], &report["results"][0]["flaky"]], [&json!(1), &json!(true)]);
    assert_eq!(
        (project.read("out.csv").lines().count(), project.read("out.html").matches("class=\"answer\"").count()),
        (4, 3)
    );
    assert_eq!(counts(&project.suite(&lines).report("", 0)), [1, 1, 0, 0]);
}
