//! `compare`, `--baseline` and `noRegression`.

use serde_json::json;

use crate::project::*;

/// The flow answers with the column `say`, and breaks where that is `boom`.
const SAY: &str = "flow: {steps: [{reply: {text: \"{{ say if say != 'boom' else say.x.y }}\"}}]}";

fn cases(rows: &[&str]) -> String {
    rows.iter().fold("id,say,expected,input\n".to_owned(), |text, row| text + row + ",question\n")
}

#[test]
fn sorts_the_cases_alike_from_the_store_and_from_a_report() {
    let project = Project::new(&[SAY, FROM_FILE, CONTAINS]).with_cases(&cases(&[
        "a,yes,yes",
        "b,no,yes",
        "c,yes,yes",
        "e,yes,yes",
        "f,yes,yes",
    ]));
    let first = project.report("", 1);
    project
        .write("kept.json", &first.to_string())
        .write("cases.csv", &cases(&["b,yes,yes", "a,no,yes", "d,yes,yes", "e,yes,other", "f,boom,yes"]));
    let second = project.report("--baseline kept.json", 1);
    let compared =
        project.evalgate(&format!("compare {} latest --json", first["id"].as_str().unwrap())).exits(0).json();
    let lists = ["regressed", "fixed", "removed", "added", "changed", "errored"].map(|list| &compared[list]);
    assert_eq!(json!(lists), json!([["a"], ["b"], ["c"], ["d"], ["e"], ["f"]]));
    assert_eq!(
        json!([compared["verdict"], compared["pValue"], compared["difference"]["value"]]),
        json!(["undecided", 1.0, 0.0])
    );
    assert_eq!(json!([compared["flips"][0]["a"], compared["flips"][0]["b"]]), json!(["yes", "no"]));
    assert_eq!(second["variants"][0]["baseline"], compared);
    project.evalgate("compare kept.json latest").exits(0).says("before    yes").says("Added (1): d");
    project.evalgate("compare suite.yaml latest").exits(2).says("not a report");
}

#[test]
fn cases_are_paired_across_pages_in_any_order() {
    let csv = |rows: Vec<String>| cases(&rows.iter().map(String::as_str).collect::<Vec<_>>());
    let project = Project::new(&[SAY, FROM_FILE, CONTAINS])
        .with_cases(&csv((0..2100).map(|id| format!("{id},yes,yes")).collect()));
    let first = project.report("", 0);
    let row = |id| format!("{id},{},yes", if id % 2000 == 7 { "no" } else { "yes" });
    project.write("cases.csv", &csv((1..2101).rev().filter(|id| *id != 2090).map(row).collect())).report("", 1);
    project.write("kept.json", &first.to_string());
    for earlier in [first["id"].as_str().unwrap(), "kept.json"] {
        let compared = project.evalgate(&format!("compare {earlier} latest --json")).exits(0).json();
        let lists =
            json!([compared["regressed"], compared["removed"], compared["added"], compared["pairs"]["bothPass"]]);
        assert_eq!(lists, json!([["2007", "7"], ["0", "2090"], ["2100"], 2096]));
    }
}

#[test]
fn the_latest_baseline_of_no_regression_is_one_that_passed() {
    let project = Project::new(&[SAY, FROM_FILE, CONTAINS]).with_cases(&cases(&["a,yes,yes", "b,yes,yes"]));
    project.report("", 0);
    project.write("cases.csv", &cases(&["a,no,yes", "b,yes,yes"])).report("", 1);
    project
        .suite(&[SAY, FROM_FILE, CONTAINS, "gate: {threshold: 50, noRegression: any}"])
        .report("--baseline latest", 1);
}

#[test]
fn no_regression_needs_a_baseline_and_a_usable_pair() {
    let project = Project::new(&[SAY, FROM_FILE, CONTAINS]).with_cases(&cases(&["a,yes,yes", "b,yes,yes"]));
    project.write("kept.json", &project.report("", 0).to_string());
    for (rule, rows, code) in [
        ("any", ["a,yes,yes", "b,yes,yes"], 0),
        ("any", ["a,no,yes", "b,yes,yes"], 1),
        ("any", ["a,boom,yes", "b,yes,yes"], 3),
        ("any", ["x,yes,yes", "y,yes,yes"], 3),
        ("significant", ["a,no,yes", "b,yes,yes"], 0),
    ] {
        project
            .suite(&[SAY, FROM_FILE, CONTAINS, &format!("gate: {{threshold: 0, noRegression: {rule}}}")])
            .write("cases.csv", &cases(&rows));
        let report = project.report("--baseline kept.json", code);
        assert_eq!(project.evalgate("show latest --json").json()["verdict"], report["verdict"]);
    }
    project.evalgate("run suite.yaml").exits(2).says("suite.yaml:4: `noRegression` needs something to compare with");
}

#[test]
fn a_run_with_several_variants_is_compared_by_name() {
    let flows = "flows: {old: {steps: [{reply: {text: '{{ input }}'}}]}, new: {steps: [{reply: {text: nothing}}]}}";
    let project = Project::new(&[flows, FROM_FILE, CONTAINS]).with_cases(&numbered(6));
    project
        .evalgate("run suite.yaml")
        .exits(1)
        .says("new against old")
        .says("Worse: 6 regressed and 0 fixed, of 6 paired cases (p = 0.031)");
    project.evalgate("compare latest latest").exits(2).says("`old`, `new`");
    assert_eq!(project.evalgate("compare latest:new latest:old --json").json()["verdict"], "better");
}

#[test]
fn neither_a_failed_nor_an_unfinished_run_is_a_baseline_for_the_gate() {
    let project = Project::new(&[SAY, FROM_FILE, CONTAINS]).with_cases(&cases(&["a,yes,yes", "b,no,yes"]));
    let mut first = project.report("", 1);
    project
        .suite(&[SAY, FROM_FILE, CONTAINS, "gate: {threshold: 0, noRegression: any}"])
        .write("cases.csv", &cases(&["a,no,yes", "b,no,yes"]));
    for _ in 0..2 {
        assert_eq!(project.report("--baseline latest", 1)["variants"][0]["baseline"]["a"]["run"], first["id"]);
    }
    first["status"] = "interrupted".into();
    project
        .write("part.json", &first.to_string())
        .evalgate("run suite.yaml --baseline part.json")
        .exits(2)
        .says("unfinished");
}
