//! Python and JavaScript that a config names. An adapter beside the suite calls it unchanged, as promptfoo would.

use evalgate_core::flow::Language;
use serde_json::{Value, json};

use super::source::{FILE_SCHEME, Item};
use super::{filled, fixed_regex};
use crate::exit::Refusal;

/// The variable that keeps a test's variables as they were written, for code to read.
pub const VARIABLES: &str = "promptfooVars";

/// A function in one of the user's files.
#[derive(Clone)]
pub struct Script {
    pub language: Language,
    file: String,
    name: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase", const_into_str)]
pub enum Role {
    Provider,
    Prompt,
    Assertion,
}

/// The functions that the adapters are to have.
#[derive(Default)]
pub struct Adapters(Vec<(Language, Role, Value)>);

impl Script {
    /// It is `None` unless `written` has the form `file://app.py:name`, in which the scheme and the name are optional.
    pub fn named(written: &str, origin: &Item) -> Option<Result<Self, Refusal>> {
        let path = written.strip_prefix(FILE_SCHEME).or(written.strip_prefix("python:")).unwrap_or(written);
        let parts = fixed_regex!(r"^([^\n{:]+\.(?:(py)|[cm]?js|m?ts))(?::([\w.]+))?$").captures(path)?;
        let language = if parts.get(2).is_some() { Language::Python } else { Language::JavaScript };
        let script = Self { language, file: parts[1].to_owned(), name: parts.get(3).map(|it| it.as_str().to_owned()) };
        let missing = || origin.refuse(format!("`{}` names no file, and was left out", script.file));
        Some(if origin.path_of(&script.file).is_file() { Ok(script) } else { Err(missing()) })
    }

    /// promptfoo runs a Python prompt that names no function as a program.
    pub fn is_a_program(&self) -> bool {
        self.language == Language::Python && self.name.is_none()
    }

    /// `fields` with its file and its name.
    pub fn spec(&self, mut fields: Value) -> Value {
        fields["file"] = json!(self.file);
        fields["name"] = json!(self.name);
        filled(fields)
    }
}

impl Adapters {
    /// Returns the function as a suite names it.
    pub fn add(&mut self, language: Language, role: Role, spec: Value) -> String {
        let entry = (language, role, spec);
        let place = self.0.iter().position(|known| *known == entry).unwrap_or_else(|| {
            self.0.push(entry);
            self.0.len() - 1
        });
        format!("{}:{}", file_name(language), function_name(role, place))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each adapter that is needed, with its name.
    pub fn files(&self, settings: &Value) -> Vec<(&'static str, String)> {
        let file = |language: Language| {
            let own = self.0.iter().enumerate().filter(|(_, entry)| entry.0 == language);
            let lines: String = own.map(|(place, (_, role, spec))| line(language, *role, place, spec)).collect();
            let text = match language {
                Language::Python => {
                    format!(
                        "{}\n\nconfigure({})\n{lines}",
                        include_str!("adapters/promptfoo_adapter.py"),
                        python(settings)
                    )
                }
                Language::JavaScript => {
                    format!("{}\nconfigure({settings});\n{lines}", include_str!("adapters/promptfoo_adapter.mjs"))
                }
            };
            (!lines.is_empty()).then_some((file_name(language), text))
        };
        [Language::Python, Language::JavaScript].into_iter().filter_map(file).collect()
    }
}

fn file_name(language: Language) -> &'static str {
    match language {
        Language::Python => "promptfoo_adapter.py",
        Language::JavaScript => "promptfoo_adapter.mjs",
    }
}

fn function_name(role: Role, place: usize) -> String {
    format!("{}_{}", role.into_str(), place + 1)
}

fn line(language: Language, role: Role, place: usize, spec: &Value) -> String {
    let (name, maker) = (function_name(role, place), role.into_str());
    match language {
        Language::Python => format!("{name} = {maker}({})\n", python(spec)),
        Language::JavaScript => format!("export const {name} = await {maker}({spec});\n"),
    }
}

/// JSON's texts and numbers are Python's too.
fn python(value: &Value) -> String {
    match value {
        Value::Null => "None".to_owned(),
        Value::Bool(flag) => if *flag { "True" } else { "False" }.to_owned(),
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(python)).join(", ")),
        Value::Object(fields) => {
            let entries = fields.iter().map(|(key, value)| format!("{}: {}", json!(key), python(value)));
            format!("{{{}}}", Vec::from_iter(entries).join(", "))
        }
        Value::String(_) | Value::Number(_) => value.to_string(),
    }
}
