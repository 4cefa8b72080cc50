//! The `command` evaluator: what the program is given, and how its verdict is read.

use serde::Deserialize;
use serde_json::json;

use super::{Spec, Subject};
use crate::document::Node;
use crate::flow::CommandLine;
use crate::score::{Outcome, Score};
use crate::transcript::Transcript;
use crate::{json_text, text};

#[derive(Debug)]
pub struct CommandCheck {
    pub run: CommandLine,
}

#[derive(Deserialize)]
struct Verdict {
    pass: bool,
    score: Option<f64>,
    reason: Option<String>,
}

impl CommandCheck {
    pub(super) fn new(spec: &Spec) -> Result<Self, String> {
        Ok(Self { run: spec.need("run", &spec.run)? })
    }

    pub fn input(subject: &Subject<'_>) -> String {
        let (case, execution) = (subject.scope.case(), subject.execution);
        json!({
            "id": case.id, "input": case.input, "expected": case.expected, "vars": case.vars, "history": case.history,
            "tags": case.tags, "answer": subject.answer, "passages": execution.passages,
            "messages": Transcript::new(case, execution).messages(), "toolCalls": execution.tool_calls(),
            "usage": execution.measured_usage(), "steps": execution.steps,
        })
        .to_string()
    }

    pub fn read(output: &str) -> Score {
        match Node::from_json(&json_text::mend_surrogates(output), 1).and_then(|node| node.read()) {
            Ok(Verdict { pass, score, reason }) => {
                Score { result: Outcome::of(pass), message: reason, score, ..Score::default() }
            }
            Err(problem) => Score {
                raw: Some(text::clip(output, 4000).into_owned()),
                ..Score::error(format!("The command must print {{\"pass\": true or false}}, but {}.", problem.message))
            },
        }
    }
}
