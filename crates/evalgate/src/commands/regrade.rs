//! `evalgate regrade`

use std::path::PathBuf;

use anyhow::{Result, bail};
use evalgate_core::report::Status;

use super::run;
use crate::data::DataDir;
use crate::exit::Exit;

#[derive(clap::Args)]
#[group(id = "regrade")]
#[command(mut_arg("repeats", |arg| arg.hide(true)))]
pub struct Args {
    /// The run whose answers are scored: the start of its id, or `latest`
    run: String,
    /// The suite's file
    suite: PathBuf,
    #[command(flatten)]
    pub how: run::How,
}

pub async fn execute(args: Args, data: &DataDir) -> Result<Exit> {
    let suites = [args.suite];
    args.how.discard_stale(&suites);
    let mut source = data.run(&args.run).await?;
    // Once a regrade has begun, it is the latest run itself.
    if let Some(original) = source.settings.regrade_of.as_ref().filter(|_| args.run == "latest") {
        source = data.run(original).await?;
    }
    if source.status == Status::Running {
        bail!("run {} is still going on; wait for it, or stop it", source.id);
    }
    if source.summary.as_ref().is_some_and(|summary| summary.stopped_early) {
        bail!("run {:.8} failed fast, so most cases have no answer; finish it with --resume first", source.id);
    }
    run::run_all(&suites, &args.how, run::Origin::Run(&source), data).await
}
