//! Finds out whether a suite would catch a bad application, by grading answers that are surely bad.

mod bans;
mod decoys;

use serde::Serialize;
use utoipa::ToSchema;

pub use self::bans::{Bans, IdleBan, Sought};
pub use self::decoys::{Decoy, Donors, Surroundings};
use crate::evaluator::Evaluator;
use crate::gate::{Count, FullGate, Verdict};
use crate::rate::Rate;
use crate::reducer::Reducer;
use crate::score::Outcome;
use crate::summary::{Digest, Tally};

#[derive(Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChallengeReport {
    /// It is `failed` if a decoy passes the gate, and `undecided` if one might with a grader that worked.
    pub verdict: Verdict,
    pub decoys: Vec<DecoyResult>,
    /// Only a challenge with a stored run looks for these.
    pub idle_bans: Vec<IdleBan>,
    /// Some of the suite's cases were left out.
    pub partial: bool,
}

#[derive(Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct DecoyResult {
    pub name: Decoy,
    pub passed: u64,
    /// The cases for which it had an answer. The gate is held against these.
    pub total: u64,
    /// The cases that it passed.
    pub case_ids: Vec<String>,
    pub passes_gate: bool,
    /// The share that passed, of what the gate counts.
    pub percent: f64,
    pub unit: Count,
    /// The cases on which a grader was down, or gave no verdict.
    pub ungraded: u64,
    pub gaps: Vec<GapFound>,
    #[serde(skip)]
    is_open: bool,
}

#[derive(Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct GapFound {
    pub code: Gap,
    /// It says what check would close the gap.
    pub advice: &'static str,
    pub case_ids: Vec<String>,
}

/// Why a case lets a decoy pass.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum Gap {
    OnlyLimits,
    AnswerUnchecked,
    LenientJudge,
    AnswerInInput,
    LooseMatch,
    NumbersUnchecked,
    CallUnchecked,
}

impl Gap {
    /// Finds the gap from the evaluators that all passed the decoy.
    pub fn among<'a>(decoy: Decoy, evaluators: impl Iterator<Item = &'a Evaluator>) -> Self {
        let wanting: Vec<&Evaluator> = evaluators.filter(|it| !it.looks_for_absence() && !it.is_limit()).collect();
        if wanting.is_empty() {
            Self::OnlyLimits
        } else if wanting.iter().all(|it| it.reads_execution()) {
            Self::AnswerUnchecked
        } else if wanting.iter().any(|it| it.calls_a_model()) {
            Self::LenientJudge
        } else if decoy == Decoy::Echo {
            Self::AnswerInInput
        } else {
            Self::LooseMatch
        }
    }

    pub fn advice(self) -> &'static str {
        match self {
            Self::OnlyLimits => {
                "Every check is a ban or a limit. Add one for what the answer must say, such as `contains` with an \
                expected output."
            }
            Self::AnswerUnchecked => {
                "No check reads the answer, and none needs this case's own calls. Add `contains` or a `judge` for what \
                the user must be told, or `toolCalls` for a call that must be made."
            }
            Self::LenientJudge => {
                "A model accepted it. Have the rubric name what this case needs, as with `{{ expected }}`, or raise \
                the `threshold`."
            }
            Self::AnswerInInput => {
                "The input itself meets the checks. Expect words that the input does not have, or use `exact`."
            }
            Self::LooseMatch => {
                "The checks fit other answers too. Expect something that only the right answer says, or use `exact` \
                or `number`."
            }
            Self::NumbersUnchecked => {
                "Nothing checks the answer's numbers. Add `number`, or `contains` with the figure."
            }
            Self::CallUnchecked => "Nothing needs the last tool call. Add `toolCalls` with that call.",
        }
    }
}

/// What one decoy has scored so far.
pub struct DecoyTally {
    decoy: Decoy,
    tally: Tally,
    planned: (u64, u64),
    ungraded: u64,
    case_ids: Vec<String>,
    gaps: Vec<GapFound>,
}

impl DecoyTally {
    pub fn new(decoy: Decoy, gate: &FullGate) -> Self {
        let tally = Tally::of_stage(Reducer::default(), None).with_rules(gate.parts.clone());
        Self { decoy, tally, planned: (0, 0), ungraded: 0, case_ids: Vec::new(), gaps: Vec::new() }
    }

    pub fn decoy(&self) -> Decoy {
        self.decoy
    }

    pub fn add(&mut self, case: &crate::case::Case, digest: &Digest, gap: Gap, is_ungraded: bool) {
        self.tally.add_tagged(&case.id, &case.tags, std::slice::from_ref(digest));
        self.planned = (self.planned.0 + 1, self.planned.1 + digest.scores.total);
        self.ungraded += u64::from(is_ungraded);
        if digest.outcome != Outcome::Pass {
            return;
        }
        self.case_ids.push(case.id.clone());
        match self.gaps.iter_mut().find(|found| found.code == gap) {
            Some(found) => found.case_ids.push(case.id.clone()),
            None => self.gaps.push(GapFound { code: gap, advice: gap.advice(), case_ids: vec![case.id.clone()] }),
        }
    }

    /// A decoy has no baseline, and a rule on cases that it never answered cannot stop it.
    pub fn finish(self, gate: &FullGate) -> DecoyResult {
        let gate = gate.clone().comparing(false);
        let summary = self.tally.without_idle_rules().finish(String::new(), self.planned, &gate, None);
        let counted = gate.counts(summary.cases, summary.scores);
        DecoyResult {
            name: self.decoy,
            passed: summary.cases.passed,
            total: summary.cases.total,
            case_ids: self.case_ids,
            passes_gate: summary.verdict == Verdict::Passed,
            percent: Rate::new(counted.passed, counted.total).against(gate.threshold).rounded(1),
            unit: gate.count,
            ungraded: self.ungraded,
            gaps: self.gaps,
            is_open: summary.verdict == Verdict::Undecided && self.ungraded > 0,
        }
    }
}

impl ChallengeReport {
    pub fn new(decoys: Vec<DecoyResult>, idle_bans: Vec<IdleBan>, partial: bool) -> Self {
        let verdict = |decoy: &DecoyResult| match (decoy.passes_gate, decoy.is_open) {
            (true, _) => Verdict::Failed,
            (false, true) => Verdict::Undecided,
            (false, false) => Verdict::Passed,
        };
        Self { verdict: decoys.iter().map(verdict).max().unwrap_or(Verdict::Undecided), decoys, idle_bans, partial }
    }
}
