//! `evalgate show`

use anyhow::{Context, Result};
use evalgate_engine::totals;

use crate::data::DataDir;
use crate::output::{Outputs, print, remark, terminal};
use crate::suite::Suite;

#[derive(clap::Args)]
pub struct Args {
    /// The start of a run's id, or `latest`
    run: String,
    /// Show one case whole, with its scores and steps
    #[arg(long, value_name = "ID", conflicts_with = "Outputs")]
    case: Option<String>,
    #[command(flatten)]
    pub outputs: Outputs,
}

pub async fn execute(args: Args, data: &DataDir) -> Result<()> {
    let run = data.run(&args.run).await?;
    let store = data.store().await?;
    let summary = totals::summary(store, &run).await?;
    let Some(id) = &args.case else {
        if args.outputs.writes_files() {
            let path = run.settings.suite_path.as_ref().map_or(run.series.clone().into(), |path| data.path.join(path));
            args.outputs.check(Suite::load(&path).and_then(|suite| suite.inputs()).ok().as_deref(), data)?;
        }
        summary.notes.iter().for_each(|note| remark(note));
        return args.outputs.write(&(store, &run), &summary).await;
    };
    let missing = || format!("run {} has no case `{id}`", run.id);
    let position = store.read().positions_of(&run, &[id]).await?.pop().with_context(missing)?;
    print(&terminal::whole_case(&summary, &store.read().result(&run, position).await?.with_context(missing)?));
    Ok(())
}
