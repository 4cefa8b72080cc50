//! `evalgate cases`

use std::io::{BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use evalgate_core::dataset::{Exporter, Options};

use crate::output::{ignore_closed_pipe, remark};
use crate::suite::{Cases, Suite};

#[derive(clap::Args)]
pub struct Args {
    /// A suite (.yaml), or a dataset
    file: PathBuf,
    /// csv, tsv, json or jsonl
    #[arg(long, default_value = "jsonl")]
    format: String,
}

pub fn execute(args: &Args) -> Result<()> {
    let mut exporter = Exporter::new(&args.format).map_err(|message| anyhow!(message))?;
    let cases = match args.file.extension().and_then(|extension| extension.to_str()) {
        Some("yaml" | "yml") => Suite::load(&args.file)?.cases,
        _ => Cases::of_file(args.file.clone(), Options::default()),
    };
    // Read once without printing, so that a bad file never leaves half an export.
    cases.each(|_| Ok(()))?.iter().for_each(|note| remark(note));
    let mut out = BufWriter::new(std::io::stdout().lock());
    let mut written = out.write_all(exporter.start().as_bytes());
    cases.each(|case| {
        if written.is_ok() {
            written = out.write_all(exporter.case(&case).as_bytes());
        }
        Ok(())
    })?;
    Ok(ignore_closed_pipe(written.and_then(|()| out.write_all(exporter.end().as_bytes())).and_then(|()| out.flush()))?)
}
