//! The commands, a file for each.

mod cases;
mod compare;
mod init;
mod run;
mod runs;
mod show;
mod validate;

use anyhow::Result;
use clap::Subcommand;

use crate::data::DataDir;
use crate::exit::Exit;

#[derive(Subcommand)]
pub enum Command {
    /// Write a starter suite that runs with no key
    Init(init::Args),
    /// Check a suite and its dataset without calling anything
    Validate(validate::Args),
    /// Run a suite, and exit with its verdict
    Run(run::Args),
    /// List stored runs, the newest first
    Runs(runs::Args),
    /// Show a stored run, or write its reports
    Show(show::Args),
    /// Say whether run B is better or worse than run A
    Compare(compare::Args),
    /// Print a dataset's cases as they are read, in any format
    Cases(cases::Args),
}

impl Command {
    pub fn wants_json(&self) -> bool {
        match self {
            Self::Validate(args) => args.json,
            Self::Run(args) => args.outputs.json,
            Self::Runs(args) => args.json,
            Self::Show(args) => args.outputs.json,
            Self::Compare(args) => args.json,
            Self::Init(_) | Self::Cases(_) => false,
        }
    }

    pub async fn execute(self, data: DataDir) -> Result<Exit> {
        let done = |result: Result<()>| result.map(|()| Exit::Success);
        let exit = match self {
            Self::Init(args) => done(init::execute(&args)),
            Self::Validate(args) => done(validate::execute(&args)),
            Self::Cases(args) => done(cases::execute(&args)),
            Self::Run(args) => run::execute(args, &data).await,
            Self::Runs(args) => done(runs::execute(&args, &data).await),
            Self::Show(args) => done(show::execute(args, &data).await),
            Self::Compare(args) => done(compare::execute(&args, &data).await),
        };
        // Everything is committed by now. Closing only tidies the folder.
        let _ = data.close().await;
        exit
    }
}
