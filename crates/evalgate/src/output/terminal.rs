//! Results as people read them in a terminal. Colour is dropped when the output is piped.

use console::{Alignment, Style, measure_text_width, pad_str, style};
use evalgate_core::compare::{Comparison, Flip};
use evalgate_core::gate::Verdict;
use evalgate_core::report::{CaseResults, Summary};
use evalgate_core::score::{Outcome, Score};
use evalgate_core::text::{self, one_line};
use evalgate_core::transcript::SpanKind;
use evalgate_reports::conversation::{self, Line};
use evalgate_reports::table::Table;
use evalgate_reports::{breakdown, stage, words};

const FAILURES_SHOWN: usize = 10;
const PARTS_SHOWN: usize = 10;
const SHOWN_CHARACTERS: usize = 300;

/// The first cases that did not pass. Errors with one cause are shown once.
#[derive(Default)]
pub struct Failures {
    blocks: Vec<String>,
    error_causes: Vec<Vec<String>>,
    seen: usize,
}

impl Failures {
    /// Gives up looking for another cause after a while, so that a run of errors is not read to its end.
    pub fn is_full(&self) -> bool {
        self.blocks.len() >= FAILURES_SHOWN || self.seen > 5000
    }

    pub fn add(&mut self, summary: &Summary, results: &CaseResults) {
        for finding in words::findings(summary, results).filter(|finding| finding.outcome != Outcome::Pass) {
            self.seen += 1;
            let causes = words::causes(finding.execution);
            if self.is_full() || self.error_causes.contains(&causes) {
                continue;
            }
            let variant = (summary.variants.len() > 1).then(|| one_line(finding.variant, 40));
            let labels: Vec<String> =
                variant.into_iter().chain([one_line(&results.case.id, 60)]).chain(finding.flaky).collect();
            let question = style(one_line(&results.case.question(), 160)).bold();
            let mut block = format!("{} {question}  {}\n", badge(finding.outcome), style(labels.join(" · ")).dim());
            if let Some(output) = &finding.execution.output {
                block.extend(results.case.expected.iter().map(|expected| field("expected", &ends(expected))));
                block.push_str(&field("actual", &ends(output)));
            }
            block.extend(causes.iter().map(|cause| field("why", &one_line(cause, 700))));
            block.extend(finding.execution.scores.iter().flat_map(mismatches));
            self.blocks.push(block + "\n");
            self.error_causes.extend((!finding.outcome.is_decided()).then_some(causes));
        }
    }

    pub fn finish(self, summary: &Summary, advice: &str) -> String {
        let excused = |variant| words::excused(summary, variant);
        let not_passed: u64 = summary.variants.iter().map(|it| it.cases.failed + it.cases.errored - excused(it)).sum();
        let more = not_passed.saturating_sub(self.blocks.len() as u64);
        let advice = format!("… and {} more. {advice}", text::grouped(more));
        self.blocks.concat() + &if more > 0 { format!("{}\n\n", style(advice).dim()) } else { String::new() }
    }
}

/// Each expected call above the call that came closest to it.
fn mismatches(score: &Score) -> impl Iterator<Item = String> {
    score.mismatches.iter().flat_map(|mismatch| {
        let call = |call: &Option<String>| call.as_deref().map_or_else(|| "no call".to_owned(), ends);
        let difference =
            mismatch.difference.as_ref().map(|it| field("differs", &style(one_line(it, 300)).bold().to_string()));
        [field("wanted", &call(&mismatch.expected)), field("called", &call(&mismatch.actual))]
            .into_iter()
            .chain(difference)
    })
}

/// A stage's figures, each variant's totals, then the verdict and its reasons.
pub fn conclusion(summary: &Summary) -> String {
    let rows = words::gated_variants(summary).iter().flat_map(|variant| {
        let passes = verdict_style(variant.verdict).apply_to(words::pass_line(variant));
        let totals = [
            style(one_line(&variant.name, 40)).bold().to_string(),
            format!("{passes} · {}", words::details(variant).join(" · ")),
        ];
        [totals].into_iter().chain(words::reliability(variant).map(|chances| [String::new(), chances]))
    });
    let reasons: String =
        words::reasons(summary).iter().map(|reason| format!("\n  {}", one_line(reason, 1000))).collect();
    let figures: String = stage::tables(summary).iter().map(figures).collect();
    let totals: String = table(&rows.collect::<Vec<_>>()).lines().flat_map(|line| [line, "\n"]).collect();
    format!("{figures}{totals}{}{reasons}", verdict_line(summary))
}

pub(super) fn verdict_line(summary: &Summary) -> String {
    let tone = if summary.is_finished_comparison() { Style::new() } else { verdict_style(summary.verdict) };
    let verdict = tone.bold().apply_to(words::headline(summary).to_uppercase());
    let labels = words::labels(summary).map(|labels| format!(" · {}", one_line(&labels, 200))).unwrap_or_default();
    let about =
        format!("{} · run {} · {}{labels}", words::threshold(summary), short_id(&summary.id), summary.status.name());
    format!("{verdict}  {}", style(about).dim())
}

/// A line for each of several suites.
pub(super) fn verdicts(summaries: &[Summary]) -> String {
    let row = |summary: &Summary| {
        let passed = summary.variants.iter().map(|it| format!("{}/{}", it.cases.passed, it.cases.total));
        [one_line(&summary.name, 40), Vec::from_iter(passed).join(", "), verdict_line(summary)]
    };
    table(&Vec::from_iter(summaries.iter().map(row)))
}

fn figures(figures: &Table) -> String {
    format!("{}\n{}\n\n", style(one_line(&figures.title, 200)).bold().underlined(), grid(figures))
}

fn grid(figures: &Table) -> String {
    let header = figures.header.iter().map(|name| style(one_line(name, 60)).bold().to_string()).collect();
    let rows = figures.rows.iter().map(|row| row.texts().map(|text| one_line(text, 80)).collect());
    table(&[header].into_iter().chain(rows).collect::<Vec<Vec<String>>>())
}

/// The results by tag and by evaluator.
pub fn parts(summary: &Summary) -> String {
    breakdown::tables(summary).into_iter().map(|table| weakest(table, PARTS_SHOWN)).collect()
}

/// The first rows of a table, under a header that begins with its title.
pub(super) fn weakest(mut table: Table, rows: usize) -> String {
    let cut = if table.rows.len() > rows { format!(", {rows} of {}", table.rows.len()) } else { String::new() };
    table.rows.truncate(rows);
    table.header[0] = format!("{}{cut}", table.title);
    format!("{}\n\n", grid(&table))
}

pub fn comparisons(summary: &Summary) -> String {
    words::comparisons(summary).into_iter().map(|(title, compared)| comparison(&title, compared, 3) + "\n\n").collect()
}

/// Shows up to `shown` flips in each direction.
pub fn comparison(title: &str, comparison: &Comparison, shown: usize) -> String {
    let mut lines = format!("{}\n", style(one_line(title, 200)).bold().underlined());
    for (regressed, total) in [(true, comparison.pairs.regressed), (false, comparison.pairs.fixed)] {
        let label = if regressed { style("regressed").red() } else { style("fixed").green() };
        for flip in comparison.flips.iter().filter(|flip| flip.regressed == regressed).take(shown) {
            lines.push_str(&format!(
                "{label} {}  {}\n",
                one_line(&flip.input, 160),
                style(one_line(&flip.case_id, 60)).dim()
            ));
            let texts = [("expected", &flip.expected), ("before", &flip.a), ("after", &flip.b)];
            lines.extend(texts.into_iter().filter_map(|(name, text)| Some(field(name, &ends(text.as_deref()?)))));
            lines.push_str(&field("began at", &beginning(flip)));
        }
        if total > shown as u64 {
            lines.push_str(&format!("… and {} more {label}\n", text::grouped(total - shown as u64)));
        }
    }
    lines.extend(words::change_details(comparison).iter().map(|detail| format!("{}\n", one_line(detail, 500))));
    lines + &style(words::change(comparison)).bold().to_string()
}

/// The step at which a case flipped and, unless that is the answer shown already, what it gave on each side.
fn beginning(flip: &Flip) -> String {
    let phase = words::beginning(flip);
    if flip.step.is_none() || (&flip.step_a, &flip.step_b) == (&flip.a, &flip.b) {
        return phase;
    }
    let shown = |output: &Option<String>| {
        output.as_ref().map_or_else(|| "no such step".to_owned(), |it| one_line(&it.replace('\n', "; "), 120))
    };
    match [&flip.step_a, &flip.step_b].map(shown) {
        [before, after] if before == after => format!("{phase}: it starts alike, and differs further on"),
        [before, after] => format!("{phase}: {before} → {after}"),
    }
}

/// One case with nothing cut: each execution, its scores and its steps.
pub fn whole_case(summary: &Summary, results: &CaseResults) -> String {
    let whole = |name: &str, text: &str| {
        field(
            name,
            &text.lines().map(|line| line.replace(char::is_control, " ")).collect::<Vec<_>>().join("\n            "),
        )
    };
    let mut lines = whole("input", &results.case.question());
    lines.extend(results.case.expected.iter().map(|expected| whole("expected", expected)));
    let executions = results.variants.iter().flatten();
    for (row, (_, execution)) in results.rows(summary).zip(executions) {
        let repeat = if summary.repeats > 1 { format!(", repeat {}", row.repeat + 1) } else { String::new() };
        lines.push_str(&format!(
            "\n{} {}{repeat} · {} ms\n",
            badge(row.result),
            style(one_line(row.variant, 40)).bold(),
            row.latency_ms
        ));
        let talk = conversation::lines(&results.case, execution);
        lines.extend(talk.iter().map(|line| match line {
            Line::Said(role, text) => whole(conversation::speaker(*role), text),
            Line::File(name) => whole("attached", name),
            Line::Call(call) => {
                let result =
                    call.result.as_ref().map(|it| whole(if call.is_error { "  error" } else { "  result" }, it));
                whole("  call", &call.signature()) + &result.unwrap_or_default()
            }
            Line::Verdict(score) => {
                whole(score.result.name(), &words::score(score)) + &String::from_iter(mismatches(score))
            }
            Line::Ending(how) => whole("ending", how),
        }));
        lines.extend(row.output.filter(|_| talk.is_empty()).map(|output| whole("answer", output)));
        lines.extend(row.route.map(|route| whole("route", route)));
        lines.extend(row.sources.iter().map(|source| whole("source", &words::citation(source))));
        let is_shown =
            |score: &Score| talk.iter().any(|line| matches!(line, Line::Verdict(it) if std::ptr::eq(*it, score)));
        for score in row.scores {
            if !is_shown(score) {
                lines.push_str(&whole(score.result.name(), &words::score(score)));
                lines.extend(mismatches(score));
            }
            let samples = score.samples.iter().filter(|_| score.samples.len() > 1);
            lines.extend(samples.map(|sample| whole("", &format!("{}: {}", sample.result.name(), sample.reason))));
            lines.extend(score.log.iter().map(|log| whole("  log", log)));
            lines.extend(score.raw.iter().map(|raw| whole("raw reply", raw)));
        }
        for step in row.steps.iter().filter(|step| step.kind != SpanKind::Tool || step.error.is_some()) {
            lines.push_str(&whole("step", &format!("{} · {}", step.label(), words::step(step))));
            let texts = [
                ("in", Some(&step.input)),
                ("thought", step.thinking.as_ref()),
                ("log", step.log.as_ref()),
                ("out", step.output.as_ref()),
                ("error", step.error.as_ref()),
            ];
            lines.extend(texts.into_iter().filter_map(|(name, text)| Some(whole(&format!("  {name}"), text?))));
        }
    }
    lines.trim_end().to_owned()
}

pub fn table<Row: AsRef<[String]>>(rows: &[Row]) -> String {
    let width =
        |column| rows.iter().filter_map(|row| row.as_ref().get(column)).map(|it: &String| measure_text_width(it)).max();
    let widths: Vec<usize> = (0..).map_while(width).collect();
    let line = |row: &Row| {
        let cells: Vec<_> = row
            .as_ref()
            .iter()
            .zip(&widths)
            .map(|(cell, width)| pad_str(cell, *width, Alignment::Left, None))
            .collect();
        cells.join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

pub fn verdict_style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Passed => Style::new().green(),
        Verdict::Failed => Style::new().red(),
        Verdict::Undecided => Style::new().yellow(),
    }
}

pub fn short_id(id: &str) -> &str {
    id.get(..8).unwrap_or(id)
}

pub(super) fn badge(outcome: Outcome) -> String {
    let verdict = match outcome {
        Outcome::Pass => Verdict::Passed,
        Outcome::Fail => Verdict::Failed,
        Outcome::Error | Outcome::Unscored => Verdict::Undecided,
    };
    verdict_style(verdict).bold().apply_to(outcome.name().to_uppercase()).to_string()
}

pub(super) fn field(name: &str, text: &str) -> String {
    format!("  {} {text}\n", style(format!("{name:<9}")).dim())
}

/// A long text's start and end: an answer's conclusion is often in its last words.
pub(super) fn ends(text: &str) -> String {
    let line = one_line(text, usize::MAX);
    match line.char_indices().rev().nth(SHOWN_CHARACTERS / 3).filter(|_| line.chars().count() > SHOWN_CHARACTERS) {
        Some((tail, _)) => format!("{} {}", text::clip(&line, SHOWN_CHARACTERS * 2 / 3), &line[tail..]),
        None => line,
    }
}
