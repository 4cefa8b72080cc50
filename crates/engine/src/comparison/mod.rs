//! Compares runs, whether they are in the store or in a JSON report that was kept. Stored runs are read a page at a
//! time, so memory grows only with the cases that differ.

mod kept;
mod shown;

use std::collections::HashMap;

use evalgate_core::breakdown::Scoring;
use evalgate_core::compare::{Comparison, Pairing, Side, SideCase};
use evalgate_core::gate::Verdict;
use evalgate_core::report::Status;
use evalgate_core::trail::Phase;
use evalgate_store::{CaseDigests, Result, Run, Store};

use self::kept::Kept;
use self::shown::{Shown, Steps, start};
use crate::totals::Totals;

/// A run's variants, and a way to their cases.
pub struct Results {
    pub sides: Vec<Side>,
    pub status: Status,
    /// It is absent for a run that has not been added up, or that had no gate.
    pub verdict: Option<Verdict>,
    source: Source,
}

enum Source {
    Stored(Store, Box<Run>),
    Kept(Vec<Kept>),
}

/// Results, and the index of one of their variants.
type Variant<'a> = (&'a Results, usize);

impl Results {
    pub(crate) fn stored(store: &Store, run: Run, sides: Vec<Side>) -> Self {
        let verdict = run.summary.as_ref().filter(|summary| !summary.ungated).map(|summary| summary.verdict);
        Self { sides, status: run.status, verdict, source: Source::Stored(store.clone(), Box::new(run)) }
    }

    pub async fn of_run(store: &Store, run: Run) -> Result<Self> {
        let sides = Totals::load(store, &run, None).await?.sides;
        Ok(Self::stored(store, run, sides))
    }

    /// The variant that stands for `name`: the one of that name, or else the only one.
    pub fn counterpart(&self, name: &str) -> Option<usize> {
        self.sides.iter().position(|side| side.about.variant == name).or((self.sides.len() == 1).then_some(0))
    }

    pub fn is_partial(&self) -> bool {
        self.sides.iter().any(|side| side.about.partial)
    }

    pub fn variant_names(&self) -> Vec<&str> {
        self.sides.iter().map(|side| side.about.variant.as_str()).collect()
    }

    /// The page of cases from `position` on, which it moves past them. None at the end.
    async fn page(&self, variant: usize, position: &mut u64) -> Result<Option<Vec<SideCase>>> {
        match &self.source {
            Source::Kept(kept) => {
                let cases: Vec<_> = kept[variant].cases.iter().skip(*position as usize).take(2048).cloned().collect();
                *position += cases.len() as u64;
                Ok(Some(cases).filter(|cases| !cases.is_empty()))
            }
            Source::Stored(store, run) => {
                let page = store.read().next_digests(run, position).await?;
                Ok(page.map(|page| page.iter().filter_map(|case| side_case(run, case, variant)).collect()))
            }
        }
    }

    /// The cases that have the ids of `others`, by id.
    async fn find(&self, variant: usize, others: &[SideCase]) -> Result<HashMap<String, SideCase>> {
        let ids: Vec<&str> = others.iter().map(|case| case.id.as_str()).collect();
        let found: Vec<SideCase> = match &self.source {
            Source::Kept(kept) => {
                let Kept { cases, by_id } = &kept[variant];
                ids.iter().filter_map(|id| Some(cases[by_id.get(*id)?.0].clone())).collect()
            }
            Source::Stored(store, run) => {
                let cases = store.read().digests_of(run, &ids).await?;
                cases.iter().filter_map(|case| side_case(run, case, variant)).collect()
            }
        };
        Ok(found.into_iter().map(|case| (case.id.clone(), case)).collect())
    }

    async fn shown(&self, variant: usize, ids: &[&str]) -> Result<HashMap<String, Shown>> {
        let (store, run) = match &self.source {
            Source::Stored(store, run) => (store, run),
            Source::Kept(kept) => {
                return Ok(ids
                    .iter()
                    .filter_map(|id| Some((id.to_string(), kept[variant].by_id.get(*id)?.1.clone())))
                    .collect());
            }
        };
        let mut shown = HashMap::new();
        for position in store.read().positions_of(run, ids).await? {
            let Some(results) = store.read().result(run, position).await? else { continue };
            let case = &results.case;
            let telling = results.representative(variant, &run.settings.reducer);
            let texts = Shown {
                input: start(if case.is_conversation() { case.opening() } else { &case.input }),
                expected: case.expected.as_deref().map(start),
                output: telling.and_then(|execution| execution.output.as_deref()).map(start),
                steps: telling.map(|execution| Steps::new(&execution.steps)).unwrap_or_default(),
                passages: telling.iter().flat_map(|it| &it.passages).map(|it| start(&it.with_heading())).collect(),
            };
            shown.insert(case.id.clone(), texts);
        }
        Ok(shown)
    }
}

/// A stage pairs only the cases that its accuracy is over.
pub(crate) fn is_paired(case: &CaseDigests) -> bool {
    case.variants.iter().flatten().filter_map(|digest| digest.reading.as_ref()).all(|reading| reading.is_scored)
}

pub(crate) fn side_case(run: &Run, case: &CaseDigests, variant: usize) -> Option<SideCase> {
    let repeats = case.variants.get(variant).filter(|_| is_paired(case))?;
    let outcome = run.settings.reducer.outcome(&repeats.iter().map(|digest| digest.outcome).collect::<Vec<_>>());
    let telling = repeats.iter().find(|digest| Some(digest.outcome) == outcome);
    let trail = telling.map(|digest| digest.trail.clone()).unwrap_or_default();
    let means = Scoring::means(repeats, &run.settings.reducer);
    Some(SideCase { id: case.id.clone(), expected: case.expected_mark, outcome, trail, tags: case.tags.clone(), means })
}

/// Describes variant `b` against variant `a`.
pub async fn compare(a: Variant<'_>, b: Variant<'_>) -> Result<Comparison> {
    explain(pair(a, b).await?, a, b).await
}

/// Like `compare`, without the text of flips.
pub(crate) async fn pair(a: Variant<'_>, b: Variant<'_>) -> Result<Comparison> {
    let mut pairing = Pairing::default();
    let mut position = 0;
    let mut shared = 0;
    while let Some(page) = b.0.page(b.1, &mut position).await? {
        let before = a.0.find(a.1, &page).await?;
        shared += before.len() as u64;
        page.iter().for_each(|now| pairing.add(before.get(&now.id), now));
    }
    position = 0;
    // What a partial run lacks was not removed from the suite.
    let is_partial = b.0.sides[b.1].about.partial;
    if is_partial && shared < a.0.sides[a.1].cases {
        pairing.note_removed();
    }
    while !is_partial && shared + (pairing.removed.len() as u64) < a.0.sides[a.1].cases {
        let Some(page) = a.0.page(a.1, &mut position).await? else { break };
        let after = b.0.find(b.1, &page).await?;
        pairing.removed.extend(page.into_iter().map(|case| case.id).filter(|id| !after.contains_key(id)));
    }
    Ok(pairing.finish(&a.0.sides[a.1], &b.0.sides[b.1]))
}

/// Gives the flips their text.
pub(crate) async fn explain(mut comparison: Comparison, a: Variant<'_>, b: Variant<'_>) -> Result<Comparison> {
    let ids: Vec<&str> = comparison.flips.iter().map(|flip| flip.case_id.as_str()).collect();
    let mut before = a.0.shown(a.1, &ids).await?;
    let mut after = b.0.shown(b.1, &ids).await?;
    for flip in &mut comparison.flips {
        let [then, now] = [&mut before, &mut after].map(|side| side.remove(&flip.case_id).unwrap_or_default());
        let [step_a, step_b] =
            [&then, &now].map(|side| side.steps.shown.get(flip.place?).filter(|step| step.phase == flip.began_at));
        flip.step = step_b.or(step_a).map(|step| step.label.clone());
        flip.turn = step_b.or(step_a).and_then(|step| step.turn);
        [flip.step_a, flip.step_b] = [step_a, step_b].map(|step| step.map(|step| step.output.clone()));
        // A search records only titles, which are the same where the text under them has changed.
        if flip.step_a == flip.step_b
            && matches!(flip.began_at, Phase::Retrieval | Phase::Rerank)
            && let Some((a, b)) = then.passages.into_iter().zip(now.passages).find(|(a, b)| a != b)
        {
            [flip.step_a, flip.step_b] = [Some(a), Some(b)];
        }
        flip.input = now.input;
        flip.expected = now.expected;
        flip.a = then.output;
        flip.b = now.output;
    }
    Ok(comparison)
}
