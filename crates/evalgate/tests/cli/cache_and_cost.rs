//! `--cache` and `maxCostUsd`.

use evalgate_testkit::{Fake, Reply};
use serde_json::json;

use crate::project::*;

/// Each call of the fake costs one dollar.
const PRICES: &str = "prices: {fake/m: {input: 100000, output: 0}}";

#[test]
fn a_cached_run_spends_nothing_and_says_so() {
    let fake = Fake::echo();
    let project = Project::new(&[&connection(&fake, ""), ASK, FROM_FILE, CONTAINS, PRICES]).with_cases(&numbered(2));
    assert_eq!(project.report("--cache", 0)["variants"][0]["usage"]["costUsd"], 2.0);
    let report = project.report("--cache", 0);
    assert_eq!(
        report["variants"][0]["usage"],
        json!({"inputTokens": 0, "outputTokens": 0, "costUsd": 0.0, "calls": 2, "cachedCalls": 2})
    );
    assert_eq!((column(&report, "cached"), fake.calls()), (vec![json!(true); 2], 2));
    project.evalgate("show latest").says("$0, 2 of 2 calls cached");
    project.report("", 0);
    assert_eq!(fake.calls(), 4);
    let cheap = "evaluators: [{type: numeric, measure: costUsd, operator: lessThan, value: 0.5}]";
    project.suite(&[&connection(&fake, ""), ASK, FROM_FILE, cheap, PRICES]).report("--cache", 1);
}

#[test]
fn repeats_and_samples_never_share_a_reply() {
    let fake = Fake::start(|request| {
        Reply::chat(if request.json["model"] == "m" { "q1" } else { r#"{"reason": "", "score": 1}"# })
    });
    let checks = "evaluators: [{type: judge, rubric: Kind., model: fake/j, samples: 3}]";
    let project = Project::new(&[&connection(&fake, ""), ASK, FROM_FILE, checks, "repeats: 2", "concurrency: 1"])
        .with_cases(&numbered(1));
    for _ in 0..2 {
        project.report("--cache", 0);
        assert_eq!(fake.calls(), 2 + 2 * 3);
    }
}

#[test]
fn errors_and_http_steps_are_never_cached() {
    let fake = Fake::start(|request| match request.number {
        0 => Reply::error(400, "no"),
        1 => Reply::chat(""),
        _ => Reply::chat("q1"),
    });
    let project = Project::new(&[&connection(&fake, ""), ASK, FROM_FILE, CONTAINS]).with_cases(&numbered(1));
    [3, 3, 0, 0].into_iter().for_each(|code| drop(project.report("--cache", code)));
    assert_eq!(fake.calls(), 3);
    project.suite(&[&format!("flow: {{steps: [{{http: {{url: '{}'}}}}]}}", fake.url), FROM_FILE, CONTAINS]);
    [0, 0].into_iter().for_each(|code| drop(project.report("--cache", code)));
    assert_eq!(fake.calls(), 5);
}

#[test]
fn the_cost_cap_stops_a_run_that_a_higher_cap_finishes() {
    let fake = Fake::echo();
    let connection = connection(&fake, "");
    let project = Project::new(&[&connection, ASK, FROM_FILE, CONTAINS, "maxCostUsd: 5"]).with_cases(&numbered(20));
    project.evalgate("run suite.yaml").exits(2).says("fake/m has no price");
    project.suite(&[&connection, ASK, FROM_FILE, CONTAINS, "maxCostUsd: 5", PRICES]);
    for flags in ["", "--resume"] {
        let report = project.report(flags, 3);
        assert_eq!((counts(&report), fake.calls()), ([20, 5, 0, 0], 5));
        mentions(&report["stopReason"], "maxCostUsd");
    }
    let report =
        project.suite(&[&connection, ASK, FROM_FILE, CONTAINS, "maxCostUsd: 20", PRICES]).report("--resume", 0);
    assert_eq!((&report["stopReason"], fake.calls()), (&json!(null), 20));
}

#[test]
fn a_cap_that_cannot_be_kept_stops_the_run() {
    let fake =
        Fake::start(|_| Reply::json(json!({"choices": [{"message": {"content": "q"}, "finish_reason": "stop"}]})));
    let project = Project::new(&[
        &connection(&fake, ""),
        ASK,
        FROM_FILE,
        "evaluators: [{type: exact, value: q}]",
        "maxCostUsd: 5",
        PRICES,
    ]);
    mentions(&project.with_cases(&numbered(20)).report("", 3)["stopReason"], "did not report its tokens");
}

#[test]
fn one_unknown_cost_does_not_make_a_resumed_run_forget_the_others() {
    let silent = json!({"choices": [{"message": {"content": "q"}, "finish_reason": "stop"}]});
    let fake = Fake::start(move |it| if it.number == 0 { Reply::json(silent.clone()) } else { Reply::chat("q") });
    let project = Project::new(&[&connection(&fake, ""), ASK, FROM_FILE, CONTAINS, "maxCostUsd: 3", PRICES]);
    let project = project.with_cases(&numbered(20));
    for (flags, calls) in [("", 1), ("--resume", 4), ("--resume", 4)] {
        project.report(flags, 1);
        assert_eq!(fake.calls(), calls);
    }
}

#[test]
fn a_cap_does_not_make_a_free_model_take_turns() {
    let fake = Fake::start(|it| if it.number == 0 { Reply::chat("q") } else { Reply::hang() });
    let free = "prices: {fake/m: {input: 0, output: 0}}";
    let project = Project::new(&[&connection(&fake, ""), ASK, FROM_FILE, CONTAINS, "maxCostUsd: 3", free]);
    let project = project.with_cases(&numbered(5));
    let mut run = project.spawn("run suite.yaml");
    wait_until(|| fake.calls() == 5);
    assert!(run.try_wait().unwrap().is_none());
    run.kill().and_then(|()| run.wait()).unwrap();
}

#[test]
fn a_pass_on_cost_is_not_continued_under_other_prices() {
    let (fake, cheap) = (Fake::echo(), "evaluators: [{type: numeric, measure: costUsd, operator: lessThan, value: 2}]");
    let project = Project::new(&[&connection(&fake, ""), ASK, FROM_FILE, cheap, PRICES]).with_cases(&numbered(1));
    project.report("", 0);
    project.write("suite.yaml", &project.read("suite.yaml").replace("100000", "900000"));
    project.evalgate("run suite.yaml --retry-errors").exits(2).says("the prices changed");
}
