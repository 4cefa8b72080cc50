//! `evalgate score`

use std::path::PathBuf;

use anyhow::Result;

use super::run::{self, Origin};
use crate::data::DataDir;
use crate::exit::Exit;

#[derive(clap::Args)]
#[group(id = "score")]
pub struct Args {
    /// The suite's file
    suite: PathBuf,
    /// The answers, as JSON Lines such as {"caseId": "1", "answer": "Paris"}
    answers: PathBuf,
    #[command(flatten)]
    pub how: run::How,
}

pub async fn execute(args: Args, data: &DataDir) -> Result<Exit> {
    run::run_all(&[args.suite], &args.how, Origin::File(&args.answers), data).await
}
