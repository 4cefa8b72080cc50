//! The variables that connections name: those of the process, and then those of a `.env` file beside the suite.
//!
//! Nothing of the file reaches the process, so it cannot change Evalgate's own settings or a program that is tested.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::files::{folder_of, read_text};
use crate::setting;

pub(super) struct Environment {
    path: PathBuf,
    of_file: HashMap<String, String>,
    is_flawed: bool,
}

impl Environment {
    /// A file that cannot be read stops nothing, as the suite may need none of it.
    pub fn beside(suite: &Path) -> Self {
        let path = folder_of(suite).join(".env");
        let text = if path.is_file() { read_text(&path).ok() } else { Some(String::new()) };
        let lines: Vec<_> = text.iter().flat_map(|text| dotenvy::from_read_iter(text.as_bytes())).collect();
        let is_flawed = text.is_none() || lines.iter().any(Result::is_err);
        Self { path, of_file: lines.into_iter().flatten().collect(), is_flawed }
    }

    pub fn get(&self, name: &str) -> Option<String> {
        setting(name).or_else(|| self.of_file.get(name).filter(|value| !value.trim().is_empty()).cloned())
    }

    /// Says where to set a variable. It quotes no line of the file, which may hold a key.
    pub fn advice(&self, variables: &str) -> String {
        let flaw = if self.is_flawed { ", which has a line that cannot be read as NAME=VALUE" } else { "" };
        format!("set {variables}, in the environment or in {}{flaw}", self.path.display())
    }
}
