//! `evalgate admin`

use std::path::PathBuf;

use anyhow::{Result, bail};
use evalgate_core::text::count;
use evalgate_server::Config;
use evalgate_server::admin::{self, NewUser, Rotated};
use evalgate_store::{Older, Store};

use super::backup;
use super::database::Database;
use crate::data::DataDir;
use crate::output::{note, print};
use crate::setting;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub database: Database,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Make an API key, and print only that
    AddKey {
        /// A name for the key, such as ci
        #[arg(long)]
        name: String,
        /// What the key may do, such as traces:create,datasets:view (default: all)
        #[arg(long, value_delimiter = ',', value_name = "PERMISSIONS")]
        permissions: Option<Vec<String>>,
        /// The workspace's name. It is created if it is missing (default: the first one)
        #[arg(long)]
        workspace: Option<String>,
    },
    /// Add someone to a workspace. A new account's password is EVALGATE_PASSWORD, or is made and printed
    AddUser {
        /// The address that they sign in with
        #[arg(long)]
        email: String,
        /// Their name
        #[arg(long)]
        name: Option<String>,
        /// Member, Editor, Admin, or another role of the workspace
        #[arg(long, default_value = "Member")]
        role: String,
        /// The workspace's name. It is created if it is missing (default: the first one)
        #[arg(long)]
        workspace: Option<String>,
        /// Make them the owner, if there is none yet
        #[arg(long, conflicts_with_all = ["role", "workspace"])]
        owner: bool,
    },
    /// Set someone's password to EVALGATE_PASSWORD, or make one and print it, and sign them out
    ResetPassword {
        /// The address that they sign in with
        #[arg(long)]
        email: String,
    },
    /// Write the whole store to a file, as it is at one moment. Servers may be running
    Backup {
        /// The backup's file
        file: PathBuf,
        /// Only this workspace, its members and the owner
        #[arg(long)]
        workspace: Option<String>,
    },
    /// Fill a new store, on SQLite or PostgreSQL, from a backup
    Restore {
        /// The backup's file
        file: PathBuf,
    },
    /// Encrypt the secrets under EVALGATE_NEW_SECRET_KEY, or under a new key file. Stop the servers first
    RotateKey,
}

impl Args {
    pub fn is_backup(&self) -> bool {
        matches!(self.command, Command::Backup { .. })
    }
}

pub async fn execute(Args { database, command }: Args, data: &DataDir) -> Result<()> {
    let needs_data = matches!(command, Command::Backup { .. } | Command::RotateKey);
    if needs_data && database.postgres_url().is_none() && !Store::exists(&data.path) {
        bail!("there is no store in {}; give the server's --data-dir or --database-url", data.path.display());
    }
    // A backup is the way back from an upgrade, so making one must not upgrade.
    let older = if matches!(command, Command::Backup { .. }) { Older::Refuse } else { Older::Migrate };
    let (config, store) = &database.open(data, older).await?;
    let given = setting("EVALGATE_PASSWORD");
    let password = &given.clone().unwrap_or_else(admin::new_password);
    let is_set = match command {
        Command::AddKey { name, permissions, workspace } => {
            print(&admin::add_key(store, &name, permissions.as_deref(), workspace.as_deref()).await?);
            return Ok(());
        }
        Command::AddUser { email, name, role, workspace, owner } => {
            let name = name.as_deref();
            let workspace = workspace.as_deref();
            admin::add_user(store, NewUser { email: &email, name, password, is_owner: owner, role: &role, workspace })
                .await?
        }
        Command::Backup { file, workspace } => return backup::write(store, &file, workspace.as_deref()).await,
        Command::Restore { file } => return backup::restore(&file, store).await,
        Command::RotateKey => return rotate_key(config, store).await,
        Command::ResetPassword { email } => admin::reset_password(store, &email, password).await.map(|()| true)?,
    };
    match (is_set, given) {
        (false, _) => note("Done. They had an account already, and keep their password."),
        (true, Some(_)) => note("Done."),
        (true, None) => {
            note("Done. Their password is:");
            print(password);
        }
    }
    Ok(())
}

async fn rotate_key(config: &Config, store: &Store) -> Result<()> {
    let new_key = setting("EVALGATE_NEW_SECRET_KEY");
    let Rotated { secrets, old_key_file } = admin::rotate_key(config, store, new_key.as_deref()).await?;
    let next = if new_key.is_some() { "with it as EVALGATE_SECRET_KEY" } else { "with the new secret.key" };
    note(&format!(
        "Encrypted {} under the new key. Start every server and worker {next}.",
        count(secrets as u64, "secret")
    ));
    if let Some(path) = old_key_file {
        note(&format!("The old key is now {}. Earlier backups need it.", path.display()));
    }
    Ok(())
}
