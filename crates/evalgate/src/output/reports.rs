//! The report flags that `run` and `show` share, and writing all of them in one pass over the results.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail};
use evalgate_core::report::{CaseResults, Summary};
use evalgate_reports::{Format, Report};
use evalgate_store::{Run, Selection, Store};
use same_file::is_same_file;

use super::terminal::{self, Failures};
use super::{ignore_closed_pipe, note, print};
use crate::data::DataDir;
use crate::suite::{is_source, read_text};

#[derive(clap::Args)]
pub struct Outputs {
    /// Print the report as one JSON document
    #[arg(long)]
    pub json: bool,
    /// Write JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write Markdown for a pull request
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
    /// Write a CSV of every result
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Write one self-contained HTML page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

/// Where a run's results are read from, a page at a time.
pub trait Pages {
    async fn page(&self, from: u64, selection: Selection) -> Result<Vec<CaseResults>>;

    /// How to see the failures that a terminal has no room for.
    fn advice(&self, summary: &Summary) -> String {
        format!("To see all: evalgate show {} --html report.html", terminal::short_id(&summary.id))
    }
}

impl Pages for (&Store, &Run) {
    async fn page(&self, from: u64, selection: Selection) -> Result<Vec<CaseResults>> {
        Ok(self.0.read().results(self.1, from, selection).await?)
    }
}

struct Destination {
    name: String,
    report: Box<dyn Report>,
    out: BufWriter<Box<dyn Write>>,
}

impl Outputs {
    fn files(&self) -> impl Iterator<Item = (Format, &Path)> {
        let files = [
            (Format::Junit, &self.junit),
            (Format::Markdown, &self.markdown),
            (Format::Csv, &self.csv),
            (Format::Html, &self.html),
        ];
        files.into_iter().filter_map(|(format, path)| Some((format, path.as_deref()?)))
    }

    /// Empties earlier reports, so that a run which is refused or dies leaves none to be taken for its own.
    /// One in CSV or Markdown is spared if `suite` names it, as it may be the dataset or a prompt.
    pub fn discard_stale(&self, suite: &Path) {
        let is_named = |path: &Path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            read_text(suite).is_ok_and(|text| text.contains(&*name))
        };
        self.files()
            .filter(|(format, path)| {
                format.recognises(&start_of(path))
                    && !(matches!(format, Format::Csv | Format::Markdown) && is_named(path))
            })
            .for_each(|(_, path)| drop(create(path)));
    }

    pub fn writes_files(&self) -> bool {
        self.files().next().is_some()
    }

    /// Finds out now, before anything is paid for, whether the files can be written. A folder among the `inputs` holds
    /// knowledge. Where the inputs are not known, only an earlier report is replaced.
    pub fn check(&self, inputs: Option<&[PathBuf]>, data: &DataDir) -> Result<()> {
        let mut taken = Vec::from_iter(inputs.into_iter().flatten().filter_map(|input| input.canonicalize().ok()));
        let data_folder = real_path(&data.path);
        let database = Store::file_in(&data_folder);
        let of_store = ["db", "db-wal", "db-shm"].map(|extension| database.with_extension(extension));
        for (format, path) in self.files() {
            let place = real_path(path);
            let start = start_of(&place);
            let is_no_report = !start.is_empty() && !format.recognises(&start);
            let may_be_needed = inputs.is_none() || format == Format::Csv || place.starts_with(&data_folder);
            // Two names can be hard links to one file.
            let is_this =
                |file: &PathBuf| *file == place || (place.is_file() && is_same_file(file, &place).unwrap_or(false));
            if (is_no_report && may_be_needed) || of_store.contains(&place) || taken.iter().any(is_this) {
                bail!("a report would overwrite {}, which is not one; give it another name", path.display());
            }
            if taken.iter().any(|folder| folder.is_dir() && place.strip_prefix(folder).is_ok_and(is_source)) {
                bail!(
                    "{} is in the knowledge folder, where the next run would find the expected answers; write the \
                     report elsewhere",
                    path.display()
                );
            }
            create(path)?;
            taken.extend(path.canonicalize());
        }
        Ok(())
    }

    pub async fn write(&self, results: &impl Pages, summary: &Summary) -> Result<()> {
        let mut destinations = Vec::new();
        for (format, path) in self.files() {
            destinations.push(Destination::new(&path.display().to_string(), format, Box::new(create(path)?)));
        }
        if self.json {
            destinations.push(Destination::new("standard output", Format::Json, Box::new(io::stdout())));
        }
        let selection = if destinations.is_empty() { Selection::NotPassed } else { Selection::All };
        let mut failures = Failures::default();
        destinations.iter_mut().try_for_each(|to| to.write(|report| report.start(summary)))?;
        let mut from = 0;
        while !(destinations.is_empty() && failures.is_full()) {
            let page = results.page(from, selection).await?;
            let Some(last) = page.last() else { break };
            from = last.position + 1;
            for case in &page {
                failures.add(summary, case);
                destinations.iter_mut().try_for_each(|to| to.write(|report| report.case(summary, case)))?;
            }
        }
        destinations.into_iter().try_for_each(|to| to.finish(summary))?;
        if self.json {
            note(&console::strip_ansi_codes(&terminal::conclusion(summary)));
        } else {
            print(&format!(
                "{}{}{}",
                failures.finish(summary, &results.advice(summary)),
                terminal::comparisons(summary),
                terminal::conclusion(summary)
            ));
        }
        Ok(())
    }
}

impl Destination {
    fn new(name: &str, format: Format, out: Box<dyn Write>) -> Self {
        Self { name: name.to_owned(), report: format.report(), out: BufWriter::with_capacity(1 << 16, out) }
    }

    fn write(&mut self, piece: impl FnOnce(&mut dyn Report) -> String) -> Result<()> {
        let written = self.out.write_all(piece(self.report.as_mut()).as_bytes());
        ignore_closed_pipe(written).with_context(|| unwritable(&self.name))
    }

    fn finish(mut self, summary: &Summary) -> Result<()> {
        self.write(|report| report.end(summary))?;
        ignore_closed_pipe(self.out.flush()).with_context(|| unwritable(&self.name))
    }
}

fn start_of(path: &Path) -> Vec<u8> {
    let mut start = Vec::new();
    if path.is_file() {
        let _ = File::open(path).and_then(|file| file.take(64).read_to_end(&mut start));
    }
    start
}

/// With links followed, as far as the path exists yet.
fn real_path(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let follow = |mut place: PathBuf, part| {
        match part {
            Component::ParentDir => drop(place.pop()),
            _ => place.push(part),
        }
        place.canonicalize().unwrap_or(place)
    };
    path.components().fold(PathBuf::new(), follow)
}

fn create(path: &Path) -> Result<File> {
    path.parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| File::create(path))
        .with_context(|| unwritable(&path.display()))
}

fn unwritable(name: &dyn std::fmt::Display) -> String {
    format!("the report cannot be written to {name}")
}
