//! What makes a case more than one question: its turns, its simulated user, and the results that its tools give.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::arguments::{self, Strictness};
use crate::case::{Message, Role};
use crate::evaluator::Evaluator;
use crate::redact;
use crate::schema::Schema;
use crate::text::{self, is_false};
use crate::transcript::ToolCall;

pub const MOST_TURNS: usize = 500;
const USUAL_MAX_TURNS: usize = 10;
/// A simulated user ends the conversation by writing this anywhere in a message.
pub const STOP: &str = "###STOP###";

/// One message of the user, with the checks on what the application makes of it.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct Turn {
    pub input: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected: Option<String>,
    /// These see only this turn.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evaluators: Vec<Evaluator>,
}

crate::checked_when_read!(Turn);

impl Turn {
    fn check(&self) -> Result<(), &'static str> {
        if text::is_blank(&self.input) {
            return Err("this turn's `input` is blank; write what the user says");
        }
        if self.evaluators.is_empty() && self.expected.as_deref().is_some_and(|it| !text::is_blank(it)) {
            return Err(
                "nothing would check this turn's `expected`; give the turn `evaluators`, such as [{type: contains}]",
            );
        }
        Ok(())
    }
}

/// A model plays the user, after any turns that are written out.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self", rename_all = "camelCase", deny_unknown_fields)]
pub struct SimulatedUser {
    /// Who the user is, and what they want.
    pub instructions: String,
    /// A conversation that would go on beyond this many turns fails. The default is 10.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(minimum = 1, maximum = 500)]
    pub max_turns: Option<usize>,
}

crate::checked_when_read!(SimulatedUser);

impl SimulatedUser {
    pub fn max_turns(&self) -> usize {
        self.max_turns.unwrap_or(USUAL_MAX_TURNS)
    }

    /// What the model that plays the user is asked. For that model, the two roles of `conversation` are swapped.
    pub fn prompt(&self, conversation: &[Message]) -> Vec<Message> {
        let system = format!(
            "You play a user who talks to an assistant. Write only the user's next message, as that user would type it. \
            Say only what is needed now, and make up no fact that your instructions do not give. Once your goal is \
            reached, or cannot be reached, write {STOP} and nothing else.\n\nYour instructions:\n{}",
            self.instructions
        );
        let swapped = conversation.iter().filter_map(|message| match message.role {
            Role::User => Some(Message::assistant(&message.content)),
            Role::Assistant => Some(Message::user(&message.content)),
            Role::System => None,
        });
        [Message::system(system), Message::user("Hello. How can I help you?")].into_iter().chain(swapped).collect()
    }

    fn check(&self) -> Result<(), String> {
        if text::is_blank(&self.instructions) {
            return Err("the simulated user's `instructions` are blank; say what the user wants".to_owned());
        }
        if !(1..=MOST_TURNS).contains(&self.max_turns()) {
            return Err(format!("`maxTurns` must be from 1 to {MOST_TURNS}"));
        }
        Ok(())
    }
}

/// The result that a test gives to a call, in place of running the tool.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ToolMock {
    pub name: String,
    /// The mock serves only calls that have at least these arguments.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    #[schema(value_type = HashMap<String, Value>)]
    pub arguments: Map<String, Value>,
    /// Text goes to the model as it is, and anything else as JSON.
    #[serde(deserialize_with = "Value::deserialize")]
    pub result: Value,
    #[serde(default, skip_serializing_if = "is_false")]
    pub is_error: bool,
}

impl ToolMock {
    fn wanted(&self) -> Value {
        Value::Object(self.arguments.clone())
    }

    fn fits(&self, call: &ToolCall) -> bool {
        self.name == call.name && arguments::difference(&self.wanted(), &call.arguments, Strictness::Partial).is_none()
    }

    /// Says why the mock misses a call of its tool, if that is a mistake in the mock.
    fn mistake(&self, call: &ToolCall, parameters: &Schema) -> Option<String> {
        let wanted = (self.name == call.name && !self.fits(call)).then(|| self.wanted())?;
        let slip = arguments::slip(&wanted, &call.arguments).map(|slip| format!("misses the call only because {slip}"));
        slip.or_else(|| parameters.unknown_argument(&wanted).map(|unknown| format!("names the {unknown}")))
    }
}

/// Remembers which of a case's mocks one execution has used.
#[derive(Debug, Default)]
pub struct UsedMocks(HashSet<usize>);

impl UsedMocks {
    /// The first unused mock that fits the call or, once all that fit are used, the last of them.
    ///
    /// It fails if a mistyped mock would leave the call to a more general one, or to none. The case would then test
    /// something that it is not about.
    pub fn take<'a>(
        &mut self,
        mocks: &'a [ToolMock],
        call: &ToolCall,
        parameters: &Schema,
    ) -> Result<Option<&'a ToolMock>, String> {
        let unused = || (0..mocks.len()).filter(|index| !self.0.contains(index));
        let fits = |index: &usize| mocks[*index].fits(call);
        let index = unused().find(fits).or_else(|| (0..mocks.len()).rfind(fits));
        let taken = index.map(|index| &mocks[index]);
        let is_narrower = |mock: &&ToolMock| taken.is_none_or(|taken| mock.arguments.len() > taken.arguments.len());
        let mistake =
            unused().map(|index| &mocks[index]).filter(is_narrower).find_map(|it| it.mistake(call, parameters));
        if let Some(mistake) = mistake {
            let mistake = redact::secrets(&mistake);
            return Err(format!("the case's mock {mistake}. Write its `arguments` as the tool takes them"));
        }
        self.0.extend(index);
        Ok(taken)
    }
}
