//! What a run keeps of each case: its messages, its tree of spans, and the values and tags behind its totals.

use std::path::Path;

use evalgate_store::{DEFAULT_WORKSPACE, Store};
use evalgate_testkit::Fake;
use sea_orm::ConnectionTrait;
use serde_json::{Value, json};

use crate::assistant::*;
use crate::project::*;
use crate::served::Served;

#[test]
fn the_steps_of_a_route_are_its_children_and_begin_in_order() {
    let report = assistant(&Fake::start(sound), &["gate: {threshold: 80}"]).report("", 0);
    let steps = report["results"][0]["steps"].as_array().unwrap();
    let tree: Value = steps.iter().map(|step| json!([step["kind"], step["parent"]])).collect();
    assert_eq!(tree, json!([["decide", null], ["route", null], ["retrieve", 1], ["rerank", 1], ["generate", 1]]));
    assert!(steps.iter().map(|step| step["startedMs"].as_u64().unwrap()).is_sorted());
}

#[test]
fn the_report_has_a_version_whole_conversations_and_coded_reasons() {
    let dataset = "dataset: [{input: b, expected: x, history: [{role: user, content: a}]}]";
    let report = Project::new(&["flow: {steps: [reply: {text: c}]}", dataset, CONTAINS]).report("", 1);
    let (row, variant) = (&report["results"][0], &report["variants"][0]);
    let said = |role, content| json!({"role": role, "content": content});
    assert_eq!(report["formatVersion"], 2);
    assert!(evalgate_reports::Format::Json.recognises(format!("{report:#}").as_bytes()));
    assert_eq!(row["messages"], json!([said("user", "a"), said("user", "b"), said("assistant", "c")]));
    assert_eq!(row["endedBy"], "answer");
    assert_eq!(variant["objections"], json!([{"code": "threshold", "message": variant["reasons"][0]}]));
}

#[test]
fn a_push_refuses_a_misspelt_name_as_a_run_does() {
    let flow = "flow: {steps: [reply: {text: '{{ inptu }}'}]}";
    let mut project = Project::new(&["name: shop", flow, "dataset: [{input: a, expected: a}]", CONTAINS]);
    let server = Served::start(&mut project);
    for command in ["run", "push"] {
        project.evalgate(&format!("{command} suite.yaml")).exits(2).says("unknown name `inptu`");
    }
    assert_eq!(server.get("/chatflows"), json!([]));
}

#[test]
fn the_digests_of_a_run_of_format_1_have_tags_and_values() {
    let project = Project::empty();
    let file = project.write("old/evalgate.db", "").path("old/evalgate.db");
    std::fs::copy(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stores/0.1.0.db"), &file).unwrap();
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        // The kept runs have no tags and no values, so these are added the way that format 1 wrote them.
        let edits = "UPDATE run_cases SET body = json_set(body, '$.tags', json_array('bread'));
            UPDATE executions SET body = json_set(body, '$.scores[0].score', 0.25)";
        let database = sea_orm::Database::connect(format!("sqlite://{}", file.display())).await.unwrap();
        database.execute_unprepared(edits).await.unwrap();
        database.close().await.unwrap();

        let store = Store::open(&project.path("old")).await.unwrap();
        let run = store.read().runs(DEFAULT_WORKSPACE, 1).await.unwrap().remove(0);
        let cases = store.read().next_digests(&run, &mut 0).await.unwrap().unwrap();
        assert_eq!(cases.len(), 3);
        for case in cases {
            assert_eq!(case.tags, ["bread"]);
            assert_eq!(case.variants[0][0].scored[0].value, Some(0.25));
        }
    });
}

#[test]
fn a_page_of_cases_or_of_digests_is_bounded_in_bytes() {
    let evaluators: Vec<_> =
        (0..400).map(|number| json!({"type": "contains", "name": format!("{number:080}")})).collect();
    let cases: Vec<_> = (0..40).map(|number| json!({"input": format!("a{number:09000}"), "expected": "a"})).collect();
    let flow = "flow: {steps: [reply: {text: a}]}";
    let project =
        Project::new(&[flow, &format!("dataset: {}", json!(cases)), &format!("evaluators: {}", json!(evaluators))]);
    project.evalgate("run suite.yaml").exits(0).says("40/40 passed");
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let db = Store::open(&project.path(".evalgate")).await.unwrap().read();
        let run = db.runs(DEFAULT_WORKSPACE, 1).await.unwrap().remove(0);
        let positions = db.run_cases(&run, 5..40).await.unwrap().into_iter().map(|(position, _)| position);
        assert_eq!(Vec::from_iter(positions), [5, 6, 7, 8]);
        let (mut position, mut sizes) = (0, Vec::new());
        while let Some(page) = db.next_digests(&run, &mut position).await.unwrap() {
            sizes.push(page.len());
        }
        assert_eq!(sizes, [27, 13]);
    });
}
