//! How likely a case is to pass every time, or at least once, in several tries.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Each list has an entry for k = 1, 2 and so on, up to the number of repeats. An Error counts as not passed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Reliability {
    /// The chance that all of k tries pass, which is also written pass^k.
    pub pass_all: Vec<f64>,
    /// The chance that at least one of k tries passes, which is also written pass@k.
    pub pass_any: Vec<f64>,
}

impl Reliability {
    /// `cases[c]` is how many cases passed exactly c of their repeats, so it has one entry more than there are repeats.
    pub(crate) fn new(cases: &[u64]) -> Self {
        let repeats = cases.len() - 1;
        let total: u64 = cases.iter().sum();
        let mean = |chance: &dyn Fn(usize) -> f64| {
            cases.iter().enumerate().map(|(passes, count)| *count as f64 * chance(passes)).sum::<f64>() / total as f64
        };
        // This is C(c, k) / C(n, k), as a product that cannot overflow.
        let all_among = |c: usize, k: usize| -> f64 {
            (0..k).map(|drawn| c.saturating_sub(drawn) as f64 / (repeats - drawn) as f64).product()
        };
        Self {
            pass_all: (1..=repeats).map(|k| mean(&|passes| all_among(passes, k))).collect(),
            pass_any: (1..=repeats).map(|k| mean(&|passes| 1.0 - all_among(repeats - passes, k))).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Reliability;

    #[test]
    fn one_case_that_always_passes_and_one_that_passes_half_the_time() {
        let expected = Reliability { pass_all: vec![0.75, 0.5], pass_any: vec![0.75, 1.0] };
        assert_eq!(Reliability::new(&[0, 1, 1]), expected);
    }
}
