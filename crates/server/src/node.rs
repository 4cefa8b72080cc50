//! Starts and stops the two kinds of process: a server, and a worker that only carries out runs.

use std::fs::File;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use evalgate_store::Store;
use tokio::net::TcpListener;

use crate::app::App;
use crate::{Config, Error, Result, api, backlog, services, telemetry, ticker, vault};

/// How long callers whose answers were cut short get to hear of it.
const FAREWELL: Duration = Duration::from_secs(5);
const LAST_WRITE: Duration = Duration::from_secs(4);

pub struct Server {
    app: App,
    listener: TcpListener,
    _lock: Option<File>,
}

pub struct Worker(App);

impl Server {
    pub async fn start(config: Config, store: Store, listener: TcpListener) -> Result<Self> {
        let lock = (!store.is_shared()).then(|| lock_folder(&config)).transpose()?;
        let mut address = listener.local_addr().map_err(Error::internal)?;
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        Ok(Self { app: begin(config, store, format!("http://{address}")).await?, listener, _lock: lock })
    }

    /// It only shows the store's runs, and may do so beside a server. With it comes the query that lets a browser in.
    pub async fn start_viewer(folder: PathBuf, store: Store, listener: TcpListener) -> Result<(Self, String)> {
        let key = vault::new_secret();
        let config =
            Config { viewer_key: Some(key.clone()), ..Config::new(folder, |_| None).map_err(Error::internal)? };
        let url = format!("http://{}", listener.local_addr().map_err(Error::internal)?);
        Ok((Self { app: App::new(config, store, url).await?, listener, _lock: None }, format!("?key={key}")))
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

    /// Returns once `stop` has, and the work in hand is finished or put aside.
    pub async fn serve(self, stop: impl Future<Output = ()>) -> Result<()> {
        let app = self.app;
        if app.config.viewer_key.is_none() {
            app.tasks.spawn(ticker::tick(app.clone()));
            app.tasks.spawn(backlog::work(app.clone()));
            app.tasks.spawn(ticker::purge(app.clone()));
        }
        let routes = api::router(&app).into_make_service_with_connect_info::<SocketAddr>();
        let listener = axum::serve::ListenerExt::tap_io(self.listener, |stream| drop(stream.set_nodelay(true)));
        let serving = axum::serve(listener, routes).with_graceful_shutdown(app.stopping.clone().cancelled_owned());
        run(&app, async { serving.await.map_err(Error::internal) }, stop).await
    }
}

impl Worker {
    /// The store must be on PostgreSQL.
    pub async fn start(config: Config, store: Store) -> Result<Self> {
        begin(config, store, String::new()).await.map(Self)
    }

    /// Returns once `stop` has, and its slices are back in the queue.
    pub async fn work(self, stop: impl Future<Output = ()>) -> Result<()> {
        let working = async {
            self.0.stopping.cancelled().await;
            Ok(())
        };
        run(&self.0, working, stop).await
    }
}

/// On SQLite a process does every slice that it finds, so two would make each call twice.
fn lock_folder(config: &Config) -> Result<File> {
    if !config.has_worker {
        return Err(Error::invalid("--no-worker needs PostgreSQL: on SQLite no other process can carry out runs"));
    }
    keep_servers_out(config)
}

/// For as long as the file is held. It is refused while a server uses the SQLite database.
pub(crate) fn keep_servers_out(config: &Config) -> Result<File> {
    let lock = File::create(config.data_dir.join("server.lock")).map_err(Error::internal)?;
    lock.try_lock()
        .map_err(|_| Error::invalid(format!("a server is using {}; stop it first", config.data_dir.display())))?;
    Ok(lock)
}

async fn begin(config: Config, store: Store, own_url: String) -> Result<App> {
    let app = App::new(config, store, own_url).await?;
    telemetry::serve_metrics(&app).await?;
    if app.config.has_worker {
        services::runs::begin_working(&app).await?;
    }
    app.tasks.spawn(ticker::write_usage(app.clone()));
    Ok(app)
}

async fn run(app: &App, main: impl Future<Output = Result<()>>, stop: impl Future<Output = ()>) -> Result<()> {
    let finish = async {
        main.await?;
        app.tasks.close();
        app.tasks.wait().await;
        Ok::<(), Error>(())
    };
    let give_up = async {
        stop.await;
        tracing::info!("stopping");
        app.stopping.cancel();
        tokio::time::sleep(app.config.grace).await;
        app.network.close();
        tokio::time::sleep(FAREWELL).await;
    };
    tokio::select! {
        finished = finish => finished?,
        () = give_up => {}
    }
    // Each holds the app that holds it.
    app.prepared.clear();
    let (written, ()) =
        tokio::join!(tokio::time::timeout(LAST_WRITE, services::usage::flush(app)), app.telemetry.shut_down());
    written.map_err(|_| Error::internal("the last second's usage could not be written down"))?
}
