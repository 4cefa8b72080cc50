//! Which store `serve`, `worker` and `admin` work on.

use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use evalgate_server::Config;
use evalgate_store::{Older, Store};

use crate::data::DataDir;
use crate::setting;

#[derive(clap::Args)]
pub struct Database {
    /// postgres://USER:PASSWORD@HOST/NAME, or sqlite://FOLDER (default: SQLite in --data-dir)
    #[arg(long, global = true, env = "EVALGATE_DATABASE_URL", hide_env_values = true, value_name = "URL")]
    database_url: Option<String>,
}

impl Database {
    pub fn postgres_url(&self) -> Option<&str> {
        self.url().filter(|url| url.starts_with("postgres://") || url.starts_with("postgresql://"))
    }

    /// The folder that takes the place of `--data-dir`.
    pub fn folder(&self) -> Result<Option<PathBuf>> {
        let Some(url) = self.url().filter(|_| self.postgres_url().is_none()) else { return Ok(None) };
        match url.strip_prefix("sqlite://").map(PathBuf::from) {
            Some(folder) if !folder.is_file() => Ok(Some(folder)),
            // The URL stays out of the message, as it may hold a password.
            _ => bail!("--database-url takes postgres://USER:PASSWORD@HOST/NAME, or sqlite://FOLDER"),
        }
    }

    pub async fn open(&self, data: &DataDir, older: Older) -> Result<(Config, Store)> {
        let config = Config::new(data.path.clone(), setting).map_err(|message| anyhow!(message))?;
        let store = match self.postgres_url() {
            Some(url) => Store::connect(url, config.takeover, older).await?,
            None => data.store_with(older).await?.clone(),
        };
        Ok((config, store))
    }

    fn url(&self) -> Option<&str> {
        self.database_url.as_deref().map(str::trim).filter(|url| !url.is_empty())
    }
}
