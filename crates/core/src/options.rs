//! Further fields of a request to a model, which are sent as they were written.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Map<String, Value>")]
pub struct Options(Map<String, Value>);

/// A setting that Evalgate has a field of its own for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Setting {
    Temperature,
    MaxTokens,
    Schema,
}

impl Setting {
    /// Evalgate's name for the setting, and the places where the providers take it.
    fn names(self) -> (&'static str, &'static [&'static [&'static str]]) {
        match self {
            Self::Temperature => ("temperature", &[&["temperature"], &["generationConfig", "temperature"]]),
            Self::MaxTokens => {
                ("maxTokens", &[&["max_tokens"], &["max_completion_tokens"], &["generationConfig", "maxOutputTokens"]])
            }
            Self::Schema => (
                "schema",
                &[
                    &["response_format"],
                    &["output_config", "format"],
                    &["generationConfig", "responseMimeType"],
                    &["generationConfig", "responseSchema"],
                    &["generationConfig", "responseJsonSchema"],
                ],
            ),
        }
    }
}

impl Options {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn has(&self, field: &str) -> bool {
        self.0.contains_key(field)
    }

    pub fn sets(&self, setting: Setting) -> bool {
        let is_set = |path: &&[&str]| {
            let start = self.0.get(path[0]);
            path[1..].iter().fold(start, |value, key| value?.get(key)).is_some()
        };
        setting.names().1.iter().any(is_set)
    }

    /// Refuses a setting that is given both as a field and as an option, since only one could be obeyed.
    pub(crate) fn refuse_twice(&self, fields: &[(Setting, bool)]) -> Result<(), String> {
        match fields.iter().find(|(setting, is_given)| *is_given && self.sets(*setting)) {
            Some((setting, _)) => Err(format!("`options` sets what `{}` sets too; keep one", setting.names().0)),
            None => Ok(()),
        }
    }

    /// Adds the options to a request's body. An object joins the body's own object of that name.
    pub fn add_to(&self, body: &mut Value) {
        self.0.iter().for_each(|(key, option)| merge(&mut body[key], option));
    }
}

fn merge(own: &mut Value, option: &Value) {
    match option {
        Value::Object(fields) if own.is_object() => fields.iter().for_each(|(key, it)| merge(&mut own[key], it)),
        _ => *own = option.clone(),
    }
}

impl TryFrom<Map<String, Value>> for Options {
    type Error = String;

    fn try_from(fields: Map<String, Value>) -> Result<Self, String> {
        const OWN: &[&str] = &["model", "messages", "contents", "system", "systemInstruction", "stream"];
        if let Some(key) = fields.keys().find(|key| OWN.contains(&key.as_str())) {
            return Err(format!("`options` cannot set `{key}`, as Evalgate writes that field itself"));
        }
        let choices = fields.get("n").or_else(|| fields.get("generationConfig")?.get("candidateCount"));
        if choices.is_some_and(|choices| *choices != 1) {
            return Err("`options` asks for several answers, and only one would be read; use `repeats`".to_owned());
        }
        Ok(Self(fields))
    }
}
