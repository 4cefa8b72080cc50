//! The `command` and `function` evaluators: what the code is given, and how its verdict is read.

use serde::de::{self, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};

use super::{Spec, Subject};
use crate::document::Node;
use crate::flow::{CommandLine, FunctionRef};
use crate::score::{Outcome, Score};
use crate::template::Template;
use crate::transcript::Transcript;
use crate::{json_text, text};

#[derive(Debug)]
pub struct CommandCheck {
    pub run: CommandLine,
}

/// The `run` of an evaluator is a list for a `command`, and a text for a `function`.
#[derive(Debug, Clone, Serialize)]
#[serde(untagged)]
pub(crate) enum Run {
    Function(FunctionRef),
    Command(CommandLine),
}

#[derive(Deserialize)]
struct Verdict {
    pass: bool,
    score: Option<f64>,
    reason: Option<String>,
}

impl Run {
    pub(super) fn templates(&self) -> impl Iterator<Item = &Template> {
        let line = if let Self::Command(line) = self { Some(line) } else { None };
        line.into_iter().flat_map(CommandLine::templates)
    }

    pub(super) fn function(self) -> Result<FunctionRef, String> {
        if let Self::Function(function) = self {
            Ok(function)
        } else {
            Err("write `run` as FILE:NAME, such as checks.py:is_polite".to_owned())
        }
    }
}

impl<'de> Deserialize<'de> for Run {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(RunVisitor)
    }
}

struct RunVisitor;

impl<'de> Visitor<'de> for RunVisitor {
    type Value = Run;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a list such as [python3, check.py], or a function such as checks.py:is_polite")
    }

    fn visit_str<E: de::Error>(self, written: &str) -> Result<Run, E> {
        let refusal =
            |_| E::custom("a `command` takes a list such as [python3, check.py], and a `function` takes FILE:NAME");
        written.to_owned().try_into().map(Run::Function).map_err(refusal)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, words: A) -> Result<Run, A::Error> {
        CommandLine::deserialize(de::value::SeqAccessDeserializer::new(words)).map(Run::Command)
    }
}

impl CommandCheck {
    pub(super) fn new(spec: &Spec) -> Result<Self, String> {
        match spec.need("run", &spec.run)? {
            Run::Command(run) => Ok(Self { run }),
            Run::Function(_) => {
                Err("write `run` as a list such as [python3, check.py], or use `type: function`".to_owned())
            }
        }
    }

    pub fn input(subject: &Subject<'_>) -> String {
        Self::material(subject).to_string()
    }

    /// What a program or a function is given.
    pub fn material(subject: &Subject<'_>) -> Value {
        let (case, execution) = (subject.scope.case(), subject.execution);
        json!({
            "id": case.id, "input": case.input, "expected": case.expected, "vars": case.vars, "history": case.history,
            "tags": case.tags, "answer": subject.answer, "passages": execution.passages,
            "messages": Transcript::new(case, execution).messages(), "toolCalls": execution.tool_calls(),
            "usage": execution.measured_usage(), "steps": execution.steps,
        })
    }

    /// A value that is merely true in its language, such as a text or a number, is no verdict.
    pub fn read_returned(returned: &Value) -> Score {
        let verdict = match returned {
            Value::Bool(pass) => Some(Verdict { pass: *pass, score: None, reason: None }),
            Value::Object(_) => Verdict::deserialize(returned).ok(),
            _ => None,
        };
        let shown = || text::one_line(&returned.to_string(), 200);
        let refusal = || {
            Score::error(format!("The function must return a boolean or {{\"pass\": …}}, and it returned {}.", shown()))
        };
        verdict.map_or_else(refusal, Score::from)
    }

    pub fn read(output: &str) -> Score {
        match Node::from_json(&json_text::mend_surrogates(output), 1).and_then(|node| node.read()) {
            Ok(verdict) => Verdict::into(verdict),
            Err(problem) => Score {
                raw: Some(text::clip(output, 4000).into_owned()),
                ..Score::error(format!("The command must print {{\"pass\": true or false}}, but {}.", problem.message))
            },
        }
    }
}

impl From<Verdict> for Score {
    fn from(Verdict { pass, score, reason }: Verdict) -> Self {
        Self { result: Outcome::of(pass), message: reason, score, ..Self::default() }
    }
}
