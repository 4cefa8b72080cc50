//! Schedules: of a flow's suite, and of a flow that starts by itself.

mod due;
mod webhook;

use evalgate_core::flow;
use evalgate_store::{Db, Schedule, ServedFlow, Tx, new_id};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

pub use self::due::{report, use_due_time, use_up};
use self::webhook::Webhook;
pub use self::webhook::deliver_due;
use super::{Deleted, audit, find};
use crate::access::Actor;
use crate::app::App;
use crate::paging::{Listing, Paging};
use crate::permissions::RUNNERS;
use crate::services::audit::Action;
use crate::services::catalog::{self, DRAFT, FlowType, LIVE, Timetable, Verb};
use crate::{Error, Result, input, revision};

/// What a schedule runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::IntoStaticStr)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase", const_into_str)]
pub enum ScheduleTarget {
    /// It runs Live for real, as the flow's own definition asks.
    Start,
    /// It runs the flow's suite on Live.
    Live,
    /// It runs the flow's suite on the draft.
    Draft,
}

pub const START: &str = ScheduleTarget::Start.into_str();

/// In a change, what is absent stays as it is.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ScheduleChange {
    cron: Option<String>,
    /// The default is UTC.
    timezone: Option<String>,
    /// The default is `live`.
    target: Option<String>,
    enabled: Option<bool>,
    /// The server calls this URL when a run misses its threshold, or is worse than the last. Empty text means none.
    webhook_url: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ScheduleView {
    id: String,
    #[schema(value_type = ScheduleTarget)]
    target: String,
    cron: String,
    timezone: String,
    enabled: bool,
    next_date: Option<String>,
    /// The rest of its address may be a secret.
    webhook_host: Option<String>,
    /// What its calls are signed with. It is shown once, when the address is set.
    #[serde(skip_serializing_if = "Option::is_none")]
    webhook_secret: Option<String>,
    /// The last that ran to its end.
    last_run_id: Option<String>,
    last_error: Option<String>,
    revision: String,
    created_date: String,
}

fn blank(app: &App, flow: &ServedFlow, target: &str) -> Schedule {
    Schedule {
        id: new_id(),
        created: app.now(),
        workspace_id: flow.workspace_id.clone(),
        flow_id: flow.id.clone(),
        target: target.to_owned(),
        cron: String::new(),
        timezone: "UTC".to_owned(),
        due: Some(app.now()),
        sealed: None,
        last_run_id: None,
        last_error: None,
    }
}

/// Keeps the schedule that starts a flow in step with what is Live.
pub async fn follow_start(app: &App, tx: &Tx, flow: &ServedFlow, wanted: Option<flow::Schedule>) -> Result<()> {
    let stored = tx.schedules(flow).await?.into_iter().find(|schedule| schedule.target == START);
    let mut next = None;
    if let Some(flow::Schedule { cron, timezone, .. }) = wanted {
        let timetable = Timetable::new(&cron, timezone.as_deref())?;
        let timezone = timetable.zone().to_owned();
        let due = Some(timetable.after(app.now())?);
        next = Some(Schedule { cron, timezone, due, ..blank(app, flow, START) });
    }
    if stored.as_ref().map(|it| (&it.cron, &it.timezone)) != next.as_ref().map(|it| (&it.cron, &it.timezone)) {
        if let Some(stored) = stored {
            tx.delete(&stored).await?;
        }
        tx.insert_all(next.as_slice()).await?;
    }
    Ok(())
}

pub async fn list(app: &App, who: &Actor, flow_id: &str, paging: Paging) -> Result<Listing<ScheduleView>> {
    let flow = catalog::open_flow(&app.db(), who, flow_id, Verb::View).await?;
    paging
        .slice(app.db().schedules(&flow).await?.into_iter().map(|schedule| view(app, schedule)).collect::<Result<_>>()?)
}

pub async fn create(app: &App, who: &Actor, flow_id: &str, request: ScheduleChange) -> Result<ScheduleView> {
    let tx = app.begin().await?;
    let schedule = blank(app, &schedulable(&tx, who, flow_id).await?, LIVE);
    tx.insert(&schedule).await?;
    save(app, tx, who, schedule, request).await
}

pub async fn update(app: &App, who: &Actor, flow_id: &str, id: &str, request: ScheduleChange) -> Result<ScheduleView> {
    let tx = app.begin().await?;
    let schedule = changeable(&tx, who, flow_id, id).await?;
    let current = view(app, schedule.clone())?;
    revision::check(who, &current.revision, &current)?;
    save(app, tx, who, schedule, request).await
}

async fn save(app: &App, tx: Tx, who: &Actor, mut schedule: Schedule, request: ScheduleChange) -> Result<ScheduleView> {
    schedule.cron = request.cron.unwrap_or(schedule.cron);
    schedule.target = request.target.unwrap_or(schedule.target);
    if ![LIVE, DRAFT].contains(&schedule.target.as_str()) {
        return Err(Error::invalid("`target` must be live or draft."));
    }
    let timetable = Timetable::new(&schedule.cron, request.timezone.as_deref().or(Some(&schedule.timezone)))?;
    let is_on = request.enabled.unwrap_or(schedule.due.is_some());
    schedule.timezone = timetable.zone().to_owned();
    schedule.due = Some(timetable.after(app.now())?).filter(|_| is_on);
    let mut webhook = None;
    if let Some(url) = request.webhook_url {
        webhook = input::filled(Some(url)).map(|url| Webhook::new(app, &url)).transpose()?;
        schedule.sealed = match &webhook {
            Some(webhook) => Some(app.vault.seal(&tx, &schedule.id, webhook).await?),
            None => None,
        };
    }
    tx.update(&schedule).await?;
    let view = view(app, schedule)?;
    audit::record(&tx, who, app.now(), Action::ScheduleSaved, &view.id, json!(view)).await?;
    tx.commit().await?;
    Ok(ScheduleView { webhook_secret: webhook.map(|webhook| webhook.secret), ..view })
}

pub async fn delete(app: &App, who: &Actor, flow_id: &str, id: &str) -> Result<Deleted> {
    let tx = app.begin().await?;
    tx.delete(&changeable(&tx, who, flow_id, id).await?).await?;
    audit::record(&tx, who, app.now(), Action::ScheduleDeleted, id, json!({"flowId": flow_id})).await?;
    tx.commit().await?;
    Ok(Deleted::ONE)
}

async fn schedulable(db: &Db, who: &Actor, flow_id: &str) -> Result<ServedFlow> {
    let flow = catalog::open_flow(db, who, flow_id, Verb::Update).await?;
    who.need_any(RUNNERS)?;
    FlowType::of(&flow)?.refuse_questions().map(|()| flow)
}

async fn changeable(db: &Db, who: &Actor, flow_id: &str, id: &str) -> Result<Schedule> {
    schedulable(db, who, flow_id).await?;
    match find::<Schedule>(db, who, "Schedule", id).await? {
        schedule if schedule.flow_id != flow_id => Err(Error::not_found("Schedule")),
        schedule if schedule.target == START => {
            Err(Error::invalid("This schedule is part of the flow. Change it there."))
        }
        schedule => Ok(schedule),
    }
}

fn view(app: &App, schedule: Schedule) -> Result<ScheduleView> {
    let webhook_host = Webhook::of(app, &schedule)?.and_then(|webhook| webhook.host());
    let Schedule { id, created, target, cron, timezone, due, sealed, last_run_id, last_error, .. } = schedule;
    Ok(ScheduleView {
        revision: revision::of(&(&target, &cron, &timezone, due.is_some(), sealed)),
        enabled: due.is_some(),
        next_date: due.map(|due| due.to_string()),
        created_date: created.to_string(),
        webhook_secret: None,
        id,
        target,
        cron,
        timezone,
        webhook_host,
        last_run_id,
        last_error,
    })
}
