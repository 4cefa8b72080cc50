//! The formulas behind intervals and comparisons. The unit is always the case.

use serde::{Deserialize, Serialize};
use statrs::distribution::{Binomial, DiscreteCDF};
use utoipa::ToSchema;

/// The 97.5% quantile of the normal distribution.
pub(crate) const Z: f64 = 1.959_963_984_540_054;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Interval {
    pub low: f64,
    pub high: f64,
    pub judge_noise: bool,
}

/// Wilson's 95% interval.
pub fn wilson(passed: u64, total: u64) -> Interval {
    if total == 0 {
        return Interval { low: 0.0, high: 1.0, judge_noise: false };
    }
    let n = total as f64;
    let rate = passed as f64 / total as f64;
    let shrink = 1.0 + Z * Z / n;
    let centre = (rate + Z * Z / (2.0 * n)) / shrink;
    let arm = Z * (rate * (1.0 - rate) / n + Z * Z / (4.0 * n * n)).sqrt() / shrink;
    let low = if passed == 0 { 0.0 } else { centre - arm };
    let high = if passed == total { 1.0 } else { centre + arm };
    Interval { low, high, judge_noise: false }
}

/// Wilson's interval, widened by `noise`: the sum of m(1 − m) over the cases, where m is a case's chance to pass
/// if it were judged again.
pub fn interval(passed: u64, total: u64, noise: f64) -> Interval {
    let plain = wilson(passed, total);
    if noise <= 0.0 || total == 0 {
        return plain;
    }
    let n = total as f64;
    let rate = passed as f64 / total as f64;
    let widen = |arm: f64| (arm * arm + Z * Z * noise / (n * n)).sqrt();
    let low = rate - widen(rate - plain.low);
    let high = rate + widen(plain.high - rate);
    Interval { low: low.max(0.0), high: high.min(1.0), judge_noise: true }
}

/// The chance that a majority of `samples` new verdicts would pass, given that `passing` did.
pub fn majority_chance(passing: u64, samples: u64) -> f64 {
    Binomial::new(passing as f64 / samples as f64, samples).map_or(0.0, |verdicts| verdicts.sf(samples / 2))
}

/// Holm's correction: the p-values of a family of tests, raised so that the chance of any false finding stays as stated.
pub fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..p_values.len()).collect();
    order.sort_by(|a, b| p_values[*a].total_cmp(&p_values[*b]));
    let mut corrected = vec![1.0; p_values.len()];
    let mut highest: f64 = 0.0;
    for (rank, index) in order.into_iter().enumerate() {
        highest = highest.max(p_values[index] * (p_values.len() - rank) as f64);
        corrected[index] = highest.min(1.0);
    }
    corrected
}

/// How the cases that two runs share came out.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Pairs {
    pub both_pass: u64,
    pub regressed: u64,
    pub fixed: u64,
    pub both_fail: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = RateDifference)]
pub struct Difference {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum Change {
    Better,
    Worse,
    Undecided,
}

impl Pairs {
    pub fn record(&mut self, passed_before: bool, passes_now: bool) {
        *match (passed_before, passes_now) {
            (true, true) => &mut self.both_pass,
            (true, false) => &mut self.regressed,
            (false, true) => &mut self.fixed,
            (false, false) => &mut self.both_fail,
        } += 1;
    }

    pub fn total(&self) -> u64 {
        self.both_pass + self.regressed + self.fixed + self.both_fail
    }

    /// McNemar's exact two-sided test.
    pub fn p_value(&self) -> f64 {
        let flips = Binomial::new(0.5, self.regressed + self.fixed);
        flips.map_or(1.0, |flips| (2.0 * flips.cdf(self.regressed.min(self.fixed))).min(1.0))
    }

    pub fn change(&self) -> Change {
        self.change_at(self.p_value())
    }

    pub(crate) fn change_at(&self, p_value: f64) -> Change {
        match (p_value < 0.05, self.fixed > self.regressed) {
            (true, true) => Change::Better,
            (true, false) => Change::Worse,
            (false, _) => Change::Undecided,
        }
    }

    /// The second run's rate less the first's, with Newcombe's paired 95% interval.
    pub fn difference(&self) -> Difference {
        let total = self.total();
        if total == 0 {
            return Difference { value: 0.0, low: -1.0, high: 1.0 };
        }
        let [a, b, c, d, n] = [self.both_pass, self.regressed, self.fixed, self.both_fail, total].map(|x| x as f64);
        let rate_a = (a + b) / n;
        let rate_b = (a + c) / n;
        let of_a = wilson(self.both_pass + self.regressed, total);
        let of_b = wilson(self.both_pass + self.fixed, total);
        let cross = a * d - b * c;
        let cross = if cross > 0.0 { (cross - n / 2.0).max(0.0) } else { cross };
        let root = ((a + b) * (c + d) * (a + c) * (b + d)).sqrt();
        let phi = if root > 0.0 { cross / root } else { 0.0 };
        let arm = |x: f64, y: f64| (x * x - 2.0 * phi * x * y + y * y).max(0.0).sqrt();
        let value = rate_b - rate_a;
        Difference {
            value,
            low: value - arm(rate_b - of_b.low, of_a.high - rate_a),
            high: value + arm(of_b.high - rate_b, rate_a - of_a.low),
        }
    }
}

/// Expected values were computed with SciPy and statsmodels.
#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[track_caller]
    fn check(actual: (f64, f64), expected: (f64, f64)) {
        assert!((actual.0 - expected.0).abs() < 1e-6 && (actual.1 - expected.1).abs() < 1e-6, "{actual:?}");
    }

    #[test]
    fn wilson_intervals() {
        for (passed, total, expected) in [
            (0, 1, (0.0, 0.793451)),
            (1, 1, (0.206549, 1.0)),
            (3, 3, (0.438503, 1.0)),
            (0, 10, (0.0, 0.277533)),
            (16, 20, (0.583983, 0.919342)),
            (30, 30, (0.886487, 1.0)),
            (81, 263, (0.255289, 0.36621)),
            (286, 1319, (0.195431, 0.239875)),
        ] {
            let interval = wilson(passed, total);
            check((interval.low, interval.high), expected);
        }
    }

    #[test]
    fn judge_noise_widens_the_interval() {
        for (samples, cases, expected) in [
            (3, vec![3, 3, 3], (0.438503, 1.0)),
            (3, vec![3, 2, 3], (0.369723, 1.0)),
            (2, vec![2, 1, 0, 2], (0.090745, 0.909255)),
            (5, vec![5, 4, 3, 2, 0, 5], (0.234795, 0.995338)),
        ] {
            let passed = cases.iter().filter(|passing| **passing * 2 > samples).count();
            let noise = cases.iter().map(|passing| majority_chance(*passing, samples)).map(|m| m * (1.0 - m)).sum();
            let interval = interval(passed as u64, cases.len() as u64, noise);
            check((interval.low, interval.high), expected);
            assert_eq!(interval.judge_noise, cases != [3, 3, 3]);
        }
    }

    #[test]
    fn paired_tests() {
        for ([both_pass, regressed, fixed, both_fail], p_value, expected) in [
            ([10, 0, 0, 0], 1.0, (-0.277533, 0.277533)),
            ([20, 6, 0, 4], 0.03125, (-0.35967, -0.039274)),
            ([20, 2, 0, 8], 0.5, (-0.18096, 0.046228)),
            ([20, 2, 12, 16], 0.012939453125, (0.056156, 0.329207)),
            ([306, 152, 209, 652], 0.003150656880360618, (0.015014, 0.071304)),
        ] {
            let pairs = Pairs { both_pass, regressed, fixed, both_fail };
            assert!((pairs.p_value() - p_value).abs() < 1e-10, "{}", pairs.p_value());
            check((pairs.difference().low, pairs.difference().high), expected);
        }
    }

    #[test]
    fn the_test_holds_for_very_many_flips() {
        let p_value = |regressed, fixed| Pairs { regressed, fixed, ..Pairs::default() }.p_value();
        assert!(p_value(250_000, 250_010) > 0.98);
        assert!((p_value(250_000, 251_388) - 0.05).abs() < 0.001);
    }

    #[test]
    fn an_unchanged_flaky_flow_is_rarely_called_worse() {
        const PAIRS_OF_RUNS: usize = 4000;
        let mut random = StdRng::seed_from_u64(7);
        for (cases, flaky) in [(30, 15), (100, 20), (300, 200)] {
            let chances: Vec<f64> =
                (0..cases).map(|case| if case < flaky { random.random_range(0.2..0.8) } else { 1.0 }).collect();
            let mut is_called_worse = || {
                let mut pairs = Pairs::default();
                for chance in &chances {
                    pairs.record(random.random_bool(*chance), random.random_bool(*chance));
                }
                pairs.change() == Change::Worse
            };
            let share = (0..PAIRS_OF_RUNS).filter(|_| is_called_worse()).count() as f64 / PAIRS_OF_RUNS as f64;
            println!("{cases} cases, {flaky} flaky: called worse in {:.2}%", share * 100.0);
            assert!(share > 0.0 && share <= 0.025, "{share}");
        }
    }
}
