//! A scratch folder in which the binary is run.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use evalgate_testkit::{Fake, Postgres};
use serde_json::Value;
use tempfile::TempDir;

pub struct Project {
    folder: TempDir,
    variables: Vec<(String, String)>,
    pub postgres: Option<Postgres>,
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// A flow that answers with the case's input.
pub const PARROT: &str = "flow: {steps: [{reply: {text: '{{ input }}'}}]}";
/// A flow that asks the model `m` of the connection `fake`.
pub const ASK: &str = "flow: {steps: [{generate: {model: fake/m}}]}";
pub const CONTAINS: &str = "evaluators: [{type: contains}]";
pub const FROM_FILE: &str = "dataset: cases.csv";

pub fn connection(fake: &Fake, more: &str) -> String {
    format!("connections: {{fake: {{provider: openai, baseUrl: '{}/v1', {more}}}}}", fake.url)
}

/// Cases whose input is `q1`, `q2`… and whose expected output is the same.
pub fn numbered(count: usize) -> String {
    (1..=count).fold("input,expected\n".to_owned(), |text, number| text + &format!("q{number},q{number}\n"))
}

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

impl Project {
    pub fn empty() -> Self {
        Self { folder: TempDir::new().unwrap(), variables: Vec::new(), postgres: None }
    }

    /// With a `suite.yaml` of these lines.
    pub fn new(lines: &[&str]) -> Self {
        let project = Self::empty();
        project.suite(lines);
        project
    }

    pub fn suite(&self, lines: &[&str]) -> &Self {
        self.write("suite.yaml", &lines.join("\n"))
    }

    pub fn with_cases(self, csv: &str) -> Self {
        self.write("cases.csv", csv);
        self
    }

    pub fn with_variable(mut self, name: &str, value: &str) -> Self {
        self.set_variable(name, value);
        self
    }

    pub fn set_variable(&mut self, name: &str, value: &str) {
        self.variables.push((name.into(), value.into()));
    }

    /// Points `serve`, `worker` and `admin` at a new database, if the tests have a PostgreSQL.
    pub fn prefer_postgres(&mut self) {
        if self.postgres.is_none()
            && let Some(postgres) = Postgres::if_configured()
        {
            self.set_variable("EVALGATE_DATABASE_URL", &postgres.url);
            self.postgres = Some(postgres);
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: &str) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&std::fs::read(self.path(name)).unwrap()).into_owned()
    }

    /// The environment is cleared, so that no test can find a real key.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_evalgate"));
        command.args(arguments.split_whitespace());
        command
    }

    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.folder.path());
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).envs(self.variables.clone());
        command
    }

    pub fn spawn(&self, arguments: &str) -> Child {
        self.command(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    pub fn evalgate(&self, arguments: &str) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    /// Runs the suite, checks the exit code, and returns the JSON report.
    #[track_caller]
    pub fn report(&self, flags: &str, code: i32) -> Value {
        self.evalgate(&format!("run suite.yaml --json {flags}")).exits(code).json()
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code().unwrap_or(-1), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}\n{}", self.stderr, evalgate_core::text::clip(&self.stdout, 3000));
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in:\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// Total, passed, failed and errored cases of the first variant.
pub fn counts(report: &Value) -> [u64; 4] {
    ["total", "passed", "failed", "errored"].map(|name| report["variants"][0]["cases"][name].as_u64().unwrap())
}

/// One field of every result.
pub fn column(report: &Value, field: &str) -> Vec<Value> {
    report["results"].as_array().unwrap().iter().map(|result| result[field].clone()).collect()
}

#[track_caller]
pub fn mentions(value: &Value, text: &str) {
    assert!(value.to_string().contains(text), "no {text:?} in {value}");
}

/// The deadline only keeps a broken test from hanging.
#[track_caller]
pub fn wait_until(mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(120), "it never happened");
        std::thread::sleep(Duration::from_millis(20));
    }
}
