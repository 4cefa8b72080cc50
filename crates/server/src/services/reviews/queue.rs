//! Judged answers for someone to label, drawn at random and without the judge's verdict.
//!
//! Answers that were picked by their verdict, or labelled in sight of it, would flatter the judge.

use std::collections::HashSet;

use evalgate_core::calibration::Judged;
use evalgate_core::case::{Case, Message};
use evalgate_core::score::Score;
use evalgate_store::{Db, Purpose, SavedEvaluator, Slot};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::{IntoParams, ToSchema};

use super::judge::Use;
use super::reviewable;
use crate::access::Actor;
use crate::app::App;
use crate::{Error, Result};

const DEFAULT_LIMIT: usize = 10;
const MAX_LIMIT: usize = 100;
/// Bounds the search where nearly every answer has its label.
const MOST_DRAWS: usize = 1000;

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
pub struct QueueQuery {
    /// Draw from this evaluation alone, and not from all recent ones.
    evaluation_id: Option<String>,
    /// A page has 10 items by default, and at most 100.
    limit: Option<usize>,
}

#[derive(Serialize, ToSchema)]
pub struct ReviewQueue {
    items: Vec<QueueItem>,
}

#[derive(Serialize, ToSchema)]
pub struct QueueItem {
    /// Send this back with the item's label.
    item: String,
    #[serde(flatten)]
    shown: JudgedAnswer,
}

/// What the judge saw.
#[derive(Serialize, ToSchema)]
pub struct JudgedAnswer {
    input: String,
    history: Vec<Message>,
    #[schema(value_type = HashMap<String, Value>)]
    vars: Map<String, Value>,
    expected: Option<String>,
    answer: String,
    pub passages: Vec<String>,
}

impl From<Judged> for JudgedAnswer {
    fn from(Judged { case: Case { input, history, vars, expected, .. }, answer, passages }: Judged) -> Self {
        Self { input, history, vars, expected, answer, passages: passages.into_iter().map(|it| it.text).collect() }
    }
}

pub async fn draw(app: &App, who: &Actor, id: &str, query: QueueQuery) -> Result<ReviewQueue> {
    let db = app.db();
    let limit = query.limit.unwrap_or(DEFAULT_LIMIT);
    let evaluator = reviewable(&db, who, id).await?;
    if !(1..=MAX_LIMIT).contains(&limit) {
        return Err(Error::invalid(format!("`limit` must be from 1 to {MAX_LIMIT}.")));
    }
    let mut uses = match &query.evaluation_id {
        Some(run) => Vec::from_iter(use_in(&db, &evaluator, run).await?),
        None => Use::recent(&db, &evaluator).await?,
    };
    // A run that fails fast asks failures first, and a conversation's cases lack the history that the judge saw.
    uses.retain(|it| it.run.settings.fail_fast.is_none() && !it.run.settings.conversation);
    let total = uses.iter().map(|it| it.run.settings.executions() as usize).sum();
    let numbers = rand::seq::index::sample(&mut rand::rng(), total, total.min(MOST_DRAWS)).into_vec();
    let mut items = Vec::new();
    let mut keys = HashSet::new();
    for (source, slot) in numbers.into_iter().filter_map(|number| locate(&uses, number as u64)) {
        let Some((judged, _)) = judged_at(&db, source, slot).await? else { continue };
        let key = judged.key(&evaluator.body);
        if db.label_with_key(&evaluator, &key).await?.is_none() && keys.insert(key) {
            let item = format!("{}.{}.{}.{}", source.run.id, slot.position, slot.variant, slot.repeat);
            items.push(QueueItem { item, shown: judged.into() });
        }
        if items.len() == limit {
            break;
        }
    }
    Ok(ReviewQueue { items })
}

/// The answer that `draw` gave this name, with the verdict that it kept back.
pub(super) async fn find(db: &Db, evaluator: &SavedEvaluator, item: &str) -> Result<(Use, Judged, Score)> {
    let parse = || {
        let [run, position, variant, repeat] = item.split('.').collect::<Vec<_>>()[..] else { return None };
        let run = uuid::Uuid::parse_str(run).ok()?.to_string();
        let [position, variant, repeat] = [position, variant, repeat].map(|number| number.parse::<u32>().ok());
        Some((run, Slot { position: position?.into(), variant: variant? as usize, repeat: repeat? }))
    };
    let (run, slot) = parse().ok_or_else(|| Error::invalid("`item` must be one that the queue gave."))?;
    let source = use_in(db, evaluator, &run).await?.ok_or_else(|| Error::not_found("Answer"))?;
    let (judged, score) = judged_at(db, &source, slot).await?.ok_or_else(|| Error::not_found("Answer"))?;
    Ok((source, judged, score))
}

async fn use_in(db: &Db, evaluator: &SavedEvaluator, run: &str) -> Result<Option<Use>> {
    let run = db.run(&evaluator.workspace_id, run).await?.filter(|run| run.purpose != Purpose::Check);
    Use::of(&run.ok_or_else(|| Error::not_found("Evaluation"))?, &evaluator.id)
}

/// Counts through the executions of one run after another.
fn locate(uses: &[Use], mut number: u64) -> Option<(&Use, Slot)> {
    for source in uses {
        let settings = &source.run.settings;
        if number < settings.executions() {
            let per_case = settings.executions_per_case();
            let repeats = u64::from(settings.reducer.repeats);
            let variant = (number % per_case / repeats) as usize;
            let repeat = (number % repeats) as u32;
            return Some((source, Slot { position: number / per_case, variant, repeat }));
        }
        number -= settings.executions();
    }
    None
}

/// None unless the judge gave it a Pass or a Fail.
async fn judged_at(db: &Db, source: &Use, slot: Slot) -> Result<Option<(Judged, Score)>> {
    let Some(execution) = db.execution(&source.run, slot).await? else { return Ok(None) };
    let case = db.run_cases(&source.run, slot.position..slot.position + 1).await?.pop();
    let score = execution.scores.into_iter().nth(source.place).filter(|score| score.result.is_decided());
    let judged =
        case.zip(execution.output).map(|((_, case), answer)| Judged { case, answer, passages: execution.passages });
    Ok(judged.zip(score))
}
