//! The questions that a flow has really been asked, as a check would ask them again.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use evalgate_core::case::Case;
use evalgate_core::flow::Start;
use evalgate_core::{hash, redact, text};
use evalgate_store::{ChatMessage, Db, MessageFilter, Period, Recording, Scroll, ServedFlow, Timestamp};
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::access::Actor;
use crate::app::App;
use crate::services::catalog::chats::USER;
use crate::services::catalog::{self, Verb, content};
use crate::{Error, Result, input};

pub const LONGEST_QUESTION: usize = 2000;
const SOURCES: [&str; 4] = ["chat", "form", "webhook", "schedule"];

/// How far back one request looks for distinct or matching questions.
const MOST_SEARCHED: usize = 5000;
/// Past `LEAST_SEARCHED` questions, a search by text also ends after this time. Its cursor leads on.
const SEARCH_TIME: Duration = Duration::from_millis(100);
const LEAST_SEARCHED: usize = 200;

#[derive(Serialize, ToSchema)]
pub struct Question {
    /// The id is `chat:MESSAGE_ID` or `run:EXECUTION_ID`.
    pub id: String,
    text: String,
    date: String,
    #[schema(value_type = Start)]
    source: String,
    replayable: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(skip)]
    pub case: Option<Case>,
    /// Its time, and the id of its message or execution.
    #[serde(skip)]
    pub place: Option<(Timestamp, String)>,
}

#[derive(Deserialize, IntoParams)]
pub struct HistoryQuery {
    /// A page has 50 items by default, and at most 200.
    limit: Option<usize>,
    /// Text to look for, in any letter case.
    q: Option<String>,
    /// The source is `chat`, `form`, `webhook` or `schedule`. The default is how the flow starts.
    source: Option<String>,
    from: Option<String>,
    to: Option<String>,
    cursor: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct QuestionHistory {
    items: Vec<Question>,
    next_cursor: Option<String>,
}

impl Question {
    fn new(prefix: &str, source: String, place: Option<(Timestamp, String)>, mut case: Case) -> Self {
        redact::case(&mut case);
        let reason = if !case.can_be_asked() {
            Some("It is empty.".to_owned())
        } else {
            let is_long = source == "chat" && case.input.chars().count() > LONGEST_QUESTION;
            is_long.then(|| format!("It is longer than {} characters.", text::grouped(LONGEST_QUESTION as u64)))
        };
        let (date, id) =
            place.as_ref().map(|(time, id)| (time.to_string(), format!("{prefix}:{id}"))).unwrap_or_default();
        let text = text::clip(&case.input, LONGEST_QUESTION).into_owned();
        let replayable = reason.is_none();
        Self { id, text, date, source, replayable, reason, case: replayable.then_some(case), place }
    }

    fn of_message(message: ChatMessage) -> Self {
        Self::new(
            "chat",
            "chat".into(),
            Some((message.created, message.id)),
            Case { input: message.content, ..Case::default() },
        )
    }

    fn of_recording(recording: Recording) -> Self {
        let case = Case { history: Vec::new(), tool_mocks: recording.body.tool_mocks(), ..recording.asked.0 };
        Self::new("run", recording.start, Some((recording.created, recording.id)), case)
    }

    pub fn typed(text: &str) -> Result<Self> {
        Self::new("", "chat".into(), None, Case { input: text.to_owned(), ..Case::default() }).askable()
    }

    fn askable(self) -> Result<Self> {
        match &self.reason {
            Some(reason) => Err(Error::invalid(format!(
                "The question \"{}\" cannot be asked. {reason}",
                text::one_line(&self.text, 40)
            ))),
            None => Ok(self),
        }
    }
}

/// Gives each question of a chat the results that its tools once gave, so that asking it again has no effect.
pub async fn add_mocks(db: &Db, flow: &ServedFlow, questions: &mut [Question]) -> Result<()> {
    for Question { place, case, .. } in questions {
        let Some(((_, id), case)) = place.as_ref().zip(case.as_mut()) else { continue };
        let recording_id = db.find::<ChatMessage>(&flow.workspace_id, id).await?.and_then(|it| it.recording_id);
        if let Some(recording) = db.find::<Recording>(&flow.workspace_id, &recording_id.unwrap_or_default()).await? {
            case.tool_mocks = recording.body.tool_mocks();
            redact::case(case);
        }
    }
    Ok(())
}

pub async fn picked(db: &Db, flow: &ServedFlow, ids: Vec<String>) -> Result<Vec<Question>> {
    let workspace = &flow.workspace_id;
    let mut questions = Vec::new();
    for id in input::distinct(ids) {
        let found = match id.split_once(':') {
            Some(("chat", id)) => (db.find::<ChatMessage>(workspace, id).await?)
                .filter(|message| message.flow_id == flow.id && message.role == USER)
                .map(Question::of_message),
            Some(("run", id)) => db
                .find::<Recording>(workspace, id)
                .await?
                .filter(|it| it.flow_id == flow.id)
                .map(Question::of_recording),
            _ => return Err(Error::invalid("A question's id is chat:MESSAGE_ID or run:EXECUTION_ID.")),
        };
        questions.push(found.ok_or_else(|| Error::not_found("Question"))?.askable()?);
    }
    Ok(questions)
}

/// The newest that are distinct, whatever their letter case and spacing.
pub async fn recent(db: &Db, flow: &ServedFlow, start: Start, count: usize) -> Result<Vec<Question>> {
    let mut seen = HashSet::new();
    let is_new = |question: &Question| {
        let mark = |case: &Case| hash::of(&(text::one_line(&case.input, usize::MAX).to_lowercase(), &case.vars));
        question.case.as_ref().is_some_and(|case| seen.insert(mark(case)))
    };
    Ok(search(db, flow, content::start_name(start), Period::default(), count, None, is_new).await?.0)
}

pub async fn history(app: &App, who: &Actor, id: &str, query: HistoryQuery) -> Result<QuestionHistory> {
    let db = app.db();
    let flow = catalog::open_flow(&db, who, id, Verb::View).await?;
    let next = catalog::next_content(&db, &flow).await?;
    let start = next.as_ref().map(content::flow).transpose()?.map_or(Start::Chat, |next| next.start);
    let source = query.source.as_deref().unwrap_or(content::start_name(start));
    if !SOURCES.contains(&source) {
        return Err(Error::invalid(text::unknown("source", source, &SOURCES)));
    }
    let limit = Some(query.limit.unwrap_or(50)).filter(|limit| (1..=200).contains(limit));
    let limit = limit.ok_or_else(|| Error::invalid("`limit` must be from 1 to 200."))?;
    let place = |cursor: String| {
        cursor.split_once('_').and_then(|(time, id)| Some((Timestamp(time.parse().ok()?), id.to_owned())))
    };
    let before =
        query.cursor.map(|cursor| place(cursor).ok_or_else(|| Error::invalid("Send `cursor` as it was given.")));
    let (from, to) = input::span(query.from.as_deref(), query.to.as_deref())?;
    let period = Period { from, to, before: before.transpose()? };
    let sought = query.q.unwrap_or_default().to_lowercase();
    let (items, rest) = search(&db, &flow, source, period, limit, Some(Instant::now() + SEARCH_TIME), |it| {
        it.text.to_lowercase().contains(&sought)
    })
    .await?;
    Ok(QuestionHistory { items, next_cursor: rest.map(|(time, id)| format!("{}_{id}", time.0)) })
}

/// The newest first, with the place to go on from if there may be more.
async fn search(
    db: &Db,
    flow: &ServedFlow,
    source: &str,
    mut period: Period,
    count: usize,
    deadline: Option<Instant>,
    mut is_wanted: impl FnMut(&Question) -> bool,
) -> Result<(Vec<Question>, Option<(Timestamp, String)>)> {
    let mut pieces = if source == "chat" {
        let filter = MessageFilter { role: Some(USER), period: period.clone(), ..MessageFilter::default() };
        questions(db.scroll_messages_by_time(flow, &filter), Question::of_message)
    } else {
        questions(db.scroll_recordings(flow, Some(source), &period), Question::of_recording)
    };
    let mut found = Vec::new();
    let mut looked_at = 0;
    while let Some(question) = pieces.try_next().await? {
        if found.len() == count
            || looked_at == MOST_SEARCHED.max(100 * count)
            || deadline.is_some_and(|it| looked_at >= LEAST_SEARCHED && Instant::now() > it)
        {
            return Ok((found, period.before));
        }
        looked_at += 1;
        period.before.clone_from(&question.place);
        found.extend(Some(question).filter(&mut is_wanted));
    }
    Ok((found, None))
}

fn questions<R: Send + 'static>(
    records: Scroll<R>,
    question: fn(R) -> Question,
) -> BoxStream<'static, Result<Question>> {
    records
        .pieces(None)
        .map_ok(move |piece| stream::iter(piece).map(question).map(Ok))
        .err_into::<Error>()
        .try_flatten()
        .boxed()
}
