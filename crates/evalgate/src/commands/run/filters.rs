//! The flags that choose a part of a suite's cases.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use evalgate_core::report::Status;
use evalgate_core::score::Outcome;
use evalgate_core::{tag, text};
use evalgate_store::{DEFAULT_WORKSPACE, Run};

use super::pending::{Narrowed, Pending};
use super::series::Series;
use crate::data::DataDir;
use crate::suite::Selection;

const RUNS_READ: u64 = 200;
/// So many tags and ids are kept to suggest one for a misspelt name.
const NAMES_KEPT: usize = 1000;

#[derive(Default, PartialEq, clap::Args)]
#[command(next_help_heading = "Run a part of the cases")]
pub(super) struct Filters {
    /// Only the cases with this tag. Repeat it for the cases with any of several
    #[arg(long = "tag", value_name = "TAG")]
    tags: Vec<String>,
    /// Only the case with this id. It can be repeated
    #[arg(long = "case", value_name = "ID")]
    ids: Vec<String>,
    /// Only the cases that did not pass when they were last asked
    #[arg(long)]
    failed: bool,
    /// Only the first N of the cases that the other filters leave
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    limit: Option<u64>,
}

/// The tags and the ids of the enabled cases: all that a filter names, and the first of the others.
#[derive(Default)]
struct Names {
    tags: BTreeSet<String>,
    ids: BTreeSet<String>,
}

impl Filters {
    /// Drops a suite of which no case is chosen, unless that leaves none.
    pub async fn narrow<'a>(&self, all: Vec<Pending<'a>>, continues: bool, data: &DataDir) -> Result<Vec<Pending<'a>>> {
        if *self == Self::default() {
            return Ok(all);
        }
        let mut names = Names::default();
        let (mut kept, mut dropped) = (Vec::new(), Vec::new());
        for mut pending in all {
            let selection = self.selection(&pending, continues, data).await?;
            ensure!(
                !pending.suite.conversation || (selection.tags.is_empty() && selection.ids.is_none()),
                "the cases of {} are the turns of one `conversation`, so only --limit can leave some out",
                pending.path.display()
            );
            pending.suite.cases.selection = Some(selection);
            let (chosen, enabled) = self.count(&pending, &mut names)?;
            pending.part = (chosen < enabled).then(|| self.describe(chosen, enabled));
            if chosen > 0 { kept.push(pending) } else { dropped.push(pending.path) }
        }
        // A misspelt name beside a right one would otherwise go unnoticed.
        if let Some(name) = self.tags.iter().find(|name| !names.tags.contains(&tag::key(name))) {
            ensure!(!names.tags.is_empty(), "no case has the tag `{name}`, or any other; add a column named `tags`");
            bail!("--tag names the {}", text::unknown("tag", name, &Vec::from_iter(&names.tags)));
        }
        if let Some(id) = self.ids.iter().find(|id| !names.ids.contains(*id)) {
            let nearest = names.ids.iter().find(|known| known.to_lowercase().starts_with(&id.to_lowercase()));
            let advice =
                nearest.map_or("`evalgate cases SUITE` lists them".to_owned(), |it| format!("did you mean `{it}`?"));
            bail!("no enabled case has the id `{id}`; {advice}");
        }
        let reason = if self.failed { ", as none of them failed when it was last asked" } else { "" };
        ensure!(!kept.is_empty(), "no case matches {}{reason}", self.as_typed());
        let note =
            |path: &&Path| format!("{} is not run, as none of its cases matches {}.", path.display(), self.as_typed());
        kept.iter_mut().for_each(|pending| pending.notes.extend(dropped.iter().map(note)));
        Ok(kept)
    }

    async fn selection(&self, pending: &Pending<'_>, continues: bool, data: &DataDir) -> Result<Selection> {
        let mut ids = (!self.ids.is_empty()).then(|| HashSet::from_iter(self.ids.iter().cloned()));
        if self.failed {
            let failed = failed_ids(pending, continues, data).await?;
            ids = Some(ids.map(|ids| &ids & &failed).unwrap_or(failed));
        }
        Ok(Selection { tags: self.tags.clone(), ids: ids.map(Arc::new), limit: self.limit })
    }

    /// Counts the cases that are chosen, and those that are enabled.
    fn count(&self, pending: &Pending<'_>, names: &mut Names) -> Result<(u64, u64)> {
        let cases = &pending.suite.cases;
        let mut is_asked = cases.chooser();
        let (mut chosen, mut enabled) = (0, 0);
        cases.each(|case| {
            chosen += u64::from(is_asked(&case));
            if case.enabled {
                enabled += 1;
                let has_room = names.tags.len() < NAMES_KEPT;
                names.tags.extend(
                    case.tags.iter().filter(|it| has_room || tag::is_among(it, &self.tags)).map(|it| tag::key(it)),
                );
                names.ids.extend((names.ids.len() < NAMES_KEPT || self.ids.contains(&case.id)).then_some(case.id));
            }
            Ok(())
        })?;
        Ok((chosen, enabled))
    }

    fn describe(&self, chosen: u64, enabled: u64) -> Narrowed {
        let filters = self.as_typed();
        let (chosen, enabled) = (text::grouped(chosen), text::count(enabled, "case"));
        let note = format!(
            "This is a partial run: `{filters}` chose {chosen} of {enabled}. It says nothing about the others."
        );
        Narrowed { filters, note }
    }

    fn as_typed(&self) -> String {
        let tags = self.tags.iter().map(|tag| format!("--tag {tag}"));
        let ids = self.ids.iter().map(|id| format!("--case {id}"));
        let others = [self.failed.then(|| "--failed".to_owned()), self.limit.map(|limit| format!("--limit {limit}"))];
        text::one_line(&Vec::from_iter(tags.chain(ids).chain(others.into_iter().flatten())).join(" "), 200)
    }
}

/// A case counts by its latest result, so one that a partial run has since passed is left out.
async fn failed_ids(pending: &Pending<'_>, continues: bool, data: &DataDir) -> Result<HashSet<String>> {
    let whole = [pending.series.paths.clone(), pending.whole_series()].concat();
    let series = [Series::of_parts(&whole), whole].concat();
    let mut runs: Vec<Run> = Vec::new();
    if evalgate_store::Store::exists(&data.path) {
        runs = data.store().await?.read().latest_runs(DEFAULT_WORKSPACE, &series, RUNS_READ).await?;
    }
    runs.first().with_context(|| format!("{} has no earlier run; leave --failed out", pending.path.display()))?;
    let db = data.store().await?.read();
    let (mut settled, mut failed) = (HashSet::new(), HashSet::new());
    for run in runs {
        let is_last = continues || (run.status == Status::Completed && !run.settings.is_partial());
        let mut position = 0;
        while let Some(page) = db.next_digests(&run, &mut position).await? {
            for case in page.into_iter().filter(|case| !settled.contains(&case.id)).collect::<Vec<_>>() {
                let outcome = |repeats: &Vec<evalgate_core::summary::Digest>| {
                    run.settings.reducer.outcome(&Vec::from_iter(repeats.iter().map(|digest| digest.outcome)))
                };
                let outcomes: Vec<Option<Outcome>> = case.variants.iter().map(outcome).collect();
                // A run that is continued keeps the cases that it began with.
                let has_failed = continues || outcomes.iter().flatten().any(|it| *it != Outcome::Pass);
                failed.extend(has_failed.then(|| case.id.clone()));
                settled.extend((!is_last && outcomes.iter().all(Option::is_some)).then_some(case.id));
            }
        }
        if is_last {
            break;
        }
    }
    Ok(failed)
}
