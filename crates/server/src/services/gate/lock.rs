//! A gate can be lowered without touching its settings, by changing what they point at.

use evalgate_store::{ServedFlow, Tx};
use serde_json::json;

use super::Suite;
use crate::Result;
use crate::access::Actor;
use crate::app::App;
use crate::services::audit;

#[derive(Clone, Copy)]
pub enum Part<'a> {
    /// Of this dataset. Adding counts too: enough easy rows would lift any draft over a mark below 100.
    Rows(&'a str),
    Evaluator(&'a str),
    DefaultJudge,
}

/// Audits such a change for each gate that it touches, and leaves it to the owner where the gate is locked.
pub async fn protect(app: &App, tx: &Tx, who: &Actor, part: Part<'_>) -> Result<()> {
    for flow in tx.every::<ServedFlow>(&who.workspace).await? {
        let suite = Suite::of(&flow)?;
        let (is_touched, what) = match part {
            Part::Rows(id) => (suite.dataset_id.as_deref() == Some(id), "rows"),
            Part::Evaluator(id) => (suite.evaluator_ids.iter().any(|own| own == id), "evaluators"),
            Part::DefaultJudge => (suite.judge_model.is_none(), "judge"),
        };
        if is_touched && suite.locked {
            who.need_owner(&format!("change the {what} of the locked test set of {}", flow.name))?;
        }
        if is_touched && suite.enabled {
            audit::record(
                tx,
                who,
                app.now(),
                "gate.testSetChanged",
                &flow.id,
                json!({"flow": flow.name, "part": what}),
            )
            .await?;
        }
    }
    Ok(())
}
