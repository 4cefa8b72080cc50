//! The one way from a real question and its answer to a case, whichever page or route it is saved from.

use evalgate_core::case::Case;
use evalgate_core::evaluator::Evaluator;
use evalgate_store::{ChatMessage, Dataset, DatasetRow, Db, Feedback, Recording, ServedFlow, Timestamp, Trace};

use super::appender::{RowOrigin, SourceType};
use crate::services::catalog::chats::{self, ANSWER, USER};
use crate::services::traffic::feedback::Rating;
use crate::{Error, Result, input};

pub(super) struct Exchange {
    /// What was asked, with its variables and the turns before it.
    pub asked: Case,
    /// It is `None` if the turn broke.
    pub answer: Option<String>,
    message_id: Option<String>,
    execution_id: Option<String>,
    rating: Option<Feedback>,
    flow_id: String,
    /// The id of the trace, and the revision that it came from.
    trace: Option<(String, String)>,
}

impl Exchange {
    /// It is `None` unless the message just before the answer in its session is a question.
    pub async fn of_answer(db: &Db, flow: &ServedFlow, answer: ChatMessage) -> Result<Option<Self>> {
        let before = db.message_before(&answer).await?.filter(|before| before.role == USER && answer.role == ANSWER);
        let Some(question) = before else { return Ok(None) };
        let recording = db.find::<Recording>(&flow.workspace_id, question.recording_id.as_deref().unwrap_or_default());
        let (asked, trace) = match recording.await? {
            Some(recording) => (chats::asked(db, flow, &recording).await?, trace_of(db, &recording).await?),
            None => (Case { input: question.content, ..Case::default() }, None),
        };
        Ok(Some(Self {
            asked,
            trace,
            rating: db.feedback_on(std::slice::from_ref(&answer)).await?.pop(),
            answer: Some(answer.content),
            message_id: Some(answer.id),
            execution_id: question.recording_id,
            flow_id: answer.flow_id,
        }))
    }

    pub async fn of_recording(db: &Db, flow: &ServedFlow, recording: Recording) -> Result<Self> {
        let message = db.answer_of(&recording).await?;
        Ok(Self {
            asked: chats::asked(db, flow, &recording).await?,
            trace: trace_of(db, &recording).await?,
            rating: db.feedback_on(message.as_slice()).await?.pop(),
            answer: recording.body.0.output,
            message_id: message.map(|message| message.id),
            execution_id: Some(recording.id),
            flow_id: recording.flow_id,
        })
    }

    fn is_rejected(&self) -> bool {
        self.rating.as_ref().is_some_and(|it| it.rating == Rating::ThumbsDown.name())
    }

    /// The row that it was saved as before, by whichever route.
    pub async fn saved_in(&self, db: &Db, dataset: &Dataset) -> Result<Option<DatasetRow>> {
        for id in [&self.message_id, &self.execution_id].into_iter().flatten() {
            if let Some(row) = db.row_from_source(dataset, id).await? {
                return Ok(Some(row));
            }
        }
        Ok(None)
    }

    /// Without `expected`, the real answer is expected, unless it was rated down.
    pub fn case(&self, expected: Option<String>, evaluators: Vec<Evaluator>) -> Result<Case> {
        let is_the_answer = |text: &String| self.answer.as_ref().is_some_and(|answer| answer.trim() == text.trim());
        if self.is_rejected() && input::filled(expected.clone()).as_ref().is_some_and(is_the_answer) {
            return Err(Error::invalid(
                "That answer was rated down, so it cannot be the expected one. Write a better one.",
            ));
        }
        let expected = input::filled(expected.or_else(|| self.answer.clone().filter(|_| !self.is_rejected())));
        input::cell("output", expected.as_deref().unwrap_or_default())?;
        Ok(Case { expected, evaluators, ..self.asked.clone() })
    }

    /// `date` is that of the message, the rating or the execution that `source_type` names.
    pub fn origin(&self, source_type: SourceType, date: Timestamp) -> RowOrigin {
        let is_execution = source_type == SourceType::Execution;
        RowOrigin {
            source_type: Some(source_type),
            source_message_id: self.message_id.clone().filter(|_| !is_execution),
            source_execution_id: self.execution_id.clone().filter(|_| is_execution),
            source_trace_id: self.trace.as_ref().map(|(id, _)| id.clone()),
            source_revision: self.trace.as_ref().map(|(_, revision)| revision.clone()),
            source_flow_id: Some(self.flow_id.clone()),
            source_date: Some(date.to_string()),
            source_feedback_id: self.rating.as_ref().map(|it| it.id.clone()),
            source_rating: self.rating.as_ref().map(|it| it.rating.clone()),
            source_feedback_text: self.rating.as_ref().and_then(|it| it.content.clone()),
            source_rejected_answer: self.answer.clone().filter(|_| self.is_rejected()),
        }
    }
}

async fn trace_of(db: &Db, recording: &Recording) -> Result<Option<(String, String)>> {
    let trace = db.find::<Trace>(&recording.workspace_id, &recording.id).await?;
    Ok(trace.map(|trace| (trace.trace_id, recording.version_sha.clone())))
}
