//! Rows from rated answers. A dry run scans and lists the ratings; a write takes exactly that list.

use chrono::{NaiveDateTime, Timelike};
use evalgate_core::case::Case;
use evalgate_core::evaluator::Evaluator;
use evalgate_core::redact;
use evalgate_store::{ChatMessage, Dataset, Db, Feedback, Page, Period, ServedFlow, Timestamp};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::appender::{Appender, RowOrigin, SourceType, begin_adding};
use super::exchange::Exchange;
use super::find;
use super::from_traffic::need_to_add;
use crate::access::Actor;
use crate::app::App;
use crate::services::catalog::{self, Verb};
use crate::services::gate::lock::{self, Part};
use crate::services::traffic::feedback::Rating;
use crate::{Error, Result, input};

const MOST_ROWS: usize = 500;
const MOST_SCANNED: usize = 1000;
const PREVIEWED: usize = 5;

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct FromRatings {
    dataset_id: String,
    flow_id: String,
    rating: Rating,
    /// How far to look back, from 1 to 90.
    days: i64,
    /// The limit is at most 500, which is the default.
    limit: Option<usize>,
    dry_run: Option<bool>,
    cursor: Option<Cursor>,
    /// A write names the ratings that its dry run returned.
    #[serde(default, deserialize_with = "input::given_list")]
    feedback_ids: Option<Vec<String>>,
    /// Each new case gets these evaluators of its own.
    evaluators: Option<Vec<Evaluator>>,
}

/// The last rating that a scan read.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Cursor {
    /// The date is written as `YYYY-MM-DD HH:MM:SS.ffffff`.
    created_date: String,
    id: String,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RatedAnswers {
    dry_run: bool,
    count: usize,
    /// The dataset already has these.
    skipped: usize,
    preview: Vec<RatedPreview>,
    /// The window has older ratings, which `cursor` leads to.
    truncated: bool,
    cursor: Option<Cursor>,
    feedback_ids: Vec<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RatedPreview {
    input: String,
    output: String,
    needs_expected_answer: bool,
}

impl Cursor {
    fn of(feedback: &Feedback) -> Self {
        Self {
            created_date: feedback.created.utc().format("%Y-%m-%d %H:%M:%S%.6f").to_string(),
            id: feedback.id.clone(),
        }
    }

    /// It is taken at its word, so it holds even if its rating is gone.
    fn place(&self) -> Result<(Timestamp, String)> {
        const SHAPE: &str = "0000-00-00 00:00:00.000000";
        let shape: String = self.created_date.chars().map(|c| if c.is_ascii_digit() { '0' } else { c }).collect();
        let has_shape = SHAPE.starts_with(&shape) && shape.len() >= 19 && !shape.ends_with('.');
        let time = NaiveDateTime::parse_from_str(&self.created_date, "%Y-%m-%d %H:%M:%S%.f").ok();
        // chrono reads second 60 as a leap second.
        let time = time.filter(|time| has_shape && time.nanosecond() < 1_000_000_000);
        let id = uuid::Uuid::try_parse(&self.id).ok().filter(|_| self.id.len() == 36);
        let place = time.zip(id).map(|(time, id)| (time.and_utc().into(), id.to_string()));
        place.ok_or_else(|| Error::invalid("The cursor is not valid. Send it as the last scan returned it."))
    }
}

#[derive(Default)]
struct RatedRows {
    evaluators: Vec<Evaluator>,
    rows: Vec<(Case, Option<RowOrigin>)>,
    feedback_ids: Vec<String>,
    skipped: usize,
}

impl RatedRows {
    async fn add(&mut self, db: &Db, flow: &ServedFlow, dataset: &Dataset, feedback: &Feedback) -> Result<()> {
        let Some(answer) = db.find::<ChatMessage>(&feedback.workspace_id, &feedback.message_id).await? else {
            return Ok(());
        };
        let Some(exchange) = Exchange::of_answer(db, flow, answer).await? else { return Ok(()) };
        if exchange.saved_in(db, dataset).await?.is_some() {
            self.skipped += 1;
            return Ok(());
        }
        let origin = exchange.origin(SourceType::ChatRating, feedback.created);
        self.rows.push((exchange.case(None, self.evaluators.clone())?, Some(origin)));
        self.feedback_ids.push(feedback.id.clone());
        Ok(())
    }

    fn report(&self, dry_run: bool, cursor: Option<Cursor>) -> RatedAnswers {
        let preview = self.rows.iter().take(PREVIEWED).map(|(case, _)| RatedPreview {
            input: redact::secrets(&case.input).into_owned(),
            output: redact::secrets(case.expected.as_deref().unwrap_or_default()).into_owned(),
            needs_expected_answer: case.expectation().is_none(),
        });
        let count = self.rows.len();
        let skipped = self.skipped;
        let feedback_ids = self.feedback_ids.clone();
        RatedAnswers {
            dry_run,
            count,
            skipped,
            preview: preview.collect(),
            truncated: cursor.is_some(),
            cursor,
            feedback_ids,
        }
    }
}

pub async fn from_ratings(app: &App, who: &Actor, request: FromRatings) -> Result<RatedAnswers> {
    need_to_add(who)?;
    let flow = catalog::open_flow(&app.db(), who, &request.flow_id, Verb::View).await?;
    let dataset = find(&app.db(), who, &request.dataset_id).await?;
    let limit = request.limit.unwrap_or(MOST_ROWS);
    let before = request.cursor.as_ref().map(Cursor::place).transpose()?;
    if !(1..=90).contains(&request.days) || !(1..=MOST_ROWS).contains(&limit) {
        return Err(Error::invalid(format!("`days` must be from 1 to 90, and `limit` from 1 to {MOST_ROWS}.")));
    }
    if request.dry_run == Some(true) {
        let period = Period { from: Some(app.now().plus_seconds(-86_400 * request.days)), to: None, before };
        return scan(&app.db(), &flow, &dataset, request.rating, &period, limit).await;
    }
    let ids = request.feedback_ids.filter(|ids| (1..=limit).contains(&ids.len())).ok_or_else(|| {
        Error::invalid(format!(
            "Adding needs the `feedbackIds` of a dry run: at least one, and at most the limit of {limit}."
        ))
    })?;
    let (tx, mut dataset) = begin_adding(app, who, &dataset.id).await?;
    let mut rated = RatedRows { evaluators: request.evaluators.unwrap_or_default(), ..RatedRows::default() };
    for id in input::distinct(ids) {
        let is_as_previewed = |it: &Feedback| it.flow_id == flow.id && it.rating == request.rating.name();
        if let Some(feedback) = tx.find(&who.workspace, &id).await?.filter(is_as_previewed) {
            rated.add(&tx, &flow, &dataset, &feedback).await?;
        }
    }
    lock::protect(app, &tx, who, Part::Rows(&dataset.id)).await?;
    let report = rated.report(false, None);
    Appender::new(&tx, &mut dataset, app.now()).await?.add(rated.rows).await?;
    tx.commit().await?;
    Ok(report)
}

async fn scan(
    db: &Db,
    flow: &ServedFlow,
    dataset: &Dataset,
    rating: Rating,
    period: &Period,
    limit: usize,
) -> Result<RatedAnswers> {
    // One more than is read, to learn whether anything older is left.
    let page = Page { offset: 0, limit: MOST_SCANNED as u64 + 1 };
    let (ratings, _) = db.feedback(flow, &[rating.name().to_owned()], period, Some(page)).await?;
    let mut rated = RatedRows::default();
    let mut read = 0;
    while read < ratings.len().min(MOST_SCANNED) && rated.rows.len() < limit {
        rated.add(db, flow, dataset, &ratings[read]).await?;
        read += 1;
    }
    Ok(rated.report(true, ratings[..read].last().filter(|_| read < ratings.len()).map(Cursor::of)))
}
