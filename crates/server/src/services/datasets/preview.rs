//! Shows how a file would be read, and stores nothing.

use std::collections::BTreeSet;

use evalgate_core::case::Case;
use evalgate_core::{Problem, redact};
use serde::Serialize;
use utoipa::ToSchema;

use super::appender::admit;
use super::upload::Upload;
use crate::access::Actor;
use crate::permissions::Permission;
use crate::{Error, Result};

const SHOWN_ROWS: usize = 10;
const SHOWN_VARIABLES: usize = 100;

#[derive(Default, Serialize, ToSchema)]
#[schema(as = FilePreview)]
pub struct Preview {
    columns: Columns,
    /// The first ten cases, as they would be stored.
    rows: Vec<Case>,
    total: u64,
    /// What had to be inferred.
    notes: Vec<String>,
}

/// Columns go by their names in the file. Without a header they are `column1`, `column2` and so on.
#[derive(Default, Serialize, ToSchema)]
pub struct Columns {
    input: Option<String>,
    expected: Option<String>,
    variables: BTreeSet<String>,
}

/// Reads the whole file, so that it refuses whatever an upload to a new dataset would.
pub async fn preview(who: &Actor, upload: Option<Upload>) -> Result<Preview> {
    who.need(Permission::DatasetsCreate)?;
    let upload = upload.ok_or_else(|| Error::invalid("Send a file, or `csvFile`."))?;
    tokio::task::spawn_blocking(|| {
        let mut preview = Preview::default();
        let mut redacted = 0;
        let reading = upload.read(&mut |mut case| {
            redacted += u64::from(admit(&mut case).map_err(|refusal| Problem::new(refusal.message))?);
            preview.add(case);
            Ok(())
        })?;
        let columns = Columns { input: reading.input, expected: reading.expected, ..preview.columns };
        Ok(Preview { columns, notes: reading.notes.into_iter().chain(redact::note(redacted)).collect(), ..preview })
    })
    .await?
}

impl Preview {
    fn add(&mut self, case: Case) {
        self.total += 1;
        let room = SHOWN_VARIABLES.saturating_sub(self.columns.variables.len());
        self.columns.variables.extend(case.vars.keys().take(room).cloned());
        if self.rows.len() < SHOWN_ROWS {
            self.rows.push(case);
        }
    }
}
