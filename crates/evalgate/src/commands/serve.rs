//! `evalgate serve` and `evalgate worker`

use std::io::IsTerminal;

use anyhow::{Context, Result, anyhow, ensure};
use evalgate_server::{Server, Worker};
use evalgate_store::Older;
use tokio::net::TcpListener;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use super::database::Database;
use crate::data::DataDir;
use crate::exit::{Broke, stop_signal};
use crate::output::print;
use crate::setting;

#[derive(clap::Args)]
pub struct Args {
    /// The address to listen on; 0.0.0.0 lets other machines in
    #[arg(long, env = "EVALGATE_HOST", default_value = "127.0.0.1")]
    host: String,
    /// The port to listen on. With 0, a free one is picked
    #[arg(long, env = "EVALGATE_PORT", default_value_t = 3000)]
    port: u16,
    /// Leave runs to `evalgate worker` processes
    #[arg(long)]
    no_worker: bool,
    #[command(flatten)]
    pub database: Database,
}

pub async fn serve(args: &Args, data: &DataDir) -> Result<()> {
    start_logging()?;
    let listener = TcpListener::bind((args.host.as_str(), args.port)).await;
    let listener =
        listener.with_context(|| format!("cannot listen on {}:{}; try another --port", args.host, args.port))?;
    let (mut config, store) = args.database.open(data, Older::Migrate).await?;
    config.has_worker = !args.no_worker;
    let place = if store.is_shared() { "PostgreSQL".to_owned() } else { data.path.display().to_string() };
    let server = Server::start(config, store, listener).await?;
    let link = server
        .setup_link()
        .await?
        .map(|link| format!("\nTo create the owner's account, open this link. It works once:\n{link}"));
    let stop = announce(&format!("Evalgate is serving {place} at {}{}", server.url(), link.unwrap_or_default())).await;
    server.serve(stop).await.map_err(|error| Broke(error.into()).into())
}

pub async fn work(database: &Database, data: &DataDir) -> Result<()> {
    ensure!(database.postgres_url().is_some(), "a worker needs PostgreSQL; give it the server's --database-url");
    start_logging()?;
    let (config, store) = database.open(data, Older::Migrate).await?;
    let worker = Worker::start(config, store).await?;
    worker.work(announce("Evalgate is waiting for runs.").await).await.map_err(|error| Broke(error.into()).into())
}

/// Returns the signal to stop. It is polled once first, so that one sent right after the words is listened for.
pub(super) async fn announce(words: &str) -> impl Future<Output = ()> + use<> {
    let mut stop = Box::pin(futures::future::maybe_done(stop_signal()));
    let _ = futures::poll!(&mut stop);
    print(words);
    stop
}

/// Lines for people in a terminal, and JSON anywhere else. Libraries stay silent, as theirs may quote a request.
fn start_logging() -> Result<()> {
    let level = setting("EVALGATE_LOG").map_or(Ok(LevelFilter::INFO), |level| level.parse());
    let level = level.map_err(|_| anyhow!("EVALGATE_LOG must be info, error or off"))?;
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    let lines = if std::io::stderr().is_terminal() { lines.boxed() } else { lines.json().flatten_event(true).boxed() };
    Ok(tracing_subscriber::registry().with(lines).with(Targets::new().with_target("evalgate", level)).try_init()?)
}
