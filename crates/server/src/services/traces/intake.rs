//! Takes in the spans of a request. They are acknowledged only once they are stored.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use evalgate_core::text;
use evalgate_core::trace::TraceSpan;
use evalgate_core::trace::otlp::{Batch, Unreadable};
use evalgate_store::ServedFlow;
use tokio::sync::{Mutex, Semaphore, SemaphorePermit};

use super::assembly::{self, Arrived};
use crate::access::{Actor, Identity};
use crate::app::App;
use crate::permissions::Permission;
use crate::services::catalog::{self, Connections, FlowType, content};
use crate::services::flows;
use crate::{Error, Result, input};

/// So many requests may hold their bodies in memory.
const PLACES: usize = 4;
const LONGEST_WAIT: Duration = Duration::from_secs(5);
const MOST_APPLICATIONS: u64 = 200;
/// A transaction takes so many traces. While people wait for served flows it takes fewer, and a rest follows.
const TRACES_AT_ONCE: usize = 100;
const TRACES_BESIDE_TRAFFIC: usize = 10;
/// SDKs give this name to a service that has none.
const UNNAMED: &str = "unknown_service";
const UNVERSIONED: &str = "unversioned";

pub struct Intake {
    places: Semaphore,
    /// One request is decoded and stored at a time, which bounds memory and leaves the other cores to people.
    turn: Mutex<()>,
}

/// The spans that were not taken. Sending them again would not help.
#[derive(Default)]
pub struct Rejected {
    pub spans: u64,
    pub reasons: Vec<String>,
}

impl Default for Intake {
    fn default() -> Self {
        Self { places: Semaphore::new(PLACES), turn: Mutex::new(()) }
    }
}

impl Intake {
    /// The body is read only once its sender has a place.
    pub async fn admit(&self, who: &Actor) -> Result<SemaphorePermit<'_>> {
        who.need(Permission::TracesCreate)?;
        let place = tokio::time::timeout(LONGEST_WAIT, self.places.acquire()).await;
        place.map_err(|_| Error::busy())?.map_err(Error::internal)
    }
}

impl Rejected {
    pub(super) fn add(&mut self, spans: usize, reason: &str) {
        self.spans += spans as u64;
        if spans > 0 && self.reasons.len() < 5 && self.reasons.iter().all(|known| known != reason) {
            self.reasons.push(reason.to_owned());
        }
    }
}

pub async fn take(
    app: &App,
    who: &Actor,
    decode: impl FnOnce() -> std::result::Result<Vec<Batch>, Unreadable> + Send + 'static,
) -> Result<Rejected> {
    let _turn = app.intake.turn.lock().await;
    let pattern = app.config.trace_redaction.clone();
    let decoded = tokio::task::spawn_blocking(move || {
        let mut batches = decode()?;
        batches.iter_mut().flat_map(|it| &mut it.spans).for_each(|span| span.redact(pattern.as_ref()));
        Ok(batches)
    });
    let batches = decoded.await?.map_err(|unreadable| match unreadable {
        Unreadable::TooLarge(cause) => Error::too_large(format!("These spans cannot be taken: {cause}.")),
        Unreadable::Malformed(cause) => Error::invalid(format!("These spans cannot be read: {cause}.")),
    })?;
    let mut rejected = Rejected::default();
    for (name, traces) in by_service(batches, &mut rejected) {
        match application(app, who, &name).await {
            Ok(flow) => store(app, &flow, traces, &mut rejected).await?,
            Err(error) if error.is_internal() => return Err(error),
            Err(refusal) => rejected.add(traces.iter().map(|it| it.spans.len()).sum(), &refusal.message),
        }
    }
    Ok(rejected)
}

/// Each service has its traces in the order in which they began.
fn by_service(batches: Vec<Batch>, rejected: &mut Rejected) -> BTreeMap<String, Vec<Arrived>> {
    let mut services: BTreeMap<String, BTreeMap<String, Arrived>> = BTreeMap::new();
    for Batch { service, version, spans } in batches {
        let (valid, invalid): (Vec<_>, Vec<_>) = spans.into_iter().partition(TraceSpan::has_valid_ids);
        rejected.add(invalid.len(), "A span needs a trace id of 16 bytes and a span id of 8, which are not all zeros.");
        let revision = version.map(|it| text::one_line(&it, 200).replace(' ', "-"));
        let revision = revision.filter(|it| content::of_revision(it).is_ok()).unwrap_or_else(|| UNVERSIONED.to_owned());
        let name = service.unwrap_or_else(|| UNNAMED.to_owned());
        for span in valid {
            let traces = services.entry(name.clone()).or_default();
            let new = || Arrived { trace_id: span.trace_id.clone(), revision: revision.clone(), spans: Vec::new() };
            traces.entry(span.trace_id.clone()).or_insert_with(new).spans.push(span);
        }
    }
    let in_order = |traces: BTreeMap<String, Arrived>| {
        let mut traces: Vec<Arrived> = traces.into_values().collect();
        traces.sort_by_cached_key(|trace| trace.spans.iter().map(|span| span.start_ns).min());
        traces
    };
    services.into_iter().map(|(name, traces)| (name, in_order(traces))).collect()
}

/// The application that a service's name stands for. It is made if no flow has that name.
async fn application(app: &App, who: &Actor, service: &str) -> Result<ServedFlow> {
    let name = input::name(Some(service), "A service's")?;
    let flow = match catalog::flow_called(&app.db(), &who.workspace, &name).await? {
        Some(flow) => flow,
        None => create(app, who, &name).await?,
    };
    if FlowType::of(&flow)? != FlowType::Application {
        return Err(Error::invalid(format!("{name} is a flow that this server hosts. Set another `service.name`.")));
    }
    if flow.api_key_id.as_ref().is_some_and(|wanted| !matches!(&who.identity, Identity::Key { id, .. } if id == wanted))
    {
        return Err(Error::forbidden(format!("{name} takes traces only from the API key that is set on it.")));
    }
    Ok(flow)
}

async fn create(app: &App, who: &Actor, name: &str) -> Result<ServedFlow> {
    let tx = app.begin().await?;
    if let Some(made_meanwhile) = catalog::flow_called(&tx, &who.workspace, name).await? {
        return Ok(made_meanwhile);
    }
    if tx.count_flows(&who.workspace, FlowType::Application.name()).await? >= MOST_APPLICATIONS {
        return Err(Error::invalid(format!(
            "Traces make no more than {MOST_APPLICATIONS} applications. Keep `service.name` the same for every process."
        )));
    }
    // The right to send traces includes making the application that they name.
    let maker = Actor { permissions: [Permission::ChatflowsCreate].into(), ..who.clone() };
    let flow = flows::add(app, &tx, &maker, Some(name), FlowType::Application).await?;
    tx.commit().await?;
    Ok(flow)
}

async fn store(app: &App, flow: &ServedFlow, traces: Vec<Arrived>, rejected: &mut Rejected) -> Result<()> {
    let models = Connections::of(app, &app.db(), &flow.workspace_id).await?.models;
    let mut rest = &traces[..];
    while !rest.is_empty() {
        let (started, gives_way) = (Instant::now(), app.recorder.is_busy());
        let most = if gives_way { TRACES_BESIDE_TRAFFIC } else { TRACES_AT_ONCE };
        let stored = assembly::store_some(app, flow, &models, &rest[..most.min(rest.len())], rejected).await?;
        rest = &rest[stored..];
        if gives_way {
            tokio::time::sleep(started.elapsed()).await;
        }
    }
    Ok(())
}
