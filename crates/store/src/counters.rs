//! What the processes on one PostgreSQL count together: attempts in a window of time, and turns at a provider.

use std::time::Duration;

use sea_orm::{ColumnTrait, DbErr, QueryResult, TryGetable};

use crate::entities::counter::{Column, Entity};
use crate::{Db, Result, Timestamp, Tx};

impl Db {
    /// Returns how many attempts the window holds with this one, and when it ends.
    pub async fn count_attempt(&self, key: &str, now: Timestamp, seconds: i64) -> Result<(i64, Timestamp)> {
        let sql = "INSERT INTO counters (id, ends, attempts) VALUES ($1, $3, 1) ON CONFLICT (id) DO UPDATE SET \
            attempts = CASE WHEN counters.ends <= $2 THEN 1 ELSE counters.attempts + 1 END, \
            ends = CASE WHEN counters.ends <= $2 THEN $3 ELSE counters.ends END RETURNING attempts, ends";
        let rows = self.query(sql, [key.into(), now.into(), now.plus_seconds(seconds).into()]).await?;
        Ok((only(&rows, "attempts")?, only(&rows, "ends")?))
    }

    pub async fn refund_attempt(&self, key: &str) -> Result<()> {
        let sql = "UPDATE counters SET attempts = attempts - 1 WHERE id = $1 AND attempts > 0";
        self.query(sql, [key.into()]).await.map(drop)
    }

    /// Books the next turn, which lasts `gap`, and returns how far off it is. The clock is the database's, since
    /// those of the machines may disagree.
    pub async fn book_turn(&self, key: &str, gap: Duration) -> Result<Duration> {
        let now = "CAST(extract(epoch FROM statement_timestamp()) * 1000000 AS BIGINT)";
        let sql = format!(
            "INSERT INTO counters (id, ends, attempts) VALUES ($1, {now} + $2, 0) ON CONFLICT (id) \
             DO UPDATE SET ends = GREATEST(counters.ends, {now}) + $2 RETURNING ends - $2 - {now} AS wait"
        );
        let rows = self.query(&sql, [key.into(), (gap.as_micros() as i64).into()]).await?;
        Ok(Duration::from_micros(only::<i64>(&rows, "wait")?.max(0) as u64))
    }
}

fn only<T: TryGetable>(rows: &[QueryResult], column: &str) -> Result<T> {
    Ok(rows.first().ok_or(DbErr::RecordNotUpdated)?.try_get("", column)?)
}

impl Tx {
    /// Notes that the writer `key` has stored its batch `number`. It is false if that was noted before, so a batch can
    /// be sent again when the answer to its commit was lost.
    pub async fn claim_batch(&self, key: &str, number: i64, kept_until: Timestamp) -> Result<bool> {
        let sql = "INSERT INTO counters (id, ends, attempts) VALUES ($1, $3, $2) ON CONFLICT (id) \
            DO UPDATE SET attempts = $2, ends = $3 WHERE counters.attempts < $2 RETURNING attempts";
        Ok(!self.query(sql, [key.into(), number.into(), kept_until.into()]).await?.is_empty())
    }

    pub async fn delete_counters_before(&self, moment: Timestamp) -> Result<()> {
        self.delete_where::<Entity>(Column::Ends.lt(moment)).await.map(drop)
    }
}
