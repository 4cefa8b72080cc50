//! Joins new spans to their traces, and writes each trace's recording and messages anew.
//!
//! The work is done before the transaction, which only checks that no other server has changed those traces.

use std::collections::{HashMap, HashSet};

use evalgate_core::limits;
use evalgate_core::trace::{Exchange, TraceSpan};
use evalgate_core::transcript::CallReport;
use evalgate_engine::Models;
use evalgate_store::{
    ChatMessage, EncodedSpan, HeldFlow, Json, Recording, ServedFlow, Timestamp, Trace, Tx, new_ordered_id,
};

use super::Rejected;
use crate::app::App;
use crate::services::catalog::chats::{ANSWER, EXTERNAL, USER};
use crate::services::live_scoring::scoring;
use crate::{Error, Result};

const MOST_SPANS: usize = 2000;
const TRANSACTION_BYTES: i64 = 2 << 20;
const TRIES: usize = 8;
/// A trace with no root yet is scored this much later, so that a judge is seldom paid for half of one.
const SETTLING_SECONDS: i64 = 10;
/// A recording says how its flow started.
const START: &str = "chat";

/// The spans of one trace in one request.
pub(super) struct Arrived {
    pub trace_id: String,
    pub revision: String,
    pub spans: Vec<TraceSpan>,
}

struct Assembled {
    trace: Trace,
    recording: Recording,
    spans: Vec<EncodedSpan>,
    is_new: bool,
    has_root: bool,
}

/// Stores the first of the traces in one transaction, and says how many those were.
pub(super) async fn store_some(
    app: &App,
    flow: &ServedFlow,
    models: &Models,
    arrived: &[Arrived],
    rejected: &mut Rejected,
) -> Result<usize> {
    let ids: Vec<&str> = arrived.iter().map(|it| it.trace_id.as_str()).collect();
    for _ in 0..TRIES {
        let known = app.db().traces(flow, &ids).await?;
        let (mut assembled, mut taken, mut bytes, mut excess) = (Vec::new(), 0, 0, 0);
        while taken < arrived.len() && bytes < TRANSACTION_BYTES {
            let one = &arrived[taken];
            let whole = assemble(app, flow, models, (one, known.get(&one.trace_id)), &mut excess).await?;
            bytes += whole.as_ref().map_or(0, |it| it.trace.bytes);
            assembled.extend(whole);
            taken += 1;
            tokio::task::yield_now().await;
        }
        if assembled.is_empty() || write(app, flow, assembled, (&ids, &known)).await? {
            let most_bytes = limits::get().transcript_bytes.max;
            rejected.add(excess, &format!("A trace can have at most {MOST_SPANS} spans and {most_bytes} bytes."));
            return Ok(taken);
        }
    }
    Err(Error::busy())
}

/// It is `None` if the trace stays as it is. `excess` counts the spans that the trace has no room for.
async fn assemble(
    app: &App,
    flow: &ServedFlow,
    models: &Models,
    (arrived, known): (&Arrived, Option<&Trace>),
    excess: &mut usize,
) -> Result<Option<Assembled>> {
    let mut trace = known.cloned().unwrap_or_else(|| blank(app, flow, &arrived.trace_id));
    let mut all = match known {
        Some(known) => app.db().spans(known).await?,
        None => Vec::new(),
    };
    let mut ids: HashSet<String> = all.iter().map(|span| span.span_id.clone()).collect();
    let (mut spans, most_bytes) = (Vec::new(), limits::get().transcript_bytes.max as i64);
    for span in arrived.spans.iter().filter(|span| ids.insert(span.span_id.clone())) {
        let encoded = EncodedSpan::new(&trace, span)?;
        if all.len() >= MOST_SPANS || trace.bytes + encoded.bytes() as i64 >= most_bytes {
            *excess += 1;
            // A trace that has lost a span counts as full from then on.
            trace.bytes = most_bytes;
            continue;
        }
        trace.bytes += encoded.bytes() as i64;
        all.push(span.clone());
        spans.push(encoded);
    }
    if known.is_some_and(|known| known.bytes == trace.bytes) {
        return Ok(None);
    }
    trace.spans = all.len() as i64;
    let Exchange { session_id, case, mut execution, start_ns, has_root } =
        Exchange::of(all, |usage| models.priced(usage));
    if trace.bytes >= most_bytes {
        execution.call_report = CallReport::Unknown;
        execution.report_gap = Some("The trace is not whole: it had too many spans to keep.".to_owned());
    }
    // An application's clock may be ahead, or its spans may have no time.
    trace.created = Some(Timestamp((start_ns / 1000) as i64))
        .filter(|it| it.0 > 0 && *it < trace.received)
        .unwrap_or(trace.received);
    trace.session_id = session_id.unwrap_or_else(|| trace.trace_id.clone());
    trace.revision.clone_from(&arrived.revision);
    let recording = Recording {
        id: trace.id.clone(),
        created: trace.created,
        workspace_id: flow.workspace_id.clone(),
        flow_id: flow.id.clone(),
        version_sha: arrived.revision.clone(),
        start: START.to_owned(),
        asked: Json(case),
        remembered: None,
        body: Json(execution),
    };
    Ok(Some(Assembled { trace, recording, spans, is_new: known.is_none(), has_root }))
}

fn blank(app: &App, flow: &ServedFlow, trace_id: &str) -> Trace {
    Trace {
        id: new_ordered_id(),
        created: app.now(),
        workspace_id: flow.workspace_id.clone(),
        flow_id: flow.id.clone(),
        trace_id: trace_id.to_owned(),
        session_id: String::new(),
        revision: String::new(),
        received: app.now(),
        spans: 0,
        bytes: 0,
        question_id: new_ordered_id(),
        answer_id: new_ordered_id(),
    }
}

/// It is false, and writes nothing, unless the traces with these ids are still as they were read.
async fn write(
    app: &App,
    flow: &ServedFlow,
    assembled: Vec<Assembled>,
    (ids, known): (&[&str], &HashMap<String, Trace>),
) -> Result<bool> {
    let tx = app.store.begin_beside().await?;
    // If the application has been deleted, the request that is sent again makes a new one.
    let HeldFlow { next_number, scored_percent } = tx.hold_flow(&flow.id).await?.ok_or_else(Error::busy)?;
    if tx.traces(flow, ids).await? != *known {
        return Ok(false);
    }
    // Each question keeps the number after its own free, as its answer may come later.
    let mut numbers = (next_number + next_number % 2..).step_by(2);
    let (mut recordings, mut traces, mut messages, mut spans, mut drawn) = (vec![], vec![], vec![], vec![], vec![]);
    for Assembled { trace, recording, spans: new_spans, is_new, has_root } in assembled {
        spans.extend(new_spans);
        if recording.asked.can_be_asked() && scoring::is_drawn(&trace.trace_id, scored_percent) {
            let due = app.now().plus_seconds(if has_root { 0 } else { SETTLING_SECONDS });
            drawn.push(scoring::waiting(&recording, trace.received, due));
        }
        if is_new {
            messages.extend(messages_of(&trace, &recording, numbers.next().unwrap_or_default()));
            recordings.push(recording);
            traces.push(trace);
        } else {
            messages.extend(rewrite(&tx, &trace, &recording, &mut numbers).await?);
        }
    }
    tx.insert_all(&recordings).await?;
    tx.insert_all(&traces).await?;
    tx.insert_all(&messages).await?;
    tx.add_spans(spans).await?;
    tx.insert_all(&drawn).await?;
    tx.commit().await?;
    Ok(true)
}

/// Brings a stored trace up to date, and returns the messages that it does not have yet. A rating stays on its answer.
async fn rewrite(
    tx: &Tx,
    trace: &Trace,
    recording: &Recording,
    numbers: &mut (impl Iterator<Item = i64> + Send),
) -> Result<Vec<ChatMessage>> {
    tx.update(recording).await?;
    tx.update(trace).await?;
    tx.delete(&scoring::waiting(recording, trace.received, trace.received)).await?;
    let question = tx.find::<ChatMessage>(&trace.workspace_id, &trace.question_id).await?;
    let number = question.map(|it| it.number).or_else(|| numbers.next()).unwrap_or_default();
    let mut missing = Vec::new();
    for message in messages_of(trace, recording, number) {
        match tx.find::<ChatMessage>(&trace.workspace_id, &message.id).await? {
            Some(_) => tx.update(&message).await?,
            None => missing.push(message),
        }
    }
    Ok(missing)
}

/// A trace that asks nothing, such as that of a health check, has no messages.
fn messages_of(trace: &Trace, recording: &Recording, number: i64) -> Vec<ChatMessage> {
    if !recording.asked.can_be_asked() {
        return Vec::new();
    }
    let question = ChatMessage {
        id: trace.question_id.clone(),
        created: trace.created,
        workspace_id: trace.workspace_id.clone(),
        flow_id: trace.flow_id.clone(),
        number,
        role: USER.to_owned(),
        chat_type: EXTERNAL.to_owned(),
        chat_id: trace.session_id.clone(),
        session_id: Some(trace.session_id.clone()),
        memory_type: None,
        recording_id: Some(trace.id.clone()),
        content: recording.asked.input.clone(),
    };
    let answer = recording.body.output.clone().map(|content| ChatMessage {
        id: trace.answer_id.clone(),
        created: Timestamp(trace.created.0.saturating_add(recording.body.latency_ms.min(86_400_000) as i64 * 1000)),
        number: number + 1,
        role: ANSWER.to_owned(),
        content,
        ..question.clone()
    });
    [question].into_iter().chain(answer).collect()
}
