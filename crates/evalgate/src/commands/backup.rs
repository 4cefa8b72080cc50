//! `evalgate admin backup` and `restore`. A backup is a SQLite store in one file, so migrations keep old ones readable.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail};
use evalgate_server::admin::find_workspace;
use evalgate_store::{Census, Store};
use tempfile::{TempDir, TempPath};

use crate::exit::Refusal;
use crate::output::note;

pub async fn write(store: &Store, file: &Path, workspace: Option<&str>) -> Result<()> {
    if file.exists() {
        bail!("{} exists already; give another name", file.display());
    }
    let mut kept = None;
    if let Some(name) = workspace {
        kept = Some(
            find_workspace(&store.read(), name).await?.with_context(|| format!("there is no workspace `{name}`"))?,
        );
    }
    // Beside the file, so that it takes its name in one step, and only once it is whole.
    let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let scratch = TempDir::new_in(folder).with_context(|| format!("{} cannot be written", folder.display()))?;
    // Made first, so that only its owner can read it.
    tempfile::NamedTempFile::new_in(scratch.path())?.persist(Store::file_in(scratch.path()))?;
    let copy = Store::open(scratch.path()).await?;
    store.copy_to(&copy).await?;
    if let Some(kept) = &kept {
        for shared in copy.read().usable_credentials(&kept.id).await?.iter().filter(|it| it.workspace_id != kept.id) {
            note(&format!(
                "The connection `{}` is another workspace's, and is left out. Add it again after a restore.",
                shared.name
            ));
        }
        copy.keep_only(kept).await?;
    }
    let census = copy.read().census().await?;
    copy.checkpoint().await?;
    copy.close().await?;
    TempPath::try_from_path(Store::file_in(scratch.path()))?.persist_noclobber(file)?;
    note(&format!("Wrote {} rows to {}. Keep the secret key too: it is not in there.", rows(&census), file.display()));
    Ok(())
}

pub async fn restore(file: &Path, store: &Store) -> Result<()> {
    let mut start = Vec::new();
    File::open(file)
        .and_then(|file| file.take(16).read_to_end(&mut start))
        .map_err(|cause| Refusal::unreadable(file, &cause))?;
    if start != b"SQLite format 3\0" {
        bail!("{} is not a backup; make one with `evalgate admin backup`", file.display());
    }
    // Opening migrates, and the backup must stay as it is.
    let scratch = TempDir::new()?;
    std::io::copy(&mut File::open(file)?, &mut File::create(Store::file_in(scratch.path()))?)
        .context("there is no room for a working copy; set TMPDIR")?;
    let backup =
        Store::open_backup(scratch.path()).await.with_context(|| format!("{} cannot be opened", file.display()))?;
    let census = backup.copy_to(store).await?;
    backup.close().await?;
    note(&format!(
        "Restored {} rows. Start the server with the secret key that they were stored under.",
        rows(&census)
    ));
    Ok(())
}

fn rows(census: &Census) -> u64 {
    census.iter().map(|(_, rows)| rows).sum()
}
