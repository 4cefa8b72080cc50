//! Gathers what is spent, and writes it down about once a second, so that no call waits for the disk on its account.

use std::collections::BTreeMap;

use chrono::{Datelike, NaiveTime};
use evalgate_core::hash;
use evalgate_core::usage::Usage;
use evalgate_store::{Budget, DailyUsage, Db, Timestamp, Tx, new_id};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::Mutex;
use utoipa::ToSchema;

use crate::Result;
use crate::access::Actor;
use crate::app::App;
use crate::services::audit;
use crate::services::audit::Action;

/// What a call to a model was made for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::IntoStaticStr)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase", const_into_str)]
#[schema(as = UsagePurpose)]
pub enum Purpose {
    Live,
    /// Every test: evaluations, checks and the test chat.
    Evaluation,
    /// Grading live answers. It goes on unattended, so it is held to the budget.
    Scoring,
    /// Recorded, and outside the budget.
    Judge,
}

/// On whose account something is spent.
pub struct Payer<'a> {
    pub workspace: &'a str,
    pub flow_id: &'a str,
    pub flow_name: &'a str,
}

/// What is not yet in the store.
pub struct Ledger {
    /// The store keeps the number of this ledger's last batch under it.
    key: String,
    entries: Mutex<Entries>,
}

/// Each entry is under the id that it will have in the store.
#[derive(Default)]
struct Entries {
    pending: BTreeMap<String, DailyUsage>,
    /// These may be in the store already, if the answer to their commit was lost. So they are sent again unchanged,
    /// under the same number.
    batch: BTreeMap<String, DailyUsage>,
    batch_number: i64,
}

/// A batch that is sent again later than this may be counted twice.
const REMEMBERED_SECONDS: i64 = 30 * 86_400;

impl Default for Ledger {
    fn default() -> Self {
        Self { key: format!("ledger {}", new_id()), entries: Mutex::default() }
    }
}

impl<'a> From<&'a evalgate_store::ServedFlow> for Payer<'a> {
    fn from(flow: &'a evalgate_store::ServedFlow) -> Self {
        Self { workspace: &flow.workspace_id, flow_id: &flow.id, flow_name: &flow.name }
    }
}

pub(super) fn start_of_day(moment: Timestamp) -> Timestamp {
    moment.utc().date_naive().and_time(NaiveTime::MIN).and_utc().into()
}

pub(super) fn start_of_month(moment: Timestamp) -> Timestamp {
    start_of_day(moment).plus_seconds(-86_400 * i64::from(moment.utc().day0()))
}

/// `spent` is by `connection/model`.
pub async fn charge(app: &App, payer: Payer<'_>, purpose: Purpose, spent: BTreeMap<String, Usage>) {
    let day = start_of_day(app.now());
    let count = |count: Option<u64>| i64::try_from(count.unwrap_or(0)).unwrap_or(i64::MAX);
    for (model, usage) in spent {
        app.telemetry.metrics.spent(&model, purpose.into_str(), &usage);
        let entry = DailyUsage {
            id: hash::of(&(payer.workspace, day.0, payer.flow_id, &model, purpose.into_str())),
            created: day,
            workspace_id: payer.workspace.to_owned(),
            flow_id: payer.flow_id.to_owned(),
            flow_name: payer.flow_name.to_owned(),
            model,
            purpose: purpose.into_str().to_owned(),
            calls: count(Some(usage.calls)),
            input_tokens: count(usage.input_tokens),
            output_tokens: count(usage.output_tokens),
            cost_usd: usage.cost_usd.unwrap_or(0.0),
            unpriced_calls: count(usage.cost_usd.is_none().then_some(usage.calls)),
        };
        let pending = &mut app.ledger.entries.lock().await.pending;
        let sum = plus(entry.clone(), pending.get(&entry.id));
        pending.insert(entry.id, sum);
    }
}

fn plus(entry: DailyUsage, earlier: Option<&DailyUsage>) -> DailyUsage {
    let Some(earlier) = earlier else { return entry };
    DailyUsage {
        calls: entry.calls.saturating_add(earlier.calls),
        input_tokens: entry.input_tokens.saturating_add(earlier.input_tokens),
        output_tokens: entry.output_tokens.saturating_add(earlier.output_tokens),
        cost_usd: entry.cost_usd + earlier.cost_usd,
        unpriced_calls: entry.unpriced_calls.saturating_add(earlier.unpriced_calls),
        ..entry
    }
}

pub async fn flush(app: &App) -> Result<()> {
    while write_batch(app).await? {}
    Ok(())
}

/// True if the batch was one that had to be sent again, so that later entries still wait.
async fn write_batch(app: &App) -> Result<bool> {
    let is_empty = |entries: &Entries| entries.pending.is_empty() && entries.batch.is_empty();
    if is_empty(&*app.ledger.entries.lock().await) {
        return Ok(false);
    }
    // The writer is taken first, so that nobody waits for the ledger while it waits for the writer.
    let tx = app.begin().await?;
    let entries = &mut *app.ledger.entries.lock().await;
    let is_repeat = !entries.batch.is_empty();
    if !is_repeat {
        entries.batch = std::mem::take(&mut entries.pending);
        entries.batch_number += 1;
    }
    if tx.claim_batch(&app.ledger.key, entries.batch_number, app.now().plus_seconds(REMEMBERED_SECONDS)).await? {
        add_up(app, &tx, &entries.batch).await?;
    }
    tx.commit().await?;
    entries.batch.clear();
    Ok(is_repeat)
}

async fn add_up(app: &App, tx: &Tx, batch: &BTreeMap<String, DailyUsage>) -> Result<()> {
    for entry in batch.values() {
        let workspace = &entry.workspace_id;
        let before = stored_this_month(app, tx, workspace).await?;
        match tx.find::<DailyUsage>(workspace, &entry.id).await? {
            Some(earlier) => tx.update(&plus(entry.clone(), Some(&earlier))).await?,
            None if tx.workspace(workspace).await?.is_some() => tx.insert(entry).await?,
            None => {}
        }
        if let Some(Budget { monthly_usd, blocks, .. }) = tx.find(workspace, workspace).await?
            && !reaches(before, monthly_usd)
            && reaches(stored_this_month(app, tx, workspace).await?, monthly_usd)
        {
            tracing::warn!(workspace, monthly_usd, blocks, "a workspace has used its budget up");
            let details = json!({"monthlyUsd": monthly_usd, "blocks": blocks});
            audit::record(
                tx,
                &Actor::system("budget", workspace),
                app.now(),
                Action::BudgetReached,
                workspace,
                details,
            )
            .await?;
        }
    }
    Ok(())
}

async fn stored_this_month(app: &App, db: &Db, workspace: &str) -> Result<f64> {
    Ok(db.cost_since(workspace, start_of_month(app.now()), Purpose::Judge.into_str()).await?)
}

/// What counts toward the budget, written down or not.
pub(super) async fn spent_this_month(app: &App, workspace: &str) -> Result<f64> {
    let entries = app.ledger.entries.lock().await;
    let month = start_of_month(app.now());
    let counts = |it: &&DailyUsage| {
        it.workspace_id == workspace && it.created >= month && it.purpose != Purpose::Judge.into_str()
    };
    let unwritten: f64 =
        entries.pending.values().chain(entries.batch.values()).filter(counts).map(|entry| entry.cost_usd).sum();
    let name = format!("spent by {workspace} since {}", month.0);
    Ok(app.memo.get(name, stored_this_month(app, &app.db(), workspace)).await? + unwritten)
}

/// A sum of prices can fall short by a rounding error: nine times 0.2 is less than 1.8.
pub fn reaches(spent_usd: f64, limit_usd: f64) -> bool {
    spent_usd >= limit_usd * (1.0 - 1e-9)
}
