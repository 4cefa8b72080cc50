//! `evalgate serve`

use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail};
use evalgate_server::{Config, Server};
use tokio::net::TcpListener;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use crate::data::DataDir;
use crate::exit::{Broke, stop_signal};
use crate::output::print;
use crate::setting;

#[derive(clap::Args)]
pub struct Args {
    /// The address to listen on; 0.0.0.0 lets other machines in
    #[arg(long, env = "EVALGATE_HOST", default_value = "127.0.0.1")]
    host: String,
    /// 0 takes any that is free
    #[arg(long, env = "EVALGATE_PORT", default_value_t = 3000)]
    port: u16,
    /// sqlite://FOLDER, in place of --data-dir
    #[arg(long, env = "EVALGATE_DATABASE_URL", hide_env_values = true, value_name = "URL")]
    database_url: Option<String>,
}

impl Args {
    pub fn folder(&self) -> Result<Option<PathBuf>> {
        let Some(url) = self.database_url.as_deref().filter(|url| !url.is_empty()) else { return Ok(None) };
        match url.strip_prefix("sqlite://").map(PathBuf::from) {
            Some(folder) if !folder.is_file() => Ok(Some(folder)),
            // The URL stays out of the message, as it may hold a password.
            _ => {
                bail!("--database-url takes sqlite://FOLDER, the folder that holds the database; no other is supported")
            }
        }
    }
}

pub async fn execute(args: &Args, data: &DataDir) -> Result<()> {
    let config = Config::new(data.path.clone(), setting).map_err(|message| anyhow!(message))?;
    start_logging()?;
    let listener = TcpListener::bind((args.host.as_str(), args.port)).await;
    let listener =
        listener.with_context(|| format!("cannot listen on {}:{}; try another --port", args.host, args.port))?;
    let server = Server::start(config, data.store().await?.clone(), listener).await?;
    let link = server
        .setup_link()
        .await?
        .map(|link| format!("\nTo create the owner's account, open this link. It works once:\n{link}"));
    let mut stop = Box::pin(stop_signal());
    // Polled once first, so that a signal sent right after the announcement is already listened for.
    if futures::poll!(&mut stop).is_ready() {
        return Ok(());
    }
    print(&format!("Evalgate is serving {} at {}{}", data.path.display(), server.url(), link.unwrap_or_default()));
    server.serve(stop).await.map_err(|error| Broke(error.into()).into())
}

/// Lines for people in a terminal, and JSON anywhere else. Libraries stay silent, as theirs may quote a request.
fn start_logging() -> Result<()> {
    let level = setting("EVALGATE_LOG").map_or(Ok(LevelFilter::INFO), |level| level.parse());
    let level = level.map_err(|_| anyhow!("EVALGATE_LOG must be info, error or off"))?;
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    let lines = if std::io::stderr().is_terminal() { lines.boxed() } else { lines.json().flatten_event(true).boxed() };
    Ok(tracing_subscriber::registry().with(lines).with(Targets::new().with_target("evalgate", level)).try_init()?)
}
