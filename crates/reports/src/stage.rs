//! A stage run's figures as tables.

use std::collections::BTreeSet;

use evalgate_core::rate::Rate;
use evalgate_core::report::{Summary, VariantSummary};
use evalgate_core::stage::Metrics;
use evalgate_core::text::{count, grouped};

pub use crate::table::{Cell, Row, Table};
use crate::words;

const UNKNOWN: &str = "n/a";

/// None, unless it is a stage run.
pub fn tables(summary: &Summary) -> Vec<Table> {
    let Some(stage) = summary.stage else { return Vec::new() };
    let models: Vec<(&VariantSummary, &Metrics)> =
        summary.variants.iter().filter_map(|variant| Some((variant, variant.metrics.as_ref()?))).collect();
    let overview =
        Table { title: format!("The {} stage", stage.name()), header: header("", &models), rows: figures(&models) };
    let matrices = models.iter().map(|(variant, metrics)| confusion(&variant.name, metrics));
    [overview, thresholds(&models)].into_iter().chain(matrices).filter(|table| !table.rows.is_empty()).collect()
}

fn header(first: &str, models: &[(&VariantSummary, &Metrics)]) -> Vec<String> {
    [first.to_owned()].into_iter().chain(models.iter().map(|(variant, _)| variant.name.clone())).collect()
}

fn figures(models: &[(&VariantSummary, &Metrics)]) -> Vec<Row> {
    // A bar is full at `full`, or at the row's largest figure if that is more.
    let row = |label: &str, full: f64, figure: fn(&Metrics) -> Option<f64>, show: fn(f64, &Metrics) -> String| {
        let full = models.iter().filter_map(|(_, metrics)| figure(metrics)).fold(full, f64::max);
        let cells = models.iter().map(|(_, metrics)| Cell {
            text: figure(metrics).map_or_else(|| UNKNOWN.to_owned(), |figure| show(figure, metrics)),
            bar: figure(metrics).map(|figure| if full > 0.0 { figure / full } else { 0.0 }),
        });
        Row { label: label.to_owned(), cells: cells.collect() }
    };
    let if_known = |row: Row| row.cells.iter().any(|cell| cell.bar.is_some()).then_some(row);
    let against_first = models.iter().map(|(variant, _)| {
        let verdict = variant.against_first.as_ref().map(|comparison| words::change_verdict(comparison.verdict));
        verdict.unwrap_or_default().to_lowercase().into()
    });
    let rows = [
        Some(row("Accuracy", 1.0, |it| it.accuracy, accuracy)),
        if_known(row("Quality, by the judges", 1.0, |it| it.quality, |share, _| percent(share))),
        if_known(row("Hit rate", 1.0, |it| it.hit_rate, |share, _| percent(share))),
        if_known(row("Mean reciprocal rank", 1.0, |it| it.mean_reciprocal_rank, |mean, _| format!("{mean:.3}"))),
        Some(row("Mean cost", 0.0, |it| it.cost_usd, |cost, _| small_dollars(cost))),
        Some(row("Mean tokens", 0.0, |it| it.tokens, |tokens, _| grouped(tokens.round() as u64))),
        Some(row("Mean latency", 0.0, |it| it.latency_ms, latency)),
        Some(row("Autonomy", 1.0, |it| it.autonomy, |share, _| percent(share))),
        Some(row("Error rate", 1.0, |it| it.error_rate, |share, _| percent(share))),
        (models.len() > 1).then(|| Row { label: "Against the first".to_owned(), cells: against_first.collect() }),
    ];
    rows.into_iter().flatten().collect()
}

fn accuracy(share: f64, metrics: &Metrics) -> String {
    let interval = metrics.accuracy_interval.map(words::interval).unwrap_or_default();
    format!("{} of {}{interval}", percent(share), count(metrics.scored_cases, "case"))
}

fn latency(mean: f64, metrics: &Metrics) -> String {
    let [median, p95] = [metrics.latency_median_ms, metrics.latency_p95_ms].map(|ms| grouped(ms.unwrap_or(0)));
    format!("{} ms (median {median}, p95 {p95})", grouped(mean.round() as u64))
}

/// One answer often costs less than `words::dollars` shows.
fn small_dollars(amount: f64) -> String {
    if amount > 0.0 && amount < 0.01 { format!("${amount:.6}") } else { words::dollars(amount) }
}

fn percent(share: f64) -> String {
    Rate::of_share(share).coarse()
}

fn thresholds(models: &[(&VariantSummary, &Metrics)]) -> Table {
    let marks = models.iter().map(|(_, metrics)| &metrics.thresholds).max_by_key(|marks| marks.len());
    let rows = marks.into_iter().flatten().enumerate().map(|(index, mark)| {
        let cells = models.iter().map(|(_, metrics)| match metrics.thresholds.get(index) {
            Some(at) => {
                let precision = at.precision.map_or_else(|| UNKNOWN.to_owned(), percent);
                Cell { text: format!("{} / {precision}", percent(at.coverage)), bar: Some(at.coverage) }
            }
            None => UNKNOWN.to_owned().into(),
        });
        Row { label: format!("{:.2}", mark.threshold), cells: cells.collect() }
    });
    let mut rows: Vec<Row> = rows.collect();
    let origins = models.iter().map(|(_, metrics)| {
        metrics.confidence_from.iter().copied().map(words::origin).collect::<Vec<_>>().join(" and ").into()
    });
    if !rows.is_empty() {
        rows.push(Row { label: "Confidence from".to_owned(), cells: origins.collect() });
    }
    Table { title: "Coverage / precision at each threshold".to_owned(), header: header("Threshold", models), rows }
}

fn confusion(model: &str, metrics: &Metrics) -> Table {
    let cells = &metrics.confusion;
    let expected: BTreeSet<&String> = cells.iter().map(|cell| &cell.expected).collect();
    let routes: BTreeSet<&String> = cells.iter().flat_map(|cell| &cell.taken).chain(expected.clone()).collect();
    let broken = cells.iter().any(|cell| cell.taken.is_none()).then_some(None);
    let columns: Vec<Option<&String>> = routes.into_iter().map(Some).chain(broken).collect();
    let row = |expected: &String| {
        let count = |taken: &Option<&String>| {
            let cell = cells.iter().find(|cell| cell.expected == *expected && cell.taken.as_ref() == *taken);
            grouped(cell.map_or(0, |cell| cell.count)).into()
        };
        Row { label: expected.clone(), cells: columns.iter().map(count).collect() }
    };
    let taken = columns.iter().map(|taken| taken.map_or("(Error)", String::as_str).to_owned());
    Table {
        title: format!("Routes taken by {model}"),
        header: ["Expected".to_owned()].into_iter().chain(taken).collect(),
        rows: expected.into_iter().map(row).collect(),
    }
}
