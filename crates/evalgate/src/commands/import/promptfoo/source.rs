//! A value in one of promptfoo's files, with its place, and the files that it names.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use evalgate_core::document::{Kind, Node};
use evalgate_core::{Problem, text};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Findings, fixed_regex};
use crate::exit::Refusal;
use crate::suite::{files_matching, read_text};

pub const FILE_SCHEME: &str = "file://";

#[derive(Clone)]
pub struct Item {
    pub node: Node,
    file: Rc<File>,
}

struct File {
    path: PathBuf,
    root: Node,
    /// Paths are relative to the config, whichever file names them.
    config: PathBuf,
}

impl Item {
    pub fn load_config(path: &Path, findings: &mut Findings) -> Result<Self, Refusal> {
        if !matches!(extension(path).as_str(), "yaml" | "yml" | "json") {
            let message = "only a .yaml or .json config can be imported; write this one out as either";
            return Err(Refusal::new(path, Problem::new(message)));
        }
        Self::parse(path, path, findings)
    }

    /// Reads a YAML or JSON file that this one names.
    pub fn load(&self, path: &Path, findings: &mut Findings) -> Result<Self, Refusal> {
        Self::parse(path, &self.file.config, findings)
    }

    fn parse(path: &Path, config: &Path, findings: &mut Findings) -> Result<Self, Refusal> {
        let source = read_text(path)?;
        let root = if extension(path) == "json" { Node::from_json(&source, 1) } else { Node::from_yaml(&source) };
        let root = root.map_err(|problem| Refusal::new(path, problem))?;
        let file = Rc::new(File { path: path.to_owned(), root: root.clone(), config: config.to_owned() });
        let item = Self { node: root, file };
        item.find_retyped(&item.node, &source.lines().collect::<Vec<_>>(), findings);
        Ok(item)
    }

    /// Evalgate keeps `007` and `2025-03-01` as written. promptfoo's YAML makes a number and a date of them.
    fn find_retyped(&self, node: &Node, lines: &[&str], findings: &mut Findings) {
        let doubtful = fixed_regex!(
            r"^(?:[-+]?0[0-9_]+(?:\.[0-9]*)?|[-+]?0[xob][0-9a-fA-F_]+|[-+]?[0-9]+_[0-9_]*|[-+]?\.(?i:inf|nan)|True|TRUE|False|FALSE|[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[Tt ][0-9]+:[0-9]+:[0-9].*)?)$"
        );
        match &node.kind {
            Kind::List(items) => items.iter().for_each(|item| self.find_retyped(item, lines, findings)),
            Kind::Map(entries) => entries.iter().for_each(|entry| self.find_retyped(&entry.value, lines, findings)),
            Kind::Literal { value: Value::Bool(_), .. } => {}
            _ => {
                let Some(written) = node.spelling().filter(|written| doubtful.is_match(written)) else { return };
                let line = lines.get(node.line as usize - 1).copied().unwrap_or_default();
                if !['"', '\''].iter().any(|quote| line.contains(&format!("{quote}{written}{quote}"))) {
                    let message = format!("promptfoo does not read `{written}` as text; put quotes around it");
                    findings.gap(self.refuse_at(node.line, message));
                }
            }
        }
    }

    /// Values that were read from `path` by other means, such as a table's rows.
    pub fn in_file(&self, path: &Path, nodes: Vec<Node>) -> Vec<Self> {
        let root = Node { line: 1, kind: Kind::Null };
        let file = Rc::new(File { path: path.to_owned(), root, config: self.file.config.clone() });
        nodes.into_iter().map(|node| Self { node, file: file.clone() }).collect()
    }

    /// Another value in the same file.
    pub fn with(&self, node: &Node) -> Self {
        Self { node: node.clone(), file: self.file.clone() }
    }

    pub fn is_in_config(&self) -> bool {
        self.file.path == self.file.config
    }

    pub fn get(&self, key: &str) -> Option<Self> {
        self.node.get(key).filter(|node| !matches!(node.kind, Kind::Null)).map(|node| self.with(node))
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.node.get(key)?.spelling()
    }

    pub fn as_text(&self) -> Option<&str> {
        if let Kind::Text(text) = &self.node.kind { Some(text) } else { None }
    }

    pub fn read<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, Refusal> {
        let value = self.get(key).map(|item| item.node.read()).transpose();
        value.map_err(|problem| self.refuse_at(problem.line.unwrap_or(1), format!("`{key}`: {}", problem.message)))
    }

    /// The items of a list, or else this alone.
    pub fn each(&self) -> Vec<Self> {
        match &self.node.kind {
            Kind::List(items) => items.iter().map(|item| self.with(item)).collect(),
            _ => vec![self.clone()],
        }
    }

    /// What `{$ref: "#/a/b"}` points to in the same file, or else this itself.
    pub fn followed(&self) -> Result<Self, Refusal> {
        let Some(reference) = self.text("$ref") else { return Ok(self.clone()) };
        fn step<'a>(node: &'a Node, key: &str) -> Option<&'a Node> {
            if let Kind::List(items) = &node.kind { items.get(key.parse::<usize>().ok()?) } else { node.get(key) }
        }
        let path = reference.strip_prefix("#/").filter(|_| self.node.entries().len() == 1);
        let target = path.and_then(|path| path.split('/').try_fold(&self.file.root, step));
        let message = "this `$ref` was left out: only one that stands alone and points into its own file is followed";
        target.map(|node| self.with(node)).ok_or_else(|| self.refuse(message))
    }

    pub fn path_of(&self, written: &str) -> PathBuf {
        let folder = self.file.config.parent().unwrap_or(Path::new(""));
        folder.join(written.strip_prefix(FILE_SCHEME).unwrap_or(written))
    }

    /// The file that is named, or those that a pattern matches.
    pub fn paths_of(&self, written: &str) -> Result<Vec<PathBuf>, Refusal> {
        let path = self.path_of(written);
        if path.is_file() {
            return Ok(vec![path]);
        }
        let found = files_matching(&self.path_of(""), written.strip_prefix(FILE_SCHEME).unwrap_or(written));
        let message = || format!("`{}` names no file, and was left out", text::clip(written, 120));
        found.ok_or_else(|| self.refuse(message()))
    }

    pub fn refuse(&self, message: impl Into<String>) -> Refusal {
        self.refuse_at(self.node.line, message)
    }

    pub fn refuse_at(&self, line: u64, message: impl Into<String>) -> Refusal {
        Refusal::new(&self.file.path, Problem::at(line, message))
    }
}

pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().into_owned()
}
