//! Takes one case through a flow's steps, leaving a record of each.

mod generate;
mod http;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use evalgate_core::case::Case;
use evalgate_core::execution::{Execution, Failure, StepRecord};
use evalgate_core::flow::{Flow, Http, Step};
use evalgate_core::knowledge::Knowledge;
use evalgate_core::template::Scope;
use evalgate_core::{limits, text};
use evalgate_models::{Clock, TokenSink};
use serde_json::{Map, Value};

pub use self::http::unsent_effect;
use crate::models::Stopwatch;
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

impl Runnable {
    /// The execution has no scores yet. If it broke, the fault comes with it.
    pub async fn execute(
        &self,
        case: Arc<Case>,
        models: &Models,
        mode: Mode<'_>,
        timeout: Duration,
    ) -> (Execution, Option<Fault>) {
        let mut walk = Walk {
            runnable: self,
            models,
            mode,
            clock: Clock::new(timeout),
            scope: Scope::for_flow(case),
            answer: String::new(),
            named_outputs: Map::new(),
            has_streamed: false,
            execution: Execution::default(),
        };
        let stopwatch = Stopwatch::start(&walk.clock);
        let result = walk.all_steps().await;
        let mut execution = walk.execution;
        let replayed: u64 = execution.steps.iter().filter(|step| step.cached).map(|step| step.ms).sum();
        execution.latency_ms = stopwatch.ms(&walk.clock) + replayed;
        match result {
            Ok(()) => (Execution { output: Some(walk.answer), ..execution }, None),
            Err((stage, fault)) => {
                let fault = Fault { signature: format!("{stage} {}", fault.signature), ..fault };
                (
                    Execution { failure: Some(Failure { stage, message: fault.message.clone() }), ..execution },
                    Some(fault),
                )
            }
        }
    }
}

struct Walk<'a> {
    runnable: &'a Runnable,
    models: &'a Models,
    mode: Mode<'a>,
    clock: Clock,
    scope: Scope,
    answer: String,
    named_outputs: Map<String, Value>,
    has_streamed: bool,
    execution: Execution,
}

/// What a step gives.
enum Output {
    Answer(String),
    /// An answer that later steps can also look into.
    Structured(String, Value),
    Passages,
}

impl Walk<'_> {
    async fn all_steps(&mut self) -> Result<(), (String, Fault)> {
        self.scope.set("answer", &"");
        self.scope.set("passages", &self.execution.passages);
        self.scope.set("steps", &self.named_outputs);
        let flow = &self.runnable.flow;
        for (index, step) in flow.steps.iter().enumerate() {
            let is_final = index + 1 == flow.steps.len() && flow.post_process.is_none();
            let mut record =
                StepRecord { kind: step.kind().into(), id: step.id().map(Into::into), ..StepRecord::default() };
            let stopwatch = Stopwatch::start(&self.clock);
            self.clock.attempts = 0;
            let output = self.step(step, is_final, &mut record).await;
            if !record.cached {
                (record.ms, record.attempts) = (stopwatch.ms(&self.clock), self.clock.attempts.max(1));
            }
            self.conclude(record, output)?;
        }
        // Silence would pass every check for what an answer must not hold.
        if let (Mode::Test { .. }, Some(last @ (Step::Command(_) | Step::Http(Http { answer: None, .. })))) =
            (self.mode, flow.steps.last())
            && text::is_blank(&self.answer)
        {
            return Err((
                last.id().unwrap_or(last.kind()).to_owned(),
                "it gave no output, so there is no answer".to_owned().into(),
            ));
        }
        if let Some(template) = &flow.post_process {
            let record = StepRecord {
                kind: "postProcess".into(),
                input: self.answer.clone(),
                attempts: 1,
                ..StepRecord::default()
            };
            self.conclude(record, template.render(&self.scope).map(Output::Answer).map_err(Fault::from))?;
        }
        if let Mode::Live { sink: Some(sink) } = self.mode
            && !self.has_streamed
        {
            sink(&self.answer);
        }
        Ok(())
    }

    async fn step(&mut self, step: &Step, is_final: bool, record: &mut StepRecord) -> Result<Output, Fault> {
        record.input = self.scope.case().input.clone();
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
            Step::Retrieve(step) => {
                let knowledge =
                    self.runnable.knowledge.as_ref().ok_or_else(|| "the flow's knowledge is missing".to_owned())?;
                self.execution.passages = knowledge.search(&record.input, step.top);
                Ok(Output::Passages)
            }
        }
    }

    /// Records a step, and shows its output to the steps that follow.
    fn conclude(&mut self, mut record: StepRecord, output: Result<Output, Fault>) -> Result<(), (String, Fault)> {
        let taken = output.and_then(|output| self.take(output, &mut record));
        record.input = text::clip(&record.input, RECORDED_CHARACTERS).into_owned();
        record.output = record.output.map(|output| text::clip(&output, RECORDED_CHARACTERS).into_owned());
        record.error = taken.as_ref().err().map(|fault| fault.message.clone());
        let stage = record.id.as_ref().unwrap_or(&record.kind).clone();
        self.execution.steps.push(record);
        taken.map_err(|fault| (stage, fault))
    }

    fn take(&mut self, output: Output, record: &mut StepRecord) -> Result<(), Fault> {
        let (answer, structured) = match output {
            Output::Answer(answer) => (Some(answer), None),
            Output::Structured(answer, json) => (Some(answer), Some(json)),
            Output::Passages => {
                let passages = &self.execution.passages;
                let titles: Vec<String> =
                    passages.iter().map(|found| format!("{}: {}", found.source, found.title)).collect();
                record.output = Some(titles.join("\n"));
                self.scope.set("passages", passages);
                (None, record.id.as_ref().map(|_| serde_json::json!(passages)))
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
