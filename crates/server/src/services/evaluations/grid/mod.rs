//! An evaluation as a grid of cases by variants, a page at a time.

mod row;
mod scan;

use evalgate_core::report::{Summary, VariantSummary};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use self::row::Row;
use self::scan::{Filter, Scan};
use super::{EvaluationView, view, viewable};
use crate::access::Actor;
use crate::app::App;
use crate::services::runs::{Figures, interim};
use crate::{Error, Result};

const DEFAULT_LIMIT: u32 = 50;
const MAX_LIMIT: u32 = 200;
const LONGEST_SEARCH: usize = 1000;

#[derive(Deserialize, IntoParams)]
pub struct GridQuery {
    /// The default is `all`.
    #[param(inline)]
    filter: Option<Filter>,
    /// This text is looked for in a case's id, input and expected output, and in its answers and errors, in any letter
    /// case.
    q: Option<String>,
    /// Only the cases with this tag are listed.
    tag: Option<String>,
    /// Only the cases in which a score of this evaluator did not pass are listed.
    evaluator: Option<String>,
    /// The position to start at: the `next` of the page before.
    from: Option<u32>,
    /// A page has 50 items by default, and at most 200.
    limit: Option<u32>,
}

#[derive(Serialize, ToSchema)]
pub struct Grid {
    evaluation: EvaluationView,
    /// The variants are as in the JSON report, but a comparison's lists of cases are empty. While a large run goes on
    /// they lag a little.
    variants: Vec<VariantSummary>,
    /// Each variant has its figures, also while the run goes on.
    figures: Vec<Figures>,
    /// The notes are those of the JSON report.
    notes: Vec<String>,
    cases: Vec<Row>,
    /// It is null at the end. A request looks only so far, so a page that is short or empty may still have a `next`.
    next: Option<u64>,
}

pub async fn read(app: &App, who: &Actor, id: &str, query: GridQuery) -> Result<Grid> {
    let mut scan = Scan::begin(query.filter.unwrap_or_default(), query.q.as_deref().unwrap_or_default());
    (scan.tag, scan.evaluator) = (query.tag, query.evaluator);
    let run = viewable(app, who, id).await?;
    let limit = query.limit.unwrap_or(DEFAULT_LIMIT);
    if !(1..=MAX_LIMIT).contains(&limit) {
        return Err(Error::invalid(format!("`limit` must be from 1 to {MAX_LIMIT}.")));
    }
    if query.q.is_some_and(|text| text.chars().count() > LONGEST_SEARCH) {
        return Err(Error::invalid(format!("`q` can be at most {LONGEST_SEARCH} characters.")));
    }
    let evaluation = view(app, &run).await?;
    let summary = interim::summary(app, &run).await?;
    let figures = Figures::of_all(&summary, run.settings.first_is_baseline);
    let Summary { mut variants, notes, .. } = summary;
    variants.iter_mut().for_each(drop_case_lists);
    let next = scan.fill(&app.db(), &run, query.from.unwrap_or(0).into(), limit as usize).await?;
    Ok(Grid { evaluation, variants, figures, notes, cases: scan.rows, next })
}

/// They grow with the run, and `pairs` has their counts.
fn drop_case_lists(variant: &mut VariantSummary) {
    for it in variant.baseline.iter_mut().chain(&mut variant.against_first) {
        it.flips.clear();
        it.groups.clear();
        let lists =
            [&mut it.regressed, &mut it.fixed, &mut it.added, &mut it.removed, &mut it.changed, &mut it.errored];
        lists.into_iter().for_each(Vec::clear);
    }
}
