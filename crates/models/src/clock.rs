//! The deadline of one execution, and how much of its time was only waiting.

use std::time::Duration;

use tokio::time::Instant;

#[derive(Debug, Clone)]
pub struct Clock {
    limit: Duration,
    deadline: Instant,
    /// Held back from the current call for those that may have to follow it.
    reserved: Duration,
    pub waited: Duration,
    pub attempts: u32,
}

impl Clock {
    pub fn new(limit: Duration) -> Self {
        Self { limit, deadline: Instant::now() + limit, reserved: Duration::ZERO, waited: Duration::ZERO, attempts: 0 }
    }

    pub fn deadline(&self) -> Instant {
        self.deadline - self.reserved
    }

    /// Gives the next call an equal part of the time left, so that a model that hangs leaves some to its reserves.
    pub fn share_among(&mut self, calls: usize) {
        let left = self.deadline.saturating_duration_since(Instant::now());
        self.reserved = left - left / calls.max(1) as u32;
    }

    /// Time in Evalgate's own queues, as for a connection, is not the flow's doing, so it moves the deadline.
    pub fn queued(&mut self, time: Duration) {
        self.deadline += time;
        self.waited += time;
    }

    pub fn overrun(&self) -> String {
        format!("no answer within the time limit of {} s (`timeoutSeconds`)", self.limit.as_secs_f64())
    }
}
