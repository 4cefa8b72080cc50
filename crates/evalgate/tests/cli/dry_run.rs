//! `--dry-run`

use evalgate_testkit::Fake;
use serde_json::{Value, json};

use crate::assistant::{assistant, sound};
use crate::project::*;
use crate::served::Served;

fn figures(estimate: &Value) -> Value {
    json!([estimate["calls"], estimate["inputTokens"], estimate["outputTokens"]])
}

#[test]
fn guesses_with_no_key_and_then_learns_from_a_run() {
    let fake = Fake::echo();
    let prices = "prices: {fake/m: {input: 1000, output: 2000}, fake/dear: {input: 10000, output: 20000}}";
    let keyed = connection(&fake, "apiKeyEnv: KEY");
    let mut project = Project::new(&[&keyed, ASK, FROM_FILE, CONTAINS, prices]).with_cases(&numbered(20));
    project
        .evalgate("run suite.yaml --dry-run --junit junit.xml")
        .exits(0)
        .says("a rough guess")
        .says("about 20 calls");
    assert!(fake.calls() == 0 && !project.path(".evalgate").exists() && !project.path("junit.xml").exists());

    project.set_variable("KEY", "key");
    let run = project.report("", 0);
    let (estimate, usage) = (project.report("--dry-run", 0), &run["variants"][0]["usage"]);
    assert_eq!((figures(&estimate), &estimate["basedOn"]), (figures(usage), &json!([run["id"]])));
    assert!((estimate["costUsd"].as_f64().unwrap() - usage["costUsd"].as_f64().unwrap()).abs() < 1e-9);

    project
        .suite(&[&keyed, &ASK.replace("/m", "/dear"), FROM_FILE, CONTAINS, prices])
        .write("cases.csv", &numbered(50));
    project
        .evalgate("run suite.yaml --dry-run --repeats 2")
        .says("100 executions: about 100 calls, 1,500 tokens, $20.00.");
    project.suite(&[&keyed, &ASK.replace("/m", "/other"), FROM_FILE, CONTAINS]);
    assert_eq!((project.report("--dry-run", 0)["costUsd"].take(), fake.calls()), (Value::Null, 20));
}

#[test]
fn follows_the_routes_that_were_taken_and_counts_shared_steps_once() {
    for stage in ["", "compare: {stage: answer, models: [fake/a, fake/b]}"] {
        let fake = Fake::start(sound);
        let project = assistant(&fake, &[stage]);
        project.evalgate("run suite.yaml");
        // The knowledge is embedded in one call, which is not estimated.
        assert_eq!(project.report("--dry-run", 0)["calls"], fake.calls() - 1, "{stage}");
    }
}

#[test]
fn a_check_is_estimated_and_fails_fast_on_the_server() {
    let wrong = "flow: {steps: [{reply: {text: no}}]}";
    let mut project = Project::new(&["name: shop", wrong, FROM_FILE, CONTAINS]).with_cases(&numbered(200));
    let _served = Served::start(&mut project);
    project.evalgate("push suite.yaml").exits(0);
    project.evalgate("check suite.yaml --dry-run").exits(0).says("200 executions: no call to a model.");
    let report = project.evalgate("check suite.yaml --fail-fast --json").exits(1).json();
    assert!(report["stoppedEarly"] == true && counts(&report)[2] < 50, "{:?}", counts(&report));
}
