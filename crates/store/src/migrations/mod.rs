//! The schema, as a series of migrations. Never edit one that has been released: add another.

mod m0001_runs;
mod m0002_team;
mod m0003_flows;
mod m0004_usage;
mod m0005_reviews;
mod m0006_live_scores;
mod m0007_nodes;
mod m0008_format_2;
mod m0009_short_transactions;
mod m0010_agents;
mod m0011_long_lists;
mod m0012_applications;
mod snapshot;

use sea_orm_migration::prelude::*;
use sea_orm_migration::schema::{big_integer, text};

use crate::{Db, Error, Result, Store};

/// What opening does with a store that is empty, or from an earlier version.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Older {
    Migrate,
    Refuse,
}

struct Migrator;

impl MigratorTrait for Migrator {
    fn migrations() -> Vec<Box<dyn MigrationTrait>> {
        vec![
            Box::new(m0001_runs::Migration),
            Box::new(m0002_team::Migration),
            Box::new(m0003_flows::Migration),
            Box::new(m0004_usage::Migration),
            Box::new(m0005_reviews::Migration),
            Box::new(m0006_live_scores::Migration),
            Box::new(m0007_nodes::Migration),
            Box::new(m0008_format_2::Migration),
            Box::new(m0009_short_transactions::Migration),
            Box::new(m0010_agents::Migration),
            Box::new(m0011_long_lists::Migration),
            Box::new(m0012_applications::Migration),
        ]
    }
}

/// In one transaction, so that a crash leaves the old schema whole, and processes that start at once take turns.
pub(crate) async fn apply(store: &Store, older: Older) -> Result<()> {
    let tx = store.patient().begin().await?;
    if older == Older::Migrate && snapshot::is_empty_sqlite(&tx).await? {
        snapshot::load(&tx).await?;
        return tx.commit().await;
    }
    Migrator::install(&tx.sql()).await?;
    if !is_current(&tx).await? {
        if older == Older::Refuse {
            return Err(Error::Older);
        }
        Migrator::up(tx.sql().executor(), None).await?;
    }
    tx.commit().await
}

/// Refuses a store from a later release.
pub(crate) async fn is_current(db: &Db) -> Result<bool> {
    let known = Migrator::migrations();
    let applied = db.query("SELECT version FROM seaql_migrations", []).await?;
    for row in &applied {
        let version: String = row.try_get("", "version")?;
        known.iter().find(|known| known.name() == version).ok_or(Error::Newer)?;
    }
    Ok(applied.len() == known.len())
}

/// A table of records that have an id and a date of creation.
fn records(name: &'static str) -> TableCreateStatement {
    Table::create().table(name).col(text("id").primary_key()).col(big_integer("created")).take()
}

/// A table of records that belong to a workspace.
fn owned(name: &'static str) -> TableCreateStatement {
    records(name).col(text("workspace_id")).foreign_key(&mut part_of("workspace_id", "workspaces", "id")).take()
}

/// Deleting the parent deletes the rows.
fn part_of(column: &'static str, parent: &'static str, key: &'static str) -> ForeignKeyCreateStatement {
    ForeignKey::create().from_col(column).to(parent, key).on_delete(ForeignKeyAction::Cascade).take()
}

fn key(columns: &[&'static str]) -> IndexCreateStatement {
    columns.iter().fold(Index::create(), |mut index, column| index.col(*column).take())
}

fn index(table: &'static str, columns: &[&'static str]) -> IndexCreateStatement {
    key(columns).name(format!("{table}_by_{}", columns.join("_"))).table(table).take()
}

fn unique(table: &'static str, columns: &[&'static str]) -> IndexCreateStatement {
    index(table, columns).unique().take()
}

async fn create(
    manager: &SchemaManager<'_>,
    tables: Vec<TableCreateStatement>,
    indexes: Vec<IndexCreateStatement>,
) -> std::result::Result<(), DbErr> {
    for table in tables {
        manager.create_table(table).await?;
    }
    for index in indexes {
        manager.create_index(index).await?;
    }
    Ok(())
}
