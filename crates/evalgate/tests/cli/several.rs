//! Several suites in one command.

use evalgate_testkit::Fake;

use crate::project::*;

fn project() -> Project {
    let project = Project::empty();
    project.write("good.yaml", &[PARROT, CONTAINS, "dataset: [{input: a, expected: a, tags: x}]"].join("\n"));
    project.write(
        "bad.yaml",
        &[PARROT, CONTAINS, "dataset: [{input: a, expected: b}, {input: c, expected: c}]"].join("\n"),
    );
    project.write("blank.yaml", &[PARROT, CONTAINS, "dataset: [{input: a}]"].join("\n"));
    project
}

#[test]
fn the_worst_verdict_decides_and_each_file_covers_all() {
    let project = project();
    project.evalgate("run good.yaml blank.yaml").exits(3);
    let ran = project
        .evalgate("run bad.yaml blank.yaml good.yaml --json --junit r.xml --csv r.csv --html r.html --markdown r.md")
        .exits(1);
    let verdicts = Vec::from_iter(ran.json().as_array().unwrap().iter().map(|report| report["verdict"].clone()));
    assert_eq!(verdicts, ["failed", "undecided", "passed"]);
    let count = |file: &str, text: &str| project.read(file).matches(text).count();
    assert_eq!(count("r.xml", r#"<testsuites name="Evalgate" tests="4" failures="1" errors="1">"#), 1);
    assert_eq!([count("r.xml", "</testsuite>"), count("r.xml", "</testsuites>"), count("r.csv", "caseId")], [3, 1, 1]);
    assert_eq!(
        [count("r.html", "<title>Failed: 3 suites"), count("r.html", "</article>"), count("r.md", "Evalgate run")],
        [1, 3, 3]
    );
}

#[test]
fn no_suite_runs_unless_all_are_sound() {
    let (project, fake) = (project(), Fake::echo());
    project
        .write("asks.yaml", &[&connection(&fake, ""), ASK, CONTAINS, "dataset: [{input: a, expected: a}]"].join("\n"));
    project.write("keyless.yaml", &project.read("asks.yaml").replace("/v1',", "/v1', apiKeyEnv: GONE"));
    project.evalgate("run asks.yaml keyless.yaml").exits(2).says("GONE");
    project.evalgate("run asks.yaml good.yaml --baseline report.json").exits(2).says("--baseline latest");
    project.evalgate("run").exits(2).says("there is no suite.yaml here");
    assert_eq!(fake.calls(), 0);
}

#[test]
fn a_filter_skips_a_suite_with_no_such_case() {
    let ran = project().evalgate("run bad.yaml good.yaml --tag x --json").exits(0).says("bad.yaml is not run");
    assert_eq!(ran.json()[0]["name"], "good");
}
