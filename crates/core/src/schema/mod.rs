//! A user's JSON Schema, compiled once. It can refer to nothing outside itself.

mod keywords;
mod properties;

use std::sync::Arc;

use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use crate::{folding, json_text, text};

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "Value")]
pub struct Schema {
    source: Arc<Value>,
    validator: Arc<jsonschema::Validator>,
    flaw: Option<Arc<str>>,
}

impl Schema {
    pub fn source(&self) -> &Value {
        &self.source
    }

    /// Says why the schema checks less than it seems to. JSON Schema ignores a keyword that it does not know.
    pub(crate) fn flaw(&self) -> Option<&str> {
        self.flaw.as_deref()
    }

    pub(crate) fn accepts_everything(&self) -> bool {
        !keywords::asserts(&self.source)
    }

    /// Words the first key of these arguments, at any depth, that the schema's `properties` lack.
    pub(crate) fn unknown_argument(&self, arguments: &Value) -> Option<String> {
        properties::unlisted(&self.source, arguments)
    }

    /// A value with just the keys that the schema names.
    pub(crate) fn outline(&self) -> Value {
        properties::outline(&self.source)
    }

    /// Reads `answer` as JSON that this schema accepts, or says why it is not.
    pub fn accept(&self, answer: &str) -> Result<Value, String> {
        let json = json_text::parse(answer.trim()).map_err(|error| match json_text::in_fence(answer) {
            Some(_) => "it is not JSON, as it stands in a Markdown fence".to_owned(),
            None => format!("it is not JSON: {error}"),
        })?;
        self.check(&folding::canonical_json(json.clone())).map(|()| json)
    }

    /// Takes a value whose texts are in normal form C, as those of the compiled schema are.
    pub(crate) fn check(&self, json: &Value) -> Result<(), String> {
        self.validator.validate(json).map_err(|error| {
            let cause = text::one_line(&error.to_string(), 300);
            match error.instance_path().as_str() {
                "" => cause,
                path => format!("at {path}: {cause}"),
            }
        })
    }
}

impl TryFrom<Value> for Schema {
    type Error = String;

    fn try_from(source: Value) -> Result<Self, String> {
        if !source.is_object() {
            return Err("`schema` must be a JSON Schema written in place, such as {type: object}".to_owned());
        }
        let validator =
            jsonschema::options().should_validate_formats(true).build(&folding::canonical_json(source.clone()));
        let validator = validator.map_err(|error| format!("`schema` is not a usable JSON Schema: {error}"))?;
        Ok(Self {
            flaw: keywords::flaw(&source).map(Into::into),
            source: Arc::new(source),
            validator: Arc::new(validator),
        })
    }
}

impl From<Schema> for Value {
    fn from(schema: Schema) -> Value {
        Arc::unwrap_or_clone(schema.source)
    }
}

impl Serialize for Schema {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.source.serialize(serializer)
    }
}
