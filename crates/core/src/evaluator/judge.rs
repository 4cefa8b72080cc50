//! The `judge` evaluator: a model scores the answer against a rubric, once or several times.

use serde_json::json;

use super::grading::Material;
use super::operand::NO_EXPECTED;
use super::sections::{Question, Sections};
use super::{Spec, Subject, verdict};
use crate::score::{Outcome, Sample, Score};
use crate::template::Template;
use crate::text;

pub(super) const RUBRIC_NAMES: &[&str] = &["input", "expected", "vars", "history", "id", "tags", "answer", "passages"];

#[derive(Debug)]
pub struct Judge {
    rubric: Template,
    threshold: f64,
    /// Overrides the run's setting.
    pub samples: Option<u32>,
    needs_expected: bool,
    /// The variables that the rubric reads.
    variables: Vec<String>,
    sees_conversation: bool,
    sees: Option<Vec<Material>>,
    pub(super) needs_passages: bool,
}

impl Judge {
    pub(super) fn new(spec: &Spec) -> Result<Self, String> {
        let rubric = spec.need("rubric", &spec.rubric)?;
        if text::is_blank(rubric.source()) {
            return Err("`rubric` is blank; say what a good answer does".to_owned());
        }
        let words = rubric.source().to_lowercase();
        let mentions_passages = ["passages", "retrieved", "faithfulness"].iter().any(|word| words.contains(word));
        Ok(Self {
            threshold: spec.share_threshold(0.5)?,
            samples: spec.samples.map(Self::check_samples).transpose()?,
            needs_expected: rubric.needs("expected"),
            variables: rubric.variables(RUBRIC_NAMES).collect(),
            sees_conversation: spec.shows(Material::Conversation, true, rubric.uses("history"))?,
            sees: spec.sees.clone(),
            needs_passages: spec.shows(Material::Passages, mentions_passages, rubric.uses("passages"))?,
            rubric,
        })
    }

    pub fn check_samples(samples: u32) -> Result<u32, String> {
        if (1..=5).contains(&samples) { Ok(samples) } else { Err("a judge's `samples` must be from 1 to 5".to_owned()) }
    }

    pub fn question(&self, subject: &Subject<'_>) -> Result<Question, String> {
        let case = subject.scope.case();
        if self.needs_expected && case.expectation().is_none() {
            return Err(NO_EXPECTED.to_owned());
        }
        let sections = Sections::new(subject);
        let history = sections.history(subject).filter(|_| self.sees_conversation);
        let data = [
            history.clone(),
            Some(sections.question(subject)),
            Some(sections.conduct(subject, self.sees.as_deref())?.join("\n\n")).filter(|it| !it.is_empty()),
            self.needs_passages.then(|| sections.passages(subject)).transpose()?,
            case.expectation().map(|expected| sections.wrap("expected", expected)),
            Some(sections.wrap("answer", subject.answer)),
        ];
        // What came from users or from the flow stays out of the rubric, which points to its section instead.
        let mut scope = subject.scope.refusing_blanks(&self.variables).into_owned();
        scope.set("input", &"(the question section)");
        scope.set("answer", &"(the answer section)");
        scope.set("passages", &"(the passages section)");
        scope.set("history", &if history.is_some() { "(the history section)" } else { "(none)" });
        let rubric = self.rubric.render(&scope)?;
        if text::is_blank(&rubric) {
            return Err("The rubric is blank for this case.".to_owned());
        }
        Ok(Question {
            system: format!(
                "You grade one answer against a rubric.\n\nRubric:\n{rubric}\n\n{}\n\nReply with one JSON object and \
                nothing else. `reason` is one short sentence. `score` is a number from 0 (does not meet the rubric) to \
                1 (meets it fully).",
                sections.warning()
            ),
            prompt: data.into_iter().flatten().collect::<Vec<_>>().join("\n\n"),
            schema: json!({
                "type": "object",
                "properties": {"reason": {"type": "string"}, "score": {"type": "number"}},
                "required": ["reason", "score"],
                "additionalProperties": false,
            }),
        })
    }

    /// Reads one reply, or says why it is no verdict.
    pub fn read(&self, reply: &str, answer: &str) -> Result<Sample, String> {
        let verdict = verdict::find(reply, &["reason", "score"], answer)?;
        let score = verdict.get("score").and_then(|score| score.as_f64()).ok_or("it has no numeric `score`")?;
        if !(0.0..=1.0).contains(&score) {
            return Err(format!("its score, {score}, is not from 0 to 1"));
        }
        let reason = verdict.get("reason").and_then(|reason| reason.as_str()).ok_or("it has no `reason`")?;
        Ok(Sample {
            result: Outcome::of(score >= self.threshold),
            score: Some(score),
            reason: reason.into(),
            raw: None,
        })
    }

    /// The majority decides, a tie fails, and one unusable sample makes an Error.
    pub fn combine(samples: Vec<Sample>) -> Score {
        let total = samples.len();
        if let Some((index, broken)) = samples.iter().enumerate().find(|(_, sample)| !sample.result.is_decided()) {
            let which = if total > 1 { format!("Sample {} of {total}: ", index + 1) } else { String::new() };
            let error = Score::error(format!("{which}{}", broken.reason));
            return Score { raw: broken.raw.clone(), samples, ..error };
        }
        let passing = samples.iter().filter(|sample| sample.result == Outcome::Pass).count();
        let result = Outcome::of(passing * 2 > total);
        Score {
            result,
            message: samples.iter().find(|sample| sample.result == result).map(|sample| sample.reason.clone()),
            score: Some(samples.iter().filter_map(|sample| sample.score).sum::<f64>() / total as f64),
            disagreed: Some(passing != 0 && passing != total),
            samples,
            ..Score::default()
        }
    }
}
