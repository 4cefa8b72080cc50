//! JUnit XML: a test for each case and variant, with failures and errors apart.

use evalgate_core::gate::Verdict;
use evalgate_core::report::{CaseResults, Summary};
use evalgate_core::score::{Counts, Outcome};
use evalgate_core::text;

use crate::{Place, Report, breakdown, words};

pub(crate) struct Junit {
    place: Place,
    /// The totals of the file, where it has several runs.
    of_all: Option<Counts>,
}

impl Junit {
    pub fn new(place: Place, runs: &[Summary]) -> Self {
        let mut of_all = Counts::default();
        runs.iter().for_each(|summary| of_all += tests(summary));
        Self { place, of_all: (place.count > 1).then_some(of_all) }
    }
}

/// CI systems refuse or choke on very large reports.
const SHOWN_CHARACTERS: usize = 4000;

impl Report for Junit {
    fn start(&mut self, summary: &Summary) -> String {
        let totals = attributes(&summary.name, tests(summary));
        let retried =
            Some(words::retried(summary)).filter(|count| *count > 0).map(|count| ("retried", count.to_string()));
        let reliability = summary
            .variants
            .iter()
            .filter_map(|it| Some(("reliability", format!("{}: {}", it.name, words::reliability(it)?))));
        let partial = summary.partial.then(|| ("partial", true.to_string()));
        let labels = summary.labels.iter().map(|(key, value)| ("label", format!("{key}={value}")));
        let notes = summary.notes.iter().map(|note| ("note", note.clone()));
        let properties: String = (partial.into_iter().chain(labels).chain(retried).chain(reliability).chain(notes))
            .chain(breakdown_properties(summary))
            .map(|(name, value)| format!("      <property name=\"{name}\" value=\"{}\"/>\n", xml(&value)))
            .collect();
        let properties = if properties.is_empty() {
            properties
        } else {
            format!("    <properties>\n{properties}    </properties>\n")
        };
        let of_all = self.of_all.map_or_else(|| totals.clone(), |counts| attributes("Evalgate", counts));
        let opening = format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {of_all}>\n");
        let opening = if self.place.is_first() { &opening } else { "" };
        format!("{opening}  <testsuite {totals} timestamp=\"{}\">\n{properties}", summary.created_date)
    }

    fn case(&mut self, summary: &Summary, results: &CaseResults) -> String {
        let question = results.case.question().into_owned();
        let name = format!("{}: {}", results.case.id, text::one_line(&question, 80));
        let tests = words::findings(summary, results).map(|finding| {
            let causes: Vec<String> = words::causes(finding.execution).into_iter().chain(finding.flaky).collect();
            let texts = [
                ("Input", Some(&question)),
                ("Expected", results.case.expected.as_ref()),
                ("Actual", finding.execution.output.as_ref()),
            ];
            let texts = texts
                .into_iter()
                .filter_map(|(label, text)| Some(format!("{label}: {}\n", text::clip(text?, SHOWN_CHARACTERS))));
            test(
                finding.variant,
                &name,
                finding.execution.latency_ms,
                finding.outcome,
                &causes,
                &texts.collect::<String>(),
            )
        });
        tests.collect()
    }

    fn end(&mut self, summary: &Summary) -> String {
        let gate =
            gate_outcome(summary).map(|outcome| test(&summary.name, "gate", 0, outcome, &words::reasons(summary), ""));
        let closing = if self.place.is_last() { "</testsuites>\n" } else { "" };
        format!("{}  </testsuite>\n{closing}", gate.unwrap_or_default())
    }
}

fn attributes(name: &str, Counts { passed, failed, errored, .. }: Counts) -> String {
    format!(r#"name="{}" tests="{}" failures="{failed}" errors="{errored}""#, xml(name), passed + failed + errored)
}

fn tests(summary: &Summary) -> Counts {
    let mut counts = settled(summary);
    gate_outcome(summary).into_iter().for_each(|outcome| counts.record(outcome));
    counts
}

fn breakdown_properties(summary: &Summary) -> Vec<(&'static str, String)> {
    let mut properties = Vec::new();
    for table in breakdown::tables(summary) {
        for row in &table.rows {
            let cells = table.header.iter().skip(1).zip(&row.cells);
            let line = |(variant, cell): (_, &crate::table::Cell)| {
                format!("{}, {variant}, {}: {}", table.title, row.label, cell.text)
            };
            properties.extend(cells.map(|cell| ("breakdown", line(cell))));
        }
    }
    properties
}

fn settled(summary: &Summary) -> Counts {
    let mut counts = Counts::default();
    for variant in &summary.variants {
        let excused = words::excused(summary, variant);
        counts +=
            Counts { total: variant.cases.total - excused, errored: variant.cases.errored - excused, ..variant.cases };
    }
    counts
}

/// A test for the gate itself, where the cases alone would look better than the run was.
fn gate_outcome(summary: &Summary) -> Option<Outcome> {
    let counts = settled(summary);
    let is_hidden = counts.pending() > 0 || counts.failed + counts.errored == 0;
    match summary.verdict {
        _ if summary.is_finished_comparison() => None,
        Verdict::Failed if is_hidden => Some(Outcome::Fail),
        Verdict::Undecided if is_hidden => Some(Outcome::Error),
        _ => None,
    }
}

fn test(class: &str, name: &str, ms: u64, outcome: Outcome, causes: &[String], body: &str) -> String {
    let head =
        format!(r#"    <testcase classname="{}" name="{}" time="{:.3}""#, xml(class), xml(name), ms as f64 / 1000.0);
    let tag = match outcome {
        Outcome::Pass => return format!("{head}/>\n"),
        Outcome::Fail => "failure",
        Outcome::Error | Outcome::Unscored => "error",
    };
    let message = text::one_line(&causes.join("; "), 500);
    let causes = causes.join("\n");
    format!(
        "{head}>\n      <{tag} message=\"{}\">{}{}</{tag}>\n    </testcase>\n",
        xml(&message),
        xml(body),
        xml(&causes)
    )
}

/// XML 1.0 cannot hold most control characters in any form.
fn xml(text: &str) -> String {
    let is_forbidden = |c: char| (c < ' ' && !matches!(c, '\t' | '\n' | '\r')) || matches!(c, '\u{fffe}' | '\u{ffff}');
    maud::html!((text.replace(is_forbidden, "\u{fffd}"))).into_string()
}
