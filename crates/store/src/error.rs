//! Faults of the store. None of them is a caller's mistake: a record that is not there is `None`.

use std::path::PathBuf;

use sea_orm::{DbErr, RuntimeErr};
use sqlx::sqlite::SqliteError;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the data folder {} cannot be used ({cause}); choose another with --data-dir", path.display())]
    Folder { path: PathBuf, cause: std::io::Error },
    #[error("this data was written by a newer Evalgate, and was left untouched; upgrade Evalgate to open it")]
    Newer,
    #[error(
        "this store is empty or from an earlier Evalgate, and was left untouched; back it up with the version that wrote it"
    )]
    Older,
    #[error("this store holds data already, and was left untouched; restore into a new folder or database")]
    Occupied,
    #[error("PostgreSQL cannot be used ({0}); check --database-url")]
    Unreachable(String),
    #[error("the dataset was replaced or deleted while it was read")]
    Superseded,
    #[error("the job queue failed: {0}")]
    Jobs(String),
    #[error("the database failed: {0}")]
    Database(DbErr),
    #[error("a stored record cannot be read: {0}")]
    Record(serde_json::Error),
}

impl Error {
    /// Whether the same thing may work later: the database is restarting, out of reach, or out of space.
    pub fn is_transient(&self) -> bool {
        let Self::Database(error) = self else { return false };
        let (DbErr::Conn(cause) | DbErr::Exec(cause) | DbErr::Query(cause)) = error else {
            return matches!(error, DbErr::ConnectionAcquire(_));
        };
        let RuntimeErr::SqlxError(cause) = cause else { return false };
        let sqlx::Error::Database(refusal) = &**cause else {
            return matches!(**cause, sqlx::Error::Io(_) | sqlx::Error::PoolTimedOut | sqlx::Error::Protocol(_));
        };
        let code = refusal.code().unwrap_or_default();
        match refusal.try_downcast_ref::<SqliteError>() {
            // BUSY, IOERR and FULL, whose extended codes differ only above the lowest byte.
            Some(_) => code.parse().is_ok_and(|code: u32| matches!(code & 0xff, 5 | 10 | 13)),
            // The classes of connections, transactions that were cut off, resources, locks, shutdowns and disks.
            None => ["08", "25", "40", "53", "55P03", "57", "58"].iter().any(|class| code.starts_with(class)),
        }
    }
}

// Written by hand: `#[from]` would make the cause a source too, and it would be printed twice.
impl From<DbErr> for Error {
    fn from(cause: DbErr) -> Self {
        Self::Database(cause)
    }
}

impl From<serde_json::Error> for Error {
    fn from(cause: serde_json::Error) -> Self {
        Self::Record(cause)
    }
}
