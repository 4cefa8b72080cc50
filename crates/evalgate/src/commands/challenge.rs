//! `evalgate challenge`

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use evalgate_core::case::Case;
use evalgate_core::challenge::Surroundings;
use evalgate_core::hashed;
use evalgate_engine::challenge::{Challenge, Examiner, Sample};
use evalgate_store::{Db, Run};

use super::run::Series;
use crate::data::DataDir;
use crate::exit::{Broke, Exit};
use crate::output::{self, note, print, print_estimate, remark};
use crate::suite::{Cases, Selection, Suite};

#[derive(clap::Args)]
pub struct Args {
    /// The suite's file
    #[arg(default_value = super::USUAL_SUITE)]
    suite: PathBuf,
    /// Also use this stored run's answers: the start of its id, or `latest` for the suite's newest
    #[arg(long, value_name = "RUN")]
    run: Option<String>,
    /// Grade only the first N cases
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    limit: Option<u64>,
    /// Estimate what the judges would take, and call nothing
    #[arg(long)]
    dry_run: bool,
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
}

/// A stored run, and the store that has it.
type Stored = Option<(Db, Run)>;

pub async fn execute(args: &Args, data: &DataDir) -> Result<Exit> {
    let mut suite = Suite::load_for_grading(&args.suite)?;
    suite.set_flows_aside();
    let whole = suite.cases.clone();
    suite.cases.selection = args.limit.map(|limit| Selection { limit: Some(limit), ..Selection::default() });
    let mut stored: Stored = None;
    if let Some(name) = &args.run {
        let own = if name == "latest" { Series::of(&args.suite, data).await?.latest(data).await? } else { None };
        let run = if let Some(own) = own { own } else { data.run(name).await? };
        stored = Some((data.store().await?.read(), run));
    }
    let mut prepared = if args.dry_run { suite.prepare()? } else { suite.prepare_to_run().await? };
    prepared.settings.notes.iter().for_each(|note| remark(note));
    prepared.settings.variants = vec![String::new()];
    prepared.settings.reducer.repeats = Challenge::answers_per_case(stored.is_some());
    let estimate = suite.estimate(&prepared, &[], data).await?;
    if args.dry_run {
        print_estimate(&estimate, args.json);
        return Ok(Exit::Success);
    }
    if estimate.calls > 0 {
        note(&format!("Grading the decoys takes {}. To spend less, add --limit N.", output::spending(&estimate)));
    }

    let plan = &prepared.plan;
    let examiner = Examiner {
        grader: &plan.grader,
        models: &plan.models,
        surroundings: plan.variants.first().map(|it| Surroundings::of(&it.flow, it.blueprint())).unwrap_or_default(),
        timeout: plan.timeout,
        concurrency: plan.concurrency,
        asks_models: true,
    };
    let mut challenge = Challenge::new(examiner, suite.gate.clone(), stored.is_some());
    let (mut cases, mut answered) = (0, 0);
    each_batch(&whole, &stored, 1, async |samples| {
        cases += samples.len() as u64;
        answered += samples.iter().filter(|sample| !sample.stored.is_empty()).count();
        samples.iter().for_each(|sample| challenge.preview(sample));
    })
    .await?;
    if let Some((_, run)) = &stored {
        ensure!(answered > 0, "run {:.8} has no answer to these cases; name a run of this suite", run.id);
        each_batch(&whole, &stored, 1, async |samples| {
            samples.iter().flat_map(|sample| &sample.stored).for_each(|answer| challenge.look_for_banned(answer));
        })
        .await?;
    }
    let grade = async |samples: &[Sample]| challenge.grade(samples).await;
    each_batch(&suite.cases, &stored, plan.concurrency, grade).await.map_err(Broke)?;
    let report = challenge.finish(prepared.settings.cases < cases);
    print(&if args.json {
        serde_json::to_string_pretty(&report)?
    } else {
        output::challenge::text(&report, stored.is_some())
    });
    Ok(report.verdict.into())
}

/// Each batch but the last has at least `fewest` cases, however long they are.
async fn each_batch(
    cases: &Cases,
    stored: &Stored,
    fewest: usize,
    mut visit: impl AsyncFnMut(&[Sample]),
) -> Result<()> {
    let (mut batches, reader) = cases.batches();
    let mut samples = Vec::new();
    while let Some(batch) = batches.recv().await {
        for case in batch {
            samples.push(sample(case, stored).await?);
        }
        if samples.len() >= fewest {
            visit(&std::mem::take(&mut samples)).await;
        }
    }
    visit(&samples).await;
    Ok(reader.await?.map(drop)?)
}

/// An answer counts only if it is to the question as that stands now.
async fn sample(case: Case, stored: &Stored) -> Result<Sample> {
    let mut answers = Vec::new();
    if let Some((db, run)) = stored
        && let Some(position) = db.positions_of(run, &[&case.id]).await?.pop()
        && let Some(results) = db.result(run, position).await?
        && hashed::is_same_question(&results.case, &case)
    {
        answers.extend(results.variants.into_iter().flatten().map(|(_, execution)| execution));
    }
    Ok(Sample { case: Arc::new(case), stored: answers })
}
