//! The stored run that a revision of an application is held to, where the gate has `noRegression`.

use evalgate_core::gate::{Objection, ObjectionCode, Verdict};
use evalgate_core::report::{Status, Summary};
use evalgate_core::run::Part;
use evalgate_store::{Attempt, Db, ServedFlow};

use super::subject::Subject;
use crate::Result;
use crate::app::App;
use crate::services::catalog::Suite;
use crate::services::planning::{Baseline, Recipe};

/// It is the run by which Live passed. If the test set has changed since, it is Live's latest run of the new one.
pub async fn choose(app: &App, db: &Db, workspace: &str, recipe: &Recipe) -> Result<Option<Baseline>> {
    let Some(tested) = recipe.variants.first().filter(|_| recipe.revision().is_some()) else { return Ok(None) };
    let Some(flow) = db.find::<ServedFlow>(workspace, &tested.flow_id).await? else { return Ok(None) };
    let compares = Suite::of(&flow)?.no_regression.is_some();
    let Some(live) = db.live(&flow).await?.filter(|_| compares) else {
        return Ok(None);
    };
    let now = Subject::now(app, db, &flow, &tested.content, recipe.survey.as_ref()).await?.fingerprint;
    let mut candidates: Vec<Attempt> = Vec::new();
    if let Some(run) = db.run(&flow.workspace_id, live.run_id.as_deref().unwrap_or_default()).await? {
        candidates.extend(db.attempts_by(&run).await?);
    }
    candidates.extend(db.latest_attempt_on(&flow, &live.sha).await?);
    let mut baseline = Baseline { revision: live.sha, run_id: None, is_current: false };
    for attempt in candidates {
        if db.run(&flow.workspace_id, &attempt.run_id).await?.is_none_or(|run| run.status != Status::Completed) {
            continue;
        }
        let changes = now.changes(&Subject::stored(&attempt)?.fingerprint);
        if !changes.iter().any(|part| matches!(part, Part::Cases | Part::Judge)) {
            return Ok(Some(Baseline { run_id: Some(attempt.run_id), is_current: true, ..baseline }));
        }
        baseline.run_id.get_or_insert(attempt.run_id);
    }
    // A check of Live itself is what brings the baseline up to date.
    Ok(Some(baseline).filter(|outdated| outdated.revision != tested.content.sha))
}

/// Without a run of Live on today's test set, any case that does not pass may be a regression.
pub fn object_if_outdated(summary: &mut Summary, baseline: Option<&Baseline>) {
    let Some((baseline, variant)) = baseline.filter(|it| !it.is_current).zip(summary.variants.first_mut()) else {
        return;
    };
    let has_objected = variant.objections.iter().any(|it| it.code == ObjectionCode::Regression);
    if variant.cases.passed == variant.cases.total && !has_objected {
        return;
    }
    let cause = if baseline.run_id.is_some() {
        "The test set has changed since Live was checked"
    } else {
        "Live has never been checked"
    };
    let message = format!(
        "{cause}, so a regression could go unseen. Check out {0}, run `evalgate check --revision {0}`, and then check \
         this revision again.",
        baseline.revision
    );
    variant.reasons.push(message.clone());
    variant.objections.push(Objection { code: ObjectionCode::Regression, message });
    variant.verdict = variant.verdict.max(Verdict::Undecided);
    summary.verdict = summary.verdict.max(variant.verdict);
}
