//! Runs of a part of the cases.

use evalgate_testkit::{Fake, Reply};
use serde_json::{Value, json};

use crate::project::*;

const CASES: &str = "id,input,expected,tags\na,1,1,Safety\nb,2,no,\"safety, money\"\nc,3,3,money\nd,4,no,other\n";

fn project(more: &str) -> Project {
    Project::new(&[PARROT, FROM_FILE, CONTAINS, more]).with_cases(CASES)
}

fn asked(report: &Value) -> String {
    column(report, "caseId").iter().map(|id| id.as_str().unwrap()).collect()
}

#[test]
fn filters_choose_cases_and_the_exit_code_is_about_those() {
    let project = project("");
    for (flags, ids, code) in [
        ("--tag safety", "ab", 1),
        ("--tag money --tag other", "bcd", 1),
        ("--case c --case a", "ac", 0),
        ("--tag money --case c --case a", "c", 0),
        ("--tag money --limit 1", "b", 1),
    ] {
        let report = project.report(flags, code);
        assert_eq!((asked(&report), &report["partial"]), (ids.to_owned(), &json!(true)), "{flags}");
    }
    assert_eq!(project.report("--limit 9", 1).get("partial"), None);
    project.evalgate("run --tag money --dry-run").exits(0).says("2 executions");
    for (flags, said) in [
        ("--tag money --tag safty", "did you mean `safety`"),
        ("--case a --case e", "no enabled case has the id `e`"),
        ("--tag other --case a", "no case matches --tag other --case a"),
    ] {
        project.evalgate(&format!("run {flags}")).exits(2).says(said);
    }
}

#[test]
fn every_report_says_that_a_run_is_partial() {
    let project = project("");
    project
        .evalgate("run --case a --junit r.xml --markdown r.md --csv r.csv --html r.html")
        .exits(0)
        .says("PASSED (PARTIAL RUN)");
    for file in ["r.xml", "r.md", "r.html"] {
        assert!(project.read(file).contains("chose 1 of 4 cases"), "{file}");
    }
    let table = project.read("r.csv");
    assert!(table.contains("\"partial\"\n") && table.ends_with("\"true\"\n"), "{table}");
    project.evalgate("runs").exits(0).says("completed, partial");
}

#[test]
fn failed_goes_by_each_cases_latest_result() {
    let project = project("");
    project.evalgate("run --failed").exits(2).says("no earlier run");
    project.report("", 1);
    project.write("cases.csv", &CASES.replace("2,no", "2,2"));
    assert_eq!(asked(&project.report("--case a", 0)), "a");
    assert_eq!(asked(&project.report("--failed", 1)), "bd");
    project.write("cases.csv", &CASES.replace("2,no", "2,2").replace("4,no", "4,4"));
    assert_eq!(asked(&project.report("--failed", 0)), "d");
    project.evalgate("run --failed").exits(2).says("none of them failed");
}

#[test]
fn a_partial_run_hides_no_regression() {
    let project = project("gate: {threshold: 0}");
    let part = project.report("--case c", 0);
    project.evalgate("run --baseline latest").exits(2).says("no finished run of all its cases");
    let whole = project.report("", 0);
    project.write("part.json", &project.report("--case c", 0).to_string());
    project.suite(&[
        "flow: {steps: [reply: {text: '3'}]}",
        FROM_FILE,
        CONTAINS,
        "gate: {threshold: 0, noRegression: any}",
    ]);
    let report = project.report("--baseline latest", 1);
    assert_eq!(report["variants"][0]["baseline"]["a"]["run"], whole["id"]);
    for name in ["part.json", part["id"].as_str().unwrap()] {
        project.evalgate(&format!("run --baseline {name}")).exits(2).says("is a partial run");
    }
    // The cases that a filter leaves out were not removed.
    assert_eq!(project.report("--baseline latest --case c", 0)["variants"][0]["baseline"]["removed"], json!([]));
}

#[test]
fn a_rule_for_a_tag_that_was_left_out_leaves_the_verdict_undecided() {
    let project = project("gate: {threshold: 0, tags: {safety: 50}}");
    project.report("", 0);
    assert_eq!(project.report("--case c", 3)["variants"][0]["objections"][0]["code"], "tag");
}

#[test]
fn a_partial_run_is_continued_only_with_its_filters() {
    let is_down = std::sync::Arc::new(std::sync::atomic::AtomicBool::new(true));
    let outage = is_down.clone();
    let fake = Fake::start(move |it| {
        if outage.load(std::sync::atomic::Ordering::SeqCst) && it.prompt() == "q2" {
            Reply::error(503, "down")
        } else {
            Reply::chat(it.prompt())
        }
    });
    let project = Project::new(&[&connection(&fake, "retries: 0"), ASK, FROM_FILE, CONTAINS]).with_cases(&numbered(4));
    project.report("--limit 3", 3);
    project.evalgate("run --retry-errors").exits(2).says("repeat its filters");
    let failed = project.report("--failed", 3);
    is_down.store(false, std::sync::atomic::Ordering::SeqCst);
    let retried = project.report("--failed --retry-errors", 0);
    assert_eq!((&retried["id"], counts(&retried)), (&failed["id"], [1, 1, 0, 0]));
}

#[test]
fn only_the_end_of_a_conversation_can_be_left_out() {
    let project = project("conversation: true");
    project.evalgate("run --case c").exits(2).says("only --limit");
    assert_eq!(asked(&project.report("--limit 1", 0)), "a");
}

#[test]
fn a_retry_does_not_replay_a_pass_over_a_newer_partial_failure() {
    let cases = "dataset: [{id: a, input: a, expected: good}, {id: b, input: b, expected: good}]";
    let reading = "flow: {steps: [command: {run: [python3, -c, 'print(open(\"state\").read())']}]}";
    let project = Project::new(&[reading, CONTAINS, cases]);
    project.write("state", "good").evalgate("run").exits(0);
    project.write("state", "bad").evalgate("run --case a").exits(1);
    project.evalgate("run --retry-errors").exits(2).says("newer partial run");
}
