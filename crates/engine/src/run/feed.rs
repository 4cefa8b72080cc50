//! Hands a run's cases to the worker, a page at a time.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use evalgate_core::case::{Case, Message};
use evalgate_core::transcript::Transcript;
use evalgate_store::{Result, Slot};
use futures::future::join_all;
use tokio::task::JoinSet;

use super::fail_fast;
use super::worker::{Job, Worker};
use crate::flow::Trial;

pub(super) async fn all(worker: Arc<Worker>, positions: Range<u64>) -> Result<()> {
    let settings = &worker.run.settings;
    let repeats = 0..settings.reducer.repeats;
    let lanes: Vec<(usize, u32)> =
        (0..settings.variants.len()).flat_map(|variant| repeats.clone().map(move |repeat| (variant, repeat))).collect();
    if settings.conversation {
        join_all(lanes.iter().map(|lane| conversation(&worker, *lane))).await.into_iter().collect()
    } else {
        let mut suspects = fail_fast::suspects(&worker.store, &worker.run).await?;
        suspects.retain(|position| positions.contains(position));
        if !suspects.is_empty() {
            side_by_side(&worker, suspects.iter().map(|first| *first..first + 1).collect(), &lanes, &[]).await?;
            // They may settle the verdict, in which case no other is asked.
            worker.wait_until_stored().await;
        }
        suspects.sort_unstable();
        side_by_side(&worker, [positions].into(), &lanes, &suspects).await
    }
}

/// Leaves out the positions in `asked`, which is sorted.
async fn side_by_side(
    worker: &Arc<Worker>,
    ranges: VecDeque<Range<u64>>,
    lanes: &[(usize, u32)],
    asked: &[u64],
) -> Result<()> {
    // Dropping this set, as a cancel does, ends the executions in flight. A store that fails does not.
    let mut tasks = JoinSet::new();
    let mut result = start_each(worker, ranges, lanes, asked, &mut tasks).await;
    while let Some(done) = tasks.join_next().await {
        result = result.and(done.unwrap_or(Ok(())));
    }
    result
}

async fn start_each(
    worker: &Arc<Worker>,
    mut ranges: VecDeque<Range<u64>>,
    lanes: &[(usize, u32)],
    asked: &[u64],
    tasks: &mut JoinSet<Result<()>>,
) -> Result<()> {
    let db = worker.store.read();
    let run = &worker.run;
    while let Some(positions) = ranges.pop_front().filter(|_| !worker.pool.breaker.all_stopped()) {
        let page = db.run_cases(run, positions.clone()).await?;
        let Some(end) = page.last().map(|(position, _)| position + 1) else { continue };
        let filled = db.filled_slots(run, positions.start..end).await?;
        if end < positions.end {
            ranges.push_front(end..positions.end);
        }
        for (position, case) in page.into_iter().filter(|(position, _)| asked.binary_search(position).is_err()) {
            let case = Arc::new(case);
            let mut trials: HashMap<u32, Option<Trial>> = HashMap::new();
            for &(variant, repeat) in lanes {
                let slot = Slot { position, variant, repeat };
                let earlier = match filled.get(&slot) {
                    None => None,
                    Some(true) if worker.retry_errors => db.execution(run, slot).await?,
                    Some(_) => continue,
                };
                let trial = match trials.get(&repeat) {
                    Some(trial) => trial.clone(),
                    None => trials.entry(repeat).or_insert(trial(worker, slot, &filled).await?).clone(),
                };
                let job = Job { slot, case: case.clone(), earlier, obstacle: None, trial };
                if let Some(admission) = worker.admit(&job).await {
                    let worker = worker.clone();
                    // Unboxed, its many kilobytes would be copied a dozen times on their way through the runtime.
                    tasks.spawn(Box::pin(async move { worker.perform(job, admission).await.map(drop) }));
                }
                while let Some(done) = tasks.try_join_next() {
                    // A task that panicked leaves its slot empty, and an empty slot never passes.
                    done.unwrap_or(Ok(()))?;
                }
            }
        }
    }
    Ok(())
}

/// What the candidates of a stage have in common for one repeat of one case.
async fn trial(worker: &Worker, slot: Slot, filled: &HashMap<Slot, bool>) -> Result<Option<Trial>> {
    let Some(trial) = worker.run.settings.stage.map(Trial::new) else { return Ok(None) };
    for sibling in (0..worker.run.settings.variants.len()).map(|variant| Slot { variant, ..slot }) {
        if filled.contains_key(&sibling)
            && let Some(stored) = worker.store.read().execution(&worker.run, sibling).await?
        {
            trial.shared.follow(&stored);
        }
    }
    Ok(Some(trial))
}

/// Asks the cases in order, each with the turns before it. On resuming, those come from the store.
async fn conversation(worker: &Worker, (variant, repeat): (usize, u32)) -> Result<()> {
    let db = worker.store.read();
    let run = &worker.run;
    let mut history = Vec::new();
    let mut obstacle = None;
    let mut next = 0;
    while next < run.settings.cases {
        let page = db.run_cases(run, next..run.settings.cases).await?;
        next = page.last().map_or(run.settings.cases, |(position, _)| position + 1);
        for (position, case) in page {
            let slot = Slot { position, variant, repeat };
            history.extend(case.history.iter().cloned());
            let case = Arc::new(Case { history: history.clone(), ..case });
            let execution = match db.execution(run, slot).await? {
                Some(stored) if !(worker.retry_errors && stored.has_error()) => stored,
                earlier => {
                    // Each variant has a history of its own, so no step can be shared.
                    let trial = run.settings.stage.map(Trial::new);
                    let job = Job { slot, case: case.clone(), earlier, obstacle, trial };
                    let Some(admission) = worker.admit(&job).await else { return Ok(()) };
                    let Some(execution) = worker.perform(job, admission).await? else { return Ok(()) };
                    execution
                }
            };
            let transcript = Transcript::new(&case, &execution);
            match transcript.ended_by() {
                Some(_) => {
                    history.push(Message::user(&case.input));
                    history.extend(transcript.replies().iter().filter_map(|reply| reply.as_history()));
                }
                None if case.can_be_asked() => {
                    obstacle = Some("an earlier turn of the conversation broke, so this one was not asked")
                }
                None => {}
            }
        }
    }
    Ok(())
}
