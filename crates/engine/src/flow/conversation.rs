//! Takes a case through a flow turn by turn, with a model in the user's place where the case has one.

use std::collections::HashSet;
use std::sync::Arc;

use evalgate_core::attachment::Attachment;
use evalgate_core::case::{self, Case};
use evalgate_core::conversation::{STOP, SimulatedUser, UsedMocks};
use evalgate_core::execution::{Execution, Failure};
use evalgate_core::flow::StepKind;
use evalgate_core::transcript::{EndedBy, Message, Part, ReportedUsage, Role, Span};
use evalgate_core::{limits, text};
use evalgate_models::{ChatReply, ChatRequest, Clock, Cookies, Secrets, Sent, Stop};
use serde_json::{Map, Value};
use tokio::time::Instant;

use super::{Caller, Conditions, Runnable, Trial};
use crate::Fault;
use crate::mcp::Lease;

/// What the turns of one execution have in common.
#[derive(Default)]
pub(super) struct Memory {
    pub turn: u32,
    /// How many messages of a turn's history are not in `past`.
    pub history: usize,
    /// The earlier turns, with their tool calls.
    pub past: Vec<Sent>,
    pub files: Vec<Attachment>,
    pub caller: Caller,
    pub used_mocks: UsedMocks,
    /// Each has the `listing_key` of its tool.
    pub leases: Vec<(Option<String>, Lease)>,
    pub session_id: Arc<str>,
    pub cookies: Cookies,
    /// The keys and tokens that the steps have sent.
    pub secrets: Secrets,
    /// The outputs of the steps that have an id.
    pub named_outputs: Map<String, Value>,
    /// The steps with `once` that have run. A step need not have an id, so it is known by its address.
    pub done_once: HashSet<usize>,
    /// In these turns an application said what it had spent.
    pub turns_with_usage: HashSet<u32>,
    bytes: usize,
}

impl Memory {
    pub fn new(case: &Case) -> Self {
        Self {
            history: case.history.len(),
            files: case.attachments.clone(),
            session_id: evalgate_store::new_id().into(),
            ..Self::default()
        }
    }

    /// A message of the user. The files go with the first.
    pub fn question(&self, text: &str) -> Message {
        let files = self.files.iter().filter(|_| self.turn == 0).map(|file| Part::File(file.reference()));
        let text = (!text::is_blank(text)).then(|| Part::Text(text.to_owned()));
        Message { role: Role::User, parts: text.into_iter().chain(files).collect() }
    }

    /// Refuses a message that would take the conversation past its limit.
    pub fn count(&mut self, message: &Message) -> Result<(), String> {
        self.bytes += message.size();
        limits::get().transcript_bytes.check("the conversation", self.bytes)
    }
}

impl Runnable {
    pub(super) async fn converse(
        &self,
        case: &Case,
        conditions: Conditions<'_>,
        memory: &mut Memory,
    ) -> (Execution, Option<Fault>) {
        let mut whole = Execution::default();
        let taken = self.take_turns(case, conditions, memory, &mut whole).await;
        // A function that reports its usage for only some turns has not said what the others took.
        let is_silent = |span: &&mut Span| {
            span.kind.is(StepKind::Function) && span.turn.is_some_and(|it| !memory.turns_with_usage.contains(&it))
        };
        for span in whole.steps.iter_mut().filter(|_| !memory.turns_with_usage.is_empty()).filter(is_silent) {
            span.usage = ReportedUsage::default().as_stated();
        }
        match taken {
            Ok(()) => (whole, None),
            Err(fault) => {
                whole.failure.get_or_insert_with(|| Failure {
                    stage: "conversation".to_owned(),
                    message: fault.message.clone(),
                });
                (Execution { output: None, cause: Some(fault.cause()), ..whole }, Some(fault))
            }
        }
    }

    async fn take_turns(
        &self,
        case: &Case,
        conditions: Conditions<'_>,
        memory: &mut Memory,
        whole: &mut Execution,
    ) -> Result<(), Fault> {
        let began = Instant::now();
        // The history grows in place, as the turn that shared it has ended by then.
        let mut asked = Arc::new(Case {
            vars: case.vars.clone(),
            history: case.history.clone(),
            tool_mocks: case.tool_mocks.clone(),
            ..Case::default()
        });
        let mut script = case.scripted_inputs().peekable();
        loop {
            let input = match (script.next(), &case.simulated_user) {
                (Some(input), _) => input.to_owned(),
                (None, None) => return Ok(()),
                (None, Some(user)) => match simulate(user, &asked.history, conditions, whole).await? {
                    None if memory.turn == 0 => {
                        return Err("the simulated user stopped before it said anything".to_owned().into());
                    }
                    Some(input) if (memory.turn as usize) < user.max_turns() => input,
                    unsent => {
                        whole.ended_by = if unsent.is_some() { EndedBy::MaxTurns } else { EndedBy::User };
                        return Ok(());
                    }
                },
            };
            let question = memory.question(&input);
            Arc::make_mut(&mut asked).input.clone_from(&input);
            memory.count(&question)?;
            // Each candidate of a stage has a history of its own, so no step can be shared.
            let trial = conditions.trial.map(|trial| Trial::new(trial.stage));
            let started_ms = began.elapsed().as_millis() as u64;
            let turn = self.turn(asked.clone(), Conditions { trial: trial.as_ref(), ..conditions }, memory);
            let (turn, fault) = turn.await;
            let answer = turn.output.clone().unwrap_or_default();
            whole.add_turn(question, turn, started_ms);
            fault.map_or(Ok(()), Err)?;
            match whole.ended_by {
                EndedBy::ToolCall if script.peek().is_some() || case.simulated_user.is_some() => {
                    let cause = "the model called a tool that has no result, so the conversation cannot go on";
                    return Err(format!("{cause}; give the case a mock for it, or the tool a `stub`").into());
                }
                EndedBy::Answer => {}
                _ => return Ok(()),
            }
            Arc::make_mut(&mut asked).history.extend([case::Message::user(input), case::Message::assistant(answer)]);
            memory.turn += 1;
        }
    }
}

/// The user's next message. It is `None` if the user ends the conversation.
async fn simulate(
    user: &SimulatedUser,
    history: &[case::Message],
    Conditions { models, mode, timeout, .. }: Conditions<'_>,
    whole: &mut Execution,
) -> Result<Option<String>, Fault> {
    let model = models.simulator.as_ref().ok_or_else(|| "no model is set to play the simulated user".to_owned())?;
    let request = ChatRequest { model: model.name.clone(), messages: user.prompt(history), ..ChatRequest::default() };
    let accept = |reply: &ChatReply| {
        let cause = match (&reply.stop, reply.unclear) {
            (_, Some(unclear)) => unclear.to_string(),
            (Stop::Other(reason), _) => format!("it stopped early ({reason})"),
            (Stop::Length, _) => "it ran out of tokens".to_owned(),
            _ if text::is_blank(&reply.text) => "the reply has no content".to_owned(),
            _ => return Ok(Some(reply.text.trim().to_owned()).filter(|message| !message.contains(STOP))),
        };
        Err(format!("{model}: {cause}").into())
    };
    let called = models.chat(model, (&request, mode.draw()), &mut Clock::new(timeout), None, accept).await;
    *whole.simulation.entry(model.to_string()).or_default() += called.spent();
    called.result.map_err(|fault| fault.within("the simulated user"))
}
