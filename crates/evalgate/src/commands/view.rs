//! `evalgate view`

use std::io::IsTerminal;
use std::net::Ipv4Addr;

use anyhow::{Context, Result, ensure};
use evalgate_server::Server;
use tokio::net::TcpListener;

use super::serve::announce;
use crate::data::DataDir;
use crate::exit::Broke;

#[derive(clap::Args)]
pub struct Args {
    /// The run to open: the start of its id, or `latest`. Without it, the list of runs opens
    run: Option<String>,
    /// The port to listen on. With 0, a free one is picked
    #[arg(long, default_value_t = 0)]
    port: u16,
    /// Only print the link
    #[arg(long)]
    no_open: bool,
}

pub async fn execute(args: &Args, data: &DataDir) -> Result<()> {
    let folder = data.path.display();
    ensure!(!data.runs(1).await?.is_empty(), "there are no runs in {folder} yet; make one with `evalgate run`");
    let page = match &args.run {
        Some(name) => {
            let run = data.run(name).await?;
            format!("/{}/{}", if run.settings.stage.is_some() { "eval" } else { "evaluations" }, run.id)
        }
        None => "/evaluations".to_owned(),
    };
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, args.port)).await;
    let listener = listener.with_context(|| format!("cannot listen on port {}; try another --port", args.port))?;
    let (server, query) = Server::start_viewer(data.path.clone(), data.store().await?.clone(), listener).await?;
    let link = format!("{}{page}{query}", server.url());
    let stop = announce(&format!("The runs in {folder} are at this link, until you press Ctrl-C:\n{link}")).await;
    if !args.no_open && std::io::stdout().is_terminal() {
        // A machine with no browser still has the printed link.
        let _ = open::that_detached(&link);
    }
    server.serve(stop).await.map_err(|error| Broke(error.into()).into())
}
