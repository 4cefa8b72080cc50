//! Runs a pipeline: fetches sources, cuts them into passages and embeds those. Storing the result is the caller's job.

use std::sync::Arc;
use std::time::{Duration, Instant};

use evalgate_core::execution::{Execution, Failure, StepRecord};
use evalgate_core::flow::{Flow, Step};
use evalgate_core::knowledge::{Content, Knowledge, Source, SourceFormat, Splitting, Vectors};
use evalgate_core::{redact, text};
use evalgate_models::Clock;
use tokio::task::spawn_blocking;

use crate::{Fault, Models};

/// What a pipeline made for a snapshot.
pub struct Filled {
    /// The name of the knowledge base.
    pub base: String,
    pub sources: Vec<Source>,
    pub splitting: Splitting,
    /// With the key under which `Knowledge::restore` takes them back.
    pub vectors: Option<(String, Arc<Vectors>)>,
    /// The above, ready to search.
    pub knowledge: Arc<Knowledge>,
}

/// The execution has the step records and what was spent. If any step broke, it has the failure and nothing is
/// filled: a snapshot that lacked a source would quietly answer worse. `timeout` is for each call.
pub async fn run(flow: &Flow, models: &Models, timeout: Duration) -> (Execution, Option<Filled>) {
    let Some(base) = flow.fills() else { return (Execution::broken("flow", "this flow is not a pipeline"), None) };
    let mut work =
        Work { models, timeout, sources: Vec::new(), splitting: Splitting::default(), vectors: None, knowledge: None };
    let mut execution = Execution::default();
    for step in &flow.steps {
        let mut record = StepRecord { attempts: 1, started_ms: Some(execution.latency_ms), ..StepRecord::of(step) };
        let started = Instant::now();
        let result = work.step(step, &mut record).await;
        record.ms = started.elapsed().as_millis() as u64;
        record.output = result.clone().ok();
        record.error = result.err().map(|fault| fault.message);
        execution.latency_ms += record.ms;
        execution.output.clone_from(&record.output);
        execution.failure = record.error.clone().map(|message| Failure { stage: step.label().to_owned(), message });
        execution.steps.push(record);
        if execution.failure.is_some() {
            return (execution, None);
        }
    }
    let Work { sources, splitting, vectors, knowledge, .. } = work;
    (execution, knowledge.map(|knowledge| Filled { base: base.to_owned(), sources, splitting, vectors, knowledge }))
}

struct Work<'a> {
    models: &'a Models,
    timeout: Duration,
    sources: Vec<Source>,
    splitting: Splitting,
    vectors: Option<(String, Arc<Vectors>)>,
    knowledge: Option<Arc<Knowledge>>,
}

impl Work<'_> {
    /// Says what the step made.
    async fn step(&mut self, step: &Step, record: &mut StepRecord) -> Result<String, Fault> {
        match step {
            Step::Load(step) => {
                record.input = redact::secrets(&step.urls.join("\n")).into_owned();
                for url in &step.urls {
                    let source = self.load(url).await?;
                    self.sources.retain(|earlier| earlier.name != source.name);
                    self.sources.push(source);
                }
                Ok(text::count(step.urls.len() as u64, "source"))
            }
            Step::Split(step) => {
                self.splitting = step.splitting();
                Ok(text::count(self.knowledge().await?.passages().len() as u64, "passage"))
            }
            Step::Embed(step) => {
                let knowledge = self.knowledge().await?;
                let (vectors, usage) = self.models.embed_knowledge(&knowledge, &step.model, self.timeout).await;
                record.model = Some(step.model.to_string());
                record.usage = usage;
                let (_, vectors) = self.vectors.insert((self.models.embeddings_key(&step.model)?, vectors?));
                Ok(text::count(vectors.len() as u64, "embedding"))
            }
            Step::Index(step) => {
                let passages = text::count(self.knowledge().await?.passages().len() as u64, "passage");
                let sources = text::count(self.sources.len() as u64, "source");
                Ok(format!("{passages} from {sources}, for `{}`", step.knowledge))
            }
            other => Err(format!("a pipeline has no `{}` step", other.kind()).into()),
        }
    }

    async fn load(&self, url: &str) -> Result<Source, Fault> {
        let name = redact::secrets(url).into_owned();
        let fetched = self.models.connection(None)?.download(url, &mut Clock::new(self.timeout)).await;
        let (media_type, bytes) = fetched.map_err(|error| Fault::of_call(&name, &error))?;
        let read = move || read(&name, media_type.as_deref(), &bytes).map_err(|cause| format!("{name}: {cause}"));
        Ok(spawn_blocking(read).await.map_err(|_| "reading a source broke off".to_owned())??)
    }

    async fn knowledge(&mut self) -> Result<Arc<Knowledge>, Fault> {
        if let Some(knowledge) = &self.knowledge {
            return Ok(knowledge.clone());
        }
        let sources = self.sources.clone();
        let splitting = self.splitting;
        let built = spawn_blocking(move || Knowledge::split(sources, splitting)).await;
        let knowledge = built.map_err(|_| "indexing broke off".to_owned())?;
        Ok(self.knowledge.insert(Arc::new(knowledge)).clone())
    }
}

fn read(url: &str, media_type: Option<&str>, bytes: &[u8]) -> Result<Source, String> {
    let by_name = || SourceFormat::of_name(url.split(['?', '#']).next()?);
    let format = media_type.and_then(SourceFormat::of_media_type).or_else(by_name);
    let content =
        Source::read_as(url, format.ok_or("it is not HTML, PDF, Markdown or text")?, media_type, bytes)?.content();
    if text::is_blank(&content.body) {
        return Err("it has no text".to_owned());
    }
    Ok(Source::of(url, &Content { url: Some(url.to_owned()), ..content }))
}
