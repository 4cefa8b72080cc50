//! `evalgate validate`

use std::path::PathBuf;

use anyhow::Result;
use evalgate_core::text::count;

use crate::output::{print, remark};
use crate::suite::Suite;

#[derive(clap::Args)]
pub struct Args {
    /// The suite's file
    #[arg(default_value = super::USUAL_SUITE)]
    suite: PathBuf,
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
}

pub fn execute(args: &Args) -> Result<()> {
    let suite = Suite::load(&args.suite)?;
    let prepared = suite.prepare()?;
    let settings = prepared.settings;
    let notes: Vec<String> =
        settings.notes.iter().cloned().chain(prepared.missing_keys.iter().map(ToString::to_string)).collect();
    if args.json {
        let report = serde_json::json!({"name": suite.name, "cases": settings.cases, "variants": settings.variants, "notes": notes});
        print(&format!("{report:#}"));
        return Ok(());
    }
    notes.iter().for_each(|note| remark(note));
    let cases = count(settings.cases, "case");
    let variants = count(settings.variants.len() as u64, "variant");
    print(&format!(
        "{} is valid: {cases}, {variants}, {}.",
        args.suite.display(),
        count(settings.executions(), "execution")
    ));
    Ok(())
}
