//! Requests that may carry files: as a multipart form, or inside JSON.

use axum::Json;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, FromRequest, Multipart, Request};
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
use super::extract::{self, Body, Id};
use crate::access::Actor;
use crate::app::App;
use crate::services::datasets::preview::{self, Preview};
use crate::services::datasets::rows::{self, RowChange, RowView};
use crate::services::datasets::upload::{self, FileFields, Upload};
use crate::services::datasets::{self, DatasetChange, DatasetView};
use crate::services::reviews::labels::{self, Imported};
use crate::{Error, Result, input};

/// A request's own fields, and the dataset file that came with them.
pub(super) struct WithFile<T>(T, Option<Upload>);

/// JSON that may be as large as an upload.
pub(super) struct Large<T>(pub T);

#[derive(serde::Deserialize, ToSchema)]
pub(super) struct Nothing {}

/// The row, or for a file the dataset.
#[derive(Serialize, ToSchema)]
#[serde(untagged)]
pub(super) enum Added {
    Row(Box<RowView>),
    File(DatasetView),
}

pub(super) async fn create_dataset(app: App, who: Actor, body: WithFile<DatasetChange>) -> Result<Json<DatasetView>> {
    datasets::create(&app, &who, body.0, body.1).await.map(Json)
}

pub(super) async fn add_rows(app: App, who: Actor, WithFile(row, file): WithFile<RowChange>) -> Result<Json<Added>> {
    let id = row.dataset_id.clone().ok_or_else(|| Error::invalid("`datasetId` is required."))?;
    Ok(Json(match file {
        Some(file) => Added::File(upload::add_rows(&app, &who, &id, file).await?),
        None => Added::Row(Box::new(rows::add(&app, &who, &id, row).await?)),
    }))
}

pub(super) async fn replace_rows(app: App, who: Actor, id: Id, body: WithFile<Nothing>) -> Result<Json<DatasetView>> {
    upload::replace_rows(&app, &who, &id.0, body.1).await.map(Json)
}

pub(super) async fn preview(who: Actor, body: WithFile<Nothing>) -> Result<Json<Preview>> {
    preview::preview(&who, body.1).await.map(Json)
}

pub(super) async fn import_labels(app: App, who: Actor, id: Id, body: WithFile<Nothing>) -> Result<Json<Imported>> {
    labels::import(&app, &who, &id.0, body.1).await.map(Json)
}

async fn large_body(request: Request) -> Result<Bytes> {
    let limit = limits::get().upload_bytes;
    // Base64 makes a file a third larger.
    extract::bytes(request, limit.max.saturating_add(limit.max / 3 + 65_536), || limit.refusal("The upload")).await
}

async fn form(content_type: axum::http::HeaderValue, body: Bytes) -> Result<(Node, Option<(String, Vec<u8>)>)> {
    let broken = |cause: String| Error::invalid(format!("The multipart form cannot be read: {cause}"));
    let mut request = Request::new(body.into());
    request.headers_mut().insert(CONTENT_TYPE, content_type);
    DefaultBodyLimit::disable().apply(&mut request);
    let mut form = Multipart::from_request(request, &()).await.map_err(|cause| broken(cause.body_text()))?;
    let (mut fields, mut file) = (Map::new(), None);
    while let Some(field) = form.next_field().await.map_err(|cause| broken(cause.body_text()))? {
        let (name, file_name) = (field.name().unwrap_or_default().to_owned(), field.file_name().map(str::to_owned));
        let bytes = field.bytes().await.map_err(|cause| broken(cause.body_text()))?;
        match file_name {
            // A browser sends this for a file input that was left empty.
            Some(file_name) if file_name.is_empty() && bytes.is_empty() => {}
            Some(_) if file.is_some() => return Err(Error::invalid("Send one file at a time.")),
            Some(file_name) => file = Some((file_name, bytes.into())),
            None if name == "firstRowHeaders" => {
                drop(fields.insert(name, matches!(&bytes[..], b"true" | b"on" | b"1").into()))
            }
            None => {
                fields.extend(input::filled(Some(extract::text(&bytes)?.to_owned())).map(|text| (name, text.into())))
            }
        }
    }
    Ok((extract::json(Value::Object(fields).to_string().as_bytes())?, file))
}

impl<T: DeserializeOwned> FromRequest<App> for WithFile<T> {
    type Rejection = Error;

    async fn from_request(request: Request, _: &App) -> Result<Self> {
        let multipart =
            request.headers().get(CONTENT_TYPE).filter(|it| it.as_bytes().starts_with(b"multipart/")).cloned();
        let body = large_body(request).await?;
        let (node, file) = match multipart {
            Some(content_type) => form(content_type, body).await?,
            None => (extract::json(&body)?, None),
        };
        Ok(Self(extract::fields(&node)?, extract::fields::<FileFields>(&node)?.upload(file)?))
    }
}

impl<T: DeserializeOwned> FromRequest<App> for Large<T> {
    type Rejection = Error;

    async fn from_request(request: Request, _: &App) -> Result<Self> {
        extract::fields(&extract::json(&large_body(request).await?)?).map(Large)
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
