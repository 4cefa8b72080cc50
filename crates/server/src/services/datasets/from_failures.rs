//! Rows from the live answers that failed their scoring.

use evalgate_core::case::Case;
use evalgate_core::evaluator::Evaluator;
use evalgate_core::score::Outcome;
use evalgate_store::{Page, Recording};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::appender::{Appender, RowOrigin, SourceType, begin_adding};
use super::exchange::Exchange;
use super::from_traffic::need_to_add;
use crate::Result;
use crate::access::Actor;
use crate::app::App;
use crate::services::gate::lock::{self, Part};
use crate::services::live_scoring::results::{self, Window};

const MOST_AT_ONCE: u64 = 500;

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct FromFailures {
    dataset_id: String,
    flow_id: String,
    /// How far to look back: 30 by default.
    days: Option<u32>,
    /// Each new case gets these evaluators of its own.
    evaluators: Option<Vec<Evaluator>>,
}

#[derive(Serialize, ToSchema)]
pub struct SavedFailures {
    count: u64,
    /// Older failures, past the 500 that one call adds.
    remaining: u64,
}

/// The answer was bad, so it is kept beside the row, and the expected output is left to be written.
pub async fn from_failures(app: &App, who: &Actor, request: FromFailures) -> Result<SavedFailures> {
    need_to_add(who)?;
    let evaluators = request.evaluators.unwrap_or_default();
    let since = Window { days: request.days }.start(app.now())?;
    let (flow, setup) = results::viewable(&app.db(), who, &request.flow_id).await?;
    let (tx, mut dataset) = begin_adding(app, who, &request.dataset_id).await?;
    let page = Page { offset: 0, limit: MOST_AT_ONCE };
    let (failures, total) = tx.live_scores(&flow, (&setup.mark(), Outcome::Fail), since, Some(&dataset), page).await?;
    let mut rows = Vec::new();
    for failure in failures.into_iter().rev() {
        let Some(recording) = tx.find::<Recording>(&who.workspace, &failure.id).await? else { continue };
        let failed = failure.scores.iter().filter(|score| score.result == Outcome::Fail);
        let date = recording.created;
        let exchange = Exchange::of_recording(&tx, &flow, recording).await?;
        let origin = exchange.origin(SourceType::Execution, date);
        let remarks = origin.source_feedback_text.clone().into_iter().chain(failed.map(evalgate_reports::words::score));
        let origin = RowOrigin {
            source_feedback_text: Some(remarks.collect::<Vec<_>>().join("\n")),
            source_rejected_answer: exchange.answer.clone(),
            ..origin
        };
        rows.push((Case { expected: None, evaluators: evaluators.clone(), ..exchange.asked }, Some(origin)));
    }
    let count = rows.len() as u64;
    if count > 0 {
        lock::protect(app, &tx, who, Part::Rows(&dataset.id)).await?;
        Appender::new(&tx, &mut dataset, app.now()).await?.add(rows).await?;
        tx.commit().await?;
    }
    Ok(SavedFailures { count, remaining: total - count })
}
