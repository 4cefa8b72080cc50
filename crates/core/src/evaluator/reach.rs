//! Which answers of a conversation a rule on text looks at.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::finding::{Aim, Finding, Presence};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = AnswerScope)]
pub(super) enum Reach {
    Last,
    Any,
    Every,
}

impl Reach {
    pub fn new(written: Option<Self>, aim: Aim) -> Result<Self, String> {
        match (written, aim) {
            (Some(Self::Any), Aim::Ban) => {
                Err("with `scope: any`, one clean answer would pass this ban; write `every` or `last`".to_owned())
            }
            (Some(reach), _) => Ok(reach),
            (None, Aim::Ban) => Ok(Self::Every),
            (None, Aim::Require) => Ok(Self::Last),
        }
    }

    /// Picks the finding that decides, among those of each answer in turn. One that could not look decides only if no
    /// other settles the matter.
    pub fn decide(self, findings: Vec<Finding>, aim: Aim) -> Option<Finding> {
        let (passing, failing) = match aim {
            Aim::Require => (Presence::There, Presence::NotThere),
            Aim::Ban => (Presence::NotThere, Presence::There),
        };
        let settling = if self == Self::Any { passing } else { failing };
        let count = findings.len();
        let place = |presence| findings.iter().position(|finding| finding.presence == presence);
        let deciding = place(settling).or(place(Presence::CouldNotLook)).or(count.checked_sub(1))?;
        let finding = findings.into_iter().nth(deciding)?;
        Some(if count > 1 { finding.within(&format!("Answer {} of {count}", deciding + 1)) } else { finding })
    }
}
