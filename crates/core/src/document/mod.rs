//! YAML and JSON as people write them: a tree that remembers each value's line and spelling.
//!
//! Typed values are read from this tree, so one definition serves both formats, every refusal has a line, and
//! `3.50` stays `3.50` wherever text is wanted.

mod de;
mod json;
mod vet;
mod write;
mod yaml;

use std::fmt;

use serde::de::DeserializeOwned;
use serde_json::Value;

pub(crate) use de::AS_WRITTEN;
pub(crate) use vet::{Vetted, read_vetted};
pub use write::to_yaml;

/// Something wrong with a file or a request body: where it is, and what to do.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct Problem {
    pub line: Option<u64>,
    pub message: String,
    pub kind: ProblemKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ProblemKind {
    Invalid,
    /// The input is over a limit on its size.
    TooLarge,
}

impl Problem {
    pub fn new(message: impl Into<String>) -> Self {
        Self { line: None, message: message.into(), kind: ProblemKind::Invalid }
    }

    pub fn at(line: u64, message: impl Into<String>) -> Self {
        Self::new(message).or_at(line)
    }

    /// Gives the problem a line, unless it already has a more exact one.
    pub fn or_at(self, line: u64) -> Self {
        Self { line: self.line.or(Some(line)), ..self }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "line {line}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

#[derive(Debug, Clone)]
pub struct Node {
    pub line: u64,
    pub kind: Kind,
}

#[derive(Debug, Clone)]
pub enum Kind {
    Null,
    Text(String),
    /// A number or a boolean.
    Literal {
        spelling: String,
        value: Value,
    },
    List(Vec<Node>),
    Map(Vec<Entry>),
}

#[derive(Debug, Clone)]
pub struct Entry {
    pub key: String,
    pub line: u64,
    pub value: Node,
}

impl Node {
    pub fn from_yaml(source: &str) -> Result<Self, Problem> {
        yaml::parse(source)
    }

    /// Reads JSON that starts on `first_line` of its file.
    pub fn from_json(source: &str, first_line: u64) -> Result<Self, Problem> {
        json::parse(source, first_line)
    }

    pub fn read<T: DeserializeOwned>(&self) -> Result<T, Problem> {
        T::deserialize(self).map_err(|problem| problem.or_at(self.line))
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entries().iter().find(|entry| entry.key == key).map(|entry| &entry.value)
    }

    pub fn entries(&self) -> &[Entry] {
        if let Kind::Map(entries) = &self.kind { entries } else { &[] }
    }

    /// A scalar as it was written.
    pub fn spelling(&self) -> Option<&str> {
        match &self.kind {
            Kind::Text(text) | Kind::Literal { spelling: text, .. } => Some(text),
            Kind::Null | Kind::List(_) | Kind::Map(_) => None,
        }
    }

    /// The line of the first key or scalar that reads `text`.
    pub fn line_of(&self, text: &str) -> Option<u64> {
        match &self.kind {
            Kind::List(items) => items.iter().find_map(|item| item.line_of(text)),
            Kind::Map(entries) => {
                entries.iter().find_map(|entry| (entry.key == text).then_some(entry.line).or(entry.value.line_of(text)))
            }
            _ => (self.spelling() == Some(text)).then_some(self.line),
        }
    }

    pub fn to_json(&self) -> Value {
        match &self.kind {
            Kind::Null => Value::Null,
            Kind::Text(text) => text.as_str().into(),
            Kind::Literal { value, .. } => value.clone(),
            Kind::List(items) => items.iter().map(Node::to_json).collect(),
            Kind::Map(entries) => entries.iter().map(|entry| (entry.key.clone(), entry.value.to_json())).collect(),
        }
    }
}

/// Implements serde's traits for a type derived with `#[serde(remote = "Self")]`, and runs its `check` after reading.
#[macro_export]
macro_rules! checked_when_read {
    ($type:ty) => {
        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let value = <$type>::deserialize(deserializer)?;
                value.check().map_err(serde::de::Error::custom)?;
                Ok(value)
            }
        }

        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                <$type>::serialize(self, serializer)
            }
        }
    };
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

    use super::*;

    #[derive(Debug, Deserialize, PartialEq)]
    #[serde(deny_unknown_fields)]
    struct Sample {
        texts: Vec<String>,
        number: Option<f64>,
    }

    fn refusal(yaml: &str) -> String {
        Node::from_yaml(yaml).and_then(|node| node.read::<Sample>()).unwrap_err().to_string()
    }

    #[test]
    fn text_keeps_its_spelling() {
        let yaml = "# żółw\ntexts: [007, &a 3.50, no, True, 1e3, 0x10, *a, .inf]\nnumber: 0.50";
        let sample: Sample = Node::from_yaml(yaml).unwrap().read().unwrap();
        assert_eq!(sample.texts, ["007", "3.50", "no", "True", "1e3", "0x10", "3.50", ".inf"]);
        assert_eq!(sample.number, Some(0.5));
        let sample: Sample = Node::from_json(r#"{"texts": [3.50, true]}"#, 1).unwrap().read().unwrap();
        assert_eq!(sample.texts, ["3.50", "true"]);
    }

    #[test]
    fn refusals_give_the_line() {
        assert!(refusal("texts: []\n\nnumbr: 1").starts_with("line 3: unknown key `numbr`; did you mean `number`?"));
        assert_eq!(refusal("texts: []\nnumber: many"), "line 2: expected a number, but found the text \"many\"");
        assert!(refusal("texts: []\ntexts: []").starts_with("line 2: "));
        assert!(refusal("number: 1\ntexts: {{ input }}").contains("quotes"));
        let problem = Node::from_json("{\n\"texts\": [],\n\"number\": []}", 10).unwrap().read::<Sample>().unwrap_err();
        assert_eq!(problem.line, Some(12));
    }

    #[test]
    fn nesting_and_aliases_are_bounded() {
        let deep = format!("{}{}", "[".repeat(70), "]".repeat(70));
        assert!(Node::from_json(&deep, 1).unwrap_err().message.contains("EVALGATE_MAX_NESTING"));
        assert!(Node::from_yaml(&deep).unwrap_err().message.contains("EVALGATE_MAX_NESTING"));
        let bomb: String = (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9))).collect();
        assert!(Node::from_yaml(&format!("a0: &a0 x\n{bomb}")).is_err());
    }
}
