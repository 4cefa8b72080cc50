//! Runs that stop early, and finishing them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use evalgate_testkit::{Fake, Reply};
use serde_json::json;

use crate::project::*;

/// Answers `served` requests, and then hangs on `stuck` more before it answers again.
fn stalling(served: usize, stuck: usize) -> Fake {
    Fake::start(move |request| {
        if (served..served + stuck).contains(&request.number) { Reply::hang() } else { Reply::chat(request.prompt()) }
    })
}

fn project(fake: &Fake, cases: usize) -> Project {
    Project::new(&[&connection(fake, ""), ASK, FROM_FILE, CONTAINS]).with_cases(&numbered(cases))
}

fn stored_passes(project: &Project) -> u64 {
    project.evalgate("runs --json").json()[0]["variants"][0]["cases"]["passed"].as_u64().unwrap_or(0)
}

#[test]
fn a_killed_run_keeps_what_finished() {
    let fake = stalling(2, 1);
    let project = project(&fake, 5);
    let mut child = project.spawn("run suite.yaml --concurrency 1");
    wait_until(|| fake.calls() == 3 && stored_passes(&project) == 2);
    project.evalgate("run suite.yaml --resume").exits(2).says("another process");
    child.kill().unwrap();
    child.wait().unwrap();
    let killed = project.evalgate("show latest --json").json();
    assert_eq!(
        json!([killed["status"], killed["verdict"], killed["variants"][0]["interval"]]),
        json!(["interrupted", "undecided", null])
    );
    let resumed = project.report("--resume", 0);
    assert_eq!((&resumed["id"], counts(&resumed), fake.calls()), (&killed["id"], [5, 5, 0, 0], 6));
    project.evalgate("run suite.yaml --resume").exits(2).says("no unfinished run");
}

#[test]
fn a_run_killed_at_full_speed_repeats_few_calls() {
    let fake = Fake::start(|request| Reply::chat(request.prompt()).after(Duration::from_millis(10)));
    let project = project(&fake, 1000);
    let mut child = project.spawn("run suite.yaml");
    wait_until(|| fake.calls() >= 500);
    child.kill().unwrap();
    child.wait().unwrap();
    let report = project.report("--resume --concurrency 64", 0);
    assert_eq!((counts(&report), &report["variants"][0]["usage"]["inputTokens"]), ([1000, 1000, 0, 0], &json!(10_000)));
    assert_eq!(column(&report, "input"), (1..=1000).map(|number| format!("q{number}")).collect::<Vec<_>>());
    project.evalgate("show latest").says("(95% CI 99.6–100.0%)");
    println!("repeated calls: {}", fake.calls() - 1000);
    assert!(fake.calls() <= 1000 + 2 * 8);
}

#[cfg(unix)]
#[test]
fn ctrl_c_reports_the_run_as_undecided_even_above_the_mark() {
    let fake = stalling(3, 1);
    let project = project(&fake, 4);
    project.suite(&[&connection(&fake, ""), ASK, FROM_FILE, CONTAINS, "gate: {threshold: 50}"]);
    let child = project.spawn("run suite.yaml --junit out.xml");
    wait_until(|| fake.calls() == 4 && stored_passes(&project) == 3);
    std::process::Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    Ran::from(child.wait_with_output().unwrap()).exits(3).says("1 not run").says("--resume");
    assert!(project.read("out.xml").contains(r#"tests="4" failures="0" errors="1""#));
    project.report("--resume", 0);
}

#[test]
fn a_wrong_key_stops_its_variant_and_the_run_can_be_finished() {
    let fake = Fake::start(|request| match (request.json["model"].as_str(), request.header("authorization")) {
        (Some("m"), Some("Bearer wrong")) => {
            Reply::error(401, &format!("Incorrect API key (request {})", request.number))
        }
        _ => Reply::chat(request.prompt()),
    });
    let flows =
        "flows: {locked: {steps: [{generate: {model: fake/m}}]}, open: {steps: [{generate: {model: fake/free}}]}}";
    let project =
        Project::new(&[&connection(&fake, "apiKeyEnv: KEY"), flows, FROM_FILE, CONTAINS]).with_cases(&numbered(40));
    let project = project.with_variable("KEY", "wrong");
    let report = project.report("", 3);
    assert_eq!(
        (counts(&report), &report["variants"][1]["verdict"], fake.calls()),
        ([40, 0, 0, 10], &json!("passed"), 50)
    );
    mentions(&report["stopReason"], "Incorrect API key");
    let project = project.with_variable("KEY", "right");
    assert_eq!(counts(&project.report("--resume", 3)), [40, 30, 0, 10]);
    assert_eq!((counts(&project.report("--retry-errors", 0)), fake.calls()), ([40, 40, 0, 0], 90));
}

#[test]
fn quick_failures_do_not_stop_a_variant_whose_first_case_works() {
    let fake = Fake::start(|request| match request.prompt() {
        "q1" => Reply::chat("q1").after(Duration::from_millis(500)),
        _ => Reply::error(400, "too long"),
    });
    assert_eq!(counts(&project(&fake, 40).report("--concurrency 32", 3)), [40, 1, 0, 39]);
}

#[test]
fn an_exhausted_account_stops_the_run_at_once() {
    let billing = |code: &str| Reply::text(429, json!({"error": {"message": "Pay up", "code": code}}).to_string());
    for refusal in [
        Reply::error(429, "Pay up").header("retry-after", "86400"),
        billing("insufficient_quota"),
        billing("enforced_spend_limit_reached"),
    ] {
        let is_paid = Arc::new(AtomicBool::new(false));
        let paid = is_paid.clone();
        let fake = Fake::start(move |request| {
            if request.number < 2 || paid.load(Ordering::SeqCst) {
                Reply::chat(request.prompt())
            } else {
                refusal.clone()
            }
        });
        let project = project(&fake, 30);
        let report = project.report("--concurrency 1", 3);
        assert_eq!((counts(&report), &report["status"], fake.calls()), ([30, 2, 0, 0], &json!("interrupted"), 3));
        mentions(&report["stopReason"], "Pay up");
        is_paid.store(true, Ordering::SeqCst);
        assert_eq!(counts(&project.report("--resume", 0)), [30, 30, 0, 0]);
    }
}

#[test]
fn a_retry_never_replaces_a_fail() {
    let fake = Fake::start(|request| match request.number {
        0 => Reply::chat("wrong"),
        1 => Reply::error(400, "no"),
        _ => Reply::chat(request.prompt()),
    });
    let project = project(&fake, 2);
    project.report("--concurrency 1", 1);
    assert_eq!(column(&project.report("--retry-errors", 1), "result"), ["Fail", "Pass"]);
}

#[test]
fn a_run_continues_only_if_what_is_tested_is_the_same() {
    let fake = Fake::start(|_| Reply::error(400, "no"));
    let project = project(&fake, 1);
    project.report("", 3);
    let same = connection(&fake, "");
    for (lines, part) in [
        ([&same, &ASK.replace("/m", "/other"), FROM_FILE, CONTAINS, ""], "the flow"),
        ([&same.replace("/v1", "/v2"), ASK, FROM_FILE, CONTAINS, ""], "a connection"),
        ([&same, ASK, "dataset: [{input: q1, expected: other}]", CONTAINS, ""], "the dataset"),
        ([&same, ASK, FROM_FILE, "evaluators: [{type: exact}]", ""], "the evaluators"),
        ([&same, ASK, FROM_FILE, CONTAINS, "gate: {threshold: 0}"], "the gate"),
        ([&same, ASK, FROM_FILE, CONTAINS, "repeats: 2"], "the repeats"),
    ] {
        project.suite(&lines).evalgate("run suite.yaml --retry-errors").exits(2).says(&format!("as {part} changed"));
    }
    assert_eq!(fake.calls(), 1);
    project
        .suite(&[&connection(&fake, "retries: 0"), ASK, FROM_FILE, CONTAINS, "concurrency: 2"])
        .report("--retry-errors", 3);
}

#[test]
fn large_answers_come_back_whole_across_many_pages() {
    let fake = Fake::start(|request| Reply::chat(&format!("{} {}", request.prompt(), "x".repeat(100_000))));
    let outputs = column(&project(&fake, 60).report("", 0), "output");
    assert_eq!(outputs, (1..=60).map(|number| format!("q{number} {}", "x".repeat(100_000))).collect::<Vec<_>>());
}

#[test]
fn errors_that_never_mend_do_not_keep_others_from_being_retried() {
    let fake = Fake::start(|request| match request.prompt()[1..].parse().unwrap() {
        2..=13 => Reply::error(400, "too long"),
        14 if request.number < 14 => Reply::error(404, "not yet"),
        _ => Reply::chat(request.prompt()),
    });
    let project = project(&fake, 14);
    assert_eq!(counts(&project.report("--concurrency 1", 3)), [14, 1, 0, 13]);
    assert_eq!(counts(&project.report("--concurrency 1 --retry-errors", 3)), [14, 2, 0, 12]);
}
