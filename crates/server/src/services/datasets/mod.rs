//! Datasets: named, ordered lists of cases.

mod appender;
pub mod from_failures;
pub mod from_ratings;
pub mod from_traffic;
pub mod preview;
pub mod rows;
pub mod upload;

use evalgate_core::dataset::Exporter;
use evalgate_store::{Dataset, Db, Tx, new_id};
use futures::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use self::rows::RowView;
use self::upload::Upload;
use super::{Deleted, Download};
use crate::access::Actor;
use crate::app::App;
use crate::paging::{Listing, Paging};
use crate::permissions::Permission;
use crate::services::catalog::Survey;
use crate::services::gate::lock::{self, Part};
use crate::{Error, Result, input};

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
    rows: Vec<RowView>,
    total: u64,
}

/// The hash of the cases that a run would ask.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct CasesHash {
    pub hash: String,
    pub cases: u64,
}

#[derive(Deserialize, IntoParams)]
pub struct ExportQuery {
    /// The format is `csv` (the default), `tsv`, `json` or `jsonl`.
    format: Option<String>,
}

async fn find(db: &Db, who: &Actor, id: &str) -> Result<Dataset> {
    super::find(db, who, "Dataset", id).await
}

pub async fn list(app: &App, who: &Actor, paging: Paging) -> Result<Listing<DatasetView>> {
    who.need(Permission::DatasetsView)?;
    let db = app.db();
    let mut views = Vec::new();
    let (datasets, total) = db.list::<Dataset>(&who.workspace, paging.page()?).await?;
    for dataset in datasets {
        views.push(view(&db, dataset).await?);
    }
    Ok(paging.listing(views, total))
}

pub async fn read(app: &App, who: &Actor, id: &str, paging: Paging) -> Result<WholeDataset> {
    who.need(Permission::DatasetsView)?;
    let db = app.db();
    let page = paging.page()?.unwrap_or(evalgate_store::Page { offset: 0, limit: MOST_ROWS_UNPAGED });
    let dataset = find(&db, who, id).await?;
    let (rows, total) = db.rows(&dataset, Some(page)).await?;
    Ok(WholeDataset { dataset: view(&db, dataset).await?, rows: rows.into_iter().map(RowView::from).collect(), total })
}

pub async fn create(app: &App, who: &Actor, request: DatasetChange, upload: Option<Upload>) -> Result<DatasetView> {
    who.need(Permission::DatasetsCreate)?;
    let tx = app.begin().await?;
    let mut dataset = add(app, &tx, who, request).await?;
    let notes = match upload {
        Some(upload) => upload.append(app, &tx, &mut dataset).await?,
        None => Vec::new(),
    };
    Ok(DatasetView { notes, ..conclude(tx, dataset).await? })
}

async fn add(app: &App, tx: &Tx, who: &Actor, request: DatasetChange) -> Result<Dataset> {
    let name = input::name(request.name.as_deref(), "Dataset")?;
    let description = request.description.unwrap_or_default();
    input::cell("description", &description)?;
    let now = app.now();
    let workspace_id = who.workspace.clone();
    let dataset = Dataset { id: new_id(), created: now, updated: now, workspace_id, name, description, revision: 0 };
    tx.insert(&dataset).await?;
    Ok(dataset)
}

pub async fn update(app: &App, who: &Actor, id: &str, request: DatasetChange) -> Result<DatasetView> {
    who.need_any(EDITORS)?;
    let tx = app.begin().await?;
    let mut dataset = find(&tx, who, id).await?;
    dataset.name = input::name(request.name.as_deref().or(Some(&dataset.name)), "Dataset")?;
    dataset.description = request.description.unwrap_or(dataset.description);
    dataset.updated = app.now();
    input::cell("description", &dataset.description)?;
    tx.update(&dataset).await?;
    conclude(tx, dataset).await
}

pub async fn delete(app: &App, who: &Actor, id: &str) -> Result<Deleted> {
    who.need(Permission::DatasetsDelete)?;
    let tx = app.begin().await?;
    tx.delete(&find(&tx, who, id).await?).await?;
    lock::protect(app, &tx, who, Part::Rows(id)).await?;
    tx.commit().await?;
    Ok(Deleted::ONE)
}

pub async fn export(app: &App, who: &Actor, id: &str, query: ExportQuery) -> Result<Download> {
    who.need(Permission::DatasetsView)?;
    let dataset = find(&app.db(), who, id).await?;
    let extension = query.format.as_deref().unwrap_or("csv").to_lowercase();
    let exporter = Exporter::new(&extension).map_err(Error::invalid)?;
    let name = dataset.name.clone();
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
    who.need(Permission::DatasetsView)?;
    let found = Survey::of(&app.db(), find(&app.db(), who, id).await?).await?.found;
    Ok(CasesHash { hash: found.hash, cases: found.cases })
}

/// A file in the example format, to start from.
pub async fn example(_: &App, who: &Actor) -> Result<Download> {
    who.need(Permission::DatasetsView)?;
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
    let created_date = created.to_string();
    let updated_date = updated.to_string();
    Ok(DatasetView { id, name, description, row_count, created_date, updated_date, notes: Vec::new() })
}
