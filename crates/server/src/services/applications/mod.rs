//! Applications that run elsewhere. Their revisions pass the same gate as a hosted flow's draft.

pub mod submissions;
pub mod wire;

use evalgate_store::{Attempt, Db, ServedFlow};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::catalog::{self, FlowType, Verb, content};
use super::flows::drafts::{self, Override, Released};
use super::flows::release::{self, ReleaseKind};
use super::gate::attempts::{self, AttemptView};
use super::gate::{self, Ruling, lock};
use crate::access::Actor;
use crate::app::App;
use crate::error::ErrorCode;
use crate::paging::{self, Paging, Streamed, StreamedListing};
use crate::{Error, Result};

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RevisionView {
    pub revision: String,
    pub is_live: bool,
    /// Why publishing it would be refused.
    pub block: Option<String>,
    /// The latest attempt is the one that decides.
    pub attempt: AttemptView,
}

#[derive(Deserialize, IntoParams)]
pub struct RevisionFilter {
    /// The list has only the revision of this name.
    revision: Option<String>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PublishRevision {
    pub revision: String,
    #[serde(rename = "override")]
    pub overriding: Option<Override>,
}

async fn open(db: &Db, who: &Actor, id: &str, verb: Verb) -> Result<ServedFlow> {
    let flow = catalog::open_flow(db, who, id, verb).await?;
    if FlowType::of(&flow)? != FlowType::Application {
        return Err(Error::invalid(format!("{} is hosted here, so it has a draft and no revisions.", flow.name)));
    }
    Ok(flow)
}

/// Those that have had an attempt, the latest first.
pub async fn revisions(
    app: &App,
    who: &Actor,
    id: &str,
    filter: RevisionFilter,
    paging: Paging,
) -> Result<StreamedListing<RevisionView>> {
    let flow = open(&app.db(), who, id, Verb::View).await?;
    let latest = app.db().scroll_revisions(&flow, filter.revision.as_deref());
    let (envelope, page) = (paging.envelope(&latest).await?, paging.page_or_first(100)?);
    let (app, who) = (app.clone(), who.clone());
    let view = move |attempt| view(app.clone(), who.clone(), flow.clone(), attempt);
    Streamed::new(envelope, paging::views(latest, Some(page), view)).await
}

async fn view(app: App, who: Actor, flow: ServedFlow, attempt: Attempt) -> Result<RevisionView> {
    let db = app.db();
    let revision = attempt.revision.clone().unwrap_or_default();
    let ruling = gate::rule(&app, &db, &who, &flow, &content::of_revision(&revision)?).await?;
    Ok(RevisionView {
        is_live: db.live(&flow).await?.is_some_and(|live| live.sha == revision),
        block: if let Ruling::Blocked(why) = ruling { Some(why) } else { None },
        attempt: attempts::view(db, who, None, attempt).await?,
        revision,
    })
}

/// Publishing the Live revision again adds no version, and still asks the gate.
pub async fn publish(app: &App, who: &Actor, id: &str, request: PublishRevision) -> Result<Released> {
    let tx = lock::begin_on_flow(app, &who.workspace, id).await?;
    let mut flow = open(&tx, who, id, Verb::Update).await?;
    let reason = request.overriding.map(|overriding| overriding.reason_of(who)).transpose()?;
    let content = content::of_revision(&request.revision)?;
    let version = match tx.live(&flow).await?.filter(|live| live.sha == content.sha && reason.is_none()) {
        None => release::go_live(app, &tx, who, &mut flow, content, ReleaseKind::Publish, reason.as_deref()).await?,
        Some(live) => match gate::rule(app, &tx, who, &flow, &content).await? {
            Ruling::Blocked(why) => return Err(Error::conflict(ErrorCode::GateBlocked, why)),
            Ruling::Passed { .. } | Ruling::Off => live,
        },
    };
    drafts::released(app, tx, who, &flow, version).await
}
