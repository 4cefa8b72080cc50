//! Whether a version may go Live, and in which words it is refused.

pub mod attempts;
pub mod baseline;
pub mod lock;
mod needs;
mod subject;

use evalgate_core::run::Part;
use evalgate_store::{Content, Db, ServedFlow, Version};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::attempts::GateOutcome;
use self::attempts::{GateResult, State};
use self::subject::Subject;
use crate::access::Actor;
use crate::app::App;
use crate::services::catalog::{FlowType, RunKind, Suite, content, tools};
use crate::{Result, revision};

pub const NOT_SAVED: &str = "The test set result could not be saved.";
const NO_RESULT: &str = "There is no result for this draft yet.";

const NOT_CHECKED: &str = "This revision has no finished check. Run `evalgate check --revision` on it.";
const NO_GATE: &str =
    "This application has no gate, so no revision has passed one. Send its suite with `evalgate push`.";

pub enum Ruling {
    Off,
    Passed { run_id: String },
    Blocked(String),
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct GateView {
    #[serde(flatten)]
    pub suite: Suite,
    /// Why Publish would be refused.
    pub block: Option<String>,
    /// This is the result of the latest attempt, once it has one.
    pub result: Option<GateResult>,
    /// This says where the run of `result` is read. It is null if that run has been deleted.
    pub result_kind: Option<RunKind>,
    /// The revision covers these settings and Publish instantly.
    #[serde(default)]
    #[schema(required)]
    pub revision: String,
}

pub fn settings_revision(flow: &ServedFlow) -> Result<String> {
    Ok(revision::of(&(Suite::of(flow)?, flow.publish_instantly)))
}

/// Asks the MCP servers of a gated draft for their tools, so that the ruling that follows goes by what they offer now.
pub async fn look_at_tools(app: &App, flow: &ServedFlow) -> Result<()> {
    if let Some(draft) = flow.draft.as_ref().filter(|_| Suite::of(flow).is_ok_and(|suite| suite.enabled)) {
        tools::refresh(app, &flow.workspace_id, &content::flow(&draft.content)?).await?;
    }
    Ok(())
}

/// The latest attempt decides, and only for exactly what it tested.
pub async fn rule(app: &App, db: &Db, who: &Actor, flow: &ServedFlow, content: &Content) -> Result<Ruling> {
    let suite = Suite::of(flow)?;
    let is_application = FlowType::of(flow)? == FlowType::Application;
    if !suite.enabled {
        // A deployment takes a revision that may go Live for one that has passed.
        return Ok(if is_application { Ruling::Blocked(NO_GATE.to_owned()) } else { Ruling::Off });
    }
    if let Err(refusal) = content::refuse_dataset(content::flow(content)?.start) {
        return Ok(Ruling::Blocked(format!("{refusal} Turn off the passing test set before you publish.")));
    }
    let blocked =
        |why: &str| Ok(Ruling::Blocked(format!("Publish needs a passing test set at {}%. {why}", suite.threshold)));
    let (attempt, no_result) = match is_application {
        true => (db.latest_attempt_on(flow, &content.sha).await?, NOT_CHECKED),
        false => (db.latest_attempt(flow).await?, NO_RESULT),
    };
    let Some(attempt) = attempt else { return blocked(no_result) };
    let then = Subject::stored(&attempt)?;
    let state = attempts::state(db, &attempt).await?;
    let now = Subject::now(app, db, flow, content, then.survey.as_ref()).await?;
    // A revision that has become Live is its own baseline.
    let is_live = is_application && db.live(flow).await?.is_some_and(|live| live.sha == content.sha);
    let change =
        now.fingerprint.changes(&then.fingerprint).into_iter().find(|part| !is_live || *part != Part::Baseline);
    // A result for other settings or other steps says nothing of this draft, whether it passed or not.
    let is_for_another = matches!(change, Some(Part::Gate | Part::Flow));
    let result = match state {
        State::Decided(result) => result,
        State::Unsaved if !is_for_another => return blocked(NOT_SAVED),
        State::Unsaved | State::Running | State::Stopped => return blocked(no_result),
    };
    let last = if result.outcome.stopped_early {
        "The last check failed, and was stopped early.".to_owned()
    } else {
        let verdict = if result.outcome.is_undecided { "undecided" } else { result.outcome.state().into_str() };
        format!("The last result was {}% and {verdict}.", result.outcome.pass_rate)
    };
    match change {
        _ if !is_for_another && !result.outcome.has_passed => {
            blocked(&[vec![last], result.outcome.shown_to(who).objections].concat().join(" "))
        }
        Some(part) => blocked(&format!("{last} {} changed since that check.", subject::wording(part))),
        None => Ok(Ruling::Passed { run_id: attempt.run_id }),
    }
}

pub async fn view(app: &App, db: &Db, who: &Actor, flow: &ServedFlow, live: Option<&Version>) -> Result<GateView> {
    let result = match db.latest_attempt(flow).await? {
        Some(attempt) => GateResult::stored(&attempt)?.map(|result| result.shown_to(who)),
        None => None,
    };
    let is_released =
        |live: &&Version| live.run_id.is_some() && live.run_id.as_ref() == result.as_ref().map(|it| &it.check_id);
    let has_drafts = FlowType::of(flow)? != FlowType::Application;
    let pending = live.filter(|live| has_drafts && !is_released(live)).map(|live| &live.content.0);
    let ruling = match flow.draft.as_ref().map(|draft| &draft.content).or(pending) {
        Some(content) => rule(app, db, who, flow, content).await?,
        None => Ruling::Off,
    };
    let result_kind = match &result {
        Some(result) => RunKind::of(db, &flow.workspace_id, &result.check_id).await?,
        None => None,
    };
    Ok(GateView {
        suite: Suite::of(flow)?,
        revision: settings_revision(flow)?,
        result_kind,
        block: if let Ruling::Blocked(why) = ruling { Some(why) } else { None },
        result,
    })
}
