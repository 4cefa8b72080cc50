//! Finds a suite's earlier runs, also after its project was moved or copied together with the data folder.

use std::path::Path;

use anyhow::{Context, Result};
use evalgate_core::run::Part;
use evalgate_store::{DEFAULT_WORKSPACE, Run, Store};

use crate::data::DataDir;
use crate::paths::way;

pub struct Series {
    /// The absolute paths under which the suite's runs are stored. The present one comes first.
    pub paths: Vec<String>,
    /// The way from the data folder to the suite.
    pub relative_path: String,
}

impl Series {
    pub async fn of(suite: &Path, data: &DataDir) -> Result<Self> {
        let suite = suite.canonicalize().context("the suite's path cannot be resolved")?;
        let folder = data.resolved_path().context("the data folder's path cannot be resolved")?;
        let mut series = Self { paths: vec![suite.display().to_string()], relative_path: way(&folder, &suite) };
        if Store::exists(&data.path) {
            let newest = data.store().await?.read().newest_of_each_suite(DEFAULT_WORKSPACE).await?;
            let is_whole = |Run { settings, .. }: &Run| {
                settings.regrade_of.is_none()
                    && settings.fingerprint.get(Part::Answers).is_none()
                    && !settings.is_partial()
            };
            let moved = newest.into_iter().filter(|run| is_whole(run) && series.was_at(run, &folder));
            let moved: Vec<String> = moved.map(|run| run.series).filter(|path| *path != series.paths[0]).collect();
            series.paths.extend(moved);
        }
        Ok(series)
    }

    /// The suite's newest run of all its cases.
    pub async fn latest(&self, data: &DataDir) -> Result<Option<Run>> {
        if !Store::exists(&data.path) {
            return Ok(None);
        }
        let series = [self.paths.clone(), self.of_recorded()].concat();
        Ok(data.store().await?.read().latest_runs(DEFAULT_WORKSPACE, &series, 1).await?.pop())
    }

    /// The series of the regrades of one run. A regrade is no run of the suite, so it never becomes its baseline.
    pub fn of_regrades(&self, regraded: &Run) -> Vec<String> {
        self.paths.iter().map(|path| format!("regrade:{}:{path}", regraded.id)).collect()
    }

    /// The series of the runs that scored a file of answers, which say nothing about the suite's flow.
    pub fn of_recorded(&self) -> Vec<String> {
        self.paths.iter().map(|path| format!("score:{path}")).collect()
    }

    /// The series of the partial runs beside `whole`. Kept apart, they are never a baseline, or resumed by mistake.
    pub fn of_parts(whole: &[String]) -> Vec<String> {
        whole.iter().map(|series| format!("part:{series}")).collect()
    }

    /// Version 0.1.0 kept only the absolute path. Its suite is this one if it lay at the same place in a project that
    /// is no longer there.
    fn was_at(&self, run: &Run, folder: &Path) -> bool {
        if let Some(relative_path) = &run.settings.suite_path {
            return *relative_path == self.relative_path;
        }
        let Some(within_project) = self.relative_path.strip_prefix("../").map(Path::new) else { return false };
        let old_path = Path::new(&run.series);
        let old_project = old_path.ancestors().nth(within_project.components().count());
        let is_elsewhere =
            |project: &Path| !project.exists() && folder.parent().is_none_or(|own| !project.starts_with(own));
        old_path.ends_with(within_project) && old_project.is_some_and(is_elsewhere)
    }
}
