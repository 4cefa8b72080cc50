//! Turns a promptfoo config into a suite that gives the same result for each case.
//!
//! Every key is either understood or becomes a gap. A gap is listed, and leaves an evaluator that can only give an
//! Error, so that the suite cannot pass on fewer checks than the config had.

mod assertions;
mod cases;
mod code;
mod conversation;
mod findings;
mod graded;
mod http;
mod json_schema;
mod models;
mod pattern;
mod prompts;
mod settings;
mod source;
mod table;
mod template;
mod test_list;
mod trajectory;
mod variables;
mod variants;

use std::path::Path;

use evalgate_core::connection::Task;
use serde_json::{Map, Value, json};

use self::code::Adapters;
use self::conversation::Style;
use self::findings::Findings;
pub use self::findings::REMEDY;
use self::models::Connections;
use self::source::Item;
use crate::exit::Refusal;
use crate::paths::{real_path, way};
use crate::suite::folder_of;

const READ: &[&str] =
    &["description", "prompts", "providers", "targets", "tests", "defaultTest", "evaluateOptions", "tracing"];
/// These change no result.
const IGNORED: &[&str] =
    &["$schema", "assertionTemplates", "metadata", "outputPath", "sharing", "tags", "writeLatestResults"];
const USUAL_CONCURRENCY: u64 = 4;

pub struct Imported {
    /// None if nothing is left to run.
    pub suite: Option<Value>,
    pub cases: Vec<Value>,
    /// The files that call the config's code, each with its name.
    pub adapters: Vec<(&'static str, String)>,
    pub gaps: Vec<Refusal>,
    pub notes: Vec<String>,
}

/// What the parts of an import share.
#[derive(Default)]
struct Context {
    findings: Findings,
    connections: Connections,
    adapters: Adapters,
    /// The way from the suite's folder to the config's.
    folder: String,
}

impl Context {
    /// A path of the config's, as the suite must write it.
    fn path_in_suite(&self, path: &str) -> String {
        if self.folder.is_empty() || Path::new(path).is_absolute() {
            path.to_owned()
        } else {
            format!("{}/{path}", self.folder)
        }
    }
}

/// `out` is the folder that the suite is for.
pub fn import(path: &Path, out: &Path) -> Result<Imported, Refusal> {
    let folder = way(&real_path(&Path::new(".").join(out)), &real_path(&folder_of(path)));
    let mut context = Context { folder, ..Context::default() };
    let config = Item::load_config(path, &mut context.findings)?;
    context.findings.other_keys(&config, &[READ, IGNORED].concat());
    let need = |item: Option<Item>, key: &str| {
        item.ok_or_else(|| config.refuse(format!("`{key}` is missing; name a promptfoo config that has it")))
    };
    let providers = need(config.get("providers").or_else(|| config.get("targets")), "providers")?;
    let prompts = prompts::read(&need(config.get("prompts"), "prompts")?, &mut context.findings);
    let (defaults, tests) = test_list::read(&config, &mut context.findings);
    let style = Style::of(&Vec::from_iter(defaults.iter().chain(tests.first())));
    let variants = variants::combine(&providers, &prompts, style, &mut context);
    let mut options = options(&config, &mut context.findings);
    options.extend(conversation::traces(&config).map(|traces| ("traces".to_owned(), traces)));
    options.extend(variants.is_conversation().then(|| ("conversation".to_owned(), true.into())));
    if style.simulation.is_some() {
        let model = assertions::usual_model(&config, Task::Chat, &mut context)?.reference;
        context.findings.note(format!("promptfoo's own service plays its simulated users. Here {model} does."));
        options.insert("simulator".to_owned(), json!({"model": model}));
    }

    let of_the_suite = context.findings.take_blockers();
    let (mut evaluators, cases) = cases::convert(defaults.as_ref(), &tests, &variants, &mut context);
    evaluators.extend(of_the_suite);

    let mut suite = Map::new();
    suite.extend(config.text("description").map(|name| ("name".to_owned(), name.into())));
    suite.extend(context.connections.into_json().map(|connections| ("connections".to_owned(), connections)));
    suite.extend([variants.flows(), ("dataset".to_owned(), super::CASES_FILE.into())]);
    suite.extend((!evaluators.is_empty()).then(|| ("evaluators".to_owned(), evaluators.into())));
    suite.extend(options);
    let adapters = context.adapters.files(&json!({
        "folder": context.folder, "hasSessions": style.has_sessions, "isSimulated": style.simulation.is_some(),
        "hasJsonOutput": variants.has_json_output(),
    }));
    let (gaps, notes) = context.findings.finish();
    let can_run = !variants.all.is_empty() && !cases.is_empty();
    Ok(Imported { suite: can_run.then_some(suite.into()), cases, adapters, gaps, notes })
}

fn options(config: &Item, findings: &mut Findings) -> Map<String, Value> {
    let mut settings = Map::from_iter([("concurrency".to_owned(), json!(USUAL_CONCURRENCY))]);
    let Some(options) = config.get("evaluateOptions") else { return settings };
    findings.other_keys(&options, &["maxConcurrency", "repeat", "timeoutMs", "cache", "showProgressBar"]);
    let mut number = |key: &str| findings.keep(options.read::<u64>(key)).flatten().filter(|number| *number > 0);
    let found = [
        ("concurrency", number("maxConcurrency").map(Value::from)),
        ("repeats", number("repeat").map(Value::from)),
        ("timeoutSeconds", number("timeoutMs").map(|ms| json!(ms as f64 / 1000.0))),
    ];
    settings.extend(found.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))));
    settings
}

/// An object without its null fields.
fn filled(mut object: Value) -> Value {
    if let Value::Object(fields) = &mut object {
        fields.retain(|_, value| !value.is_null());
    }
    object
}

/// A pattern that is written in this module, compiled once.
macro_rules! fixed_regex {
    ($pattern:expr) => {{
        #[allow(clippy::expect_used, reason = "the pattern is a constant")]
        static COMPILED: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($pattern).expect("a valid pattern"));
        &*COMPILED
    }};
}
use fixed_regex;
