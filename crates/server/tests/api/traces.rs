//! Taking in spans, and what becomes of them.

use std::io::Write;

use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use serde_json::{Value, json};

use crate::client::*;
use crate::team::Team;

fn attributes(values: Value) -> Value {
    let typed = |value: &Value| match value {
        Value::Number(number) => json!({"intValue": number.to_string()}),
        Value::String(text) => json!({"stringValue": text}),
        other => json!({"stringValue": other.to_string()}),
    };
    values.as_object().unwrap().iter().map(|(key, value)| json!({"key": key, "value": typed(value)})).collect()
}

pub fn trace_id(number: u32) -> String {
    format!("{number:032x}")
}

/// A root, a model call that calls a tool, that tool, and a model call that answers.
pub fn spans(trace: u32, answer: &str) -> Vec<Value> {
    let span = |number: u64, name: &str, (from, to): (u64, u64), values: Value| {
        let time = |ms: u64| (1_700_000_000_000_000_000 + ms * 1_000_000).to_string();
        let parent = if number == 1 { String::new() } else { format!("{:016x}", 1) };
        json!({
            "traceId": trace_id(trace), "spanId": format!("{number:016x}"), "parentSpanId": parent, "name": name,
            "startTimeUnixNano": time(from), "endTimeUnixNano": time(to), "attributes": attributes(values),
        })
    };
    let said = |role: &str, text: &str| json!({"role": role, "parts": [{"type": "text", "content": text}]});
    let asked =
        vec![said("system", "Be brief."), said("user", "Hello"), said("assistant", "Hi"), said("user", "Where is 7?")];
    let call = json!({"role": "assistant", "parts": [{"type": "tool_call", "id": "c", "name": "find", "arguments": {"id": 7}}]});
    let result = json!({"role": "tool", "parts": [{"type": "tool_call_response", "id": "c", "response": "shipped"}]});
    let chat = |input: Vec<Value>, output: &Value| {
        json!({
            "gen_ai.operation.name": "chat", "gen_ai.request.model": "gpt-6-luna", "gen_ai.input.messages": input,
            "gen_ai.output.messages": [output], "gen_ai.usage.input_tokens": 10, "gen_ai.usage.output_tokens": 5,
        })
    };
    let tool = json!({"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "find", "gen_ai.tool.call.id": "c"});
    vec![
        span(1, "turn", (0, 100), json!({"session.id": "chat-1"})),
        span(2, "chat", (5, 30), chat(asked.clone(), &call)),
        span(3, "find", (31, 40), tool),
        span(4, "chat", (41, 99), chat([asked, vec![call, result]].concat(), &said("assistant", answer))),
    ]
}

pub fn request(service: &str, version: &str, spans: &[Value]) -> Value {
    let resource = json!({"attributes": attributes(json!({"service.name": service, "service.version": version}))});
    json!({"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": spans}]}]})
}

#[track_caller]
fn send(team: &Client, version: &str, spans: &[Value]) {
    assert_eq!(team.ok("POST /v1/traces", request("orders", version, spans)), json!({}));
}

fn listed(team: &Client, query: &str) -> Value {
    team.get(&format!("/traces?application=orders{query}"))
}

#[test]
fn a_trace_reads_the_same_however_its_spans_arrive() {
    let team = Team::new();
    send(&team.key("traces:create"), "v1", &spans(1, "It has shipped."));
    let whole = listed(&team, "")[0].take();
    assert_eq!(
        pick(&whole, "id sessionId revision input output usage.inputTokens latencyMs gap"),
        json!([trace_id(1), "chat-1", "v1", "Where is 7?", "It has shipped.", 20, 100, null])
    );
    assert_eq!(column(&whole["toolCalls"], "name arguments result"), json!([["find", {"id": 7}, "shipped"]]));
    assert_eq!(
        column(&whole["messages"], "role"),
        json!(["user", "assistant", "user", "assistant", "tool", "assistant"])
    );
    assert_eq!(
        column(&whole["spans"], "kind parent startedMs"),
        json!([["other", null, 0], ["generate", 0, 5], ["tool", 0, 31], ["generate", 0, 41]])
    );
    assert!(whole["usage"]["costUsd"].as_f64() > Some(0.0));

    let mut late: Vec<Value> =
        (2..10).flat_map(|trace| spans(trace, "It has shipped.").into_iter().cycle().take(8)).collect();
    late.shuffle(&mut StdRng::seed_from_u64(1));
    std::thread::scope(|scope| {
        for part in late.chunks(16) {
            scope.spawn(|| part.chunks(3).for_each(|some| send(&team, "v1", some)));
        }
    });
    let shown = "sessionId input output messages toolCalls usage spans gap";
    assert_eq!(column(&listed(&team, ""), shown), json!(vec![pick(&whole, shown); 9]));
    let messages = team.get(&format!("/chatmessage/{}?chatId=chat-1", whole["applicationId"].as_str().unwrap()));
    assert_eq!(column(&messages, "content"), json!(["Where is 7?", "It has shipped."].repeat(9)));
}

#[test]
fn replies_follow_the_specification() {
    let team = Team::new();
    let post = |client: &Client, kind: &str, coding: &str, body: Vec<u8>| {
        client.send(
            client
                .request("POST /v1/traces")
                .header("content-type", kind)
                .header("content-encoding", coding)
                .body(body),
        )
    };
    let packed = |bytes: &[u8]| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    };
    let (good, json, protobuf) =
        (request("orders", "v1", &spans(1, "a")).to_string(), "application/json", "application/x-protobuf");
    assert_eq!(post(&team, "application/json; charset=utf-8", "gzip", packed(good.as_bytes())).text, "{}");
    assert_eq!(post(&team, json, "identity", "{}".into()).status, 200);
    let empty = post(&team, protobuf, "identity", Vec::new());
    assert_eq!((empty.status, &*empty.text, empty.headers["content-type"].to_str().unwrap()), (200, "", protobuf));
    for (client, kind, coding, body, status) in [
        (&team.anonymous(), json, "identity", good.clone().into(), 401),
        (&team.key("chatflows:create"), json, "identity", good.clone().into(), 403),
        (&team, "text/plain", "identity", good.clone().into(), 415),
        (&team, json, "br", good.clone().into(), 415),
        (&team, json, "gzip", good.clone().into(), 400),
        (&team, json, "identity", "{\"resourceSpans\": 1}".into(), 400),
        (&team, json, "gzip", packed(&vec![b' '; 33 << 20]), 413),
    ] {
        let answer = post(client, kind, coding, body);
        assert_eq!((answer.status, answer.json["message"].is_string()), (status, true), "{}", answer.text);
    }
    // Each pair of bytes is an empty list of spans.
    let swarm = post(&team, protobuf, "identity", [0x0a, 0].repeat(600_000));
    assert!(swarm.status == 413 && swarm.text.starts_with('\u{12}') && swarm.text.contains("smaller batches"));

    let mut mixed = spans(2, "a");
    mixed[3]["spanId"] = "0000000000000000".into();
    assert_eq!(team.ok("POST /v1/traces", request("orders", "v1", &mixed))["partialSuccess"]["rejectedSpans"], "1");
    team.flow(replying("a"));
    mentions(&team.ok("POST /v1/traces", request("bakery", "v1", &spans(3, "a"))), "Set another `service.name`");
    let many: Vec<Value> =
        (1..=2003).map(|it| json!({"traceId": trace_id(4), "spanId": format!("{it:016x}")})).collect();
    assert_eq!(team.ok("POST /v1/traces", request("orders", "v1", &many))["partialSuccess"]["rejectedSpans"], "3");
    assert_eq!(items(&listed(&team, "")).len(), 3);
}

#[test]
fn a_trace_that_has_lost_spans_is_not_whole() {
    let team = Team::new();
    let filler = (10..2006).map(|it| json!({"traceId": trace_id(1), "spanId": format!("{it:016x}")}));
    send(&team, "v1", &Vec::from_iter(spans(1, "It has shipped.").into_iter().chain(filler)));
    assert_eq!(listed(&team, "")[0]["gap"], Value::Null);
    team.ok("POST /v1/traces", request("orders", "v1", &[json!({"traceId": trace_id(1), "spanId": "f".repeat(16)})]));
    mentions(&listed(&team, "")[0]["gap"], "too many spans");
}

#[test]
fn a_search_goes_back_a_stretch_at_a_time_and_finds_whole_turns() {
    let team = Team::new();
    let root = |number: u32| {
        let answer = if number % 20 == 1 { "It is LOST." } else { "It has shipped." };
        let said = attributes(json!({"input.value": format!("Where is {number}?"), "output.value": answer}));
        json!({"traceId": trace_id(number), "spanId": "1".repeat(16), "attributes": said})
    };
    send(&team, "v1", &Vec::from_iter((1..=1100).map(root)));
    let flow = listed(&team, "&limit=1")["data"][0]["applicationId"].as_str().unwrap().to_owned();
    for sought in ["lost", "where%20is%201?", "nowhere"] {
        let (mut found, mut cursor) = (Vec::new(), Some(String::new()));
        while let Some(place) = cursor {
            let page = team.get(&format!("/chatmessage/{flow}/search?search={sought}&cursor={place}"));
            found.extend(items(&page["items"]).iter().cloned());
            cursor = page["nextCursor"].as_str().map(str::to_owned);
        }
        assert_eq!(json!(found), team.get(&format!("/chatmessage/{flow}?search={sought}&order=DESC")));
        assert_eq!(found.is_empty(), sought == "nowhere");
    }
}

#[test]
fn a_span_that_could_not_be_stored_is_not_acknowledged() {
    let team = Team::new();
    team.trigger("BEFORE INSERT ON spans", "true", "INSERT INTO workspaces (id) VALUES (NULL)");
    assert!(team.call("POST /v1/traces", request("orders", "v1", &spans(1, "a"))).status >= 500);
    assert_eq!(listed(&team, ""), json!([]));
}

#[test]
fn a_trace_is_found_rated_scored_and_saved() {
    let team = Team::new();
    send(&team, "v1", &spans(1, "It has shipped."));
    let flow = listed(&team, "")[0]["applicationId"].as_str().unwrap().to_owned();
    let checks = [
        json!({"type": "contains", "value": "shipped"}),
        json!({"type": "toolCalls", "value": ["refund"], "not": true}),
    ];
    team.ok(
        &format!("PUT /flow-scoring/{flow}"),
        json!({"percent": 100, "evaluatorIds": checks.map(|it| team.evaluator(it))}),
    );
    let rates = |wanted: Value| {
        let scoring = format!("/flow-scoring/{flow}");
        team.read_until(&scoring, |it| {
            column(&it["versions"], "sha answers.passed answers.failed answers.errored") == wanted
        });
    };
    // Without the first model call, the trace cannot show that a tool was not called.
    let mut partial = spans(2, "It has shipped.");
    let missing = partial.remove(1);
    send(&team, "v1", &partial);
    rates(json!([["v1", 0, 0, 1]]));
    send(&team, "v1", &[missing]);
    send(&team, "v2", &spans(3, "It is 100% LOST."));
    rates(json!([["v1", 1, 0, 0], ["v2", 0, 1, 0]]));
    for query in ["&search=0%25%20lost", "&revision=v2"] {
        assert_eq!(column(&listed(&team, query), "id"), json!([trace_id(3)]));
    }
    assert_eq!(items(&team.get(&format!("/chatmessage/{flow}?search=lost"))).len(), 2);
    assert_eq!(listed(&team, "&search=_"), json!([]));

    team.ok("POST /feedback", json!({"traceId": trace_id(3), "rating": "THUMBS_DOWN"}));
    let dataset = team.dataset(&[]);
    let saving = json!({"datasetId": dataset, "traceId": trace_id(3)});
    let row = team.ok("POST /datasets/rows/from-trace", saving.clone());
    assert_eq!(
        pick(&row, "input output history.1.content toolMocks sourceTraceId sourceRevision"),
        json!(["Where is 7?", "", "Hi", [{"name": "find", "arguments": {"id": 7}, "result": "shipped"}], trace_id(3), "v2"])
    );
    assert_eq!(team.ok("POST /datasets/rows/from-trace", saving)["id"], row["id"]);
    let others = team.dataset(&[]);
    team.ok("POST /datasets/rows/from-failures", json!({"datasetId": others, "flowId": flow}));
    assert_eq!(column(&team.rows(&others), "sourceTraceId"), json!([trace_id(3)]));
}

#[test]
fn secrets_are_never_stored_and_traces_expire() {
    let team = Team::with_settings(&[("REDACT_IN_TRACES", r"\S+@\S+\.example"), ("KEEP_TRACES_DAYS", "2")]);
    send(&team, "v1", &spans(1, "Use \"sk-abcdefghijklmnopqrstuv\" and write to ann@shop.example"));
    let trace = listed(&team, "")[0].take();
    assert_eq!(trace["output"], "Use \"[redacted]\" and write to [redacted]");
    team.ok("POST /feedback", json!({"traceId": trace_id(1), "rating": "THUMBS_UP"}));
    let stored = team.block_on(async {
        let db = team.store.read();
        db.spans(&db.parts_of_trace(evalgate_store::DEFAULT_WORKSPACE, &trace_id(1)).await.unwrap()[0]).await.unwrap()
    });
    assert!(stored.len() == 4 && !["sk-abc", "ann@"].iter().any(|secret| json!(stored).to_string().contains(secret)));

    let rows = || {
        let census = team.block_on(team.store.read().census()).unwrap();
        ["traces", "spans", "messages", "feedback"].map(|name| census.iter().find(|it| it.0 == name).unwrap().1)
    };
    team.advance(86_400);
    send(&team, "v1", &spans(2, "Later."));
    team.advance(86_400 + 100);
    wait_until(|| rows() == [1, 4, 2, 0]);
    team.ok(&format!("DELETE /chatmessage/{}", trace["applicationId"].as_str().unwrap()), NOTHING);
    assert_eq!(rows(), [0; 4]);
}
