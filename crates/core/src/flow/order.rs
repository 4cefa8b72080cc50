//! Checks that each step has what it needs before it, whichever routes are taken.

use std::collections::HashSet;

use super::{Flow, Route, Step};

/// What is sure to have happened by some point.
#[derive(Clone, Copy, Default)]
struct Done {
    retrieved: bool,
    answered: bool,
}

pub(super) fn check(flow: &Flow) -> Result<(), String> {
    if !follow(&flow.steps, Done::default())?.answered {
        let silent =
            flow.routes().find(|route| !route.steps.iter().any(|it| it.answers() || matches!(it, Step::Route(_))));
        let what = silent.map_or_else(|| "the flow".to_owned(), |route| format!("the route `{}`", route.id));
        return Err(format!("{what} has no step that answers; add `generate`, `reply`, `http` or `command`"));
    }
    if flow.knowledge.is_none() && flow.retrieves() {
        return Err("`retrieve` has nothing to search; add `knowledge` to the flow".to_owned());
    }
    let mut seen = HashSet::new();
    match flow.routes().flat_map(Route::labels).find(|label| !seen.insert(label.clone())) {
        Some(label) => Err(format!("two routes are called `{label}`; give each its own `id` and `name`")),
        None => Ok(()),
    }
}

fn follow(steps: &[Step], mut done: Done) -> Result<Done, String> {
    for (index, step) in steps.iter().enumerate() {
        match step {
            Step::Retrieve(_) => done.retrieved = true,
            Step::Rerank(_) if !done.retrieved => {
                return Err("`rerank` has no passages to reorder; put a `retrieve` before it".to_owned());
            }
            Step::Decide(_) => {
                let next = steps[index + 1..].iter().find(|step| matches!(step, Step::Route(_) | Step::Decide(_)));
                if !matches!(next, Some(Step::Route(_))) {
                    return Err("`decide` guesses the next `route`; put one after it, in the same list".to_owned());
                }
            }
            Step::Route(router) => {
                let ends = router.routes.iter().map(|route| follow(&route.steps, done));
                let ends = ends.collect::<Result<Vec<_>, _>>()?;
                done.retrieved = ends.iter().all(|end| end.retrieved);
                done.answered = ends.iter().all(|end| end.answered);
            }
            other => done.answered |= other.answers(),
        }
    }
    Ok(done)
}
