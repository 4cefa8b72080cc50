//! Opens a store in a folder.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use sea_orm::sqlx::sqlite::{SqliteJournalMode, SqliteSynchronous};
use sea_orm::{ConnectOptions, ConnectionTrait, Database, DatabaseConnection};

use crate::database::PATIENCE;
use crate::{Error, Older, Result, Store, migrations};

impl Store {
    pub fn file_in(folder: &Path) -> PathBuf {
        folder.join("evalgate.db")
    }

    pub fn exists(folder: &Path) -> bool {
        Self::file_in(folder).exists()
    }

    /// Creates the folder and the database if need be, and brings the schema up to date.
    pub async fn open(folder: &Path) -> Result<Self> {
        Self::open_with(folder, Older::Migrate).await
    }

    pub async fn open_with(folder: &Path, older: Older) -> Result<Self> {
        let unusable = |cause| Error::Folder { path: folder.to_owned(), cause };
        make_folder(folder).map_err(unusable)?;
        // Two processes may start at once, and a new file's switch to WAL does not wait for the other's.
        let lock = File::create(folder.join("migration.lock")).map_err(unusable)?;
        let locking = tokio::task::spawn_blocking(move || lock.lock().map(|()| lock));
        let _lock = locking.await.map_err(std::io::Error::other).flatten().map_err(unusable)?;
        let path = Self::file_in(folder);
        create_private(&path).map_err(unusable)?;
        let writer = connect(&path, 1).await?;
        let store =
            Self { beside: writer.clone(), writer, readers: connect(&path, 4).await?, changes: Default::default() };
        migrations::apply(&store, older).await?;
        Ok(store)
    }

    /// Like `open`, but another program's database is refused, where it would pass for an empty store.
    pub async fn open_backup(folder: &Path) -> Result<Self> {
        let file = connect(&Self::file_in(folder), 1).await?;
        file.execute_unprepared("SELECT default_judge FROM workspaces").await?;
        file.close().await?;
        Self::open(folder).await
    }

    /// Moves all that is in the write-ahead log into the database's own file.
    pub async fn checkpoint(&self) -> Result<()> {
        Ok(self.writer.execute_unprepared("PRAGMA wal_checkpoint(TRUNCATE)").await.map(drop)?)
    }
}

/// Makes a data folder, which git ignores.
pub fn make_folder(folder: &Path) -> std::io::Result<()> {
    if !folder.exists() {
        fs::create_dir_all(folder)?;
        fs::write(folder.join(".gitignore"), "*\n")?;
    }
    Ok(())
}

/// Only its owner may read a new database. SQLite gives its other files the same mode.
fn create_private(path: &Path) -> std::io::Result<()> {
    // Closing a database that this process has open elsewhere would release SQLite's locks on it.
    if path.exists() {
        return Ok(());
    }
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.append(true).create(true).open(path).map(drop)
}

async fn connect(path: &Path, connections: u32) -> Result<DatabaseConnection> {
    let path = path.to_owned();
    // The file is named apart from the URL, in which a `?` or `%` of its path would mean something else.
    let mut options = ConnectOptions::new("sqlite://unnamed");
    options.max_connections(connections).acquire_timeout(PATIENCE).test_before_acquire(false);
    options.connect_lazy(true).sqlx_logging(false).map_sqlx_sqlite_opts(move |sqlite| {
        let sqlite = sqlite.filename(&path).create_if_missing(true).busy_timeout(PATIENCE);
        sqlite.journal_mode(SqliteJournalMode::Wal).synchronous(SqliteSynchronous::Full)
    });
    Ok(Database::connect(options).await?)
}
