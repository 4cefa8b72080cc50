//! Compares runs, whether they are in the store or in a JSON report that was kept.

use std::collections::HashMap;
use std::io::Read;

use evalgate_core::compare::{About, Comparison, Side, SideCase, expected_mark};
use evalgate_core::execution::StepRecord;
use evalgate_core::report::{Status, Summary};
use evalgate_core::score::Outcome;
use evalgate_core::trail::{self, Mark, Phase};
use evalgate_core::{Problem, text};
use evalgate_store::{Result, Run, Store};
use serde::{Deserialize, Deserializer};

use crate::totals::Totals;

const SHOWN_CHARACTERS: usize = 1000;

/// The outcomes of a run's variants, and a way to the text behind them.
pub struct Results {
    pub sides: Vec<Side>,
    pub status: Status,
    texts: Texts,
}

enum Texts {
    Stored(Store, Box<Run>),
    /// For each variant, by case id.
    Kept(Vec<HashMap<String, Shown>>),
}

#[derive(Clone, Default)]
struct Shown {
    input: String,
    expected: Option<String>,
    output: Option<String>,
    steps: Steps,
}

/// The steps that a flip can begin at.
#[derive(Clone, Default)]
struct Steps {
    trail: Vec<Mark>,
    shown: Vec<ShownStep>,
}

#[derive(Clone)]
struct ShownStep {
    phase: Phase,
    label: String,
    output: String,
}

impl Steps {
    fn new(records: &[StepRecord]) -> Self {
        let shown = |(phase, step): (Phase, &StepRecord)| {
            let output = step.would_send.as_ref().map(ToString::to_string).or(step.output.clone()).unwrap_or_default();
            ShownStep { phase, label: step.label().to_owned(), output: start(&output) }
        };
        Self { trail: trail::of(records), shown: trail::telling(records).map(shown).collect() }
    }
}

impl<'de> Deserialize<'de> for Steps {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        Ok(Self::new(&Vec::deserialize(deserializer)?))
    }
}

impl Results {
    pub(crate) fn stored(store: &Store, run: Run, sides: Vec<Side>) -> Self {
        Self { sides, status: run.status, texts: Texts::Stored(store.clone(), Box::new(run)) }
    }

    pub async fn of_run(store: &Store, run: Run) -> Result<Self> {
        let sides = Totals::load(store, &run, true).await?.sides;
        Ok(Self::stored(store, run, sides))
    }

    /// Reads what `--json` wrote, keeping only the start of each answer.
    pub fn of_report(json: impl Read) -> std::result::Result<Self, Problem> {
        let report: Report = serde_json::from_reader(json)
            .map_err(|error| Problem::new(format!("this is not a report from `evalgate run --json` ({error})")))?;
        let reducer = report.summary.reducer();
        let (mut sides, mut texts) = (Vec::new(), Vec::new());
        for variant in &report.summary.variants {
            let rows: Vec<&Row> = report.results.iter().filter(|row| row.variant == variant.name).collect();
            let (mut cases, mut shown) = (Vec::new(), HashMap::new());
            for repeats in rows.chunk_by(|a, b| a.case_id == b.case_id) {
                let outcome = reducer.outcome(&repeats.iter().map(|row| row.result).collect::<Vec<_>>());
                let row = repeats.iter().find(|row| Some(row.result) == outcome).unwrap_or(&repeats[0]);
                let trail = row.steps.trail.clone();
                cases.push(SideCase { id: row.case_id.clone(), expected: row.expected.mark, outcome, trail });
                let texts = Shown {
                    input: row.input.start.clone().unwrap_or_default(),
                    expected: row.expected.start.clone(),
                    output: row.output.start.clone(),
                    steps: row.steps.clone(),
                };
                shown.insert(row.case_id.clone(), texts);
            }
            let (run, cost_usd, latency_ms) = (report.summary.id.clone(), variant.usage.cost_usd, variant.latency_ms);
            let about = About { run, variant: variant.name.clone(), cost_usd, latency_ms };
            sides.push(Side { about, cases, stopped_early: report.summary.stopped_early });
            texts.push(shown);
        }
        Ok(Self { sides, status: report.summary.status, texts: Texts::Kept(texts) })
    }

    /// The variant that stands for `name`: the one of that name, or else the only one.
    pub fn counterpart(&self, name: &str) -> Option<usize> {
        self.sides.iter().position(|side| side.about.variant == name).or((self.sides.len() == 1).then_some(0))
    }

    pub fn variant_names(&self) -> Vec<&str> {
        self.sides.iter().map(|side| side.about.variant.as_str()).collect()
    }

    async fn shown(&self, variant: usize, ids: &[&str]) -> Result<HashMap<String, Shown>> {
        let (store, run) = match &self.texts {
            Texts::Stored(store, run) => (store, run),
            Texts::Kept(kept) => {
                return Ok(ids
                    .iter()
                    .filter_map(|id| Some((id.to_string(), kept[variant].get(*id)?.clone())))
                    .collect());
            }
        };
        let mut shown = HashMap::new();
        for position in store.read().positions_of(run, ids).await? {
            let Some(results) = store.read().result(run, position).await? else { continue };
            let (case, telling) = (&results.case, results.telling(variant, &run.settings.reducer));
            let texts = Shown {
                input: start(&case.input),
                expected: case.expected.as_deref().map(start),
                output: telling.and_then(|execution| execution.output.as_deref()).map(start),
                steps: telling.map(|execution| Steps::new(&execution.steps)).unwrap_or_default(),
            };
            shown.insert(case.id.clone(), texts);
        }
        Ok(shown)
    }
}

/// Describes variant `b` against variant `a`.
pub async fn compare(a: (&Results, usize), b: (&Results, usize)) -> Result<Comparison> {
    let mut comparison = Comparison::new(&a.0.sides[a.1], &b.0.sides[b.1]);
    let ids: Vec<&str> = comparison.flips.iter().map(|flip| flip.case_id.as_str()).collect();
    let (mut before, mut after) = (a.0.shown(a.1, &ids).await?, b.0.shown(b.1, &ids).await?);
    for flip in &mut comparison.flips {
        let [then, now] = [&mut before, &mut after].map(|side| side.remove(&flip.case_id).unwrap_or_default());
        let (phase, place) = trail::parting(&then.steps.trail, &now.steps.trail);
        let [step_a, step_b] = [&then, &now].map(|side| side.steps.shown.get(place).filter(|it| it.phase == phase));
        flip.step = step_b.or(step_a).map(|step| step.label.clone());
        [flip.step_a, flip.step_b] = [step_a, step_b].map(|step| step.map(|step| step.output.clone()));
        (flip.input, flip.expected, flip.a, flip.b) = (now.input, now.expected, then.output, now.output);
    }
    Ok(comparison)
}

fn start(text: &str) -> String {
    text::clip(text, SHOWN_CHARACTERS).into_owned()
}

#[derive(Deserialize)]
struct Report {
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
}

struct Abridged {
    start: Option<String>,
    mark: i64,
}

impl<'de> Deserialize<'de> for Abridged {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        let whole = Option::<String>::deserialize(deserializer)?;
        Ok(Self { start: whole.as_deref().map(start), mark: expected_mark(whole.as_deref()) })
    }
}
