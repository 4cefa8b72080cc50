//! `evalgate completions`

use std::io::Write;

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use crate::Cli;
use crate::output::ignore_closed_pipe;

#[derive(clap::Args)]
#[command(after_help = "\
bash        evalgate completions bash > ~/.local/share/bash-completion/completions/evalgate
zsh         evalgate completions zsh > \"${fpath[1]}/_evalgate\"
fish        evalgate completions fish > ~/.config/fish/completions/evalgate.fish
PowerShell  evalgate completions powershell >> $PROFILE")]
pub struct Args {
    shell: Shell,
}

pub fn execute(args: &Args) -> Result<()> {
    // The generator panics if its output is closed, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "evalgate", &mut script);
    Ok(ignore_closed_pipe(std::io::stdout().write_all(&script))?)
}
