//! One process that serves the functions of one file. `worker.py` and `worker.cjs` are its other end.

use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use evalgate_core::flow::{FunctionRef, Language};
use evalgate_core::{json_text, limits, text};
use evalgate_models::Clock;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdout};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{timeout, timeout_at};

use super::{Call, Returned};
use crate::Fault;
use crate::process::{self, Group};

const MARK: &str = "evalgate ";
/// The reply with this id says whether the file was loaded, and names its functions.
const LOADING: u64 = 0;
const TRACE_CHARACTERS: usize = 4000;
const LAST_WORDS: Duration = Duration::from_millis(500);

/// The process is ended when the last call that holds this has finished.
pub(super) struct Worker {
    pub names: Vec<String>,
    requests: mpsc::UnboundedSender<Vec<u8>>,
    shared: Arc<Shared>,
    next_id: AtomicU64,
    _group: Group,
}

#[derive(Default)]
struct Shared {
    calls: Mutex<Calls>,
    /// It has died, or a call has hung in it, so it gets no more calls.
    is_retired: AtomicBool,
}

#[derive(Default)]
struct Calls {
    waiting: HashMap<u64, Waiting>,
    /// Why the process has ended.
    death: Option<String>,
}

struct Waiting {
    has_begun: bool,
    reply: oneshot::Sender<Result<Reply, Ended>>,
}

/// Why a call got no reply.
pub(super) struct Ended {
    pub fault: Fault,
    pub has_begun: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Reply {
    id: u64,
    started: bool,
    value: Value,
    error: Option<Exception>,
    log: String,
}

#[derive(Deserialize)]
struct Exception {
    summary: String,
    trace: String,
}

impl Worker {
    pub async fn start(
        function: &FunctionRef,
        folder: &Path,
        variables: &[(&str, String)],
        limit: Duration,
    ) -> Result<Self, Fault> {
        let program = interpreter(function.language, folder);
        let (flag, script) = match function.language {
            Language::Python => ("-c", include_str!("worker.py")),
            Language::JavaScript => ("-e", include_str!("worker.cjs")),
        };
        let mut command = process::command(
            &[program.clone(), flag.to_owned(), script.to_owned(), function.file.clone()],
            Some(folder),
        )?;
        command.envs(variables.iter().cloned());
        let advice = |cause| format!("{cause}; EVALGATE_PYTHON and EVALGATE_NODE name the interpreters");
        let (mut child, group) = process::start(command, &program).map_err(advice)?;
        let (mut input, output) =
            child.stdin.take().zip(child.stdout.take()).ok_or_else(|| "it has no pipes".to_owned())?;
        let (requests, mut unsent) = mpsc::unbounded_channel::<Vec<u8>>();
        tokio::spawn(async move {
            while let Some(line) = unsent.recv().await
                && input.write_all(&line).await.is_ok()
            {}
        });
        let shared = Arc::new(Shared::default());
        let loading = shared.expect(LOADING);
        tokio::spawn(shared.clone().follow(child, output));
        let loaded = match timeout(limit, loading).await {
            Ok(Ok(reply)) => reply.map_err(|ended| ended.fault).and_then(|reply| reply.returned().value),
            _ => Err(format!("it took over {} s", limit.as_secs()).into()),
        };
        let names =
            loaded.map_err(|fault| fault.within(&format!("{} cannot be loaded by `{program}`", function.file)))?;
        let names = serde_json::from_value(names).unwrap_or_default();
        Ok(Self { names, requests, shared, next_id: AtomicU64::new(LOADING + 1), _group: group })
    }

    pub fn is_retired(&self) -> bool {
        self.shared.is_retired.load(Ordering::Relaxed)
    }

    pub async fn call(&self, call: Call<'_>, clock: &Clock) -> Result<Returned, Ended> {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let reply = self.shared.expect(id);
        let request =
            json!({"id": id, "name": call.function.name, "arguments": call.arguments, "traceparent": call.traceparent});
        // A process that cannot be written to has ended, which `follow` tells every call.
        let _ = self.requests.send(format!("{request}\n").into_bytes());
        if let Ok(Ok(reply)) = timeout_at(clock.deadline(), reply).await {
            return reply.map(Reply::returned);
        }
        self.shared.is_retired.store(true, Ordering::Relaxed);
        let has_begun = self.shared.calls().waiting.remove(&id).is_none_or(|waiting| waiting.has_begun);
        Err(Ended { fault: clock.overrun().into(), has_begun })
    }
}

impl Shared {
    fn calls(&self) -> std::sync::MutexGuard<'_, Calls> {
        self.calls.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn expect(&self, id: u64) -> oneshot::Receiver<Result<Reply, Ended>> {
        let (reply, receiver) = oneshot::channel();
        let mut calls = self.calls();
        match calls.death.clone() {
            Some(cause) => drop(reply.send(Err(Ended { fault: cause.into(), has_begun: false }))),
            None => drop(calls.waiting.insert(id, Waiting { has_begun: false, reply })),
        }
        receiver
    }

    /// Hands each reply to its call until the process ends, and then tells the calls that are left.
    async fn follow(self: Arc<Self>, mut child: Child, output: ChildStdout) {
        let errors = tokio::spawn(process::read_end(child.stderr.take()));
        let mut reading = std::pin::pin!(self.read_replies(output));
        // A program that the function has started can hold the pipe open after the process has gone.
        let refusal = tokio::select! {
            refusal = &mut reading => refusal,
            _ = child.wait() => timeout(LAST_WORDS, reading).await.unwrap_or(None),
        };
        self.is_retired.store(true, Ordering::Relaxed);
        let cause = match refusal {
            Some(refusal) => refusal,
            None => {
                let status = timeout(LAST_WORDS, child.wait()).await.ok().and_then(Result::ok);
                let errors = timeout(LAST_WORDS, errors).await.ok().and_then(|it| it.ok()?.ok()).unwrap_or_default();
                let parts = [
                    status.map(|status| format!(" with {status}")),
                    Some(process::last_words(&errors)).filter(|it| !it.is_empty()).map(|it| format!(": {it}")),
                ];
                format!("the function's process ended{}", String::from_iter(parts.into_iter().flatten()))
            }
        };
        let mut calls = self.calls();
        let begun = calls.waiting.values().filter(|waiting| waiting.has_begun).count();
        let others = if begun > 1 {
            format!(" ({begun} calls were under way, and any of them may be the cause)")
        } else {
            String::new()
        };
        for (_, Waiting { has_begun, reply }) in calls.waiting.drain() {
            let _ = reply.send(Err(Ended {
                fault: Fault { message: format!("{cause}{others}"), ..cause.clone().into() },
                has_begun,
            }));
        }
        calls.death = Some(cause);
    }

    /// Says why the process must be given up, unless its output has simply ended.
    async fn read_replies(&self, output: ChildStdout) -> Option<String> {
        let limit = limits::get().transcript_bytes;
        let mut output = BufReader::new(output);
        loop {
            let mut line = Vec::new();
            (&mut output)
                .take(limit.max as u64 + 1)
                .read_until(b'\n', &mut line)
                .await
                .ok()
                .filter(|length| *length > 0)?;
            let Some(json) = line.strip_prefix(MARK.as_bytes()) else { continue };
            let what = "what a function returned";
            if let Err(refusal) = limit.check(what, line.len()).and_then(|()| json_text::check_width(what, json)) {
                return Some(refusal);
            }
            let reply = json_text::parse(&String::from_utf8_lossy(json))
                .ok()
                .and_then(|it| serde_json::from_value::<Reply>(it).ok());
            let Some(reply) = reply else { return Some("what a function returned cannot be read as JSON".to_owned()) };
            let waiting = &mut self.calls().waiting;
            if reply.started {
                waiting.entry(reply.id).and_modify(|call| call.has_begun = true);
            } else if let Some(call) = waiting.remove(&reply.id) {
                // The call may have stopped waiting.
                let _ = call.reply.send(Ok(reply));
            }
        }
    }
}

impl Reply {
    fn returned(self) -> Returned {
        let fault = |Exception { summary, trace }| {
            let summary = text::one_line(&summary, 1000);
            // The innermost frames, which matter most, are near the end of a Python traceback.
            let skipped = trace.chars().count().saturating_sub(TRACE_CHARACTERS);
            let message =
                format!("{summary}\n{}", String::from_iter(trace.chars().skip(skipped))).trim_end().to_owned();
            Fault { message, ..summary.into() }
        };
        Returned {
            value: self.error.map_or(Ok(self.value), |it| Err(fault(it))),
            log: Some(self.log).filter(|log| !log.is_empty()),
        }
    }
}

/// A setting comes first, then the active virtual environment, then a `.venv` in the folder.
fn interpreter(language: Language, folder: &Path) -> String {
    let setting = |name| std::env::var(name).ok().filter(|value: &String| !value.trim().is_empty());
    let absolute = |path: &Path| std::path::absolute(path).unwrap_or(path.to_owned()).to_string_lossy().into_owned();
    // The process starts in the flow's folder, and a path in a setting is meant from where Evalgate was started.
    let chosen = |name| setting(name).map(|it| if it.contains(['/', '\\']) { absolute(it.as_ref()) } else { it });
    if language == Language::JavaScript {
        return chosen("EVALGATE_NODE").unwrap_or_else(|| "node".to_owned());
    }
    let (inside, usual) = if cfg!(windows) { ("Scripts/python.exe", "python") } else { ("bin/python", "python3") };
    let environments = setting("VIRTUAL_ENV").map(Into::into).into_iter().chain([folder.join(".venv")]);
    let found = environments.map(|root: std::path::PathBuf| root.join(inside)).find(|path| path.exists());
    chosen("EVALGATE_PYTHON").or(found.map(|path| absolute(&path))).unwrap_or_else(|| usual.to_owned())
}
