//! The `number` rule.

use super::finding::{Aim, Finding};
use super::operand::Operand;
use super::rule::{Look, Reads};
use super::{Spec, Subject};
use crate::number::Number;
use crate::text;

#[derive(Debug)]
pub(super) struct NumberRule {
    value: Operand,
    tolerance: f64,
    aim: Aim,
}

impl NumberRule {
    pub fn new(spec: &Spec, aim: Aim) -> Result<Self, String> {
        let tolerance = spec.tolerance.unwrap_or(0.0);
        if tolerance < 0.0 {
            return Err("`tolerance` cannot be negative".to_owned());
        }
        Ok(Self { value: spec.value_or_expected()?.single()?, tolerance, aim })
    }
}

impl Look for NumberRule {
    fn look(&self, subject: &Subject<'_>) -> Result<Finding, String> {
        let value = self.value.render_one(subject.scope)?;
        let wanted =
            Number::last_in(&value).ok_or_else(|| format!("There is no number in \"{}\".", text::clip(&value, 80)))?;
        let expected = text::clip(&wanted.written, 40);
        let Some(found) = Number::last_in(subject.answer) else {
            return Ok(Finding::unreadable(self.aim, format!("The answer has no number; expected {expected}")));
        };
        let message = format!("The last number is {}; expected {expected}", text::clip(&found.written, 40));
        Ok(match found.equals(&wanted, self.tolerance) {
            Some(is_equal) => Finding::new(is_equal, message),
            None => Finding::unreadable(self.aim, format!("{message}. The two notations cannot be compared")),
        })
    }

    fn reads(&self) -> Reads {
        Reads::WholeAnswer
    }
}
