//! Datasets: named, ordered lists of cases.

mod appender;
pub mod from_failures;
pub mod from_ratings;
pub mod from_traffic;
pub mod preview;
pub mod rows;
mod survey;
pub mod upload;

use evalgate_core::dataset::Exporter;
use evalgate_store::{Dataset, Db, Tx, new_id};
use futures::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use self::rows::RowView;
pub use self::survey::{Reader, Survey, Surveyor};
use self::upload::Upload;
use super::{Deleted, Download};
use crate::access::Actor;
use crate::app::App;
use crate::paging::{Listing, Paging};
use crate::services::gate::lock::{self, Part};
use crate::{Error, Result, input};

const EDITORS: &[&str] = &["datasets:create", "datasets:update"];
/// Without `page`, a read has no more rows than this.
const MOST_ROWS_UNPAGED: u64 = 10_000;

#[derive(Deserialize, ToSchema)]
pub struct DatasetChange {
    name: Option<String>,
    description: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct DatasetView {
    id: String,
    name: String,
    description: String,
    row_count: u64,
    created_date: String,
    updated_date: String,
    /// What had to be inferred while reading an upload.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

#[derive(Serialize, ToSchema)]
pub struct WholeDataset {
    #[serde(flatten)]
    dataset: DatasetView,
    rows: Vec<RowView>,
    total: u64,
}

/// Of the cases that a run would ask.
#[derive(Serialize, ToSchema)]
pub struct CasesHash {
    hash: String,
    cases: u64,
}

#[derive(Deserialize, IntoParams)]
pub struct ExportQuery {
    /// `csv` (the default), `tsv`, `json` or `jsonl`.
    format: Option<String>,
}

async fn find(db: &Db, who: &Actor, id: &str) -> Result<Dataset> {
    super::find(db, who, "Dataset", id).await
}

pub async fn list(app: &App, who: &Actor, paging: Paging) -> Result<Listing<DatasetView>> {
    who.need("datasets:view")?;
    let (db, mut views) = (app.db(), Vec::new());
    let (datasets, total) = db.list::<Dataset>(&who.workspace, paging.page()?).await?;
    for dataset in datasets {
        views.push(view(&db, dataset).await?);
    }
    Ok(paging.listing(views, total))
}

pub async fn read(app: &App, who: &Actor, id: &str, paging: Paging) -> Result<WholeDataset> {
    who.need("datasets:view")?;
    let (db, page) = (app.db(), paging.page()?.unwrap_or(evalgate_store::Page { offset: 0, limit: MOST_ROWS_UNPAGED }));
    let dataset = find(&db, who, id).await?;
    let (rows, total) = db.rows(&dataset, Some(page)).await?;
    Ok(WholeDataset { dataset: view(&db, dataset).await?, rows: rows.into_iter().map(RowView::from).collect(), total })
}

pub async fn create(app: &App, who: &Actor, request: DatasetChange, upload: Option<Upload>) -> Result<DatasetView> {
    who.need("datasets:create")?;
    let tx = app.begin().await?;
    let mut dataset = add(app, &tx, who, request).await?;
    let notes = match upload {
        Some(upload) => upload.append(app, &tx, &mut dataset).await?,
        None => Vec::new(),
    };
    Ok(DatasetView { notes, ..conclude(tx, dataset).await? })
}

async fn add(app: &App, tx: &Tx, who: &Actor, request: DatasetChange) -> Result<Dataset> {
    let (name, description) =
        (input::name(request.name.as_deref(), "Dataset")?, request.description.unwrap_or_default());
    input::cell("description", &description)?;
    let (now, workspace_id) = (app.now(), who.workspace.clone());
    let dataset = Dataset { id: new_id(), created: now, updated: now, workspace_id, name, description, revision: 0 };
    tx.insert(&dataset).await?;
    Ok(dataset)
}

pub async fn update(app: &App, who: &Actor, id: &str, request: DatasetChange) -> Result<DatasetView> {
    who.need_any(EDITORS)?;
    let tx = app.begin().await?;
    let mut dataset = find(&tx, who, id).await?;
    dataset.name = input::name(request.name.as_deref().or(Some(&dataset.name)), "Dataset")?;
    (dataset.description, dataset.updated) = (request.description.unwrap_or(dataset.description), app.now());
    input::cell("description", &dataset.description)?;
    tx.update(&dataset).await?;
    conclude(tx, dataset).await
}

pub async fn delete(app: &App, who: &Actor, id: &str) -> Result<Deleted> {
    who.need("datasets:delete")?;
    let tx = app.begin().await?;
    tx.delete(&find(&tx, who, id).await?).await?;
    lock::protect(app, &tx, who, Part::Rows(id)).await?;
    tx.commit().await?;
    Ok(Deleted::ONE)
}

pub async fn export(app: &App, who: &Actor, id: &str, query: ExportQuery) -> Result<Download> {
    who.need("datasets:view")?;
    let (dataset, extension) =
        (find(&app.db(), who, id).await?, query.format.as_deref().unwrap_or("csv").to_lowercase());
    let (exporter, name) = (Exporter::new(&extension).map_err(Error::invalid)?, dataset.name.clone());
    let start = stream::iter([Ok(exporter.start())]);
    let rest = stream::try_unfold(Some((app.db(), dataset, exporter, 0)), |state| async move {
        let Some((db, dataset, mut exporter, from)) = state else { return Ok(None) };
        let rows = db.rows_from(&dataset, from).await?;
        let Some(next) = rows.last().map(|last| last.sequence + 1) else {
            return Ok(Some((exporter.end().into(), None)));
        };
        let text: String = rows.iter().map(|row| exporter.case(&row.body)).collect();
        Ok(Some((text, Some((db, dataset, exporter, next)))))
    });
    Ok(Download { name, extension, pieces: start.chain(rest).boxed() })
}

pub async fn hash(app: &App, who: &Actor, id: &str) -> Result<CasesHash> {
    who.need("datasets:view")?;
    let Survey { hash, cases, .. } = Survey::of(&app.db(), find(&app.db(), who, id).await?).await?;
    Ok(CasesHash { hash, cases })
}

/// A file in the example format, to start from.
pub async fn example(_: &App, who: &Actor) -> Result<Download> {
    who.need("datasets:view")?;
    let pieces = stream::iter([Ok(evalgate_core::dataset::example_file().to_owned())]).boxed();
    Ok(Download { name: "example".to_owned(), extension: "json".to_owned(), pieces })
}

async fn conclude(tx: Tx, dataset: Dataset) -> Result<DatasetView> {
    let view = view(&tx, dataset).await?;
    tx.commit().await?;
    Ok(view)
}

async fn view(db: &Db, dataset: Dataset) -> Result<DatasetView> {
    let row_count = db.row_count(&dataset).await?;
    let Dataset { id, name, description, created, updated, .. } = dataset;
    let (created_date, updated_date) = (created.to_string(), updated.to_string());
    Ok(DatasetView { id, name, description, row_count, created_date, updated_date, notes: Vec::new() })
}
