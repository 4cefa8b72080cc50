//! Takes in a run that a command line made. It is there to be read and compared, and is never an attempt on a gate.

use evalgate_core::case::Case;
use evalgate_core::execution::Execution;
use evalgate_core::gate::Verdict;
use evalgate_core::reducer::Reducer;
use evalgate_core::report::{Status, Summary};
use evalgate_core::run::{MAX_VARIANTS, Settings};
use evalgate_core::{hash, limits};
use evalgate_engine::totals;
use evalgate_store::{Db, Finished, NewRun, Purpose, Run, Slot, Timestamp, Upload};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::Actor;
use crate::app::App;
use crate::error::ErrorCode;
use crate::permissions::Permission;
use crate::{Error, Result, input, services};

/// Each text here is JSON in the form in which the command line stores it.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct NewUpload {
    pub settings: String,
    pub summary: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct UploadState {
    /// The run's id on this server.
    pub id: String,
    /// The server has all of the run, and lists it.
    pub is_whole: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct UploadedCases {
    /// The position of the first case. Sending the same cases again changes nothing.
    pub first: u32,
    pub cases: Vec<UploadedCase>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct UploadedCase {
    pub case: String,
    pub executions: Vec<UploadedExecution>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct UploadedExecution {
    pub variant: u32,
    pub repeat: u32,
    pub execution: String,
}

pub async fn begin(app: &App, who: &Actor, request: NewUpload) -> Result<UploadState> {
    who.need(Permission::EvaluationsCreate)?;
    let settings: Settings = input::stored("settings", &request.settings)?;
    let summary: Summary = input::stored("summary", &request.summary)?;
    check(&settings, &summary)?;
    let name = input::name(Some(&summary.name), "Run")?;
    let mark = hash::of(&(&request.settings, &request.summary));
    let tx = app.begin().await?;
    // A server may share its folder with the command line.
    let shared = tx.run(&who.workspace, &summary.id).await?;
    if let Some(known) = tx.uploaded_run(&who.workspace, &mark).await?.or(shared) {
        return Ok(UploadState { id: known.id, is_whole: true });
    }
    let series = format!("{}:{name}", if settings.is_partial() { "upload-part" } else { "upload" });
    let workspace_id = &who.workspace;
    let new = NewRun { workspace_id, name: &name, purpose: Purpose::Evaluation, series: &series, settings: &settings };
    let mut run = tx.create_run(new).await?;
    (run.status, run.stop_reason) = (summary.status, summary.stop_reason.clone());
    // The run that it scored again has another id here, if it is here at all.
    run.settings.regrade_of = None;
    run.summary = Some(Summary { id: run.id.clone(), regrade_of: None, ..summary });
    tx.update_run(&run).await?;
    let (id, workspace_id) = (run.id.clone(), workspace_id.clone());
    tx.insert(&Upload { id, created: app.now(), workspace_id, mark, author: who.label() }).await?;
    tx.commit().await?;
    Ok(UploadState { id: run.id, is_whole: false })
}

fn check(settings: &Settings, summary: &Summary) -> Result<()> {
    limits::get().cases.check("the run", settings.cases as usize).map_err(Error::too_large)?;
    Reducer::new(settings.reducer.repeats, Some(settings.reducer.case_threshold)).map_err(Error::invalid)?;
    let names = summary.variants.iter().map(|variant| &variant.name);
    if !(1..=MAX_VARIANTS).contains(&settings.variants.len()) || names.ne(&settings.variants) {
        return Err(Error::invalid(format!(
            "`settings` and `summary` must have the same 1 to {MAX_VARIANTS} variants."
        )));
    }
    if summary.status == Status::Running {
        return Err(Error::conflict(ErrorCode::Running, "This run is still going on. Upload it once it has ended."));
    }
    Ok(())
}

async fn find(db: &Db, who: &Actor, id: &str) -> Result<(Upload, Run)> {
    who.need(Permission::EvaluationsCreate)?;
    let upload: Upload = services::find(db, who, "Upload", id).await?;
    let run = db.run_of_upload(&upload).await?.ok_or_else(|| Error::not_found("Upload"))?;
    Ok((upload, run))
}

pub async fn add_cases(app: &App, who: &Actor, id: &str, request: UploadedCases) -> Result<UploadState> {
    let (_, run) = find(&app.db(), who, id).await?;
    let Settings { cases: total, variants, reducer, .. } = &run.settings;
    let first = u64::from(request.first);
    let (mut cases, mut finished) = (Vec::<Case>::new(), Vec::new());
    for (position, sent) in (first..).zip(request.cases) {
        cases.push(input::stored("case", &sent.case)?);
        for UploadedExecution { variant, repeat, execution } in sent.executions {
            if variant as usize >= variants.len() || repeat >= reducer.repeats {
                return Err(Error::invalid("The run has no such variant or repeat."));
            }
            let slot = Slot { position, variant: variant as usize, repeat };
            finished.push(Finished::new(&run, slot, &input::stored::<Execution>("execution", &execution)?, false)?);
        }
    }
    let past = first + cases.len() as u64;
    if past > *total || cases.len() > 256 {
        return Err(Error::invalid(format!("Send up to 256 cases at a time, of the run's {total}.")));
    }
    let tx = app.begin().await?;
    let is_whole = find(&tx, who, id).await?.1.purpose == Purpose::Suite;
    if !is_whole && !cases.is_empty() && tx.run_cases(&run, first..past).await?.is_empty() {
        tx.add_run_cases(&run, first, &cases).await?;
        for batch in finished.chunks(256) {
            tx.save_executions(batch.to_vec()).await?;
        }
    }
    tx.commit().await?;
    Ok(UploadState { id: run.id, is_whole })
}

/// Lists the run, if its results add up to its summary.
pub async fn finish(app: &App, who: &Actor, id: &str) -> Result<UploadState> {
    let (upload, mut run) = find(&app.db(), who, id).await?;
    let claimed = run.summary.take().ok_or_else(|| Error::not_found("Upload"))?;
    let counted = totals::summary(&app.store, &run).await?;
    let counts = |summary: &Summary| Vec::from_iter(summary.variants.iter().map(|it| (it.cases, it.scores)));
    if counts(&counted) != counts(&claimed) || (counted.verdict, claimed.verdict) == (Verdict::Failed, Verdict::Passed)
    {
        return Err(Error::invalid("The results that were sent do not add up to the run's summary. Upload it again."));
    }
    let tx = app.begin().await?;
    if let Some(known) = tx.uploaded_run(&who.workspace, &upload.mark).await? {
        return Ok(UploadState { id: known.id, is_whole: true });
    }
    let made = chrono::DateTime::parse_from_rfc3339(&claimed.created_date).map(|date| Timestamp::from(date.to_utc()));
    run.created = made.unwrap_or(run.created).min(run.created);
    run.version = tx.last_in_series(&who.workspace, Purpose::Suite, &run.series).await?.map_or(1, |it| it.version + 1);
    run.summary = Some(claimed);
    tx.list_uploaded(&run).await?;
    tx.commit().await?;
    Ok(UploadState { id: run.id, is_whole: true })
}
