//! An agent on a server: its gate, its live traffic, and the cases that are saved from that.

use std::sync::{Arc, Mutex};

use evalgate_testkit::{Fake, Reply, mcp_reply};
use serde_json::{Value, json};

use crate::agents::*;
use crate::mcp::listed;
use crate::project::*;
use crate::served::Served;

fn predict(server: &Served, flow: &str, calls: Value, more: Value) -> Value {
    let mut body = more;
    body["question"] = calls.to_string().into();
    server.ok(&format!("POST /prediction/{flow}"), body)
}

#[test]
fn conversations_with_mocks_files_and_simulated_users_gate_a_release() {
    let model = Fake::start(|request| match (request.model(), request.replies()) {
        ("user", 0) => Reply::chat("Refund it."),
        ("user", _) => Reply::chat("###STOP###"),
        (_, 0) => Reply::agent(request, "", &[("refund", json!({"id": 7}))]),
        _ => Reply::agent(request, &format!("It is {}.", request.results()[0]), &[]),
    });
    let mocks = json!([{"name": "refund", "result": "refunded"}]);
    let turns = json!([{"input": "Refund it.", "evaluators": [{"type": "toolCalls", "value": ["refund"]}]}, {"input": "Sure?"}]);
    let cases = json!([
        {"turns": turns, "toolMocks": mocks, "attachments": [{"file": "loaf.png"}]},
        {"simulatedUser": {"instructions": "Get a refund."}, "toolMocks": mocks},
    ]);
    let more = [
        "name: shop",
        "evaluators: [{type: contains, value: refunded}]",
        "simulator: {model: fake/user}",
        "repeats: 2",
    ];
    let mut project = agent_project(&model, "{name: refund}", cases, &more);
    std::fs::write(project.path("loaf.png"), PNG).unwrap();
    let server = Served::start(&mut project);
    server.connect(&model, json!({}));
    project.evalgate("push suite.yaml").exits(0);
    project.evalgate("publish shop").exits(1);
    let report = project.evalgate("check suite.yaml --json").exits(0).json();
    assert_eq!(
        json!([report["variants"][0]["simulatorUsage"]["calls"], report["variants"][0]["reliability"]["passAll"]]),
        json!([4, [1.0, 1.0]])
    );
    assert!(model.requests().iter().any(|it| it.text.contains("data:image/png")));
    let hash = report["results"][0]["attachments"][0]["hash"].as_str().unwrap();
    assert!(server.call(&format!("GET /attachments/{hash}"), &Value::Null).1.ends_with("not much of a picture"));

    let settings = format!("PUT /flow-drafts/{}/settings", server.get("/chatflows")[0]["id"].as_str().unwrap());
    server.ok(&settings, json!({"publishGate": {"simulatorModel": "fake/other"}}));
    project.evalgate("publish shop").exits(1).says("simulated users has changed");
    server.ok(&settings, json!({"publishGate": {"simulatorModel": "fake/user"}}));
    project.evalgate("publish suite.yaml").exits(0);
}

#[test]
fn live_traffic_runs_the_tools_and_a_saved_answer_replays_without_them() {
    let (model, shop, mut project) =
        (obedient(), Fake::start(|it| Reply::text(200, format!("refund {}", it.number))), Project::empty());
    let server = Served::start(&mut project);
    server.connect(&model, json!({}));
    let tools = json!([{"name": "refund", "http": {"url": shop.url, "body": "{{ args }}"}}]);
    let flow_with = |tools: Value| json!({"name": "shop", "flowData": {"steps": [{"generate": {"model": "fake/m", "tools": tools}}]}});
    let flow = server.create("/chatflows", flow_with(tools));
    let first = predict(&server, &flow, json!([["refund", {"id": 7}]]), json!({}));
    // The second turn still sees the result of the first.
    let second = predict(&server, &flow, json!([["refund", {"id": 8}]]), json!({"chatId": first["chatId"]}));
    assert_eq!([&first["text"], &second["text"]], ["Got refund 0", "Got refund 0|refund 1"]);
    assert_eq!(shop.requests()[0].json, json!({"id": 7}));
    let streamed = json!({"question": json!([["refund", {}]]).to_string(), "streaming": true});
    assert!(server.call(&format!("POST /prediction/{flow}"), &streamed).1.contains(r#""data":"Got refund 2""#));

    let dataset = server.create("/datasets/set", json!({"name": "saved"}));
    let saving = json!({"datasetId": dataset, "messageId": first["chatMessageId"], "evaluators": [{"type": "exact"}]});
    let row = server.ok("POST /datasets/rows/from-message", saving);
    assert_eq!(row["toolMocks"], json!([{"name": "refund", "arguments": {"id": 7}, "result": "refund 0"}]));
    let run = server.create("/evaluations", json!({"datasetId": dataset, "chatflowId": [flow]}));
    assert_eq!((column(&server.evaluated(&run), "result"), shop.calls()), (vec![json!("Pass")], 3));

    for program in [json!({"name": "a", "command": {"run": ["cat"]}}), json!({"mcp": {"run": ["cat"]}})] {
        let (status, reply) = server.call("POST /chatflows", &flow_with(json!([program])));
        assert!(status == 400 && reply.contains("never on a server"), "{reply}");
    }
    for (more, words) in [
        (json!({"attachments": [{"file": "a.png", "hash": "none"}]}), "is not on this server"),
        (json!({"turns": [{"input": "a", "evaluators": [{"type": "command", "run": ["cat"]}]}]}), "never on a server"),
    ] {
        let (status, reply) = server.call(&format!("PUT /datasets/rows/{}", row["id"].as_str().unwrap()), &more);
        assert!(status == 400 && reply.contains(words), "{reply}");
    }
}

#[test]
fn a_pass_is_out_of_date_while_an_mcp_server_offers_other_tools_or_cannot_say() {
    let tools = Arc::new(Mutex::new(listed("Old.")));
    let (model, offered) = (obedient(), tools.clone());
    let shop = Fake::start(move |request| match &*offered.lock().unwrap() {
        Value::Null => Reply::error(503, "down"),
        tools => mcp_reply(request, tools),
    });
    let cases = json!([calling(json!([["search", {"q": "rye"}]]))]);
    let mut project =
        agent_project(&model, "{mcp: {connection: shop}, readOnly: [search]}", cases, &["name: shop", ALWAYS]);
    let server = Served::start(&mut project);
    server.connect(&model, json!({}));
    server.create("/credentials", json!({"name": "shop", "provider": "http", "baseUrl": format!("{}/mcp", shop.url)}));
    project.evalgate("push suite.yaml").exits(0);
    project.evalgate("check suite.yaml").exits(0);
    for now in [listed("New."), Value::Null] {
        *tools.lock().unwrap() = now;
        project.evalgate("publish shop").exits(1).says("its tools have changed since that check");
    }
    project.evalgate("check suite.yaml").says("the MCP server `shop`");
    *tools.lock().unwrap() = listed("Old.");
    project.evalgate("publish shop").exits(0);
    let flow = server.get("/chatflows")[0]["id"].as_str().unwrap().to_owned();
    assert_eq!(predict(&server, &flow, json!([["book", {"seat": 1}]]), json!({}))["text"], r#"Got {"seat":1}"#);
}
