//! Rows from a file, in any format that the command line reads. An upload is stored whole or not at all.

use std::io::{Seek, Write};

use base64::prelude::*;
use evalgate_core::case::Case;
use evalgate_core::dataset::labels::{self, LabelFile};
use evalgate_core::dataset::{self, Format, Ids, Options, Reading, Sink};
use evalgate_core::evaluator::Evaluator;
use evalgate_core::hash::Hasher;
use evalgate_core::{Problem, limits, redact, text};
use evalgate_store::{Dataset, Tx};
use serde::{Deserialize, Serialize};
use tempfile::SpooledTempFile;
use utoipa::ToSchema;

use super::appender::Appender;
use super::{DatasetView, conclude, find};
use crate::access::Actor;
use crate::app::App;
use crate::permissions::Permission;
use crate::services::catalog;
use crate::services::gate::lock::{self, Part};
use crate::{Error, Result, input};

const BATCH: usize = 256;
const MOST_IN_MEMORY: usize = 1 << 20;

/// These may also be the fields of a multipart form, beside a file.
#[serde_with::skip_serializing_none]
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct FileFields {
    /// The file is sent as `data:MIME;base64,DATA,filename:NAME`, and may have any format.
    pub csv_file: Option<String>,
    /// If it is absent, the first row is a header only if it has known names.
    pub first_row_headers: Option<bool>,
    pub input_column: Option<String>,
    pub expected_column: Option<String>,
    pub id_column: Option<String>,
    pub sheet: Option<String>,
    pub delimiter: Option<String>,
    pub encoding: Option<String>,
}

pub struct Upload {
    name: String,
    file: SpooledTempFile,
    options: Options,
}

/// A file as it arrives. A large one waits on disk, so that memory does not grow with it.
pub struct Attachment {
    name: String,
    file: SpooledTempFile,
    size: usize,
}

impl Attachment {
    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), file: SpooledTempFile::new(MOST_IN_MEMORY), size: 0 }
    }

    pub fn extend(&mut self, bytes: &[u8]) -> Result<()> {
        self.size += bytes.len();
        self.file.write_all(bytes).map_err(|cause| Error::internal(format!("an upload has no room in TMPDIR: {cause}")))
    }

    /// A browser sends this for a file input that was left empty.
    pub fn is_blank(&self) -> bool {
        self.name.is_empty() && self.size == 0
    }
}

impl FileFields {
    /// `attached` is a multipart form's file.
    pub fn upload(self, attached: Option<Attachment>) -> Result<Option<Upload>> {
        let inline = input::filled(self.csv_file).as_deref().map(decode).transpose()?;
        let Some(Attachment { name, mut file, size }) = attached.or(inline) else { return Ok(None) };
        limits::get().upload_bytes.check("the file", size).map_err(Error::too_large)?;
        file.rewind().map_err(Error::internal)?;
        let options = Options {
            input: self.input_column,
            expected: self.expected_column,
            id: self.id_column,
            sheet: self.sheet,
            // Clients send false unless it is switched on, and a row of known names is still no case.
            header: self.first_row_headers.filter(|is_on| *is_on),
            header_setting: Some("firstRowHeaders"),
            delimiter: self.delimiter,
            encoding: self.encoding,
            ..Options::default()
        };
        Ok(Some(Upload { name, file, options }))
    }
}

fn decode(uri: &str) -> Result<Attachment> {
    let refusal = || Error::invalid("`csvFile` must be data:MIME;base64,DATA,filename:NAME.");
    let (_, rest) = uri.split_once(";base64,").ok_or_else(refusal)?;
    let (data, name) = rest.split_once(",filename:").unwrap_or((rest, "upload.csv"));
    let mut attachment = Attachment::new(name);
    attachment.extend(&BASE64_STANDARD.decode(data.replace(['\r', '\n'], "")).map_err(|_| refusal())?)?;
    Ok(attachment)
}

impl Upload {
    /// Returns notes on what was inferred.
    pub(super) async fn append(self, app: &App, tx: &Tx, dataset: &mut Dataset) -> Result<Vec<String>> {
        let mut appender = Appender::new(tx, dataset, app.now()).await?;
        let (cases, mut incoming) = tokio::sync::mpsc::channel(BATCH);
        let reader = tokio::task::spawn_blocking(move || {
            self.read(&mut |case| {
                cases.blocking_send((case, None)).map_err(|_| Problem::new("the upload was given up"))
            })
        });
        let mut batch = Vec::new();
        while incoming.recv_many(&mut batch, BATCH).await > 0 {
            appender.add(std::mem::take(&mut batch)).await?;
        }
        Ok(reader.await??.notes.into_iter().chain(redact::note(appender.redacted)).collect())
    }

    /// It blocks.
    pub fn read_labels(self, judge: &Evaluator) -> Result<LabelFile> {
        Format::of_file(&self.name)
            .and_then(|format| labels::read(self.file, format, self.options, judge))
            .map_err(|problem| Error::from(problem).within(&text::one_line(&self.name, 100)))
    }

    /// It blocks.
    pub(super) fn read(self, sink: Sink<'_>) -> Result<Reading> {
        let mut ids = Ids::default();
        let mut check = |mut case: Case| {
            catalog::refuse_commands(&case.evaluators).map_err(Problem::new)?;
            if !case.id.is_empty() {
                ids.claim(&mut case)?;
            }
            sink(case)
        };
        Format::of_file(&self.name)
            .and_then(|format| dataset::read_and_describe(self.file, format, &self.options, &mut check))
            .map_err(|problem| Error::from(problem).within(&text::one_line(&self.name, 100)))
    }
}

pub async fn add_rows(app: &App, who: &Actor, id: &str, upload: Upload) -> Result<DatasetView> {
    who.need(Permission::DatasetsCreate)?;
    import(app, who, id, upload, false).await
}

pub async fn replace_rows(app: &App, who: &Actor, id: &str, upload: Option<Upload>) -> Result<DatasetView> {
    who.need(Permission::DatasetsCreate).and(who.need(Permission::DatasetsDelete))?;
    import(app, who, id, upload.ok_or_else(|| Error::invalid("Send a file, or `csvFile`."))?, true).await
}

async fn import(app: &App, who: &Actor, id: &str, upload: Upload, replaces: bool) -> Result<DatasetView> {
    let tx = app.begin().await?;
    let mut dataset = find(&tx, who, id).await?;
    let mut replaced = None;
    if replaces {
        replaced = Some(hash_of_rows(&tx, &dataset).await?);
        tx.clear_rows(&dataset).await?;
    }
    let notes = upload.append(app, &tx, &mut dataset).await?;
    if !replaces || replaced != Some(hash_of_rows(&tx, &dataset).await?) {
        lock::protect(app, &tx, who, Part::Rows(id)).await?;
    }
    Ok(DatasetView { notes, ..conclude(tx, dataset).await? })
}

/// Those that are disabled count too, as they can be switched on again.
async fn hash_of_rows(tx: &Tx, dataset: &Dataset) -> Result<String> {
    let mut hasher = Hasher::default();
    let mut rows = tx.rows_from(dataset, 0).await?;
    while let Some(next) = rows.last().map(|last| last.sequence + 1) {
        for row in rows {
            hasher.add(&evalgate_core::hashed::case(&row.body));
        }
        rows = tx.rows_from(dataset, next).await?;
    }
    Ok(hasher.finish())
}
