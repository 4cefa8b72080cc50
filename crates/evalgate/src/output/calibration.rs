//! What `calibrate` found.

use std::fmt;

use console::style;
use evalgate_core::calibration::{Agreement, Correction, Rate};
use evalgate_core::dataset::labels::Label;
use evalgate_core::score::{Outcome, Score};
use evalgate_core::stats::Interval;
use evalgate_core::text::{count, grouped, one_line};
use evalgate_reports::words;
use serde::Serialize;

use super::terminal::{ends, field};

const MISTAKES_SHOWN: usize = 10;

#[derive(Serialize)]
pub struct Calibration {
    evaluator: String,
    agreement: Agreement,
    sensitivity: Option<Rate>,
    specificity: Option<Rate>,
    pub corrections: Vec<Correction>,
    mistakes: Vec<Mistake>,
}

/// An answer on which the judge was wrong, or gave no verdict.
#[derive(Serialize)]
pub struct Mistake {
    input: String,
    answer: String,
    label: &'static str,
    verdict: Score,
}

impl Mistake {
    pub fn new(Label { judged, is_right }: &Label, verdict: Score) -> Self {
        let label = if *is_right { "right" } else { "wrong" };
        Self { input: judged.case.input.clone(), answer: judged.answer.clone(), label, verdict }
    }
}

impl Calibration {
    pub fn new(evaluator: &str, agreement: Agreement, mistakes: Vec<Mistake>) -> Self {
        let sensitivity = agreement.sensitivity();
        let specificity = agreement.specificity();
        Self { evaluator: evaluator.to_owned(), agreement, sensitivity, specificity, corrections: Vec::new(), mistakes }
    }
}

fn percent(rate: Option<Rate>) -> String {
    rate.map_or_else(
        || "unknown".to_owned(),
        |Rate { rate, low, high }| {
            format!(
                "{:.1}{}",
                evalgate_core::rate::Rate::of_share(rate),
                words::interval(Interval { low, high, judge_noise: false })
            )
        },
    )
}

impl fmt::Display for Calibration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Mistake { input, answer, label, verdict } in self.mistakes.iter().take(MISTAKES_SHOWN) {
            let what = match verdict.result {
                Outcome::Pass => style("passed").red(),
                Outcome::Fail => style("failed").red(),
                Outcome::Error | Outcome::Unscored => style("gave no verdict on").yellow(),
            };
            writeln!(f, "It {what} a {label} answer to {}", style(one_line(input, 160)).bold())?;
            let reason = one_line(verdict.message.as_deref().unwrap_or_default(), 700);
            writeln!(f, "{}{}", field("answer", &ends(answer)), field("why", &reason))?;
        }
        if let Some(more @ 1..) = self.mistakes.len().checked_sub(MISTAKES_SHOWN) {
            writeln!(f, "{}\n", style(format!("… and {} more. To see all, add --json", grouped(more as u64))).dim())?;
        }
        let found = &self.agreement;
        write!(f, "{} on {}", style(one_line(&self.evaluator, 60)).bold(), count(found.total(), "label"))?;
        if found.errored > 0 {
            write!(f, ", of which {} got no verdict and are left out", grouped(found.errored))?;
        }
        let right = count(found.right(), "right answer");
        let wrong = count(found.wrong(), "wrong answer");
        write!(f, "\n  sensitivity  {}: it passed {} of {right}", percent(self.sensitivity), found.right_passed)?;
        write!(f, "\n  specificity  {}: it failed {} of {wrong}", percent(self.specificity), found.wrong_failed)?;
        for Correction { variant, raw, corrected, reason, .. } in &self.corrections {
            write!(f, "\n{}\n  as judged    {}", style(one_line(variant, 60)).bold(), percent(*raw))?;
            write!(f, "\n  corrected    {}", reason.map_or_else(|| percent(*corrected), |why| format!("none. {why}")))?;
        }
        Ok(())
    }
}
