//! `evalgate publish` and `evalgate rollback`

use anyhow::{Context, Result, bail};
use evalgate_core::text;
use serde_json::{Value, json};

use crate::exit::Exit;
use crate::output::{note, print};
use crate::remote::pushed::Pushed;
use crate::remote::{self, Refused, Remote, Target, id_of};

#[derive(clap::Args)]
pub struct PublishArgs {
    /// A suite that was pushed, or the name of a flow on the server
    suite: String,
    #[command(flatten)]
    target: Target,
    /// Publish even though Live changed after the draft began
    #[arg(long)]
    overwrite_live_changes: bool,
    /// Print the new version as JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(clap::Args)]
pub struct RollbackArgs {
    /// A suite that was pushed, or the name of a flow on the server
    suite: String,
    #[command(flatten)]
    target: Target,
    /// The start of a version's sha (default: the one that was Live before)
    #[arg(long, value_name = "SHA")]
    to: Option<String>,
    /// Print the version as JSON
    #[arg(long)]
    pub json: bool,
}

pub async fn publish(args: &PublishArgs) -> Result<Exit> {
    let ((suite, name), remote) = (remote::subject(&args.suite, &args.target)?, Remote::new(&args.target)?);
    let flow = remote.flow(&name).await?;
    let path = format!("/flow-drafts/{}", id_of(&flow));
    let status: Value = remote.get(&path).await?;
    if let Some(suite) = &suite {
        Pushed::of(suite, &flow).refuse_unpushed(&remote, &flow, &status).await?;
    }
    let request =
        json!({"expectedDraftHash": status["draft"]["hash"], "overwriteLiveChanges": args.overwrite_live_changes});
    let refused = match remote.post(&format!("{path}/publish"), request).await {
        Ok(released) => return Ok(announce(&name, &released, args.json)),
        Err(error) => error.downcast::<Refused>()?,
    };
    let exit = match refused.code.as_str() {
        // A job that runs on every merge must not fail when the flow is as it was.
        "NO_DRAFT" => Exit::Success,
        "GATE_BLOCKED" => Exit::Failed,
        _ => bail!(refused.message.replace("`overwriteLiveChanges`", "--overwrite-live-changes")),
    };
    note(&refused.message);
    if args.json {
        print(&format!("{:#}", json!({"version": null, "code": refused.code, "message": refused.message})));
    }
    Ok(exit)
}

pub async fn rollback(args: &RollbackArgs) -> Result<Exit> {
    let ((_, name), remote) = (remote::subject(&args.suite, &args.target)?, Remote::new(&args.target)?);
    let id = id_of(&remote.flow(&name).await?).to_owned();
    let history: Value = remote.get(&format!("/flow-versions/{id}")).await?;
    let shas = || history["versions"].as_array().into_iter().flatten().filter_map(|version| version["sha"].as_str());
    let sha = match &args.to {
        // The version before a rollback is the one that it took back.
        None if history["versions"][0]["kind"] == "rollback" => {
            bail!("`{name}` was last changed by a rollback, which another would undo; name a version with --to")
        }
        None => {
            shas().find(|sha| history["liveSha"] != *sha).with_context(|| format!("`{name}` has no earlier version"))?
        }
        Some(start) => {
            let mut found = shas().filter(|sha| sha.starts_with(&start.to_lowercase()));
            let first = found.next().filter(|first| found.all(|other| other == *first));
            let known = || text::quoted_list(&shas().take(10).map(short).collect::<Vec<_>>());
            first.with_context(|| {
                format!("`{start}` is not the start of exactly one version; the latest are {}", known())
            })?
        }
    };
    Ok(announce(&name, &remote.post(&format!("/flow-drafts/{id}/rollback"), json!({"sha": sha})).await?, args.json))
}

fn announce(name: &str, released: &Value, as_json: bool) -> Exit {
    let sha = short(released["version"]["sha"].as_str().unwrap_or_default());
    print(&if as_json { format!("{released:#}") } else { format!("Version {sha} of {name} is Live.") });
    Exit::Success
}

fn short(sha: &str) -> &str {
    sha.get(..8).unwrap_or(sha)
}
