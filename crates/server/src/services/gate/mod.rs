//! Whether a version may go Live, and in which words it is refused.

pub mod attempts;
pub mod lock;
mod needs;
pub mod settings;
mod subject;
mod suite;

use evalgate_store::{Content, Db, ServedFlow, Version};
use serde::Serialize;
use utoipa::ToSchema;

pub use self::attempts::Outcome;
use self::attempts::{GateResult, State};
use self::subject::Subject;
pub use self::suite::Suite;
use super::flows::content;
use crate::Result;
use crate::access::Actor;
use crate::app::App;

pub const NOT_SAVED: &str = "The test set result could not be saved.";
const NO_RESULT: &str = "There is no result for this draft yet.";

pub enum Ruling {
    Off,
    Passed { run_id: String },
    Blocked(String),
}

#[derive(Serialize, ToSchema)]
pub struct GateView {
    #[serde(flatten)]
    suite: Suite,
    /// Why Publish would be refused.
    block: Option<String>,
    /// Of the latest attempt, once it has one.
    result: Option<GateResult>,
}

/// The latest attempt decides, and only for exactly what it tested.
pub async fn rule(app: &App, db: &Db, who: &Actor, flow: &ServedFlow, content: &Content) -> Result<Ruling> {
    let suite = Suite::of(flow)?;
    if !suite.enabled {
        return Ok(Ruling::Off);
    }
    if let Err(refusal) = content::refuse_dataset(content::flow(content)?.start) {
        return Ok(Ruling::Blocked(format!("{refusal} Turn off the passing test set before you publish.")));
    }
    let blocked =
        |why: &str| Ok(Ruling::Blocked(format!("Publish needs a passing test set at {}%. {why}", suite.threshold)));
    let Some(attempt) = db.latest_attempt(flow).await? else { return blocked(NO_RESULT) };
    let (then, state) = (Subject::stored(&attempt)?, attempts::state(db, &attempt).await?);
    let now = Subject::now(app, db, flow, content, then.survey.as_ref()).await?;
    let result = match state {
        State::Decided(result) => result,
        State::Unsaved if (&now.settings, &now.draft) == (&then.settings, &then.draft) => return blocked(NOT_SAVED),
        State::Unsaved | State::Running | State::Stopped => return blocked(NO_RESULT),
    };
    let last = if result.outcome.stopped_early {
        "The last check failed, and was stopped early.".to_owned()
    } else {
        format!("The last result was {}% and {}.", result.outcome.pass_rate, result.outcome.word())
    };
    let since = |what: &str| blocked(&format!("{last} {what} changed since that check."));
    if now.settings != then.settings {
        since("The test set settings have")
    } else if now.draft != then.draft {
        since("The draft has")
    } else if !result.outcome.has_passed {
        blocked(&[vec![last.clone()], result.outcome.shown_to(who).objections].concat().join(" "))
    } else if let Some(what) = now.changed_since(&then) {
        since(what)
    } else {
        Ok(Ruling::Passed { run_id: attempt.run_id })
    }
}

pub async fn view(app: &App, db: &Db, who: &Actor, flow: &ServedFlow, live: Option<&Version>) -> Result<GateView> {
    let result = match db.latest_attempt(flow).await? {
        Some(attempt) => GateResult::stored(&attempt)?.map(|result| result.shown_to(who)),
        None => None,
    };
    let is_released =
        |live: &&Version| live.run_id.is_some() && live.run_id.as_ref() == result.as_ref().map(|it| &it.check_id);
    let pending = live.filter(|live| !is_released(live)).map(|live| &live.content.0);
    let ruling = match flow.draft.as_ref().map(|draft| &draft.content).or(pending) {
        Some(content) => rule(app, db, who, flow, content).await?,
        None => Ruling::Off,
    };
    Ok(GateView {
        suite: Suite::of(flow)?,
        block: if let Ruling::Blocked(why) = ruling { Some(why) } else { None },
        result,
    })
}
