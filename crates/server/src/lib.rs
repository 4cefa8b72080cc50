//! The team server.
//!
//! Every rule and every permission is in `services`. `api` only translates between those and HTTP, and `web`
//! serves the files of the web app, which calls the API.

mod access;
pub mod admin;
mod api;
mod app;
mod backlog;
mod config;
mod error;
mod input;
mod paging;
mod permissions;
mod recent;
mod services;
mod throttle;
mod ticker;
mod vault;
mod web;

use std::fs::File;
use std::net::SocketAddr;
use std::time::Duration;

use evalgate_store::Store;
use tokio::net::TcpListener;

use self::app::App;
pub use self::config::Config;
pub use self::error::{Error, Result};

/// How long a server that is stopping waits for the requests that it has begun.
const GRACE: Duration = Duration::from_secs(25);

pub struct Server {
    app: App,
    listener: TcpListener,
    _lock: File,
}

impl Server {
    pub async fn start(config: Config, store: Store, listener: TcpListener) -> Result<Self> {
        // Two servers would both continue the same runs.
        let lock = File::create(config.data_dir.join("server.lock")).map_err(Error::internal)?;
        lock.try_lock().map_err(|_| {
            Error::invalid(format!("another server is using {}; stop it first", config.data_dir.display()))
        })?;
        let app = App::new(config, store, listener.local_addr().map_err(Error::internal)?).await?;
        services::runs::resume_all(&app).await?;
        Ok(Self { app, listener, _lock: lock })
    }

    pub fn url(&self) -> &str {
        &self.app.url
    }

    /// While there is no owner, a new one-time link that creates them.
    pub async fn setup_link(&self) -> Result<Option<String>> {
        services::team::links::for_setup(&self.app).await
    }

    /// A one-time link that signs this person in to the first workspace, without their password.
    pub async fn sign_in_link(&self, email: &str) -> Result<String> {
        services::team::entry::sign_in_link(&self.app, email).await
    }

    /// Returns once `stop` has, and the work in hand is finished or put aside for the next start.
    pub async fn serve(self, stop: impl Future<Output = ()>) -> Result<()> {
        let app = self.app;
        app.tasks.spawn(ticker::tick(app.clone()));
        app.tasks.spawn(backlog::work(app.clone()));
        let routes = api::router(&app).into_make_service_with_connect_info::<SocketAddr>();
        let listener = axum::serve::ListenerExt::tap_io(self.listener, |stream| drop(stream.set_nodelay(true)));
        let finish = async {
            axum::serve(listener, routes).with_graceful_shutdown(app.stopping.clone().cancelled_owned()).await?;
            app.tasks.close();
            app.tasks.wait().await;
            Ok(())
        };
        let give_up = async {
            stop.await;
            tracing::info!("stopping");
            app.stopping.cancel();
            tokio::time::sleep(GRACE).await;
        };
        tokio::select! {
            finished = finish => finished.map_err(Error::internal::<std::io::Error>)?,
            () = give_up => {}
        }
        services::usage::flush(&app).await
    }
}
