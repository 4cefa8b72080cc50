//! Reads the results in a JSON report that was kept.

use std::collections::HashMap;
use std::io::Read;

use evalgate_core::Problem;
use evalgate_core::breakdown::Scoring;
use evalgate_core::compare::{About, Side, SideCase, expected_mark};
use evalgate_core::report::Summary;
use evalgate_core::score::Outcome;
use evalgate_core::stored::FORMAT_VERSION;
use evalgate_core::summary::{Digest, Scored};
use serde::{Deserialize, Deserializer};

use super::shown::{Shown, Steps, start};
use super::{Results, Source};

/// One variant's cases.
#[derive(Default)]
pub(super) struct Kept {
    pub cases: Vec<SideCase>,
    /// By id, each case's place in `cases`, and its texts.
    pub by_id: HashMap<String, (usize, Shown)>,
}

impl Results {
    /// Reads what `--json` wrote, keeping only the start of each answer.
    pub fn of_report(json: impl Read) -> Result<Self, Problem> {
        let report: Report = serde_json::from_reader(json)
            .map_err(|error| Problem::new(format!("this is not a report from `evalgate run --json` ({error})")))?;
        if let Some(version) = report.format_version.filter(|version| *version > FORMAT_VERSION) {
            return Err(Problem::new(format!(
                "a newer Evalgate wrote this report, in format {version}; upgrade to read it"
            )));
        }
        let reducer = report.summary.reducer();
        let mut sides = Vec::new();
        let mut variants = Vec::new();
        for variant in &report.summary.variants {
            let rows: Vec<&Row> = report.results.iter().filter(|row| row.variant == variant.name).collect();
            let mut kept = Kept::default();
            for repeats in rows.chunk_by(|a, b| a.case_id == b.case_id) {
                let outcome = reducer.outcome(&repeats.iter().map(|row| row.result).collect::<Vec<_>>());
                let row = repeats.iter().find(|row| Some(row.result) == outcome).unwrap_or(&repeats[0]);
                let trail = row.steps.trail.clone();
                let means = Scoring::means(&repeats.iter().map(|row| row.digest()).collect::<Vec<_>>(), &reducer);
                let (id, tags) = (row.case_id.clone(), row.tags.clone());
                kept.cases.push(SideCase { id, expected: row.expected.mark, outcome, trail, tags, means });
                let texts = Shown {
                    input: row.input.start.clone().unwrap_or_default(),
                    expected: row.expected.start.clone(),
                    output: row.output.start.clone(),
                    steps: row.steps.clone(),
                    passages: Vec::new(),
                };
                kept.by_id.insert(row.case_id.clone(), (kept.cases.len() - 1, texts));
            }
            let run = report.summary.id.clone();
            let cost_usd = variant.usage.cost_usd;
            let latency_ms = variant.latency_ms;
            let about =
                About { run, variant: variant.name.clone(), cost_usd, latency_ms, partial: report.summary.partial };
            sides.push(Side { about, cases: kept.cases.len() as u64, stopped_early: report.summary.stopped_early });
            variants.push(kept);
        }
        let verdict = (!report.summary.ungated).then_some(report.summary.verdict);
        Ok(Self { sides, status: report.summary.status, verdict, source: Source::Kept(variants) })
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    /// A report of format 1 has none. What a comparison reads is the same in both formats.
    format_version: Option<u32>,
    #[serde(flatten)]
    summary: Summary,
    results: Vec<Row>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    variant: String,
    case_id: String,
    input: Abridged,
    expected: Abridged,
    output: Abridged,
    result: Outcome,
    #[serde(default)]
    steps: Steps,
    #[serde(default)]
    tags: Vec<String>,
    #[serde(default)]
    scores: Vec<RowScore>,
}

#[derive(Deserialize)]
struct RowScore {
    name: String,
    result: Outcome,
    score: Option<f64>,
}

impl Row {
    /// It has only what a mean needs.
    fn digest(&self) -> Digest {
        let scored = |it: &RowScore| Scored { name: it.name.clone(), turn: None, value: it.score, pass_chance: None };
        Digest {
            results: self.scores.iter().map(|score| score.result).collect(),
            scored: self.scores.iter().map(scored).collect(),
            ..Digest::default()
        }
    }
}

struct Abridged {
    start: Option<String>,
    mark: i64,
}

impl<'de> Deserialize<'de> for Abridged {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let whole = Option::<String>::deserialize(deserializer)?;
        Ok(Self { start: whole.as_deref().map(start), mark: expected_mark(whole.as_deref()) })
    }
}
