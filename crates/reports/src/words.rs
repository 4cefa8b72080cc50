//! The sentences that every report shares, so that a result reads the same everywhere.

use evalgate_core::compare::{Comparison, Flip, MeanChange};
use evalgate_core::execution::{Execution, StepRecord};
use evalgate_core::flow::Origin;
use evalgate_core::gate::Verdict;
use evalgate_core::knowledge::Citation;
use evalgate_core::rate::Rate;
use evalgate_core::report::{CaseResults, Summary, VariantSummary};
use evalgate_core::score::{Outcome, Score};
use evalgate_core::stats::{Change, Interval};
use evalgate_core::text::{count, grouped};
use evalgate_core::trail::Phase;
use evalgate_core::usage::Usage;

/// `3/3 passed (95% CI 44–100%)`.
pub fn pass_line(variant: &VariantSummary) -> String {
    let interval = variant.interval.map(interval).unwrap_or_default();
    format!("{}/{} passed{interval}", variant.cases.passed, variant.cases.total)
}

/// ` (95% CI 44–100%)`.
pub fn interval(interval: Interval) -> String {
    let noise = if interval.judge_noise { ", incl. judge noise" } else { "" };
    format!(" (95% CI {}{noise})", Rate::range(Rate::of_share(interval.low), Rate::of_share(interval.high)))
}

/// What follows the pass line: failures, errors, tokens and cost.
pub fn details(variant: &VariantSummary) -> Vec<String> {
    let VariantSummary { cases, scores, .. } = variant;
    let if_any = |number: u64, words: &str| (number > 0).then(|| format!("{} {words}", grouped(number)));
    let parts = [
        if_any(cases.failed, "failed"),
        Some(count(cases.errored, "error")),
        if_any(variant.unscored, "of them with no evaluator"),
        if_any(cases.pending(), "not run"),
        if_any(variant.flaky, "flaky"),
        if_any(variant.retried, "retried"),
        if_any(variant.truncated, "cut at maxTokens"),
        (scores.total != cases.total).then(|| format!("{}/{} scores", scores.passed, scores.total)),
        usage(&variant.usage),
        usage(&variant.judge_usage).map(|usage| format!("judge: {usage}")),
        usage(&variant.simulator_usage).map(|usage| format!("simulated users: {usage}")),
    ];
    parts.into_iter().flatten().collect()
}

/// `… pass^1 0.420, pass^2 0.273`. Of many repeats, it names only some.
pub fn reliability(variant: &VariantSummary) -> Option<String> {
    let chances = &variant.reliability.as_ref()?.pass_all;
    let shown = (1..).zip(chances).filter(|(k, _): &(usize, _)| *k <= 4 || k.is_power_of_two() || *k == chances.len());
    // A chance below 1 never reads as certainty.
    let figure = |chance: f64| if chance < 1.0 { chance.min(0.999) } else { chance };
    let figures: Vec<String> = shown.map(|(k, chance)| format!("pass^{k} {:.3}", figure(*chance))).collect();
    Some(format!("Chance that a case passes k times in a row: {}", figures.join(", ")))
}

/// Where a flip began, with its turn if it has one.
pub fn beginning(flip: &Flip) -> String {
    let turn = flip.turn.map(|turn| format!(" in turn {}", turn + 1)).unwrap_or_default();
    let tool = flip.step.as_ref().filter(|_| flip.began_at == Phase::ToolCall).map(|name| format!(" {name}"));
    format!("{}{}{turn}", phase(flip.began_at), tool.unwrap_or_default())
}

pub fn usage(usage: &Usage) -> Option<String> {
    let tokens = usage.total_tokens().map_or_else(|| "tokens not reported".to_owned(), |tokens| count(tokens, "token"));
    let cost = usage.cost_usd.map_or_else(|| "cost unknown".to_owned(), dollars);
    let cached = if usage.cached_calls > 0 {
        format!(", {} of {} cached", usage.cached_calls, count(usage.calls, "call"))
    } else {
        String::new()
    };
    (!usage.is_empty()).then(|| format!("{tokens}, {cost}{cached}"))
}

pub fn dollars(amount: f64) -> String {
    match amount {
        0.0 => "$0".to_owned(),
        ..0.0001 => "under $0.0001".to_owned(),
        ..1.0 => format!("${amount:.4}"),
        _ => format!("${amount:.2}"),
    }
}

pub fn verdict(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Passed => "Passed",
        Verdict::Failed => "Failed",
        Verdict::Undecided => "Undecided",
    }
}

/// The run's verdict, unless it had no gate to meet.
pub fn headline(summary: &Summary) -> &'static str {
    match (summary.ungated, summary.is_finished_comparison()) {
        (false, _) if summary.partial => match summary.verdict {
            Verdict::Passed => "Passed (partial run)",
            Verdict::Failed => "Failed (partial run)",
            Verdict::Undecided => "Undecided (partial run)",
        },
        (false, _) => verdict(summary.verdict),
        (true, true) => "Compared",
        (true, false) => "Unfinished",
    }
}

/// `branch=main, commit=0fc02330`
pub fn labels(summary: &Summary) -> Option<String> {
    let label = |(key, value): (&String, &String)| {
        let is_hash = key == "commit" && value.len() >= 40;
        if is_hash { format!("{key}={value:.8}") } else { format!("{key}={value}") }
    };
    (!summary.labels.is_empty()).then(|| summary.labels.iter().map(label).collect::<Vec<_>>().join(", "))
}

#[deprecated(since = "0.2.0", note = "use `threshold`")]
pub fn mark(summary: &Summary) -> String {
    threshold(summary)
}

pub fn threshold(summary: &Summary) -> String {
    if summary.ungated { "no gate".to_owned() } else { format!("threshold {}%", summary.gate.threshold) }
}

/// How many of its errored cases only lack an evaluator, where no gate minds that.
pub fn excused(summary: &Summary, variant: &VariantSummary) -> u64 {
    if summary.ungated { variant.unscored } else { 0 }
}

/// The variants that have a verdict to show.
pub fn gated_variants(summary: &Summary) -> &[VariantSummary] {
    if summary.ungated { &[] } else { &summary.variants }
}

/// Why the gate did not open, naming the variant where there are several.
pub fn reasons(summary: &Summary) -> Vec<String> {
    // A draft's check passes even where Live, which runs beside it, would not.
    let refused = summary.variants.iter().filter(|_| summary.verdict != Verdict::Passed);
    let of_variants = refused.flat_map(|variant| {
        let prefix = if summary.variants.len() > 1 { format!("{}: ", variant.name) } else { String::new() };
        variant.reasons.iter().map(move |reason| format!("{prefix}{reason}"))
    });
    summary.stop_reason.iter().cloned().chain(of_variants).collect()
}

/// How many Errors a retry replaced, in all variants.
pub(crate) fn retried(summary: &Summary) -> u64 {
    summary.variants.iter().map(|variant| variant.retried).sum()
}

/// Each comparison in a run, with a title.
pub fn comparisons(summary: &Summary) -> Vec<(String, &Comparison)> {
    let of_variants = summary.variants.iter().flat_map(|variant| {
        let name = &variant.name;
        let baseline = variant
            .baseline
            .iter()
            .map(move |it| (format!("{name} against the baseline, {} of run {:.8}", it.a.variant, it.a.run), it));
        baseline.chain(variant.against_first.iter().map(move |it| (format!("{name} against {}", it.a.variant), it)))
    });
    of_variants.collect()
}

/// `Better: 152 regressed and 209 fixed, of 1,319 paired cases (p = 0.00315). …`
pub fn change(comparison: &Comparison) -> String {
    let pairs = &comparison.pairs;
    if pairs.total() == 0 {
        return "No clear change: no case has a Pass or a Fail on both sides.".to_owned();
    }
    let flipped = format!(
        "{}: {} regressed and {} fixed, of {}",
        change_verdict(comparison.verdict),
        grouped(pairs.regressed),
        grouped(pairs.fixed),
        count(pairs.total(), "paired case"),
    );
    let Some((p_value, difference)) = comparison.p_value.zip(comparison.difference) else {
        return format!("{flipped}. A run that stopped early is no random sample, so there is no test.");
    };
    let p_value = self::p_value(p_value);
    let [value, low, high] = [difference.value, difference.low, difference.high].map(|share| share * 100.0);
    let caveat = interval_caveat(comparison).map(|caveat| format!(" {caveat}")).unwrap_or_default();
    format!(
        "{flipped} ({p_value}). The pass rate changed by {value:+.1} points (95% CI {low:+.1} to {high:+.1}).{caveat}"
    )
}

/// Explains an interval that seems to say the opposite of the verdict.
pub fn interval_caveat(comparison: &Comparison) -> Option<&'static str> {
    let difference = comparison.p_value.and(comparison.difference)?;
    match (comparison.verdict, difference.low > 0.0 || difference.high < 0.0) {
        (Change::Undecided, true) => Some(
            "The interval leaves out zero, but it is an approximation. The exact test decides, and it needs more flips.",
        ),
        (Change::Better | Change::Worse, false) => {
            Some("The interval includes zero, but it is an approximation. The exact test decides.")
        }
        _ => None,
    }
}

pub fn phase(phase: Phase) -> &'static str {
    match phase {
        Phase::Route => "route",
        Phase::Retrieval => "retrieval",
        Phase::Rerank => "rerank",
        Phase::ToolCall => "tool call",
        Phase::Answer => "answer",
        Phase::PostProcess => "post-processing",
        Phase::Judge => "the judge alone",
    }
}

/// `9 of 12 regressions began at route, 3 at answer.`
fn beginnings(comparison: &Comparison, regressed: bool) -> Option<String> {
    let mut sizes: Vec<_> =
        comparison.groups.iter().map(|it| (it.cases(regressed).len() as u64, it.began_at)).collect();
    sizes.retain(|(size, _)| *size > 0);
    sizes.sort_by_key(|(size, _)| std::cmp::Reverse(*size));
    let (&(most, first), rest) = sizes.split_first()?;
    let all = match sizes.iter().map(|(size, _)| size).sum() {
        total if regressed => count(total, "regression"),
        1 => "1 fix".to_owned(),
        total => format!("{} fixes", grouped(total)),
    };
    let rest: String = rest.iter().map(|(size, at)| format!(", {} at {}", grouped(*size), phase(*at))).collect();
    Some(format!("{} of {all} began at {}{rest}.", grouped(most), phase(first)))
}

pub fn change_verdict(change: Change) -> &'static str {
    match change {
        Change::Better => "Better",
        Change::Worse => "Worse",
        Change::Undecided => "No clear change",
    }
}

/// The tags that got worse, and how each mean score changed.
pub fn changed_parts(comparison: &Comparison) -> Vec<String> {
    let worse = comparison.by_tag.iter().filter(|it| it.verdict == Change::Worse).map(|it| {
        format!(
            "The tag {} got worse: {} regressed and {} fixed, of {} ({}, corrected for {}).",
            it.tag,
            grouped(it.pairs.regressed),
            grouped(it.pairs.fixed),
            grouped(it.pairs.total()),
            p_value(it.corrected_p_value),
            count(comparison.by_tag.len() as u64, "tag")
        )
    });
    let mean = |MeanChange { name, a, b, difference }: &MeanChange| {
        let range = difference.low.zip(difference.high).map(|(low, high)| format!(", 95% CI {low:+.3} to {high:+.3}"));
        let cases = count(difference.cases, "paired case");
        format!(
            "Mean score of {name}: {a:.3} → {b:.3} ({:+.3}{}, over {cases})",
            difference.value,
            range.unwrap_or_default()
        )
    };
    worse.chain(comparison.means.iter().map(mean)).collect()
}

fn p_value(value: f64) -> String {
    match value {
        ..0.00001 => "p < 0.00001".to_owned(),
        small @ ..0.01 => format!("p = {small:.5}"),
        large => format!("p = {large:.3}"),
    }
}

/// Where the flips began, the parts that changed, the cases that were left out of the test, and the change in cost and latency.
pub fn change_details(comparison: &Comparison) -> Vec<String> {
    let Comparison { a, b, added, removed, changed, errored, .. } = comparison;
    let apart = [("Added", added), ("Removed", removed), ("Expected output changed", changed), ("Errored", errored)];
    let apart = apart.into_iter().filter(|(_, ids)| !ids.is_empty()).map(|(what, ids)| {
        let more = if ids.len() > 5 { ", …" } else { "" };
        format!("{what} ({}): {}{more}", grouped(ids.len() as u64), ids[..ids.len().min(5)].join(", "))
    });
    // The totals of different cases say nothing about a change.
    let is_whole = !a.partial && !b.partial;
    let partial = (!is_whole).then(|| "A run is partial, so this compares only the cases that it asked.".to_owned());
    let cost =
        a.cost_usd.zip(b.cost_usd).filter(|_| is_whole).map(|(a, b)| format!("Cost: {} → {}", dollars(a), dollars(b)));
    let latency = a
        .latency_ms
        .zip(b.latency_ms)
        .filter(|_| is_whole)
        .map(|(a, b)| format!("Mean latency: {a:.0} ms → {b:.0} ms"));
    let began = [true, false].into_iter().filter_map(|regressed| beginnings(comparison, regressed));
    began.chain(changed_parts(comparison)).chain(partial).chain(apart).chain(cost).chain(latency).collect()
}

/// One variant's result on one case, its repeats reduced.
pub struct Finding<'a> {
    pub variant: &'a str,
    pub outcome: Outcome,
    /// `passed 2 of 3 repeats`, if they were mixed.
    pub flaky: Option<String>,
    pub execution: &'a Execution,
}

/// Leaves out the variants that have not settled the case and, where no gate minds, a case with no evaluator.
pub fn findings<'a>(summary: &'a Summary, results: &'a CaseResults) -> impl Iterator<Item = Finding<'a>> {
    summary.variants.iter().enumerate().filter_map(|(index, variant)| {
        let outcomes = results.outcomes(index);
        let passes = outcomes.iter().filter(|outcome| **outcome == Outcome::Pass).count();
        Some(Finding {
            variant: &variant.name,
            outcome: summary.reducer().outcome(&outcomes).filter(|it| !summary.ungated || *it != Outcome::Unscored)?,
            flaky: results.is_flaky(index).then(|| match evalgate_core::reducer::is_flaky(&outcomes) {
                true => format!("flaky: passed {passes} of {} repeats", outcomes.len()),
                false => "flaky: a retry replaced an unusable reply".to_owned(),
            }),
            execution: results.representative(index, &summary.reducer())?,
        })
    })
}

/// Why an execution did not pass, a line for each cause.
pub fn causes(execution: &Execution) -> Vec<String> {
    match &execution.failure {
        Some(failure) => vec![format!("{}: {}", failure.stage, failure.message)],
        None if execution.scores.is_empty() => vec!["This case has no evaluator.".to_owned()],
        None => execution.scores.iter().filter(|score| score.result != Outcome::Pass).map(score).collect(),
    }
}

pub fn score(score: &Score) -> String {
    let disagreed = if score.disagreed == Some(true) { " (judge disagreed)" } else { "" };
    let note = score.note.as_ref().map(|note| format!(" (note: {note})")).unwrap_or_default();
    let turn = score.turn.map(|turn| format!(" (turn {})", turn + 1)).unwrap_or_default();
    format!("{}{turn}: {}{disagreed}{note}", score.name, score.message.as_deref().unwrap_or(score.result.name()))
}

pub fn citation(citation: &Citation) -> String {
    format!("{} ({})", citation.title, citation.url.as_ref().unwrap_or(&citation.source))
}

pub fn origin(origin: Origin) -> &'static str {
    match origin {
        Origin::Tokens => "token probabilities",
        Origin::Stated => "the model's own figure",
    }
}

/// What a step took: `local/model · 212 ms · 2 attempts · 165 tokens, $0.0003`.
pub fn step(step: &StepRecord) -> String {
    let parts = [
        step.model.clone(),
        Some(format!("{} ms", step.ms)),
        (step.attempts > 1).then(|| count(step.attempts.into(), "attempt")),
        if step.cached { Some("cached".to_owned()) } else { usage(&step.usage) },
        step.truncated.then(|| "cut at maxTokens".to_owned()),
        step.choice.as_ref().and_then(|choice| choice.confidence).map(|confidence| {
            format!("pre-flight confidence {:.2}, from {}", confidence.value, origin(confidence.origin))
        }),
        (!step.outages.is_empty()).then(|| format!("as a fallback model, after {}", step.outages.join("; "))),
        step.shared.then(|| "shared with the other models".to_owned()),
        step.would_send.as_ref().map(|_| "stubbed, not sent".to_owned()),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}
