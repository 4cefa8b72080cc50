//! The command line: suite files, terminal output, report files, and the client for a server.

mod commands;
mod data;
mod exit;
mod output;
mod paths;
mod remote;
mod suite;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use crate::commands::Command;
use crate::data::DataDir;

/// Runs saved test cases against an LLM application, says how sure the result is, and gates on it.
#[derive(Parser)]
#[command(version, after_help = "Exit codes: 0 passed, 1 failed, 2 bad usage or input, 3 undecided.")]
struct Cli {
    /// Where runs, and a server's data, are stored
    #[arg(
        long,
        global = true,
        env = "EVALGATE_DATA_DIR",
        default_value = ".evalgate",
        value_name = "DIR",
        display_order = 1000
    )]
    data_dir: PathBuf,
    #[command(subcommand)]
    command: Command,
}

#[tokio::main]
async fn main() -> ExitCode {
    let cli = Cli::parse();
    let wants_json = cli.command.wants_json();
    let result = match evalgate_core::limits::configure(setting) {
        Ok(()) => cli.command.execute(DataDir::new(cli.data_dir)).await,
        Err(message) => Err(anyhow::anyhow!(message)),
    };
    result.unwrap_or_else(|error| exit::report(&error, wants_json)).into()
}

/// An environment variable. CI systems set a secret that is missing to an empty string, so blank means unset.
fn setting(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}
