//! Spaces a connection's requests: at the rate that the user set, or slower once the provider pushes back.

use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::Instant;

const SHORTEST_LEARNED_GAP: Duration = Duration::from_millis(20);
const LONGEST_LEARNED_GAP: Duration = Duration::from_secs(5);

/// Takes the length of a turn, and returns when one begins that no other process has.
pub type SharedTurns = Arc<dyn Fn(Duration) -> Pin<Box<dyn Future<Output = ()> + Send>> + Send + Sync>;

pub(crate) struct Pacer {
    configured_gap: Duration,
    pub shared_turns: Option<SharedTurns>,
    /// Tokio's lock is fair, so requests go out in the order in which they asked.
    queue: tokio::sync::Mutex<()>,
    state: Mutex<State>,
}

struct State {
    next_turn: Instant,
    learned_gap: Duration,
    slowed_at: Instant,
    successes: u64,
}

impl Pacer {
    pub fn new(requests_per_minute: Option<f64>) -> Self {
        let now = Instant::now();
        Self {
            configured_gap: requests_per_minute.map_or(Duration::ZERO, |rate| Duration::from_secs_f64(60.0 / rate)),
            shared_turns: None,
            queue: tokio::sync::Mutex::new(()),
            state: Mutex::new(State { next_turn: now, learned_gap: Duration::ZERO, slowed_at: now, successes: 0 }),
        }
    }

    pub async fn take_turn(&self) {
        let _front = self.queue.lock().await;
        // A refusal may move the turn while this sleeps.
        while let Some(turn) = self.claim_or_next() {
            tokio::time::sleep_until(turn).await;
        }
        if let Some(take_turn) = self.shared_turns.as_ref().filter(|_| !self.configured_gap.is_zero()) {
            take_turn(self.configured_gap).await;
        }
    }

    fn claim_or_next(&self) -> Option<Instant> {
        let mut state = self.state();
        let now = Instant::now();
        if state.next_turn > now {
            return Some(state.next_turn);
        }
        state.next_turn = now + self.configured_gap.max(state.learned_gap);
        None
    }

    pub fn accepted(&self) {
        let mut state = self.state();
        state.successes += 1;
        state.learned_gap = state.learned_gap.mul_f64(0.9);
        if state.learned_gap < SHORTEST_LEARNED_GAP / 2 {
            state.learned_gap = Duration::ZERO;
        }
    }

    /// A 429. Requests that were already on their way at the last one say nothing new about the rate.
    pub fn throttled(&self, sent_at: Instant, wait: Option<Duration>) {
        let mut state = self.state();
        let now = Instant::now();
        if sent_at >= state.slowed_at {
            state.learned_gap = (state.learned_gap * 2).clamp(SHORTEST_LEARNED_GAP, LONGEST_LEARNED_GAP);
            state.slowed_at = now;
        }
        state.next_turn = state.next_turn.max(now + wait.unwrap_or(state.learned_gap));
    }

    pub fn successes(&self) -> u64 {
        self.state().successes
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
