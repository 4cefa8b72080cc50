//! `evalgate upload`

use anyhow::Result;
use serde_json::json;

use super::run::labels;
use crate::data::DataDir;
use crate::output::print;
use crate::remote::Remote;

#[derive(clap::Args)]
pub struct Args {
    /// A run's id, the start of one, or `latest`
    #[arg(default_value = "latest")]
    run: String,
    /// The server's address. The key is read from EVALGATE_API_KEY
    #[arg(long, env = "EVALGATE_SERVER", value_name = "URL")]
    server: String,
    /// Add a label to those that the run has, as in branch=main
    #[arg(long = "label", value_name = "KEY=VALUE", value_parser = labels::parse)]
    labels: Vec<(String, String)>,
    /// Print the run's id on the server, and its page, as JSON
    #[arg(long)]
    pub json: bool,
}

pub async fn execute(args: &Args, data: &DataDir) -> Result<()> {
    let remote = Remote::at(&args.server)?;
    let mut run = data.run(&args.run).await?;
    run.settings.labels.extend(args.labels.iter().cloned());
    run.settings.labels.retain(|_, value| !value.is_empty());
    let id = remote.upload(data.store().await?, &run).await?;
    let page = remote.page_of_run(&id);
    print(&if args.json { format!("{:#}", json!({"id": id, "url": page})) } else { format!("Uploaded to {page}") });
    Ok(())
}
