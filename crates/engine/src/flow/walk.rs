//! Takes one turn through a flow's steps, leaving a record of each.

use std::sync::Arc;
use std::time::Duration;

use evalgate_core::case::Case;
use evalgate_core::execution::{Execution, Failure, KnownRoute, StepRecord};
use evalgate_core::flow::{AnswerKind, Choice, Step};
use evalgate_core::knowledge::Passage;
use evalgate_core::template::Scope;
use evalgate_core::transcript::{CallReport, EndedBy, Message, Reported, Role, SpanKind};
use evalgate_core::{folding, hash, limits, text};
use evalgate_models::{Clock, Secrets, Sent};
use serde_json::{Map, Value, json};
use tokio::time::Instant;

use super::conversation::Memory;
use super::generate::ToolLoop;
use super::shared::Done;
use super::{Conditions, Mode, RECORDED_CHARACTERS, Runnable, Trial};
use crate::models::Stopwatch;
use crate::traces::OpenTrace;
use crate::{Fault, Models};

pub(super) struct Walk<'a> {
    pub runnable: &'a Runnable,
    pub models: &'a Models,
    pub mode: Mode<'a>,
    pub trial: Option<&'a Trial>,
    pub timeout: Duration,
    pub began: Instant,
    pub clock: Clock,
    pub stopwatch: Stopwatch,
    pub scope: Scope,
    pub memory: &'a mut Memory,
    /// The turn's replies with tool calls, and the results of those.
    pub said: Vec<Sent>,
    pub tool_loop: ToolLoop,
    pub times_first_token: bool,
    /// No `generate` step comes after the one in hand.
    pub is_last_model: bool,
    /// The steps are those of `setup` or of `teardown`, and not the flow's own.
    pub hook: Option<SpanKind>,
    pub trace: Option<OpenTrace>,
    /// What the application has just reported, until its step has been recorded.
    pub reported: Reported,
    pub answer: String,
    pub named_outputs: Map<String, Value>,
    pub has_streamed: bool,
    /// The pre-flight's choice for the next `route`, if it reached its threshold.
    pub sure_guess: Option<Choice>,
    /// The keys and tokens that the steps have sent.
    pub secrets: Secrets,
    /// A reply repeated a secret, which was taken out.
    pub is_redacted: bool,
    pub execution: Execution,
}

/// What a step gives.
#[derive(Clone)]
pub(super) enum Output {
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

impl<'a> Walk<'a> {
    pub fn new(
        runnable: &'a Runnable,
        case: Arc<Case>,
        conditions: Conditions<'a>,
        memory: &'a mut Memory,
        hook: Option<SpanKind>,
    ) -> Self {
        let Conditions { models, mode, timeout, trial, times_first_token } = conditions;
        let (flow, clock) = (&runnable.flow, Clock::new(timeout));
        let routes = flow.routes().map(|it| KnownRoute { id: it.id.clone(), name: it.name.clone(), taken: false });
        let stubs = flow.all_steps().filter(|step| step.has_stub() && matches!(mode, Mode::Test { .. }));
        let mut walk = Self {
            runnable,
            models,
            mode,
            trial,
            timeout,
            began: Instant::now(),
            stopwatch: Stopwatch::start(&clock),
            clock,
            scope: Scope::for_turn(case, memory.turn, memory.session_id.clone()),
            named_outputs: std::mem::take(&mut memory.named_outputs),
            secrets: std::mem::take(&mut memory.secrets),
            memory,
            said: Vec::new(),
            tool_loop: ToolLoop::default(),
            is_last_model: false,
            times_first_token,
            trace: models.traces.as_ref().filter(|_| hook.is_none()).map(|inbox| inbox.open()),
            hook,
            reported: Reported::default(),
            answer: String::new(),
            has_streamed: false,
            sure_guess: None,
            is_redacted: false,
            execution: Execution {
                routes: routes.collect(),
                stubs: stubs.map(|step| step.label().to_owned()).collect(),
                stage: trial.map(|trial| trial.stage),
                ..Execution::default()
            },
        };
        walk.scope.set("answer", &"");
        walk.scope.set("passages", &walk.execution.passages);
        walk.scope.set("steps", &walk.named_outputs);
        walk
    }

    /// The execution has no scores yet. If it broke, the fault comes with it.
    pub fn finish(mut self, result: Result<(), (String, Fault)>) -> (Execution, Option<Fault>) {
        self.scrub();
        if let Mode::Live { sink: Some(sink) } = self.mode
            && result.is_ok()
            && !self.has_streamed
        {
            sink(&self.answer);
        }
        let latency_ms = self.latency_ms();
        // An answer that is not streamed comes all at once.
        let first_token_ms = self.times_first_token.then(|| self.execution.first_token_ms.unwrap_or(latency_ms));
        let mut execution = Execution { latency_ms, first_token_ms, ..self.execution };
        (self.memory.named_outputs, self.memory.secrets) = (self.named_outputs, self.secrets);
        match result {
            Ok(()) => (Execution { output: Some(self.answer), ..execution }, None),
            Err((stage, mut fault)) => {
                self.memory.secrets.scrub(&mut fault.message);
                fault.signature = format!("{stage} {}", fault.signature);
                execution.failure = Some(Failure { stage, message: fault.message.clone() });
                execution.cause = Some(fault.cause());
                (execution, Some(fault))
            }
        }
    }

    pub async fn all_steps(&mut self) -> Result<(), (String, Fault)> {
        let flow = &self.runnable.flow;
        if self.memory.turn > 0 {
            // A step that this turn does not reach must not seem to have given what it gave in the last.
            let passing = flow.all_steps().filter(|step| !step.runs_once()).filter_map(Step::id);
            passing.for_each(|id| drop(self.named_outputs.shift_remove(id)));
            self.scope.set("steps", &self.named_outputs);
        }
        // The next step is the last. A route that is taken puts its own on top.
        let mut ahead: Vec<&Step> = flow.steps.iter().rev().collect();
        // This has the span that each of those steps belongs to.
        let mut parents = vec![None; ahead.len()];
        let mut last_to_answer = None;
        while let Some(step) = ahead.pop() {
            let parent = parents.pop().flatten();
            if step.runs_once() && !self.memory.done_once.insert(std::ptr::from_ref(step).addr()) {
                continue;
            }
            let started_ms = self.elapsed_ms();
            let (record, mut output) = self.do_or_share(step, &ahead).await;
            let record = StepRecord { parent, started_ms, ..record };
            if let Err(fault) = &mut output {
                fault.check_templates(step.templates(), &self.scope);
            }
            let choice = if let Ok(Output::Choice(choice)) = &output { Some(choice.clone()) } else { None };
            let calls = if let Ok(Output::Calls(reply)) = &output { Some(reply.clone()) } else { None };
            // In a turn in which no model has tools, an application may have used some that it does not show.
            if !step.tools().is_empty() && self.execution.call_report == CallReport::Implied {
                self.execution.call_report = CallReport::InMessages;
            }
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
            if step.step_kind().is_outside() {
                Box::pin(self.take_report(&ahead)).await.map_err(|fault| (step.label().to_owned(), fault))?;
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
        self.hold_to_format().map_err(|cause| ("format".to_owned(), cause.into()))
    }

    pub fn say(&mut self, sent: Sent) -> Result<(), Fault> {
        let counted = self.memory.count(&sent.message);
        self.said.push(sent);
        Ok(counted?)
    }

    /// Puts the turn's messages into its execution, and into the memory that the next turn starts from.
    pub fn close_turn(&mut self, is_whole: bool) {
        let has_called = !self.said.is_empty();
        if is_whole && self.execution.ended_by == EndedBy::Answer && !text::is_blank(&self.answer) {
            // A long answer counts against the next message, as this one has been given.
            let _ = self.say(Message::text(Role::Assistant, &self.answer).into());
        }
        if has_called {
            self.execution.messages = self.said.iter().map(|sent| sent.message.clone()).collect();
        }
        let question = self.memory.question(&self.scope.case().input);
        self.memory.past.extend([question.into()].into_iter().chain(self.said.drain(..)));
    }

    /// What the turn has taken so far. A reply that was not waited for counts with the time that it once took.
    pub fn latency_ms(&self) -> u64 {
        let replayed = self.execution.steps.iter().filter(|step| step.cached || step.shared).map(|step| step.ms);
        self.stopwatch.ms(&self.clock) + replayed.sum::<u64>()
    }

    pub fn elapsed_ms(&self) -> Option<u64> {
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

    pub async fn timed(&mut self, step: &Step, ahead: &[&Step]) -> Done {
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
        let is_final =
            ahead.is_empty() && self.runnable.flow.post_process.is_none() && self.memory.caller.schema.is_none();
        if let (Mode::Test { .. }, Some(flaw)) = (self.mode, step.flaw()) {
            return Err(flaw.into());
        }
        if step.answers() {
            self.execution.answer_kind = AnswerKind::Answered;
        }
        match step {
            Step::Generate(step) => {
                let mut later = ahead.iter().flat_map(|step| step.with_nested());
                self.is_last_model = !later.any(|step| matches!(step, Step::Generate(_)));
                self.generate(step, is_final, record).await
            }
            Step::Http(step) => self.http(step, is_final, record).await,
            Step::Reply(step) => {
                self.execution.answer_kind = step.outcome;
                Ok(Output::Answer(step.text.render(&self.scope)?))
            }
            Step::Command(step) => Box::pin(self.command(step, record)).await,
            Step::Function(step) => Box::pin(self.function(step, record)).await,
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
    pub fn conclude(&mut self, mut record: StepRecord, output: Result<Output, Fault>) -> Result<(), (String, Fault)> {
        let taken = output.and_then(|output| self.take(output, &mut record));
        record.input = text::clip(&record.input, RECORDED_CHARACTERS).into_owned();
        if let Some(long) = record.output.as_ref().filter(|output| output.len() > RECORDED_CHARACTERS) {
            record.output_hash.get_or_insert_with(|| hash::of(long));
        }
        record.output = record.output.map(|output| text::clip(&output, RECORDED_CHARACTERS).into_owned());
        record.log = record.log.map(|log| text::clip(&log, RECORDED_CHARACTERS).into_owned());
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
                record.note_passages(passages);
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
