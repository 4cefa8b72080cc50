//! `evalgate pull`

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result};
use evalgate_core::attachment::Attachment;
use evalgate_core::case::Case;
use evalgate_core::evaluator::Evaluator;
use evalgate_core::text;
use serde_json::json;

use crate::output::{print, remark};
use crate::remote::{self, Remote, Target};
use crate::suite::folder_of;

#[derive(clap::Args)]
pub struct Args {
    /// A suite that was pushed
    suite: String,
    #[command(flatten)]
    target: Target,
    /// Print the ids of the cases that were added as JSON
    #[arg(long)]
    pub json: bool,
}

pub async fn execute(args: &Args) -> Result<()> {
    let (suite, name) = remote::subject(&args.suite, &args.target)?;
    let suite = suite.with_context(|| format!("{} is not a suite's file", args.suite))?;
    let remote = Remote::new(&args.target)?;
    let gate = remote.draft(&remote.flow(&name).await?.id).await?.publish_gate.suite;
    let dataset_id = gate.dataset_id.with_context(|| format!("`{name}` has no dataset; `evalgate push` sends one"))?;
    let mut known = HashSet::new();
    suite.cases.each(|case| {
        known.insert(case.id);
        Ok(())
    })?;
    let lines = remote.added_rows(&dataset_id).await?;
    let mut cases = serde_json::Deserializer::from_slice(&lines).into_iter().collect::<Result<Vec<Case>, _>>()?;
    cases.retain(|case| !known.contains(&case.id));
    for case in cases.extract_if(.., |case| case.all_evaluators().any(Evaluator::runs_a_command)) {
        remark(&format!("The case {} is left out, as it names a program that the next run would start.", case.id));
    }
    if !cases.is_empty() {
        let folder = folder_of(suite.cases.file_for_more()?);
        for attachment in cases.iter_mut().flat_map(|case| &mut case.attachments) {
            *attachment = download(&remote, attachment, &folder).await?;
        }
        suite.cases.append(&cases)?;
    }
    print(&match cases.len() as u64 {
        _ if args.json => format!("{:#}", json!({"added": Vec::from_iter(cases.iter().map(|case| &case.id))})),
        0 => "The server has no case that this suite lacks.".to_owned(),
        added => format!(
            "Added {} to {}. Commit that, and run `evalgate push`.",
            text::count(added, "case"),
            suite.cases.file_for_more()?.display()
        ),
    });
    Ok(())
}

/// The file is named by its content, so a name that the server sent never becomes a path.
async fn download(remote: &Remote, named: &Attachment, folder: &Path) -> Result<Attachment> {
    let Attachment { media_type, hash, content, .. } = remote.fetch_attachment(named).await?;
    let file = format!("attachments/{hash:.16}.{}", media_type.rsplit('/').next().unwrap_or_default());
    std::fs::create_dir_all(folder.join("attachments"))?;
    std::fs::write(folder.join(&file), content.unwrap_or_default())?;
    Ok(Attachment { file, ..Attachment::default() })
}
