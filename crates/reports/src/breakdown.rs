//! A run's results by tag and by evaluator, as tables with a column for each variant. The weakest row comes first.

use evalgate_core::breakdown::EvaluatorSummary;
use evalgate_core::mean::Mean;
use evalgate_core::rate::Rate;
use evalgate_core::report::{Summary, VariantSummary};
use evalgate_core::score::Counts;
use evalgate_core::stats::Interval;

use crate::table::{Cell, Row, Table};

/// A table that would only repeat the totals is left out.
pub fn tables(summary: &Summary) -> Vec<Table> {
    let has_several_evaluators = summary.variants.iter().any(|variant| variant.by_evaluator.len() > 1);
    let tags = table(summary, "By tag", "Tag", |variant| {
        variant.by_tag.iter().map(|it| (it.tag.as_str(), share(it.cases, it.interval))).collect()
    });
    let evaluators = table(summary, "By evaluator", "Evaluator", |variant| {
        variant.by_evaluator.iter().map(|it| (it.name.as_str(), share(it.cases, it.interval))).collect()
    });
    let means = table(summary, "Mean scores", "Evaluator", |variant| {
        variant.by_evaluator.iter().filter_map(|it| Some((it.name.as_str(), mean_cell(it)?))).collect()
    });
    let all = [Some(tags), has_several_evaluators.then_some(evaluators), Some(means)];
    all.into_iter().flatten().filter(|table| !table.rows.is_empty()).collect()
}

fn table(summary: &Summary, title: &str, subject: &str, cells: fn(&VariantSummary) -> Vec<(&str, Cell)>) -> Table {
    let mut rows: Vec<Row> = Vec::new();
    for (column, variant) in summary.variants.iter().enumerate() {
        for (label, cell) in cells(variant) {
            let place = rows.iter().position(|row| row.label == label).unwrap_or_else(|| {
                let cells = summary.variants.iter().map(|_| String::new().into()).collect();
                rows.push(Row { label: label.to_owned(), cells });
                rows.len() - 1
            });
            rows[place].cells[column] = cell;
        }
    }
    let lowest = |row: &Row| row.cells.iter().filter_map(|cell| cell.bar).fold(1.0, f64::min);
    rows.sort_by(|a, b| lowest(a).total_cmp(&lowest(b)));
    let names = summary.variants.iter().map(|variant| variant.name.clone());
    Table { title: format!("{title} (95% CI)"), header: [subject.to_owned()].into_iter().chain(names).collect(), rows }
}

/// `8/10 (49–94%)`
pub fn share(cases: Counts, interval: Option<Interval>) -> Cell {
    let range = interval.map(|it| format!(" ({})", Rate::range(Rate::of_share(it.low), Rate::of_share(it.high))));
    let bar = (cases.total > 0).then(|| cases.passed as f64 / cases.total as f64);
    Cell { text: format!("{}/{}{}", cases.passed, cases.total, range.unwrap_or_default()), bar }
}

fn mean_cell(evaluator: &EvaluatorSummary) -> Option<Cell> {
    let Mean { value, low, high, cases } = evaluator.mean?;
    let range = low.zip(high).map(|(low, high)| format!(" ({low:.2} to {high:.2})")).unwrap_or_default();
    let of_some = (cases < evaluator.cases.total).then(|| format!(", over {cases} of {}", evaluator.cases.total));
    // Rounding down never shows a mean at a threshold that it misses.
    let shown = (value * 1000.0 + 1e-9).floor() / 1000.0;
    let text = format!("{shown:.3}{range}{}", of_some.unwrap_or_default());
    Some(Cell { text, bar: (0.0..=1.0).contains(&value).then_some(value) })
}
