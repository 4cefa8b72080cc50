//! The executions of a run. The first write of each wins, unless it holds an Error and a retry replaces it.

use std::collections::HashMap;
use std::ops::Range;

use evalgate_core::execution::Execution;
use evalgate_core::report::CaseResults;
use evalgate_core::stored::Stored;
use evalgate_core::summary::Digest;
use sea_orm::entity::prelude::*;
use sea_orm::sea_query::{ExprTrait, OnConflict};
use sea_orm::{IntoActiveModel, QueryOrder, QuerySelect};

use crate::entities::execution::{Column, Entity, Model};
use crate::paging::{PAGE_BYTES, PAGE_ROWS};
use crate::{Db, Page, Result, Run, Tx};

const KEY: [Column; 4] = [Column::Run, Column::Position, Column::Variant, Column::Repeat];

/// The place of an execution in its run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Slot {
    pub position: u64,
    pub variant: usize,
    pub repeat: u32,
}

/// An execution, ready to be written. It is serialized by its own task, so that the one writer does not have to.
#[derive(Clone)]
pub struct Finished {
    row: Model,
    is_retry: bool,
    pub slot: Slot,
    pub digest: Digest,
}

impl Finished {
    pub fn new(run: &Run, slot: Slot, execution: &Execution, is_retry: bool) -> Result<Self> {
        let digest = Digest::from(execution);
        let row = Model {
            run: run.key,
            position: slot.position as i64,
            variant: slot.variant as i32,
            repeat: slot.repeat as i32,
            outcome: digest.outcome.name().to_owned(),
            has_error: execution.has_error(),
            digest: digest.encode()?,
            body: execution.encode()?,
        };
        Ok(Self { row, is_retry, slot, digest })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Selection {
    All,
    /// Cases with an execution that did not pass.
    NotPassed,
}

pub(crate) fn in_order(run: &Run) -> Select<Entity> {
    KEY.into_iter().fold(Entity::find(), QueryOrder::order_by_asc).filter(Column::Run.eq(run.key))
}

fn in_range(run: &Run, range: &Range<u64>) -> Select<Entity> {
    in_order(run).filter(Column::Position.between(range.start as i64, range.end as i64 - 1))
}

impl Db {
    /// The slots in `range` that are filled, and whether each holds an Error.
    pub async fn filled_slots(&self, run: &Run, range: Range<u64>) -> Result<HashMap<Slot, bool>> {
        let query = in_range(run, &range).select_only().columns(KEY).column(Column::HasError);
        let rows: Vec<(i64, i64, i32, i32, bool)> = query.into_tuple().all(&self.sql()).await?;
        let entry = |(_, position, variant, repeat, has_error)| {
            (Slot { position: position as u64, variant: variant as usize, repeat: repeat as u32 }, has_error)
        };
        Ok(rows.into_iter().map(entry).collect())
    }

    /// How many slots are empty or, with `retry_errors`, hold an Error.
    pub async fn slots_to_do(&self, run: &Run, retry_errors: bool) -> Result<u64> {
        let mut done = Entity::find().filter(Column::Run.eq(run.key));
        if retry_errors {
            done = done.filter(Column::HasError.eq(false));
        }
        let done = done.select_only().column(Column::Position).count(&self.sql()).await?;
        Ok(run.settings.executions().saturating_sub(done))
    }

    /// A page of the positions that have any execution.
    pub async fn positions_asked(&self, run: &Run, page: Page) -> Result<Vec<u64>> {
        let rows = Entity::find().filter(Column::Run.eq(run.key)).select_only().column(Column::Position).distinct();
        let rows = rows.order_by_asc(Column::Position).offset(page.offset).limit(page.limit).into_tuple::<i64>();
        Ok(rows.all(&self.sql()).await?.into_iter().map(|position| position as u64).collect())
    }

    /// A page of positions: first those at which `variant` has a Fail, then an Error, then no score, and then the rest.
    pub async fn positions_worst_first(&self, run: &Run, variant: usize, page: Page) -> Result<Vec<u64>> {
        let sql = "SELECT position FROM executions WHERE run = $1 GROUP BY position ORDER BY MIN(CASE \
            WHEN variant <> $2 THEN 3 WHEN outcome = 'Fail' THEN 0 WHEN outcome = 'Error' THEN 1 \
            WHEN outcome = 'Unscored' THEN 2 ELSE 3 END), position LIMIT $3 OFFSET $4";
        let values = [run.key.into(), (variant as i32).into(), (page.limit as i64).into(), (page.offset as i64).into()];
        self.query(sql, values).await?.iter().map(|row| Ok(row.try_get::<i64>("", "position")? as u64)).collect()
    }

    /// The variants that have shown that they can work.
    pub async fn variants_without_error(&self, run: &Run) -> Result<Vec<usize>> {
        let sound = Entity::find().filter(Column::Run.eq(run.key)).filter(Column::HasError.eq(false));
        let variants =
            sound.select_only().column(Column::Variant).distinct().into_tuple::<i32>().all(&self.sql()).await?;
        Ok(variants.into_iter().map(|variant| variant as usize).collect())
    }

    pub async fn execution(&self, run: &Run, slot: Slot) -> Result<Option<Execution>> {
        let key = (run.key, slot.position as i64, slot.variant as i32, slot.repeat as i32);
        let row = Entity::find_by_id(key).one(&self.sql()).await?;
        Ok(row.map(|row| Execution::decode(&row.body)).transpose()?)
    }

    /// A page of the cases from position `from` on that have any execution.
    pub async fn results(&self, run: &Run, from: u64, selection: Selection) -> Result<Vec<CaseResults>> {
        let sizes = "SELECT e.position, SUM(octet_length(e.body)) + MAX(octet_length(c.body)) AS bytes \
            FROM executions e JOIN run_cases c ON c.run = e.run AND c.position = e.position \
            WHERE e.run = $1 AND e.position >= $2 GROUP BY e.position \
            HAVING SUM(CASE WHEN e.outcome = 'Pass' THEN 0 ELSE 1 END) >= $3 ORDER BY e.position LIMIT $4";
        let values = [run.key, from as i64, i64::from(selection == Selection::NotPassed), PAGE_ROWS].map(Value::from);
        self.results_in(run, &self.positions_on_page(sizes, values, PAGE_BYTES).await?).await
    }

    pub async fn result(&self, run: &Run, position: u64) -> Result<Option<CaseResults>> {
        Ok(self.results_at(run, &[position]).await?.pop())
    }

    /// The cases at these positions, finished or not.
    pub async fn results_at(&self, run: &Run, positions: &[u64]) -> Result<Vec<CaseResults>> {
        self.results_in(run, &positions.iter().map(|position| *position as i64).collect::<Vec<_>>()).await
    }

    pub(crate) async fn results_in(&self, run: &Run, positions: &[i64]) -> Result<Vec<CaseResults>> {
        let variants = vec![Vec::new(); run.settings.variants.len()];
        let cases = self.run_cases_at(run, positions).await?.into_iter();
        let mut cases: Vec<CaseResults> =
            cases.map(|(position, case)| CaseResults { position, case, variants: variants.clone() }).collect();
        let rows = in_order(run).filter(Column::Position.is_in(positions.iter().copied())).select_only();
        let rows = rows.columns([Column::Position, Column::Variant, Column::Repeat, Column::Body]);
        for (position, variant, repeat, body) in rows.into_tuple::<(i64, i32, i32, String)>().all(&self.sql()).await? {
            let index = cases.binary_search_by_key(&(position as u64), |case| case.position).ok();
            if let Some(repeats) = index.and_then(|index| cases[index].variants.get_mut(variant as usize)) {
                repeats.push((repeat as u32, Execution::decode(&body)?));
            }
        }
        Ok(cases)
    }
}

impl Tx {
    pub async fn save_executions(&self, batch: impl IntoIterator<Item = Finished>) -> Result<()> {
        let (retries, firsts): (Vec<_>, Vec<_>) = batch.into_iter().partition(|finished| finished.is_retry);
        let keep = OnConflict::columns(KEY).do_nothing().to_owned();
        let replace_error = OnConflict::columns(KEY)
            .update_columns([Column::Outcome, Column::HasError, Column::Digest, Column::Body])
            .action_and_where(Expr::col((Entity, Column::HasError)).eq(true))
            .to_owned();
        for (rows, on_conflict) in [(firsts, keep), (retries, replace_error)] {
            let rows = rows.into_iter().map(|finished| finished.row.into_active_model());
            Entity::insert_many(rows).on_conflict(on_conflict).exec_without_returning(&self.sql()).await?;
        }
        Ok(())
    }
}
