//! The only code that speaks SQL.
//!
//! Queries are methods of [`Db`]. Those that write are methods of [`Tx`], which is also a `Db`, so a caller decides
//! what happens in one transaction; only `counters` write without one. Whatever a workspace owns is found only through
//! that workspace's id.

mod attachments;
mod cache;
mod copy;
mod counters;
mod database;
mod datasets;
mod digests;
mod earlier;
mod entities;
mod error;
mod executions;
mod flows;
mod imports;
mod jobs;
mod json;
mod knowledge;
mod labels;
mod listings;
mod live_scores;
mod liveness;
mod migrations;
mod paging;
mod pools;
mod postgres;
mod purging;
mod records;
mod retention;
mod run_history;
mod runs;
mod scroll;
mod sieve;
mod slices;
mod sqlite;
mod statements;
mod submissions;
mod team;
mod time;
mod traces;
mod traffic;
mod uploads;
mod usage;

pub use copy::Census;
pub use database::{Db, Store, Tx};
pub use digests::CaseDigests;
pub use entities::*;
pub use error::{Error, Result};
pub use executions::{Finished, Selection, Slot};
pub use jobs::{Queue, Worker};
pub use json::Json;
pub use live_scores::LiveCount;
pub use liveness::RunLock;
pub use migrations::Older;
pub use records::{Owned, Page, Record};
pub use runs::{NewRun, Purpose, Run};
pub use scroll::Scroll;
pub use sieve::Sieve;
pub use sqlite::make_folder;
pub use time::Timestamp;
pub use traces::{EncodedSpan, TraceFilter};
pub use traffic::{HeldFlow, MessageFilter, Period};

/// The workspace that exists from the start, and holds the runs of the command line.
pub const DEFAULT_WORKSPACE: &str = "00000000-0000-4000-8000-000000000000";

pub fn new_id() -> String {
    uuid::Uuid::new_v4().to_string()
}

/// Sorts after those made before it, so that new rows go to the end of their index and not all over it. It is easier
/// to guess than `new_id`, so it is not for a chat.
pub fn new_ordered_id() -> String {
    uuid::Uuid::now_v7().to_string()
}
