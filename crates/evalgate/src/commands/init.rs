//! `evalgate init`

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::output::print;
use crate::suite::json_schema;

const STARTER_SUITE: &str = include_str!("../../starter/suite.yaml");
const URL_SUITE: &str = include_str!("../../starter/url.yaml");
const FUNCTION_SUITE: &str = include_str!("../../starter/function.yaml");
const STARTER_FILES: [(&str, &str); 2] = [
    ("cases.csv", include_str!("../../starter/cases.csv")),
    ("knowledge/faq.md", include_str!("../../starter/knowledge/faq.md")),
];
const SCHEMA_FILE: &str = "suite.schema.json";

#[derive(clap::Args)]
pub struct Args {
    /// Where to write it (default: here)
    folder: Option<PathBuf>,
    /// Test the application that answers at this address
    #[arg(long, value_name = "URL", group = "way_in")]
    url: Option<reqwest::Url>,
    /// Test a Python function
    #[arg(long, group = "way_in")]
    python: bool,
    /// Test a JavaScript function
    #[arg(long, group = "way_in")]
    javascript: bool,
    /// Print the JSON Schema for suite files, and write nothing
    #[arg(long, conflicts_with_all = ["folder", "way_in"])]
    print_schema: bool,
}

pub fn execute(args: &Args) -> Result<()> {
    if args.print_schema {
        print(json_schema().trim_end());
        return Ok(());
    }
    let with_function =
        |file @ (name, _): (&'static str, &'static str)| (FUNCTION_SUITE.replace("FILE", name), vec![file]);
    let (suite, files) = match &args.url {
        Some(url) if !matches!(url.scheme(), "http" | "https") => bail!("--url must start with http:// or https://"),
        Some(url) => (URL_SUITE.replace("URL", &serde_json::json!(url.as_str()).to_string()), Vec::new()),
        None if args.python => with_function(("app.py", include_str!("../../starter/app.py"))),
        None if args.javascript => with_function(("app.mjs", include_str!("../../starter/app.mjs"))),
        None => (STARTER_SUITE.to_owned(), STARTER_FILES.to_vec()),
    };
    let suite = write_suite(&args.folder.clone().unwrap_or_default(), &suite, &files, "evalgate init")?;
    print(&format!("\nNext: evalgate run {}", suite.display()));
    Ok(())
}

/// Writes a suite, its files and its schema, unless one exists. `command` is how the user would name another folder.
pub(super) fn write_suite(folder: &Path, suite: &str, others: &[(&str, &str)], command: &str) -> Result<PathBuf> {
    let suite = format!("# yaml-language-server: $schema={SCHEMA_FILE}\n{suite}");
    let schema = json_schema();
    let mut files = [&[("suite.yaml", suite.as_str())], others].concat();
    // Several suites may share a folder, and so its schema.
    if fs::read_to_string(folder.join(SCHEMA_FILE)).ok().as_deref() != Some(&schema) {
        files.push((SCHEMA_FILE, &schema));
    }
    if let Some(taken) = files.iter().map(|(name, _)| folder.join(name)).find(|path| path.symlink_metadata().is_ok()) {
        bail!(
            "{} already exists, so nothing was written; name another folder, as in `{command} evals`",
            taken.display()
        );
    }
    for (name, content) in files {
        let path = folder.join(name);
        let file = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| File::create_new(&path));
        let written = file.and_then(|mut file| file.write_all(content.as_bytes()));
        written.with_context(|| format!("{} cannot be written", path.display()))?;
        print(&format!("Wrote {}", path.display()));
    }
    Ok(folder.join("suite.yaml"))
}
