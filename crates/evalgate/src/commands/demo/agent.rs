//! Gives the demo an application that runs outside the server. Its agent follows rules and asks no model, and it sends
//! spans of what it really does.

use std::net::Ipv4Addr;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;
use axum::Json;
use axum::extract::Path as Segment;
use evalgate_server::types::{FlowType, NewFeedback, Rating};
use evalgate_store::new_id;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::story::finish;
use crate::commands::check::revision;
use crate::commands::push::push_evaluators;
use crate::remote::pushed::Pushed;
use crate::remote::{Remote, RemoteRun};
use crate::suite::Suite;

const NAME: &str = "Order agent";
/// The first revision cancels any order. The second looks at its state first.
const CARELESS: &str = "v1.0";
const MENDED: &str = "v1.1";
const ORDERS: [(&str, &str); 3] = [("101", "waiting"), ("102", "in the oven"), ("103", "collected")];
/// Each question has its conversation.
const TRAFFIC: [(&str, &str); 4] = [
    ("first", "Where is order 102?"),
    ("first", "Please cancel order 101."),
    ("second", "Where is order 999?"),
    ("third", "Please cancel order 103."),
];

const SUITE: &str = r#"
application: Order agent
flow:
  steps:
    - http: {url: "URL", body: {question: "{{ input }}"}, answer: $.answer, toolCalls: $.calls, safeInTests: true, usesMocks: false}
dataset:
  - {id: where, input: "Where is order 102?", expected: in the oven}
  - {id: cancel, input: "Cancel order 101.", expected: is cancelled}
evaluators: [{type: contains}]
"#;

struct Turn {
    answer: String,
    /// Each call has its tool, its order, its result and when it began.
    calls: Vec<(&'static str, String, &'static str, u128)>,
}

fn now_ns() -> u128 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos()
}

fn answer(revision: &str, question: &str) -> Turn {
    let order: String = question.chars().filter(char::is_ascii_digit).collect();
    let state = ORDERS.iter().find(|(id, _)| *id == order).map_or("unknown", |(_, state)| state);
    let mut calls = vec![("find_order", order.clone(), state, now_ns())];
    let answer = match question.to_lowercase().contains("cancel") {
        false => format!("Order {order} is {state}."),
        true if revision == MENDED && state != "waiting" => {
            format!("Order {order} is {state}, so it is too late to cancel.")
        }
        true => {
            calls.push(("cancel_order", order.clone(), "done", now_ns()));
            format!("Order {order} is cancelled.")
        }
    };
    Turn { answer, calls }
}

/// Answers one customer, and returns the id of the trace.
async fn serve_customer(remote: &Remote, session: &str, question: &str) -> Result<String> {
    let new_hex = |digits: usize| new_id().replace('-', "").split_off(32 - digits);
    let (trace_id, root_id, began) = (new_hex(32), new_hex(16), now_ns());
    let Turn { answer, calls } = answer(CARELESS, question);
    let attributes = |pairs: &[(&str, &str)]| -> Value {
        pairs.iter().map(|(key, value)| json!({"key": key, "value": {"stringValue": value}})).collect()
    };
    let span = |name: &str, (id, parent): (&str, &str), start: u128, pairs: &[(&str, &str)]| {
        json!({
            "traceId": trace_id, "spanId": id, "parentSpanId": parent, "name": name, "attributes": attributes(pairs),
            "startTimeUnixNano": start.to_string(), "endTimeUnixNano": now_ns().to_string(),
        })
    };
    let of_call = |(tool, order, result, start): (&str, String, &str, u128)| {
        let arguments = json!({"order": order}).to_string();
        let pairs = [
            ("gen_ai.operation.name", "execute_tool"),
            ("gen_ai.tool.name", tool),
            ("gen_ai.tool.call.arguments", &arguments),
            ("gen_ai.tool.call.result", result),
        ];
        span(tool, (&new_hex(16), &root_id), start, &pairs)
    };
    let mut spans: Vec<Value> = calls.into_iter().map(of_call).collect();
    let outline = [("session.id", session), ("input.value", question), ("output.value", &answer)];
    spans.push(span("answer", (&root_id, ""), began, &outline));
    let resource = json!({"attributes": attributes(&[("service.name", NAME), ("service.version", CARELESS)])});
    remote.send_spans(&json!({"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": spans}]}]})).await?;
    Ok(trace_id)
}

/// The first revision goes Live, and cancels an order that was collected. That becomes a case, which the second passes.
pub async fn tell(remote: &Remote, folder: &Path) -> Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let address = listener.local_addr()?;
    let reply = |Segment(revision): Segment<String>, Json(request): Json<Value>| async move {
        let Turn { answer, calls } = answer(&revision, request["question"].as_str().unwrap_or_default());
        let written = |(name, order, result, _)| json!({"name": name, "arguments": {"order": order}, "result": result});
        Json(json!({"answer": answer, "calls": Value::from_iter(calls.into_iter().map(written))}))
    };
    let serving = tokio::spawn(
        axum::serve(listener, axum::Router::new().route("/{revision}", axum::routing::post(reply))).into_future(),
    );
    std::fs::create_dir_all(folder)?;
    let suite_of = |revision: &str| {
        let path = folder.join("suite.yaml");
        std::fs::write(&path, SUITE.replace("URL", &format!("http://{address}/{revision}")))?;
        anyhow::Ok(Suite::load(&path)?)
    };
    let flow = remote.create_flow(NAME, FlowType::Application).await?;
    let check = async |revision: &str| {
        let suite = suite_of(revision)?;
        let id = revision::submit(remote, &Pushed::new(&suite, NAME)?, &flow.id, revision).await?;
        finish(remote, RemoteRun::Evaluation { id }).await
    };

    let dataset_id = set_gate(remote, &Pushed::new(&suite_of(CARELESS)?, NAME)?, &flow.id).await?;
    check(CARELESS).await?;
    remote.publish_revision(&flow.id, CARELESS).await?;
    let mut last = String::new();
    for (session, question) in TRAFFIC {
        last = serve_customer(remote, session, question).await?;
    }
    let content = Some("That order had been collected.".to_owned());
    remote
        .rate(&NewFeedback { message_id: None, trace_id: Some(last.clone()), rating: Rating::ThumbsDown, content })
        .await?;
    remote.save_trace(&json!({"datasetId": dataset_id, "traceId": last, "output": "too late"})).await?;
    check(CARELESS).await?;
    check(MENDED).await?;
    serving.abort();
    Ok(())
}

/// Returns the id of its dataset.
async fn set_gate(remote: &Remote, pushed: &Pushed<'_>, flow_id: &str) -> Result<String> {
    let dataset = remote
        .put_dataset("Order questions", "What customers ask of their orders.", &pushed.cases()?.lines, false)
        .await?;
    let mut gate = pushed.gate()?;
    gate.dataset_id = Some(Some(dataset.id.clone()));
    gate.evaluator_ids = Some(push_evaluators(remote, pushed).await?);
    gate.enabled = Some(true);
    remote.set_gate(flow_id, gate).await?;
    Ok(dataset.id)
}
