//! The only code that speaks SQL.
//!
//! Queries are methods of [`Db`]. Those that write are methods of [`Tx`], which is also a `Db`, so a caller decides
//! what happens in one transaction. Whatever a workspace owns is found only through that workspace's id.

mod cache;
mod database;
mod entities;
mod error;
mod executions;
mod migrations;
mod runs;
mod time;

pub use database::{Db, Store, Tx};
pub use error::{Error, Result};
pub use executions::{CaseDigests, Finished, Selection, Slot};
pub use runs::{NewRun, Purpose, Run};
pub use time::Timestamp;

/// The workspace that exists from the start, and holds the runs of the command line.
pub const DEFAULT_WORKSPACE: &str = "00000000-0000-4000-8000-000000000000";

pub fn new_id() -> String {
    uuid::Uuid::new_v4().to_string()
}
