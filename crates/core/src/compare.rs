//! Compares two sets of results case by case. It always describes B against A.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::gate::Regression;
use crate::hash;
use crate::score::Outcome;
use crate::stats::{Change, Difference, Pairs};
use crate::trail::{self, Mark, Noise, Phase, Place};

/// One variant of one run.
#[derive(Debug, Clone, Default)]
pub struct Side {
    pub about: About,
    /// How many of its cases can be paired.
    pub cases: u64,
    /// This is as in `Summary`.
    pub stopped_early: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = ComparedSide)]
pub struct About {
    pub run: String,
    pub variant: String,
    pub cost_usd: Option<f64>,
    /// The mean of the answers.
    pub latency_ms: Option<f64>,
}

/// A case, reduced to what pairing needs.
#[derive(Debug, Clone)]
pub struct SideCase {
    pub id: String,
    /// From `expected_mark`.
    pub expected: i64,
    /// None if the case did not finish.
    pub outcome: Option<Outcome>,
    /// The trail is that of the first repeat that came out as the case did.
    pub trail: Vec<Mark>,
}

/// Stands for an expected output, so that a change to it can be seen without keeping its text.
pub fn expected_mark(expected: Option<&str>) -> i64 {
    hash::short(&expected.unwrap_or_default().trim().replace("\r\n", "\n")).cast_signed()
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Comparison {
    pub a: About,
    pub b: About,
    pub verdict: Change,
    /// This and `difference` are absent if a side stopped early, because the cases that it asked were picked for
    /// failing.
    pub p_value: Option<f64>,
    pub difference: Option<Difference>,
    pub pairs: Pairs,
    pub regressed: Vec<String>,
    pub fixed: Vec<String>,
    pub added: Vec<String>,
    pub removed: Vec<String>,
    /// These cases have another expected output.
    pub changed: Vec<String>,
    /// These cases have no Pass or Fail on one side or both.
    pub errored: Vec<String>,
    /// These two count the `errored` cases that passed in A, and those that failed there.
    pub errored_after_pass: u64,
    pub errored_after_fail: u64,
    #[serde(skip)]
    unknown: Unknown,
    /// All regressed and fixed cases by where they began, the group with the most regressions first.
    #[serde(default)]
    pub groups: Vec<Group>,
    /// The first cases of each group, with both answers.
    pub flips: Vec<Flip>,
}

/// Counts of the cases that are left out of the test, by what they could turn out to be.
#[derive(Debug, Clone, Copy, Default)]
struct Unknown {
    /// A has no verdict, and B has no Fail.
    may_be_fixed: u64,
    /// A has no verdict, and B has no Pass.
    may_have_regressed: u64,
    added_and_not_passed: u64,
    changed_and_not_passed: u64,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = FlippedCases)]
pub struct Group {
    pub began_at: Phase,
    pub regressed: Vec<String>,
    pub fixed: Vec<String>,
}

impl Group {
    pub fn cases(&self, regressed: bool) -> &[String] {
        if regressed { &self.regressed } else { &self.fixed }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Flip {
    #[schema(required)]
    pub case_id: String,
    #[schema(required)]
    pub regressed: bool,
    #[schema(required)]
    pub input: String,
    #[schema(required)]
    pub expected: Option<String>,
    #[schema(required)]
    pub a: Option<String>,
    #[schema(required)]
    pub b: Option<String>,
    #[schema(required)]
    pub began_at: Phase,
    /// That step's id or kind, and what it gave on each side that has it. None if the judge alone differs.
    #[schema(required)]
    pub step: Option<String>,
    #[schema(required)]
    pub step_a: Option<String>,
    #[schema(required)]
    pub step_b: Option<String>,
    /// In a conversation this is the turn of that step, counted from 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn: Option<u32>,
    /// That step's place among those that can be to blame.
    #[serde(skip)]
    pub place: Option<usize>,
}

/// Builds a comparison a case at a time, and keeps nothing of the cases that came out the same.
#[derive(Debug, Clone, Default)]
pub struct Pairing {
    pairs: Pairs,
    regressed: Vec<String>,
    fixed: Vec<String>,
    added: Vec<String>,
    pub removed: Vec<String>,
    changed: Vec<String>,
    errored: Vec<String>,
    errored_after_pass: u64,
    errored_after_fail: u64,
    unknown: Unknown,
    /// The steps at which each flipped case differs, by its id.
    differences: HashMap<String, Vec<Place>>,
    noise: Noise,
}

impl Pairing {
    /// Takes a case of B, and the one of A that has its id.
    pub fn add(&mut self, then: Option<&SideCase>, now: &SideCase) {
        // A case with no evaluator has no verdict to lose.
        let may_fail = u64::from(!matches!(now.outcome, Some(Outcome::Pass | Outcome::Unscored)));
        let Some(then) = then else {
            self.unknown.added_and_not_passed += may_fail;
            return self.added.push(now.id.clone());
        };
        if then.expected != now.expected {
            self.unknown.changed_and_not_passed += may_fail;
            return self.changed.push(now.id.clone());
        }
        match (then.outcome.filter(|it| it.is_decided()), now.outcome.filter(|it| it.is_decided())) {
            (Some(before), Some(after)) if before == after => {
                self.pairs.both_pass += u64::from(after == Outcome::Pass);
                self.pairs.both_fail += u64::from(after == Outcome::Fail);
                self.noise.add(&then.trail, &now.trail);
            }
            (Some(before), Some(_)) => {
                let flipped = if before == Outcome::Pass { &mut self.regressed } else { &mut self.fixed };
                flipped.push(now.id.clone());
                self.differences.insert(now.id.clone(), trail::differences(&then.trail, &now.trail));
            }
            (before, after) => {
                self.errored_after_pass += u64::from(before == Some(Outcome::Pass));
                self.errored_after_fail += u64::from(before == Some(Outcome::Fail));
                if before.is_none() && then.outcome != Some(Outcome::Unscored) {
                    self.unknown.may_be_fixed += u64::from(after != Some(Outcome::Fail));
                    self.unknown.may_have_regressed += may_fail;
                } else if before.is_none() {
                    self.unknown.changed_and_not_passed += may_fail;
                }
                self.errored.push(now.id.clone());
            }
        }
    }

    fn blame(&self, case_id: &str) -> Option<Place> {
        self.noise.blame(self.differences.get(case_id)?)
    }

    fn groups(&self) -> Vec<Group> {
        let mut groups = BTreeMap::<Phase, Group>::new();
        for (ids, is_regressed) in [(&self.regressed, true), (&self.fixed, false)] {
            for id in ids {
                let began_at = self.blame(id).map_or(Phase::Judge, |(phase, _)| phase);
                let group = groups.entry(began_at).or_insert_with(|| Group { began_at, ..Group::default() });
                let cases = if is_regressed { &mut group.regressed } else { &mut group.fixed };
                cases.push(id.clone());
            }
        }
        let mut groups: Vec<Group> = groups.into_values().collect();
        groups.sort_by_key(|group| Reverse((group.regressed.len(), group.fixed.len())));
        groups
    }

    /// The flips are listed without their text, which the caller fills in.
    pub fn finish(self, a: &Side, b: &Side) -> Comparison {
        let pairs = Pairs { regressed: self.regressed.len() as u64, fixed: self.fixed.len() as u64, ..self.pairs };
        let groups = self.groups();
        let flips = [true, false].into_iter().flat_map(|regressed| Comparison::first_flips(&groups, regressed));
        let flips =
            flips.map(|flip| Flip { place: self.blame(&flip.case_id).map(|(_, place)| place), ..flip }).collect();
        let is_fair = !a.stopped_early && !b.stopped_early;
        Comparison {
            a: a.about.clone(),
            b: b.about.clone(),
            verdict: if is_fair { pairs.change() } else { Change::Undecided },
            p_value: is_fair.then(|| pairs.p_value()),
            difference: is_fair.then(|| pairs.difference()),
            pairs,
            flips,
            groups,
            unknown: self.unknown,
            regressed: self.regressed,
            fixed: self.fixed,
            added: self.added,
            removed: self.removed,
            changed: self.changed,
            errored: self.errored,
            errored_after_pass: self.errored_after_pass,
            errored_after_fail: self.errored_after_fail,
        }
    }
}

impl Comparison {
    /// How many flips of each direction carry their answers.
    const FLIPS_SHOWN: usize = 100;

    fn first_flips(groups: &[Group], regressed: bool) -> impl Iterator<Item = Flip> {
        let share = Self::FLIPS_SHOWN / groups.iter().filter(|it| !it.cases(regressed).is_empty()).count().max(1);
        groups.iter().flat_map(move |group| {
            let flip =
                move |id: &String| Flip { case_id: id.clone(), regressed, began_at: group.began_at, ..Flip::default() };
            group.cases(regressed).iter().take(share).map(flip)
        })
    }

    pub fn regression(&self) -> Regression {
        // A case that was only added is no case of the baseline.
        let renamed = if self.removed.is_empty() { 0 } else { self.unknown.added_and_not_passed };
        Regression {
            pairs: self.pairs,
            unknown_after_pass: self.errored_after_pass,
            unknown_after_fail: self.errored_after_fail + self.unknown.may_be_fixed,
            unknown_before: self.unknown.may_have_regressed,
            unpaired: self.unknown.changed_and_not_passed + renamed,
        }
    }
}
