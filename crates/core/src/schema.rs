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
        refuse_misspelt_keywords(&source)?;
        let validator = jsonschema::options().should_validate_formats(true).build(&source);
        let validator = validator.map_err(|error| format!("`schema` is not a usable JSON Schema: {error}"))?;
        Ok(Self { source, validator: Arc::new(validator) })
    }
}

/// JSON Schema ignores a keyword that it does not know, so `requried` would check nothing.
fn refuse_misspelt_keywords(schema: &Value) -> Result<(), String> {
    const KEYWORDS: &[&str] = &[
        "type",
        "enum",
        "const",
        "items",
        "required",
        "properties",
        "additionalProperties",
        "pattern",
        "format",
        "minimum",
        "maximum",
        "minLength",
        "maxLength",
        "minItems",
        "maxItems",
        "uniqueItems",
        "contains",
        "allOf",
        "anyOf",
        "oneOf",
    ];
    for (key, value) in schema.as_object().into_iter().flatten() {
        let is_near = |keyword: &&&str| strsim::osa_distance(&key.to_lowercase(), &keyword.to_lowercase()) <= 1;
        match key.as_str() {
            "properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions" => {
                value.as_object().into_iter().flat_map(|named| named.values()).try_for_each(refuse_misspelt_keywords)?
            }
            "allOf" | "anyOf" | "oneOf" | "prefixItems" => {
                value.as_array().into_iter().flatten().try_for_each(refuse_misspelt_keywords)?
            }
            "items" | "additionalProperties" | "not" | "contains" | "propertyNames" | "if" | "then" | "else" => {
                refuse_misspelt_keywords(value)?
            }
            known if KEYWORDS.contains(&known) => {}
            _ => KEYWORDS
                .iter()
                .find(is_near)
                .map_or(Ok(()), |near| Err(format!("`schema` has `{key}`; did you mean `{near}`?")))?,
        }
    }
    Ok(())
}

impl From<Schema> for Value {
    fn from(schema: Schema) -> Value {
        schema.source
    }
}
