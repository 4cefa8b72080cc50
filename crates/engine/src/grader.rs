//! Scores an answer with each evaluator, calling a model or a program where one is needed.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use evalgate_core::case::{Case, Message};
use evalgate_core::connection::ModelRef;
use evalgate_core::evaluator::{Check, CommandCheck, Evaluator, Judge, Question, Similar, Subject};
use evalgate_core::execution::Execution;
use evalgate_core::score::{Outcome, Sample, Score};
use evalgate_core::template::Scope;
use evalgate_core::text;
use evalgate_core::usage::Usage;
use evalgate_models::{ChatReply, ChatRequest, Clock, Stop};

use crate::models::Draw;
use crate::{Fault, Models, process};

/// Thinking uses the cap up before a verdict is begun.
const VERDICT_TOKENS: u32 = 4096;
const RAW_CHARACTERS: usize = 16_000;
const REDACTED: &str = "What must not occur was redacted from this case. Put it in the evaluator's own `value`.";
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
pub struct Folders {
    pub suite: PathBuf,
    pub dataset: PathBuf,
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
        let scope = Scope::for_evaluator(case.clone());
        let mut earlier = std::mem::take(&mut execution.scores).into_iter();
        let (mut scores, exhausted, mut spent) = (Vec::new(), OnceLock::new(), BTreeMap::new());
        for (index, evaluator) in self.evaluators.iter().chain(&case.evaluators).enumerate() {
            if execution.stage.is_some_and(|stage| !stage.counts(evaluator)) {
                continue;
            }
            let earlier = earlier.next().unwrap_or_default();
            if earlier.result.is_decided() {
                scores.push(earlier);
                continue;
            }
            let subject = Subject { scope: &scope, answer: execution.output.as_deref().unwrap_or_default(), execution };
            let basis = execution.stage.and_then(|_| evaluator.basis(&subject));
            let model = evaluator.model().or(self.judge.as_ref());
            let mut score = match &execution.output {
                Some(_) if evaluator.is_blinded_by_redaction(case) => Score::error(REDACTED),
                Some(_) => {
                    Grading { grader: self, models, subject, model, repeat, timeout, exhausted: &exhausted }
                        .score(evaluator, index)
                        .await
                }
                None => Score::error(execution.failure.as_ref().map_or("", |failure| &failure.message)),
            };
            if let Some(model) = model.filter(|_| !score.usage.is_empty()) {
                *spent.entry(model.to_string()).or_default() += score.usage;
            }
            score.usage += earlier.usage;
            scores.push(evaluator.finish(Score { basis, ..score }));
        }
        execution.scores = scores;
        (exhausted.into_inner(), spent)
    }
}

struct Grading<'a> {
    grader: &'a Grader,
    models: &'a Models,
    subject: Subject<'a>,
    model: Option<&'a ModelRef>,
    repeat: u32,
    timeout: Duration,
    exhausted: &'a OnceLock<Fault>,
}

/// Why a grading model gave no verdict, with its reply if there was one.
struct NoVerdict {
    message: String,
    raw: Option<String>,
}

impl Grading<'_> {
    async fn score(&self, evaluator: &Evaluator, index: usize) -> Score {
        match evaluator.check() {
            Check::Rule(rule) => rule.score(&self.subject),
            Check::Command(command) => self.command(command, index).await,
            Check::Judge(judge) => self.judge(judge).await,
            Check::Similar(similar) => self.similar(similar).await,
            Check::Llm(llm) => {
                let question = match llm.question(&self.subject) {
                    Ok(question) => question,
                    Err(cause) => return Score::error(cause),
                };
                let (verdict, usage) = self.ask(&question, 0, |reply| llm.read(reply, self.subject.answer)).await;
                Score {
                    usage,
                    ..verdict.unwrap_or_else(|NoVerdict { message, raw }| Score { raw, ..Score::error(message) })
                }
            }
        }
    }

    async fn command(&self, command: &CommandCheck, index: usize) -> Score {
        let is_shared = index < self.grader.evaluators.len();
        let folder =
            self.grader.folders.as_ref().map(|folders| if is_shared { &*folders.suite } else { &*folders.dataset });
        let input = CommandCheck::input(&self.subject);
        let output = process::run(&command.run, self.subject.scope, folder, &input, &Clock::new(self.timeout)).await;
        output.map_or_else(|fault| Score::error(fault.message), |output| CommandCheck::read(&output))
    }

    /// Samples are asked one after another, so that `concurrency` bounds the calls in flight.
    async fn judge(&self, judge: &Judge) -> Score {
        let question = match judge.question(&self.subject) {
            Ok(question) => question,
            Err(cause) => return Score::error(cause),
        };
        let (mut samples, mut spent) = (Vec::new(), Usage::default());
        for sample in 0..judge.samples.unwrap_or(self.grader.judge_samples) {
            let (verdict, usage) = self.ask(&question, sample, |reply| judge.read(reply, self.subject.answer)).await;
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
        &self,
        question: &Question,
        sample: u32,
        read: impl FnOnce(&str) -> Result<T, String>,
    ) -> (Result<T, NoVerdict>, Usage) {
        let Some(model) = self.startable_model() else {
            return (Err(NoVerdict { message: NOT_STARTED.to_owned(), raw: None }), Usage::default());
        };
        let request = ChatRequest {
            model: model.name.clone(),
            messages: vec![Message::system(&question.system), Message::user(&question.prompt)],
            temperature: Some(0.0),
            temperature_is_optional: true,
            max_tokens: Some(VERDICT_TOKENS),
            schema: Some(question.schema.clone()),
            wants_probabilities: false,
        };
        let mut raw = None;
        let accept = |reply: &ChatReply| {
            raw = Some(text::clip(&reply.text, RAW_CHARACTERS).into_owned());
            let verdict = match &reply.stop {
                Stop::Clean => read(&reply.text),
                Stop::Length => Err("it was cut off at the cap on tokens".to_owned()),
                Stop::Unstated => Err("it does not say that it finished".to_owned()),
                Stop::Other(reason) => Err(format!("it stopped early ({reason})")),
            };
            verdict.map_err(|cause| format!("{model}: the reply is no verdict, as {cause}").into())
        };
        let draw = Draw { repeat: self.repeat, sample };
        let called = self.models.chat(model, (&request, draw), &mut Clock::new(self.timeout), None, accept).await;
        let usage = called.spent();
        match called.result.inspect_err(|fault| self.note(fault)) {
            Ok(verdict) => (Ok(verdict), usage),
            Err(fault) => (Err(NoVerdict { message: format!("The judge {}", fault.message), raw }), usage),
        }
    }

    async fn similar(&self, similar: &Similar) -> Score {
        let reference = match (similar.reference(&self.subject), self.startable_model()) {
            (Err(cause), _) => return Score::error(cause),
            (_, None) => return Score::error(NOT_STARTED),
            (Ok(_), _) if text::is_blank(self.subject.answer) => {
                return Score::decided(false, "The answer is blank");
            }
            (Ok(reference), _) => reference,
        };
        let (texts, draw) = ([self.subject.answer, &reference], Draw { repeat: self.repeat, sample: 0 });
        let called = self.models.embed(&similar.model, &texts, draw, &mut Clock::new(self.timeout)).await;
        let usage = called.spent();
        match called.result.inspect_err(|fault| self.note(fault)) {
            Ok(vectors) => Score { usage, ..similar.score(&vectors[0], &vectors[1]) },
            Err(fault) => Score::error(format!("The embedding model {}", fault.message)),
        }
    }

    fn note(&self, fault: &Fault) {
        if fault.is_exhausted() {
            self.exhausted.get_or_init(|| fault.clone());
        }
    }

    fn startable_model(&self) -> Option<&ModelRef> {
        self.model.filter(|model| self.models.connections.contains_key(&model.connection))
    }
}
