//! `evalgate admin`

use anyhow::Result;
use evalgate_server::admin::{self, NewUser};

use crate::data::DataDir;
use crate::output::{note, print};
use crate::setting;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make an API key, and print only that
    AddKey {
        #[arg(long)]
        name: String,
        /// With commas between (default: all)
        #[arg(long, value_delimiter = ',', value_name = "KEYS")]
        permissions: Option<Vec<String>>,
        /// It is created if it is missing (default: the first one)
        #[arg(long)]
        workspace: Option<String>,
    },
    /// Add someone to a workspace. A new account's password is EVALGATE_PASSWORD, or is made and printed
    AddUser {
        #[arg(long)]
        email: String,
        #[arg(long)]
        name: Option<String>,
        #[arg(long, default_value = "Member")]
        role: String,
        /// It is created if it is missing (default: the first one)
        #[arg(long)]
        workspace: Option<String>,
        /// Make them the owner, if there is none yet
        #[arg(long, conflicts_with_all = ["role", "workspace"])]
        owner: bool,
    },
    /// Set someone's password to EVALGATE_PASSWORD, or make one and print it, and sign them out
    ResetPassword {
        #[arg(long)]
        email: String,
    },
}

pub async fn execute(command: Command, data: &DataDir) -> Result<()> {
    let (store, given) = (data.store().await?, setting("EVALGATE_PASSWORD"));
    let password = &given.clone().unwrap_or_else(admin::new_password);
    let is_set = match command {
        Command::AddKey { name, permissions, workspace } => {
            print(&admin::add_key(store, &name, permissions.as_deref(), workspace.as_deref()).await?);
            return Ok(());
        }
        Command::AddUser { email, name, role, workspace, owner } => {
            let (name, workspace) = (name.as_deref(), workspace.as_deref());
            admin::add_user(store, NewUser { email: &email, name, password, is_owner: owner, role: &role, workspace })
                .await?
        }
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
