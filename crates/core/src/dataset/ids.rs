//! Gives each case an id that survives reordering and edits to its expected output.

use std::collections::HashMap;
use std::hash::BuildHasher;

use crate::case::Case;
use crate::{Problem, hash, hashed, text};

/// A million ids leave about sixty in each, so that looking through one stays cheap.
const SHELVES: usize = 16_384;

#[derive(Default)]
pub struct Ids {
    /// The hashes of those taken so far, in short lists. A hash table of them would take five times the memory.
    taken: Vec<Vec<u64>>,
    /// How many cases have asked for an id, where that is more than one.
    repeated: HashMap<u64, u32>,
}

impl Ids {
    pub fn claim(&mut self, case: &mut Case) -> Result<(), Problem> {
        if case.id.is_empty() {
            let asked = (&case.input, &case.vars, hashed::messages(&case.history));
            let whole = hashed::script(case).map_or_else(|| hash::of(&asked), |script| hash::of(&(&asked, script)));
            let stem = &whole[..16];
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
        let hash = hash::short(id);
        self.taken.resize_with(SHELVES, Vec::new);
        // The shelf is chosen with a random key, so that no file can crowd one.
        let shelf = &mut self.taken[self.repeated.hasher().hash_one(hash) as usize % SHELVES];
        if !shelf.contains(&hash) {
            shelf.push(hash);
            return 1;
        }
        *self.repeated.entry(hash).and_modify(|rank| *rank += 1).or_insert(2)
    }
}
