//! `evalgate score`

use std::path::PathBuf;

use anyhow::Result;

use super::run::{self, Origin};
use crate::data::DataDir;
use crate::exit::Exit;

#[derive(clap::Args)]
#[group(id = "score")]
pub struct Args {
    #[command(flatten)]
    pub how: run::Args,
    /// The answers, as JSON Lines such as {"caseId": "1", "answer": "Paris"}
    answers: PathBuf,
}

pub async fn execute(args: Args, data: &DataDir) -> Result<Exit> {
    run::execute(args.how, Origin::File(&args.answers), data).await
}
