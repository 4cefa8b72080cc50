//! What live scoring found: the rate of each version, and the answers that did not pass.

use std::collections::BTreeMap;

use evalgate_core::score::{Counts, Outcome, Score};
use evalgate_core::stats::{self, Interval};
use evalgate_store::{Db, Recording, ServedFlow, Timestamp};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{Setup, StoredScoring};
use crate::access::Actor;
use crate::app::App;
use crate::paging::{Listing, Paging};
use crate::permissions::Permission;
use crate::services::catalog::{self, Verb};
use crate::services::usage;
use crate::{Error, Result};

const DEFAULT_DAYS: u32 = 30;
const MOST_DAYS: u32 = 366;

#[derive(Default, Deserialize, IntoParams)]
pub struct Window {
    /// How far to look back: 30 by default.
    pub days: Option<u32>,
}

#[derive(Deserialize, IntoParams)]
pub struct FailureQuery {
    /// How far to look back: 30 by default.
    days: Option<u32>,
    /// List the Errors in place of the Fails.
    #[serde(default)]
    errors: bool,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ScoringView {
    #[serde(flatten)]
    settings: StoredScoring,
    /// An evaluator needs a model, and the budget is used up.
    is_paused: bool,
    /// The one that answered last comes last. Only scores by the evaluators as they are now are counted.
    versions: Vec<VersionRate>,
    waiting: u64,
    /// These answers were drawn while the budget was used up, and were never scored.
    skipped: u64,
    /// These answers were scored before the evaluators changed.
    outdated: u64,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct VersionRate {
    sha: String,
    /// An answer passes if every evaluator does.
    answers: Counts,
    /// The share of them that passed, from 0 to 1.
    rate: f64,
    interval: Interval,
    last_date: String,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ScoredAnswer {
    execution_id: String,
    sha: String,
    input: String,
    answer: Option<String>,
    scores: Vec<Score>,
    created_date: String,
}

impl Window {
    pub fn start(&self, now: Timestamp) -> Result<Timestamp> {
        match self.days.unwrap_or(DEFAULT_DAYS) {
            days @ 1..=MOST_DAYS => Ok(now.plus_seconds(-86_400 * i64::from(days))),
            _ => Err(Error::invalid(format!("`days` must be from 1 to {MOST_DAYS}."))),
        }
    }
}

pub async fn viewable(db: &Db, who: &Actor, id: &str) -> Result<(ServedFlow, Setup)> {
    let flow = catalog::open_flow(db, who, id, Verb::View).await?;
    who.need(Permission::EvaluationsView)?;
    let setup = Setup::of(db, &flow).await?;
    Ok((flow, setup))
}

pub async fn read(app: &App, who: &Actor, id: &str, window: Window) -> Result<ScoringView> {
    let (flow, setup) = viewable(&app.db(), who, id).await?;
    let (mark, [mut waiting, mut skipped, mut outdated]) = (setup.mark(), [0; 3]);
    let mut by_version = BTreeMap::<String, (i64, Counts)>::new();
    for group in app.db().live_counts(&flow, window.start(app.now())?).await? {
        let done = (group.answers - group.waiting) as u64;
        waiting += group.waiting as u64;
        match group.result {
            None => skipped += done,
            Some(_) if group.evaluators != mark => outdated += done,
            Some(result) => {
                let (latest, answers) = by_version.entry(group.version_sha).or_default();
                *latest = group.latest.max(*latest);
                answers.record_many(serde_json::from_value(result.into())?, done);
            }
        }
    }
    let mut versions = Vec::from_iter(by_version);
    versions.sort_by_key(|(_, (latest, _))| *latest);
    let rate = |(sha, (latest, answers)): (String, (i64, Counts))| {
        let interval = stats::wilson(answers.passed, answers.total);
        VersionRate {
            sha,
            answers,
            rate: answers.passed as f64 / answers.total as f64,
            interval,
            last_date: Timestamp(latest).to_string(),
        }
    };
    let spends = setup.percent > 0 && setup.picked.iter().any(|it| it.evaluator.calls_a_model());
    Ok(ScoringView {
        settings: setup.settings(),
        is_paused: spends && usage::is_used_up(app, &who.workspace).await?,
        versions: versions.into_iter().map(rate).collect(),
        waiting,
        skipped,
        outdated,
    })
}

/// The newest first.
pub async fn failures(
    app: &App,
    who: &Actor,
    id: &str,
    query: FailureQuery,
    paging: Paging,
) -> Result<Listing<ScoredAnswer>> {
    let db = app.db();
    let mut views = Vec::new();
    let (flow, setup) = viewable(&db, who, id).await?;
    let since = Window { days: query.days }.start(app.now())?;
    let result = if query.errors { Outcome::Error } else { Outcome::Fail };
    let (scored, total) =
        db.live_scores(&flow, (&setup.mark(), result), since, None, paging.page_or_first(100)?).await?;
    for one in scored {
        let Some(recording) = db.find::<Recording>(&who.workspace, &one.id).await? else { continue };
        views.push(ScoredAnswer {
            execution_id: one.id,
            sha: one.version_sha,
            input: recording.asked.0.input,
            answer: recording.body.0.output,
            scores: one.scores.0,
            created_date: one.created.to_string(),
        });
    }
    Ok(paging.listing(views, total))
}
