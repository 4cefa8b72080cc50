//! The commands, a file for each.

mod admin;
mod backup;
mod calibrate;
mod cases;
mod challenge;
mod check;
mod compare;
mod completions;
mod database;
mod demo;
mod import;
mod init;
mod pull;
mod push;
mod regrade;
mod release;
mod run;
mod runs;
mod score;
mod serve;
mod show;
mod upload;
mod validate;
mod view;

use anyhow::Result;
use clap::Subcommand;

use crate::data::DataDir;
use crate::exit::Exit;

const USUAL_SUITE: &str = "suite.yaml";

#[derive(Subcommand)]
pub enum Command {
    /// Write a starter suite that runs with no key
    Init(init::Args),
    /// Check a suite and its dataset without calling anything
    Validate(validate::Args),
    /// Run suites, or a part of their cases, and exit with the verdict
    Run(run::Args),
    /// Score a stored run's answers with a suite's evaluators, without running the flow again
    Regrade(regrade::Args),
    /// Score answers that were recorded elsewhere, and exit with the verdict
    Score(score::Args),
    /// List stored runs, the newest first
    Runs(runs::Args),
    /// Show a stored run, or write its reports
    Show(show::Args),
    /// Open the stored runs in a browser, with no account
    View(view::Args),
    /// Say whether run B is better or worse than run A
    Compare(compare::Args),
    /// Find out whether a suite would catch a bad application
    Challenge(challenge::Args),
    /// Measure a suite's judge against labelled answers
    Calibrate(calibrate::Args),
    /// Print a dataset's cases as they are read, in any format
    Cases(cases::Args),
    /// Write a suite from another tool's configuration
    #[command(subcommand)]
    Import(import::Command),
    /// Try the web app on a scratch server, filled by running the bakery example
    Demo(demo::Args),
    /// Start the team server
    Serve(serve::Args),
    /// Work through the runs of servers that share a PostgreSQL database
    Worker(database::Database),
    /// Manage a server's users, keys and backups, straight in its store
    Admin(admin::Args),
    /// Send a suite to a server: its flow as the draft, and the rest as that flow's gate
    Push(push::Args),
    /// Add the cases that were saved on a server to the suite's dataset
    Pull(pull::Args),
    /// Share a stored run on a server
    Upload(upload::Args),
    /// Run a server's test set on the draft or on a revision, and exit with its verdict
    Check(check::Args),
    /// Make the draft or a revision Live, if its gate allows
    Publish(release::PublishArgs),
    /// Go back to a version that was Live
    Rollback(release::RollbackArgs),
    /// Print a script that completes commands and flags in a shell
    Completions(completions::Args),
}

impl Command {
    pub fn wants_json(&self) -> bool {
        match self {
            Self::Validate(args) => args.json,
            Self::Challenge(args) => args.json,
            Self::Run(args) => args.how.outputs.json,
            Self::Regrade(args) => args.how.outputs.json,
            Self::Score(args) => args.how.outputs.json,
            Self::Runs(args) => args.json,
            Self::Show(args) => args.outputs.json,
            Self::Compare(args) => args.json,
            Self::Calibrate(args) => args.json,
            Self::Push(args) => args.json,
            Self::Pull(args) => args.json,
            Self::Upload(args) => args.json,
            Self::Check(args) => args.outputs.json,
            Self::Publish(args) => args.json,
            Self::Rollback(args) => args.json,
            _ => false,
        }
    }

    pub async fn execute(self, mut data: DataDir) -> Result<Exit> {
        if let Self::Serve(serve::Args { database, .. }) | Self::Admin(admin::Args { database, .. }) = &self {
            data.path = database.folder()?.unwrap_or(data.path);
        }
        data.only_reads = match &self {
            Self::Runs(_) | Self::Show(_) | Self::Compare(_) | Self::View(_) | Self::Challenge(_) => true,
            Self::Upload(_) => true,
            Self::Admin(args) => args.is_backup(),
            _ => false,
        };
        let done = |result: Result<()>| result.map(|()| Exit::Success);
        let exit = match self {
            Self::Init(args) => done(init::execute(&args)),
            Self::Validate(args) => done(validate::execute(&args)),
            Self::Cases(args) => done(cases::execute(&args)),
            Self::Run(args) => run::execute(args, &data).await,
            Self::Challenge(args) => challenge::execute(&args, &data).await,
            Self::View(args) => done(view::execute(&args, &data).await),
            Self::Score(args) => score::execute(args, &data).await,
            Self::Regrade(args) => regrade::execute(args, &data).await,
            Self::Runs(args) => done(runs::execute(&args, &data).await),
            Self::Show(args) => done(show::execute(args, &data).await),
            Self::Compare(args) => done(compare::execute(&args, &data).await),
            Self::Calibrate(args) => calibrate::execute(&args, &data).await,
            Self::Import(command) => import::execute(command),
            Self::Completions(args) => done(completions::execute(&args)),
            Self::Demo(args) => done(demo::execute(&args).await),
            Self::Serve(args) => done(serve::serve(&args, &data).await),
            Self::Worker(database) => done(serve::work(&database, &data).await),
            Self::Admin(args) => done(admin::execute(args, &data).await),
            Self::Push(args) => done(push::execute(&args).await),
            Self::Pull(args) => done(pull::execute(&args).await),
            Self::Upload(args) => done(upload::execute(&args, &data).await),
            Self::Check(args) => check::execute(&args, &data).await,
            Self::Publish(args) => release::publish(&args).await,
            Self::Rollback(args) => release::rollback(&args).await,
        };
        // Everything is committed by now. Closing only tidies the folder.
        let _ = data.close().await;
        exit
    }
}
