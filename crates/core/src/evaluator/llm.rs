//! The `llm` evaluator: the user's own grading prompt and output schema.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use super::grading::Material;
use super::operand::NO_EXPECTED;
use super::sections::{Question, Sections};
use super::{Spec, Subject, samples, verdict};
use crate::score::{Outcome, Score};
use crate::text;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = GradeProperty)]
pub struct Property {
    pub property: String,
    #[serde(rename = "type")]
    pub kind: PropertyType,
    #[serde(default)]
    pub description: String,
    #[serde(default)]
    pub required: bool,
    /// The row number that some clients' schema builders send along.
    #[serde(default, rename = "id", skip_serializing_if = "always")]
    pub(super) _row: Option<Value>,
}

/// Unlike `skip_serializing`, this keeps the field in the schema.
fn always<T>(_: &T) -> bool {
    true
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum PropertyType {
    String,
    Number,
    Boolean,
}

#[derive(Debug)]
pub struct Llm {
    prompt: String,
    properties: Vec<Property>,
    threshold: Option<f64>,
    pub(super) needs_expected: bool,
    sees_conversation: bool,
    sees: Option<Vec<Material>>,
    pub(super) needs_passages: bool,
}

impl Llm {
    pub(super) fn new(spec: &Spec) -> Result<Self, String> {
        let (prompt, properties) = match &spec.sample {
            Some(_) if spec.prompt.is_some() || spec.output_schema.is_some() => {
                return Err("`sample` brings its own `prompt` and `outputSchema`; keep one or the other".to_owned());
            }
            Some(name) => samples::named(name).map(|sample| (sample.prompt.to_owned(), samples::output_schema()))?,
            None => (spec.need("prompt", &spec.prompt)?, spec.need("outputSchema", &spec.output_schema)?),
        };
        let mut names = HashSet::new();
        if properties.is_empty()
            || !properties.iter().all(|p| !text::is_blank(&p.property) && names.insert(&p.property))
        {
            return Err("`outputSchema` needs at least one property, and a name of its own for each".to_owned());
        }
        if text::is_blank(&prompt) {
            return Err("`prompt` is blank; say how to grade {actualOutput}".to_owned());
        }
        refuse_unknown_placeholders(&prompt)?;
        let is_sample = samples::ALL.iter().any(|sample| sample.prompt == prompt.trim());
        let needs_expected = !is_sample || prompt.contains("{expectedOutput}");
        let reads_passages = prompt.contains("{passages}");
        Ok(Self {
            sees_conversation: spec.shows(Material::Conversation, false, false)?,
            sees: spec.sees.clone(),
            needs_passages: spec.shows(Material::Passages, reads_passages, reads_passages)?,
            threshold: spec.threshold,
            prompt,
            properties,
            needs_expected,
        })
    }

    pub(super) fn flaw(&self) -> Option<String> {
        let advice = "`threshold` needs a number to hold; give `outputSchema` one number, or one named `score`";
        (self.threshold.is_some() && self.deciding_number().is_none()).then(|| advice.to_owned())
    }

    /// The schema says which number decides. Were that one left out of a grade, another would take its place.
    fn deciding_number(&self) -> Option<&str> {
        let numbers = self.properties.iter().filter(|property| matches!(property.kind, PropertyType::Number));
        let numbers: Vec<&str> = numbers.map(|property| property.property.as_str()).collect();
        sole(&numbers).or_else(|| numbers.iter().copied().find(|name| name.eq_ignore_ascii_case("score")))
    }

    pub fn question(&self, subject: &Subject<'_>) -> Result<Question, String> {
        let expected = subject.scope.case().expectation();
        if self.needs_expected && expected.is_none() {
            return Err(NO_EXPECTED.to_owned());
        }
        let sections = Sections::new(subject);
        let answer = sections.wrap("answer", subject.answer);
        // One pass over the author's prompt, so that a placeholder inside the data stays as it is.
        let mut pieces = self.prompt.split('{');
        let mut prompt = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (data, rest) = match piece.split_once('}') {
                Some(("question", rest)) => (sections.question(subject), rest),
                Some(("actualOutput", rest)) => (answer.clone(), rest),
                Some(("expectedOutput", rest)) => (sections.wrap("expected", expected.unwrap_or_default()), rest),
                Some(("passages", rest)) => (sections.passages(subject)?, rest),
                _ => ("{".to_owned(), piece),
            };
            prompt.extend([data.as_str(), rest]);
        }
        if let Some(history) = sections.history(subject).filter(|_| self.sees_conversation) {
            prompt.extend(["\n\n", history.as_str()]);
        }
        for section in sections.conduct(subject, self.sees.as_deref())? {
            prompt.extend(["\n\n", section.as_str()]);
        }
        if self.needs_passages && !self.prompt.contains("{passages}") {
            prompt.extend(["\n\n", sections.passages(subject)?.as_str()]);
        }
        // A grader that never saw the answer must not be able to pass it.
        if !self.prompt.contains("{actualOutput}") {
            prompt.extend(["\n\n", answer.as_str()]);
        }
        let schema = self.schema();
        let system = format!(
            "You grade one answer. {}\n\nReply with one JSON object and nothing else, with these properties:\n{}",
            sections.warning(),
            schema["properties"]
        );
        Ok(Question { system, prompt, schema })
    }

    /// Every property is asked for, as providers' strict modes demand. Only the required ones are insisted on.
    fn schema(&self) -> Value {
        let described = |p: &Property| (p.property.clone(), json!({"type": p.kind, "description": p.description}));
        let properties: Map<String, Value> = self.properties.iter().map(described).collect();
        json!({"type": "object", "properties": properties, "required": self.names(), "additionalProperties": false})
    }

    fn names(&self) -> Vec<&str> {
        self.properties.iter().map(|property| property.property.as_str()).collect()
    }

    /// Reads a reply, or says why it is no grade.
    pub fn read(&self, reply: &str, answer: &str) -> Result<Score, String> {
        let grade = verdict::find(reply, &self.names(), answer)?;
        for Property { property, kind, required, .. } in &self.properties {
            match (grade.get(property), kind) {
                (None | Some(Value::Null), _) if *required => return Err(format!("it has no `{property}`")),
                (None | Some(Value::Null), _)
                | (Some(Value::String(_)), PropertyType::String)
                | (Some(Value::Number(_)), PropertyType::Number)
                | (Some(Value::Bool(_)), PropertyType::Boolean) => {}
                _ => return Err(format!("its `{property}` has the wrong type")),
            }
        }
        let score = self.deciding_number().and_then(|name| grade.get(name)?.as_f64());
        let passed = self.decide(&grade, score)?;
        let reason = grade.iter().filter(|(key, _)| *key != "result").find_map(|(_, value)| value.as_str());
        let message = reason.map_or_else(|| json!(grade).to_string(), str::to_owned);
        Ok(Score { result: Outcome::of(passed), message: Some(message), score, ..Score::default() })
    }

    /// A written threshold always holds: the grade passes only if its number does, and nothing else fails it.
    fn decide(&self, grade: &Map<String, Value>, score: Option<f64>) -> Result<bool, String> {
        let result = field(grade, "result").and_then(Value::as_str).map(Said::of);
        let named = named_verdict(grade, result)?;
        // Were the deciding boolean left out, another one would be the only one left and take its place.
        let booleans = self.properties.iter().filter(|property| matches!(property.kind, PropertyType::Boolean));
        let flags: Vec<Option<bool>> = booleans.map(|property| grade.get(&property.property)?.as_bool()).collect();
        let stated = named.or(sole(&flags).flatten());
        let has_result = self
            .properties
            .iter()
            .any(|it| it.property.eq_ignore_ascii_case("result") && matches!(it.kind, PropertyType::String));
        let passed = match (stated, score, self.threshold) {
            (Some(false), ..) if named.is_some() => false,
            (_, Some(score), Some(threshold)) => score >= threshold && stated != Some(false),
            (_, None, Some(_)) => return Err("it has no number to hold to `threshold`".to_owned()),
            (Some(_), ..) if named.is_none() && has_result => {
                return Err(
                    "its `result` is neither Pass nor Fail; ask for one of the two, or add a boolean named `pass`"
                        .into(),
                );
            }
            (Some(stated), ..) => stated,
            (None, Some(_), None) => {
                return Err("it is only a number; set `threshold`, or add a boolean named `pass`".into());
            }
            (None, None, None) => {
                return Err("it says neither Pass nor Fail; add a boolean named `pass` to the schema".into());
            }
        };
        if passed && result == Some(Said::Doubt) { Err(CONTRADICTION.to_owned()) } else { Ok(passed) }
    }
}

const CONTRADICTION: &str = "it both passes and fails the answer";

/// What the text of a grade's `result` says.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Said {
    Pass,
    Fail,
    Error,
    /// It is no verdict, but it speaks against a Pass.
    Doubt,
    Other,
}

impl Said {
    fn of(result: &str) -> Self {
        match result.trim().to_lowercase().as_str() {
            "pass" | "passed" => Self::Pass,
            "fail" | "failed" => Self::Fail,
            "error" => Self::Error,
            other => match other.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default() {
                "incorrect" | "wrong" | "false" | "fail" | "fails" | "failed" | "failure" | "not" => Self::Doubt,
                "no" if other.len() <= 3 => Self::Doubt,
                _ => Self::Other,
            },
        }
    }
}

fn field<'a>(grade: &'a Map<String, Value>, name: &str) -> Option<&'a Value> {
    grade.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
}

/// The verdict of `result`, and of the booleans whose names say that they hold one.
fn named_verdict(grade: &Map<String, Value>, result: Option<Said>) -> Result<Option<bool>, String> {
    let said = match result {
        Some(Said::Fail) => return Ok(Some(false)),
        Some(Said::Error) => return Err("its `result` is Error".to_owned()),
        Some(Said::Pass) => Some(true),
        Some(Said::Doubt | Said::Other) | None => None,
    };
    let flags = ["pass", "passed", "correct"].iter().filter_map(|name| field(grade, name)?.as_bool());
    let verdicts: Vec<bool> = said.into_iter().chain(flags).collect();
    if verdicts.contains(&true) && verdicts.contains(&false) {
        Err(CONTRADICTION.to_owned())
    } else {
        Ok(verdicts.first().copied())
    }
}

/// Sent as it stands, a mistyped placeholder would leave the grader without its data.
fn refuse_unknown_placeholders(prompt: &str) -> Result<(), String> {
    const PLACEHOLDERS: &[&str] = &["question", "actualOutput", "expectedOutput", "passages"];
    let names = prompt.split('{').skip(1).filter_map(|piece| Some(piece.split_once('}')?.0));
    let is_name = |name: &&str| {
        !text::is_blank(name) && name.trim().chars().all(|c| c.is_ascii_alphabetic() || matches!(c, '_' | '.'))
    };
    match names.filter(is_name).find(|name| !PLACEHOLDERS.contains(name)) {
        Some(name) => Err(format!(
            "{}, each in single braces with no spaces",
            text::unknown("placeholder", name.trim(), PLACEHOLDERS)
        )),
        None => Ok(()),
    }
}

fn sole<T: Copy>(items: &[T]) -> Option<T> {
    if let [only] = items { Some(*only) } else { None }
}
