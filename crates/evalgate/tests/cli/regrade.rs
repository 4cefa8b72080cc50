//! `regrade`

use evalgate_testkit::Fake;
use serde_json::json;

use crate::project::*;

#[test]
fn scores_stored_answers_as_a_new_run_without_the_flow_or_its_key() {
    let fake = Fake::echo();
    let project =
        Project::new(&[&connection(&fake, ""), ASK, FROM_FILE, CONTAINS, "repeats: 2"]).with_cases(&numbered(3));
    let first = project.report("", 0);
    let keyless = connection(&fake, "apiKeyEnv: UNSET");
    project.write("other.yaml", &[&*keyless, ASK, FROM_FILE, "evaluators: [{type: exact, value: q2}]"].join("\n"));

    let regraded = project.evalgate("regrade latest other.yaml --json").exits(1).json();
    assert_eq!((counts(&regraded), fake.calls()), ([3, 1, 2, 0], 6));
    assert_eq!((&regraded["regradeOf"], column(&regraded, "output")), (&first["id"], column(&first, "output")));
    assert_eq!(regraded["variants"][0]["usage"]["calls"], 0);
    let id = first["id"].as_str().unwrap();
    assert_eq!(project.evalgate(&format!("show {id} --json")).json(), first);
    project.evalgate(&format!("compare {id} latest")).says("2 of 2 regressions began at the judge alone.");

    project.evalgate("regrade latest suite.yaml").exits(0).says("No flow was asked");
    assert_eq!(project.report("--baseline latest", 0)["variants"][0]["baseline"]["a"]["run"], first["id"]);
}

#[test]
fn takes_new_expected_outputs_and_never_passes_what_was_not_answered() {
    let breaking = "flow: {steps: [{reply: {text: \"{{ input if input != 'boom' else input.x.y }}\"}}]}";
    let project = Project::new(&[breaking, FROM_FILE, CONTAINS])
        .with_cases("id,input,expected\na,rye,wheat\nb,bun,bun\nc,boom,boom\n");
    let first = project.report("", 1);
    project.write("cases.csv", "id,input,expected\nd,new,new\na,rye,rye\nb,buns,bun\nc,boom,boom\n");
    let regraded = project.evalgate("regrade latest suite.yaml --json").exits(3).json();
    assert_eq!(json!(column(&regraded, "result")), json!(["Error", "Pass", "Error", "Error"]));
    let errors = column(&regraded, "error");
    mentions(&errors[0], "no answer to this case");
    mentions(&errors[2], "has changed since it was answered");
    assert_eq!(errors[3], first["results"][2]["error"]);
    assert_eq!(
        project.evalgate("regrade latest suite.yaml --retry-errors --json").exits(3).json()["id"],
        regraded["id"]
    );

    project.write("cases.csv", &numbered(2));
    project.evalgate("regrade latest suite.yaml").exits(2).says("asked none of the cases");
    project.evalgate("regrade latest suite.yaml --repeats 2").exits(2).says("leave --repeats out");
}

#[test]
fn a_conversation_whose_past_has_changed_has_no_answers_from_there_on() {
    let project = Project::new(&[PARROT, "dataset: cases.jsonl", CONTAINS, "conversation: true"]);
    let turns = |second: &str| {
        let turn = |id: &str, more: &str| format!(r#"{{"id": "{id}", "expected": "q", {more}}}"#);
        [turn("1", r#""input": "q""#), turn("2", second), turn("3", r#""input": "q""#)].join("\n")
    };
    project.write("cases.jsonl", &turns(r#""input": "q""#)).report("", 0);
    for changed in [r#""input": "q!""#, r#""input": "q", "history": [{"role": "user", "content": "Hello."}]"#] {
        let regraded = project.write("cases.jsonl", &turns(changed)).evalgate("regrade latest suite.yaml --json");
        assert_eq!(column(&regraded.exits(3).json(), "result"), ["Pass", "Error", "Error"]);
    }
}
