//! What is kept and for how long, and what both databases must take alike.

use std::time::Duration;

use evalgate_store::{Error, Older, Store};
use serde_json::json;

use crate::client::*;
use crate::team::Team;

#[test]
fn old_messages_and_runs_go_but_evidence_stays() {
    let mut team = Team::new();
    let (flow, dataset) = (team.flow(replying("a")), team.dataset(&[("q", "a")]));
    let exact = team.evaluator(json!({"type": "exact"}));
    let rated = team.ask(&flow, "old")["chatMessageId"].take();
    team.create("/feedback", json!({"messageId": rated, "rating": "THUMBS_UP"}));
    team.evaluate(json!({"datasetId": dataset, "chatflowId": [flow], "selectedSimpleEvaluators": [exact]}));
    team.set_gate(&flow, json!({"enabled": true, "datasetId": dataset, "evaluatorIds": [exact]}));
    team.save(&flow, replying("b"));
    let attempt = team.create(&format!("/flow-suites/{flow}/runs"), json!({"version": "draft"}));
    team.evaluated(&attempt);
    team.advance(3 * 86_400);
    team.ask(&flow, "new");
    team.restart(&[("KEEP_MESSAGES_DAYS", "2"), ("KEEP_RUNS_DAYS", "5")]);
    team.read_until(&format!("/chatmessage/{flow}"), |messages| column(messages, "content") == json!(["new", "a"]));
    let lengths = [&format!("/executions/{flow}"), &format!("/feedback/{flow}"), "/evaluations"];
    assert_eq!(lengths.map(|path| items(&team.get(path)).len()), [1, 0, 2]);
    team.advance(3 * 86_400);
    team.read_until("/evaluations", |runs| column(runs, "id") == json!([attempt]));
}

#[test]
fn nul_and_long_ids_break_nothing() {
    let team = Team::new();
    let dataset = team.dataset_of(json!([{"id": "a\0b", "input": "q\0", "expected": "q\0"}]));
    let (flow, exact) = (team.flow(replying("{{ input }}")), team.evaluator(json!({"type": "exact"})));
    let run = team.evaluate(json!({"datasetId": dataset, "chatflowId": [flow], "selectedSimpleEvaluators": [exact]}));
    assert_eq!(pick(&run["results"][0], "output result"), json!(["q\0", "Pass"]));
    assert_eq!(team.ask(&flow, "q\0")["text"], "q\0");
    team.refused("GET /chatflows/%00", NOTHING, 404);
    let file = data_uri("cases.json", json!([{"id": "x".repeat(1001), "input": "q"}]).to_string());
    team.refuses("POST /datasets/rows", json!({"datasetId": dataset, "csvFile": file}), 400, "over 1000 bytes");
}

#[test]
fn a_newer_store_is_refused_and_left_as_it_is() {
    let mut team = Team::new();
    team.dataset(&[("q", "a")]);
    team.stop();
    // A migration of this version is missing too, which an older binary must not take as its cue.
    team.sql("UPDATE seaql_migrations SET version = 'm9999_later' WHERE version = 'm0007_nodes'");
    let before = team.block_on(team.store.read().census()).unwrap();
    let opened = match &team.postgres {
        Some(postgres) => team.block_on(Store::connect(&postgres.url, Duration::from_secs(30), Older::Migrate)),
        None => team.block_on(Store::open(team.folder.path())),
    };
    assert!(matches!(opened, Err(Error::Newer)));
    assert_eq!(team.block_on(team.store.read().census()).unwrap(), before);
}

#[test]
fn a_spoiled_cursor_is_taken_or_refused() {
    let team = Team::new();
    let (flow, dataset) = (team.flow(replying("a")), team.dataset(&[]));
    let scan = json!({"datasetId": dataset, "flowId": flow, "rating": "THUMBS_UP", "days": 30, "dryRun": true});
    let samples = ["2026-01-31 08:00:59.123456_0b6f7c1e-52d3-4a7b-9c1d-3e5f7a9b1c2d", "1769846459123456_0b6f7c1e"];
    evalgate_testkit::mutations(&samples, |bytes| {
        let text = String::from_utf8_lossy(bytes);
        let (date, id) = text.split_once('_').unwrap_or_default();
        let query: String = url::form_urlencoded::byte_serialize(bytes).collect();
        for answer in [
            team.call(
                "POST /datasets/rows/from-ratings",
                with(scan.clone(), json!({"cursor": {"createdDate": date, "id": id}})),
            ),
            team.call(&format!("GET /flow-drafts/{flow}/check/history?cursor={query}"), NOTHING),
        ] {
            assert!(answer.status == 200 || answer.refusal(400).contains("cursor"), "{}", answer.text);
        }
    });
}
