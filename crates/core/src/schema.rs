//! A user's JSON Schema, compiled once. It can refer to nothing outside itself.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::text;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "Value")]
pub struct Schema {
    source: Value,
    validator: Arc<jsonschema::Validator>,
}

impl Schema {
    pub fn source(&self) -> &Value {
        &self.source
    }

    /// Reads `answer` as JSON that this schema accepts, or says why it is not.
    pub fn accept(&self, answer: &str) -> Result<Value, String> {
        let json = serde_json::from_str(answer.trim()).map_err(|error| format!("it is not JSON: {error}"))?;
        self.validator.validate(&json).map_err(|error| {
            let cause = text::one_line(&error.to_string(), 300);
            match error.instance_path().as_str() {
                "" => cause,
                path => format!("at {path}: {cause}"),
            }
        })?;
        Ok(json)
    }
}

impl TryFrom<Value> for Schema {
    type Error = String;

    fn try_from(source: Value) -> Result<Self, String> {
        if !source.is_object() {
            return Err("`schema` must be a JSON Schema written in place, such as {type: object}".to_owned());
        }
        let validator = jsonschema::options().should_validate_formats(true).build(&source);
        let validator = validator.map_err(|error| format!("`schema` is not a usable JSON Schema: {error}"))?;
        Ok(Self { source, validator: Arc::new(validator) })
    }
}

impl From<Schema> for Value {
    fn from(schema: Schema) -> Value {
        schema.source
    }
}
