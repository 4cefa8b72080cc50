//! A suite file and all that it names, read and checked before anything is called.

mod answers;
mod cases;
mod connections;
mod estimate;
mod files;
mod functions;
mod includes;
mod plan;
mod schema;
mod survey;
mod traces;
mod written;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use evalgate_core::connection::{ConnectionSpec, ModelRef, Price};
use evalgate_core::document::{Kind, Node};
use evalgate_core::evaluator::{Check, Evaluator, Judge, Sampling};
use evalgate_core::flow::{Flow, Step, Tool};
use evalgate_core::gate::Gate;
use evalgate_core::knowledge::{Knowledge, Source};
use evalgate_core::reducer::Reducer;
use evalgate_core::run::MAX_VARIANTS;
use evalgate_core::stage::Stage;
use evalgate_engine::run::{DEFAULT_CONCURRENCY, DEFAULT_TIMEOUT, MAX_CONCURRENCY};
use evalgate_store::Run;

use self::answers::AnswerFile;
pub use self::cases::Cases;
pub use self::files::{Document, is_source, read_text};
pub use self::plan::Prepared;
pub use self::schema::json_schema;
use self::written::{Compare, JudgeSettings, SuiteFile, Traces};
use crate::exit::Refusal;

pub struct Suite {
    pub document: Arc<Document>,
    pub name: String,
    pub variants: Vec<Variant>,
    pub cases: Cases,
    pub evaluators: Vec<Evaluator>,
    pub gate: Gate,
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

pub struct Variant {
    pub name: String,
    pub flow: Flow,
    /// The file in which the flow is written.
    pub document: Arc<Document>,
    pub sources: Option<Arc<Vec<Source>>>,
}

impl Suite {
    pub fn load(path: &Path) -> Result<Self, Refusal> {
        let suite = Self::load_for_grading(path)?;
        if suite.variants.is_empty() {
            let message = "`flow` is missing; add the steps to test, or the path of a flow's file";
            return Err(suite.document.refuse_key("flow", message));
        }
        Ok(suite)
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
        let mut variants = variants(&document, &name)?;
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
        let mut cases = Cases::locate(&document, variables_read(&variants, &evaluators))?;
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
        let of_variants = self.variants.iter().flat_map(|Variant { flow, document, .. }| {
            flow.knowledge
                .iter()
                .map(|folder| files::folder_of(&document.path).join(folder))
                .chain([document.path.clone()])
                .chain(document.included.clone())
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
            attached.extend(case.attachments.iter().map(|it| files::folder_of(&self.cases.path).join(&it.file)));
            Ok(())
        })?;
        let of_evaluators = checks.iter().flat_map(|words| files::named_by(words, &self.document));
        Ok(of_variants
            .chain(of_evaluators)
            .chain(attached)
            .chain([self.document.path.clone(), self.cases.path.clone()])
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

fn variants(suite: &Arc<Document>, suite_name: &str) -> Result<Vec<Variant>, Refusal> {
    let folders = &mut files::KnowledgeFolders::default();
    match (suite.root.get("flow"), suite.root.get("flows")) {
        (Some(flow), None) => Ok(vec![Variant::load(suite, suite_name, flow, folders)?]),
        (None, Some(flows)) if (1..=MAX_VARIANTS).contains(&flows.entries().len()) => {
            flows.entries().iter().map(|entry| Variant::load(suite, &entry.key, &entry.value, folders)).collect()
        }
        (None, Some(_)) => {
            let message = format!("`flows` takes 1 to {MAX_VARIANTS} named flows, as in {{old: a.yaml, new: b.yaml}}");
            Err(suite.refuse_key("flows", message))
        }
        (Some(_), Some(_)) => Err(suite.refuse_key("flows", "there is both `flow` and `flows`; keep one")),
        (None, None) => Ok(Vec::new()),
    }
}

impl Compare {
    fn variants(&self, suite: &Document, written: &[Variant], is_conversation: bool) -> Result<Vec<Variant>, String> {
        let (Some(original), None) = (written.first(), suite.root.get("flows")) else {
            return Err("`compare` varies one model in one flow; use `flow` in place of `flows`".to_owned());
        };
        if is_conversation {
            return Err("in a `conversation` each model would get another history; give cases a `history`".to_owned());
        }
        let variant = |(name, flow): (String, Flow)| {
            let sources = original.sources.clone().filter(|_| flow.knowledge.is_some());
            Variant { name, flow, document: original.document.clone(), sources }
        };
        Ok(self.stage.variants(&original.flow, &self.models)?.into_iter().map(variant).collect())
    }
}

impl Variant {
    fn add_hooks(&mut self, suite: &Document, setup: &[Step], teardown: &[Step]) -> Result<(), Refusal> {
        let refuse = |message: String| suite.refuse_key(if setup.is_empty() { "teardown" } else { "setup" }, message);
        let runs_code = setup.iter().chain(teardown).any(|step| matches!(step, Step::Command(_) | Step::Function(_)));
        if runs_code && files::folder_of(&suite.path) != files::folder_of(&self.document.path) {
            return Err(refuse(format!(
                "this code would run in the folder of {}; write `setup` and `teardown` in that file",
                self.document.path.display()
            )));
        }
        self.flow = self.flow.clone().with_hooks(setup, teardown).map_err(refuse)?;
        Ok(())
    }

    fn load(
        suite: &Arc<Document>,
        name: &str,
        node: &Node,
        folders: &mut files::KnowledgeFolders,
    ) -> Result<Self, Refusal> {
        let (document, flow): (_, Flow) = match &node.kind {
            Kind::Text(path) => {
                let document = Arc::new(Document::load(&suite.existing(path, node.line)?)?);
                (document.clone(), document.read(&document.root)?)
            }
            _ => (suite.clone(), suite.read(node)?),
        };
        if flow.is_pipeline() {
            let message = "this flow is a pipeline: it fills a knowledge base on a server, and gives no answer to test. \
                Test a flow that has `retrieve`, with a folder as its `knowledge`";
            return Err(document.refuse_text("index", message));
        }
        let sources = flow.knowledge.as_deref().map(|folder| folders.read(&document, folder)).transpose()?;
        Ok(Self { name: name.to_owned(), flow, document, sources })
    }
}

/// Variants with the same sources get the same knowledge, so that it is indexed and embedded once.
fn knowledge_of(variants: &[Variant]) -> Vec<Option<Arc<Knowledge>>> {
    let mut built: Vec<Option<Arc<Knowledge>>> = Vec::new();
    for variant in variants {
        let same = variants.iter().zip(&built).find(|(earlier, _)| earlier.sources == variant.sources);
        let build = || variant.sources.as_ref().map(|sources| Arc::new(Knowledge::new(sources.to_vec())));
        built.push(same.map_or_else(build, |(_, knowledge)| knowledge.clone()));
    }
    built
}

fn variables_read(variants: &[Variant], evaluators: &[Evaluator]) -> BTreeSet<String> {
    let of_flows = variants.iter().flat_map(|variant| variant.flow.scoped_templates());
    let templates = of_flows.chain(evaluators.iter().flat_map(Evaluator::templates));
    templates.flat_map(|(template, built_in)| template.variables(built_in)).filter(|name| name != "expected").collect()
}

fn command_lines<'a>(evaluators: impl IntoIterator<Item = &'a Evaluator>) -> impl Iterator<Item = Vec<String>> {
    evaluators.into_iter().filter_map(|evaluator| match evaluator.check() {
        Check::Function(function) => Some(vec![function.file.clone()]),
        Check::Command(command) => Some(command.run.clone().into()),
        _ => None,
    })
}
