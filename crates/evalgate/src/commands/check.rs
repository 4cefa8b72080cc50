//! `evalgate check`

use std::time::Duration;

use anyhow::{Result, anyhow};
use evalgate_core::gate::Verdict;
use evalgate_core::report::{CaseResults, Status, Summary};
use evalgate_store::Selection;
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::exit::{Broke, Exit, stop_signal};
use crate::output::{Outputs, Pages, Progress, note, print_estimate, remark};
use crate::remote::pushed::Pushed;
use crate::remote::{self, Remote, Target, id_of};
use crate::suite::Suite;

const FIRST_WAIT: Duration = Duration::from_millis(50);
const LONGEST_WAIT: Duration = Duration::from_secs(1);
/// Polls that may fail in a row. A server that restarts continues its runs.
const MISSES: u32 = 60;

#[derive(clap::Args)]
pub struct Args {
    /// A suite that was pushed, or the name of a flow on the server
    suite: String,
    /// Ask recently failing cases first, and stop once the gate is out of reach
    #[arg(long)]
    fail_fast: bool,
    /// Estimate the calls, tokens and cost, and start nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    pub outputs: Outputs,
}

/// A run on the server.
struct Started<'a> {
    remote: &'a Remote,
    report_path: String,
    stop: (Method, String),
}

#[derive(Deserialize)]
struct ReportPage {
    total: u64,
    completed: u64,
    summary: Option<Summary>,
    cases: Vec<CaseResults>,
}

pub async fn execute(args: &Args) -> Result<Exit> {
    if !args.dry_run {
        args.outputs.discard_stale(args.suite.as_ref());
    }
    let ((suite, name), remote) = (remote::subject(&args.suite, &args.target)?, Remote::new(&args.target)?);

    if !args.dry_run {
        args.outputs.check(&suite.as_ref().map(Suite::inputs).unwrap_or_default())?;
    }
    let flow = remote.flow(&name).await?;
    let (id, path) = (id_of(&flow), format!("/flow-drafts/{}", id_of(&flow)));
    let status: Value = remote.get(&path).await?;
    if let Some(suite) = &suite {
        Pushed::of(suite, &flow).refuse_unpushed(&remote, &flow, &status).await?;
    }
    let has_draft = !status["draft"].is_null();
    if args.dry_run {
        let estimate = if has_draft {
            remote.post(&format!("{path}/check/estimate"), json!({"suite": true})).await?
        } else {
            remote.post(&format!("/flow-suites/{id}/estimate"), json!({})).await?
        };
        print_estimate(&serde_json::from_value(estimate)?, args.outputs.json);
        return Ok(Exit::Success);
    }
    let started = if has_draft {
        let request = json!({"suite": true, "failFast": args.fail_fast});
        let check = remote.post(&format!("{path}/check"), request).await?;
        if check["draftHash"] != status["draft"]["hash"] {
            return Err(Broke(anyhow!("the draft changed just as the check began; push and check again")).into());
        }
        let check = format!("{path}/check/{}", id_of(&check));
        Started { remote: &remote, report_path: format!("{check}/report"), stop: (Method::DELETE, check) }
    } else {
        remark("There is no draft, so the suite runs on Live.");
        let request = json!({"failFast": args.fail_fast});
        let run = id_of(&remote.post(&format!("/flow-suites/{id}/runs"), request).await?).to_owned();
        let stop = (Method::POST, format!("/evaluations/cancel/{run}"));
        Started { remote: &remote, report_path: format!("/evaluations/report/{run}"), stop }
    };
    let finish = async {
        let mut summary = started.wait(&name).await?;
        let gate = remote.get::<Value>(&path).await?["publishGate"].take();
        let block = gate["block"].as_str().filter(|_| has_draft);
        // A pass that was stopped, was not saved, or is out of date already, must not look like one that counts.
        if summary.verdict == Verdict::Passed && (block.is_some() || summary.status == Status::Cancelled) {
            (summary.verdict, summary.stop_reason) =
                (Verdict::Undecided, block.map(str::to_owned).or(summary.stop_reason));
        }
        summary.notes.iter().for_each(|note| remark(note));
        args.outputs.write(&started, &summary).await?;
        if summary.verdict == Verdict::Passed && has_draft {
            note("The draft can be published.");
        }
        Ok(summary.verdict.into())
    };
    finish.await.map_err(|error| Broke(error).into())
}

impl Started<'_> {
    /// Ctrl-C stops the run on the server too, and still reports it.
    async fn wait(&self, name: &str) -> Result<Summary> {
        tokio::select! {
            summary = self.poll(name) => return summary,
            () = stop_signal() => {}
        }
        self.remote.send::<Value>(self.stop.0.clone(), &self.stop.1, None).await?;
        self.poll(name).await
    }

    async fn poll(&self, name: &str) -> Result<Summary> {
        let (mut progress, mut wait, mut misses) = (None, FIRST_WAIT, 0);
        loop {
            match self.remote.get::<ReportPage>(&self.report_path).await {
                Ok(ReportPage { summary: Some(summary), .. }) => {
                    progress.iter().for_each(Progress::clear);
                    return Ok(summary);
                }
                Ok(page) => {
                    progress.get_or_insert_with(|| Progress::new(name, page.total)).reach(page.completed);
                    misses = 0;
                }
                Err(error) if error.is::<Broke>() && misses < MISSES => misses += 1,
                Err(error) => return Err(error),
            }
            tokio::time::sleep(wait).await;
            wait = LONGEST_WAIT.min(wait * 2);
        }
    }
}

impl Pages for Started<'_> {
    async fn page(&self, from: u64, selection: Selection) -> Result<Vec<CaseResults>> {
        let path = format!("{}?from={from}&notPassed={}", self.report_path, selection == Selection::NotPassed);
        Ok(self.remote.get::<ReportPage>(&path).await?.cases)
    }

    fn advice(&self, _: &Summary) -> String {
        "To see all, add --html report.html".to_owned()
    }
}
