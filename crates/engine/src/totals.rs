//! A run's summary, computed from its stored executions.

use evalgate_core::compare::{About, Comparison, Side, SideCase};
use evalgate_core::gate::{Gate, Verdict};
use evalgate_core::report::{Status, Summary, VariantSummary};
use evalgate_core::summary::{self, Tally};
use evalgate_store::{Result, Run, Store};

use crate::comparison::{self, Results};

/// What the stored executions add up to.
pub struct Totals {
    tallies: Vec<Tally>,
    /// One for each variant. Their cases are listed only if they were asked for.
    pub sides: Vec<Side>,
    pub executions: u64,
}

impl Totals {
    pub async fn load(store: &Store, run: &Run, with_cases: bool) -> Result<Self> {
        Self::load_pages_before(store, run, with_cases, run.settings.cases).await
    }

    async fn load_pages_before(store: &Store, run: &Run, with_cases: bool, end: u64) -> Result<Self> {
        let settings = &run.settings;
        let mut tallies = vec![Tally::of_stage(settings.reducer, settings.stage); settings.variants.len()];
        let mut cases = vec![Vec::new(); settings.variants.len()];
        let (mut position, mut executions) = (0, 0);
        while position < end {
            let page = store.read().digests(run, position).await?;
            position = if page.is_empty() { settings.cases } else { position + page.len() as u64 };
            for case in page {
                let mut readings = case.variants.iter().flatten().filter_map(|digest| digest.reading.as_ref());
                // A stage pairs only the cases that its accuracy is over.
                let is_paired = with_cases && readings.all(|reading| reading.is_scored);
                for ((tally, cases), repeats) in tallies.iter_mut().zip(&mut cases).zip(&case.variants) {
                    executions += repeats.len() as u64;
                    let outcome = tally.add(&case.id, repeats);
                    if is_paired {
                        cases.push(SideCase { id: case.id.clone(), expected: case.expected_mark, outcome });
                    }
                }
            }
        }
        let sides = settings.variants.iter().zip(&tallies).zip(cases).map(|((variant, tally), cases)| {
            let (cost_usd, latency_ms) = (tally.usage.cost_usd, tally.mean_latency_ms());
            Side { about: About { run: run.id.clone(), variant: variant.clone(), cost_usd, latency_ms }, cases }
        });
        Ok(Self { sides: sides.collect(), tallies, executions })
    }
}

pub(crate) async fn spent_usd(store: &Store, run: &Run) -> Result<f64> {
    let totals = Totals::load(store, run, false).await?;
    Ok(totals.tallies.iter().flat_map(|tally| [tally.usage.cost_usd, tally.judge_usage.cost_usd]).flatten().sum())
}

/// The summary that was stored when the run stopped or, failing that, the totals so far.
pub async fn summary(store: &Store, run: &Run) -> Result<Summary> {
    match &run.summary {
        Some(summary) => Ok(summary.clone()),
        None => Ok(summarize(store, run, None, run.settings.cases).await?.0),
    }
}

/// Takes the same short time for any run, as it counts every later case as unfinished.
pub async fn summary_of_first_page(store: &Store, run: &Run) -> Result<Summary> {
    Ok(summarize(store, run, None, 1).await?.0)
}

/// Holds one variant to a gate other than the run's own, with another variant as its baseline.
pub async fn judge_variant(
    store: &Store,
    run: &Run,
    variant: usize,
    baseline: Option<usize>,
    gate: &Gate,
) -> Result<Option<VariantSummary>> {
    let Totals { tallies, sides, .. } = Totals::load(store, run, baseline.is_some()).await?;
    let Some((tally, side)) = tallies.into_iter().zip(&sides).nth(variant) else { return Ok(None) };
    let comparison = baseline.and_then(|baseline| sides.get(baseline)).map(|baseline| Comparison::new(baseline, side));
    Ok(Some(tally.finish(side.about.variant.clone(), run.settings.planned(), gate, comparison)))
}

/// How a run that has stopped is to be recorded if it turns out unfinished.
pub struct Ending {
    pub status: Status,
    pub reasons: Vec<String>,
}

/// Sets the run's status and summary, for the caller to store.
pub async fn conclude(store: &Store, run: &mut Run, ending: Ending, baseline: Option<&Results>) -> Result<Summary> {
    let (mut summary, executions) = summarize(store, run, baseline, run.settings.cases).await?;
    run.status = if executions == run.settings.executions() { Status::Completed } else { ending.status };
    run.stop_reason = Some(ending.reasons.join(" ")).filter(|reason| !reason.is_empty());
    (summary.status, summary.stop_reason) = (run.status, run.stop_reason.clone());
    Ok(run.summary.insert(summary).clone())
}

async fn summarize(store: &Store, run: &Run, baseline: Option<&Results>, end: u64) -> Result<(Summary, u64)> {
    let settings = &run.settings;
    let totals = Totals::load_pages_before(store, run, baseline.is_some() || settings.variants.len() > 1, end).await?;
    let own = Results::stored(store, run.clone(), totals.sides);
    let mut variants: Vec<VariantSummary> = Vec::new();
    for (index, (tally, name)) in totals.tallies.into_iter().zip(&settings.variants).enumerate() {
        let mut against_first = None;
        if index > 0 {
            against_first = Some(comparison::compare((&own, 0), (&own, index)).await?);
        }
        let against_baseline = match baseline.and_then(|baseline| Some((baseline, baseline.counterpart(name)?))) {
            Some(baseline) => Some(comparison::compare(baseline, (&own, index)).await?),
            None => against_first.take_if(|_| settings.first_is_baseline),
        };
        let is_baseline = index == 0 && settings.first_is_baseline;
        let gate = Gate { no_regression: settings.gate.no_regression.filter(|_| !is_baseline), ..settings.gate };
        let mut variant = tally.finish(name.clone(), settings.planned(), &gate, against_baseline);
        if settings.ungated {
            (variant.verdict, variant.reasons) = (Verdict::Undecided, Vec::new());
        }
        variants.push(VariantSummary { against_first, ..variant });
    }
    let summary = Summary {
        id: run.id.clone(),
        name: run.name.clone(),
        created_date: run.created.to_string(),
        status: run.status,
        stop_reason: run.stop_reason.clone(),
        verdict: summary::verdict(variants.get(usize::from(settings.first_is_baseline)..).unwrap_or_default()),
        gate: settings.gate,
        stage: settings.stage,
        ungated: settings.ungated,
        repeats: settings.reducer.repeats,
        case_threshold: settings.reducer.case_threshold,
        notes: settings.notes.clone(),
        variants,
    };
    Ok((summary, totals.executions))
}
