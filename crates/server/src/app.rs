//! What every request and background task shares.

use std::net::SocketAddr;
use std::ops::Deref;
use std::sync::Arc;

use evalgate_core::knowledge::Knowledge;
use evalgate_engine::flow::Runnable;
use evalgate_models::Network;
use evalgate_store::{Db, Store, Timestamp, Tx};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::recent::Recent;
use crate::services::connections::Opened;
use crate::services::runs::Running;
use crate::services::runs::interim::Interim;
use crate::services::usage::Ledger;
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
    /// Kept open, so that every flow and run shares a connection's pacing.
    pub connections: Recent<Opened>,
    pub indexes: Recent<Knowledge>,
    pub runnables: Recent<Runnable>,
    pub running: Running,
    pub interims: Recent<Interim>,
    pub ledger: Ledger,
    pub evaluation_slots: Semaphore,
    pub tasks: TaskTracker,
    pub stopping: CancellationToken,
}

impl App {
    pub async fn new(config: Config, store: Store, mut address: SocketAddr) -> Result<Self> {
        if address.ip().is_unspecified() {
            address.set_ip(std::net::Ipv4Addr::LOCALHOST.into());
        }
        Ok(Self(Arc::new(Shared {
            url: config.public_url.clone().unwrap_or_else(|| format!("http://{address}")),
            vault: Vault::open(&config, &store).await?,
            network: Arc::new(Network::guarded(config.guard.clone())),
            throttle: Throttle::default(),
            connections: Recent::new(1024),
            indexes: Recent::new(32),
            runnables: Recent::new(64),
            running: Running::default(),
            interims: Recent::new(32),
            ledger: Ledger::default(),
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
