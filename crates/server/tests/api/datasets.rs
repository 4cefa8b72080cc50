//! Datasets by hand, from files, and from traffic; and saved evaluators.

use serde_json::{Value, json};

use crate::client::*;
use crate::team::Team;

const SECRET: &str = "sk-abcdefghij0123456789";

fn upload(name: &str, bytes: impl AsRef<[u8]>) -> Value {
    json!({"name": "cases", "csvFile": data_uri(name, bytes)})
}

#[test]
fn a_dataset_needs_a_name_of_at_most_200_characters() {
    let team = Team::new();
    for body in [json!({}), json!({"name": " "})] {
        assert_eq!(team.refused("POST /datasets/set", body, 400), "Dataset name is required.");
    }
    team.refuses("POST /datasets/set", json!({"name": "é".repeat(201)}), 400, "at most 200");
    team.create("/datasets/set", json!({"name": "é".repeat(200)}));
    team.dataset(&[("q", "a")]);
    assert_eq!(column(&team.get("/datasets"), "rowCount"), json!([1, 0]));
    assert_eq!(pick(&team.get("/datasets?page=2&limit=1"), "total data.0.rowCount data.1"), json!([2, 0, null]));
}

#[test]
fn updating_edits_and_reorders_but_does_not_add() {
    let team = Team::new();
    let dataset = team.dataset(&[("a", "1"), ("b", "2"), ("c", "3")]);
    let rows = team.rows(&dataset);
    let reorder =
        |row: usize, to: u32| json!({"datasetId": dataset, "rows": [{"id": rows[row]["id"], "sequenceNo": to}]});
    for (key, request, order) in [("datasets:update", reorder(2, 0), "cab"), ("datasets:create", reorder(0, 2), "cba")]
    {
        let client = team.key(key);
        client.ok("POST /datasets/reorder", request);
        assert_eq!(column(&team.rows(&dataset), "input"), order.chars().map(String::from).collect::<Value>());
        client.ok(&format!("PUT /datasets/set/{dataset}"), json!({"description": key}));
        assert_eq!(
            pick(&client.ok(&format!("PUT /datasets/rows/{}", id(&rows[0])), json!({"output": key})), "input output"),
            json!(["a", key])
        );
    }
    for row in [json!({"input": "d", "output": "4"}), upload("a.csv", "d,4")] {
        team.key("datasets:update datasets:view").refused(
            "POST /datasets/rows",
            with(row, json!({"datasetId": dataset})),
            403,
        );
    }
    team.refused("POST /datasets/rows", json!({"datasetId": dataset, "output": "4"}), 400);
    team.refused("PATCH /datasets/rows", json!({"ids": [rows[0]["id"], "gone"]}), 404);
    assert_eq!(
        team.ok("PATCH /datasets/rows", json!({"ids": json!([rows[0]["id"], rows[1]["id"]]).to_string()}))["affected"],
        2
    );
    assert_eq!(team.get(&format!("/datasets/set/{dataset}"))["total"], 1);
}

#[test]
fn every_format_gives_the_same_rows() {
    let team = Team::new();
    let mut workbook = rust_xlsxwriter::Workbook::new();
    workbook.add_worksheet().write_row_matrix(1, 0, [["Question", "Answer"], ["Rye?", "Yes, daily."]]).unwrap();
    for body in [
        upload("a.csv", "Input,Output\nRye?,\"Yes, daily.\"\n"),
        upload("a.csv", "Rye?,\"Yes, daily.\",further\n"),
        with(upload("a.csv", "Frage,Antwort\nRye?,\"Yes, daily.\"\n"), json!({"firstRowHeaders": true})),
        upload("a.CSV", "\u{feff}Our cases\r\n\r\nINPUT;Expected Output\r\nRye?;Yes, daily.\r\n;\r\n"),
        upload("a.tsv", "question\tanswer\nRye?\tYes, daily.\n"),
        upload("a.json", r#"[{"input": "Rye?", "expected": "Yes, daily."}]"#),
        upload("a.jsonl", r#"{"input": "Rye?", "expected": "Yes, daily."}"#),
        upload("a.xlsx", workbook.save_to_buffer().unwrap()),
    ] {
        let rows = team.rows(&team.create("/datasets/set", body.clone()));
        assert_eq!(
            column(&rows, "input output needsExpectedAnswer"),
            json!([["Rye?", "Yes, daily.", false]]),
            "{body}"
        );
    }
    let part =
        |head: &str, content: &str| format!("--b\r\nContent-Disposition: form-data; {head}\r\n\r\n{content}\r\n");
    let file = format!("x,y\n{}", format!("{},a\n", "q".repeat(100_000)).repeat(30));
    let form =
        part("name=name", "Form") + &part("name=firstRowHeaders", "true") + &part("name=file; filename=a.csv", &file);
    let request = team.request("POST /datasets/set").header("content-type", "multipart/form-data; boundary=b");
    assert_eq!(pick(&team.send(request.body(form + "--b--\r\n")).json, "name rowCount"), json!(["Form", 30]));
}

#[test]
fn an_upload_is_stored_whole_or_not_at_all() {
    let team = Team::new();
    let dataset = team.dataset_of(json!([{"id": "taken", "input": "q"}]));
    let good: String = (0..600).map(|number| format!("{number},q,a\n")).collect();
    for (last, status, words) in [
        ("x,q,a,b", 400, "a.csv: line 602"),
        ("7,q,a", 400, "used twice"),
        (&format!("x,{},a", "q".repeat(1_048_577)), 413, "EVALGATE_MAX_CELL_BYTES"),
    ] {
        let file = upload("a.csv", format!("id,input,expected\n{good}{last}\n"));
        team.refuses("POST /datasets/set", file.clone(), status, words);
        team.refuses("POST /datasets/rows", with(file.clone(), json!({"datasetId": dataset})), status, words);
        team.refuses(&format!("PUT /datasets/set/{dataset}/rows"), file, status, words);
    }
    let clash = upload("a.csv", format!("id,input,expected\n{good}taken,q,a\n"));
    team.refuses("POST /datasets/rows", with(clash, json!({"datasetId": dataset})), 409, "`taken`");
    team.refused("POST /datasets/set", json!({"name": "x", "csvFile": "a,b"}), 400);
    team.refuses("POST /datasets/set", upload("a.csv", "input,expected\n"), 400, "no cases");
    assert_eq!(column(&team.get("/datasets"), "rowCount"), json!([1]));
}

#[test]
fn an_export_comes_back_as_the_same_rows() {
    let team = Team::new();
    let fields = "caseId input output vars history tags evaluators enabled";
    let dataset = team.dataset_of(json!([
        {"id": "a", "input": "=1+1", "expected": "two,\n\"lines\"", "tags": ["sum"], "enabled": false},
        {"input": "{{ q }}", "vars": {"n": 1}, "history": [{"role": "user", "content": "hi"}], "evaluators": [{"type": "exact"}]},
    ]));
    for format in ["csv", "tsv", "json", "jsonl"] {
        let exported = team.call(&format!("GET /datasets/set/{dataset}/export?format={format}"), NOTHING).text;
        assert!(!format.ends_with("sv") || !exported.contains("\"=1"));
        let copy = team.create("/datasets/set", upload(&format!("a.{format}"), exported));
        assert_eq!(column(&team.rows(&copy), fields), column(&team.rows(&dataset), fields), "{format}");
    }
}

#[test]
fn secrets_are_redacted_on_every_way_in() {
    let team = Team::new();
    let (flow, question) = (team.flow(replying("{{ input }}")), format!("My key is {SECRET}"));
    let dataset = team.dataset(&[(&question, &question)]);
    let [a, b] = [(); 2].map(|()| team.ask(&flow, &question));
    let rating = team
        .create("/feedback", json!({"messageId": b["chatMessageId"], "rating": "THUMBS_DOWN", "content": question}));
    for (route, body) in [
        ("POST /datasets/rows", json!({"input": question, "vars": {"note": question}})),
        (&format!("PUT /datasets/rows/{}", id(&team.rows(&dataset)[0])), json!({"output": question})),
        ("POST /datasets/rows/from-message", json!({"messageId": a["chatMessageId"]})),
        ("POST /datasets/rows/from-execution", json!({"executionId": a["executionId"]})),
        (
            "POST /datasets/rows/from-ratings",
            json!({"flowId": flow, "rating": "THUMBS_DOWN", "days": 1, "feedbackIds": [rating]}),
        ),
    ] {
        assert!(!team.ok(route, with(body, json!({"datasetId": dataset}))).to_string().contains(SECRET), "{route}");
    }
    let rows = team.rows(&dataset);
    assert_eq!(
        (column(&rows, "input"), rows.to_string().contains(SECRET)),
        (json!(vec!["My key is [redacted]"; 5]), false)
    );
}

#[test]
fn picked_questions_become_rows_that_need_an_answer() {
    let team = Team::new();
    let (flow, other) = (team.flow(replying("a")), team.flow(replying("a")));
    for question in [&format!("Use {SECRET}"), "Rye?", &"x".repeat(2001)] {
        team.ask(&flow, question);
    }
    let history = team.get(&format!("/flow-drafts/{flow}/check/history"))["items"].take();
    assert_eq!(column(&history, "replayable"), json!([false, true, true]));
    let request = |flow: &str, picks: &[usize]| json!({"flowId": flow, "name": "Picked", "questionIds": picks.iter().map(|pick| &history[*pick]["id"]).collect::<Vec<_>>()});
    let route = "POST /datasets/from-questions";
    team.refuses(route, request(&flow, &[1, 0]), 400, "longer than 2,000 characters");
    team.refused(route, request(&other, &[1]), 404);
    team.refused(route, request(&flow, &[]), 400);
    team.refused(route, with(request(&flow, &[1]), json!({"questionIds": ["Typed?"]})), 400);
    team.refused(route, with(request(&flow, &[1]), json!({"name": "x".repeat(201)})), 400);
    for lacking in ["datasets:update datasets:view chatflows:view", "datasets:create agentflows:view"] {
        team.key(lacking).refused(route, request(&flow, &[1]), 403);
    }
    assert_eq!(team.get("/datasets"), json!([]));
    let dataset = id(&team.key("datasets:create chatflows:view").ok(route, request(&flow, &[2, 1])));
    assert_eq!(
        column(&team.key("datasets:view").rows(&dataset), "input output needsExpectedAnswer sourceType sourceFlowId"),
        json!([["Use [redacted]", "", true, "chat_question", flow], ["Rye?", "", true, "chat_question", flow]])
    );
}

#[test]
fn an_answer_is_saved_once_with_its_question_and_origin() {
    let team = Team::new();
    let (flow, dataset, route) =
        (team.flow(replying("Re: {{ input }}")), team.dataset(&[]), "POST /datasets/rows/from-message");
    team.ask(&flow, "Rye?");
    team.ask(&flow, "Spelt?");
    let messages = team.get(&format!("/chatmessage/{flow}"));
    let request = |index: usize| json!({"datasetId": dataset, "messageId": messages[index]["id"]});
    let row = team.ok(route, request(1));
    assert_eq!(
        pick(&row, "input output sourceType sourceMessageId sourceFlowId sourceDate"),
        json!(["Rye?", "Re: Rye?", "chat_message", messages[1]["id"], flow, messages[1]["createdDate"]])
    );
    assert_eq!(team.ok(route, with(request(1), json!({"output": "Other"}))), row);
    assert_eq!(team.ok(route, with(request(3), json!({"output": "Better"})))["output"], "Better");
    team.refuses(route, request(0), 400, "Only an answer");
    team.refused(route, with(request(1), json!({"datasetId": team.outsider().dataset(&[])})), 404);
    assert_eq!(items(&team.rows(&dataset)).len(), 2);
}

#[test]
fn saving_an_answer_needs_the_view_key_of_its_kind_of_flow() {
    let team = Team::new();
    let (dataset, route) = (team.dataset(&[]), "POST /datasets/rows/from-message");
    for (kind, family) in
        [("CHATFLOW", "chatflows"), ("HARNESS", "chatflows"), ("AGENTFLOW", "agentflows"), ("ASSISTANT", "assistants")]
    {
        let flow = team.create("/chatflows", json!({"name": kind, "type": kind, "flowData": replying("a")}));
        let request = json!({"datasetId": dataset, "messageId": team.ask(&flow, "q")["chatMessageId"]});
        let other_views = "chatflows:view agentflows:view assistants:view".replace(&format!("{family}:view"), "");
        for (keys, status) in [
            (format!("datasets:create {other_views}"), 403),
            (format!("datasets:update {family}:view"), 403),
            (format!("datasets:update datasets:view {family}:view"), 200),
            (format!("datasets:create {family}:view"), 200),
        ] {
            assert_eq!(team.key(&keys).call(route, request.clone()).status, status, "{kind} with {keys}");
        }
    }
}

#[test]
fn evaluators_are_checked_when_they_are_saved() {
    let team = Team::new();
    for (fields, words) in [
        (json!({"type": "exact"}), "Evaluator name is required."),
        (json!({"name": "e"}), "`type`"),
        (json!({"name": "e", "type": "text", "operator": "ContainsAny", "value": " , "}), "value"),
        (json!({"name": "e", "type": "text", "operator": "Holds", "value": "a"}), "ContainsAny"),
        (json!({"name": "e", "type": "numeric", "measure": "chain", "operator": "equals", "value": "many"}), "number"),
        (json!({"name": "e", "type": "exact", "valeu": "a"}), "did you mean `value`"),
    ] {
        team.refuses("POST /evaluators", fields, 400, words);
    }
    let schema = json!([{"property": "pass", "type": "boolean", "description": "", "required": true}]);
    let made = team.evaluator(json!({"type": "llm", "prompt": "{actualOutput}", "outputSchema": schema.to_string()}));
    let (route, read) = (format!("PUT /evaluators/{made}"), team.get(&format!("/evaluators/{made}")));
    assert_eq!(team.key("evaluators:create").ok(&route, with(read, json!({"name": "New"})))["outputSchema"], schema);
    let changed = team.key("evaluators:update").ok(&route, json!({"type": "json", "operator": "IsValidJSON"}));
    assert_eq!(pick(&changed, "name type prompt"), json!(["New", "json", null]));
    items(&team.get("/evaluators/samples")).iter().for_each(|sample| drop(team.evaluator(sample.clone())));
    assert_eq!(
        column(&team.get("/evaluators"), "name"),
        json!(["Relevance", "Faithfulness", "Hallucination", "Correctness", "New"])
    );
}
