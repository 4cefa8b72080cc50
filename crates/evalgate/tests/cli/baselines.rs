//! A baseline, a retry or a resumed run never makes a result look better than it is.

use std::sync::atomic::{AtomicBool, Ordering};

use evalgate_testkit::{Fake, Reply};
use serde_json::json;

use crate::project::*;

/// The flow answers with the column `say`, and breaks where that is `boom`.
const SAY: &str = "flow: {steps: [{reply: {text: \"{{ say if say != 'boom' else say.x.y }}\"}}]}";
const NO_REGRESSION: &str = "gate: {threshold: 0, noRegression: any}";

/// Each row is an id and what the flow says. The expected output is `yes`.
fn cases<'a>(rows: impl IntoIterator<Item = (usize, &'a str)>) -> String {
    rows.into_iter().fold("id,say,expected,input\n".to_owned(), |text, (id, say)| text + &format!("{id},{say},yes,q\n"))
}

/// A project whose `kept.json` is a run of these cases, and whose gate is now `noRegression`.
fn after(baseline: &str) -> Project {
    let project = Project::new(&[SAY, FROM_FILE, CONTAINS, "gate: {threshold: 0}"]).with_cases(baseline);
    project.write("kept.json", &project.report("", 0).to_string());
    project.suite(&[SAY, FROM_FILE, CONTAINS, NO_REGRESSION]);
    project
}

#[test]
fn errors_in_the_baseline_leave_the_cases_that_fail_now_undecided() {
    let rows = |say| cases((0..10).map(|id| (id, if id == 0 { "yes" } else { say })));
    let project = after(&rows("boom"));
    for (say, code) in [("no", 3), ("boom", 3), ("yes", 0)] {
        let report = project.write("cases.csv", &rows(say)).report("--baseline kept.json", code);
        assert_eq!(report.to_string().contains("9 cases did not pass and may have regressed"), code == 3);
    }
}

#[test]
fn a_run_of_a_few_cases_does_not_become_the_baseline_of_them_all() {
    let project = after(&cases((0..20).map(|id| (id, "yes"))));
    let worse = cases((0..20).map(|id| (id, if id < 2 { "yes" } else { "no" })));
    project.write("cases.csv", &worse).report("--baseline latest", 1);
    project.write("cases.csv", &cases([(0, "yes"), (1, "yes")])).report("--baseline latest", 0);
    let again = project.write("cases.csv", &worse).report("--baseline latest", 1);
    assert_eq!(again["variants"][0]["baseline"]["pairs"]["regressed"], 18);
}

#[test]
fn a_failing_case_that_may_be_an_old_one_renamed_is_undecided() {
    let project = after(&cases([(0, "yes"), (1, "yes")]));
    let renamed = project.write("cases.csv", &cases([(0, "yes"), (7, "no")])).report("--baseline kept.json", 3);
    mentions(&renamed["variants"][0]["reasons"], "Give each case an `id`");
    project.write("cases.csv", &cases([(0, "yes"), (7, "yes")])).report("--baseline kept.json", 0);
    project.write("cases.csv", &cases([(0, "yes"), (1, "yes"), (7, "no")])).report("--baseline kept.json", 0);
    project.write("cases.csv", "id,say,expected,input\n0,yes,yes,q\n1,no,Yes,q\n").report("--baseline kept.json", 3);
}

#[test]
fn a_failed_report_as_the_baseline_gets_a_note() {
    let project = Project::new(&[SAY, FROM_FILE, CONTAINS]).with_cases(&cases([(0, "yes"), (1, "no")]));
    project.write("kept.json", &project.report("", 1).to_string()).suite(&[SAY, FROM_FILE, CONTAINS, NO_REGRESSION]);
    mentions(&project.report("--baseline kept.json", 0)["notes"], "The baseline did not pass");
}

#[test]
fn every_report_says_what_was_retried_and_an_unusable_reply_makes_its_case_flaky() {
    let fake = Fake::start(|request| Reply::chat(if request.number % 2 == 1 { "Oops" } else { "{\"q\": 1}" }));
    let flow = "flow: {steps: [generate: {model: fake/m, schema: {type: object}}]}";
    let project =
        Project::new(&[&connection(&fake, ""), flow, FROM_FILE, "evaluators: [type: json]", "concurrency: 1"]);
    let project = project.with_cases(&numbered(4));
    assert!(!project.evalgate("run suite.yaml").exits(3).stderr.contains("--retry-errors"));
    project.report("--retry-errors", 3);
    let report = project.report("--retry-errors --junit r.xml --markdown r.md --html r.html --csv r.csv", 0);
    assert_eq!([&report["variants"][0]["retried"], &report["variants"][0]["flaky"]], [3, 2]);
    assert_eq!(
        json!([column(&report, "retried"), column(&report, "flaky")]),
        json!([[null, 1, null, 2], [null, true, null, true]])
    );
    project.evalgate("show latest").says("2 flaky · 3 retried");
    for (file, words) in [
        ("r.xml", r#"name="retried" value="3""#),
        ("r.md", "3 retried"),
        ("r.html", "3 retried"),
        ("r.csv", r#""2","","suite""#),
    ] {
        assert!(project.read(file).contains(words), "{}", project.read(file));
    }
}

#[test]
fn an_outage_gets_the_hint_to_retry_and_is_not_flaky() {
    let fake = Fake::start(|request| if request.number == 0 { Reply::error(503, "down") } else { Reply::chat("q1") });
    let project = Project::new(&[&connection(&fake, "retries: 0"), ASK, FROM_FILE, CONTAINS]).with_cases(&numbered(1));
    project.evalgate("run suite.yaml").exits(3).says("--retry-errors");
    let variant = &project.report("--retry-errors", 0)["variants"][0];
    assert_eq!([&variant["retried"], &variant["flaky"]], [1, 0]);
}

/// The account runs out at the second request, and has credit again after it.
fn stopped_once(later_answer: &'static str) -> (Fake, Project) {
    let has_stopped = AtomicBool::new(false);
    let fake = Fake::start(move |request| match request.number {
        1 if !has_stopped.swap(true, Ordering::SeqCst) => Reply::error(429, "insufficient_quota"),
        2 => Reply::chat(later_answer),
        _ => Reply::chat(request.prompt()),
    });
    let project =
        Project::new(&[&connection(&fake, ""), ASK, FROM_FILE, CONTAINS, "concurrency: 1"]).with_cases(&numbered(2));
    project.report("", 3);
    (fake, project)
}

#[test]
fn resuming_says_that_a_run_is_old_and_never_passes_over_a_newer_failure() {
    let (_fake, project) = stopped_once("wrong");
    project.report("", 1);
    project.evalgate("run suite.yaml --resume").exits(2).says("has finished and did not pass");
    let (_fake, project) = stopped_once("q1");
    project.report("", 0);
    mentions(&project.report("--resume", 0)["notes"], "continues the older run");
}

#[test]
fn retrying_with_nothing_to_retry_says_so() {
    let project = Project::new(&[PARROT, FROM_FILE, CONTAINS]).with_cases(&numbered(1));
    project.report("", 0);
    project.evalgate("run suite.yaml --retry-errors").exits(0).says("nothing to retry");
}

#[test]
fn a_moved_project_keeps_its_runs() {
    let (_fake, project) = stopped_once("q2");
    let moved = Project::empty();
    for name in ["suite.yaml", "cases.csv", ".evalgate"] {
        std::fs::rename(project.path(name), moved.path(name)).unwrap();
    }
    let resumed = moved.report("--resume", 0);
    assert_eq!(moved.report("--baseline latest", 0)["variants"][0]["baseline"]["a"]["run"], resumed["id"]);
    std::fs::copy(moved.path("suite.yaml"), moved.path("other.yaml")).unwrap();
    moved.evalgate("run other.yaml --baseline latest").exits(2).says("no finished run");
}

#[test]
fn a_step_that_always_differs_is_not_blamed_first() {
    let fake = Fake::start(|request| Reply::text(200, format!("session-{}", request.number)));
    let flow = |answer: &str| {
        format!("flow: {{steps: [http: {{id: login, url: '{}'}}, reply: {{text: \"{answer}\"}}]}}", fake.url)
    };
    let project = Project::new(&[&flow("{{ input }}"), FROM_FILE, CONTAINS]).with_cases(&numbered(3));
    project.report("", 0);
    project.suite(&[&flow("{{ 'no' if input == 'q2' else input }}"), FROM_FILE, CONTAINS]);
    let flip = &project.report("--baseline latest", 1)["variants"][0]["baseline"]["flips"][0];
    assert_eq!([&flip["step"], &flip["stepB"]], ["reply", "no"]);
}
