//! What a workspace spends on models, and its budget.

mod ledger;
mod totals;

use axum::http::StatusCode;
use evalgate_core::flow::Flow;
use evalgate_store::{Budget, DailyUsage};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::{IntoParams, ToSchema};

pub use self::ledger::{Ledger, Payer, Purpose, charge, flush};
use self::totals::{Grouping, UsageTotals};
use super::audit;
use crate::access::Actor;
use crate::app::App;
use crate::error::ErrorCode;
use crate::permissions::Permission;
use crate::services::audit::Action;
use crate::{Error, Result, input, revision};

/// The share of a budget from which it is said to be near its end.
const NEAR: f64 = 0.8;

#[derive(Deserialize, IntoParams)]
pub struct Span {
    /// The last 30 days by default. Days are in UTC.
    from: Option<String>,
    to: Option<String>,
    /// What `totals.groups` are by. The default is `model`.
    #[param(inline)]
    by: Option<Grouping>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum BudgetAction {
    #[default]
    Warn,
    Block,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct BudgetChange {
    /// Null means no budget.
    #[serde(deserialize_with = "Option::deserialize")]
    monthly_usd: Option<f64>,
    action: Option<BudgetAction>,
}

#[derive(Serialize, ToSchema)]
pub struct UsageView {
    rows: Vec<UsageRow>,
    totals: UsageTotals,
    budget: BudgetView,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct UsageRow {
    day: String,
    flow_id: String,
    flow_name: String,
    model: String,
    #[schema(value_type = Purpose)]
    purpose: String,
    calls: i64,
    input_tokens: i64,
    output_tokens: i64,
    /// The cost covers the calls that had a price. It is null if none had.
    cost_usd: Option<f64>,
    unpriced_calls: i64,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct StoredBudget {
    monthly_usd: Option<f64>,
    action: BudgetAction,
    revision: String,
}

impl StoredBudget {
    fn of(budget: Option<&Budget>) -> Self {
        let monthly_usd = budget.map(|budget| budget.monthly_usd);
        let action = if budget.is_some_and(|budget| budget.blocks) { BudgetAction::Block } else { BudgetAction::Warn };
        Self { monthly_usd, action, revision: revision::of(&(monthly_usd, action)) }
    }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct BudgetView {
    #[serde(flatten)]
    stored: StoredBudget,
    /// The sum covers this calendar month, and leaves out judges.
    spent_usd: f64,
    /// The budget cannot count these calls, because their model has no price.
    unpriced_calls: i64,
    state: BudgetState,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum BudgetState {
    Ok,
    Near,
    Over,
}

impl From<DailyUsage> for UsageRow {
    fn from(usage: DailyUsage) -> Self {
        let DailyUsage {
            flow_id, flow_name, model, purpose, calls, input_tokens, output_tokens, unpriced_calls, ..
        } = usage;
        let day = totals::day_name(usage.created);
        let cost_usd = (unpriced_calls < calls).then_some(usage.cost_usd);
        Self { day, flow_id, flow_name, model, purpose, calls, input_tokens, output_tokens, cost_usd, unpriced_calls }
    }
}

pub async fn read(app: &App, who: &Actor, span: Span) -> Result<UsageView> {
    who.need(Permission::UsageView)?;
    let (from, to) = input::span(span.from.as_deref(), span.to.as_deref())?;
    let to = to.unwrap_or(app.now());
    let from = ledger::start_of_day(from.unwrap_or(to.plus_seconds(-29 * 86_400)));
    let budget = budget(app, who).await?;
    let rows = app.db().usage(&who.workspace, from, to).await?;
    Ok(UsageView {
        totals: UsageTotals::of(&rows, span.by.unwrap_or_default()),
        rows: rows.into_iter().map(UsageRow::from).collect(),
        budget,
    })
}

pub async fn set_budget(app: &App, who: &Actor, request: BudgetChange) -> Result<BudgetView> {
    who.need_owner("set a budget")?;
    if request.monthly_usd.is_some_and(|usd| usd < 0.0) {
        return Err(Error::invalid("`monthlyUsd` cannot be negative."));
    }
    let tx = app.begin().await?;
    let id = &who.workspace;
    let earlier = tx.find::<Budget>(id, id).await?;
    let current = StoredBudget::of(earlier.as_ref());
    revision::check(who, &current.revision, &current)?;
    let blocks =
        request.action.map_or(earlier.as_ref().is_some_and(|it| it.blocks), |action| action == BudgetAction::Block);
    if let Some(earlier) = earlier {
        tx.delete(&earlier).await?;
    }
    if let Some(monthly_usd) = request.monthly_usd {
        tx.insert(&Budget { id: id.clone(), created: app.now(), workspace_id: id.clone(), monthly_usd, blocks })
            .await?;
    }
    audit::record(
        &tx,
        who,
        app.now(),
        Action::BudgetSet,
        id,
        json!({"monthlyUsd": request.monthly_usd, "blocks": blocks}),
    )
    .await?;
    tx.commit().await?;
    budget(app, who).await
}

async fn budget(app: &App, who: &Actor) -> Result<BudgetView> {
    flush(app).await?;
    let id = &who.workspace;
    let now = app.now();
    let budget = app.db().find::<Budget>(id, id).await?;
    let spent_usd = ledger::spent_this_month(app, id).await?;
    let month = app.db().usage(id, ledger::start_of_month(now), now).await?;
    let monthly_usd = budget.as_ref().map(|budget| budget.monthly_usd);
    Ok(BudgetView {
        stored: StoredBudget::of(budget.as_ref()),
        spent_usd,
        unpriced_calls: month
            .iter()
            .filter(|it| it.purpose != Purpose::Judge.into_str())
            .map(|it| it.unpriced_calls)
            .sum(),
        state: match monthly_usd {
            Some(usd) if ledger::reaches(spent_usd, usd) => BudgetState::Over,
            Some(usd) if ledger::reaches(spent_usd, NEAR * usd) => BudgetState::Near,
            _ => BudgetState::Ok,
        },
    })
}

/// Whether the budget is reached, be its action to block or only to warn.
pub async fn is_used_up(app: &App, workspace: &str) -> Result<bool> {
    match app.db().find::<Budget>(workspace, workspace).await? {
        Some(budget) => Ok(ledger::reaches(ledger::spent_this_month(app, workspace).await?, budget.monthly_usd)),
        None => Ok(false),
    }
}

/// Refuses a flow that calls a model, once a budget that blocks is used up.
pub async fn admit(app: &App, workspace: &str, flow: &Flow) -> Result<()> {
    if flow.models().next().is_some() { admit_call(app, workspace).await } else { Ok(()) }
}

/// Refuses a call to a model, once a budget that blocks is used up.
pub async fn admit_call(app: &App, workspace: &str) -> Result<()> {
    let budget = async { Ok(app.db().find::<Budget>(workspace, workspace).await?) };
    if let Some(budget) = app.memo.get(workspace.to_owned(), budget).await?.filter(|budget| budget.blocks)
        && ledger::reaches(ledger::spent_this_month(app, workspace).await?, budget.monthly_usd)
    {
        let message = "The workspace has used up this month's budget. Its owner can raise it.";
        return Err(Error::new(StatusCode::TOO_MANY_REQUESTS, ErrorCode::BudgetUsedUp, message));
    }
    Ok(())
}
