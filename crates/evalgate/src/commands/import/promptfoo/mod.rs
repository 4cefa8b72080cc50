//! Turns a promptfoo config into a suite that gives the same result for each case.
//!
//! Every key is either understood or becomes a gap. A gap is listed, and leaves an evaluator that can only give an
//! Error, so that the suite cannot pass on fewer checks than the config had.

mod assertions;
mod cases;
mod findings;
mod http;
mod json_schema;
mod models;
mod pattern;
mod prompts;
mod source;
mod table;
mod template;
mod test_list;
mod variables;
mod variants;

use std::path::Path;

use serde_json::{Map, Value, json};

use self::findings::Findings;
pub use self::findings::REMEDY;
use self::models::Connections;
use self::source::Item;
use crate::exit::Refusal;

const READ: &[&str] = &["description", "prompts", "providers", "targets", "tests", "defaultTest", "evaluateOptions"];
/// These change no result.
const IGNORED: &[&str] =
    &["$schema", "assertionTemplates", "metadata", "outputPath", "sharing", "tags", "writeLatestResults"];
const USUAL_CONCURRENCY: u64 = 4;

pub struct Imported {
    /// None if nothing is left to run.
    pub suite: Option<Value>,
    pub cases: Vec<Value>,
    pub gaps: Vec<Refusal>,
    pub notes: Vec<String>,
}

/// What the parts of an import share.
#[derive(Default)]
struct Context {
    findings: Findings,
    connections: Connections,
}

pub fn import(path: &Path) -> Result<Imported, Refusal> {
    let mut context = Context::default();
    let config = Item::load_config(path, &mut context.findings)?;
    context.findings.other_keys(&config, &[READ, IGNORED].concat());
    let need = |item: Option<Item>, key: &str| {
        item.ok_or_else(|| config.refuse(format!("`{key}` is missing; name a promptfoo config that has it")))
    };
    let providers = need(config.get("providers").or_else(|| config.get("targets")), "providers")?;
    let prompts = prompts::read(&need(config.get("prompts"), "prompts")?, &mut context.findings);
    let variants = variants::combine(&providers, &prompts, &mut context);
    let (defaults, tests) = test_list::read(&config, &mut context.findings);
    let options = options(&config, &mut context.findings);

    let of_the_suite = context.findings.take_blockers();
    let (mut evaluators, cases) = cases::convert(defaults.as_ref(), &tests, &variants, &mut context);
    evaluators.extend(of_the_suite);

    let mut suite = Map::new();
    suite.extend(config.text("description").map(|name| ("name".to_owned(), name.into())));
    suite.extend(context.connections.into_json().map(|connections| ("connections".to_owned(), connections)));
    suite.extend([variants.flows(), ("dataset".to_owned(), super::CASES_FILE.into())]);
    suite.extend((!evaluators.is_empty()).then(|| ("evaluators".to_owned(), evaluators.into())));
    suite.extend(options);
    let (gaps, notes) = context.findings.finish();
    let can_run = !variants.all.is_empty() && !cases.is_empty();
    Ok(Imported { suite: can_run.then_some(suite.into()), cases, gaps, notes })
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
