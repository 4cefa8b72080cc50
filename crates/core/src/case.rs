//! One test case.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::attachment::Attachment;
use crate::conversation::{SimulatedUser, ToolMock, Turn};
use crate::evaluator::Evaluator;
use crate::text::{is_blank, is_blank_json};

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Case {
    #[schema(required)]
    pub id: String,
    #[schema(required)]
    pub input: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected: Option<String>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    #[schema(value_type = HashMap<String, Value>)]
    pub vars: Map<String, Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<Message>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub evaluators: Vec<Evaluator>,
    #[serde(skip_serializing_if = "Clone::clone")]
    pub enabled: bool,
    /// The user says these one after another, after any `input`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub turns: Vec<Turn>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub simulated_user: Option<SimulatedUser>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tool_mocks: Vec<ToolMock>,
    /// These go with the first message.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
}

impl Default for Case {
    fn default() -> Self {
        Self {
            id: String::new(),
            input: String::new(),
            expected: None,
            vars: Map::new(),
            history: Vec::new(),
            tags: Vec::new(),
            evaluators: Vec::new(),
            enabled: true,
            turns: Vec::new(),
            simulated_user: None,
            tool_mocks: Vec::new(),
            attachments: Vec::new(),
        }
    }
}

impl Case {
    /// Whether there is anything to send to a flow.
    pub fn can_be_asked(&self) -> bool {
        !is_blank(&self.input)
            || !self.vars.values().all(is_blank_json)
            || self.is_conversation()
            || !self.attachments.is_empty()
    }

    pub fn is_conversation(&self) -> bool {
        !self.turns.is_empty() || self.simulated_user.is_some()
    }

    /// What the user of a conversation says before any simulated user takes over.
    pub fn scripted_inputs(&self) -> impl Iterator<Item = &str> {
        let opening = Some(self.input.as_str()).filter(|input| !is_blank(input));
        opening.into_iter().chain(self.turns.iter().map(|turn| turn.input.as_str()))
    }

    /// The case's own evaluators, and then those of its turns. Each of the latter has its turn's number, from 0.
    pub fn evaluators_by_turn(&self) -> impl Iterator<Item = (&Evaluator, Option<(u32, &Turn)>)> {
        let numbered = (u32::from(!is_blank(&self.input))..).zip(&self.turns);
        let of_turns = numbered.flat_map(|turn| turn.1.evaluators.iter().map(move |evaluator| (evaluator, Some(turn))));
        self.evaluators.iter().map(|evaluator| (evaluator, None)).chain(of_turns)
    }

    pub fn all_evaluators(&self) -> impl Iterator<Item = &Evaluator> {
        self.evaluators_by_turn().map(|(evaluator, _)| evaluator)
    }

    pub fn all_evaluators_mut(&mut self) -> impl Iterator<Item = &mut Evaluator> {
        self.evaluators.iter_mut().chain(self.turns.iter_mut().flat_map(|turn| &mut turn.evaluators))
    }

    /// Only what an application may see of it.
    pub fn without_checks(self) -> Self {
        let turns =
            self.turns.into_iter().map(|turn| Turn { input: turn.input, expected: None, evaluators: Vec::new() });
        Self { expected: None, evaluators: Vec::new(), turns: turns.collect(), ..self }
    }

    /// The tools that its mocks and its evaluators name.
    pub fn tool_names(&self) -> impl Iterator<Item = String> {
        self.tool_mocks
            .iter()
            .map(|mock| mock.name.clone())
            .chain(self.all_evaluators().flat_map(Evaluator::tool_names))
    }

    /// The input. For a case with none it is the first turn, the simulated user's instructions, or the variables.
    pub fn question(&self) -> Cow<'_, str> {
        if self.is_conversation() {
            self.opening().into()
        } else if is_blank(&self.input) && !self.vars.is_empty() {
            Value::Object(self.vars.clone()).to_string().into()
        } else {
            self.input.as_str().into()
        }
    }

    /// The first message of a conversation, or else what its simulated user is told.
    pub fn opening(&self) -> &str {
        self.scripted_inputs().next().or(self.simulated_user.as_ref().map(|it| &*it.instructions)).unwrap_or_default()
    }

    /// The expected output, unless it is blank.
    pub fn expectation(&self) -> Option<&str> {
        self.expected.as_deref().filter(|text| !is_blank(text))
    }

    /// A row that asks nothing and expects nothing is not a case.
    pub fn is_empty(&self) -> bool {
        !self.can_be_asked() && self.expectation().is_none() && self.evaluators.is_empty() && self.history.is_empty()
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = HistoryMessage)]
pub struct Message {
    pub role: Role,
    #[serde(alias = "text", alias = "message")]
    pub content: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = HistoryRole)]
pub enum Role {
    #[serde(alias = "userMessage", alias = "User")]
    User,
    #[serde(alias = "apiMessage", alias = "Assistant")]
    Assistant,
    #[serde(alias = "developer", alias = "System")]
    System,
}

impl Message {
    pub fn user(content: impl Into<String>) -> Self {
        Self { role: Role::User, content: content.into() }
    }

    pub fn assistant(content: impl Into<String>) -> Self {
        Self { role: Role::Assistant, content: content.into() }
    }

    pub fn system(content: impl Into<String>) -> Self {
        Self { role: Role::System, content: content.into() }
    }
}
