//! Runs that a command line sends. One is not listed until all of it has come.

use sea_orm::entity::prelude::*;
use sea_orm::sea_query::ExprTrait;
use sea_orm::{QuerySelect, QueryTrait};

use crate::entities::{run, upload};
use crate::records::of;
use crate::runs::newest_first;
use crate::{Db, Purpose, Result, Run, Tx, Upload};

impl Db {
    /// The listed run that was uploaded with this mark.
    pub async fn uploaded_run(&self, workspace: &str, mark: &str) -> Result<Option<Run>> {
        let ids =
            of::<Upload>(workspace).filter(upload::Column::Mark.eq(mark)).select_only().column(upload::Column::Id);
        Ok(self.load_runs(newest_first(workspace).filter(run::Column::Id.in_subquery(ids.into_query()))).await?.pop())
    }

    /// The upload's run, whether or not it is listed yet.
    pub async fn run_of_upload(&self, upload: &Upload) -> Result<Option<Run>> {
        let own = run::Column::WorkspaceId.eq(&upload.workspace_id).and(run::Column::Id.eq(&upload.id));
        Ok(self.load_runs(run::Entity::find().filter(own)).await?.pop())
    }
}

impl Tx {
    /// Lists it as a run of the command line, under the date that it has.
    pub async fn list_uploaded(&self, run: &Run) -> Result<()> {
        self.update_run(run).await?;
        let change = run::Entity::update_many()
            .col_expr(run::Column::Purpose, Expr::val(Purpose::Suite))
            .col_expr(run::Column::Created, Expr::val(run.created));
        change.filter(run::Column::Key.eq(run.key)).exec(&self.sql()).await?;
        Ok(())
    }
}
