//! Narrows a stretch of a run down to the cases that are worth reading whole.

use std::collections::BTreeSet;
use std::ops::Range;

use sea_orm::Value;

use crate::{Db, Result, Run};

/// Something that holds for a case's executions, of whichever variant and repeat.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sieve {
    AnyFail,
    AnyNotPassed,
    AnyErrorOrUnscored,
    MixedOutcomes,
    MixedOutcomesOrUnscored,
    MixedOutcomesOrFlakyRetry,
}

const STRETCH: &str = "run = $1 AND position >= $2 AND position < $3";

impl Db {
    pub async fn positions_with(&self, run: &Run, range: &Range<u64>, sieve: Sieve) -> Result<BTreeSet<u64>> {
        let condition = match sieve {
            Sieve::AnyFail => "AND outcome = 'Fail'",
            Sieve::AnyNotPassed => "AND outcome <> 'Pass'",
            Sieve::AnyErrorOrUnscored => "AND (has_error OR outcome = 'Unscored')",
            Sieve::MixedOutcomes => "GROUP BY position HAVING MIN(outcome) <> MAX(outcome)",
            Sieve::MixedOutcomesOrUnscored => {
                "GROUP BY position HAVING MIN(outcome) <> MAX(outcome) OR MIN(outcome) = 'Unscored'"
            }
            Sieve::MixedOutcomesOrFlakyRetry => {
                "GROUP BY position HAVING MIN(outcome) <> MAX(outcome) \
                OR MAX(CASE WHEN digest LIKE '%\"flaky\":true%' THEN 1 ELSE 0 END) = 1"
            }
        };
        self.positions(&format!("SELECT position FROM executions WHERE {STRETCH} {condition}"), run, range, None).await
    }

    /// Every case that has `text` anywhere in it or in an execution, in any letter case, and perhaps others too.
    pub async fn positions_mentioning(&self, run: &Run, range: &Range<u64>, text: &str) -> Result<BTreeSet<u64>> {
        // JSON escapes none of these characters, LIKE gives none a meaning, and every database can lower them.
        let is_plain = |c: char| c.is_ascii_alphanumeric() || " .,:-".contains(c);
        let plain = text.split(|c| !is_plain(c)).max_by_key(|part| part.len()).unwrap_or_default();
        let among = |table| format!("SELECT position FROM {table} WHERE {STRETCH} AND lower(body) LIKE $4");
        let sql = format!("{} UNION ALL {}", among("run_cases"), among("executions"));
        self.positions(&sql, run, range, Some(format!("%{}%", plain.to_ascii_lowercase()))).await
    }

    async fn positions(
        &self,
        sql: &str,
        run: &Run,
        range: &Range<u64>,
        pattern: Option<String>,
    ) -> Result<BTreeSet<u64>> {
        let stretch = [run.key, range.start as i64, range.end as i64].map(Value::from);
        let rows = self.query(sql, stretch.into_iter().chain(pattern.map(Value::from))).await?;
        rows.iter().map(|row| Ok(row.try_get::<i64>("", "position")? as u64)).collect()
    }
}
