//! Progress on standard error: a bar in a terminal, and a plain line now and then in a log.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use console::style;
use evalgate_core::score::{Counts, Outcome};
use evalgate_core::text;
use indicatif::{HumanDuration, ProgressBar, ProgressStyle};

use super::note;

const LOG_INTERVAL: Duration = Duration::from_secs(10);

pub struct Progress {
    bar: ProgressBar,
    /// The counts, and when they were last shown.
    state: Mutex<(Counts, Instant)>,
}

impl Progress {
    pub fn new(name: &str, total: u64) -> Self {
        let bar = ProgressBar::new(total).with_prefix(text::one_line(name, 20));
        if !bar.is_hidden() {
            let template = "{prefix:.bold} {bar:20.cyan/dim} {pos}/{len}  {msg}  {eta:.dim} left";
            bar.set_style(
                ProgressStyle::with_template(template)
                    .unwrap_or_else(|_| ProgressStyle::default_bar())
                    .progress_chars("━╸─"),
            );
            bar.enable_steady_tick(Duration::from_millis(200));
        }
        Self { bar, state: Mutex::new((Counts::default(), Instant::now())) }
    }

    pub fn record(&self, outcome: Outcome) {
        let (counts, shown) = &mut *self.state.lock().unwrap_or_else(PoisonError::into_inner);
        counts.record(outcome);
        self.bar.inc(1);
        if !self.bar.is_hidden() {
            self.bar.set_message(tally(counts));
        } else if shown.elapsed() >= LOG_INTERVAL {
            *shown = Instant::now();
            let total = self.bar.length().unwrap_or(0);
            let left = HumanDuration(self.bar.eta());
            note(&format!("{}/{total}: {}; about {left} left", counts.total, tally(counts)));
        }
    }

    /// For a run elsewhere, of which only the count is known.
    pub fn reach(&self, done: u64) {
        let (_, shown) = &mut *self.state.lock().unwrap_or_else(PoisonError::into_inner);
        self.bar.set_position(done);
        if self.bar.is_hidden() && shown.elapsed() >= LOG_INTERVAL {
            *shown = Instant::now();
            note(&format!("{done}/{}", self.bar.length().unwrap_or(0)));
        }
    }

    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }
}

fn tally(counts: &Counts) -> String {
    let [passed, failed, errored] =
        [counts.passed, counts.failed, counts.errored].map(|count| style(count).for_stderr());
    format!("{} passed, {} failed, {} errored", passed.green(), failed.red(), errored.yellow())
}
