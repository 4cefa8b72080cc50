//! The functions that a suite's steps and evaluators name.

use std::collections::BTreeMap;
use std::path::PathBuf;

use evalgate_core::flow::FunctionRef;
use evalgate_core::hash;
use evalgate_engine::Models;
use evalgate_engine::planner::{RunSpec, Survey};

use super::files::folder_of;
use super::{Document, Suite};
use crate::exit::Refusal;

/// A function, with the file that names it. That is the dataset if there is no document.
pub(super) struct Named<'a> {
    function: &'a FunctionRef,
    document: Option<&'a Document>,
}

impl Suite {
    pub(super) fn functions<'a>(&'a self, spec: &'a RunSpec, cases: &'a Survey) -> Vec<Named<'a>> {
        let asked = self.variants.iter().filter(|_| self.asks_flows);
        let of_flows =
            asked.flat_map(|it| it.flow.functions().map(|function| Named { function, document: Some(&it.document) }));
        let shared = spec
            .scored_evaluators()
            .filter_map(|it| Some(Named { function: it.function()?, document: Some(&self.document) }));
        of_flows
            .chain(shared)
            .chain(cases.functions.iter().map(|function| Named { function, document: None }))
            .collect()
    }

    /// The hash of each one's file, which is part of what is tested.
    pub(super) fn hash_functions(&self, functions: &[Named<'_>]) -> Result<Vec<String>, Refusal> {
        let mut hashes = BTreeMap::new();
        let mut hash_of = |named: &Named<'_>| {
            let path = self.folder_for(named).join(&named.function.file);
            if !hashes.contains_key(&path) {
                let content = std::fs::read(&path).map_err(|error| {
                    self.refuse_function(named, format!("{} cannot be read: {error}", path.display()))
                })?;
                hashes.insert(path.clone(), hash::of_bytes(&content));
            }
            Ok(hashes[&path].clone())
        };
        functions.iter().map(&mut hash_of).collect()
    }

    pub(super) async fn load_functions(&self, functions: &[Named<'_>], models: &Models) -> Result<(), Refusal> {
        for named in functions {
            let folder = self.folder_for(named);
            models
                .load_function(named.function, &folder, self.timeout)
                .await
                .map_err(|fault| self.refuse_function(named, fault.message))?;
        }
        Ok(())
    }

    fn folder_for(&self, named: &Named<'_>) -> PathBuf {
        folder_of(named.document.map_or(&self.cases.path, |document| &document.path))
    }

    fn refuse_function(&self, Named { function, document }: &Named<'_>, message: String) -> Refusal {
        match document {
            Some(document) => document.refuse_text(&function.to_string(), message),
            None => self.cases.refuse_text(&function.to_string(), message),
        }
    }
}
