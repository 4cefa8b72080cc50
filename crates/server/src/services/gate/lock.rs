//! A gate can be lowered without touching its settings, by changing what they point at.

use evalgate_store::{Db, ServedFlow, Tx};
use serde_json::json;

use super::needs::Needs;
use crate::Result;
use crate::access::Actor;
use crate::app::App;
use crate::error::ErrorCode;
use crate::services::audit;
use crate::services::audit::Action;
use crate::services::catalog::{self, Suite};

#[derive(Clone, Copy)]
pub enum Part<'a> {
    /// The rows of this dataset are changed. Adding counts too: enough easy rows would lift any draft over a
    /// threshold below 100.
    Rows(&'a str),
    Evaluator(&'a str),
    DefaultJudge,
    /// Where the connection of this name leads. It may be a judge's.
    Connection(&'a str),
    /// The prices of any connection are changed, since a draft can be pointed at any.
    Prices,
}

/// Surveys the test sets of the workspace's gates, so that the transaction that follows need not read their rows.
pub async fn survey_gates(app: &App, workspace: &str) -> Result<()> {
    for flow in app.db().every::<ServedFlow>(workspace).await? {
        survey_gate(app, &flow).await?;
    }
    Ok(())
}

/// Begins a transaction in which the gate of this flow may have to rule.
pub async fn begin_on_flow(app: &App, workspace: &str, flow_id: &str) -> Result<Tx> {
    if let Some(flow) = app.db().find(workspace, flow_id).await? {
        survey_gate(app, &flow).await?;
    }
    app.begin().await
}

async fn survey_gate(app: &App, flow: &ServedFlow) -> Result<()> {
    let suite = Suite::of(flow)?;
    if !suite.is_guarded() {
        return Ok(());
    }
    match Needs::next(app, &app.db(), flow, &suite).await {
        // The transaction sees the new rows, and surveys them itself.
        Err(error) if error.code == ErrorCode::DatasetChanged => Ok(()),
        surveyed => surveyed.map(drop),
    }
}

/// Audits such a change for each gate that it touches, and leaves it to the owner where the gate is locked.
pub async fn protect(app: &App, tx: &Tx, who: &Actor, part: Part<'_>) -> Result<()> {
    for flow in tx.every::<ServedFlow>(&who.workspace).await? {
        let suite = Suite::of(&flow)?;
        if !suite.is_guarded() {
            continue;
        }
        let needs = || Needs::next(app, tx, &flow, &suite);
        let (is_touched, what) = match part {
            Part::Rows(id) => (suite.dataset_id.as_deref() == Some(id), "rows"),
            Part::Evaluator(id) => (suite.evaluator_ids.iter().any(|own| own == id), "evaluators"),
            Part::DefaultJudge => (suite.judge_model.is_none(), "judge"),
            Part::Connection(name) => (needs().await?.grade_with(name), "judge"),
            Part::Prices => (needs().await?.measure_cost(), "prices"),
        };
        if is_touched && suite.locked {
            who.need_owner(&format!("change the {what} of the locked test set of {}", flow.name))?;
        }
        if is_touched && suite.enabled {
            audit::record(
                tx,
                who,
                app.now(),
                Action::GateTestSetChanged,
                &flow.id,
                json!({"flow": flow.name, "part": what}),
            )
            .await?;
        }
    }
    Ok(())
}

/// Writes a judge that is only Live's model into a locked suite, or whoever may change Live could swap it.
pub async fn pin_judge(app: &App, db: &Db, flow: &ServedFlow, suite: &mut Suite) -> Result<()> {
    if suite.locked && suite.judge_model.is_none() && catalog::default_judge(db, &flow.workspace_id).await?.is_none() {
        suite.judge_model = Needs::next(app, db, flow, suite).await?.spec.judge;
    }
    Ok(())
}
