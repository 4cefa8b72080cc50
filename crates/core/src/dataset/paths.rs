//! Lets an option name a value inside an object, as in `item.input` or `answers.text[0]`.

use super::Options;
use crate::document::{Entry, Kind, Node};

/// Moves each such value to a key of its own, which is the path. It leaves its object, so that no variable holds the
/// expected output.
pub(super) fn lift(case: &mut Node, options: &Options) {
    for path in options.chosen().filter(|path| path.contains(['.', '['])) {
        let steps: Vec<&str> =
            path.trim_start_matches("$.").split(['.', '[', ']']).filter(|it| !it.is_empty()).collect();
        if case.get(path).is_none()
            && let Some(value) = take(case, &steps)
            && let Kind::Map(entries) = &mut case.kind
        {
            entries.push(Entry { key: path.clone(), line: value.line, value });
        }
    }
}

fn take(node: &mut Node, steps: &[&str]) -> Option<Node> {
    let (step, rest) = steps.split_first()?;
    match &mut node.kind {
        Kind::Map(entries) => {
            let place = entries.iter().position(|entry| entry.key == *step)?;
            let taken =
                if rest.is_empty() { entries[place].value.clone() } else { take(&mut entries[place].value, rest)? };
            if rest.is_empty() || matches!(&entries[place].value.kind, Kind::Map(left) if left.is_empty()) {
                entries.remove(place);
            }
            Some(taken)
        }
        // The other items keep their places, which another path may count on.
        Kind::List(items) => {
            let item = items.get_mut(step.parse::<usize>().ok()?)?;
            let blank = Node { line: item.line, kind: Kind::Null };
            if rest.is_empty() { Some(std::mem::replace(item, blank)) } else { take(item, rest) }
        }
        _ => None,
    }
}
