//! Loads what a workspace has: flows and their versions, connections, evaluators, cases and knowledge.
//!
//! Every service that runs or changes something stands on this one. Apart from embeddings, it writes nothing.

pub mod chats;
mod connections;
pub mod content;
mod evaluators;
mod flows;
mod kind;
mod knowledge;
mod suite;
mod survey;
mod timetable;
pub mod tools;

pub use self::connections::{Connections, OauthClient, Opened, Sealed, usable_credential};
pub use self::evaluators::{Picked, default_judge, pick_evaluators, refuse_commands, remaining_evaluators};
pub use self::flows::{
    DRAFT, LIVE, RunKind, content_at, flow_called, next_content, no_changes, open_flow, required_draft, version_entry,
};
pub use self::kind::{FlowType, Verb};
pub use self::knowledge::{current_snapshot, index, keep_embeddings, pin, pinned, store_embeddings};
pub use self::suite::Suite;
pub use self::survey::{Reader, Survey, survey_of_imported};
pub use self::timetable::Timetable;
