//! A report replaces no file that a suite or the store uses.

use crate::project::*;

#[cfg(unix)]
#[test]
fn a_suites_files_and_the_store_survive_a_report_with_their_name() {
    let evaluators = "evaluators: [{type: command, run: [sh, check.sh]}]";
    let project = Project::new(&["flow: {steps: [command: {run: [sh, app.sh]}]}", FROM_FILE, evaluators]);
    let own = r#""[{""type"": ""command"", ""run"": [""sh"", ""own.sh""]}]""#;
    let project = project.with_cases(&format!("input,expected,evaluators\na,a,{own}\n"));
    project.write("own.sh", r#"echo '{"pass": true}'"#);
    std::fs::hard_link(project.path("cases.csv"), project.path("linked.xml")).unwrap();
    project.write("app.sh", "echo a").write("check.sh", r#"echo '{"pass": true}'"#).write("notes.md", "Old notes.");
    project.evalgate("run suite.yaml").exits(0);

    let used = ["suite.yaml", "cases.csv", "app.sh", "check.sh", "own.sh", "out/../cases.csv", "linked.xml"];
    let contents = || used[..5].iter().map(|name| project.read(name)).collect::<Vec<_>>();
    let before = contents();
    for command in ["run suite.yaml", "show latest"] {
        for file in used.into_iter().chain([".evalgate/evalgate.db", ".evalgate/evalgate.db-wal"]) {
            project.evalgate(&format!("{command} --junit {file}")).exits(2).says("would overwrite");
        }
    }
    assert_eq!(contents(), before);

    // With the suite gone, `show` cannot tell which files it used.
    std::fs::rename(project.path("suite.yaml"), project.path("moved.yaml")).unwrap();
    project.evalgate("show latest --markdown notes.md").exits(2).says("would overwrite");
    for _ in 0..2 {
        project.evalgate("show latest --markdown new.md").exits(0);
    }
    project.evalgate("run moved.yaml --markdown notes.md").exits(0);
}

#[test]
fn a_prompt_that_starts_like_a_report_is_not_emptied_as_a_stale_one() {
    let flow = "flow: {steps: [reply: {text: {file: prompt.md}}]}";
    let project = Project::new(&[flow, "dataset: [{input: a, expected: a}]", CONTAINS]);
    project.write("prompt.md", "## ✅ Shipping").evalgate("run suite.yaml --markdown prompt.md").exits(2);
    assert_eq!(project.read("prompt.md"), "## ✅ Shipping");
}

#[cfg(unix)]
#[test]
fn only_its_owner_can_read_a_new_store() {
    use std::os::unix::fs::PermissionsExt;

    let project = Project::new(&["flow: {steps: [reply: {text: a}]}", "dataset: [{input: a, expected: a}]", CONTAINS]);
    project.evalgate("run suite.yaml").exits(0);
    assert_eq!(project.path(".evalgate/evalgate.db").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}
