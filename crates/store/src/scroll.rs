//! Reads a list of any length in pieces that are bounded in bytes.

use futures::future::BoxFuture;
use futures::stream::{self, BoxStream, StreamExt};
use sea_orm::entity::prelude::*;
use sea_orm::sea_query::{ExprTrait, Func};
use sea_orm::{Iterable, Order, QueryOrder, QuerySelect, QueryTrait};

use crate::paging::PAGE_BYTES;
use crate::records::of;
use crate::{Db, Owned, Page, Record, Result};

const PIECE_ROWS: u64 = 1024;

/// A list that has not been read yet. Each piece goes on from the last row of the one before, so a row that is added
/// or deleted meanwhile moves no other.
pub struct Scroll<T> {
    source: Box<dyn Source<T>>,
}

/// Hides the table behind a `Scroll`.
trait Source<T>: Send + Sync {
    fn count(&self) -> BoxFuture<'_, Result<u64>>;
    fn pieces(self: Box<Self>, page: Option<Page>) -> BoxStream<'static, Result<Vec<T>>>;
}

struct Rows<E: EntityTrait, T> {
    db: Db,
    query: Select<E>,
    /// These order the rows, and together tell each from all others.
    keys: Vec<E::Column>,
    order: Order,
    convert: fn(E::Model) -> Result<T>,
}

impl<T> Scroll<T> {
    pub async fn count(&self) -> Result<u64> {
        self.source.count().await
    }

    /// Without `page` it gives the whole list.
    pub fn pieces(self, page: Option<Page>) -> BoxStream<'static, Result<Vec<T>>> {
        self.source.pieces(page)
    }
}

impl<E: EntityTrait<Model: Sync>, T> Rows<E, T> {
    async fn piece(&self, after: Option<Expr>, rest: Page) -> Result<Vec<E::Model>> {
        let keys = || self.keys.iter().copied();
        let query = keys().fold(self.query.clone(), |query, key| query.order_by(key, self.order.clone()));
        let query = query.apply_if(after, |query, last| {
            let own = Expr::tuple(keys().map(Expr::col));
            query.filter(if self.order == Order::Asc { own.gt(last) } else { own.lt(last) })
        });
        let query = query.offset(rest.offset).limit(Ord::min(rest.limit, PIECE_ROWS));
        let sizes =
            query.clone().select_only().expr(size_of_row::<E>()).into_tuple::<i64>().all(&self.db.sql()).await?;
        let mut bytes = 0;
        let fitting = sizes.iter().take_while(|size| {
            let has_room = bytes <= PAGE_BYTES;
            bytes += **size;
            has_room
        });
        match fitting.count() as u64 {
            0 => Ok(Vec::new()),
            rows => self.db.all(query.limit(rows)).await,
        }
    }
}

fn size_of_row<E: EntityTrait>() -> Expr {
    let texts = E::Column::iter()
        .filter(|column| matches!(column.def().get_column_type(), ColumnType::Text | ColumnType::String(_)));
    let size = |column| Func::coalesce([Func::cust("octet_length").arg(Expr::col(column)).into(), Expr::cust("0")]);
    texts.fold(Expr::cust("CAST(0 AS BIGINT)"), |sum, column| sum.add(size(column)))
}

impl<E: EntityTrait<Model: Sync>, T: Send + 'static> Source<T> for Rows<E, T> {
    fn count(&self) -> BoxFuture<'_, Result<u64>> {
        Box::pin(self.db.count(self.query.clone().select_only().expr(Expr::cust("1"))))
    }

    fn pieces(self: Box<Self>, page: Option<Page>) -> BoxStream<'static, Result<Vec<T>>> {
        let rest = page.unwrap_or(Page { offset: 0, limit: u64::MAX });
        let pieces = stream::try_unfold((self, None, rest), |(list, after, rest)| async move {
            let rows = if rest.limit == 0 { Vec::new() } else { list.piece(after, rest).await? };
            let Some(last) = rows.last() else { return Ok(None) };
            let after = Expr::tuple(list.keys.iter().map(|key| Expr::val(last.get(*key))));
            let rest = Page { offset: 0, limit: rest.limit - rows.len() as u64 };
            Ok(Some((rows.into_iter().map(list.convert).collect::<Result<_>>()?, (list, Some(after), rest))))
        });
        pieces.boxed()
    }
}

impl Db {
    /// A workspace's records of one kind, the newest first.
    pub fn scroll<R: Owned>(&self, workspace: &str) -> Scroll<R> {
        self.scroll_newest::<R>(of::<R>(workspace))
    }

    pub(crate) fn scroll_newest<R: Record>(&self, query: Select<R::Table>) -> Scroll<R> {
        self.scroll_by(query, vec![R::CREATED, R::ID], Order::Desc, Ok)
    }

    /// `query` must have no order of its own.
    pub(crate) fn scroll_by<E: EntityTrait<Model: Sync>, T: Send + 'static>(
        &self,
        query: Select<E>,
        keys: Vec<E::Column>,
        order: Order,
        convert: fn(E::Model) -> Result<T>,
    ) -> Scroll<T> {
        Scroll { source: Box::new(Rows { db: self.reader(), query, keys, order, convert }) }
    }
}
