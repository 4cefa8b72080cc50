//! Queries about what a workspace has spent.

use sea_orm::QuerySelect;
use sea_orm::entity::prelude::*;
use sea_orm::sea_query::Func;

use crate::entities::daily_usage::Column;
use crate::records::{newest, of};
use crate::{DailyUsage, Db, Result, Timestamp};

impl Db {
    /// The newest first. Both ends are included.
    pub async fn usage(&self, workspace: &str, from: Timestamp, to: Timestamp) -> Result<Vec<DailyUsage>> {
        self.all(newest::<DailyUsage>(of::<DailyUsage>(workspace).filter(Column::Created.between(from, to)))).await
    }

    pub async fn cost_since(&self, workspace: &str, from: Timestamp, except_purpose: &str) -> Result<f64> {
        let rows =
            of::<DailyUsage>(workspace).filter(Column::Created.gte(from)).filter(Column::Purpose.ne(except_purpose));
        let sum = rows.select_only().expr(Func::sum(Expr::col(Column::CostUsd))).into_tuple::<Option<f64>>();
        Ok(sum.one(&self.sql()).await?.flatten().unwrap_or(0.0))
    }
}
