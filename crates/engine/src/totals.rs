//! A run's summary, computed from its stored executions.

use evalgate_core::compare::{About, Side, SideCase};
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
        let settings = &run.settings;
        let mut tallies = vec![Tally::new(settings.reducer); settings.variants.len()];
        let mut cases = vec![Vec::new(); settings.variants.len()];
        let (mut position, mut executions) = (0, 0);
        while position < settings.cases {
            let page = store.read().digests(run, position).await?;
            position = if page.is_empty() { settings.cases } else { position + page.len() as u64 };
            for case in page {
                for ((tally, cases), repeats) in tallies.iter_mut().zip(&mut cases).zip(&case.variants) {
                    executions += repeats.len() as u64;
                    let outcome = tally.add(&case.id, repeats);
                    if with_cases {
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
        None => Ok(summarize(store, run, None).await?.0),
    }
}

/// How a run that has stopped is to be recorded if it turns out unfinished.
pub struct Ending {
    pub status: Status,
    pub reasons: Vec<String>,
}

/// Sets the run's status and summary, for the caller to store.
pub async fn conclude(store: &Store, run: &mut Run, ending: Ending, baseline: Option<&Results>) -> Result<Summary> {
    let (mut summary, executions) = summarize(store, run, baseline).await?;
    run.status = if executions == run.settings.executions() { Status::Completed } else { ending.status };
    run.stop_reason = Some(ending.reasons.join(" ")).filter(|reason| !reason.is_empty());
    (summary.status, summary.stop_reason) = (run.status, run.stop_reason.clone());
    Ok(run.summary.insert(summary).clone())
}

async fn summarize(store: &Store, run: &Run, baseline: Option<&Results>) -> Result<(Summary, u64)> {
    let settings = &run.settings;
    let totals = Totals::load(store, run, baseline.is_some() || settings.variants.len() > 1).await?;
    let own = Results::stored(store, run.clone(), totals.sides);
    let planned = (settings.cases, settings.scores * u64::from(settings.reducer.repeats));
    let mut variants: Vec<VariantSummary> = Vec::new();
    for (index, (tally, name)) in totals.tallies.into_iter().zip(&settings.variants).enumerate() {
        let mut against_baseline = None;
        if let Some((baseline, side)) = baseline.and_then(|baseline| Some((baseline, baseline.counterpart(name)?))) {
            against_baseline = Some(comparison::compare((baseline, side), (&own, index)).await?);
        }
        let mut variant = tally.finish(name.clone(), planned, &settings.gate, against_baseline);
        if index > 0 {
            variant.against_first = Some(comparison::compare((&own, 0), (&own, index)).await?);
        }
        variants.push(variant);
    }
    let summary = Summary {
        id: run.id.clone(),
        name: run.name.clone(),
        created_date: run.created.to_string(),
        status: run.status,
        stop_reason: run.stop_reason.clone(),
        verdict: summary::verdict(&variants),
        gate: settings.gate,
        repeats: settings.reducer.repeats,
        case_threshold: settings.reducer.case_threshold,
        notes: settings.notes.clone(),
        variants,
    };
    Ok((summary, totals.executions))
}
