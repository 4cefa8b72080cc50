//! Reads the text files of a suite, and points at places in them.

use std::collections::hash_map::{Entry, HashMap};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use evalgate_core::document::Node;
use evalgate_core::knowledge::{Source, SourceFormat};
use evalgate_core::{Problem, limits, text};
use serde::de::DeserializeOwned;
use walkdir::WalkDir;

use super::includes;
use crate::exit::Refusal;

/// A YAML or JSON file.
pub struct Document {
    pub path: PathBuf,
    pub root: Node,
    /// The files whose content stands in it.
    pub included: Vec<PathBuf>,
}

impl Document {
    pub fn load(path: &Path) -> Result<Self, Refusal> {
        let mut root = Node::from_yaml(&read_text(path)?).map_err(|problem| Refusal::new(path, problem))?;
        let mut included = Vec::new();
        includes::fill(&mut root, path, &mut included)?;
        Ok(Self { path: path.to_owned(), root, included })
    }

    pub fn read<T: DeserializeOwned>(&self, node: &Node) -> Result<T, Refusal> {
        node.read().map_err(|problem| Refusal::new(&self.path, problem))
    }

    /// Resolves a path that this file names on `line`.
    pub fn existing(&self, written: &str, line: u64) -> Result<PathBuf, Refusal> {
        let path = self.path.parent().unwrap_or(Path::new("")).join(written);
        let message = || format!("{} does not exist; a path is relative to the file that names it", path.display());
        if path.exists() { Ok(path) } else { Err(Refusal::new(&self.path, Problem::at(line, message()))) }
    }

    /// Like `existing`, but a path with a `*` that names no file is a pattern, and gives the files that match it.
    pub fn matching(&self, written: &str, line: u64) -> Result<Vec<PathBuf>, Refusal> {
        self.existing(written, line).map(|path| vec![path]).or_else(|refusal| {
            let folder = self.path.parent().unwrap_or(Path::new(""));
            files_matching(folder, written).filter(|_| written.contains('*')).ok_or(refusal)
        })
    }

    pub fn refuse_key(&self, key: &str, message: impl Into<String>) -> Refusal {
        let line = self.root.entries().iter().find(|entry| entry.key == key).map(|entry| entry.line);
        Refusal::new(&self.path, Problem { line, ..Problem::new(message) })
    }

    /// A refusal at the first place that reads `written`.
    pub fn refuse_text(&self, written: &str, message: impl Into<String>) -> Refusal {
        Refusal::new(&self.path, Problem { line: self.root.line_of(written), ..Problem::new(message) })
    }
}

/// In alphabetical order, and without hidden files. It is `None` if there is none, or a folder cannot be read.
pub fn files_matching(folder: &Path, pattern: &str) -> Option<Vec<PathBuf>> {
    let pattern = PathBuf::from(glob::Pattern::escape(&folder.to_string_lossy())).join(pattern);
    let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let paths = glob::glob_with(&pattern.to_string_lossy(), options).ok()?;
    paths.collect::<Result<Vec<_>, _>>().ok().filter(|paths| !paths.is_empty())
}

/// The folder of a file, as a path that holds wherever a command starts.
pub fn folder_of(file: &Path) -> PathBuf {
    let file = std::path::absolute(file).unwrap_or_else(|_| file.to_owned());
    file.parent().map(Path::to_owned).unwrap_or_default()
}

fn read_bytes(path: &Path) -> Result<Vec<u8>, Refusal> {
    let size = path.metadata().map_err(|error| Refusal::unreadable(path, &error))?.len();
    limits::get()
        .upload_bytes
        .check("the file", size as usize)
        .map_err(|message| Refusal::new(path, Problem::new(message)))?;
    std::fs::read(path).map_err(|error| Refusal::unreadable(path, &error))
}

pub fn read_text(path: &Path) -> Result<String, Refusal> {
    match encoding_rs::UTF_8.decode(&read_bytes(path)?) {
        (text, _, false) => Ok(text.into_owned()),
        (_, _, true) => Err(Refusal::new(path, Problem::new("this is not UTF-8 text; save it as UTF-8"))),
    }
}

fn is_hidden(name: &OsStr) -> bool {
    name.to_string_lossy().starts_with('.')
}

/// Whether a file at this path within a knowledge folder would be read.
pub fn is_source(path: &Path) -> bool {
    !path.iter().any(is_hidden) && SourceFormat::of_name(&path.to_string_lossy()).is_some()
}

/// The words of a command line that name a file beside the document, such as its script.
pub fn named_by(words: &[String], document: &Document) -> Vec<PathBuf> {
    words.iter().map(|word| folder_of(&document.path).join(word)).filter(|path| path.is_file()).collect()
}

/// The folders that a suite's flows name as `knowledge`. Each is read once, however many flows share it.
#[derive(Default)]
pub struct KnowledgeFolders(HashMap<PathBuf, Arc<Vec<Source>>>);

impl KnowledgeFolders {
    pub fn read(&mut self, flow: &Document, written: &str) -> Result<Arc<Vec<Source>>, Refusal> {
        let folder = flow.existing(written, flow.root.line_of(written).unwrap_or(1))?;
        match self.0.entry(folder.canonicalize().unwrap_or(folder)) {
            Entry::Occupied(known) => Ok(known.get().clone()),
            Entry::Vacant(new) => Ok(new.insert(Arc::new(knowledge(flow, written)?)).clone()),
        }
    }
}

/// The Markdown, text, HTML and PDF files under the folder that `flow` names, hidden ones left out.
fn knowledge(flow: &Document, written: &str) -> Result<Vec<Source>, Refusal> {
    let folder = flow.existing(written, flow.root.line_of(written).unwrap_or(1))?;
    let is_shown = |entry: &walkdir::DirEntry| entry.depth() == 0 || !is_hidden(entry.file_name());
    let mut sources = Vec::new();
    for entry in WalkDir::new(&folder).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_shown) {
        let entry = entry.map_err(|error| Refusal::unreadable(&folder, &error))?;
        if entry.file_type().is_file() && SourceFormat::of_name(&entry.file_name().to_string_lossy()).is_some() {
            let parts: Vec<_> =
                entry.path().iter().rev().take(entry.depth().max(1)).map(|part| part.to_string_lossy()).collect();
            let name = parts.into_iter().rev().collect::<Vec<_>>().join("/");
            let source = Source::parse(&name, &read_bytes(entry.path())?);
            sources.push(source.map_err(|problem| Refusal::new(entry.path(), problem))?);
        }
    }
    if sources.iter().all(|source| text::is_blank(&source.content().body)) {
        return Err(flow.refuse_text(
            written,
            format!("{} has no .md, .txt, .html or .pdf file with text in it", folder.display()),
        ));
    }
    Ok(sources)
}
