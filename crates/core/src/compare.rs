//! Compares two sets of results case by case. It always describes B against A.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::gate::Regression;
use crate::hash;
use crate::score::Outcome;
use crate::stats::{Change, Difference, Pairs};

/// One variant of one run, reduced to what pairing needs.
#[derive(Debug, Clone, Default)]
pub struct Side {
    pub about: About,
    pub cases: Vec<SideCase>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct About {
    pub run: String,
    pub variant: String,
    pub cost_usd: Option<f64>,
    /// The mean of the answers.
    pub latency_ms: Option<f64>,
}

#[derive(Debug, Clone)]
pub struct SideCase {
    pub id: String,
    /// From `expected_mark`.
    pub expected: i64,
    /// None if the case did not finish.
    pub outcome: Option<Outcome>,
}

/// Stands for an expected output, so that a change to it can be seen without keeping its text.
pub fn expected_mark(expected: Option<&str>) -> i64 {
    hash::short(&expected.unwrap_or_default().trim().replace("\r\n", "\n")).cast_signed()
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Comparison {
    pub a: About,
    pub b: About,
    pub verdict: Change,
    pub p_value: f64,
    pub difference: Difference,
    pub pairs: Pairs,
    pub regressed: Vec<String>,
    pub fixed: Vec<String>,
    pub added: Vec<String>,
    pub removed: Vec<String>,
    /// With another expected output.
    pub changed: Vec<String>,
    /// With no Pass or Fail on one side or both.
    pub errored: Vec<String>,
    /// Of `errored`, how many passed in A, and how many failed there.
    pub errored_after_pass: u64,
    pub errored_after_fail: u64,
    /// The first regressed and fixed cases, with both answers.
    pub flips: Vec<Flip>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Flip {
    pub case_id: String,
    pub regressed: bool,
    pub input: String,
    pub expected: Option<String>,
    pub a: Option<String>,
    pub b: Option<String>,
}

impl Comparison {
    /// How many flips of each direction carry their answers.
    const FLIPS_SHOWN: usize = 100;

    /// The flips are listed without their text, which the caller fills in.
    pub fn new(a: &Side, b: &Side) -> Self {
        let mut before: HashMap<&str, &SideCase> = a.cases.iter().map(|case| (case.id.as_str(), case)).collect();
        let (mut pairs, mut errored_after_pass, mut errored_after_fail) = (Pairs::default(), 0, 0);
        let [mut regressed, mut fixed, mut added, mut changed, mut errored] = <[Vec<String>; 5]>::default();
        for now in &b.cases {
            match before.remove(now.id.as_str()).map(|then| (then.expected == now.expected, then.outcome, now.outcome))
            {
                None => added.push(now.id.clone()),
                Some((false, ..)) => changed.push(now.id.clone()),
                Some((_, Some(Outcome::Pass), Some(Outcome::Pass))) => pairs.both_pass += 1,
                Some((_, Some(Outcome::Fail), Some(Outcome::Fail))) => pairs.both_fail += 1,
                Some((_, Some(Outcome::Pass), Some(Outcome::Fail))) => regressed.push(now.id.clone()),
                Some((_, Some(Outcome::Fail), Some(Outcome::Pass))) => fixed.push(now.id.clone()),
                Some((_, then, _)) => {
                    errored_after_pass += u64::from(then == Some(Outcome::Pass));
                    errored_after_fail += u64::from(then == Some(Outcome::Fail));
                    errored.push(now.id.clone());
                }
            }
        }
        (pairs.regressed, pairs.fixed) = (regressed.len() as u64, fixed.len() as u64);
        let flips = [(&regressed, true), (&fixed, false)].into_iter().flat_map(|(ids, regressed)| {
            ids.iter().take(Self::FLIPS_SHOWN).map(move |id| Flip { case_id: id.clone(), regressed, ..Flip::default() })
        });
        Self {
            a: a.about.clone(),
            b: b.about.clone(),
            verdict: pairs.change(),
            p_value: pairs.p_value(),
            difference: pairs.difference(),
            pairs,
            flips: flips.collect(),
            removed: a.cases.iter().filter(|case| before.contains_key(&*case.id)).map(|case| case.id.clone()).collect(),
            regressed,
            fixed,
            added,
            changed,
            errored,
            errored_after_pass,
            errored_after_fail,
        }
    }

    pub fn regression(&self) -> Regression {
        Regression {
            pairs: self.pairs,
            unknown_after_pass: self.errored_after_pass,
            unknown_after_fail: self.errored_after_fail,
        }
    }
}
