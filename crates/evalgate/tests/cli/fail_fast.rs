//! `run --fail-fast`

use evalgate_testkit::{Fake, Reply};
use serde_json::json;

use crate::project::*;

/// Gets every fortieth question wrong.
fn patchy() -> Fake {
    Fake::start(|request| {
        let is_wrong = request.prompt()[1..].parse::<u32>().unwrap() % 40 == 0;
        Reply::chat(if is_wrong { "no" } else { request.prompt() })
    })
}

#[test]
fn ten_failures_of_400_are_refused_again_within_20_calls() {
    let fake = patchy();
    let project = Project::new(&[&connection(&fake, ""), ASK, FROM_FILE, CONTAINS, "gate: {threshold: 98}"])
        .with_cases(&numbered(400));
    assert_eq!((counts(&project.report("", 1)), fake.calls()), ([400, 390, 10, 0], 400));

    let stopped = project.report("--fail-fast", 1);
    println!("refused after {} calls", fake.calls() - 400);
    assert!((409..=410).contains(&fake.calls()), "{}", fake.calls());
    let shown = json!([stopped["status"], stopped["stoppedEarly"], stopped["variants"][0]["interval"]]);
    assert_eq!(shown, json!(["cancelled", true, null]));
    project.evalgate("show latest").says("could no longer pass");
    project.evalgate("regrade latest suite.yaml").exits(2).says("finish it with --resume");

    let finished = project.report("--resume", 1);
    assert_eq!((counts(&finished), fake.calls(), &finished["id"]), ([400, 390, 10, 0], 800, &stopped["id"]));
    assert!(finished["variants"][0]["interval"].is_object() && finished["stopReason"].is_null());
}

#[test]
fn a_run_that_can_pass_asks_every_case_once() {
    let fake = patchy();
    let project = Project::new(&[&connection(&fake, ""), ASK, FROM_FILE, CONTAINS, "gate: {threshold: 95}"])
        .with_cases(&numbered(80));
    let (full, fast) = (project.report("", 0), project.report("--fail-fast", 0));
    assert_eq!((column(&fast, "caseId"), fake.calls()), (column(&full, "caseId"), 160));
    assert_eq!(fast["variants"][0]["interval"], full["variants"][0]["interval"]);
    let mut first: Vec<String> = fake.requests()[80..82].iter().map(|it| it.prompt().to_owned()).collect();
    first.sort();
    assert_eq!(first, ["q40", "q80"]);
}

#[test]
fn a_regression_stops_it_and_is_compared_without_a_test() {
    let project = Project::new(&[PARROT, FROM_FILE, CONTAINS]).with_cases(&numbered(200));
    project.write("kept.json", &project.report("", 0).to_string());
    let gate = "gate: {threshold: 0, noRegression: significant}";
    project.suite(&["flow: {steps: [{reply: {text: no}}]}", FROM_FILE, CONTAINS, gate]);
    let stopped = project.report("--fail-fast --baseline kept.json --concurrency 1", 1);
    assert!((6..=8).contains(&counts(&stopped)[2]), "{:?}", counts(&stopped));
    let compared = &stopped["variants"][0]["baseline"];
    assert_eq!(json!([compared["pValue"], compared["difference"]]), json!([null, null]));
    project.evalgate("compare kept.json latest").exits(0).says("no random sample");
}

#[test]
fn the_cases_that_it_never_reached_are_counted_and_not_listed() {
    let flows = "flows: {old: {steps: [reply: {text: no}]}, new: {steps: [reply: {text: never}]}}";
    let project = Project::new(&[flows, FROM_FILE, CONTAINS]).with_cases(&numbered(500));
    let stopped = project.report("--fail-fast --concurrency 1", 1);
    let [total, _, failed, _] = counts(&stopped);
    let listed = stopped["variants"][1]["againstFirst"]["errored"].as_array().unwrap();
    assert!(total == 500 && failed < 100 && listed.len() <= 1, "{failed} {listed:?}");
}
