//! Encrypts every stored secret under a new key.

use std::fs;
use std::path::{Path, PathBuf};

use evalgate_store::{Credential, Schedule, Store, Timestamp};
use serde_json::{Value, json};

use super::operator;
use crate::services::audit;
use crate::services::audit::Action;
use crate::vault::{Vault, key_file};
use crate::{Config, Error, Result, node};

pub struct Rotated {
    pub secrets: usize,
    /// Where the old key now is, if it was in the data folder.
    pub old_key_file: Option<PathBuf>,
}

/// Without `new_key`, the key file in the data folder is replaced by a new one.
pub async fn rotate_key(config: &Config, store: &Store, new_key: Option<&str>) -> Result<Rotated> {
    if new_key.is_none() && config.secret_key.is_some() {
        return Err(Error::invalid("set EVALGATE_NEW_SECRET_KEY to the new key; try `openssl rand -hex 32`"));
    }
    // One that went on with the old key could open no secret.
    let _lock = (!store.is_shared()).then(|| node::keep_servers_out(config)).transpose()?;
    let tx = store.begin().await?;
    let now = Timestamp::now();
    let current = config.key_file();
    let old = Vault::open_in(config, &tx).await?;
    // The new key is on disk before anything depends on it.
    let next = current.with_added_extension("new");
    let new = Vault::new(&new_key.map_or_else(|| key_file(&next).map_err(unusable(&next)), |key| Ok(key.into()))?)?;
    tx.update(&new.check()?).await?;
    let mut secrets = 0;
    for workspace in tx.workspaces().await? {
        for mut credential in tx.every::<Credential>(&workspace.id).await? {
            let secret: Value = old.unseal(&credential.id, &credential.sealed)?;
            credential.sealed = new.seal(&tx, &credential.id, &secret).await?;
            tx.update(&credential).await?;
            secrets += 1;
        }
        for mut schedule in tx.every::<Schedule>(&workspace.id).await? {
            let Some(sealed) = &schedule.sealed else { continue };
            let secret: Value = old.unseal(&schedule.id, sealed)?;
            schedule.sealed = Some(new.seal(&tx, &schedule.id, &secret).await?);
            tx.update(&schedule).await?;
            secrets += 1;
        }
    }
    let who = operator(&tx, None).await?;
    audit::record(&tx, &who, now, Action::SecretKeyRotated, &who.workspace, json!({"secrets": secrets})).await?;
    let mut old_key_file = None;
    if config.secret_key.is_none() {
        // Earlier backups open only under it, so it is safe before anything can replace it.
        let kept = old_key_file.insert(current.with_added_extension(now.utc().format("%Y%m%dT%H%M%S%3f").to_string()));
        fs::copy(&current, kept).map_err(unusable(&current))?;
    }
    tx.commit().await?;
    match (new_key, &old_key_file) {
        (None, _) => fs::rename(&next, &current).map_err(unusable(&next))?,
        (Some(_), Some(_)) => fs::remove_file(&current).map_err(unusable(&current))?,
        (Some(_), None) => {}
    }
    Ok(Rotated { secrets, old_key_file })
}

fn unusable(path: &Path) -> impl Fn(std::io::Error) -> Error {
    move |cause| Error::internal(format!("{}: {cause}", path.display()))
}
