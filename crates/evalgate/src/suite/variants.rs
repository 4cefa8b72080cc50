//! The flows that a suite tests: one, several, a matrix of them, or one with each model of a stage.

use std::path::PathBuf;
use std::sync::Arc;

use evalgate_core::Problem;
use evalgate_core::document::{Kind, Node};
use evalgate_core::flow::{Flow, Step};
use evalgate_core::knowledge::{Knowledge, Source};
use evalgate_core::run::MAX_VARIANTS;

use super::matrix::{self, Combination};
use super::written::Compare;
use super::{Document, files};
use crate::exit::Refusal;

pub struct Variant {
    pub name: String,
    pub flow: Flow,
    /// The file in which the flow is written.
    pub document: Arc<Document>,
    pub sources: Option<Arc<Vec<Source>>>,
    /// The files that its values in the matrix name.
    pub included: Vec<PathBuf>,
}

pub(super) fn load(suite: &Arc<Document>, suite_name: &str) -> Result<Vec<Variant>, Refusal> {
    let flows: Vec<(Option<&str>, &Node)> = match (suite.root.get("flow"), suite.root.get("flows")) {
        (Some(flow), None) => vec![(None, flow)],
        (None, Some(flows)) if (1..=MAX_VARIANTS).contains(&flows.entries().len()) => {
            flows.entries().iter().map(|entry| (Some(entry.key.as_str()), &entry.value)).collect()
        }
        (None, Some(_)) => {
            let message = format!("`flows` takes 1 to {MAX_VARIANTS} named flows, as in {{old: a.yaml, new: b.yaml}}");
            return Err(suite.refuse_key("flows", message));
        }
        (Some(_), Some(_)) => return Err(suite.refuse_key("flows", "there is both `flow` and `flows`; keep one")),
        (None, None) if suite.root.get("matrix").is_some() => {
            return Err(suite.refuse_key("matrix", "`matrix` varies a flow, and the suite has none; add `flow`"));
        }
        (None, None) => Vec::new(),
    };
    let combinations = matrix::combinations(suite, flows.len())?;
    let folders = &mut files::KnowledgeFolders::default();
    let mut variants = Vec::new();
    for (own_name, flow) in flows {
        for combination in &combinations {
            let parts: Vec<String> = own_name.map(str::to_owned).into_iter().chain(combination.name()).collect();
            let name = if parts.is_empty() { suite_name.to_owned() } else { parts.join(", ") };
            variants.push(Variant::load(suite, name, flow, combination, folders)?);
        }
    }
    Ok(variants)
}

impl Compare {
    pub(super) fn variants(
        &self,
        suite: &Document,
        written: &[Variant],
        is_conversation: bool,
    ) -> Result<Vec<Variant>, String> {
        let (Some(original), None) = (written.first(), suite.root.get("flows")) else {
            return Err("`compare` varies one model in one flow; use `flow` in place of `flows`".to_owned());
        };
        if suite.root.get("matrix").is_some() {
            return Err("there is both `compare` and `matrix`; keep one".to_owned());
        }
        if is_conversation {
            return Err("in a `conversation` each model would get another history; give cases a `history`".to_owned());
        }
        let variant = |(name, flow): (String, Flow)| {
            let sources = original.sources.clone().filter(|_| flow.knowledge.is_some());
            Variant { name, flow, document: original.document.clone(), sources, included: Vec::new() }
        };
        Ok(self.stage.variants(&original.flow, &self.models)?.into_iter().map(variant).collect())
    }
}

impl Variant {
    pub(super) fn add_hooks(&mut self, suite: &Document, setup: &[Step], teardown: &[Step]) -> Result<(), Refusal> {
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
        name: String,
        node: &Node,
        combination: &Combination,
        folders: &mut files::KnowledgeFolders,
    ) -> Result<Self, Refusal> {
        let own_file = match &node.kind {
            Kind::Text(path) => Some(Arc::new(Document::load(&suite.existing(path, node.line)?)?)),
            _ => None,
        };
        let document = own_file.clone().unwrap_or_else(|| suite.clone());
        let written = own_file.as_ref().map_or(node, |file| &file.root);
        let varied = combination.apply(written).map_err(|message| match written.read::<Flow>() {
            // A misspelt key can be why the matrix does not find its step.
            Err(problem) => Refusal::new(&document.path, problem),
            Ok(_) => suite.refuse_key("matrix", message),
        })?;
        let flow: Flow = varied.read().map_err(|problem: Problem| match combination.name() {
            // The line could be one of either file.
            Some(_) if own_file.is_some() => {
                suite.refuse_key("matrix", format!("{} with {name}: {}", document.path.display(), problem.message))
            }
            _ => Refusal::new(&document.path, problem),
        })?;
        if flow.is_pipeline() {
            let message = "this flow is a pipeline: it fills a knowledge base on a server, and gives no answer to test. \
                Test a flow that has `retrieve`, with a folder as its `knowledge`";
            return Err(document.refuse_text("index", message));
        }
        let sources = flow.knowledge.as_deref().map(|folder| folders.read(&document, folder)).transpose()?;
        Ok(Self { name, flow, document, sources, included: combination.included() })
    }
}

/// Variants with the same sources get the same knowledge, so that it is indexed and embedded once.
pub(super) fn knowledge_of(variants: &[Variant]) -> Vec<Option<Arc<Knowledge>>> {
    let mut built: Vec<Option<Arc<Knowledge>>> = Vec::new();
    for variant in variants {
        let same = variants.iter().zip(&built).find(|(earlier, _)| earlier.sources == variant.sources);
        let build = || variant.sources.as_ref().map(|sources| Arc::new(Knowledge::new(sources.to_vec())));
        built.push(same.map_or_else(build, |(_, knowledge)| knowledge.clone()));
    }
    built
}
