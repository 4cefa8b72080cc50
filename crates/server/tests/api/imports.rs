//! Imports and deletions take many transactions, and readers see each whole or not at all.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::client::*;
use crate::team::Team;

/// It is more than two transactions' worth.
const MANY: usize = 4500;

fn file(word: &str, rows: usize, ending: &str) -> String {
    let rows: String = (0..rows).map(|number| format!("{number},{word},a\n")).collect();
    data_uri("cases.csv", format!("id,input,expected\n{rows}{ending}"))
}

fn stored(team: &Team, table: &str) -> u64 {
    team.block_on(team.store.read().census()).unwrap().into_iter().find(|(name, _)| *name == table).unwrap().1
}

/// Returns each different thing that `look` saw while `change` went on.
fn seen_during(change: impl FnOnce(), look: impl Fn() -> Value + Sync) -> BTreeSet<String> {
    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let watcher = scope.spawn(|| {
            let mut seen = BTreeSet::from([look().to_string()]);
            while !is_over.load(Ordering::SeqCst) {
                seen.insert(look().to_string());
            }
            seen
        });
        let changed = std::panic::catch_unwind(std::panic::AssertUnwindSafe(change));
        is_over.store(true, Ordering::SeqCst);
        changed.unwrap();
        watcher.join().unwrap()
    })
}

#[test]
fn readers_see_all_of_an_import_or_none_and_a_refused_one_leaves_nothing() {
    let team = Team::new();
    let dataset = team.dataset_of(json!([{"id": "own", "input": "own"}]));
    let replace = format!("PUT /datasets/set/{dataset}/rows");
    let broken = file("broken", MANY, "x,y,z,too wide");
    let changes = || {
        team.refuses("POST /datasets/set", json!({"name": "x", "csvFile": broken}), 400, "line 4502");
        team.refused("POST /datasets/rows", json!({"datasetId": dataset, "csvFile": broken}), 400);
        team.refused(&replace, json!({"csvFile": broken}), 400);
        team.ok("POST /datasets/rows", json!({"datasetId": dataset, "csvFile": file("added", MANY, "")}));
        team.ok(&replace, json!({"csvFile": file("new", MANY - 1, "")}));
    };
    let seen = seen_during(changes, || column(&team.get("/datasets"), "rowCount"));
    let whole: BTreeSet<String> = [1, MANY + 1, MANY - 1].map(|rows| json!([rows]).to_string()).into();
    assert!(seen.is_subset(&whole), "{seen:?}");

    let first = team.get(&format!("/datasets/set/{dataset}?limit=2"))["rows"].take();
    assert_eq!(column(&first, "caseId input sequenceNo"), json!([["0", "new", 0], ["1", "new", 1]]));
    team.ok("POST /datasets/reorder", json!({"datasetId": dataset, "rows": [{"id": first[1]["id"], "sequenceNo": 0}]}));
    let added = team.ok("POST /datasets/rows", json!({"datasetId": dataset, "caseId": "own", "input": "again"}));
    assert_eq!(json!([team.rows(&dataset)[0]["caseId"], added["sequenceNo"]]), json!(["1", MANY - 1]));
    wait_until(|| [stored(&team, "dataset_rows"), stored(&team, "datasets")] == [MANY as u64, 1]);
}

#[test]
fn a_row_that_is_added_during_an_import_waits_and_is_kept() {
    let team = Team::new();
    let dataset = team.dataset(&[]);
    let import = || drop(team.ok("POST /datasets/rows", json!({"datasetId": dataset, "csvFile": file("a", MANY, "")})));
    let added = seen_during(import, || {
        team.ok("POST /datasets/rows", json!({"datasetId": dataset, "input": "b"}))["id"].take()
    });
    let rows = team.rows(&dataset);
    assert_eq!(column(&rows, "sequenceNo"), (0..MANY + added.len()).collect::<Value>());
}

#[test]
fn the_rows_of_an_import_that_died_are_never_seen_and_make_way() {
    let team = Team::new();
    let dataset = team.dataset(&[("a", "a"), ("staged", "a")]);
    team.sql("UPDATE datasets SET staged_from = 1, importer = 'dead', importer_seen = 0");
    assert_eq!(column(&team.rows(&dataset), "input"), json!(["a"]));
    team.ok("POST /datasets/rows", json!({"datasetId": dataset, "input": "b"}));
    assert_eq!(column(&team.rows(&dataset), "input sequenceNo"), json!([["a", 0], ["b", 1]]));
}

#[test]
fn what_is_deleted_is_gone_at_once_and_purged_afterwards() {
    let team = Team::new();
    let dataset = team.create("/datasets/set", json!({"name": "x", "csvFile": file("a", 1500, "")}));
    let flow = team.flow(replying("a"));
    team.ok(&format!("PUT /chatflows/{flow}"), json!({"isPublic": true}));
    team.ask(&flow, "q");
    let run = id(&team.evaluate(json!({"datasetId": dataset, "chatflowId": [flow]})));
    for path in [format!("/evaluations/{run}"), format!("/datasets/set/{dataset}"), format!("/chatflows/{flow}")] {
        team.ok(&format!("DELETE {path}"), NOTHING);
        team.refused(&format!("GET {path}"), NOTHING, 404);
    }
    team.anonymous().refused(&format!("POST /prediction/{flow}"), json!({"question": "q"}), 401);
    let owner = team.owner();
    assert_eq!(items(&owner.get("/workspaces")).len(), 1);
    owner.refused("PUT /auth/workspace", json!({"workspaceId": "limbo"}), 404);
    let tables = "datasets dataset_rows runs run_cases executions flows versions messages recordings";
    wait_until(|| tables.split(' ').all(|table| stored(&team, table) == 0));
}

#[test]
fn a_file_can_replace_its_own_rows_and_keep_those_added_since() {
    let team = Team::new();
    let dataset = team.create("/datasets/set", json!({"name": "x", "csvFile": file("old", 2, "")}));
    let hash = |query: &str| team.get(&format!("/datasets/set/{dataset}/hash{query}"));
    let before = hash("");
    for (case_id, input) in [("", "added"), ("2", "now in the file")] {
        team.ok("POST /datasets/rows", json!({"datasetId": dataset, "caseId": case_id, "input": input}));
    }
    assert_eq!((hash("?withoutAdded=true"), hash("")["cases"].take()), (before, json!(4)));
    team.ok(&format!("PUT /datasets/rows/{}", id(&team.rows(&dataset)[0])), json!({"output": "edited"}));
    let replace = |query: &str| {
        team.ok(&format!("PUT /datasets/set/{dataset}/rows{query}"), json!({"csvFile": file("new", 3, "")}))
    };
    mentions(&replace("?keepAdded=true")["notes"], "edits that were made on the server to 1 row");
    mentions(&replace("?keepAdded=true")["notes"], "keeps 1 row");
    assert_eq!(column(&team.rows(&dataset), "input"), json!(["new", "new", "new", "added"]));
    assert_eq!(replace("")["rowCount"], 3);
}

#[test]
fn an_error_in_a_workbook_matters_only_where_it_would_change_a_case() {
    let team = Team::new();
    let with_error_in = |column: u16| {
        let mut workbook = rust_xlsxwriter::Workbook::new();
        let sheet = workbook.add_worksheet();
        sheet.write_row(0, 0, ["input", "expected", "lookup"]).unwrap().write_row(1, 0, ["q", "a", "b"]).unwrap();
        sheet.write_formula(1, column, rust_xlsxwriter::Formula::new("=NA()").set_result("#N/A")).unwrap();
        json!({"csvFile": data_uri("cases.xlsx", workbook.save_to_buffer().unwrap())})
    };
    let preview = team.ok("POST /datasets/preview", with_error_in(2));
    assert_eq!(pick(&preview, "rows.0.input rows.0.expected columns.variables"), json!(["q", "a", []]));
    mentions(&preview["notes"], "first on line 2");
    team.refuses("POST /datasets/preview", with_error_in(1), 400, "a cell shows the error #N/A");
}

#[test]
fn an_edited_input_takes_its_column_along_and_an_export_keeps_its_name() {
    let team = Team::new();
    let csv = data_uri("cases.csv", "Frage,expected\nAlt?,Ja\n");
    let dataset = team.create("/datasets/set", json!({"name": "Café 日本", "csvFile": csv, "inputColumn": "Frage"}));
    team.ok(&format!("PUT /datasets/rows/{}", id(&team.rows(&dataset)[0])), json!({"input": "Neu?"}));
    let export = team.call(&format!("GET /datasets/set/{dataset}/export"), NOTHING);
    assert!(export.text.contains("Neu?") && !export.text.contains("Alt?"), "{}", export.text);
    let disposition = export.headers["content-disposition"].to_str().unwrap();
    assert!(disposition.ends_with("filename*=UTF-8''Caf%C3%A9%20%E6%97%A5%E6%9C%AC.csv"), "{disposition}");
}

#[test]
fn a_caller_without_the_permission_is_refused_before_the_body_is_read() {
    let team = Team::new();
    let (flow, key) = (team.flow(replying("a")), team.key(""));
    let status = |client: &Client, route: &str| client.send(client.request(route).body("{not JSON")).status;
    for route in
        ["POST /datasets/set", "POST /datasets/rows", "POST /datasets/preview", "POST /knowledge", "PUT /knowledge/x"]
    {
        assert_eq!(status(&key, route), 403, "{route}");
    }
    assert_eq!(status(&team.anonymous(), &format!("POST /prediction/{flow}")), 401);
}
