//! Requests that may carry files: as a multipart form, or inside JSON.
//!
//! Their bodies are large, so each handler turns away a caller without the permission before it reads one.

use axum::Json;
use axum::extract::multipart::MultipartError;
use axum::extract::{DefaultBodyLimit, FromRequest, Multipart, Request};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use evalgate_core::document::Node;
use evalgate_core::limits;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use utoipa::ToSchema;
use utoipa::openapi::path::Operation;
use utoipa::openapi::{AllOfBuilder, Schema};

use super::describe::{Describe, Schemas, accept, schema_of};
use super::extract::{self, Body, Id, Params, Part, Sender, Unread};
use crate::access::Actor;
use crate::app::App;
use crate::permissions::Permission;
use crate::services::applications::submissions;
use crate::services::applications::wire::{Answers, OpenAttempt};
use crate::services::datasets::attachments::{self, NewAttachment};
use crate::services::datasets::import::{self, Replacement};
use crate::services::datasets::preview::{self, Preview};
use crate::services::datasets::rows::{self, RowChange, RowView};
use crate::services::datasets::upload::{Attachment, FileFields, Upload};
use crate::services::datasets::{self, DatasetChange, DatasetView};
use crate::services::evaluations::uploads::{self, NewUpload, UploadState, UploadedCases};
use crate::services::knowledge::{self, BaseChange, BaseView};
use crate::services::reviews::labels::{self, ImportedLabels};
use crate::{Error, Result, input};

/// A request's own fields, and the dataset file that came with them.
pub(super) struct WithFile<T>(T, Option<Upload>);

/// JSON that may be as large as an upload.
pub(super) struct Large<T>(pub T);

#[derive(serde::Deserialize, ToSchema)]
#[schema(as = NoFields)]
pub(super) struct Nothing {}

/// The row, or for a file the dataset.
#[derive(Serialize, ToSchema)]
#[serde(untagged)]
#[schema(as = RowOrDataset)]
pub(super) enum Added {
    Row(Box<RowView>),
    File(DatasetView),
}

pub(super) async fn create_dataset(
    app: App,
    who: Actor,
    body: Unread<WithFile<DatasetChange>>,
) -> Result<Json<DatasetView>> {
    who.need(Permission::DatasetsCreate)?;
    let WithFile(dataset, file) = body.read(&app).await?;
    datasets::create(&app, &who, dataset, file).await.map(Json)
}

pub(super) async fn add_rows(app: App, who: Actor, body: Unread<WithFile<RowChange>>) -> Result<Json<Added>> {
    who.need(Permission::DatasetsCreate)?;
    let WithFile(row, file) = body.read(&app).await?;
    let id = row.dataset_id.clone().ok_or_else(|| Error::invalid("`datasetId` is required."))?;
    Ok(Json(match file {
        Some(file) => Added::File(import::add_rows(&app, &who, &id, file).await?),
        None => Added::Row(Box::new(rows::add(&app, &who, &id, row).await?)),
    }))
}

pub(super) async fn replace_rows(
    app: App,
    who: Actor,
    id: Id,
    query: Params<Replacement>,
    body: Unread<WithFile<Nothing>>,
) -> Result<Json<DatasetView>> {
    who.need(Permission::DatasetsCreate).and(who.need(Permission::DatasetsDelete))?;
    import::replace_rows(&app, &who, &id.0, query.0, body.read(&app).await?.1).await.map(Json)
}

pub(super) async fn preview(app: App, who: Actor, body: Unread<WithFile<Nothing>>) -> Result<Json<Preview>> {
    who.need(Permission::DatasetsCreate)?;
    preview::preview(&who, body.read(&app).await?.1).await.map(Json)
}

pub(super) async fn create_attachment(
    app: App,
    who: Actor,
    body: Unread<Large<NewAttachment>>,
) -> Result<Json<evalgate_core::attachment::Attachment>> {
    attachments::need_to_upload(&who)?;
    attachments::create(&app, &who, body.read(&app).await?.0).await.map(Json)
}

pub(super) async fn import_labels(
    app: App,
    who: Actor,
    id: Id,
    body: Unread<WithFile<Nothing>>,
) -> Result<Json<ImportedLabels>> {
    who.need(Permission::EvaluationsUpdate)?;
    labels::import(&app, &who, &id.0, body.read(&app).await?.1).await.map(Json)
}

pub(super) async fn create_base(app: App, who: Actor, body: Unread<Large<BaseChange>>) -> Result<Json<BaseView>> {
    who.need(Permission::KnowledgeCreate)?;
    knowledge::create(&app, &who, body.read(&app).await?.0).await.map(Json)
}

pub(super) async fn update_base(
    app: App,
    who: Actor,
    id: Id,
    body: Unread<Large<BaseChange>>,
) -> Result<Json<BaseView>> {
    who.need(Permission::KnowledgeUpdate)?;
    knowledge::update(&app, &who, &id.0, body.read(&app).await?.0).await.map(Json)
}

pub(super) async fn add_answers(
    app: App,
    who: Actor,
    id: Id,
    run: Part,
    body: Unread<Large<Answers>>,
) -> Result<Json<OpenAttempt>> {
    submissions::need_to_check(&who)?;
    submissions::add_answers(&app, &who, &id.0, &run.0, body.read(&app).await?.0).await.map(Json)
}

pub(super) async fn begin_upload(app: App, who: Actor, body: Unread<Large<NewUpload>>) -> Result<Json<UploadState>> {
    who.need(Permission::EvaluationsCreate)?;
    uploads::begin(&app, &who, body.read(&app).await?.0).await.map(Json)
}

pub(super) async fn add_uploaded_cases(
    app: App,
    who: Actor,
    id: Id,
    body: Unread<Large<UploadedCases>>,
) -> Result<Json<UploadState>> {
    who.need(Permission::EvaluationsCreate)?;
    uploads::add_cases(&app, &who, &id.0, body.read(&app).await?.0).await.map(Json)
}

/// Base64 makes a file a third larger.
fn largest_body() -> usize {
    let most = limits::get().upload_bytes.max;
    most.saturating_add(most / 3 + 65_536)
}

fn too_large() -> String {
    limits::get().upload_bytes.refusal("The upload")
}

async fn large_json(request: Request) -> Result<Node> {
    let sender = Sender::of(&request);
    extract::json(&extract::bytes(request, largest_body(), too_large).await?, sender)
}

async fn form(mut request: Request) -> Result<(Node, Option<Attachment>)> {
    let unreadable = |cause: String| Error::invalid(format!("The multipart form cannot be read: {cause}"));
    let broken = |cause: MultipartError| match cause.status() {
        StatusCode::PAYLOAD_TOO_LARGE => Error::too_large(too_large()),
        _ => unreadable(cause.body_text()),
    };
    if extract::declared_length(&request) > largest_body() {
        return Err(Error::too_large(too_large()));
    }
    let sender = Sender::of(&request);
    DefaultBodyLimit::max(largest_body()).apply(&mut request);
    let mut form = Multipart::from_request(request, &()).await.map_err(|cause| unreadable(cause.body_text()))?;
    let mut fields = Map::new();
    let mut file = None;
    while let Some(mut field) = form.next_field().await.map_err(broken)? {
        let Some(mut attachment) = field.file_name().map(Attachment::new) else {
            let name = field.name().unwrap_or_default().to_owned();
            let bytes = field.bytes().await.map_err(broken)?;
            if name == "firstRowHeaders" {
                fields.insert(name, matches!(&bytes[..], b"true" | b"on" | b"1").into());
            } else {
                fields.extend(input::filled(Some(extract::text(&bytes)?.to_owned())).map(|text| (name, text.into())));
            }
            continue;
        };
        while let Some(piece) = field.chunk().await.map_err(broken)? {
            attachment.extend(&piece)?;
        }
        if !attachment.is_blank() && file.replace(attachment).is_some() {
            return Err(Error::invalid("Send one file at a time."));
        }
    }
    Ok((extract::json(Value::Object(fields).to_string().as_bytes(), sender)?, file))
}

impl<T: DeserializeOwned> FromRequest<App> for WithFile<T> {
    type Rejection = Error;

    async fn from_request(request: Request, _: &App) -> Result<Self> {
        let is_form = request.headers().get(CONTENT_TYPE).is_some_and(|it| it.as_bytes().starts_with(b"multipart/"));
        let (node, file) = if is_form { form(request).await? } else { (large_json(request).await?, None) };
        Ok(Self(extract::fields(&node)?, extract::fields::<FileFields>(&node)?.upload(file)?))
    }
}

impl<T: DeserializeOwned> FromRequest<App> for Large<T> {
    type Rejection = Error;

    async fn from_request(request: Request, _: &App) -> Result<Self> {
        extract::fields(&large_json(request).await?).map(Large)
    }
}

impl<T: ToSchema> Describe for WithFile<T> {
    fn describe(operation: &mut Operation, schemas: &mut Schemas) {
        let both = AllOfBuilder::new().item(schema_of::<T>(schemas)).item(schema_of::<FileFields>(schemas));
        accept(operation, &["application/json", "multipart/form-data"], &Schema::AllOf(both.build()).into());
    }
}

impl<T: ToSchema> Describe for Large<T> {
    fn describe(operation: &mut Operation, schemas: &mut Schemas) {
        Body::<T>::describe(operation, schemas);
    }
}
