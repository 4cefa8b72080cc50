//! Gives each case an id that survives reordering and edits to its expected output.

use std::collections::HashMap;

use crate::case::Case;
use crate::{Problem, hash, text};

/// The ids taken so far, by hash, each with the number of cases that have asked for it.
#[derive(Default)]
pub struct Ids(HashMap<u64, u32>);

impl Ids {
    pub fn claim(&mut self, case: &mut Case) -> Result<(), Problem> {
        if case.id.is_empty() {
            let stem = &hash::of(&(&case.input, &case.vars, &case.history))[..16];
            case.id = loop {
                match self.take(stem) {
                    1 => break stem.to_owned(),
                    rank if self.take(&format!("{stem}-{rank}")) == 1 => break format!("{stem}-{rank}"),
                    _ => {}
                }
            };
        } else if self.take(&case.id) > 1 {
            let id = text::one_line(&case.id, 60);
            return Err(Problem::new(format!("the id `{id}` is used twice; give each case its own")));
        }
        Ok(())
    }

    fn take(&mut self, id: &str) -> u32 {
        let rank = self.0.entry(hash::short(id)).or_default();
        *rank += 1;
        *rank
    }
}
