//! Runs in the background. Evaluations, suite runs and Publish checks differ only in their `Order`.

mod account;
pub mod awaiting;
mod ending;
mod execute;
mod figures;
pub mod interim;
pub mod report;
mod slices;
mod start;

use evalgate_core::report::Status;
use evalgate_store::{Db, Purpose, Run};

pub use self::awaiting::stop_abandoned;
pub use self::ending::stop;
pub use self::execute::Prepared;
pub use self::figures::Figures;
pub use self::slices::begin_working;
pub use self::start::{resume, start};
use super::gate::NOT_SAVED;
use crate::Result;
use crate::app::App;

/// A run that says it is running, while nothing runs it, is given its true status.
pub async fn as_it_is(app: &App, db: &Db, run: Run) -> Result<Run> {
    if run.purpose == Purpose::Suite {
        return Ok(run.with_true_status(&app.config.data_dir));
    }
    if run.status != Status::Running || db.is_going(&run.id).await? {
        return Ok(run);
    }
    // It may have ended since it was read.
    let mut run = db.run(&run.workspace_id, &run.id).await?.unwrap_or(run);
    if run.status == Status::Running {
        run.status = Status::Failed;
        run.stop_reason = Some(NOT_SAVED.to_owned());
    }
    Ok(run)
}
