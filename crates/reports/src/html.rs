//! One HTML file that needs nothing else, and runs no script.

use evalgate_core::case::Case;
use evalgate_core::compare::Comparison;
use evalgate_core::execution::Execution;
use evalgate_core::report::{CaseResults, Summary, VariantSummary};
use evalgate_core::score::{Outcome, Score};
use evalgate_core::{reducer, text};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::conversation::{self, Line};
use crate::table::Table;
use crate::{Place, Report, breakdown, stage, words};

pub(crate) struct Html {
    place: Place,
    /// The page's title, where it has several runs.
    title: Option<String>,
}

impl Html {
    pub fn new(place: Place, runs: &[Summary]) -> Self {
        let worst = runs.iter().max_by_key(|summary| (!summary.is_finished_comparison(), summary.verdict));
        let title =
            worst.filter(|_| place.count > 1).map(|it| format!("{}: {} suites", words::headline(it), place.count));
        Self { place, title }
    }
}

const SHOWN_CHARACTERS: usize = 8000;
const FILTERS: [(&str, &str); 5] =
    [("all", "All"), ("Fail", "Failures"), ("Error", "Errors"), ("different", "Different"), ("flaky", "Flaky")];

impl Report for Html {
    fn start(&mut self, summary: &Summary) -> String {
        let title = self.title.clone().unwrap_or_else(|| format!("{}: {}", words::headline(summary), summary.name));
        let opening = html! {
            (DOCTYPE) (PreEscaped("<html lang=\"en\">"))
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { (title) }
                style { (PreEscaped(include_str!("report.css"))) }
            }
            (PreEscaped("<body>"))
        };
        let head = html! {
            @if self.place.is_first() { (opening) }
            (PreEscaped("<article>"))
            header {
                h1 { (summary.name) " " span.chip.(summary.verdict.name()) { (words::headline(summary)) } }
                p.quiet { "Run " (summary.id) " · " (summary.created_date) " · " (words::threshold(summary)) }
                @if let Some(labels) = words::labels(summary) { p.quiet { (labels) } }
                @for reason in words::reasons(summary) { p { (reason) } }
                @for note in &summary.notes { p.quiet { (note) } }
            }
            section.cards { @for variant in words::gated_variants(summary) { (card(variant)) } }
            @for table in stage::tables(summary).into_iter().chain(breakdown::tables(summary)) { (figures(&table)) }
            @for (title, comparison) in words::comparisons(summary) { (compared(&title, comparison)) }
            nav aria-label="Filter" {
                @for (id, label) in FILTERS {
                    label { input type="radio" name={ "filter" (self.place.index) } value=(id) checked[id == "all"]; (label) }
                }
            }
            (PreEscaped("<table class=\"results\">"))
            thead { tr { th { "Input" } th { "Expected" } @for variant in &summary.variants { th { (variant.name) } } } }
        };
        head.into_string()
    }

    fn case(&mut self, summary: &Summary, results: &CaseResults) -> String {
        let outcomes: Vec<Outcome> = words::findings(summary, results).map(|finding| finding.outcome).collect();
        let has_error = results.variants.iter().flatten().any(|(_, execution)| execution.has_error());
        let is_flaky = |variant| results.is_flaky(variant);
        let row = html! {
            tr.Fail[outcomes.contains(&Outcome::Fail)]
                .Error[has_error || outcomes.contains(&Outcome::Unscored)]
                .different[reducer::is_flaky(&outcomes)]
                .flaky[(0..results.variants.len()).any(is_flaky)] {
                td { (block(&results.case.question())) small.quiet { (results.case.id) } }
                td { (block(results.case.expected.as_deref().unwrap_or_default())) }
                @for (variant, repeats) in results.variants.iter().enumerate() {
                    td {
                        @if repeats.is_empty() { span.quiet { "Not run" } }
                        @if is_flaky(variant) { span.chip.undecided { "Flaky" } }
                        @for (_, execution) in repeats { (answer(&results.case, execution)) }
                    }
                }
            }
        };
        row.into_string() + "\n"
    }

    fn end(&mut self, _: &Summary) -> String {
        format!("</table></article>{}\n", if self.place.is_last() { "</body></html>" } else { "" })
    }
}

fn card(variant: &VariantSummary) -> Markup {
    let share = |count: u64| format!("flex-grow: {count}");
    html! {
        div.card {
            h2 { (variant.name) " " span.chip.(variant.verdict.name()) { (words::verdict(variant.verdict)) } }
            p.figure { (words::pass_line(variant)) }
            div.bar aria-hidden="true" {
                span.Pass style=(share(variant.cases.passed)) {}
                span.Fail style=(share(variant.cases.failed)) {}
                span.Error style=(share(variant.cases.errored)) {}
                span style=(share(variant.cases.pending())) {}
            }
            p.quiet { (words::details(variant).join(" · ")) }
            @if let Some(chances) = words::reliability(variant) { p.quiet { (chances) } }
        }
    }
}

fn figures(table: &Table) -> Markup {
    html! {
        section.card {
            h2 { (table.title) }
            table.figures {
                thead { tr { @for name in &table.header { th scope="col" { (name) } } } }
                @for row in &table.rows {
                    tr {
                        th scope="row" { (row.label) }
                        @for cell in &row.cells {
                            td {
                                (cell.text)
                                @if let Some(share) = cell.bar {
                                    div.bar aria-hidden="true" { span style=(format!("width: {:.1}%", share * 100.0)) {} }
                                }
                            }
                        }
                    }
                }
            }
        }
    }
}

fn compared(title: &str, comparison: &Comparison) -> Markup {
    html! {
        section.card {
            h2 { (title) }
            p { (words::change(comparison)) }
            @for detail in words::change_details(comparison) { p.quiet { (detail) } }
            @if !comparison.flips.is_empty() {
                details open[comparison.flips.len() <= 5] {
                    summary { "Flipped cases" }
                    table {
                        thead { tr { th { "Input" } th { "Began at" } th { "Before" } th { "After" } } }
                        @for flip in &comparison.flips {
                            tr {
                                td { (block(&flip.input)) }
                                td { (words::beginning(flip)) }
                                @for (answer, passed) in [(&flip.a, flip.regressed), (&flip.b, !flip.regressed)] {
                                    td { div.answer { (chip(Outcome::of(passed))) (block(answer.as_deref().unwrap_or_default())) } }
                                }
                            }
                        }
                    }
                }
            }
        }
    }
}

fn answer(case: &Case, execution: &Execution) -> Markup {
    html! {
        div.answer {
            (chip(execution.outcome()))
            div {
                (block(execution.output.as_deref().unwrap_or_default()))
                @if execution.outcome() != Outcome::Pass { @for cause in words::causes(execution) { p.cause { (cause) } } }
                @for one in &execution.scores { (mismatches(one)) }
                (whole_conversation(&conversation::lines(case, execution)))
                @if let Some(route) = execution.route() { p.quiet { "Route: " (route.id) } }
                @for source in execution.sources() { p.quiet { "Source: " (words::citation(&source)) } }
                details {
                    summary.quiet { (execution.latency_ms) " ms" @if execution.is_cached() { " · cached" } " · scores and steps" }
                    @for one in &execution.scores { (score(one)) }
                    @for step in &execution.steps {
                        p { b { (step.label()) } " " span.quiet { (words::step(step)) } }
                        @if let Some(thinking) = &step.thinking { details { summary.quiet { "Thinking" } (block(thinking)) } }
                        @if let Some(log) = &step.log { details { summary.quiet { "Log" } (block(log)) } }
                        (block(step.output.as_deref().unwrap_or_default()))
                    }
                }
            }
        }
    }
}

fn whole_conversation(lines: &[Line<'_>]) -> Markup {
    html! {
        @if !lines.is_empty() {
            details.conversation {
                summary.quiet { "Conversation" }
                @for line in lines {
                    @match line {
                        Line::Said(role, text) => div.said.(conversation::speaker(*role)) { small.quiet { (conversation::speaker(*role)) } (block(text)) },
                        Line::File(name) => p.quiet { "Attached: " (name) },
                        Line::Call(call) => div.call {
                            code { (text::clip(&call.signature(), SHOWN_CHARACTERS)) }
                            @if let Some(result) = &call.result { div.quiet.cause[call.is_error] { (block(result)) } }
                        },
                        Line::Verdict(one) => p { (chip(one.result)) " " (words::score(one)) },
                        Line::Ending(how) => p.quiet { (how) },
                    }
                }
            }
        }
    }
}

fn mismatches(score: &Score) -> Markup {
    html! {
        @if !score.mismatches.is_empty() {
            table.mismatches {
                thead { tr { th { "Expected call" } th { "Actual call" } } }
                @for mismatch in &score.mismatches {
                    tr {
                        td { code { (mismatch.expected.as_deref().unwrap_or("none")) } }
                        td {
                            code { (mismatch.actual.as_deref().unwrap_or("none")) }
                            @if let Some(difference) = &mismatch.difference { p { mark { (difference) } } }
                        }
                    }
                }
            }
        }
    }
}

fn score(score: &Score) -> Markup {
    html! {
        p { (chip(score.result)) " " (words::score(score)) }
        @if score.samples.len() > 1 {
            ol { @for sample in &score.samples { li { (chip(sample.result)) " " @if let Some(score) = sample.score { (score) ": " } (sample.reason) } } }
        }
        @if let Some(log) = &score.log { details { summary.quiet { "Log" } (block(log)) } }
        @if let Some(raw) = &score.raw { p.quiet { "The grader's reply:" } (block(raw)) }
    }
}

fn chip(outcome: Outcome) -> Markup {
    html! { span.chip.(outcome.name()) { (outcome.name()) } }
}

fn block(text: &str) -> Markup {
    html! { div.text { (text::clip(text, SHOWN_CHARACTERS)) } }
}
