//! `evalgate compare`

use std::path::Path;

use anyhow::{Result, anyhow, bail};
use evalgate_core::text;
use evalgate_engine::comparison::{self, Results};

use crate::data::DataDir;
use crate::output::{print, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// The earlier run: the start of its id, or a JSON report. Add :VARIANT if it has several
    a: String,
    /// The later run, named the same way. `latest` is the newest
    b: String,
    /// Print the comparison as JSON
    #[arg(long)]
    pub json: bool,
}

pub async fn execute(args: &Args, data: &DataDir) -> Result<()> {
    let a = side(&args.a, data).await?;
    let b = side(&args.b, data).await?;
    let comparison = comparison::compare((&a.0, a.1), (&b.0, b.1)).await?;
    if args.json {
        print(&serde_json::to_string_pretty(&comparison)?);
    } else {
        let [a, b] =
            [&comparison.a, &comparison.b].map(|side| format!("{} ({})", side.variant, terminal::short_id(&side.run)));
        print(&terminal::comparison(&format!("B, {b}, against A, {a}"), &comparison, 10));
    }
    Ok(())
}

async fn side(written: &str, data: &DataDir) -> Result<(Results, usize)> {
    let split = written.rsplit_once(':').filter(|_| !Path::new(written).is_file());
    let results = data.results(split.map_or(written, |(run, _)| run)).await?;
    let names = results.variant_names();
    let index = match split {
        Some((_, variant)) => names
            .iter()
            .position(|name| *name == variant)
            .ok_or_else(|| anyhow!(text::unknown("variant", variant, &names)))?,
        None if names.len() == 1 => 0,
        None => bail!("`{written}` has the variants {}; name one, as in {written}:VARIANT", text::quoted_list(&names)),
    };
    Ok((results, index))
}
