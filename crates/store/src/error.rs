//! Faults of the store. None of them is a caller's mistake: a record that is not there is `None`.

use std::path::PathBuf;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the data folder {} cannot be used ({cause}); choose another with --data-dir", path.display())]
    Folder { path: PathBuf, cause: std::io::Error },
    #[error("this data was written by a newer Evalgate, and was left untouched; upgrade Evalgate to open it")]
    Newer,
    #[error("the database failed: {0}")]
    Database(sea_orm::DbErr),
    #[error("a stored record cannot be read: {0}")]
    Record(serde_json::Error),
}

// Written by hand: `#[from]` would make the cause a source too, and it would be printed twice.
impl From<sea_orm::DbErr> for Error {
    fn from(cause: sea_orm::DbErr) -> Self {
        Self::Database(cause)
    }
}

impl From<serde_json::Error> for Error {
    fn from(cause: serde_json::Error) -> Self {
        Self::Record(cause)
    }
}
