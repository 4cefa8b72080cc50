//! Which of the command line's runs are alive. The system releases a lock however its process ends.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use evalgate_core::report::Status;

use crate::{Purpose, Run};

/// Held while a run is executed.
pub struct RunLock {
    _file: File,
    path: PathBuf,
}

impl Drop for RunLock {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

impl Run {
    /// None if another process holds it.
    pub fn lock(&self, folder: &Path) -> io::Result<Option<RunLock>> {
        let path = self.lock_path(folder);
        let file = File::create(&path)?;
        let is_held = matches!(file.try_lock(), Err(TryLockError::WouldBlock));
        Ok((!is_held).then(|| RunLock { _file: file, path }))
    }

    /// A process that was killed could not record that its run had stopped.
    pub fn with_true_status(mut self, folder: &Path) -> Self {
        let is_held = || File::open(self.lock_path(folder)).is_ok_and(|file| file.try_lock_shared().is_err());
        if self.purpose == Purpose::Suite && self.status == Status::Running && !is_held() {
            self.status = Status::Interrupted;
        }
        self
    }

    fn lock_path(&self, folder: &Path) -> PathBuf {
        folder.join(format!("{}.lock", self.id))
    }
}
