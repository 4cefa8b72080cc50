//! Finds saved evaluators, and the default judge.

use evalgate_core::connection::ModelRef;
use evalgate_core::evaluator::Evaluator;
use evalgate_store::{Db, SavedEvaluator};
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// An evaluator as a run or a gate found it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Picked {
    pub id: String,
    pub evaluator: Evaluator,
}

/// Leaves out those that are gone.
pub async fn remaining_evaluators(db: &Db, workspace: &str, ids: &[String]) -> Result<Vec<Picked>> {
    let mut picked = Vec::new();
    for id in ids {
        let saved = db.find::<SavedEvaluator>(workspace, id).await?;
        picked.extend(saved.map(|saved| Picked { id: saved.id, evaluator: saved.body.0 }));
    }
    Ok(picked)
}

pub async fn pick_evaluators(db: &Db, workspace: &str, ids: &[String]) -> Result<Vec<Picked>> {
    let picked = remaining_evaluators(db, workspace, ids).await?;
    if picked.len() == ids.len() { Ok(picked) } else { Err(Error::not_found("Evaluator")) }
}

/// A program that was pushed with an application is kept by its hash, for the command line to run.
pub fn refuse_commands<'a>(
    evaluators: impl IntoIterator<Item = &'a Evaluator>,
) -> std::result::Result<(), &'static str> {
    if evaluators.into_iter().any(|it| it.runs_a_command() && it.program_hash().is_none()) {
        return Err("A `command` evaluator runs only from the command line, never on a server. So does a `function`.");
    }
    Ok(())
}

pub async fn default_judge(db: &Db, workspace: &str) -> Result<Option<ModelRef>> {
    Ok(db.workspace(workspace).await?.and_then(|it| it.default_judge?.try_into().ok()))
}
