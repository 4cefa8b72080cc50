//! The mean of a sample, with Student's t interval.

use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, StudentsT};
use utoipa::ToSchema;

/// The interval is at 95%. One value has none.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Mean {
    pub value: f64,
    #[schema(required)]
    pub low: Option<f64>,
    #[schema(required)]
    pub high: Option<f64>,
    /// How many cases it is over.
    pub cases: u64,
}

/// Takes values one at a time, by Welford's method, and keeps none of them.
#[derive(Debug, Clone, Copy, Default)]
pub struct Moments {
    count: u64,
    mean: f64,
    squared_deviations: f64,
}

impl Moments {
    pub fn add(&mut self, value: f64) {
        self.count += 1;
        let step = value - self.mean;
        self.mean += step / self.count as f64;
        self.squared_deviations += step * (value - self.mean);
    }

    /// It is `None` for no values, and for values so huge that their mean overflows.
    pub fn mean(&self) -> Option<Mean> {
        let n = self.count as f64;
        let standard_error = (self.squared_deviations / (n - 1.0) / n).sqrt();
        let arm = StudentsT::new(0.0, 1.0, n - 1.0).ok().map(|t| t.inverse_cdf(0.975) * standard_error);
        let arm = arm.filter(|arm| arm.is_finite());
        (self.count > 0 && self.mean.is_finite()).then(|| Mean {
            value: self.mean,
            low: arm.map(|arm| self.mean - arm),
            high: arm.map(|arm| self.mean + arm),
            cases: self.count,
        })
    }
}

impl FromIterator<f64> for Moments {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let mut moments = Self::default();
        values.into_iter().for_each(|value| moments.add(value));
        moments
    }
}
