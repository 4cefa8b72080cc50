//! `evalgate init`

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use crate::output::print;

const FILES: [(&str, &str); 3] = [
    ("suite.yaml", include_str!("../../starter/suite.yaml")),
    ("cases.csv", include_str!("../../starter/cases.csv")),
    ("knowledge/faq.md", include_str!("../../starter/knowledge/faq.md")),
];

#[derive(clap::Args)]
pub struct Args {
    /// Where to write it (default: here)
    folder: Option<PathBuf>,
}

pub fn execute(args: &Args) -> Result<()> {
    let folder = args.folder.clone().unwrap_or_default();
    if let Some(taken) = FILES.iter().map(|(name, _)| folder.join(name)).find(|path| path.exists()) {
        bail!(
            "{} already exists, so nothing was written; name another folder, as in `evalgate init evals`",
            taken.display()
        );
    }
    for (name, content) in FILES {
        let path = folder.join(name);
        let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, content));
        written.with_context(|| format!("{} cannot be written", path.display()))?;
        print(&format!("Wrote {}", path.display()));
    }
    print(&format!("\nNext: evalgate run {}", folder.join("suite.yaml").display()));
    Ok(())
}
