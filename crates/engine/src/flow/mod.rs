//! Puts one case to a flow.

mod application;
mod caller;
mod conversation;
mod email;
mod failover;
mod generate;
mod hooks;
mod http;
mod reply_body;
mod report;
mod retrieve;
mod route;
mod scrubbing;
mod shared;
mod tools;
mod walk;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use evalgate_core::case::Case;
use evalgate_core::execution::Execution;
use evalgate_core::flow::{Blueprint, Flow, Step};
use evalgate_core::knowledge::Knowledge;
use evalgate_core::stage::Stage;
use evalgate_core::transcript::Message;
use evalgate_models::{Sent, TokenSink};

pub use self::caller::Caller;
use self::conversation::Memory;
pub(crate) use self::shared::Shared;
use self::walk::{Output, Walk};
use crate::models::Draw;
use crate::{Fault, Models};

/// A record is for reading. The answer itself is kept whole.
const RECORDED_CHARACTERS: usize = 16_000;

/// A flow with what it names at hand.
pub struct Runnable {
    pub flow: Flow,
    pub knowledge: Option<Arc<Knowledge>>,
    /// Where commands run. Without it they are refused.
    pub folder: Option<PathBuf>,
}

#[derive(Clone, Copy)]
pub enum Mode<'a> {
    /// No effects, and no reserves: the model named is the model tested.
    Test { repeat: u32 },
    /// Real traffic. `sink` gets the answer piece by piece.
    Live { sink: Option<TokenSink<'a>> },
}

impl Mode<'_> {
    fn draw(self) -> Draw {
        if let Self::Test { repeat } = self { Draw { repeat, sample: 0 } } else { Draw::default() }
    }
}

/// What a stage run adds to a test.
#[derive(Clone)]
pub(crate) struct Trial {
    pub stage: Stage,
    pub shared: Arc<Shared>,
}

/// What is known of a chat before its next turn, beyond the case's history.
#[derive(Default)]
pub struct Chat {
    /// Templates see it as `sessionId`.
    pub session_id: Option<String>,
    /// These are the last turns of the history again, with their tool calls and results.
    pub past: Vec<Message>,
    /// How many messages of the history come before those turns.
    pub history_before_past: usize,
    pub caller: Caller,
}

/// What an execution is carried out with.
#[derive(Clone, Copy)]
pub(crate) struct Conditions<'a> {
    pub models: &'a Models,
    pub mode: Mode<'a>,
    /// Each turn of a conversation has this long.
    pub timeout: Duration,
    pub trial: Option<&'a Trial>,
    /// A test streams its answers only if an evaluator needs that.
    pub times_first_token: bool,
}

impl Trial {
    pub fn new(stage: Stage) -> Self {
        Self { stage, shared: Arc::default() }
    }
}

impl Runnable {
    /// What evaluators need to know of the flow itself.
    pub fn blueprint(&self) -> Arc<Blueprint> {
        Arc::new(Blueprint::new(&self.flow, self.knowledge.as_deref()))
    }

    /// The execution has no scores yet. If it broke, the fault comes with it.
    pub async fn execute(
        &self,
        case: Arc<Case>,
        models: &Models,
        mode: Mode<'_>,
        timeout: Duration,
    ) -> (Execution, Option<Fault>) {
        self.execute_in(case, Conditions { models, mode, timeout, trial: None, times_first_token: false }).await
    }

    /// Like `execute` in a test, for a case whose evaluators are elsewhere. Those may measure the first token.
    pub async fn test(
        &self,
        case: Arc<Case>,
        models: &Models,
        (repeat, times_first_token): (u32, bool),
        timeout: Duration,
    ) -> (Execution, Option<Fault>) {
        let mode = Mode::Test { repeat };
        self.execute_in(case, Conditions { models, mode, timeout, trial: None, times_first_token }).await
    }

    /// Like `execute`, for one turn of a chat that is kept elsewhere.
    pub async fn execute_in_chat(
        &self,
        chat: Chat,
        case: Arc<Case>,
        models: &Models,
        mode: Mode<'_>,
        timeout: Duration,
    ) -> (Execution, Option<Fault>) {
        let mut memory = Memory::new(&case);
        if !chat.past.is_empty() {
            (memory.history, memory.past) = (chat.history_before_past, chat.past.into_iter().map(Sent::from).collect());
        }
        memory.caller = chat.caller;
        memory.session_id = chat.session_id.map_or(memory.session_id, Into::into);
        self.turn(case, Conditions { models, mode, timeout, trial: None, times_first_token: false }, &mut memory).await
    }

    pub(crate) async fn execute_in(&self, case: Arc<Case>, conditions: Conditions<'_>) -> (Execution, Option<Fault>) {
        if let Some(obstacle) = self.obstacle(&case) {
            return (Execution::broken("case", obstacle), None);
        }
        let mut memory = Memory::new(&case);
        let has_hooks = !(self.flow.setup.is_empty() && self.flow.teardown.is_empty())
            && matches!(conditions.mode, Mode::Test { .. });
        let (mut execution, fault) = match has_hooks {
            true => Box::pin(self.execute_with_hooks(case, conditions, &mut memory)).await,
            false => self.ask(case, conditions, &mut memory).await,
        };
        // A token that an early step was given is known as one only once a later step has sent it.
        if has_hooks || memory.turn > 0 {
            scrubbing::scrub_steps(&mut execution, &memory.secrets);
        }
        (execution, fault)
    }

    async fn ask(
        &self,
        case: Arc<Case>,
        conditions: Conditions<'_>,
        memory: &mut Memory,
    ) -> (Execution, Option<Fault>) {
        if case.is_conversation() {
            return Box::pin(self.converse(&case, conditions, memory)).await;
        }
        self.turn(case, conditions, memory).await
    }

    /// Says why the case must not be put to this flow.
    fn obstacle(&self, case: &Case) -> Option<&'static str> {
        let takes_files = |step: &Step| matches!(step, Step::Generate(_) | Step::Function(_));
        if !case.attachments.is_empty() && !self.flow.all_steps().any(takes_files) {
            return Some("this case has `attachments`, and only a `generate` step or a `function` can take those");
        }
        if case.tool_mocks.is_empty() { None } else { self.flow.mocks_refusal() }
    }

    async fn turn(
        &self,
        case: Arc<Case>,
        conditions: Conditions<'_>,
        memory: &mut Memory,
    ) -> (Execution, Option<Fault>) {
        let mut walk = Walk::new(self, case, conditions, memory, None);
        let result = walk.all_steps().await;
        walk.close_turn(result.is_ok());
        walk.finish(result)
    }
}
