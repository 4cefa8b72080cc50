//! A file of cases as it arrives, in any format that the command line reads.

use std::io::{Seek, Write};

use base64::prelude::*;
use evalgate_core::case::Case;
use evalgate_core::dataset::labels::{self, LabelFile};
use evalgate_core::dataset::{self, Format, Ids, Options, Reading, Sink};
use evalgate_core::evaluator::Evaluator;

use evalgate_core::{Problem, limits, text};

use serde::{Deserialize, Serialize};
use tempfile::SpooledTempFile;
use utoipa::ToSchema;

use crate::services::catalog;

use crate::{Error, Result, input};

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
    /// This column holds a list of the user's messages.
    pub turns_column: Option<String>,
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
            turns: self.turns_column,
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
            catalog::refuse_commands(case.all_evaluators()).map_err(Problem::new)?;
            if let Some(local) = case.attachments.iter().find(|attachment| attachment.hash.is_empty()) {
                return Err(Problem::new(super::attachments::not_uploaded(local)));
            }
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
