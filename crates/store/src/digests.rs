//! What totals are computed from: a run's cases and executions without their text.

use evalgate_core::stored::{self, Stored};
use evalgate_core::summary::{Digest, Scored};
use sea_orm::entity::prelude::*;
use sea_orm::sea_query::ExprTrait;
use sea_orm::{QueryOrder, QuerySelect};

use crate::entities::execution::Column;
use crate::entities::run_case;
use crate::executions::in_order;
use crate::{Db, Result, Run};

/// A long conversation's digest has hundreds of scores, so a page is bounded in bytes too.
const DIGEST_PAGE_BYTES: i64 = 1 << 20;
/// So many executions of format 1 are read whole at a time.
const UPGRADED_AT_ONCE: u64 = 64;

pub struct CaseDigests {
    pub id: String,
    pub expected_mark: i64,
    pub tags: Vec<String>,
    /// For each variant, the repeats that finished.
    pub variants: Vec<Vec<Digest>>,
}

fn digests_per_page(run: &Run) -> u64 {
    Ord::max(2048 / Ord::max(run.settings.executions_per_case(), 1), 1)
}

impl Db {
    /// The page of cases from `position` on, finished or not, without their text. It moves `position` past them, and
    /// is None at the end.
    pub async fn next_digests(&self, run: &Run, position: &mut u64) -> Result<Option<Vec<CaseDigests>>> {
        if *position >= run.settings.cases {
            return Ok(None);
        }
        let sizes = "SELECT c.position, (\
            SELECT COALESCE(SUM(octet_length(e.digest)), 0) FROM executions e \
            WHERE e.run = c.run AND e.position = c.position\
            ) AS bytes FROM run_cases c WHERE c.run = $1 AND c.position >= $2 ORDER BY c.position LIMIT $3";
        let first = *position as i64;
        let values = [run.key, first, digests_per_page(run) as i64].map(Value::from);
        let Some(last) = self.last_on_page(sizes, values, DIGEST_PAGE_BYTES).await? else { return Ok(None) };
        let page = self.digests_where(run, Expr::col("position").between(first, last)).await?;
        *position += page.len() as u64;
        Ok(Some(page).filter(|page| !page.is_empty()))
    }

    /// Those that the run has of these cases, in its own order.
    pub async fn digests_of(&self, run: &Run, case_ids: &[&str]) -> Result<Vec<CaseDigests>> {
        let mut cases = Vec::new();
        for ids in case_ids.chunks(digests_per_page(run) as usize) {
            let positions = self.positions_of(run, ids).await?.into_iter().map(|position| position as i64);
            cases.extend(self.digests_where(run, Expr::col("position").is_in(positions)).await?);
        }
        Ok(cases)
    }

    async fn digests_where(&self, run: &Run, wanted: Expr) -> Result<Vec<CaseDigests>> {
        use run_case::Column::{CaseId, ExpectedMark, Position, Tags};
        let heads = run_case::Entity::find()
            .filter(run_case::Column::Run.eq(run.key).and(wanted.clone()))
            .order_by_asc(Position)
            .select_only()
            .columns([Position, CaseId, ExpectedMark, Tags]);
        let heads: Vec<(i64, String, i64, Option<String>)> = heads.into_tuple().all(&self.sql()).await?;
        let mut is_outdated = heads.iter().any(|(.., tags)| tags.is_none());
        let mut positions = Vec::new();
        let mut cases = Vec::new();
        for (position, id, expected_mark, tags) in heads {
            let tags = tags.as_deref().map(serde_json::from_str).transpose()?.unwrap_or_default();
            let variants = vec![Vec::new(); run.settings.variants.len()];
            positions.push(position);
            cases.push(CaseDigests { id, expected_mark, tags, variants });
        }
        let rows =
            in_order(run).filter(wanted).select_only().columns([Column::Position, Column::Variant, Column::Digest]);
        for (position, variant, digest) in rows.into_tuple::<(i64, i32, String)>().all(&self.sql()).await? {
            let case = positions.binary_search(&position).ok().map(|index| &mut cases[index]);
            if let Some(repeats) = case.and_then(|case| case.variants.get_mut(variant as usize)) {
                is_outdated |= stored::is_outdated(&digest);
                repeats.push(Digest::decode(&digest)?);
            }
        }
        if is_outdated {
            self.upgrade_digests(run, &positions, &mut cases).await?;
        }
        Ok(cases)
    }

    /// Format 1 kept a case's tags and a score's value only in the whole case and the whole execution.
    async fn upgrade_digests(&self, run: &Run, positions: &[i64], cases: &mut [CaseDigests]) -> Result<()> {
        let at_once = Ord::max(UPGRADED_AT_ONCE / Ord::max(run.settings.executions_per_case(), 1), 1) as usize;
        for (positions, cases) in positions.chunks(at_once).zip(cases.chunks_mut(at_once)) {
            for (whole, case) in self.results_in(run, positions).await?.into_iter().zip(cases) {
                case.tags = whole.case.tags;
                for (executions, digests) in whole.variants.iter().zip(&mut case.variants) {
                    // A run that is going on may have stored more since its digests were read.
                    if executions.len() == digests.len() {
                        for ((_, execution), digest) in executions.iter().zip(digests) {
                            digest.scored = execution.scores.iter().map(Scored::from).collect();
                        }
                    }
                }
            }
        }
        Ok(())
    }
}
