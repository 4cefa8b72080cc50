//! The time in which a run waits for a command line to submit its answers.

use evalgate_store::{Run, Submission, Timestamp, Tx};

use super::{ending, slices};
use crate::Result;
use crate::app::App;

/// A run that hears nothing for so long is stopped. Its attempt blocks the revision before and after.
const PATIENCE_SECONDS: i64 = 3 * 3600;

pub fn deadline(app: &App) -> Timestamp {
    app.now().plus_seconds(PATIENCE_SECONDS)
}

/// Commits the transaction that sets the run going.
pub(super) async fn commit(app: &App, tx: Tx, run: &Run) -> Result<()> {
    let (id, workspace_id) = (run.id.clone(), run.workspace_id.clone());
    tx.insert(&Submission { id, created: app.now(), workspace_id, is_sealed: false, due: deadline(app) }).await?;
    Ok(tx.commit().await?)
}

/// Sets the grading going, unless the wait has ended already.
pub async fn grade(app: &App, run: &Run) -> Result<()> {
    let tx = app.begin().await?;
    let Some(submission) = tx.hold_submission(&run.id).await? else { return Ok(()) };
    tx.delete(&submission).await?;
    slices::commit(app, tx, run, false).await
}

/// Puts a cancelled slice in the place of the wait, so that the run ends as any that is stopped.
pub(super) async fn cancel(app: &App, tx: &Tx, run_id: &str) -> Result<()> {
    let Some(submission) = tx.hold_submission(run_id).await? else { return Ok(()) };
    tx.delete(&submission).await?;
    Ok(tx.add_slices(&[slices::blank(app, &submission.workspace_id, run_id)]).await?)
}

pub async fn stop_abandoned(app: &App) -> Result<()> {
    for submission in app.db().overdue_submissions(app.now()).await? {
        ending::stop(app, &submission.id).await?;
    }
    Ok(())
}

/// The results have the answers now.
pub(super) async fn forget_answers(app: &App, run: &Run) -> Result<()> {
    loop {
        let tx = app.store.begin_beside().await?;
        let is_done = tx.purge_submitted(run).await?;
        tx.commit().await?;
        if is_done {
            return Ok(());
        }
    }
}
