//! Finds a flow, and the content of its versions.

use evalgate_store::{Content, Db, Draft, Purpose, ServedFlow, Version};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{FlowType, Verb};
use crate::access::Actor;
use crate::error::ErrorCode;
use crate::services::find;
use crate::{Error, Result};

pub const LIVE: &str = "live";
pub const DRAFT: &str = "draft";

/// The flow, if the caller may `verb` flows of its kind.
pub async fn open_flow(db: &Db, who: &Actor, id: &str, verb: Verb) -> Result<ServedFlow> {
    let flow = find(db, who, "Flow", id).await?;
    who.need(FlowType::of(&flow)?.permission(verb))?;
    Ok(flow)
}

/// The flow that callers of this id or name reach. An id wins over a name, a name that a gated flow has had stays with
/// that flow, and of several flows with one name the oldest keeps its callers.
pub async fn flow_called(db: &Db, workspace: &str, name: &str) -> Result<Option<ServedFlow>> {
    if let Some(flow) = db.find(workspace, name).await? {
        return Ok(Some(flow));
    }
    match db.former_name(workspace, name).await? {
        Some(former) => Ok(db.find(workspace, &former.flow_id).await?),
        None => Ok(db.oldest_flow_named(workspace, name).await?),
    }
}

/// `version` is a sha, `live` or `draft`.
pub async fn content_at(db: &Db, flow: &ServedFlow, version: &str) -> Result<Content> {
    match version {
        DRAFT => Ok(required_draft(flow)?.content.clone()),
        _ => Ok(version_entry(db, flow, version).await?.content.0),
    }
}

/// The draft, or else Live: what a check would test. None for a flow that has no content yet.
pub async fn next_content(db: &Db, flow: &ServedFlow) -> Result<Option<Content>> {
    match &flow.draft {
        Some(draft) => Ok(Some(draft.content.clone())),
        None => Ok(db.live(flow).await?.map(|live| live.content.0)),
    }
}

pub async fn version_entry(db: &Db, flow: &ServedFlow, version: &str) -> Result<Version> {
    match version {
        LIVE => db
            .live(flow)
            .await?
            .ok_or_else(|| Error::conflict(ErrorCode::NothingLive, "This flow has not been published yet.")),
        sha => db.versions_with_sha(flow, sha).await?.into_iter().next().ok_or_else(|| Error::not_found("Version")),
    }
}

pub fn required_draft(flow: &ServedFlow) -> Result<&Draft> {
    flow.draft.as_deref().ok_or_else(no_changes)
}

pub fn no_changes() -> Error {
    Error::conflict(ErrorCode::NoDraft, "This flow has no unpublished changes.")
}

/// Whether a run is read as a check or as an evaluation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum RunKind {
    Check,
    Evaluation,
}

impl RunKind {
    /// It is `None` if the run has been deleted.
    pub async fn of(db: &Db, workspace: &str, run_id: &str) -> Result<Option<Self>> {
        Ok(db.run(workspace, run_id).await?.map(|run| match run.purpose {
            Purpose::Check => Self::Check,
            Purpose::Evaluation | Purpose::Suite => Self::Evaluation,
        }))
    }

    /// Where the API serves the run.
    pub fn path(self, flow_id: &str, run_id: &str) -> String {
        match self {
            Self::Check => format!("/api/v1/flow-drafts/{flow_id}/check/{run_id}"),
            Self::Evaluation => format!("/api/v1/evaluations/{run_id}"),
        }
    }
}
