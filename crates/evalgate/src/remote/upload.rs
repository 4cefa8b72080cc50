//! Sends a stored run to a server.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use evalgate_core::report::{CaseResults, Status};
use evalgate_core::run::Settings;
use evalgate_core::stored::Stored;
use evalgate_engine::totals;
use evalgate_server::types::{NewUpload, UploadState, UploadedCase, UploadedCases, UploadedExecution};
use evalgate_store::{Run, Store};

use super::Remote;

const REQUEST_BYTES: usize = 2 << 20;

impl Remote {
    /// Returns the run's id on the server. A run that the server has already is not sent again.
    pub async fn upload(&self, store: &Store, run: &Run) -> Result<String> {
        ensure!(run.status != Status::Running, "run {:.8} is still going on; upload it once it has ended", run.id);
        let mut summary = totals::summary(store, run).await?;
        summary.labels.clone_from(&run.settings.labels);
        // These name places on this machine.
        let settings = Settings {
            suite_path: None,
            fail_fast: run.settings.fail_fast.as_ref().map(|_| Vec::new()),
            ..run.settings.clone()
        };
        let request = NewUpload { settings: settings.encode()?, summary: summary.encode()? };
        let begun: UploadState = self.post("/evaluations/uploads", &request).await?;
        if begun.is_whole {
            return Ok(begun.id);
        }
        let path = format!("/evaluations/uploads/{}", begun.id);
        self.upload_cases(store, run, &format!("{path}/cases")).await?;
        Ok(self.send_patiently::<UploadState>(&format!("{path}/finish"), Some(&serde_json::json!({}))).await?.id)
    }

    async fn upload_cases(&self, store: &Store, run: &Run, path: &str) -> Result<()> {
        let db = store.read();
        let mut attached = HashSet::new();
        let (mut batch, mut bytes) = (UploadedCases { first: 0, cases: Vec::new() }, 0);
        let positions: Vec<u64> = (0..run.settings.cases).collect();
        for some in positions.chunks(32) {
            for results in db.results_at(run, some).await? {
                for named in results.case.attachments.iter().filter(|it| attached.insert(it.hash.clone())) {
                    let mut files = [named.clone()];
                    db.load_attachments(&run.workspace_id, &mut files).await?;
                    self.put_attachment(files[0].clone()).await?;
                }
                let case = encoded(&results)?;
                bytes += case.case.len() + case.executions.iter().map(|it| it.execution.len()).sum::<usize>();
                batch.cases.push(case);
                if bytes > REQUEST_BYTES || batch.cases.len() == 256 || results.position + 1 == run.settings.cases {
                    self.send_patiently::<UploadState>(path, Some(&batch)).await?;
                    (batch, bytes) = (UploadedCases { first: results.position as u32 + 1, cases: Vec::new() }, 0);
                }
            }
        }
        Ok(())
    }

    pub fn page_of_run(&self, id: &str) -> String {
        format!("{}/evaluations/{id}", self.base.trim_end_matches("/api/v1"))
    }
}

fn encoded(results: &CaseResults) -> Result<UploadedCase> {
    let mut executions = Vec::new();
    for (variant, repeats) in (0..).zip(&results.variants) {
        for (repeat, execution) in repeats {
            executions.push(UploadedExecution { variant, repeat: *repeat, execution: execution.encode()? });
        }
    }
    Ok(UploadedCase { case: results.case.encode()?, executions })
}
