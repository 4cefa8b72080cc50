//! `evalgate demo`

mod agent;
mod story;

use std::fs;
use std::net::Ipv4Addr;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use evalgate_server::admin::{self, NewUser};
use evalgate_server::{Config, Server};
use evalgate_store::Store;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::exit::{Broke, stop_signal};
use crate::output::{note, print};
use crate::remote::Remote;
use crate::setting;
use crate::suite::Suite;

const EMAIL: &str = "demo@localhost";

macro_rules! embedded {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../../bakery/", $name)))),*] };
}

/// A copy of `examples/bakery`: a package holds only its own folder, and git for Windows makes no links by default.
const FILES: [(&str, &str); 6] =
    embedded!("suite.yaml", "cases.csv", "docs/allergens.md", "docs/hours.md", "docs/menu.md", "docs/orders.md");

#[derive(clap::Args)]
pub struct Args {
    /// The port to listen on. With 0, a free one is picked
    #[arg(long, default_value_t = 0)]
    port: u16,
}

pub async fn execute(args: &Args) -> Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, args.port)).await;
    let listener = listener.with_context(|| format!("cannot listen on port {}; try another --port", args.port))?;
    let scratch =
        tempfile::Builder::new().prefix("evalgate-demo-").tempdir().context("no scratch folder can be made")?;
    let store = Store::open(scratch.path()).await?;
    let served = serve(scratch.path(), &store, listener).await;
    let _ = store.close().await;
    served.map_err(|error| Broke(error).into())
}

async fn serve(folder: &Path, store: &Store, listener: TcpListener) -> Result<()> {
    // A real server's settings, such as its public address, would only break this one.
    let config = Config::new(folder.to_owned(), |name| setting(name).filter(|_| name == "EVALGATE_ALLOW_HOSTS"));
    let server = Server::start(config.map_err(|message| anyhow!(message))?, store.clone(), listener).await?;
    let password = &admin::new_password();
    admin::add_user(
        store,
        NewUser { email: EMAIL, name: Some("Demo"), password, is_owner: true, role: "", workspace: None },
    )
    .await?;
    let remote = Remote::on_loopback(server.url(), admin::add_key(store, "demo", None, None).await?)?;
    let suite = unpack(&folder.join("bakery"))?;
    let link = server.sign_in_link(EMAIL).await?;
    let over = CancellationToken::new();
    let fill = async {
        note("Running the bakery example…");
        story::tell(&remote, &suite).await?;
        agent::tell(&remote, &folder.join("orders")).await?;
        story::give_up_key(&remote).await?;
        print(&format!(
            "Open this link to sign in. It works once:\n{link}\n\nAfter that, sign in as {EMAIL} with the password \
            {password}\nCtrl-C stops the demo, and deletes all that is in it."
        ));
        std::future::pending().await
    };
    let attend = async {
        let _stops_the_server = over.drop_guard_ref();
        tokio::select! {
            biased;
            () = stop_signal() => Ok(()),
            failure = fill => failure,
        }
    };
    let (served, attended): (_, Result<()>) = tokio::join!(server.serve(over.cancelled()), attend);
    attended.and(served.map_err(Into::into))
}

fn unpack(folder: &Path) -> Result<Suite> {
    fs::create_dir_all(folder.join("docs"))?;
    FILES.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))?;
    Ok(Suite::load(&folder.join("suite.yaml"))?)
}
