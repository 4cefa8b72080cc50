//! `evalgate publish` and `evalgate rollback`

use anyhow::{Context, Result, bail};
use evalgate_core::text;
use evalgate_server::types::{ErrorCode, Publish, ReleaseKind, Released};
use serde_json::json;

use crate::exit::Exit;
use crate::output::{note, print};
use crate::remote::pushed::Pushed;
use crate::remote::{self, Refused, Remote, Target};

#[derive(clap::Args)]
pub struct PublishArgs {
    /// A suite that was pushed, or the name of a flow on the server
    suite: String,
    #[command(flatten)]
    target: Target,
    /// The revision of an application to make Live, such as a commit
    #[arg(long, value_name = "R")]
    revision: Option<String>,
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
    /// A revision, or the start of a version's sha (default: the one that was Live before)
    #[arg(long, value_name = "VERSION")]
    to: Option<String>,
    /// Print the version as JSON
    #[arg(long)]
    pub json: bool,
}

pub async fn publish(args: &PublishArgs) -> Result<Exit> {
    let (suite, name) = remote::subject(&args.suite, &args.target)?;
    let remote = Remote::new(&args.target)?;
    let flow = remote.flow(&name).await?;
    let status = remote.draft(&flow.id).await?;
    if let Some(suite) = &suite {
        Pushed::new(suite, &flow.name)?.refuse_unpushed(&remote, &flow, &status).await?;
    }
    let request = Publish {
        expected_draft_hash: status.draft.map(|draft| draft.hash),
        overwrite_live_changes: Some(args.overwrite_live_changes),
        overriding: None,
    };
    let published = match remote::revision_of(&flow, args.revision.as_deref())? {
        Some(revision) => remote.publish_revision(&flow.id, revision).await,
        None => remote.publish(&flow.id, &request).await,
    };
    let refused = match published {
        Ok(released) => return Ok(announce(&name, &released, args.json)),
        Err(error) => error.downcast::<Refused>()?,
    };
    let exit = match refused.code {
        // A job that runs on every merge must not fail when the flow is as it was.
        ErrorCode::NoDraft => Exit::Success,
        ErrorCode::GateBlocked => Exit::Failed,
        ErrorCode::LiveChanged => {
            bail!(
                "Live changed after this draft began. Look at what changed, then publish with --overwrite-live-changes."
            )
        }
        _ => bail!(refused.message),
    };
    note(&refused.message);
    if args.json {
        print(&format!("{:#}", json!({"version": null, "code": refused.code, "message": refused.message})));
    }
    Ok(exit)
}

pub async fn rollback(args: &RollbackArgs) -> Result<Exit> {
    let (_, name) = remote::subject(&args.suite, &args.target)?;
    let remote = Remote::new(&args.target)?;
    let id = remote.flow(&name).await?.id;
    let history = remote.versions(&id).await?;
    let shas = || history.versions.iter().map(|version| version.sha.as_str());
    let sha = match &args.to {
        // The version before a rollback is the one that it took back.
        None if history.versions.first().is_some_and(|latest| latest.kind == ReleaseKind::Rollback) => {
            bail!("`{name}` was last changed by a rollback, which another would undo; name a version with --to")
        }
        None => shas()
            .find(|sha| history.live_sha.as_deref() != Some(*sha))
            .with_context(|| format!("`{name}` has no earlier version"))?,
        Some(start) => {
            let mut found = shas().filter(|sha| match shas().any(|whole| whole == start) {
                true => sha == start,
                false => sha.starts_with(&start.to_lowercase()),
            });
            let first = found.next().filter(|first| found.all(|other| other == *first));
            let known = || text::quoted_list(&shas().take(10).map(text::short_hash).collect::<Vec<_>>());
            first.with_context(|| {
                format!("`{start}` is not the start of exactly one version; the latest are {}", known())
            })?
        }
    };
    Ok(announce(&name, &remote.roll_back(&id, sha).await?, args.json))
}

fn announce(name: &str, released: &Released, as_json: bool) -> Exit {
    let sha = text::short_hash(&released.version.sha);
    print(&if as_json { format!("{:#}", json!(released)) } else { format!("Version {sha} of {name} is Live.") });
    Exit::Success
}
