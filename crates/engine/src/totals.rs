//! A run's summary, computed from its stored executions.

use evalgate_core::compare::{About, Comparison, Pairing, Side};
use evalgate_core::gate::{FullGate, PartRules, Verdict};
use evalgate_core::report::{Status, Summary, VariantSummary};
use evalgate_core::summary::{self, Tally};
use evalgate_core::{caution, text};
use evalgate_store::{Result, Run, Store};

use crate::comparison::{self, Results, side_case};
use crate::run::StopReason;

/// What the stored executions add up to.
pub struct Totals {
    tallies: Vec<Tally>,
    /// One for each variant, as are `pairings`.
    pub sides: Vec<Side>,
    pairings: Vec<Pairing>,
    pub executions: u64,
}

impl Totals {
    /// With a `baseline`, every variant is paired with that one on the way.
    pub async fn load(store: &Store, run: &Run, baseline: Option<usize>) -> Result<Self> {
        Self::load_pages_before(store, run, baseline, run.settings.cases, &run.settings.part_rules).await
    }

    async fn load_pages_before(
        store: &Store,
        run: &Run,
        baseline: Option<usize>,
        end: u64,
        rules: &PartRules,
    ) -> Result<Self> {
        let settings = &run.settings;
        let mut tallies =
            vec![Tally::of_stage(settings.reducer, settings.stage).with_rules(rules.clone()); settings.variants.len()];
        let mut pairings = vec![Pairing::default(); settings.variants.len()];
        let mut position = 0;
        let mut executions = 0;
        let mut cases = 0;
        while position < end
            && let Some(page) = store.read().next_digests(run, &mut position).await?
        {
            for case in page {
                cases += u64::from(comparison::is_paired(&case));
                for (tally, repeats) in tallies.iter_mut().zip(&case.variants) {
                    executions += repeats.len() as u64;
                    tally.add_tagged(&case.id, &case.tags, repeats);
                }
                let Some(then) = baseline.and_then(|baseline| side_case(run, &case, baseline)) else { continue };
                let was_reached = case.variants.iter().any(|repeats| !repeats.is_empty());
                for (variant, pairing) in pairings.iter_mut().enumerate() {
                    match side_case(run, &case, variant) {
                        Some(now) if was_reached => pairing.add(Some(&then), &now),
                        Some(now) => pairing.add_unreached(&then, &now),
                        None => {}
                    }
                }
            }
        }
        let stopped_early = settings.fail_fast.is_some() && executions < settings.executions();
        let sides = settings.variants.iter().zip(&tallies).map(|(variant, tally)| {
            let cost_usd = tally.usage.cost_usd;
            let latency_ms = tally.mean_latency_ms();
            let about = About {
                run: run.id.clone(),
                variant: variant.clone(),
                cost_usd,
                latency_ms,
                partial: settings.is_partial(),
            };
            Side { about, cases, stopped_early }
        });
        Ok(Self { sides: sides.collect(), tallies, pairings, executions })
    }
}

/// As far as it is known. One call that reported no tokens must not hide what the others cost.
pub(crate) async fn spent_usd(store: &Store, run: &Run) -> Result<f64> {
    let mut spent = 0.0;
    let mut position = 0;
    while let Some(page) = store.read().next_digests(run, &mut position).await? {
        let digests = page.iter().flat_map(|case| case.variants.iter().flatten());
        spent += digests
            .flat_map(|it| [it.usage.cost_usd, it.judge_usage.cost_usd, it.simulator_usage.cost_usd])
            .flatten()
            .sum::<f64>();
    }
    Ok(spent)
}

/// Whether the stored Fails settle the run's verdict, whatever the other executions come to.
pub(crate) async fn has_failed(store: &Store, run: &Run, baseline: Option<&Results>) -> Result<bool> {
    Ok(summarize(store, run, baseline, Depth::Counts).await?.0.verdict == Verdict::Failed)
}

/// The summary that was stored when the run stopped or, failing that, the totals so far.
pub async fn summary(store: &Store, run: &Run) -> Result<Summary> {
    match &run.summary {
        Some(summary) => Ok(summary.clone()),
        None => Ok(summarize(store, run, None, Depth::Whole).await?.0),
    }
}

/// Takes the same short time for any run, as it counts every later case as unfinished.
pub async fn summary_of_first_page(store: &Store, run: &Run) -> Result<Summary> {
    Ok(summarize(store, run, None, Depth::FirstPage).await?.0)
}

/// Holds one variant to a gate other than the run's own, with another variant as its baseline.
pub async fn judge_variant(
    store: &Store,
    run: &Run,
    variant: usize,
    baseline: Option<usize>,
    gate: &(impl Clone + Into<FullGate> + Sync),
) -> Result<Option<VariantSummary>> {
    let gate: &FullGate = &gate.clone().into();
    let totals = Totals::load_pages_before(store, run, baseline, run.settings.cases, &gate.parts).await?;
    let Totals { tallies, sides, pairings, .. } = totals;
    let Some(((tally, side), pairing)) = tallies.into_iter().zip(&sides).zip(pairings).nth(variant) else {
        return Ok(None);
    };
    let comparison = baseline.and_then(|baseline| sides.get(baseline)).map(|baseline| pairing.finish(baseline, side));
    Ok(Some(tally.finish(side.about.variant.clone(), run.settings.planned(), gate, comparison)))
}

/// How a run that has stopped is to be recorded if it turns out unfinished.
pub struct Ending {
    pub status: Status,
    pub reasons: Vec<String>,
}

/// Sets the run's status and summary, for the caller to store.
pub async fn conclude(store: &Store, run: &mut Run, mut ending: Ending, baseline: Option<&Results>) -> Result<Summary> {
    let (mut summary, executions) = summarize(store, run, baseline, Depth::Whole).await?;
    if summary.stopped_early && summary.verdict == Verdict::Failed {
        ending.status = Status::Cancelled;
        caution::add_new(&mut ending.reasons, [StopReason::OutOfReach.to_string()]);
    }
    run.status = if executions == run.settings.executions() { Status::Completed } else { ending.status };
    run.stop_reason = Some(ending.reasons.join(" ")).filter(|reason| !reason.is_empty());
    summary.status = run.status;
    summary.stop_reason = run.stop_reason.clone();
    Ok(run.summary.insert(summary).clone())
}

#[derive(Clone, Copy, PartialEq)]
enum Depth {
    Whole,
    FirstPage,
    /// Without the text of flips.
    Counts,
}

impl Depth {
    async fn explain(self, paired: Comparison, a: (&Results, usize), b: (&Results, usize)) -> Result<Comparison> {
        if self == Self::Counts { Ok(paired) } else { comparison::explain(paired, a, b).await }
    }
}

async fn summarize(store: &Store, run: &Run, baseline: Option<&Results>, depth: Depth) -> Result<(Summary, u64)> {
    let settings = &run.settings;
    let end = if depth == Depth::FirstPage { 1 } else { settings.cases };
    let totals =
        Totals::load_pages_before(store, run, (settings.variants.len() > 1).then_some(0), end, &settings.part_rules)
            .await?;
    let stopped_early = totals.sides.iter().any(|side| side.stopped_early);
    let mut notes = settings.notes.clone();
    caution::add_new(&mut notes, totals.tallies.iter().flat_map(Tally::notes));
    let own = Results::stored(store, run.clone(), totals.sides);
    let mut variants: Vec<VariantSummary> = Vec::new();
    for (index, (tally, pairing)) in totals.tallies.into_iter().zip(totals.pairings).enumerate() {
        let name = &settings.variants[index];
        let this = (&own, index);
        let mut against_first = None;
        if index > 0 {
            let paired = pairing.finish(&own.sides[0], &own.sides[index]);
            against_first = Some(depth.explain(paired, (&own, 0), this).await?);
        }
        let against_baseline = match baseline.and_then(|baseline| Some((baseline, baseline.counterpart(name)?))) {
            Some(baseline) => Some(depth.explain(comparison::pair(baseline, this).await?, baseline, this).await?),
            None => against_first.take_if(|_| settings.first_is_baseline),
        };
        let is_baseline = index == 0 && settings.first_is_baseline;
        let gate = settings.full_gate().comparing(!is_baseline);
        let mut variant = tally.finish(name.clone(), settings.planned(), &gate, against_baseline);
        if settings.ungated {
            variant.verdict = Verdict::Undecided;
            variant.reasons.clear();
            variant.objections.clear();
        }
        if stopped_early {
            variant.forget_estimates();
        }
        variants.push(VariantSummary { against_first, ..variant });
    }
    // A run with no gate shows figures in place of each variant's totals.
    let retried: u64 = variants.iter().map(|variant| variant.retried).sum();
    notes.extend((settings.ungated && retried > 0).then(|| format!("{} retried.", text::count(retried, "result"))));
    let summary = Summary {
        id: run.id.clone(),
        name: run.name.clone(),
        created_date: run.created.to_string(),
        status: run.status,
        stop_reason: run.stop_reason.clone(),
        verdict: summary::verdict(variants.get(usize::from(settings.first_is_baseline)..).unwrap_or_default()),
        gate: settings.full_gate(),
        partial: settings.is_partial(),
        labels: settings.labels.clone(),
        stage: settings.stage,
        ungated: settings.ungated,
        stopped_early,
        regrade_of: settings.regrade_of.clone(),
        repeats: settings.reducer.repeats,
        case_threshold: settings.reducer.case_threshold,
        notes,
        variants,
    };
    Ok((summary, totals.executions))
}
