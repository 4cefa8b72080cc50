//! `evalgate calibrate`

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use evalgate_core::calibration::Agreement;
use evalgate_core::dataset::labels::{self, LabelFile};
use evalgate_core::dataset::{Format, Options};
use evalgate_core::evaluator::Evaluator;
use evalgate_core::report::Status;
use evalgate_core::run::Part;
use evalgate_core::score::Outcome;
use evalgate_core::text;
use evalgate_engine::run::Plan;
use evalgate_engine::{Grader, calibration};
use evalgate_store::Run;
use futures::{StreamExt, stream};

use crate::data::DataDir;
use crate::exit::{Exit, Refusal};
use crate::output::calibration::{Calibration, Mistake};
use crate::output::{Progress, print, remark};
use crate::suite::{Prepared, Suite};

#[derive(clap::Args)]
pub struct Args {
    /// The suite that has the judge
    suite: PathBuf,
    /// A file in any dataset format, with the columns input, answer and label (right or wrong)
    labels: PathBuf,
    /// The judge's name, if the suite has several
    #[arg(long, value_name = "NAME")]
    evaluator: Option<String>,
    /// Also correct the judge's pass rate in this run: the start of its id, or `latest`
    #[arg(long, value_name = "RUN")]
    run: Option<String>,
    /// The labels' encoding, if not UTF-8
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
}

pub async fn execute(args: &Args, data: &DataDir) -> Result<Exit> {
    let mut suite = Suite::load(&args.suite)?;
    suite.asks_flows = false;
    let (index, evaluator) = judge(&suite.evaluators, args.evaluator.as_deref())?;
    let mut prepared = suite.prepare()?;
    if let Some(refusal) = prepared.missing_keys.pop() {
        return Err(refusal.into());
    }
    let LabelFile { labels, notes } = read(&args.labels, args.encoding.clone(), evaluator)?;
    notes.iter().for_each(|note| remark(note));
    let mut corrected = None;
    if let Some(name) = &args.run {
        let run = judged_alike(data.run(name).await?, &prepared)?;
        let place = calibration::place(&run, &suite.evaluators, index).context("that run's stage has no judge")?;
        corrected = Some((run, place));
    }

    let Plan { grader, models, timeout, concurrency, .. } = prepared.plan;
    let grader = Grader { evaluators: vec![evaluator.clone()], ..grader };
    let verdicts = stream::iter(&labels).map(|label| calibration::verdict(&grader, &label.judged, &models, timeout));
    let mut verdicts = verdicts.buffered(concurrency);
    let progress = Progress::new(evaluator.name(), labels.len() as u64);
    let mut agreement = Agreement::default();
    let mut mistakes = Vec::new();
    for label in &labels {
        let score = verdicts.next().await.unwrap_or_default();
        agreement.record(label.is_right, score.result, 1);
        progress.reach(agreement.total());
        mistakes.extend((score.result != Outcome::of(label.is_right)).then(|| Mistake::new(label, score)));
    }
    progress.clear();

    let mut result = Calibration::new(evaluator.name(), agreement, mistakes);
    if let Some((run, place)) = corrected {
        result.corrections = calibration::corrections(data.store().await?, &run, place, &agreement).await?;
    }
    print(&if args.json { serde_json::to_string_pretty(&result)? } else { result.to_string() });
    Ok(if agreement.errored > 0 { Exit::Undecided } else { Exit::Success })
}

fn judge<'a>(evaluators: &'a [Evaluator], wanted: Option<&str>) -> Result<(usize, &'a Evaluator)> {
    let mut judges: Vec<_> = evaluators.iter().enumerate().filter(|(_, it)| it.calls_a_model()).collect();
    let names: Vec<&str> = judges.iter().map(|(_, it)| it.name()).collect();
    judges.retain(|(_, it)| wanted.is_none_or(|wanted| it.name() == wanted));
    match (&judges[..], wanted) {
        ([only], _) => Ok(*only),
        ([], None) => bail!("the suite has no `judge`, `llm` or `similar` evaluator to measure; add one"),
        ([], Some(wanted)) => bail!(text::unknown("judge", wanted, &names)),
        (_, None) => bail!("the suite has the judges {}; name one with --evaluator", text::quoted_list(&names)),
        (_, Some(wanted)) => bail!("several judges are called `{wanted}`; give each a `name` of its own"),
    }
}

fn read(path: &Path, encoding: Option<String>, judge: &Evaluator) -> Result<LabelFile, Refusal> {
    let file = File::open(path).map_err(|error| Refusal::unreadable(path, &error))?;
    Format::of_file(&path.to_string_lossy())
        .and_then(|format| labels::read(file, format, Options { encoding, ..Options::default() }, judge))
        .map_err(|problem| Refusal::new(path, problem))
}

/// One judge's mistakes say nothing about another's.
fn judged_alike(run: Run, prepared: &Prepared) -> Result<Run> {
    ensure!(run.status == Status::Completed, "run {:.8} is unfinished; finish it with --resume", run.id);
    let changed = run.settings.fingerprint.changes(&prepared.settings.fingerprint);
    match changed.into_iter().find(|part| matches!(part, Part::Evaluators | Part::Judge)) {
        Some(part) => bail!("{part} changed since run {:.8}; `evalgate regrade` scores it with this suite's", run.id),
        None => Ok(run),
    }
}
