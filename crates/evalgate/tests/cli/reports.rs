//! Report files, fed with text that would break each of them.

use serde_json::json;

use crate::project::*;

const FLAGS: &str = "--junit out/r.xml --markdown r.md --csv r.csv --html r.html";
const HOSTILE: &str = "=cmd|' <script>&\"]]> `x` [a](b) @all\n\u{1b}[2J";

fn project() -> Project {
    let cases =
        json!([{"input": "ok", "expected": "ok"}, {"input": HOSTILE, "expected": "-other"}, {"input": "blank"}]);
    Project::new(&[PARROT, &format!("dataset: {cases}"), CONTAINS])
}

#[test]
fn text_stays_text_in_every_format() {
    let project = project();
    let ran = project.evalgate(&format!("run suite.yaml {FLAGS}")).exits(1);
    let [xml, markdown, csv, html] = ["out/r.xml", "r.md", "r.csv", "r.html"].map(|name| project.read(name));
    assert!(![&ran.stdout, &xml, &markdown].iter().any(|text| text.contains('\u{1b}')));
    assert!(![&xml, &markdown, &html].iter().any(|text| text.contains("<script")));
    assert!(xml.contains(r#"tests="3" failures="1" errors="1""#));
    assert_eq!(["<testcase ", "<failure ", "<error "].map(|tag| xml.matches(tag).count()), [3, 1, 1]);
    let row = markdown.lines().find(|line| line.starts_with("| Fail")).unwrap();
    assert!(row.matches('|').count() == 6 && !row.contains(['`', '[', '@']), "{row}");
    assert!(csv.contains("\"'=cmd|") && csv.contains("\"'-other\"") && !csv.contains("\"=cmd"));
    assert!(!html.contains("src=") && !html.contains("href="));

    project.evalgate(&format!("show latest {FLAGS}")).exits(0);
    assert_eq!(["out/r.xml", "r.md", "r.csv", "r.html"].map(|name| project.read(name)), [xml, markdown, csv, html]);
}

#[test]
fn markdown_fits_a_comment_however_many_cases_fail() {
    let cases = format!("input,expected\n{}", format!("{},x\n", "*".repeat(500)).repeat(300));
    let project = Project::new(&[PARROT, FROM_FILE, CONTAINS]).with_cases(&cases);
    project.evalgate("run suite.yaml --markdown r.md").exits(1).says("and 290 more");
    assert!(project.read("r.md").len() < 65_536 && project.read("r.md").contains("And 280 more."));
}

#[test]
fn a_report_never_overwrites_an_input_and_its_path_is_checked_first() {
    let project = Project::new(&[PARROT, FROM_FILE, CONTAINS]).with_cases(&numbered(1));
    project.evalgate("run suite.yaml --csv ./cases.csv").exits(2).says("would overwrite");
    project.evalgate("run suite.yaml --html cases.csv/r.html").exits(2).says("cannot be written");
    assert_eq!(project.read("cases.csv"), numbered(1));
    project.evalgate("runs").says("no runs");
}

#[test]
fn a_refused_run_leaves_no_earlier_report_and_show_spares_a_dataset() {
    let project = Project::new(&[PARROT, FROM_FILE, CONTAINS]).with_cases(&numbered(1));
    project.report(FLAGS, 0);
    project.evalgate("show latest --csv cases.csv").exits(2).says("would overwrite");
    project.suite(&["evalutors: []"]).report(FLAGS, 2);
    assert_eq!(["out/r.xml", "r.md", "r.csv", "r.html"].map(|name| project.read(name)).concat(), "");
}

#[test]
fn a_report_never_replaces_or_joins_what_the_suite_reads() {
    let lookup = "flow: {knowledge: docs, steps: [retrieve: {}, reply: {text: '{{ passages[0].text }}'}]}";
    let project = Project::new(&[lookup, FROM_FILE, CONTAINS]).with_cases("input,expected\nopen?,at 8\n");
    project.write("docs/hours.md", "We open at 8.");
    for flag in ["--markdown docs/hours.md", "--markdown docs/new/report.md", "--html ./docs/../docs/report.html"] {
        project.evalgate(&format!("run suite.yaml {flag}")).exits(2).says("in the knowledge folder");
    }
    assert_eq!(std::fs::read_dir(project.path("docs")).unwrap().count(), 1);
    let report = project.report("--junit docs/junit.xml --html docs/.out/report.html --csv old.csv", 0);
    project.write("base.json", &report.to_string());
    project.evalgate("run suite.yaml --baseline base.json --markdown base.json").exits(2).says("would overwrite");
    let rows = project.read("old.csv");
    for evaluators in [CONTAINS, "evaluators: [{type: contians}]"] {
        project.suite(&[lookup, "dataset: old.csv", evaluators]).evalgate("run suite.yaml --csv old.csv").exits(2);
    }
    assert_eq!((project.read("old.csv"), project.read("docs/hours.md")), (rows, "We open at 8.".to_owned()));
}
