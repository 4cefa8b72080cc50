//! A suite file and all that it names, read and checked before anything is called.

mod answers;
mod appending;
mod cases;
mod connections;
mod environment;
mod estimate;
mod files;
mod functions;
mod includes;
mod matrix;
mod plan;
mod programs;
mod schema;
mod selection;
mod survey;
mod traces;
mod variants;
mod written;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use evalgate_core::connection::{ConnectionSpec, ModelRef, Price};
use evalgate_core::document::Kind;
use evalgate_core::evaluator::{Evaluator, Judge, Sampling};
use evalgate_core::flow::{Step, Tool};
use evalgate_core::gate::FullGate;
use evalgate_core::reducer::Reducer;
use evalgate_core::stage::Stage;
use evalgate_engine::run::{DEFAULT_CONCURRENCY, DEFAULT_TIMEOUT, MAX_CONCURRENCY};
use evalgate_store::Run;

pub use self::answers::AnswerFile;
pub use self::cases::Cases;
pub use self::files::{Document, files_matching, folder_of, is_source, read_text};
pub use self::plan::Prepared;
pub use self::programs::Programs;
pub use self::schema::json_schema;
pub use self::selection::Selection;
pub use self::variants::Variant;
use self::written::{JudgeSettings, SuiteFile, Traces};
use crate::exit::Refusal;

pub struct Suite {
    pub document: Arc<Document>,
    pub name: String,
    /// The name under which a server knows the application that the flow calls.
    pub application: Option<String>,
    pub variants: Vec<Variant>,
    pub cases: Cases,
    pub evaluators: Vec<Evaluator>,
    pub gate: FullGate,
    pub stage: Option<Stage>,
    /// A stage run with no `gate` only compares.
    pub ungated: bool,
    pub reducer: Reducer,
    pub concurrency: usize,
    pub judge_samples: u32,
    connections: BTreeMap<String, ConnectionSpec>,
    timeout: Duration,
    traces: Option<Traces>,
    pub conversation: bool,
    pub judge: Option<ModelRef>,
    pub simulator: Option<ModelRef>,
    pub max_cost_usd: Option<f64>,
    pub prices: BTreeMap<ModelRef, Price>,
    /// False where only its evaluators are used, so that its flows need no key.
    pub asks_flows: bool,
    /// The run whose answers are scored.
    regraded: Option<Run>,
}

impl Suite {
    pub fn load(path: &Path) -> Result<Self, Refusal> {
        let suite = Self::load_for_grading(path)?;
        suite.need_flow().map(|()| suite)
    }

    pub fn need_flow(&self) -> Result<(), Refusal> {
        if self.variants.is_empty() {
            let message = "`flow` is missing; add the steps to test, or the path of a flow's file";
            return Err(self.document.refuse_key("flow", message));
        }
        Ok(())
    }

    /// Answers that are there already need no flow, so the suite may have none.
    pub fn load_for_grading(path: &Path) -> Result<Self, Refusal> {
        let document = Arc::new(Document::load(path)?);
        if matches!(document.root.kind, Kind::List(_)) {
            return Err(document
                .refuse_key("dataset", "this is a list, not a suite; cases in YAML go under a suite's `dataset`"));
        }
        let file: SuiteFile = document.read(&document.root)?;
        let stem = || path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let name = file.name.unwrap_or_else(stem);
        let refuse = |key: &str, message: String| document.refuse_key(key, message);
        if file.application.as_deref().is_some_and(evalgate_core::text::is_blank) {
            return Err(refuse("application", "`application` is blank; give it a name, or leave it out".to_owned()));
        }
        let concurrency = file.concurrency.unwrap_or(DEFAULT_CONCURRENCY);
        if !(1..=MAX_CONCURRENCY).contains(&concurrency) {
            return Err(refuse("concurrency", format!("`concurrency` must be from 1 to {MAX_CONCURRENCY}")));
        }
        if file.timeout_seconds.is_some_and(|seconds| seconds <= 0.0 || seconds > 86_400.0) {
            return Err(refuse("timeoutSeconds", "`timeoutSeconds` must be above 0, and at most a day".to_owned()));
        }
        if file.max_cost_usd.is_some_and(|cap| cap <= 0.0) {
            return Err(refuse("maxCostUsd", "`maxCostUsd` must be above 0".to_owned()));
        }
        if document
            .root
            .get("gate")
            .and_then(|gate| gate.get("threshold")?.spelling())
            .is_some_and(|mark| mark.starts_with("1.0"))
        {
            return Err(refuse("gate", "the gate's `threshold` is a percentage: write 100, not 1.0".to_owned()));
        }
        let repeats =
            Reducer::new(file.repeats.unwrap_or(1), None).map_err(|message| refuse("repeats", message))?.repeats;
        let reducer = Reducer::new(repeats, file.case_threshold).map_err(|message| refuse("caseThreshold", message))?;
        let mut variants = variants::load(&document, &name)?;
        for variant in &mut variants {
            variant.add_hooks(&document, &file.setup, &file.teardown)?;
        }
        // A `traces` that is left empty still asks for them.
        let traces = document.root.get("traces").map(|_| file.traces.unwrap_or_default());
        let JudgeSettings { temperature, max_tokens, options, .. } = file.judge;
        let sampling = Sampling { temperature, max_tokens, options };
        let evaluators =
            sampling.check().and_then(|()| file.evaluators.into_iter().map(|it| it.with_defaults(&sampling)).collect());
        let evaluators: Vec<Evaluator> = evaluators.map_err(|message| refuse("judge", message))?;
        let mut cases = Cases::locate(&document, &variables_read(&variants, &evaluators))?;
        cases.judge = sampling;
        if let Some(compare) = &file.compare {
            variants =
                compare.variants(&document, &variants, file.conversation).map_err(|why| refuse("compare", why))?;
        }
        // A `gate` that is left empty still asks for one.
        let ungated = file.compare.is_some() && document.root.get("gate").is_none();
        Ok(Self {
            stage: file.compare.map(|compare| compare.stage),
            ungated,
            judge_samples: Judge::check_samples(file.judge.samples.unwrap_or(1))
                .map_err(|message| refuse("judge", message))?,
            timeout: file.timeout_seconds.map_or(DEFAULT_TIMEOUT, Duration::from_secs_f64),
            application: file.application.map(|name| name.trim().to_owned()),
            connections: file.connections,
            traces: traces.map(Traces::check).transpose().map_err(|message| refuse("traces", message.to_owned()))?,
            evaluators,
            gate: file.gate.unwrap_or_default(),
            conversation: file.conversation,
            judge: file.judge.model,
            simulator: file.simulator.map(|simulator| simulator.model),
            max_cost_usd: file.max_cost_usd,
            prices: file.prices,
            asks_flows: true,
            regraded: None,
            name,
            variants,
            cases,
            reducer,
            concurrency,
            document,
        })
    }

    /// The files that it is made of or runs, and the folders of its knowledge.
    pub fn inputs(&self) -> Result<Vec<PathBuf>, Refusal> {
        let of_variants = self.variants.iter().flat_map(|Variant { flow, document, included, .. }| {
            flow.knowledge
                .iter()
                .map(|folder| files::folder_of(&document.path).join(folder))
                .chain([document.path.clone()])
                .chain(document.included.iter().chain(included).cloned())
                .chain(flow.steps_and_hooks().flat_map(|step| match step {
                    Step::Function(function) => files::named_by(std::slice::from_ref(&function.run.file), document),
                    Step::Command(command) => files::named_by(&Vec::from(command.run.clone()), document),
                    _ => Vec::new(),
                }))
                .chain(
                    flow.tools()
                        .filter_map(Tool::program)
                        .flat_map(|it| files::named_by(&Vec::from(it.clone()), document)),
                )
        });
        let mut checks = BTreeSet::from_iter(command_lines(&self.evaluators));
        let mut attached = BTreeSet::new();
        self.cases.each(|case| {
            checks.extend(command_lines(case.all_evaluators()));
            attached.extend(case.attachments.iter().map(|it| it.file.clone()));
            Ok(())
        })?;
        let of_evaluators = checks.iter().flat_map(|words| files::named_by(words, &self.document));
        Ok(of_variants
            .chain(of_evaluators)
            .chain(self.cases.paths().flat_map(|path| attached.iter().map(move |file| folder_of(path).join(file))))
            .chain(self.cases.paths().chain([&*self.document.path]).map(Path::to_owned))
            .chain(self.document.included.clone())
            .collect())
    }

    /// Takes the answers from a file, and with them its repeats, unless the suite or the command line sets those.
    pub fn take_answers(&mut self, path: &Path, repeats: Option<u32>) -> Result<AnswerFile, Refusal> {
        if self.stage.is_some() {
            return Err(self
                .document
                .refuse_key("compare", "recorded answers have no stage to compare; leave `compare` out"));
        }
        let is_set = repeats.is_some() || self.document.root.get("repeats").is_some();
        let answers = AnswerFile::open(path, self, is_set.then_some(self.reducer.repeats))?;
        self.reducer.repeats = answers.repeats;
        self.asks_flows = false;
        Ok(answers)
    }

    /// Leaves only the cases, the evaluators and the gate in force, for answers that no flow gave.
    pub fn set_flows_aside(&mut self) {
        self.stage = None;
        self.ungated = false;
        self.asks_flows = false;
    }

    /// Takes the answers from `run`, and with them its variants, stage and repeats.
    pub fn regrade(&mut self, run: &Run) {
        self.stage = run.settings.stage;
        self.conversation = run.settings.conversation;
        self.ungated &= self.stage.is_some();
        self.reducer.repeats = run.settings.reducer.repeats;
        self.name.push_str(" (regraded)");
        self.asks_flows = false;
        self.regraded = Some(run.clone());
    }
}

fn variables_read(variants: &[Variant], evaluators: &[Evaluator]) -> BTreeSet<String> {
    let of_flows = variants.iter().flat_map(|variant| variant.flow.scoped_templates());
    let templates = of_flows.chain(evaluators.iter().flat_map(Evaluator::templates));
    templates.flat_map(|(template, built_in)| template.variables(built_in)).filter(|name| name != "expected").collect()
}

fn command_lines<'a>(evaluators: impl IntoIterator<Item = &'a Evaluator>) -> impl Iterator<Item = Vec<String>> {
    evaluators.into_iter().filter_map(programs::words)
}
