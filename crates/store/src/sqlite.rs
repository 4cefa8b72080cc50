//! Opens a store in a folder.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sea_orm::sqlx::sqlite::{SqliteJournalMode, SqliteSynchronous};
use sea_orm::{ConnectOptions, ConnectionTrait, Database, DatabaseConnection};
use tempfile::TempDir;

use crate::database::PATIENCE;
use crate::pools::{Link, Pools};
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
        let writer = connect(&path, 1, Access::Write).await?;
        let readers = connect(&path, 4, Access::Write).await?;
        let store = Self::new(Link::without_deadline(Pools { beside: writer.clone(), writer, readers }));
        migrations::apply(&store, older).await?;
        Ok(store)
    }

    /// For a command that changes nothing, so that it also works in a folder that cannot be written.
    pub async fn open_to_read(folder: &Path, older: Older) -> Result<Self> {
        let path = Self::file_in(folder);
        match Self::open_with(folder, older).await {
            Err(Error::Folder { .. }) if path.exists() => {}
            opened => return opened,
        }
        // SQLite can read a log only through a file that it shares with the writer. With no log there is no writer.
        let access = if folder.join("evalgate.db-wal").exists() { Access::Read } else { Access::ReadAtRest };
        let readers = connect(&path, 4, access).await?;
        let store =
            Self::new(Link::without_deadline(Pools { writer: readers.clone(), beside: readers.clone(), readers }));
        match (migrations::is_current(&store.read()).await?, older) {
            (true, _) => Ok(store),
            (false, Older::Refuse) => Err(Error::Older),
            (false, Older::Migrate) => store.upgraded_copy().await,
        }
    }

    async fn upgraded_copy(self) -> Result<Self> {
        let scratch = TempDir::new().map_err(|cause| Error::Folder { path: std::env::temp_dir(), cause })?;
        let file = Self::file_in(scratch.path());
        self.read().query("VACUUM INTO $1", [file.to_string_lossy().as_ref().into()]).await?;
        let mut copy = Self::open(scratch.path()).await?;
        copy.scratch = Some(Arc::new(scratch));
        Ok(copy)
    }

    /// Like `open`, but another program's database is refused, where it would pass for an empty store.
    pub async fn open_backup(folder: &Path) -> Result<Self> {
        let file = connect(&Self::file_in(folder), 1, Access::Write).await?;
        file.execute_unprepared("SELECT default_judge FROM workspaces").await?;
        file.close().await?;
        Self::open(folder).await
    }

    /// Moves all that is in the write-ahead log into the database's own file.
    pub async fn checkpoint(&self) -> Result<()> {
        Ok(self.link.pools().writer.execute_unprepared("PRAGMA wal_checkpoint(TRUNCATE)").await.map(drop)?)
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

#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    Write,
    Read,
    ReadAtRest,
}

async fn connect(path: &Path, connections: u32, access: Access) -> Result<DatabaseConnection> {
    let path = path.to_owned();
    // The file is named apart from the URL, in which a `?` or `%` of its path would mean something else.
    let mut options = ConnectOptions::new("sqlite://unnamed");
    options.max_connections(connections).acquire_timeout(PATIENCE).test_before_acquire(false);
    options.connect_lazy(true).sqlx_logging(false).map_sqlx_sqlite_opts(move |sqlite| {
        // With room for a whole page of rows, SQLite's thread never has to wait for their reader.
        let sqlite = sqlite.filename(&path).busy_timeout(PATIENCE).row_buffer_size(2048);
        if access != Access::Write {
            return sqlite.read_only(true).immutable(access == Access::ReadAtRest);
        }
        sqlite.create_if_missing(true).journal_mode(SqliteJournalMode::Wal).synchronous(SqliteSynchronous::Full)
    });
    Ok(Database::connect(options).await?)
}
