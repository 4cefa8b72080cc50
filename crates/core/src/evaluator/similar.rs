//! The `similar` evaluator: the cosine between two embeddings.

use super::operand::Operand;
use super::{Spec, Subject};
use crate::connection::ModelRef;
use crate::score::Score;

#[derive(Debug)]
pub struct Similar {
    pub model: ModelRef,
    value: Operand,
    threshold: f64,
}

impl Similar {
    pub(super) fn new(spec: &Spec) -> Result<Self, String> {
        let model = spec.need("model", &spec.model)?;
        let value = spec.value_or_expected()?.single()?;
        Ok(Self { model, value, threshold: spec.share_threshold(0.8)? })
    }

    /// The text that the answer should be like.
    pub fn reference(&self, subject: &Subject<'_>) -> Result<String, String> {
        self.value.render_one(subject.scope)
    }

    pub fn score(&self, answer: &[f32], reference: &[f32]) -> Score {
        let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| f64::from(*a) * f64::from(*b)).sum::<f64>();
        let cosine = dot(answer, reference) / (dot(answer, answer) * dot(reference, reference)).sqrt();
        if answer.len() != reference.len() || !cosine.is_finite() {
            return Score::error(format!("{} gave embeddings that cannot be compared.", self.model));
        }
        let message = format!("The similarity is {cosine:.3}; expected at least {}", self.threshold);
        Score { score: Some(cosine), ..Score::decided(cosine >= self.threshold, message) }
    }
}
