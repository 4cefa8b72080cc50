//! A share, and the one way to round it for a reader.

use std::fmt;

use crate::score::Counts;

/// Rounding never turns a miss into its threshold, nearly all into 100%, or nearly none into 0%.
///
/// ```
/// use evalgate_core::rate::Rate;
///
/// assert_eq!(Rate::new(1999, 2000).to_string(), "99.9%");
/// assert_eq!(Rate::new(8996, 10_000).against(90.0).to_string(), "89.9%");
/// ```
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Rate {
    percent: f64,
    threshold: f64,
}

impl Rate {
    /// The rate is 0 if `total` is.
    pub fn new(part: u64, total: u64) -> Self {
        Self { percent: 100.0 * part as f64 / total.max(1) as f64, threshold: 100.0 }
    }

    /// `share` runs from 0 to 1.
    pub fn of_share(share: f64) -> Self {
        Self { percent: 100.0 * share, threshold: 100.0 }
    }

    /// The share that passed, of those that have finished.
    pub fn of_finished(counts: Counts) -> Self {
        Self::new(counts.passed, counts.total - counts.pending())
    }

    /// Names the percentage that the reader will hold this rate to.
    pub fn against(self, threshold: f64) -> Self {
        Self { threshold, ..self }
    }

    /// The percentage with this many decimals.
    pub fn rounded(self, decimals: usize) -> f64 {
        let scale = 10_f64.powi(decimals as i32);
        let scaled = self.percent * scale;
        let nearest = scaled.round() / scale;
        if [self.threshold, 100.0].into_iter().any(|bar| self.percent < bar && bar <= nearest) {
            scaled.floor() / scale
        } else if nearest == 0.0 && self.percent > 0.0 && 1.0 / scale < self.threshold {
            1.0 / scale
        } else {
            nearest
        }
    }

    /// The rate in whole per cent, with words for what is too near to none or to all.
    pub fn coarse(self) -> String {
        match self.percent {
            nearly_none if nearly_none > 0.0 && nearly_none < 1.0 => "under 1%".to_owned(),
            nearly_all if nearly_all > 99.0 && nearly_all < 100.0 => "over 99%".to_owned(),
            _ => format!("{self:.0}"),
        }
    }

    /// The two ends of an interval, as in `44–100%`. They get decimals until they differ, as `100–100%` would claim
    /// certainty.
    pub fn range(low: Self, high: Self) -> String {
        let ends = |decimals: usize| [low, high].map(|end| format!("{:.decimals$}", end.percent));
        let [low, high] = (0..4).map(ends).find(|[low, high]| low != high).unwrap_or_else(|| ends(4));
        format!("{low}–{high}%")
    }
}

/// It shows up to one decimal, or exactly as many as the format's precision asks for.
impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match f.precision() {
            Some(decimals) => write!(f, "{:.decimals$}%", self.rounded(decimals)),
            None => write!(f, "{}%", self.rounded(1)),
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    #[test]
    fn a_miss_is_never_shown_at_its_threshold_and_a_pass_never_below_it() {
        let mut random = StdRng::seed_from_u64(1);
        for _ in 0..20_000 {
            let total = random.random_range(1..1_000_000_u64);
            let threshold = random.random_range(1..=100_u64);
            let needed = (total * threshold).div_ceil(100);
            let passed = (needed + random.random_range(0..3)).saturating_sub(2).min(total);
            let shown = Rate::new(passed, total).against(threshold as f64).rounded(random.random_range(0..3));
            assert_eq!(shown >= threshold as f64, passed >= needed, "{passed} of {total} at {threshold}: {shown}");
            assert_eq!(shown == 100.0, passed == total, "{passed} of {total}");
        }
    }

    #[test]
    fn it_is_written_with_the_decimals_that_it_needs() {
        let rates = [(2, 3), (1, 2), (1, 100_000), (0, 0)].map(|(part, total)| Rate::new(part, total).to_string());
        assert_eq!(rates, ["66.7%", "50%", "0.1%", "0%"]);
        assert_eq!(format!("{:.1}", Rate::of_share(0.5)), "50.0%");
    }
}
