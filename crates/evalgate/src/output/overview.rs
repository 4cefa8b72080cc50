//! A run of many variants on one screen: a table first, then a few failures.

use console::style;
use evalgate_core::compare::Comparison;
use evalgate_core::report::{CaseResults, Summary, VariantSummary};
use evalgate_core::score::Outcome;
use evalgate_core::text::{count, grouped, one_line};
use evalgate_reports::table::Table;
use evalgate_reports::{breakdown, words};

use super::terminal::{badge, field, table, verdict_line, verdict_style, weakest};

const FEWEST_VARIANTS: usize = 3;
/// So much of a line is left beside the labels of a table.
const CELL_CHARACTERS: usize = 90;
const CASES_SHOWN: usize = 3;
const LINES_SHOWN: usize = 3;
const LINE_CHARACTERS: usize = 100;

/// A stage has tables of its own.
pub fn suits(summary: &Summary) -> bool {
    summary.variants.len() >= FEWEST_VARIANTS && summary.stage.is_none()
}

/// The first cases that did not pass. Each is shown once, with the first variant that failed it.
#[derive(Default)]
pub struct Overview {
    blocks: Vec<String>,
}

impl Overview {
    pub fn is_full(&self) -> bool {
        self.blocks.len() == CASES_SHOWN
    }

    pub fn add(&mut self, summary: &Summary, results: &CaseResults) {
        let findings: Vec<_> = words::findings(summary, results).filter(|it| it.outcome != Outcome::Pass).collect();
        let Some(first) = findings.first().filter(|_| !self.is_full()) else { return };
        let numbers: Vec<String> = findings.iter().map(|finding| number_of(summary, finding.variant)).collect();
        let about = format!("{} · {}", one_line(&results.case.id, 24), numbers.join(" "));
        let question = style(one_line(&results.case.question(), 60)).bold();
        let mut block = format!("{} {question}  {}\n", badge(first.outcome), style(about).dim());
        let answer = first.execution.output.as_deref().map(|output| one_line(output, LINE_CHARACTERS));
        block.extend(answer.map(|answer| field(&format!("{} said", numbers[0]), &answer)));
        block.push_str(&field("why", &one_line(&words::causes(first.execution).join("; "), LINE_CHARACTERS)));
        self.blocks.push(block);
    }

    pub fn finish(self, summary: &Summary, advice: &str) -> String {
        let numbers = || (1..=summary.variants.len()).map(|number| format!("#{number}"));
        let parts = breakdown::tables(summary).into_iter().flat_map(|mut table| {
            table.header.splice(1.., numbers());
            in_bands(&table).into_iter().map(|band| weakest(band, LINES_SHOWN))
        });
        let worse = summary.variants.iter().zip(numbers()).filter_map(|(variant, number)| {
            let tags = &comparison(variant)?.worse_tags;
            (!tags.is_empty())
                .then(|| format!("{number} got worse on the tags {}.\n", one_line(&tags.join(", "), LINE_CHARACTERS)))
        });
        let worse: String = worse.take(LINES_SHOWN).collect();
        let mut text = format!("{}\n{worse}\n{}", variants(summary), String::from_iter(parts));
        if !self.blocks.is_empty() {
            text.push_str(&format!("{}{}\n\n", self.blocks.concat(), style(advice).dim()));
        }
        let of_variants = summary.variants.iter().zip(numbers());
        let reasons =
            of_variants.filter_map(|(variant, number)| Some(format!("{number}: {}", variant.reasons.first()?)));
        let reasons: Vec<String> = summary.stop_reason.iter().cloned().chain(reasons).collect();
        text.push_str(&verdict_line(summary));
        text.extend(reasons.iter().take(LINES_SHOWN).map(|reason| format!("\n  {}", one_line(reason, 1000))));
        let more = reasons.len().saturating_sub(LINES_SHOWN) as u64;
        text + &if more > 0 { format!("\n  … and {}.", count(more, "more variant")) } else { String::new() }
    }
}

/// A table that is too wide for the screen becomes several, each with some of the variants.
fn in_bands(table: &Table) -> Vec<Table> {
    let widest = table.rows.iter().flat_map(|row| &row.cells).map(|cell| cell.text.chars().count()).max().unwrap_or(0);
    let variants = table.header.len() - 1;
    let bands = variants.div_ceil((CELL_CHARACTERS / (widest + 2)).max(1));
    let size = variants.div_ceil(bands);
    let band = |first: usize| {
        let (mut band, past) = (table.clone(), variants.min(first + size));
        band.header.splice(1.., table.header[first + 1..=past].iter().cloned());
        band.rows.iter_mut().for_each(|row| row.cells = row.cells[first..past].to_vec());
        band
    };
    (0..variants).step_by(size).map(band).collect()
}

fn number_of(summary: &Summary, variant: &str) -> String {
    format!("#{}", summary.variants.iter().position(|it| it.name == variant).map_or(0, |index| index + 1))
}

fn comparison(variant: &VariantSummary) -> Option<&Comparison> {
    variant.baseline.as_ref().or(variant.against_first.as_ref())
}

fn variants(summary: &Summary) -> String {
    let has_baseline = summary.variants.iter().any(|variant| variant.baseline.is_some());
    let against = if has_baseline { "Against the baseline" } else { "Against #1" };
    let header = ["", "Variant", "Passed (95% CI)", "Errors", against, "Latency", "Cost", "Gate"];
    let rows = summary.variants.iter().zip(1..).map(|(variant, number): (_, u32)| {
        let change = comparison(variant).map(|it| {
            format!(
                "{} (+{} −{})",
                words::change_verdict(it.verdict).to_lowercase(),
                it.pairs.fixed,
                it.pairs.regressed
            )
        });
        [
            format!("#{number}"),
            one_line(&variant.name, 40),
            breakdown::share(variant.cases, variant.interval).text,
            grouped(variant.cases.errored),
            change.unwrap_or_default(),
            variant.latency_ms.map(|ms| format!("{ms:.0} ms")).unwrap_or_default(),
            variant.usage.cost_usd.map_or_else(|| "n/a".to_owned(), words::dollars),
            verdict_style(variant.verdict).apply_to(variant.verdict.name()).to_string(),
        ]
    });
    table(&Vec::from_iter([header.map(|name| style(name).bold().to_string())].into_iter().chain(rows)))
}
