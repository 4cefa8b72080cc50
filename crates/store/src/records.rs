//! Finding, listing, saving and deleting, for every kind of record.

use sea_orm::entity::prelude::*;
use sea_orm::{FromQueryResult, IntoActiveModel, QueryOrder, QuerySelect};

use crate::{Db, Result, Tx};

type ColumnOf<R> = <<R as Record>::Table as EntityTrait>::Column;

pub trait Record:
    FromQueryResult + Clone + Send + Sync + IntoActiveModel<<Self::Table as EntityTrait>::ActiveModel> + 'static
{
    type Table: EntityTrait<Model = Self>;
    const ID: ColumnOf<Self>;
    const CREATED: ColumnOf<Self>;

    fn id(&self) -> &str;
}

/// A record that can be found only through its workspace.
pub trait Owned: Record {
    const WORKSPACE: ColumnOf<Self>;
}

#[derive(Debug, Clone, Copy)]
pub struct Page {
    pub offset: u64,
    pub limit: u64,
}

pub(crate) fn of<R: Owned>(workspace: &str) -> Select<R::Table> {
    R::Table::find().filter(R::WORKSPACE.eq(workspace))
}

pub(crate) fn newest<R: Record>(query: Select<R::Table>) -> Select<R::Table> {
    query.order_by_desc(R::CREATED).order_by_desc(R::ID)
}

impl Db {
    pub async fn find<R: Owned>(&self, workspace: &str, id: &str) -> Result<Option<R>> {
        self.one(of::<R>(workspace).filter(R::ID.eq(id))).await
    }

    /// The newest first, with the number of all.
    pub async fn list<R: Owned>(&self, workspace: &str, page: Option<Page>) -> Result<(Vec<R>, u64)> {
        self.page(newest::<R>(of::<R>(workspace)), page).await
    }

    pub async fn every<R: Owned>(&self, workspace: &str) -> Result<Vec<R>> {
        Ok(self.list(workspace, None).await?.0)
    }

    pub(crate) async fn one<E: EntityTrait>(&self, query: Select<E>) -> Result<Option<E::Model>> {
        Ok(query.one(&self.sql()).await?)
    }

    pub(crate) async fn all<E: EntityTrait>(&self, query: Select<E>) -> Result<Vec<E::Model>> {
        Ok(query.all(&self.sql()).await?)
    }

    pub(crate) async fn count<E: EntityTrait<Model: Sync>>(&self, query: Select<E>) -> Result<u64> {
        Ok(query.count(&self.sql()).await?)
    }

    pub(crate) async fn page<E: EntityTrait<Model: Sync>>(
        &self,
        query: Select<E>,
        page: Option<Page>,
    ) -> Result<(Vec<E::Model>, u64)> {
        match page {
            Some(page) => {
                Ok((self.all(query.clone().offset(page.offset).limit(page.limit)).await?, self.count(query).await?))
            }
            None => {
                let rows = self.all(query).await?;
                let total = rows.len() as u64;
                Ok((rows, total))
            }
        }
    }
}

impl Tx {
    pub async fn insert<R: Record>(&self, record: &R) -> Result<()> {
        self.insert_all(std::slice::from_ref(record)).await
    }

    pub async fn insert_all<R: Record>(&self, records: &[R]) -> Result<()> {
        for batch in records.chunks(256) {
            let rows = batch.iter().map(|record| record.clone().into_active_model());
            R::Table::insert_many(rows).exec_without_returning(&self.sql()).await?;
        }
        Ok(())
    }

    /// Writes every field, so the record must have been read in this transaction.
    pub async fn update<R: Record>(&self, record: &R) -> Result<()> {
        let mut fields = record.clone().into_active_model().reset_all();
        // Setting a key, even to the value that it has, makes SQLite read every row that refers to it.
        fields.not_set(R::ID);
        R::Table::update_many().set(fields).filter(R::ID.eq(record.id())).exec(&self.sql()).await?;
        Ok(())
    }

    pub async fn delete<R: Record>(&self, record: &R) -> Result<()> {
        self.delete_where::<R::Table>(R::ID.eq(record.id())).await.map(drop)
    }

    pub(crate) async fn delete_where<E: EntityTrait>(&self, condition: Expr) -> Result<u64> {
        Ok(E::delete_many().filter(condition).exec(&self.sql()).await?.rows_affected)
    }
}
