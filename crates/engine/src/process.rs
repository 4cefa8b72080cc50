//! Runs a local program for a step, a tool or an evaluator.

use std::io::Write;
use std::path::Path;
use std::process::Stdio;

use evalgate_core::flow::CommandLine;
use evalgate_core::template::Scope;
use evalgate_core::{limits, text};
use evalgate_models::Clock;
use tempfile::TempPath;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

use crate::Fault;

/// Systems refuse to start a program whose environment is much larger.
const LARGEST_VARIABLE: usize = 30_000;

/// Returns its standard output, less the final line end. Without a `folder`, commands are not allowed.
pub(crate) async fn run(
    line: &CommandLine,
    scope: &Scope,
    folder: Option<&Path>,
    input: &str,
    clock: &Clock,
) -> Result<String, Fault> {
    run_with(line, scope, folder, (input, &[]), clock).await
}

/// Like `run`, with further variables in the program's environment.
pub(crate) async fn run_with(
    line: &CommandLine,
    scope: &Scope,
    folder: Option<&Path>,
    (input, variables): (&str, &[(&str, String)]),
    clock: &Clock,
) -> Result<String, Fault> {
    let words = line.render(scope)?;
    let program = words.first().map_or("", String::as_str);
    let mut command = command(&words, folder)?;
    command.envs(variables.iter().cloned());
    let case = scope.case();
    let _files = [
        pass_on(&mut command, "EVALGATE_VARS", &serde_json::json!(case.vars))?,
        pass_on(&mut command, "EVALGATE_HISTORY", &serde_json::json!(case.history))?,
        pass_on(&mut command, "EVALGATE_TOOL_MOCKS", &serde_json::json!(case.tool_mocks))?,
    ];
    let (mut child, mut group) = start(command, program)?;

    let stdin = child.stdin.take();
    let stdout = child.stdout.take();
    let stderr = child.stderr.take();
    let feed = async {
        if let Some(mut stdin) = stdin {
            // A program may exit without reading its input.
            let _ = stdin.write_all(input.as_bytes()).await;
        }
        Ok(())
    };
    let finish = async { child.wait().await.map_err(|error| error.to_string()) };
    let all = async { tokio::try_join!(feed, read_answer(stdout), read_end(stderr), finish) };
    let (_, output, errors, status) =
        tokio::time::timeout_at(clock.deadline(), all).await.map_err(|_| clock.overrun())??;
    if !status.success() {
        let signature = format!("`{program}` ended with {status}");
        let cause = last_words(&errors);
        let message = if cause.is_empty() { signature.clone() } else { format!("{signature}: {cause}") };
        return Err(Fault { message, ..signature.into() });
    }
    // A program that has ended well may have meant to leave a helper running.
    group.0 = None;
    Ok(output.strip_suffix('\n').map_or(&*output, |rest| rest.strip_suffix('\r').unwrap_or(rest)).to_owned())
}

/// Without a `folder`, commands are not allowed.
pub(crate) fn command(words: &[String], folder: Option<&Path>) -> Result<Command, String> {
    let folder = folder.ok_or("commands run only from the command line, never on a server")?;
    let program = words.first().map_or("", String::as_str);
    let mut command = Command::new(if program.contains(['/', '\\']) { folder.join(program) } else { program.into() });
    command.args(words.iter().skip(1)).current_dir(folder).kill_on_drop(true);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    // In a group of its own, Ctrl-C does not reach it, so its death is not stored as the case's Error.
    #[cfg(unix)]
    command.process_group(0);
    Ok(command)
}

pub(crate) fn start(mut command: Command, program: &str) -> Result<(Child, Group), String> {
    let child = command.spawn().map_err(|error| format!("`{program}` could not be started: {error}"))?;
    let group = Group(child.id());
    Ok((child, group))
}

pub(crate) fn last_words(errors: &str) -> String {
    let last_lines: Vec<&str> = errors.trim().lines().rev().take(3).collect();
    text::one_line(&last_lines.into_iter().rev().collect::<Vec<_>>().join(" "), 500)
}

/// Puts the JSON in the variable `name`. JSON that is too large for that goes into a file, which `{name}_FILE` names
/// and which lasts as long as the returned path.
fn pass_on(command: &mut Command, name: &str, json: &serde_json::Value) -> Result<Option<TempPath>, String> {
    let json = json.to_string();
    let file_name = format!("{name}_FILE");
    if json.len() <= LARGEST_VARIABLE {
        command.env(name, json).env_remove(file_name);
        return Ok(None);
    }
    let written = tempfile::NamedTempFile::new().and_then(|mut file| file.write_all(json.as_bytes()).map(|()| file));
    let path =
        written.map_err(|error| format!("the file for {file_name} could not be written: {error}"))?.into_temp_path();
    command.env(file_name, &path).env_remove(name);
    Ok(Some(path))
}

async fn read_answer(pipe: Option<impl AsyncRead + Unpin>) -> Result<String, String> {
    let limit = limits::get().answer_bytes;
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        pipe.take(limit.max as u64 + 1).read_to_end(&mut bytes).await.map_err(|error| error.to_string())?;
    }
    limit.check("the command's output", bytes.len())?;
    String::from_utf8(bytes).map_err(|_| "the command's output is not UTF-8 text".to_owned())
}

/// A program's last words say why it failed.
pub(crate) async fn read_end(mut pipe: Option<impl AsyncRead + Unpin>) -> Result<String, String> {
    const KEPT: usize = 4096;
    let mut bytes = Vec::with_capacity(2 * KEPT);
    while let Some(pipe) = &mut pipe
        && pipe.read_buf(&mut bytes).await.is_ok_and(|length| length > 0)
    {
        bytes.drain(..bytes.len().saturating_sub(KEPT));
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Ends whatever an abandoned program started, such as the children of a shell script.
pub(crate) struct Group(Option<u32>);

impl Drop for Group {
    fn drop(&mut self) {
        #[cfg(unix)]
        if let Some(leader) = self.0.and_then(|id| rustix::process::Pid::from_raw(id as i32)) {
            let _ = rustix::process::kill_process_group(leader, rustix::process::Signal::KILL);
        }
    }
}
