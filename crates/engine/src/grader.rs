//! Scores an answer with each evaluator, calling a model or a program where one is needed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use evalgate_core::case::{Case, Message};
use evalgate_core::connection::ModelRef;
use evalgate_core::evaluator::{Check, CommandCheck, Evaluator, Judge, Question, Sampling, Similar, Subject};
use evalgate_core::execution::Execution;
use evalgate_core::flow::FunctionRef;
use evalgate_core::score::{Outcome, Sample, Score};
use evalgate_core::template::Scope;
use evalgate_core::text;
use evalgate_core::transcript::Turns;
use evalgate_core::usage::Usage;
use evalgate_models::{ChatReply, ChatRequest, Clock, Stop, TextRole};

use crate::functions::{Call, Returned};
use crate::models::Draw;
use crate::{Fault, Models, process};

/// Thinking uses the cap up before a verdict is begun.
const VERDICT_TOKENS: u32 = 4096;
const RAW_CHARACTERS: usize = 16_000;
const TURN_NOT_REACHED: &str = "The conversation has no reply to this turn.";
const LEFT_TO_THE_COMMAND_LINE: &str = "A server runs no program, so only `evalgate check --revision` can score this.";
const NOT_STARTED: &str = "The grading model could not be started.";

pub struct Grader {
    /// For every case. A case's own come after them.
    pub evaluators: Vec<Evaluator>,
    pub judge: Option<ModelRef>,
    pub judge_samples: u32,
    /// Without them, commands are refused.
    pub folders: Option<Folders>,
}

/// A command runs in the folder of the file that names it.
#[derive(Clone)]
pub struct Folders {
    pub suite: PathBuf,
    pub dataset: PathBuf,
}

/// What grading one execution took, and how it went wrong.
#[derive(Default)]
pub(crate) struct Graded {
    /// The first fault of a grading model or program.
    pub fault: Option<Fault>,
    /// The first fault that says an account is exhausted.
    pub exhausted: Option<Fault>,
    /// What was spent on each model.
    pub spent: BTreeMap<String, Usage>,
}

impl Grader {
    /// Fills in the execution's scores, keeping those that are already a Pass or a Fail.
    /// Returns the fault if a grading model's account is exhausted.
    pub async fn grade(
        &self,
        case: &Arc<Case>,
        execution: &mut Execution,
        models: &Models,
        repeat: u32,
        timeout: Duration,
    ) -> Option<Fault> {
        self.grade_and_count(case, execution, models, repeat, timeout).await.0
    }

    /// Also says what this grading spent on each model.
    pub async fn grade_and_count(
        &self,
        case: &Arc<Case>,
        execution: &mut Execution,
        models: &Models,
        repeat: u32,
        timeout: Duration,
    ) -> (Option<Fault>, BTreeMap<String, Usage>) {
        let graded = self.grade_in_full(case, execution, models, repeat, timeout).await;
        (graded.exhausted, graded.spent)
    }

    /// Scores only the `command` and `function` evaluators.
    pub async fn grade_programs(
        &self,
        case: &Arc<Case>,
        mut execution: Execution,
        models: &Models,
        timeout: Duration,
    ) -> Vec<Score> {
        self.grade_those(Evaluator::runs_a_command, case, &mut execution, models, (0, timeout)).await;
        execution.scores.into_iter().filter(|score| score.evaluator.is_some()).collect()
    }

    /// A server leaves a program to the command line.
    pub(crate) fn leaves_out(&self, evaluator: &Evaluator) -> bool {
        self.folders.is_none() && evaluator.program_hash().is_some()
    }

    pub(crate) async fn grade_in_full(
        &self,
        case: &Arc<Case>,
        execution: &mut Execution,
        models: &Models,
        repeat: u32,
        timeout: Duration,
    ) -> Graded {
        self.grade_those(|_| true, case, execution, models, (repeat, timeout)).await
    }

    async fn grade_those(
        &self,
        is_wanted: fn(&Evaluator) -> bool,
        case: &Arc<Case>,
        execution: &mut Execution,
        models: &Models,
        (repeat, timeout): (u32, Duration),
    ) -> Graded {
        let scope = Scope::for_evaluator(case.clone());
        let mut earlier_scores = std::mem::take(&mut execution.scores);
        let ending = execution.ended_by.failure().filter(|_| execution.failure.is_none());
        // The ending's score is the last, and is made anew.
        earlier_scores.pop_if(|last| ending.is_some() && last.evaluator.is_none());
        let mut scores = Vec::new();
        let mut graded = Graded::default();
        let mut turns = None;
        let shared = self.evaluators.iter().map(|evaluator| (evaluator, None));
        for (index, (evaluator, turn)) in shared.chain(case.evaluators_by_turn()).enumerate() {
            if !is_wanted(evaluator) || execution.stage.is_some_and(|stage| !stage.counts(evaluator)) {
                continue;
            }
            // Scores that do not know their evaluator are taken in their order.
            let place = earlier_scores.iter().position(|score| score.evaluator.is_none_or(|own| own == index));
            let earlier = place.map(|place| earlier_scores.remove(place)).unwrap_or_default();
            let is_scored_elsewhere = self.leaves_out(evaluator);
            if earlier.result.is_decided() || (is_scored_elsewhere && place.is_some()) {
                scores.push(Score { evaluator: Some(index), ..earlier });
                continue;
            }
            let part = turn
                .and_then(|(number, turn)| turns.get_or_insert_with(|| Turns::of(case, execution)).take(number, turn));
            let part = part.map(|(case, execution)| (Scope::for_evaluator(case), execution));
            let (scope, seen) = part.as_ref().map_or((&scope, &*execution), |(scope, execution)| (scope, execution));
            let subject = Subject { scope, answer: seen.output.as_deref().unwrap_or_default(), execution: seen };
            let basis = execution.stage.and_then(|_| evaluator.basis(&subject));
            let model = evaluator.model().or(self.judge.as_ref());
            let obstacle = match &execution.output {
                Some(_) if turn.is_some() && part.is_none() => Some(TURN_NOT_REACHED.to_owned()),
                Some(_) if is_scored_elsewhere => Some(LEFT_TO_THE_COMMAND_LINE.to_owned()),
                Some(_) => evaluator.obstacle(&subject),
                None => Some(execution.failure.as_ref().map(|failure| failure.message.clone()).unwrap_or_default()),
            };
            let mut grading = Grading { grader: self, models, subject, model, repeat, timeout, faults: Vec::new() };
            let mut score = match obstacle {
                Some(obstacle) => Score::error(obstacle),
                None => grading.score(evaluator, index).await,
            };
            if let Some((gap, message)) =
                seen.report_gap.as_ref().zip(score.message.as_mut()).filter(|_| score.result == Outcome::Error)
            {
                message.extend([" ", gap]);
            }
            score.cause = grading.faults.first().map(Fault::cause);
            graded.exhausted = graded.exhausted.or_else(|| grading.faults.iter().find(|it| it.is_exhausted()).cloned());
            graded.fault = graded.fault.or(grading.faults.into_iter().next());
            if let Some(model) = model.filter(|_| !score.usage.is_empty()) {
                *graded.spent.entry(model.to_string()).or_default() += score.usage;
            }
            score.usage += earlier.usage;
            scores.push(evaluator.finish(Score {
                evaluator: Some(index),
                turn: turn.map(|(number, _)| number),
                basis,
                ..score
            }));
        }
        scores.extend(ending.map(|why| Score {
            name: Score::ENDING.to_owned(),
            required: true,
            ..Score::decided(false, why)
        }));
        execution.scores = scores;
        if execution.blueprint.as_ref().is_none_or(|blueprint| !blueprint.knows_tools()) {
            let evaluators = self.evaluators.iter().chain(case.all_evaluators());
            execution.sought_tools = evaluators.flat_map(Evaluator::tool_names).collect();
        }
        graded
    }
}

struct Grading<'a> {
    grader: &'a Grader,
    models: &'a Models,
    subject: Subject<'a>,
    model: Option<&'a ModelRef>,
    repeat: u32,
    timeout: Duration,
    faults: Vec<Fault>,
}

/// Why a grading model gave no verdict, with its reply if there was one.
struct NoVerdict {
    message: String,
    raw: Option<String>,
}

impl<'a> Grading<'a> {
    async fn score(&mut self, evaluator: &Evaluator, index: usize) -> Score {
        match evaluator.check() {
            Check::Rule(rule) => rule.score(&self.subject),
            Check::Command(command) => self.command(command, index).await,
            Check::Function(function) => self.function(function, index).await,
            Check::Judge(judge) => self.judge(judge, &evaluator.sampling()).await,
            Check::Similar(similar) => self.similar(similar).await,
            Check::Llm(llm) => {
                let question = match llm.question(&self.subject) {
                    Ok(question) => question,
                    Err(cause) => return Score::error(cause),
                };
                let answer = self.subject.answer;
                let (verdict, usage) =
                    self.ask(&question, &evaluator.sampling(), 0, |reply| llm.read(reply, answer)).await;
                Score {
                    usage,
                    ..verdict.unwrap_or_else(|NoVerdict { message, raw }| Score { raw, ..Score::error(message) })
                }
            }
        }
    }

    /// Code runs in the folder of the file that names it.
    fn folder(&self, index: usize) -> Option<&'a Path> {
        let is_shared = index < self.grader.evaluators.len();
        self.grader.folders.as_ref().map(|folders| if is_shared { &*folders.suite } else { &*folders.dataset })
    }

    async fn function(&mut self, function: &FunctionRef, index: usize) -> Score {
        let arguments = [CommandCheck::material(&self.subject)];
        let call = Call { function, folder: self.folder(index), arguments: &arguments, traceparent: None };
        let Returned { value, log } = self.models.call_function(call, &mut Clock::new(self.timeout)).await;
        Score { log, ..self.verdict_of(value.map(|value| CommandCheck::read_returned(&value))) }
    }

    async fn command(&mut self, command: &CommandCheck, index: usize) -> Score {
        let folder = self.folder(index);
        let input = CommandCheck::input(&self.subject);
        let output = process::run(&command.run, self.subject.scope, folder, &input, &Clock::new(self.timeout)).await;
        self.verdict_of(output.map(|output| CommandCheck::read(&output)))
    }

    /// Keeps the fault, if the user's code gave no verdict.
    fn verdict_of(&mut self, read: Result<Score, Fault>) -> Score {
        let score = read.clone().unwrap_or_else(|fault| Score::error(fault.message));
        if !score.result.is_decided() {
            self.faults.push(read.err().unwrap_or_else(|| score.message.clone().unwrap_or_default().into()));
        }
        score
    }

    /// Samples are asked one after another, so that `concurrency` bounds the calls in flight.
    async fn judge(&mut self, judge: &Judge, sampling: &Sampling) -> Score {
        let question = match judge.question(&self.subject) {
            Ok(question) => question,
            Err(cause) => return Score::error(cause),
        };
        let mut samples = Vec::new();
        let mut spent = Usage::default();
        for sample in 0..judge.samples.unwrap_or(self.grader.judge_samples) {
            let answer = self.subject.answer;
            let (verdict, usage) = self.ask(&question, sampling, sample, |reply| judge.read(reply, answer)).await;
            spent += usage;
            samples.push(verdict.unwrap_or_else(|NoVerdict { message, raw }| Sample {
                result: Outcome::Error,
                score: None,
                reason: message,
                raw,
            }));
        }
        Score { usage: spent, ..Judge::combine(samples) }
    }

    async fn ask<T>(
        &mut self,
        question: &Question,
        sampling: &Sampling,
        sample: u32,
        read: impl FnOnce(&str) -> Result<T, String>,
    ) -> (Result<T, NoVerdict>, Usage) {
        let Some(model) = self.startable_model() else {
            return (Err(NoVerdict { message: NOT_STARTED.to_owned(), raw: None }), Usage::default());
        };
        let request = ChatRequest {
            model: model.name.clone(),
            messages: vec![Message::system(&question.system), Message::user(&question.prompt)],
            temperature: Some(sampling.temperature.unwrap_or(0.0)),
            temperature_is_optional: sampling.temperature.is_none(),
            max_tokens: Some(sampling.max_tokens.unwrap_or(VERDICT_TOKENS)),
            options: sampling.options.clone(),
            schema: Some(question.schema.clone()),
            ..ChatRequest::default()
        };
        let mut raw = None;
        let accept = |reply: &ChatReply| {
            let shown = if reply.text.is_empty() { &reply.thinking } else { &reply.text };
            raw = Some(text::clip(shown, RAW_CHARACTERS).into_owned());
            let verdict = match (&reply.stop, reply.unclear) {
                (_, Some(unclear)) => Err(unclear.to_string()),
                (Stop::Clean, _) => read(&reply.text),
                (Stop::Length, _) => {
                    Err("it was cut off at the cap on tokens; raise the judge's `maxTokens`".to_owned())
                }
                (Stop::Unstated, _) => Err("it does not say that it finished".to_owned()),
                (Stop::Other(reason), _) => Err(format!("it stopped early ({reason})")),
            };
            verdict.map_err(|cause| format!("{model}: the reply is no verdict, as {cause}").into())
        };
        let draw = Draw { repeat: self.repeat, sample };
        let called = self.models.chat(model, (&request, draw), &mut Clock::new(self.timeout), None, accept).await;
        let usage = called.spent();
        let verdict = called.result.map_err(|fault| NoVerdict { message: self.note("The judge", fault), raw });
        (verdict, usage)
    }

    async fn similar(&mut self, similar: &Similar) -> Score {
        let reference = match (similar.reference(&self.subject), self.startable_model()) {
            (Err(cause), _) => return Score::error(cause),
            (_, None) => return Score::error(NOT_STARTED),
            (Ok(reference), _) => reference,
        };
        let texts = [self.subject.answer, &reference];
        let draw = Draw { repeat: self.repeat, sample: 0 };
        let called =
            self.models.embed(&similar.model, TextRole::Peer, &texts, draw, &mut Clock::new(self.timeout)).await;
        let usage = called.spent();
        match called.result {
            Ok(vectors) => Score { usage, ..similar.score(&vectors[0], &vectors[1]) },
            Err(fault) => Score::error(self.note("The embedding model", fault)),
        }
    }

    /// Keeps the fault, and returns its message. `who` begins that.
    fn note(&mut self, who: &str, fault: Fault) -> String {
        let message = format!("{who} {}", fault.message);
        self.faults.push(Fault { message: message.clone(), ..fault });
        message
    }

    fn startable_model(&self) -> Option<&'a ModelRef> {
        self.model.filter(|model| self.models.connections.contains_key(&model.connection))
    }
}
