//! The `toolOrder` evaluator: one tool is never called before another has returned.

use super::finding::Finding;
use super::rule::{Look, Reads};
use super::tool_calls::NOT_REPORTED;
use super::{Spec, Subject};
use crate::arguments::{self, Strictness};
use crate::challenge::Sought;
use crate::template::Scope;
use crate::transcript::{Call, TimedCall};
use crate::{redact, text};

#[derive(Debug)]
pub(super) struct ToolOrderRule {
    first: String,
    then: String,
    same_arguments: Vec<String>,
}

impl ToolOrderRule {
    pub fn new(spec: &Spec) -> Result<Self, String> {
        let [first, then] =
            [spec.need("first", &spec.first)?, spec.need("then", &spec.then)?].map(|it| it.trim().to_owned());
        if first.is_empty() || then.is_empty() || first == then {
            return Err("`first` and `then` must name two different tools".to_owned());
        }
        Ok(Self { first, then, same_arguments: spec.same_arguments.clone().unwrap_or_default() })
    }

    /// The values that two calls must share.
    fn shared_values(&self, call: &Call) -> Result<serde_json::Value, String> {
        let value = |name: &String| match call.arguments.get(name) {
            None => Err(format!("A call of `{}` has no argument `{name}`.", call.name)),
            Some(value) if redact::has_mark(&value.to_string()) => Err(format!("A secret was redacted from `{name}`.")),
            Some(value) => Ok(value.clone()),
        };
        self.same_arguments.iter().map(value).collect()
    }

    fn is_prepared(&self, later: &TimedCall, calls: &[TimedCall]) -> Result<bool, String> {
        let has_returned = |it: &&TimedCall| it.returned_at.is_some_and(|at| at < later.made_at) && !it.call.is_error;
        let earlier: Vec<&TimedCall> =
            calls.iter().filter(|it| it.call.name == self.first).filter(has_returned).collect();
        let wanted = self.shared_values(&later.call)?;
        let mut unreadable = None;
        for earlier in earlier {
            match self.shared_values(&earlier.call) {
                Ok(found) if arguments::difference(&wanted, &found, Strictness::Exact).is_none() => return Ok(true),
                Ok(_) => {}
                Err(cause) => unreadable = Some(cause),
            }
        }
        unreadable.map_or(Ok(false), Err)
    }
}

impl Look for ToolOrderRule {
    fn reads(&self) -> Reads {
        Reads::Execution
    }

    fn tool_names(&self) -> Vec<String> {
        vec![self.first.clone(), self.then.clone()]
    }

    fn banned(&self, _: &Scope) -> Vec<Sought> {
        vec![Sought::Tool(self.then.clone())]
    }

    fn look(&self, subject: &Subject<'_>) -> Result<Finding, String> {
        let Self { first, then, same_arguments } = self;
        let calls = subject.execution.timed_calls().ok_or(NOT_REPORTED)?;
        let mut unreadable = None;
        for later in calls.iter().filter(|it| it.call.name == *then) {
            match self.is_prepared(later, &calls) {
                Ok(true) => {}
                Ok(false) => {
                    let call = text::one_line(&later.call.signature(), 400);
                    let same = if same_arguments.is_empty() {
                        String::new()
                    } else {
                        format!(" for the same {}", text::quoted_list(same_arguments))
                    };
                    return Ok(Finding::new(false, format!("It called {call} before `{first}` had succeeded{same}")));
                }
                Err(cause) => unreadable = Some(cause),
            }
        }
        unreadable.map_or_else(|| Ok(Finding::new(true, format!("Every call of `{then}` came after `{first}`"))), Err)
    }
}
