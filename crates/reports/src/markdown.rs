//! A summary that fits a pull request's comment.

use evalgate_core::compare::Comparison;
use evalgate_core::gate::Verdict;
use evalgate_core::report::{CaseResults, Summary};
use evalgate_core::score::Outcome;
use evalgate_core::text;

use crate::table::Table;
use crate::{Place, Report, breakdown, stage, words};

/// GitHub takes at most 65,536 characters in a comment.
const ROOM: usize = 55_000;
const ROWS_SHOWN: usize = 20;

pub(crate) struct Markdown {
    place: Place,
    written: usize,
    rows: usize,
    left_out: u64,
}

impl Markdown {
    pub fn new(place: Place) -> Self {
        Self { place, written: 0, rows: 0, left_out: 0 }
    }

    fn room(&self) -> usize {
        ROOM / self.place.count
    }
}

impl Report for Markdown {
    fn start(&mut self, summary: &Summary) -> String {
        let mark = match summary.verdict {
            _ if summary.is_finished_comparison() => "📊",
            Verdict::Passed => "✅",
            Verdict::Failed => "❌",
            Verdict::Undecided => "⚠️",
        };
        let mut page = format!("## {mark} {}: {}\n\n", words::headline(summary), plain(&summary.name));
        page.extend(words::reasons(summary).iter().map(|reason| format!("{}\n\n", plain(reason))));
        if !summary.ungated {
            page.push_str("| Variant | Result | Details | Gate |\n|---|---|---|---|\n");
        }
        for variant in words::gated_variants(summary) {
            let details = words::details(variant).join(" · ").replace('$', "\\$");
            page.push_str(&row(&[
                plain(&variant.name),
                words::pass_line(variant),
                details,
                variant.verdict.name().to_owned(),
            ]));
        }
        for variant in &summary.variants {
            let name = if summary.variants.len() > 1 { format!("{}: ", plain(&variant.name)) } else { String::new() };
            page.extend(words::reliability(variant).map(|chances| format!("\n{name}{chances}.\n")));
        }
        page.extend(summary.notes.iter().take(ROWS_SHOWN).map(|note| format!("\n> Note: {}\n", plain(note))));
        let mut weakest = breakdown::tables(summary);
        for table in weakest.iter_mut().filter(|table| table.rows.len() > ROWS_SHOWN) {
            table.title.push_str(&format!(": the weakest {ROWS_SHOWN} of {}", table.rows.len()));
            table.rows.truncate(ROWS_SHOWN);
        }
        for table in stage::tables(summary).into_iter().chain(weakest) {
            page.extend(Some(figures(&table)).filter(|table| page.len() + table.len() < self.room() / 2));
        }
        for (title, comparison) in words::comparisons(summary) {
            page.push_str(&format!("\n### {}\n\n{}\n\n", plain(&title), words::change(comparison)));
            page.extend(words::change_details(comparison).iter().map(|detail| format!("- {}\n", plain(detail))));
            page.extend(Some(flips(comparison)).filter(|table| page.len() + table.len() < self.room() / 2));
        }
        self.written = page.len();
        page
    }

    fn case(&mut self, summary: &Summary, results: &CaseResults) -> String {
        let mut table = String::new();
        for finding in words::findings(summary, results).filter(|finding| finding.outcome != Outcome::Pass) {
            if self.rows == ROWS_SHOWN || self.written + table.len() > self.room() {
                self.left_out += 1;
                continue;
            }
            if self.rows == 0 {
                table.push_str(
                    "\n### Not passed\n\n| Result | Input | Expected | Actual | Why |\n|---|---|---|---|---|\n",
                );
            }
            self.rows += 1;
            let variant =
                if summary.variants.len() > 1 { format!(" ({})", plain(finding.variant)) } else { String::new() };
            let why: Vec<String> = words::causes(finding.execution).into_iter().chain(finding.flaky).collect();
            table.push_str(&row(&[
                format!("{}{variant}", finding.outcome.name()),
                code(Some(&results.case.question())),
                code(results.case.expected.as_deref()),
                code(finding.execution.output.as_deref()),
                code(Some(&why.join("; "))),
            ]));
        }
        self.written += table.len();
        table
    }

    fn end(&mut self, summary: &Summary) -> String {
        let more =
            if self.left_out > 0 { format!("\nAnd {} more.\n", text::grouped(self.left_out)) } else { String::new() };
        let labels = words::labels(summary).map(|labels| format!(" · {}", plain(&labels))).unwrap_or_default();
        let gap = if self.place.is_last() { "" } else { "\n" };
        format!("{more}\nEvalgate run `{}`{labels}\n{gap}", summary.id)
    }
}

fn figures(table: &Table) -> String {
    let line = |cells: &mut dyn Iterator<Item = &str>| row(&cells.map(plain).collect::<Vec<_>>());
    let header = line(&mut table.header.iter().map(String::as_str));
    let rule = "|---".repeat(table.header.len());
    let rows: String = table.rows.iter().map(|row| line(&mut row.texts())).collect();
    format!("\n### {}\n\n{header}{rule}|\n{rows}", plain(&table.title))
}

fn flips(comparison: &Comparison) -> String {
    let rows = comparison.flips.iter().take(ROWS_SHOWN / 2).map(|flip| {
        let change = if flip.regressed { "Regressed" } else { "Fixed" };
        let [input, before, after] = [Some(&*flip.input), flip.a.as_deref(), flip.b.as_deref()].map(code);
        row(&[change.to_owned(), plain(&words::beginning(flip)), input, before, after])
    });
    let rows: String = rows.collect();
    if rows.is_empty() {
        rows
    } else {
        format!("\n| Change | Began at | Input | Before | After |\n|---|---|---|---|---|\n{rows}")
    }
}

fn row(cells: &[String]) -> String {
    format!("| {} |\n", cells.join(" | "))
}

/// In a code element, an answer mentions no one and links nowhere.
fn code(text: Option<&str>) -> String {
    text.filter(|text| !text::is_blank(text))
        .map(|text| format!("<code>{}</code>", escape(&text::one_line(text, 160))))
        .unwrap_or_default()
}

fn plain(text: &str) -> String {
    escape(&text::one_line(text, 400)).replace("&#64;", "&#64;&#8203;")
}

/// Character references stay text in Markdown, in its tables and in the HTML that it allows.
fn escape(text: &str) -> String {
    let escaped = |c: char| if "\\`*_[]<>|&~$#@!".contains(c) { format!("&#{};", u32::from(c)) } else { c.to_string() };
    text.chars().map(escaped).collect()
}
