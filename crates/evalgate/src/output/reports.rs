//! The report flags that `run` and `show` share, and writing all of them in one pass over the results.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use evalgate_core::report::{CaseResults, Summary};
use evalgate_reports::{Format, Report};
use evalgate_store::{Run, Selection, Store};
use same_file::is_same_file;

use super::screen::Screen;
use super::terminal;
use super::{ignore_closed_pipe, note, print};
use crate::data::DataDir;
use crate::paths::real_path;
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
        format!("To see all: evalgate view {}", terminal::short_id(&summary.id))
    }
}

impl Pages for (&Store, &Run) {
    async fn page(&self, from: u64, selection: Selection) -> Result<Vec<CaseResults>> {
        Ok(self.0.read().results(self.1, from, selection).await?)
    }
}

struct Destination {
    name: String,
    format: Format,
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
    /// One in CSV or Markdown is spared if a suite names it, as it may be the dataset or a prompt.
    pub fn discard_stale(&self, suites: &[PathBuf]) {
        let is_named = |path: &Path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            suites.iter().any(|suite| read_text(suite).is_ok_and(|text| text.contains(&*name)))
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
        self.write_all(std::slice::from_ref(results), std::slice::from_ref(summary), false).await
    }

    /// Each format has one file for all the runs. With `is_list`, JSON is a list even of one run.
    pub async fn write_all(&self, results: &[impl Pages], summaries: &[Summary], is_list: bool) -> Result<()> {
        let mut destinations = Vec::new();
        for (format, path) in self.files() {
            destinations.push(Destination::new(&path.display().to_string(), format, Box::new(create(path)?)));
        }
        if self.json {
            destinations.push(Destination::new("standard output", Format::Json, Box::new(io::stdout())));
        }
        let mut shown = Vec::new();
        for (index, (results, summary)) in results.iter().zip(summaries).enumerate() {
            let sections = destinations
                .iter_mut()
                .map(|to| (if is_list { to.format.section(summaries, index) } else { to.format.report() }, to));
            let screen = write_run(results, summary, sections.collect()).await?;
            shown.push(if self.json {
                terminal::conclusion(summary)
            } else {
                screen.finish(summary, &results.advice(summary))
            });
        }
        destinations.iter_mut().try_for_each(Destination::flush)?;
        shown.extend((summaries.len() > 1).then(|| terminal::verdicts(summaries)));
        let shown = shown.join("\n\n");
        if self.json {
            note(&console::strip_ansi_codes(&shown))
        } else {
            print(&shown)
        }
        Ok(())
    }
}

/// Reads the run's results once, for all the reports and for the terminal.
async fn write_run(
    results: &impl Pages,
    summary: &Summary,
    mut sections: Vec<(Box<dyn Report>, &mut Destination)>,
) -> Result<Screen> {
    let selection = if sections.is_empty() { Selection::NotPassed } else { Selection::All };
    let mut screen = Screen::new(summary);
    sections.iter_mut().try_for_each(|(report, to)| to.write(&report.start(summary)))?;
    let mut from = 0;
    while !(sections.is_empty() && screen.is_full()) {
        let page = results.page(from, selection).await?;
        let Some(last) = page.last() else { break };
        from = last.position + 1;
        for case in &page {
            screen.add(summary, case);
            sections.iter_mut().try_for_each(|(report, to)| to.write(&report.case(summary, case)))?;
        }
    }
    sections.iter_mut().try_for_each(|(report, to)| to.write(&report.end(summary)))?;
    Ok(screen)
}

impl Destination {
    fn new(name: &str, format: Format, out: Box<dyn Write>) -> Self {
        Self { name: name.to_owned(), format, out: BufWriter::with_capacity(1 << 16, out) }
    }

    fn write(&mut self, piece: &str) -> Result<()> {
        ignore_closed_pipe(self.out.write_all(piece.as_bytes())).with_context(|| unwritable(&self.name))
    }

    fn flush(&mut self) -> Result<()> {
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

fn create(path: &Path) -> Result<File> {
    path.parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| File::create(path))
        .with_context(|| unwritable(&path.display()))
}

fn unwritable(name: &dyn std::fmt::Display) -> String {
    format!("the report cannot be written to {name}")
}
