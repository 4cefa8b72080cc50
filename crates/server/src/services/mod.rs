//! The server's rules. A service takes the `Actor` who asks, checks their rights, and returns what they may see.
//!
//! A change reads what it depends on inside its own transaction, so nothing is ever half written. No
//! two services depend on each other, which the test `layers` checks.

pub mod applications;
pub mod audit;
pub mod catalog;
pub mod challenges;
pub mod checks;
pub mod connections;
pub mod consequences;
pub mod datasets;
pub mod estimates;
pub mod evaluations;
pub mod evaluators;
pub mod flows;
pub mod gate;
pub mod knowledge;
pub mod live_scoring;
pub mod planning;
pub mod reviews;
pub mod runs;
pub mod scheduler;
pub mod schedules;
pub mod team;
pub mod traces;
pub mod traffic;
pub mod usage;

use evalgate_store::{Db, Owned};
use futures::stream::BoxStream;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::Actor;
use crate::{Error, Result};

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Deleted {
    pub affected: u64,
}

impl Deleted {
    pub const ONE: Deleted = Deleted { affected: 1 };
}

/// A file that is sent as it is made.
pub struct Download {
    pub name: String,
    pub extension: String,
    pub pieces: BoxStream<'static, Result<String>>,
}

/// Another workspace's record is not found. `what` names it in the refusal.
async fn find<R: Owned>(db: &Db, who: &Actor, what: &str, id: &str) -> Result<R> {
    db.find(&who.workspace, id).await?.ok_or_else(|| Error::not_found(what))
}
