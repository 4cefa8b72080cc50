//! `evalgate cases`

use std::io::{BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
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
    #[command(flatten)]
    reading: Reading,
}

/// A suite has these under `dataset`.
#[derive(Clone, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "How to read a dataset")]
struct Reading {
    /// The column that holds the input
    #[arg(long, value_name = "NAME")]
    input: Option<String>,
    /// The column that holds the expected output
    #[arg(long, value_name = "NAME")]
    expected: Option<String>,
    /// The column that holds the id
    #[arg(long, value_name = "NAME")]
    id: Option<String>,
    /// The column that holds a list of the user's messages
    #[arg(long, value_name = "NAME")]
    turns: Option<String>,
    /// The workbook's sheet
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// Whether there is a header row
    #[arg(long, value_name = "BOOL")]
    header: Option<bool>,
    /// One character, or `tab`
    #[arg(long, value_name = "CHARACTER")]
    delimiter: Option<String>,
    /// Such as windows-1252
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
}

pub fn execute(args: &Args) -> Result<()> {
    let mut exporter = Exporter::new(&args.format).map_err(|message| anyhow!(message))?;
    let is_suite =
        args.file.extension().is_some_and(|it| ["yaml", "yml"].iter().any(|end| it.eq_ignore_ascii_case(end)));
    let cases = if is_suite {
        ensure!(
            args.reading == Reading::default(),
            "a suite says how its cases are read; put these under its `dataset`"
        );
        Suite::load_for_grading(&args.file)?.cases
    } else {
        let Reading { input, expected, id, turns, sheet, header, delimiter, encoding } = args.reading.clone();
        Cases::of_file(
            args.file.clone(),
            Options { input, expected, id, turns, sheet, header, delimiter, encoding, ..Options::default() },
        )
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
