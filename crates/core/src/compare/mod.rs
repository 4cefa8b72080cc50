//! Compares two sets of results case by case. It always describes B against A.

mod parts;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use self::parts::PartPairing;
pub use self::parts::{MeanChange, TagChange};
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
    /// Filters left some of the suite's cases out of the run.
    #[serde(default, skip_serializing_if = "crate::text::is_false")]
    pub partial: bool,
}

/// A case, reduced to what pairing needs.
#[derive(Debug, Clone, Default)]
pub struct SideCase {
    pub id: String,
    /// From `expected_mark`.
    pub expected: i64,
    /// None if the case did not finish.
    pub outcome: Option<Outcome>,
    /// The trail is that of the first repeat that came out as the case did.
    pub trail: Vec<Mark>,
    pub tags: Vec<String>,
    /// Each evaluator that gave the case a number has its mean over the repeats.
    pub means: Vec<(String, f64)>,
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
    /// This and the next two are empty if a side stopped early.
    #[serde(default)]
    #[schema(required)]
    pub by_tag: Vec<TagChange>,
    /// The tags of `byTag` whose verdict is `worse`.
    #[serde(default)]
    #[schema(required)]
    pub worse_tags: Vec<String>,
    #[serde(default)]
    #[schema(required)]
    pub means: Vec<MeanChange>,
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
    /// A has cases that B lacks. They are not listed where B is partial.
    has_removed: bool,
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
    parts: PartPairing,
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
        self.parts.add_scores(then, now);
        let outcomes = (then.outcome.filter(|it| it.is_decided()), now.outcome.filter(|it| it.is_decided()));
        if let (Some(before), Some(after)) = outcomes {
            self.pairs.record(before == Outcome::Pass, after == Outcome::Pass);
            self.parts.add_outcomes(now, before == Outcome::Pass, after == Outcome::Pass);
        }
        match outcomes {
            (Some(before), Some(after)) if before == after => self.noise.add(&then.trail, &now.trail),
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

    /// Counts a case that neither side was asked, and does not list it. A run that stops early can have a million.
    pub fn add_unreached(&mut self, then: &SideCase, now: &SideCase) {
        self.add(Some(then), now);
        self.errored.pop_if(|id| *id == now.id);
    }

    /// Records that A has cases which B lacks, without listing them.
    pub fn note_removed(&mut self) {
        self.unknown.has_removed = true;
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
        let pairs = self.pairs;
        let groups = self.groups();
        let flips = [true, false].into_iter().flat_map(|regressed| Comparison::first_flips(&groups, regressed));
        let flips =
            flips.map(|flip| Flip { place: self.blame(&flip.case_id).map(|(_, place)| place), ..flip }).collect();
        let is_fair = !a.stopped_early && !b.stopped_early;
        let (by_tag, means) = if is_fair { (self.parts.tags(), self.parts.means()) } else { Default::default() };
        Comparison {
            worse_tags: by_tag.iter().filter(|it| it.verdict == Change::Worse).map(|it| it.tag.clone()).collect(),
            by_tag,
            means,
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
        let renamed =
            if self.removed.is_empty() && !self.unknown.has_removed { 0 } else { self.unknown.added_and_not_passed };
        Regression {
            pairs: self.pairs,
            unknown_after_pass: self.errored_after_pass,
            unknown_after_fail: self.errored_after_fail + self.unknown.may_be_fixed,
            unknown_before: self.unknown.may_have_regressed,
            unpaired: self.unknown.changed_and_not_passed + renamed,
        }
    }
}
