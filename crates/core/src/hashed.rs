//! The forms in which cases, messages and passages are hashed. Case ids, earned passes and the cache depend on them.
//!
//! They never change for a value that an earlier release could hold. A new field is left out while it has its default.

use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

use crate::case::{self, Role};
use crate::conversation::{SimulatedUser, ToolMock, Turn};
use crate::evaluator::Evaluator;
use crate::knowledge;

#[derive(Serialize)]
pub struct Case<'a> {
    id: &'a str,
    input: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    expected: Option<&'a str>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    vars: &'a Map<String, Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    history: Vec<Message<'a>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    tags: &'a [String],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    evaluators: &'a [Evaluator],
    #[serde(skip_serializing_if = "Clone::clone")]
    enabled: bool,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    turns: &'a [Turn],
    #[serde(skip_serializing_if = "Option::is_none")]
    script: Option<Script<'a>>,
}

/// What a case puts to an application, beyond its input, its variables and its history.
#[derive(Serialize, PartialEq)]
pub struct Script<'a> {
    inputs: Vec<&'a str>,
    simulated_user: &'a Option<SimulatedUser>,
    tool_mocks: &'a [ToolMock],
    attachments: Vec<&'a str>,
}

/// It is `None` for a case that release 0.1.0 could hold.
pub fn script(case: &case::Case) -> Option<Script<'_>> {
    (case.is_conversation() || !case.tool_mocks.is_empty() || !case.attachments.is_empty()).then(|| Script {
        inputs: case.turns.iter().map(|turn| turn.input.as_str()).collect(),
        simulated_user: &case.simulated_user,
        tool_mocks: &case.tool_mocks,
        attachments: case.attachments.iter().map(|attachment| attachment.hash.as_str()).collect(),
    })
}

#[derive(Serialize)]
pub struct Message<'a> {
    role: &'static str,
    content: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Passage<'a> {
    source: &'a str,
    source_title: &'a Option<String>,
    url: &'a Option<String>,
    title: &'a str,
    text: &'a str,
    score: f32,
}

pub fn case(case: &case::Case) -> Case<'_> {
    let case::Case {
        id,
        input,
        expected,
        vars,
        history,
        tags,
        evaluators,
        enabled,
        turns,
        simulated_user: _,
        tool_mocks: _,
        attachments: _,
    } = case;
    let history = messages(history);
    Case {
        id,
        input,
        expected: expected.as_deref(),
        vars,
        history,
        tags,
        evaluators,
        enabled: *enabled,
        turns,
        script: script(case),
    }
}

pub fn messages(messages: &[case::Message]) -> Vec<Message<'_>> {
    let name = |role: &Role| match role {
        Role::User => "user",
        Role::Assistant => "assistant",
        Role::System => "system",
    };
    messages.iter().map(|case::Message { role, content }| Message { role: name(role), content }).collect()
}

/// This is for serde's `serialize_with`.
pub fn serialize_messages<S: Serializer>(list: &[case::Message], serializer: S) -> Result<S::Ok, S::Error> {
    messages(list).serialize(serializer)
}

pub(crate) fn passage(passage: &knowledge::Passage) -> Passage<'_> {
    let knowledge::Passage { source, source_title, url, title, text, score } = passage;
    Passage { source, source_title, url, title, text, score: *score }
}

/// Whether an answer to one case is also an answer to the other.
pub fn is_same_question(a: &case::Case, b: &case::Case) -> bool {
    (&a.input, &a.vars, &a.history) == (&b.input, &b.vars, &b.history) && script(a) == script(b)
}
