//! An evaluation's results: read, exported and compared.

use evalgate_core::compare::Comparison;
use evalgate_core::report::{ResultRow, VariantSummary};
use evalgate_core::text;
use evalgate_engine::comparison::{self, Results};
use evalgate_engine::totals;
use evalgate_reports::{Format, words};
use evalgate_store::Selection;
use futures::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};

use super::{EvaluationView, view, viewable};
use crate::access::Actor;
use crate::app::App;
use crate::paging::Paging;
use crate::services::Download;
use crate::services::runs::interim;
use crate::services::runs::report::{self, ReportPage, ReportQuery};
use crate::{Error, Result};

const FORMATS: [(&str, Format, &str); 5] = [
    ("json", Format::Json, "json"),
    ("csv", Format::Csv, "csv"),
    ("junit", Format::Junit, "xml"),
    ("markdown", Format::Markdown, "md"),
    ("html", Format::Html, "html"),
];

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
pub struct ResultFilter {
    case_id: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct WholeEvaluation {
    #[serde(flatten)]
    evaluation: EvaluationView,
    /// `variants` and `results` are as in the JSON report. Each result has its steps.
    variants: Vec<VariantSummary>,
    notes: Vec<String>,
    /// What `page` and `limit` count.
    total_cases: u64,
    #[schema(value_type = Vec<ResultRow>)]
    results: Vec<Value>,
}

#[derive(Deserialize, IntoParams)]
pub struct ExportQuery {
    /// The format is `json` (the default), `csv`, `junit`, `markdown` or `html`.
    format: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
pub struct Pair {
    a: String,
    b: String,
    /// This is needed where that evaluation has several variants.
    variant_a: Option<String>,
    variant_b: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ComparisonView {
    #[serde(flatten)]
    comparison: Comparison,
    /// How many cases have a Pass or a Fail on both sides.
    paired_cases: u64,
    /// This explains an interval that seems to disagree with the verdict.
    interval_caveat: Option<&'static str>,
    /// These sentences name the tags that got worse, and say how each mean score changed.
    changed_parts: Vec<String>,
}

pub async fn read(app: &App, who: &Actor, id: &str, filter: ResultFilter, paging: Paging) -> Result<WholeEvaluation> {
    let run = viewable(app, who, id).await?;
    let page = paging.page_or_first(100)?;
    let db = app.db();
    let positions = match &filter.case_id {
        Some(case_id) => db.positions_of(&run, &[case_id]).await?,
        None => (page.offset..page.offset + page.limit).collect(),
    };
    let summary = interim::summary(app, &run).await?;
    let cases = db.results_at(&run, &positions).await?;
    Ok(WholeEvaluation {
        evaluation: view(app, &run).await?,
        results: cases.iter().flat_map(|case| case.rows(&summary)).map(|row| json!(row)).collect(),
        total_cases: run.settings.cases,
        variants: summary.variants,
        notes: summary.notes,
    })
}

pub async fn report(app: &App, who: &Actor, id: &str, query: ReportQuery) -> Result<ReportPage> {
    report::page(app, &viewable(app, who, id).await?, query).await
}

pub async fn export(app: &App, who: &Actor, id: &str, query: ExportQuery) -> Result<Download> {
    let run = viewable(app, who, id).await?;
    let wanted = query.format.unwrap_or_else(|| "json".to_owned());
    let found = FORMATS.into_iter().find(|(name, ..)| name.eq_ignore_ascii_case(&wanted));
    let (_, format, extension) =
        found.ok_or_else(|| Error::invalid(text::unknown("format", &wanted, &FORMATS.map(|it| it.0))))?;
    let summary = totals::summary(&app.store, &run).await?;
    let mut report = format.report();
    let name = run.name.clone();
    let start = stream::iter([Ok(report.start(&summary))]);
    let rest = stream::try_unfold(Some((app.db(), run, summary, report, 0)), |state| async move {
        let Some((db, run, summary, mut report, from)) = state else { return Ok(None) };
        let page = db.results(&run, from, Selection::All).await?;
        let Some(next) = page.last().map(|last| last.position + 1) else {
            return Ok(Some((report.end(&summary), None)));
        };
        let text = page.iter().map(|case| report.case(&summary, case)).collect();
        Ok(Some((text, Some((db, run, summary, report, next)))))
    });
    Ok(Download { name, extension: extension.to_owned(), pieces: start.chain(rest).boxed() })
}

pub async fn compare(app: &App, who: &Actor, pair: Pair) -> Result<ComparisonView> {
    let a = side(app, who, &pair.a, pair.variant_a).await?;
    let b = side(app, who, &pair.b, pair.variant_b).await?;
    let comparison = comparison::compare((&a.0, a.1), (&b.0, b.1)).await?;
    Ok(ComparisonView {
        paired_cases: comparison.pairs.total(),
        interval_caveat: words::interval_caveat(&comparison),
        changed_parts: words::changed_parts(&comparison),
        comparison,
    })
}

async fn side(app: &App, who: &Actor, id: &str, variant: Option<String>) -> Result<(Results, usize)> {
    let run = viewable(app, who, id).await?;
    let names = &run.settings.variants;
    let tested = usize::from(run.settings.first_is_baseline);
    let index = match variant {
        Some(variant) => {
            names.iter().position(|name| *name == variant).ok_or_else(|| text::unknown("variant", &variant, names))
        }
        None if names.len() == tested + 1 => Ok(tested),
        None => Err(format!(
            "{} has the variants {}. Name one in `variantA` or `variantB`.",
            run.name,
            text::quoted_list(names)
        )),
    };
    let index = index.map_err(Error::invalid)?;
    Ok((Results::of_run(&app.store, run).await?, index))
}
