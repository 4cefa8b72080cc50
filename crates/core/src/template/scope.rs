//! The values that a template is rendered with.

use std::borrow::Cow;
use std::sync::Arc;

use minijinja::Value;
use minijinja::value::{Object, Serde};
use serde::Serialize;

use super::Escape;
use crate::case::Case;

/// The names that a template can see. A variable is both `vars.city` and, unless the name is taken, `city`.
#[derive(Debug, Clone)]
pub struct Scope {
    case: Arc<Case>,
    named: Vec<(&'static str, Value)>,
    /// Only a flow has a turn, which is counted from 0.
    turn: Option<u32>,
    session_id: Option<Arc<str>>,
}

impl Scope {
    pub const FLOW_NAMES: &[&str] = &["input", "vars", "history", "answer", "passages", "steps"];
    pub const TOOL_NAMES: &[&str] = &["input", "vars", "history", "answer", "passages", "steps", "args"];
    /// A flow sees these unless the case has a variable of that name.
    pub(super) const YIELDING_NAMES: &[&str] = &["turn", "toolMocks", "sessionId"];
    pub const CASE_NAMES: &[&str] = &["input", "expected", "vars", "history", "id", "tags"];

    /// What a flow sees, which is never the expected output.
    pub fn for_flow(case: Arc<Case>) -> Self {
        Self::for_turn(case, 0, "".into())
    }

    pub fn for_turn(case: Arc<Case>, turn: u32, session_id: Arc<str>) -> Self {
        Self { case, named: Vec::new(), turn: Some(turn), session_id: Some(session_id) }
    }

    pub fn for_evaluator(case: Arc<Case>) -> Self {
        let named = vec![
            ("expected", case.expected.as_deref().unwrap_or_default().into()),
            ("id", case.id.as_str().into()),
            ("tags", Serde(&case.tags).into()),
        ];
        Self { case, named, turn: None, session_id: None }
    }

    pub fn case(&self) -> &Case {
        &self.case
    }

    pub fn set(&mut self, name: &'static str, value: &impl Serialize) {
        self.named.retain(|(known, _)| *known != name);
        self.named.push((name, Serde(value).into()));
    }

    /// A scope in which a template fails where it would print a blank, unless `default` fills one in. It is the same
    /// scope if none of the `variables` is blank. `expected` counts as one of them.
    pub(crate) fn refusing_blanks(&self, variables: &[String]) -> Cow<'_, Self> {
        let is_blank = |name: &&String| match name.as_str() {
            "expected" => self.case.expectation().is_none(),
            name => self.case.vars.get(name).is_some_and(has_blank),
        };
        let Some(name) = variables.iter().find(is_blank) else { return Cow::Borrowed(self) };
        let mut scope = self.clone();
        scope.named.push((BLANK_NAME, name.as_str().into()));
        Cow::Owned(scope)
    }

    pub(super) fn value(&self, escape: Escape) -> Value {
        let mut scope = self.clone();
        match escape {
            Escape::None => {}
            Escape::Url => scope.named.push((ESCAPE_URL, true.into())),
            Escape::Regex => scope.named.push((ESCAPE_REGEX, true.into())),
        }
        Value::from_object(scope)
    }
}

/// Whether the variable is blank, or has a field that is.
fn has_blank(variable: &serde_json::Value) -> bool {
    crate::text::is_blank_json(variable) || variable.as_object().is_some_and(|fields| fields.values().any(has_blank))
}

// The formatter reads these from the scope. No template can, as they are not valid names.
pub(super) const ESCAPE_URL: &str = "\0url";
pub(super) const ESCAPE_REGEX: &str = "\0regex";
pub(super) const BLANK_NAME: &str = "\0blank";

impl Object for Scope {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let name = key.as_str()?;
        if let Some((_, value)) = self.named.iter().find(|(known, _)| *known == name) {
            return Some(value.clone());
        }
        match name {
            "input" => Some(self.case.input.as_str().into()),
            "vars" => Some(Serde(&self.case.vars).into()),
            "history" => Some(Serde(&self.case.history).into()),
            _ if self.case.vars.contains_key(name) => Some(Serde(&self.case.vars[name]).into()),
            "turn" => self.turn.map(Into::into),
            "sessionId" => self.session_id.as_deref().map(Into::into),
            "toolMocks" => self.turn.map(|_| Serde(&self.case.tool_mocks).into()),
            _ => None,
        }
    }
}
