//! `evalgate check`

pub(super) mod revision;

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use evalgate_core::gate::Verdict;
use evalgate_core::report::{CaseResults, Status, Summary};
use evalgate_server::types::{NewCheck, ReportPage, SuiteRun};
use evalgate_store::Selection;

use crate::data::DataDir;
use crate::exit::{Broke, Exit, stop_signal};
use crate::output::{Outputs, Pages, Progress, note, print_estimate, remark};
use crate::remote::pushed::Pushed;
use crate::remote::{self, Remote, RemoteRun, Target};
use crate::suite::Suite;

const FIRST_WAIT: Duration = Duration::from_millis(50);
const LONGEST_WAIT: Duration = Duration::from_secs(1);
/// Polls that may fail in a row. A server that restarts continues its runs.
const MISSES: u32 = 60;

#[derive(clap::Args)]
pub struct Args {
    /// A suite that was pushed, or the name of a flow on the server
    suite: String,
    /// Run your application on this machine, and have the server grade it as this revision, such as a commit
    #[arg(long, value_name = "R", conflicts_with_all = ["fail_fast", "dry_run"])]
    revision: Option<String>,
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
    run: RemoteRun,
}

pub async fn execute(args: &Args, data: &DataDir) -> Result<Exit> {
    if !args.dry_run {
        args.outputs.discard_stale(&[args.suite.clone().into()]);
    }
    let (suite, name) = remote::subject(&args.suite, &args.target)?;
    let remote = Remote::new(&args.target)?;

    if !args.dry_run && args.outputs.writes_files() {
        args.outputs.check(Some(&suite.as_ref().map(Suite::inputs).transpose()?.unwrap_or_default()), data)?;
    }
    let flow = remote.flow(&name).await?;
    let status = remote.draft(&flow.id).await?;
    let pushed = suite.as_ref().map(|suite| Pushed::new(suite, &flow.name)).transpose()?;
    if let Some(pushed) = &pushed {
        pushed.refuse_unpushed(&remote, &flow, &status).await?;
    }
    if let Some(revision) = remote::revision_of(&flow, args.revision.as_deref())? {
        let pushed = pushed.context("an application is run from its suite; give that file in place of the name")?;
        let id = revision::submit(&remote, &pushed, &flow.id, revision).await?;
        let started = Started { remote: &remote, run: RemoteRun::Evaluation { id: id.clone() } };
        let block = async {
            let standing = remote.revision(&flow.id, revision).await?.filter(|it| it.attempt.run_id == id);
            Ok(standing
                .map_or(Some("A later check of this revision has begun, and it decides.".to_owned()), |it| it.block))
        };
        let news = format!("Revision {} can be published.", evalgate_core::text::short_hash(revision));
        return started.report(&name, &args.outputs, block, Some(&news)).await;
    }

    let has_draft = status.draft.is_some();
    let check = NewCheck { suite: true, fail_fast: args.fail_fast, ..NewCheck::default() };
    let on_live = SuiteRun { version: None, fail_fast: args.fail_fast };
    if args.dry_run {
        let estimate = if has_draft {
            remote.estimate_check(&flow.id, &check).await?
        } else {
            remote.estimate_suite(&flow.id, &on_live).await?
        };
        print_estimate(&estimate, args.outputs.json);
        return Ok(Exit::Success);
    }
    let run = if let Some(draft) = &status.draft {
        let check = remote.start_check(&flow.id, &check).await?;
        if check.draft_hash != draft.hash {
            return Err(Broke(anyhow!("the draft changed just as the check began; push and check again")).into());
        }
        RemoteRun::Check { flow_id: flow.id.clone(), id: check.id }
    } else {
        remark("There is no draft, so the suite runs on Live.");
        RemoteRun::Evaluation { id: remote.run_suite(&flow.id, &on_live).await?.id }
    };
    let block = async { Ok(remote.draft(&flow.id).await?.publish_gate.block.filter(|_| has_draft)) };
    let news = has_draft.then_some("The draft can be published.");
    Started { remote: &remote, run }.report(&name, &args.outputs, block, news).await
}

impl Started<'_> {
    /// `block` is asked once the run has ended, and says why the gate would still refuse. `news` follows a pass.
    async fn report(
        &self,
        name: &str,
        outputs: &Outputs,
        block: impl Future<Output = Result<Option<String>>>,
        news: Option<&str>,
    ) -> Result<Exit> {
        let finish = async {
            let mut summary = self.wait(name).await?;
            let block = block.await?;
            // A pass that was stopped, was not saved, or is out of date already, must not look like one that counts.
            if summary.verdict == Verdict::Passed && (block.is_some() || summary.status == Status::Cancelled) {
                summary.verdict = Verdict::Undecided;
                summary.stop_reason = block.or(summary.stop_reason);
            }
            summary.notes.iter().for_each(|note| remark(note));
            outputs.write(self, &summary).await?;
            news.filter(|_| summary.verdict == Verdict::Passed).into_iter().for_each(note);
            Ok(summary.verdict.into())
        };
        finish.await.map_err(|error| Broke(error).into())
    }

    /// Ctrl-C stops the run on the server too, and still reports it.
    async fn wait(&self, name: &str) -> Result<Summary> {
        tokio::select! {
            summary = self.poll(name) => return summary,
            () = stop_signal() => {}
        }
        self.remote.stop(&self.run).await?;
        self.poll(name).await
    }

    async fn poll(&self, name: &str) -> Result<Summary> {
        let mut progress = None;
        let mut wait = FIRST_WAIT;
        let mut misses = 0;
        loop {
            match self.remote.progress(&self.run).await {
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
        Ok(self.remote.results(&self.run, from, selection).await?.cases)
    }

    fn advice(&self, _: &Summary) -> String {
        "To see all, add --html report.html".to_owned()
    }
}
