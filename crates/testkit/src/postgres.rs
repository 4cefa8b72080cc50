//! A database of a test's own, on the PostgreSQL server that `EVALGATE_TEST_POSTGRES` names.

use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};

/// It is dropped with this.
pub struct Postgres {
    pub url: String,
    server: String,
    name: String,
}

impl Postgres {
    /// None unless the variable is set, to something like `postgres://USER@HOST:PORT`.
    pub fn if_configured() -> Option<Self> {
        static MADE: AtomicU32 = AtomicU32::new(0);
        let server = std::env::var("EVALGATE_TEST_POSTGRES").ok()?;
        let name = format!("evalgate_test_{}_{}", std::process::id(), MADE.fetch_add(1, Ordering::SeqCst));
        psql(&format!("{server}/postgres"), &format!("CREATE DATABASE {name}"));
        Some(Self { url: format!("{server}/{name}"), server, name })
    }

    /// Returns the rows, a line for each.
    pub fn sql(&self, sql: &str) -> String {
        psql(&self.url, sql)
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        psql(&format!("{}/postgres", self.server), &format!("DROP DATABASE {} WITH (FORCE)", self.name));
    }
}

fn psql(url: &str, sql: &str) -> String {
    let output = Command::new("psql").args(["-XAtq", "-d", url, "-c", sql]).output().unwrap();
    assert!(output.status.success() || std::thread::panicking(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}
