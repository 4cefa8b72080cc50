//! The evaluators that are programs. A server knows each by the hash of its files, and only this side runs one.

use std::collections::HashMap;
use std::path::PathBuf;

use evalgate_core::case::Case;
use evalgate_core::evaluator::{Check, Evaluator};
use evalgate_core::{Problem, hash};

use super::{Suite, folder_of};
use crate::exit::Refusal;

/// The programs of one place, by the hash of what each checks.
struct Known {
    folder: PathBuf,
    pinned: HashMap<String, Evaluator>,
}

/// A suite's own programs, each with the hash of its files.
pub struct Programs {
    shared: Known,
    of_cases: Known,
}

/// The words that may name a program's files.
pub(super) fn words(evaluator: &Evaluator) -> Option<Vec<String>> {
    match evaluator.check() {
        Check::Function(function) => Some(vec![function.file.clone()]),
        Check::Command(command) => Some(command.run.clone().into()),
        _ => None,
    }
}

fn key(evaluator: &Evaluator) -> String {
    hash::of(&evaluator.pinned_to(String::new()).substance())
}

impl Known {
    fn add(&mut self, evaluator: &Evaluator) -> Result<(), Problem> {
        let Some(words) = words(evaluator).filter(|_| !self.pinned.contains_key(&key(evaluator))) else {
            return Ok(());
        };
        let files = words.iter().map(|word| self.folder.join(word));
        let hash_of = |path: PathBuf| {
            let content = std::fs::read(&path);
            content
                .map(|it| hash::of_bytes(&it))
                .map_err(|it| Problem::new(format!("{} cannot be read: {it}", path.display())))
        };
        let files = files.filter(|path| path.is_file() || evaluator.function().is_some());
        let hashes = files.map(hash_of).collect::<Result<Vec<_>, _>>()?;
        self.pinned.insert(key(evaluator), evaluator.pinned_to(hash::of(&hashes)));
        Ok(())
    }

    fn pin(&self, evaluator: &mut Evaluator) {
        let known = evaluator.runs_a_command().then(|| self.pinned.get(&key(evaluator))).flatten();
        if let Some(program_hash) = known.and_then(Evaluator::program_hash) {
            *evaluator = evaluator.pinned_to(program_hash.to_owned());
        }
    }

    fn replace(&self, theirs: &mut Evaluator) -> Result<(), String> {
        if theirs.runs_a_command() {
            let own = self.pinned.get(&key(theirs)).filter(|own| own.program_hash() == theirs.program_hash());
            let refusal =
                || format!("the server's evaluator `{}` is a program that this suite does not have", theirs.name());
            *theirs = own.ok_or_else(refusal)?.clone();
        }
        Ok(())
    }
}

impl Programs {
    pub fn of(suite: &Suite) -> Result<Self, Refusal> {
        let beside = |file| Known { folder: folder_of(file), pinned: HashMap::new() };
        let (mut shared, mut of_cases) = (beside(&suite.document.path), beside(&suite.cases.path));
        for evaluator in &suite.evaluators {
            shared.add(evaluator).map_err(|problem| suite.document.refuse_key("evaluators", problem.message))?;
        }
        suite.cases.each(|case| case.all_evaluators().try_for_each(|evaluator| of_cases.add(evaluator)))?;
        Ok(Self { shared, of_cases })
    }

    pub fn pin_shared(&self, evaluator: &mut Evaluator) {
        self.shared.pin(evaluator);
    }

    pub fn pin_case(&self, case: &mut Case) {
        case.all_evaluators_mut().for_each(|evaluator| self.of_cases.pin(evaluator));
    }

    /// Puts the suite's own program in the place of each that a server names, so that nothing of the server's is run.
    pub fn replace_shared(&self, evaluators: &mut [Evaluator]) -> Result<(), String> {
        evaluators.iter_mut().try_for_each(|evaluator| self.shared.replace(evaluator))
    }

    pub fn replace_in_case(&self, case: &mut Case) -> Result<(), String> {
        case.all_evaluators_mut().try_for_each(|evaluator| self.of_cases.replace(evaluator))
    }
}
