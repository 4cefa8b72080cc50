//! Walks a run for the cases that a filter and a search let through, for as long as one request may take.

use std::collections::BTreeSet;
use std::ops::Range;
use std::time::{Duration, Instant};

use evalgate_core::report::CaseResults;
use evalgate_core::score::Outcome;
use evalgate_core::{tag, text};
use evalgate_store::{Db, Run, Sieve};
use serde::Deserialize;
use utoipa::ToSchema;

use super::row::{self, Row};
use crate::Result;

/// After this no further step is begun. With the last step and the reply, a page stays well under 200 ms.
const BUDGET: Duration = Duration::from_millis(80);
/// Executions that are looked at however busy the machine is, so that a small run's pages never come short.
const LEAST_WORK: u64 = 512;
/// Executions that are read whole in one step.
const BATCH: u64 = 128;
/// Rows differ in size a thousandfold, so the stretch that one step sifts doubles only while steps are this quick.
const QUICK_STEP: Duration = Duration::from_millis(8);

#[derive(Clone, Copy, Default, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum Filter {
    #[default]
    All,
    Failures,
    /// Any execution has an Error or no score, whatever the case's result is.
    Errors,
    /// A case's result is Error.
    Errored,
    Unscored,
    NotPassed,
    /// The variants' results differ or, where nothing scores them, their answers.
    Different,
    Flaky,
}

pub struct Scan {
    filter: Filter,
    /// In lower case.
    search: String,
    pub tag: Option<String>,
    pub evaluator: Option<String>,
    deadline: Instant,
    pub rows: Vec<Row>,
}

impl Scan {
    pub fn begin(filter: Filter, search: &str) -> Self {
        Self {
            filter,
            search: search.trim().to_lowercase(),
            tag: None,
            evaluator: None,
            deadline: Instant::now() + BUDGET,
            rows: Vec::new(),
        }
    }

    /// Returns the first position that it did not look at, if there is one.
    pub async fn fill(&mut self, db: &Db, run: &Run, from: u64, limit: usize) -> Result<Option<u64>> {
        let cases_in = |executions: u64| (executions / run.settings.executions_per_case().max(1)).max(1);
        let deadline = self.deadline;
        let end = if self.filter.can_match(run) { run.settings.cases } else { 0 };
        let is_spent = |position: u64| position >= from + cases_in(LEAST_WORK) && Instant::now() >= deadline;
        let mut position = from;
        let mut stretch = cases_in(BATCH);
        while position < end && !is_spent(position) {
            let range = position..end.min(position + stretch);
            let started = Instant::now();
            let candidates = self.candidates(db, run, &range).await?;
            if started.elapsed() < QUICK_STEP {
                stretch = end.min(stretch * 2);
            }
            for batch in candidates.chunks(cases_in(BATCH).min(limit as u64) as usize) {
                if is_spent(batch[0]) {
                    return Ok(Some(batch[0]));
                }
                for results in db.results_at(run, batch).await? {
                    let row = Row::new(&results, &run.settings.reducer);
                    if self.filter.admits(&row, &results) && self.finds(&results) && self.is_in_part(&results) {
                        self.rows.push(row);
                    }
                    if self.rows.len() == limit {
                        return Ok(Some(results.position + 1).filter(|next| *next < end));
                    }
                }
            }
            position = range.end;
        }
        Ok((position < end).then_some(position))
    }

    /// The store rules most cases out far faster than they could be read.
    async fn candidates(&self, db: &Db, run: &Run, range: &Range<u64>) -> Result<Vec<u64>> {
        let mut positions: BTreeSet<u64> =
            match self.filter.sieve().or(self.evaluator.as_ref().map(|_| Sieve::AnyNotPassed)) {
                Some(sieve) => db.positions_with(run, range, sieve).await?,
                None => range.clone().collect(),
            };
        for text in [self.search.as_str(), self.tag.as_deref().unwrap_or_default().trim()] {
            if !text.is_empty() && !positions.is_empty() {
                positions = &positions & &db.positions_mentioning(run, range, text).await?;
            }
        }
        Ok(positions.into_iter().collect())
    }

    fn is_in_part(&self, results: &CaseResults) -> bool {
        let mut scores = results.variants.iter().flatten().flat_map(|(_, execution)| &execution.scores);
        self.tag.as_ref().is_none_or(|wanted| tag::is_among(wanted, &results.case.tags))
            && self
                .evaluator
                .as_ref()
                .is_none_or(|name| scores.any(|it| it.name == *name && it.result != Outcome::Pass))
    }

    fn finds(&self, results: &CaseResults) -> bool {
        let case = &results.case;
        let input = results.case.question();
        let asked = [Some(case.id.as_str()), Some(&input), case.expected.as_deref()];
        let executions = results.variants.iter().flatten();
        let answered = executions.flat_map(|(_, execution)| [execution.output.as_deref(), row::error_of(execution)]);
        self.search.is_empty()
            || asked.into_iter().chain(answered).flatten().any(|text| text.to_lowercase().contains(&self.search))
    }
}

impl Filter {
    fn can_match(self, run: &Run) -> bool {
        match self {
            Self::Different => run.settings.variants.len() > 1,
            Self::Flaky => {
                run.settings.reducer.repeats > 1
                    || run.summary.as_ref().is_none_or(|summary| summary.variants.iter().any(|it| it.flaky > 0))
            }
            Self::All | Self::Failures | Self::Errors | Self::Errored | Self::Unscored | Self::NotPassed => true,
        }
    }

    fn sieve(self) -> Option<Sieve> {
        match self {
            Self::All => None,
            Self::Failures => Some(Sieve::AnyFail),
            Self::Errors | Self::Errored | Self::Unscored => Some(Sieve::AnyErrorOrUnscored),
            Self::NotPassed => Some(Sieve::AnyNotPassed),
            Self::Different => Some(Sieve::MixedOutcomesOrUnscored),
            Self::Flaky => Some(Sieve::MixedOutcomesOrFlakyRetry),
        }
    }

    fn admits(self, row: &Row, results: &CaseResults) -> bool {
        let mut cells = row.cells.iter().flatten();
        let mut executions = results.variants.iter().flatten().map(|(_, execution)| execution);
        match self {
            Self::All => true,
            Self::Failures => cells.any(|cell| cell.result == Outcome::Fail),
            Self::Errored => cells.any(|cell| cell.result == Outcome::Error),
            Self::Unscored => cells.any(|cell| cell.result == Outcome::Unscored),
            Self::NotPassed => cells.any(|cell| cell.result != Outcome::Pass),
            // An Error beside a Fail, or in a repeat that did not decide the case, is still one to look at.
            Self::Errors => executions.any(|it| it.has_error() || it.outcome() == Outcome::Unscored),
            Self::Different if cells.clone().all(|cell| cell.result == Outcome::Unscored) => {
                let answers = results.variants.iter().filter_map(|repeats| repeats.first()?.1.output.as_deref());
                differ(answers.map(|answer| text::one_line(answer, usize::MAX).to_lowercase()))
            }
            Self::Different => differ(cells.map(|cell| cell.result)),
            Self::Flaky => cells.any(|cell| cell.flaky),
        }
    }
}

fn differ<T: PartialEq>(mut values: impl Iterator<Item = T>) -> bool {
    values.next().is_some_and(|first| values.any(|other| other != first))
}
