//! What every request and background task shares.

use std::ops::Deref;
use std::sync::Arc;

use evalgate_core::knowledge::Knowledge;
use evalgate_engine::flow::Runnable;
use evalgate_models::Network;
use evalgate_store::{Db, Store, Timestamp, Tx};
use tokio::sync::{Notify, Semaphore, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::memo::Memo;
use crate::recent::Recent;
use crate::services::catalog::{Opened, Survey};
use crate::services::runs::Prepared;
use crate::services::runs::interim::Interim;
use crate::services::traces::Intake;
use crate::services::traffic::Recorder;
use crate::services::usage::Ledger;
use crate::telemetry::Telemetry;
use crate::throttle::Throttle;
use crate::vault::Vault;
use crate::{Config, Result};

#[derive(Clone)]
pub struct App(Arc<Shared>);

pub struct Shared {
    pub config: Config,
    pub store: Store,
    /// Where people reach this server.
    pub url: String,
    pub vault: Vault,
    pub network: Arc<Network>,
    pub throttle: Throttle,
    pub memo: Memo,
    /// Kept open, so that every flow and run shares a connection's pacing.
    pub connections: Recent<Opened>,
    pub indexes: Recent<Knowledge>,
    pub surveys: Recent<Survey>,
    /// These lack their knowledge, which `indexes` holds.
    pub runnables: Recent<Runnable>,
    /// Something was deleted, and its rows wait to be purged.
    pub discarded: Notify,
    pub prepared: Recent<Prepared>,
    /// Slices were added or stopped here. It spares this process the wait until it next looks.
    pub slices_changed: watch::Sender<()>,
    pub interims: Recent<Interim>,
    pub ledger: Ledger,
    pub recorder: Arc<Recorder>,
    pub intake: Intake,
    pub telemetry: Arc<Telemetry>,
    pub evaluation_slots: Semaphore,
    pub tasks: TaskTracker,
    pub stopping: CancellationToken,
}

impl App {
    pub async fn new(config: Config, store: Store, own_url: String) -> Result<Self> {
        Ok(Self(Arc::new(Shared {
            url: config.public_url.clone().unwrap_or(own_url),
            vault: match &config.viewer_key {
                // A viewer opens no secret, and must not leave a key in the folder.
                Some(key) => Vault::new(key)?,
                None => Vault::open(&config, &store).await?,
            },
            network: Arc::new(Network::guarded(config.guard.clone())),
            throttle: Throttle::new(&store),
            memo: Memo::new(&store),
            connections: Recent::new(1024),
            indexes: Recent::new(32).within(config.index_bytes, Knowledge::bytes),
            surveys: Recent::new(256),
            discarded: Notify::new(),
            runnables: Recent::new(64),
            prepared: Recent::new(64).within(config.index_bytes, Prepared::bytes),
            slices_changed: watch::Sender::new(()),
            interims: Recent::new(32),
            ledger: Ledger::default(),
            recorder: Arc::default(),
            intake: Intake::default(),
            telemetry: Arc::new(Telemetry::new(&config)?),
            evaluation_slots: Semaphore::new(config.runs_at_once),
            tasks: TaskTracker::new(),
            stopping: CancellationToken::new(),
            config,
            store,
        })))
    }

    pub fn now(&self) -> Timestamp {
        (self.config.clock)()
    }

    pub fn db(&self) -> Db {
        self.store.read()
    }

    /// There is one writer, so a task must never begin a transaction while it holds one.
    pub async fn begin(&self) -> Result<Tx> {
        Ok(self.store.begin().await?)
    }
}

impl Deref for App {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}
