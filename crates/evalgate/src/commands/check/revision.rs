//! The command line's part in a check of a revision: it asks the application, and runs the suite's programs.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use evalgate_core::execution::Execution;
use evalgate_core::score::Score;
use evalgate_core::stored::Stored;
use evalgate_engine::Grader;
use evalgate_engine::run::Plan;
use evalgate_server::types::{AnsweredCase, GivenScore, NewAttempt, NumberedCase, ScoredRepeat, SubmittedAnswer};
use futures::{StreamExt, TryStreamExt, stream};

use crate::commands::run::labels;
use crate::exit::{Broke, stop_signal};
use crate::output::Progress;
use crate::remote::pushed::Pushed;
use crate::remote::{Attempt, Remote};
use crate::suite::{Programs, folder_of};

const ANSWERS_AT_ONCE: usize = 256;
const REQUEST_BYTES: usize = 2 << 20;
const SCORES_AT_ONCE: usize = 32;

struct Submission<'a> {
    remote: &'a Remote,
    attempt: Attempt<'a>,
    plan: Plan,
    programs: &'a Programs,
}

/// Returns the id of the attempt's run, once the server has begun to grade it.
pub async fn submit(remote: &Remote, pushed: &Pushed<'_>, flow_id: &str, revision: &str) -> Result<String> {
    let suite = pushed.suite;
    suite.need_flow()?;
    let programs = pushed.programs.as_ref().context("the suite has no `application`")?;
    let labels = labels::find(&folder_of(&suite.document.path), &[]);
    // The attempt comes first, so that code which no longer loads takes an earlier pass of its revision away.
    let attempt = remote.begin_attempt(flow_id, &NewAttempt { revision: revision.to_owned(), labels }).await?;
    let plan = match suite.prepare_to_submit().await {
        Ok(plan) => plan,
        Err(refusal) => {
            let _ = attempt.stop().await;
            return Err(refusal.into());
        }
    };
    let submission = Submission { remote, attempt, plan, programs };
    let outcome = tokio::select! {
        outcome = submission.carry_out(pushed.name) => outcome,
        () = stop_signal() => Err(anyhow!("the check was stopped")),
    };
    if let Err(error) = outcome {
        // The attempt blocks the revision whether or not the server hears of this.
        let _ = submission.attempt.stop().await;
        return Err(Broke(error).into());
    }
    Ok(submission.attempt.open.run_id)
}

impl Submission<'_> {
    async fn carry_out(&self, name: &str) -> Result<()> {
        let progress = Progress::new(name, self.attempt.open.cases * u64::from(self.attempt.open.repeats));
        let asked = self.ask_all(&progress).await;
        progress.clear();
        asked?;
        self.attempt.seal().await?;
        let mut next = Some(0);
        while let Some(from) = next {
            next = self.score_page(from).await?;
        }
        self.attempt.grade().await
    }

    async fn ask_all(&self, progress: &Progress) -> Result<()> {
        let pages = stream::try_unfold(0, |from| async move {
            let page = self.page(from).await?;
            anyhow::Ok(page.last().map(|last| last.position + 1).map(|next| (page, next)))
        });
        let repeats = |numbered: NumberedCase| {
            let (NumberedCase { position, times_first_token, case }, all) = (numbered, 0..self.attempt.open.repeats);
            let case = Arc::new(case);
            all.map(move |repeat| anyhow::Ok((position, case.clone(), (repeat, times_first_token))))
        };
        let Plan { variants, models, timeout, concurrency, max_cost_usd, .. } = &self.plan;
        let ask = |(position, case, draw): (u64, Arc<_>, (u32, bool))| async move {
            Ok((position, draw.0, variants[0].test(case, models, draw, *timeout).await.0))
        };
        let jobs = pages.map_ok(|page| stream::iter(page.into_iter().flat_map(repeats))).try_flatten();
        let (sender, mut answered) = tokio::sync::mpsc::channel(ANSWERS_AT_ONCE);
        // Sending goes on beside the asking, so that a slow server adds nothing to the latencies.
        let asking = async move {
            let mut executions = std::pin::pin!(jobs.map_ok(ask).try_buffer_unordered(*concurrency));
            let (mut done, mut spent) = (0, 0.0);
            while let Some((position, repeat, execution)) = executions.try_next().await? {
                spent += (execution.spent() + execution.simulator_usage()).cost_usd.unwrap_or(0.0);
                if let Some(cap) = max_cost_usd.filter(|cap| spent > *cap) {
                    bail!("the check has spent more than `maxCostUsd`, which is ${cap}");
                }
                let found_calls = execution.found_calls;
                sender.send(SubmittedAnswer { position, repeat, execution: execution.encode()?, found_calls }).await?;
                done += 1;
                progress.reach(done);
            }
            Ok(())
        };
        let sending = async {
            while let Some(first) = answered.recv().await {
                let (mut bytes, mut batch) = (first.execution.len(), vec![first]);
                while let Some(next) = (bytes < REQUEST_BYTES).then(|| answered.try_recv().ok()).flatten() {
                    bytes += next.execution.len();
                    batch.push(next);
                }
                self.attempt.submit(batch).await?;
            }
            Ok(())
        };
        tokio::try_join!(asking, sending).map(drop)
    }

    async fn page(&self, from: u64) -> Result<Vec<NumberedCase>> {
        let mut page = self.attempt.cases(from).await?;
        for attachment in page.iter_mut().flat_map(|numbered| &mut numbered.case.attachments) {
            *attachment = self.remote.fetch_attachment(attachment).await?;
        }
        Ok(page)
    }

    /// Returns where the next page begins.
    async fn score_page(&self, from: u64) -> Result<Option<u64>> {
        let mut page = self.attempt.answers(from).await?;
        self.programs.replace_shared(&mut page.evaluators).map_err(anyhow::Error::msg)?;
        let folders = self.plan.grader.folders.clone();
        let grader = &Grader { evaluators: page.evaluators, judge: None, judge_samples: 1, folders };
        let mut jobs = Vec::new();
        for AnsweredCase { mut case, answers } in page.cases {
            self.programs.replace_in_case(&mut case).map_err(anyhow::Error::msg)?;
            let case = Arc::new(case);
            jobs.extend(answers.into_iter().map(|answer| (case.clone(), answer)));
        }
        let score = |(case, SubmittedAnswer { position, repeat, execution, .. })| async move {
            let scores = grader
                .grade_programs(&case, Execution::decode(&execution)?, &self.plan.models, self.plan.timeout)
                .await;
            anyhow::Ok(ScoredRepeat { position, repeat, scores: scores.into_iter().filter_map(given).collect() })
        };
        let mut scored = stream::iter(jobs).map(score).buffer_unordered(self.plan.concurrency).chunks(SCORES_AT_ONCE);
        while let Some(repeats) = scored.next().await {
            self.attempt.score(repeats.into_iter().collect::<Result<_>>()?).await?;
        }
        Ok(page.next)
    }
}

fn given(Score { evaluator, result, message, score, log, .. }: Score) -> Option<GivenScore> {
    let clipped = |text: Option<String>| text.map(|it| evalgate_core::text::clip(&it, 4000).into_owned());
    Some(GivenScore { evaluator: evaluator?, result, message: clipped(message), score, log: clipped(log) })
}
