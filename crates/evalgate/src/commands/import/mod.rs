//! `evalgate import`

mod promptfoo;

use std::path::PathBuf;

use anyhow::{Result, bail};
use evalgate_core::document::to_yaml;
use evalgate_core::text;

use super::init::write_suite;
use crate::exit::{Exit, Refusal};
use crate::output::{note, print, remark};
use crate::suite::Suite;

const CASES_FILE: &str = "cases.jsonl";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write a suite from a promptfoo config, and list what cannot be carried over
    #[command(after_help = "Exit codes: 0 all was carried over, 1 written with gaps, 2 nothing was written.")]
    Promptfoo {
        /// promptfooconfig.yaml, or the same as JSON
        config: PathBuf,
        /// Where to write the suite (default: here)
        #[arg(long, value_name = "FOLDER")]
        out: Option<PathBuf>,
    },
}

pub fn execute(Command::Promptfoo { config, out }: Command) -> Result<Exit> {
    let out = out.unwrap_or_default();
    let promptfoo::Imported { suite, cases, adapters, gaps, notes } = promptfoo::import(&config, &out)?;
    let mut gaps: Vec<String> = gaps.iter().map(line).collect();
    let Some(suite) = suite else {
        gaps.iter().for_each(|gap| note(gap));
        bail!("no test is left with a prompt and a provider to run on, so nothing was written");
    };
    let suite = format!("{}{}", heading(&gaps), to_yaml(&suite));
    let cases: String = cases.iter().map(|case| format!("{case}\n")).collect();
    let command = format!("evalgate import promptfoo {} --out", config.display());
    let files: Vec<_> =
        adapters.iter().map(|(name, text)| (*name, text.as_str())).chain([(CASES_FILE, &*cases)]).collect();
    let path = write_suite(&out, &suite, &files, &command)?;
    notes.iter().for_each(|text| remark(text));
    match Suite::load(&path).and_then(|suite| suite.prepare()) {
        Ok(prepared) => {
            let variants = text::count(prepared.settings.variants.len() as u64, "variant");
            print(&format!("\nThe suite has {} and {variants}.", text::count(prepared.settings.cases, "case")));
        }
        Err(refusal) => gaps.push(line(&refusal)),
    }
    if gaps.is_empty() {
        print(&format!("Next: evalgate run {}", path.display()));
        return Ok(Exit::Success);
    }
    note(&format!("\n{} could not be carried over exactly:", text::count(gaps.len() as u64, "thing")));
    gaps.iter().for_each(|gap| note(&format!("  {gap}")));
    note(&format!("\n{}", promptfoo::REMEDY));
    Ok(Exit::Failed)
}

fn line(gap: &Refusal) -> String {
    text::one_line(&gap.to_string(), 600)
}

/// The list stays with the suite, for whoever opens it later.
fn heading(gaps: &[String]) -> String {
    if gaps.is_empty() {
        return String::new();
    }
    let list: String = gaps.iter().map(|gap| format!("#   {gap}\n")).collect();
    format!("# Not carried over exactly:\n{list}# {}\n", promptfoo::REMEDY)
}
