//! Takes one case through a flow's steps, leaving a record of each.

mod conversation;
mod email;
mod failover;
mod generate;
mod http;
mod reply_body;
mod retrieve;
mod route;
mod scrubbing;
mod shared;
mod tools;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use evalgate_core::case::Case;
use evalgate_core::execution::{Execution, Failure, KnownRoute, StepRecord};
use evalgate_core::flow::{AnswerKind, Blueprint, Choice, Flow, Step};
use evalgate_core::knowledge::{Knowledge, Passage};
use evalgate_core::stage::Stage;
use evalgate_core::template::Scope;
use evalgate_core::transcript::{CallReport, EndedBy, Message, Role, SpanKind};
use evalgate_core::{folding, hash, limits, text};
use evalgate_models::{Clock, Secrets, Sent, TokenSink};
use serde_json::{Map, Value, json};
use tokio::time::Instant;

use self::conversation::Memory;
use self::generate::ToolLoop;
use self::shared::Done;
pub(crate) use self::shared::Shared;
use crate::models::{Draw, Stopwatch};
use crate::{Fault, Models, process};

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

    /// Like `execute`, for a chat that has used tools. `past` stands for the case's history after its first
    /// `history` messages, and has the calls and their results too.
    pub async fn execute_after(
        &self,
        (history, past): (usize, Vec<Message>),
        case: Arc<Case>,
        models: &Models,
        mode: Mode<'_>,
        timeout: Duration,
    ) -> (Execution, Option<Fault>) {
        let mut memory = Memory { history, past: past.into_iter().map(Sent::from).collect(), ..Memory::default() };
        self.turn(case, Conditions { models, mode, timeout, trial: None, times_first_token: false }, &mut memory).await
    }

    pub(crate) async fn execute_in(&self, case: Arc<Case>, conditions: Conditions<'_>) -> (Execution, Option<Fault>) {
        if let Some(obstacle) = self.obstacle(&case) {
            return (Execution::broken("case", obstacle), None);
        }
        if case.is_conversation() {
            return Box::pin(self.converse(&case, conditions)).await;
        }
        let mut memory = Memory::new(&case);
        self.turn(case, conditions, &mut memory).await
    }

    /// Says why the case must not be put to this flow.
    fn obstacle(&self, case: &Case) -> Option<&'static str> {
        if !case.attachments.is_empty() && !self.flow.all_steps().any(|step| matches!(step, Step::Generate(_))) {
            return Some("this case has `attachments`, and only a `generate` step can send those");
        }
        if case.tool_mocks.is_empty() { None } else { self.flow.mocks_refusal() }
    }

    async fn turn(
        &self,
        case: Arc<Case>,
        conditions: Conditions<'_>,
        memory: &mut Memory,
    ) -> (Execution, Option<Fault>) {
        let Conditions { models, mode, timeout, trial, times_first_token } = conditions;
        let clock = Clock::new(timeout);
        let routes = self.flow.routes().map(|it| KnownRoute { id: it.id.clone(), name: it.name.clone(), taken: false });
        let stubs = self.flow.all_steps().filter(|step| step.has_stub() && matches!(mode, Mode::Test { .. }));
        let mut walk = Walk {
            runnable: self,
            models,
            mode,
            trial,
            timeout,
            began: Instant::now(),
            stopwatch: Stopwatch::start(&clock),
            clock,
            scope: Scope::for_turn(case, memory.turn),
            memory,
            said: Vec::new(),
            tool_loop: ToolLoop::default(),
            times_first_token,
            answer: String::new(),
            named_outputs: Map::new(),
            has_streamed: false,
            sure_guess: None,
            secrets: Secrets::default(),
            is_redacted: false,
            execution: Execution {
                routes: routes.collect(),
                stubs: stubs.map(|step| step.label().to_owned()).collect(),
                stage: trial.map(|trial| trial.stage),
                ..Execution::default()
            },
        };
        let result = walk.all_steps().await;
        walk.close_turn(result.is_ok());
        walk.scrub();
        if let Mode::Live { sink: Some(sink) } = mode
            && result.is_ok()
            && !walk.has_streamed
        {
            sink(&walk.answer);
        }
        let latency_ms = walk.latency_ms();
        // An answer that is not streamed comes all at once.
        let first_token_ms = times_first_token.then(|| walk.execution.first_token_ms.unwrap_or(latency_ms));
        let mut execution = Execution { latency_ms, first_token_ms, ..walk.execution };
        match result {
            Ok(()) => (Execution { output: Some(walk.answer), ..execution }, None),
            Err((stage, mut fault)) => {
                walk.secrets.scrub(&mut fault.message);
                fault.signature = format!("{stage} {}", fault.signature);
                execution.failure = Some(Failure { stage, message: fault.message.clone() });
                execution.cause = Some(fault.cause());
                (execution, Some(fault))
            }
        }
    }
}

struct Walk<'a> {
    runnable: &'a Runnable,
    models: &'a Models,
    mode: Mode<'a>,
    trial: Option<&'a Trial>,
    timeout: Duration,
    began: Instant,
    clock: Clock,
    stopwatch: Stopwatch,
    scope: Scope,
    memory: &'a mut Memory,
    /// The turn's replies with tool calls, and the results of those.
    said: Vec<Sent>,
    tool_loop: ToolLoop,
    times_first_token: bool,
    answer: String,
    named_outputs: Map<String, Value>,
    has_streamed: bool,
    /// The pre-flight's choice for the next `route`, if it reached its threshold.
    sure_guess: Option<Choice>,
    /// The keys and tokens that the steps have sent.
    secrets: Secrets,
    /// A reply repeated a secret, which was taken out.
    is_redacted: bool,
    execution: Execution,
}

/// What a step gives.
#[derive(Clone)]
enum Output {
    Answer(String),
    /// An answer that later steps can also look into.
    Structured(String, Value),
    Passages(Vec<Passage>),
    Choice(Choice),
    /// For later steps alone: the answer stays as it is.
    Aside(Value),
    /// A reply that calls tools.
    Calls(Box<Sent>),
}

impl Walk<'_> {
    async fn all_steps(&mut self) -> Result<(), (String, Fault)> {
        self.scope.set("answer", &"");
        self.scope.set("passages", &self.execution.passages);
        self.scope.set("steps", &self.named_outputs);
        let flow = &self.runnable.flow;
        // The next step is the last. A route that is taken puts its own on top.
        let mut ahead: Vec<&Step> = flow.steps.iter().rev().collect();
        // This has the span that each of those steps belongs to.
        let mut parents = vec![None; ahead.len()];
        let mut last_to_answer = None;
        while let Some(step) = ahead.pop() {
            let started_ms = self.elapsed_ms();
            let (record, mut output) = self.do_or_share(step, &ahead).await;
            let parent = parents.pop().flatten();
            let record = StepRecord { parent, started_ms, ..record };
            if let Err(fault) = &mut output {
                fault.check_templates(step.templates(), &self.scope);
            }
            let choice = if let Ok(Output::Choice(choice)) = &output { Some(choice.clone()) } else { None };
            let calls = if let Ok(Output::Calls(reply)) = &output { Some(reply.clone()) } else { None };
            self.conclude(record, output)?;
            if let (Step::Generate(generate), Some(reply)) = (step, calls) {
                let used = Box::pin(self.use_tools(generate, *reply)).await;
                if let Some(ending) = used.map_err(|fault| (step.label().to_owned(), fault))? {
                    self.execution.ended_by = ending;
                    self.answer = self.said.iter().rev().find_map(|sent| sent.message.answer()).unwrap_or_default();
                    return Ok(());
                }
                ahead.push(step);
                parents.push(parent);
                continue;
            }
            match (step, choice) {
                (Step::Decide(step), guess) => {
                    self.sure_guess = guess.filter(|it| it.confidence.is_some_and(|sure| sure.value >= step.threshold));
                }
                (Step::Route(router), Some(choice)) => {
                    self.sure_guess = None;
                    self.execution.routes.iter_mut().for_each(|route| route.taken |= route.id == choice.route);
                    let taken = router.routes.iter().filter(|route| route.id == choice.route);
                    ahead.extend(taken.flat_map(|route| &route.steps).rev());
                    parents.resize(ahead.len(), Some(self.execution.steps.len() - 1));
                }
                _ if step.answers() => last_to_answer = Some(step),
                _ => {}
            }
        }
        // Silence would pass every check for what an answer must not hold.
        let stops_before_answer = self.trial.is_some_and(|trial| trial.stage.only_evaluator().is_some());
        let is_checked = matches!(self.mode, Mode::Test { .. }) && !stops_before_answer;
        if let Some(last) = last_to_answer.filter(|_| is_checked && folding::is_invisible(&self.answer))
            && flow.post_process.as_ref().is_none_or(|template| template.uses("answer"))
        {
            return Err((last.label().to_owned(), "it gave no output, so there is no answer".to_owned().into()));
        }
        if let Some(template) = &flow.post_process {
            let record = StepRecord {
                kind: SpanKind::PostProcess,
                started_ms: self.elapsed_ms(),
                input: self.answer.clone(),
                attempts: 1,
                ..StepRecord::default()
            };
            let answer =
                template.render(&self.scope).and_then(|answer| match is_checked && folding::is_invisible(&answer) {
                    true => Err("it left nothing of the answer".to_owned()),
                    false => Ok(Output::Answer(answer)),
                });
            let mut answer = answer.map_err(Fault::from);
            if let Err(fault) = &mut answer {
                fault.check_templates([template], &self.scope);
            }
            self.conclude(record, answer)?;
        }
        Ok(())
    }

    fn say(&mut self, sent: Sent) -> Result<(), Fault> {
        let counted = self.memory.count(&sent.message);
        self.said.push(sent);
        Ok(counted?)
    }

    /// Puts the turn's messages into its execution, and into the memory that the next turn starts from.
    fn close_turn(&mut self, is_whole: bool) {
        let has_called = !self.said.is_empty();
        if is_whole && self.execution.ended_by == EndedBy::Answer && !text::is_blank(&self.answer) {
            // A long answer counts against the next message, as this one has been given.
            let _ = self.say(Message::text(Role::Assistant, &self.answer).into());
        }
        if has_called {
            self.execution.messages = self.said.iter().map(|sent| sent.message.clone()).collect();
        }
        if self.runnable.flow.tools().next().is_some() {
            self.execution.call_report = CallReport::InMessages;
        }
        let question = self.memory.question(&self.scope.case().input);
        self.memory.past.extend([question.into()].into_iter().chain(self.said.drain(..)));
    }

    /// What the turn has taken so far. A reply that was not waited for counts with the time that it once took.
    fn latency_ms(&self) -> u64 {
        let replayed = self.execution.steps.iter().filter(|step| step.cached || step.shared).map(|step| step.ms);
        self.stopwatch.ms(&self.clock) + replayed.sum::<u64>()
    }

    fn elapsed_ms(&self) -> Option<u64> {
        Some(self.began.elapsed().as_millis() as u64)
    }

    async fn do_or_share(&mut self, step: &Step, ahead: &[&Step]) -> Done {
        let Some(trial) = self.trial.filter(|trial| trial.stage.shares(step)) else {
            return self.timed(step, ahead).await;
        };
        let once = trial.shared.step(SpanKind::Step(step.step_kind()), &self.execution.steps);
        let started = Instant::now();
        let mut is_own = false;
        // Boxed, or every execution would carry three copies of it from thread to thread.
        let own = Box::pin(async {
            is_own = true;
            self.timed(step, ahead).await
        });
        let (record, output) = once.get_or_init(|| own).await.clone();
        if !is_own {
            self.clock.queued(started.elapsed());
        }
        (StepRecord { shared: !is_own, ..record }, output)
    }

    async fn timed(&mut self, step: &Step, ahead: &[&Step]) -> Done {
        let mut record = StepRecord { input: self.scope.case().input.clone(), ..StepRecord::of(step) };
        let stopwatch = Stopwatch::start(&self.clock);
        self.clock.attempts = 0;
        let output = self.step(step, ahead, &mut record).await;
        if !record.cached {
            record.ms = stopwatch.ms(&self.clock);
            record.attempts = self.clock.attempts.max(1);
        }
        (record, output)
    }

    async fn step(&mut self, step: &Step, ahead: &[&Step], record: &mut StepRecord) -> Result<Output, Fault> {
        let is_final = ahead.is_empty() && self.runnable.flow.post_process.is_none();
        if let (Mode::Test { .. }, Some(flaw)) = (self.mode, step.flaw()) {
            return Err(flaw.into());
        }
        if step.answers() {
            self.execution.answer_kind = AnswerKind::Answered;
        }
        match step {
            Step::Generate(step) => self.generate(step, is_final, record).await,
            Step::Http(step) => self.http(step, record).await,
            Step::Reply(step) => {
                self.execution.answer_kind = step.outcome;
                Ok(Output::Answer(step.text.render(&self.scope)?))
            }
            Step::Command(step) => {
                let folder = self.runnable.folder.as_deref();
                process::run(&step.run, &self.scope, folder, &record.input, &self.clock).await.map(Output::Answer)
            }
            Step::Retrieve(step) => self.retrieve(step, record).await,
            Step::Rerank(step) => self.rerank(step, record).await,
            Step::Route(step) => self.route(step, record).await,
            Step::Decide(step) => {
                let next = ahead.iter().rev().find_map(|next| if let Step::Route(it) = next { Some(it) } else { None });
                self.decide(step, next.ok_or_else(|| "`decide` has no `route` after it".to_owned())?, record).await
            }
            Step::Email(step) => self.email(step, record).await,
            Step::Load(_) | Step::Split(_) | Step::Embed(_) | Step::Index(_) => {
                Err("this flow is a pipeline, which fills a knowledge base and answers nothing".to_owned().into())
            }
        }
    }

    /// Records a step, and shows its output to the steps that follow.
    fn conclude(&mut self, mut record: StepRecord, output: Result<Output, Fault>) -> Result<(), (String, Fault)> {
        let taken = output.and_then(|output| self.take(output, &mut record));
        record.input = text::clip(&record.input, RECORDED_CHARACTERS).into_owned();
        if let Some(long) = record.output.as_ref().filter(|output| output.len() > RECORDED_CHARACTERS) {
            record.output_hash.get_or_insert_with(|| hash::of(long));
        }
        record.output = record.output.map(|output| text::clip(&output, RECORDED_CHARACTERS).into_owned());
        record.error = taken.as_ref().err().map(|fault| fault.message.clone()).or(record.error);
        let stage = record.label().to_owned();
        self.execution.steps.push(record);
        taken.map_err(|fault| (stage, fault))
    }

    fn take(&mut self, output: Output, record: &mut StepRecord) -> Result<(), Fault> {
        let (answer, structured) = match output {
            Output::Answer(answer) => (Some(answer), None),
            Output::Structured(answer, json) => (Some(answer), Some(json)),
            Output::Aside(json) => (None, Some(json)),
            Output::Calls(reply) => {
                record.output = reply.message.answer();
                return Ok(());
            }
            Output::Choice(choice) => {
                record.output = Some(choice.route.clone());
                (None, Some(json!(record.choice.insert(choice))))
            }
            Output::Passages(found) => {
                self.execution.passages = found;
                let passages = &self.execution.passages;
                let titles: Vec<String> =
                    passages.iter().map(|found| format!("{}: {}", found.source, found.title)).collect();
                record.output = Some(titles.join("\n"));
                record.output_hash =
                    Some(hash::of(&passages.iter().map(|it| (it.address(), &it.title, &it.text)).collect::<Vec<_>>()));
                self.scope.set("passages", passages);
                (None, record.id.as_ref().map(|_| json!(passages)))
            }
        };
        if let Some(answer) = answer {
            limits::get().answer_bytes.check("the answer", answer.len())?;
            record.output = Some(answer.clone());
            self.scope.set("answer", &answer);
            self.answer = answer;
        }
        if let Some(id) = &record.id {
            self.named_outputs.insert(id.clone(), structured.unwrap_or_else(|| self.answer.as_str().into()));
            self.scope.set("steps", &self.named_outputs);
        }
        Ok(())
    }
}
