//! The traffic of applications that run elsewhere. Each trace is also kept as a recording and two messages, so that it
//! is listed, rated, scored and saved as a hosted flow's turn is.

mod assembly;
mod intake;

use evalgate_core::case::Case;
use evalgate_core::execution::{Failure, StepRecord};
use evalgate_core::transcript::{Call, Message, Transcript, calls_in};
use evalgate_core::usage::Usage;
use evalgate_store::{Db, Recording, Trace, TraceFilter};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

pub use self::intake::{Intake, Rejected, take};
use super::catalog::{self, Verb, chats};
use crate::access::Actor;
use crate::app::App;
use crate::paging::{self, Paging, Streamed, StreamedListing};
use crate::{Error, Result, input};

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
pub struct TraceQuery {
    /// The application's name, or its id.
    application: String,
    session_id: Option<String>,
    revision: Option<String>,
    /// The question or the answer has this text, in any letter case.
    search: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TraceView {
    /// The trace id is hexadecimal.
    id: String,
    application_id: String,
    session_id: String,
    revision: String,
    /// It is null if no span says what was asked.
    input: Option<String>,
    output: Option<String>,
    /// Why there is no output.
    failure: Option<Failure>,
    /// The earlier turns, the question, the tool calls with their results, and the answer.
    messages: Vec<Message>,
    tool_calls: Vec<Call>,
    /// Why the spans may not show all that was done.
    gap: Option<String>,
    usage: Usage,
    latency_ms: u64,
    /// Each span comes after its parent.
    spans: Vec<StepRecord>,
    /// The answer is rated and saved under this id, as a hosted flow's is.
    message_id: Option<String>,
    created_date: String,
}

/// The newest first, and without `page` only the first hundred.
pub async fn list(app: &App, who: &Actor, query: TraceQuery, paging: Paging) -> Result<StreamedListing<TraceView>> {
    let db = app.db();
    let named = catalog::flow_called(&db, &who.workspace, &query.application).await?;
    let id = named.ok_or_else(|| Error::not_found("Application"))?.id;
    let flow = catalog::open_flow(&db, who, &id, Verb::View).await?;
    let search = query.search.map(input::search).transpose()?;
    let found =
        db.scroll_traces(&flow, &TraceFilter { session_id: query.session_id, revision: query.revision, search });
    let (envelope, page) = (paging.envelope(&found).await?, paging.page_or_first(100)?);
    let app = app.clone();
    Streamed::new(envelope, paging::views(found, Some(page), move |trace| view(app.db(), trace))).await
}

pub async fn read(app: &App, who: &Actor, trace_id: &str) -> Result<TraceView> {
    let trace = chats::find_trace(&app.db(), &who.workspace, trace_id).await?;
    catalog::open_flow(&app.db(), who, &trace.flow_id, Verb::View).await?;
    view(app.db(), trace).await
}

async fn view(db: Db, trace: Trace) -> Result<TraceView> {
    let recording: Recording =
        db.find(&trace.workspace_id, &trace.id).await?.ok_or_else(|| Error::not_found("Trace"))?;
    let (case, execution): (Case, _) = (recording.asked.0, recording.body.0);
    let has_question = case.can_be_asked();
    Ok(TraceView {
        id: trace.trace_id,
        application_id: trace.flow_id,
        session_id: trace.session_id,
        revision: recording.version_sha,
        messages: if has_question { Transcript::new(&case, &execution).messages() } else { execution.messages.clone() },
        tool_calls: calls_in(&execution.messages),
        usage: execution.measured_usage(),
        message_id: (has_question && execution.output.is_some()).then_some(trace.answer_id),
        input: has_question.then_some(case.input),
        output: execution.output,
        failure: execution.failure,
        gap: execution.report_gap,
        latency_ms: execution.latency_ms,
        spans: execution.steps,
        created_date: trace.created.to_string(),
    })
}
