//! `evalgate runs`

use anyhow::Result;
use chrono::Local;
use evalgate_core::text;
use evalgate_engine::totals;
use evalgate_reports::words;

use crate::data::DataDir;
use crate::output::{print, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// How many to list
    #[arg(long, default_value_t = 50, value_name = "N")]
    limit: u32,
    /// Print them as JSON
    #[arg(long)]
    pub json: bool,
}

pub async fn execute(args: &Args, data: &DataDir) -> Result<()> {
    let mut listed = Vec::new();
    for run in data.runs(args.limit.into()).await? {
        let mut summary = totals::summary(data.store().await?, &run).await?;
        for variant in &mut summary.variants {
            variant.baseline = None;
            variant.against_first = None;
        }
        listed.push((run.created, summary));
    }
    if args.json {
        let summaries: Vec<_> = listed.iter().map(|(_, summary)| summary).collect();
        print(&serde_json::to_string_pretty(&summaries)?);
        return Ok(());
    }
    if listed.is_empty() {
        print(&format!("There are no runs in {} yet.", data.path.display()));
        return Ok(());
    }
    let labels = if listed.iter().all(|(_, summary)| summary.labels.is_empty()) { "" } else { "LABELS" };
    let header = ["RUN", "STARTED", "SUITE", "STATUS", "VERDICT", "PASSED", labels];
    let header = header.map(|title| console::style(title).dim().to_string());
    let rows = listed.iter().map(|(created, summary)| {
        let passed: Vec<String> =
            summary.variants.iter().map(|it| format!("{}/{}", it.cases.passed, it.cases.total)).collect();
        [
            terminal::short_id(&summary.id).to_owned(),
            created.utc().with_timezone(&Local).format("%Y-%m-%d %H:%M").to_string(),
            text::one_line(&summary.name, 40),
            format!("{}{}", summary.status.name(), if summary.partial { ", partial" } else { "" }),
            terminal::verdict_style(summary.verdict).apply_to(summary.verdict.name()).to_string(),
            passed.join(", "),
            text::one_line(&words::labels(summary).unwrap_or_default(), 80),
        ]
    });
    print(&terminal::table(&std::iter::once(header).chain(rows).collect::<Vec<_>>()));
    Ok(())
}
