//! Tokens and money. A figure that is not known stays unknown, and so does any sum that includes it.

use std::iter::Sum;
use std::ops::{Add, AddAssign};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Usage {
    /// The count includes cached input tokens.
    #[schema(required)]
    pub input_tokens: Option<u64>,
    /// The count includes thinking tokens.
    #[schema(required)]
    pub output_tokens: Option<u64>,
    #[schema(required)]
    pub cost_usd: Option<f64>,
    /// This counts the replies of models, also those from Evalgate's cache.
    #[schema(required)]
    pub calls: u64,
    #[schema(required)]
    pub cached_calls: u64,
}

impl Usage {
    /// What a reply from Evalgate's cache spends.
    pub const CACHED: Usage =
        Usage { input_tokens: Some(0), output_tokens: Some(0), cost_usd: Some(0.0), calls: 1, cached_calls: 1 };

    pub fn is_empty(&self) -> bool {
        self.calls == 0
    }

    pub fn total_tokens(&self) -> Option<u64> {
        Some(self.input_tokens?.saturating_add(self.output_tokens?))
    }
}

impl Add for Usage {
    type Output = Usage;

    fn add(self, other: Usage) -> Usage {
        if self.is_empty() || other.is_empty() {
            return if self.is_empty() { other } else { self };
        }
        let tokens = |a: Option<u64>, b: Option<u64>| Some(a?.saturating_add(b?));
        Usage {
            input_tokens: tokens(self.input_tokens, other.input_tokens),
            output_tokens: tokens(self.output_tokens, other.output_tokens),
            cost_usd: self.cost_usd.zip(other.cost_usd).map(|(a, b)| a + b),
            calls: self.calls + other.calls,
            cached_calls: self.cached_calls + other.cached_calls,
        }
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Usage) {
        *self = *self + other;
    }
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Usage>>(parts: I) -> Usage {
        parts.fold(Usage::default(), Add::add)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_part_makes_the_sum_unknown() {
        let priced = Usage { input_tokens: Some(3), cost_usd: Some(0.5), calls: 1, ..Usage::default() };
        let unpriced = Usage { cost_usd: None, ..priced };
        assert_eq!(Usage::default() + priced, priced);
        assert_eq!((priced + Usage::CACHED).cost_usd, Some(0.5));
        assert_eq!((priced + unpriced).cost_usd, None);
        assert_eq!((priced + unpriced).input_tokens, Some(6));
    }
}
