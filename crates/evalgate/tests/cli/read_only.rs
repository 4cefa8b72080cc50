//! The commands that only read work in a data folder that cannot be written.
#![cfg(unix)]

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;

use crate::project::*;

const NOBODY: u32 = 65_534;

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

/// Runs each command on a data folder that it cannot write, and expects it to succeed.
fn succeed_without_writing(project: &Project, commands: &[&str]) {
    let data = project.path(".evalgate");
    // The build's folder may be closed to the user who runs the commands.
    let binary = project.path("evalgate");
    fs::hard_link(env!("CARGO_BIN_EXE_evalgate"), &binary)
        .or_else(|_| fs::copy(env!("CARGO_BIN_EXE_evalgate"), &binary).map(drop))
        .unwrap();
    fs::read_dir(&data).unwrap().for_each(|entry| set_mode(&entry.unwrap().path(), 0o444));
    set_mode(&data, 0o555);
    set_mode(&project.path(""), 0o777);
    let ignores_modes = fs::write(data.join("probe"), "").is_ok();
    for arguments in commands {
        let mut command = project.program(binary.to_str().unwrap());
        if ignores_modes {
            command.uid(NOBODY);
        }
        let output = command.args(arguments.split(' ')).output().unwrap();
        assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
    }
    set_mode(&data, 0o755);
}

#[test]
fn runs_are_listed_shown_compared_and_backed_up() {
    let project =
        Project::new(&["flow: {steps: [reply: {text: a}]}", FROM_FILE, CONTAINS]).with_cases("input,expected\nq,a\n");
    project.evalgate("run suite.yaml").exits(0);
    succeed_without_writing(&project, &["runs", "show latest", "compare latest latest", "admin backup copy.db"]);
    project.evalgate("--data-dir restored admin restore copy.db").exits(0);
    project.evalgate("--data-dir restored show latest").exits(0).says("1/1 passed");
}

#[test]
fn a_store_of_an_earlier_release_is_read_and_left_as_it_is() {
    let project = Project::empty();
    let (kept, store) =
        (repository().join("crates/evalgate/tests/stores/0.1.0.db"), project.path(".evalgate/evalgate.db"));
    fs::create_dir(project.path(".evalgate")).unwrap();
    fs::copy(&kept, &store).unwrap();
    succeed_without_writing(&project, &["runs", "show latest"]);
    assert!(fs::read(store).unwrap() == fs::read(kept).unwrap());
}
