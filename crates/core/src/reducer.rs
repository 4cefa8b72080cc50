//! Turns the repeats of a case into one outcome.

use serde::{Deserialize, Serialize};

use crate::score::{Counts, Outcome};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Reducer {
    pub repeats: u32,
    /// The share of its repeats that a case must pass, above 0 and at most 1.
    pub case_threshold: f64,
}

impl Default for Reducer {
    fn default() -> Self {
        Self { repeats: 1, case_threshold: 1.0 }
    }
}

impl Reducer {
    pub const MAX_REPEATS: u32 = 100;

    /// `case_threshold` is a share, or a percentage.
    pub fn new(repeats: u32, case_threshold: Option<f64>) -> Result<Self, String> {
        if !(1..=Self::MAX_REPEATS).contains(&repeats) {
            return Err(format!("`repeats` must be from 1 to {}", Self::MAX_REPEATS));
        }
        match case_threshold.unwrap_or(1.0) {
            share if share > 0.0 && share <= 1.0 => Ok(Self { repeats, case_threshold: share }),
            // A small number is more likely a count of repeats, and as a percentage would pass nearly anything.
            percent if percent > f64::from(repeats.max(10)) && percent <= 100.0 => {
                Ok(Self { repeats, case_threshold: percent / 100.0 })
            }
            _ => Err(
                "`caseThreshold` must be a share above 0 and at most 1, such as 0.6 for two of three, or 0.8 for 80%"
                    .to_owned(),
            ),
        }
    }

    fn passes_needed(&self) -> u64 {
        // The allowance keeps 0.7 × 10 from rounding up to 8.
        ((f64::from(self.repeats) * self.case_threshold - 1e-9).ceil() as u64).max(1)
    }

    /// None while repeats are missing and could still matter. A case fails only if its Errors could not save it.
    pub fn outcome(&self, finished: &[Outcome]) -> Option<Outcome> {
        let counts: Counts = finished.iter().copied().collect();
        let repeats = u64::from(self.repeats);
        if repeats.saturating_sub(counts.failed) < self.passes_needed() {
            Some(Outcome::Fail)
        } else if counts.total < repeats {
            None
        } else if counts.passed >= self.passes_needed() {
            Some(Outcome::Pass)
        } else if finished.iter().all(|outcome| *outcome == Outcome::Unscored) {
            Some(Outcome::Unscored)
        } else {
            Some(Outcome::Error)
        }
    }

    /// The chance that enough repeats pass, given the chance of each.
    pub fn pass_chance(&self, chances: impl IntoIterator<Item = f64>) -> f64 {
        let mut by_passes = vec![1.0];
        for chance in chances {
            by_passes.push(0.0);
            for passes in (0..by_passes.len()).rev() {
                let one_fewer = passes.checked_sub(1).map_or(0.0, |fewer| by_passes[fewer]);
                by_passes[passes] = by_passes[passes] * (1.0 - chance) + one_fewer * chance;
            }
        }
        by_passes.iter().skip(self.passes_needed() as usize).sum()
    }
}

pub fn is_flaky(outcomes: &[Outcome]) -> bool {
    outcomes.windows(2).any(|pair| pair[0] != pair[1])
}

#[cfg(test)]
mod tests {
    use super::Outcome::{Error, Fail, Pass};
    use super::*;

    #[test]
    fn reduces_repeats() {
        let every = Reducer::new(3, None).unwrap();
        let most = Reducer::new(3, Some(60.0)).unwrap();
        for (outcomes, by_every, by_most) in [
            (vec![Pass, Pass, Pass], Some(Pass), Some(Pass)),
            (vec![Pass, Fail, Pass], Some(Fail), Some(Pass)),
            (vec![Pass, Error, Pass], Some(Error), Some(Pass)),
            (vec![Pass, Error, Fail], Some(Fail), Some(Error)),
            (vec![Pass, Pass], None, None),
            (vec![Fail], Some(Fail), None),
        ] {
            assert_eq!((every.outcome(&outcomes), most.outcome(&outcomes)), (by_every, by_most), "{outcomes:?}");
        }
        assert_eq!(Reducer::new(10, Some(0.7)).unwrap().passes_needed(), 7);
        assert_eq!(every.pass_chance([0.5, 0.5, 1.0]), 0.25);
        assert_eq!(most.pass_chance([0.5, 0.5, 1.0]), 0.75);
        assert!(Reducer::new(3, Some(0.0)).is_err() && Reducer::new(3, Some(2.0)).is_err());
    }
}
