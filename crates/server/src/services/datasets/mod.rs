//! Datasets: named, ordered lists of cases.

mod appender;
pub mod attachments;
mod exchange;
pub mod from_failures;
pub mod from_ratings;
pub mod from_traffic;
pub mod import;
pub mod preview;
pub mod rows;
pub mod upload;

use std::future::ready;

use evalgate_core::case::Case;
use evalgate_core::dataset::Exporter;
use evalgate_store::{Dataset, DatasetRow, Db, Timestamp, Tx};
use futures::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use self::rows::RowView;
use self::upload::Upload;
use super::{Deleted, Download};
use crate::access::Actor;
use crate::app::App;
use crate::paging::{self, Paging, Streamed, StreamedListing};
use crate::permissions::Permission;
use crate::services::catalog::{self, Survey};
use crate::services::gate::lock::{self, Part};
use crate::{Error, Result, input, revision};

const EDITORS: &[Permission] = &[Permission::DatasetsCreate, Permission::DatasetsUpdate];
/// Without `page`, a read has no more rows than this.
const MOST_ROWS_UNPAGED: u64 = 10_000;

#[serde_with::skip_serializing_none]
#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct DatasetChange {
    pub name: Option<String>,
    pub description: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct DatasetView {
    pub id: String,
    pub name: String,
    pub description: String,
    pub row_count: u64,
    /// The revision covers the rows too.
    #[serde(default)]
    #[schema(required)]
    pub revision: String,
    pub created_date: String,
    pub updated_date: String,
    /// What had to be inferred while reading an upload.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

#[derive(Serialize, ToSchema)]
pub struct WholeDataset {
    #[serde(flatten)]
    dataset: DatasetView,
    total: u64,
    rows: Vec<RowView>,
}

/// The hash of the cases that a run would ask.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct CasesHash {
    pub hash: String,
    pub cases: u64,
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
pub struct HashQuery {
    /// The hash leaves out the rows that were added after the file that made or last replaced the dataset's rows.
    #[serde(default)]
    without_added: bool,
}

#[derive(Deserialize, IntoParams)]
pub struct ExportQuery {
    /// The format is `csv` (the default), `tsv`, `json` or `jsonl`.
    format: Option<String>,
    /// The file has only the rows that were added after the last import, each with an id.
    #[serde(default, rename = "onlyAdded")]
    only_added: bool,
}

async fn find(db: &Db, who: &Actor, id: &str) -> Result<Dataset> {
    super::find(db, who, "Dataset", id).await
}

pub async fn list(app: &App, who: &Actor, paging: Paging) -> Result<StreamedListing<DatasetView>> {
    who.need(Permission::DatasetsView)?;
    let datasets = app.db().scroll(&who.workspace);
    let app = app.clone();
    let view = move |dataset| {
        let db = app.db();
        async move { view(&db, dataset).await }
    };
    paging.stream(datasets, view).await
}

pub async fn read(app: &App, who: &Actor, id: &str, paging: Paging) -> Result<Streamed<WholeDataset>> {
    who.need(Permission::DatasetsView)?;
    let db = app.db();
    let page = paging.page()?.unwrap_or(evalgate_store::Page { offset: 0, limit: MOST_ROWS_UNPAGED });
    let dataset = find(&db, who, id).await?;
    let rows = db.scroll_rows(&dataset);
    let head = view(&db, dataset.clone()).await?;
    let rows = paging::views(rows, Some(page), move |row| ready(Ok(RowView::new(&dataset, row))));
    Streamed::new(WholeDataset { total: head.row_count, dataset: head, rows: Vec::new() }, rows).await
}

pub async fn create(app: &App, who: &Actor, request: DatasetChange, upload: Option<Upload>) -> Result<DatasetView> {
    who.need(Permission::DatasetsCreate)?;
    let dataset = blank(app, who, request)?;
    if let Some(upload) = upload {
        return import::create(app, who, dataset, upload).await;
    }
    let tx = app.begin().await?;
    tx.insert(&dataset).await?;
    conclude(app, tx, dataset).await
}

fn blank(app: &App, who: &Actor, request: DatasetChange) -> Result<Dataset> {
    let name = input::name(request.name.as_deref(), "Dataset")?;
    let description = request.description.unwrap_or_default();
    input::cell("description", &description)?;
    // No row has this time, so every row counts as added until a file replaces them.
    let imported = Some(Timestamp(0));
    Ok(Dataset { imported, ..Dataset::new(who.workspace.clone(), name, description, app.now()) })
}

pub async fn update(app: &App, who: &Actor, id: &str, request: DatasetChange) -> Result<DatasetView> {
    who.need_any(EDITORS)?;
    let tx = app.begin().await?;
    let mut dataset = find(&tx, who, id).await?;
    refuse_stale(&tx, who, &dataset).await?;
    dataset.name = input::name(request.name.as_deref().or(Some(&dataset.name)), "Dataset")?;
    dataset.description = request.description.unwrap_or(dataset.description);
    dataset.updated = app.now();
    input::cell("description", &dataset.description)?;
    tx.update(&dataset).await?;
    conclude(app, tx, dataset).await
}

pub async fn delete(app: &App, who: &Actor, id: &str) -> Result<Deleted> {
    who.need(Permission::DatasetsDelete)?;
    let tx = app.begin().await?;
    tx.discard_dataset(find(&tx, who, id).await?).await?;
    lock::protect(app, &tx, who, Part::Rows(id)).await?;
    tx.commit().await?;
    app.discarded.notify_one();
    Ok(Deleted::ONE)
}

pub async fn export(app: &App, who: &Actor, id: &str, query: ExportQuery) -> Result<Download> {
    who.need(Permission::DatasetsView)?;
    let dataset = find(&app.db(), who, id).await?;
    let extension = query.format.as_deref().unwrap_or("csv").to_lowercase();
    let exporter = Exporter::new(&extension).map_err(Error::invalid)?;
    let name = dataset.name.clone();
    let imported = if query.only_added { Some(app.db().time_of_import(&dataset).await?) } else { None };
    let start = stream::iter([Ok(exporter.start())]);
    let rest = stream::try_unfold(Some((app.db(), dataset, exporter, 0)), move |state| async move {
        let Some((db, dataset, mut exporter, from)) = state else { return Ok(None) };
        let rows = db.rows_from(&dataset, from).await?;
        let Some(next) = rows.last().map(|last| last.sequence + 1) else {
            return Ok(Some((exporter.end().into(), None)));
        };
        let written = |row: DatasetRow| match imported {
            None => Some(exporter.case(&row.body)),
            Some(imported) if imported == Some(row.created) => None,
            Some(_) => Some(exporter.case(&Case { id: portable_id(&row), ..row.body.0 })),
        };
        let text: String = rows.into_iter().filter_map(written).collect();
        Ok(Some((text, Some((db, dataset, exporter, next)))))
    });
    Ok(Download { name, extension, pieces: start.chain(rest).boxed() })
}

/// A row that has no id gets one for a file, by which it is known when that file comes back.
fn portable_id(row: &DatasetRow) -> String {
    row.case_id.clone().unwrap_or_else(|| format!("row-{:.12}", evalgate_core::hash::of(&row.id)))
}

pub async fn hash(app: &App, who: &Actor, id: &str, query: HashQuery) -> Result<CasesHash> {
    who.need(Permission::DatasetsView)?;
    let db = app.db();
    let dataset = find(&db, who, id).await?;
    let found = if query.without_added {
        catalog::survey_of_imported(&db, dataset).await?
    } else {
        Survey::of(app, &db, dataset).await?.found
    };
    Ok(CasesHash { hash: found.hash, cases: found.cases })
}

/// A file in the example format, to start from.
pub async fn example(_: &App, who: &Actor) -> Result<Download> {
    who.need(Permission::DatasetsView)?;
    let pieces = stream::iter([Ok(evalgate_core::dataset::example_file().to_owned())]).boxed();
    Ok(Download { name: "example".to_owned(), extension: "json".to_owned(), pieces })
}

async fn conclude(app: &App, tx: Tx, dataset: Dataset) -> Result<DatasetView> {
    tx.commit().await?;
    view(&app.db(), dataset).await
}

async fn refuse_stale(db: &Db, who: &Actor, dataset: &Dataset) -> Result<()> {
    // Counting the rows takes time, which a write that names no revision is spared.
    if who.based_on.is_none() {
        return Ok(());
    }
    let current = view(db, dataset.clone()).await?;
    revision::check(who, &current.revision, &current)
}

async fn view(db: &Db, dataset: Dataset) -> Result<DatasetView> {
    let row_count = db.row_count(&dataset).await?;
    let revision = revision::of(&(&dataset.name, &dataset.description, dataset.revision));
    let Dataset { id, name, description, created, updated, .. } = dataset;
    let created_date = created.to_string();
    let updated_date = updated.to_string();
    Ok(DatasetView { id, name, description, row_count, revision, created_date, updated_date, notes: Vec::new() })
}
