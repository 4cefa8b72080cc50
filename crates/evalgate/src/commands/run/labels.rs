//! A run's labels: those that were given, and the commit and the branch that are tested.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::setting;

const LONGEST_KEY: usize = 64;
const LONGEST_VALUE: usize = 256;
/// These are the variables of GitHub Actions, GitLab, CircleCI, Buildkite and Jenkins.
const COMMIT_VARIABLES: &[&str] = &["GITHUB_SHA", "CI_COMMIT_SHA", "CIRCLE_SHA1", "BUILDKITE_COMMIT", "GIT_COMMIT"];
const BRANCH_VARIABLES: &[&str] =
    &["GITHUB_HEAD_REF", "GITHUB_REF_NAME", "CI_COMMIT_REF_NAME", "CIRCLE_BRANCH", "BUILDKITE_BRANCH", "BRANCH_NAME"];

pub fn parse(written: &str) -> Result<(String, String), String> {
    let (key, value) = written.split_once('=').ok_or("write it as KEY=VALUE, such as prompt=v2")?;
    let key = key.trim();
    if !(1..=LONGEST_KEY).contains(&key.chars().count()) || value.chars().count() > LONGEST_VALUE {
        return Err(format!("a key has 1 to {LONGEST_KEY} characters, and a value at most {LONGEST_VALUE}"));
    }
    Ok((key.to_owned(), value.trim().to_owned()))
}

/// Git comes before CI, as a job may check out another commit than the one that started it. A label that is given
/// with no value is taken away.
pub fn find(folder: &Path, given: &[(String, String)]) -> BTreeMap<String, String> {
    let of_git = head(folder).unwrap_or_default();
    let mut lines = of_git.lines().map(str::to_owned);
    let of_ci = |variables: &[&str]| variables.iter().find_map(|name| setting(name));
    let commit = lines.next().or_else(|| of_ci(COMMIT_VARIABLES));
    let branch = lines.next().filter(|name| name != "HEAD").or_else(|| of_ci(BRANCH_VARIABLES));
    let found =
        [("commit", commit), ("branch", branch)].map(|(key, value)| (key.to_owned(), value.unwrap_or_default()));
    let mut labels: BTreeMap<String, String> = found.into_iter().chain(given.iter().cloned()).collect();
    labels.retain(|_, value| !value.is_empty());
    labels
}

/// The commit and the branch, each on a line. A detached head has the name `HEAD`.
fn head(folder: &Path) -> Option<String> {
    folder.ancestors().find(|folder| folder.join(".git").exists())?;
    let mut git = Command::new("git");
    git.args(["rev-parse", "HEAD", "--abbrev-ref", "HEAD"]).current_dir(folder).stdin(Stdio::null());
    String::from_utf8(git.output().ok().filter(|output| output.status.success())?.stdout).ok()
}
