//! The evaluators that read the answer as JSON.

use serde::de::IgnoredAny;
use serde_json::Value;

use super::operand::Operand;
use super::{Spec, Subject, Type};
use crate::flow::JsonPath;
use crate::schema::Schema;
use crate::score::Score;
use crate::template::Escape;
use crate::text;

#[derive(Debug)]
pub(super) enum JsonRule {
    Validity {
        wanted: bool,
    },
    /// With no value, the field only has to exist.
    Path {
        path: JsonPath,
        value: Option<Operand>,
    },
    Schema(Schema),
}

impl JsonRule {
    pub fn new(spec: &Spec) -> Result<Self, String> {
        match spec.kind {
            Type::JsonSchema => spec.need("schema", &spec.schema).map(Self::Schema),
            Type::JsonPath => {
                let compares = spec.operator.is_none() || spec.operator(&[("equals", true), ("exists", false)])?;
                if !compares && spec.value.is_some() {
                    return Err("`exists` takes no `value`; use `equals` to compare".to_owned());
                }
                let value = compares.then(|| spec.value_or_expected()).transpose()?;
                Ok(Self::Path { path: spec.need("path", &spec.path)?, value })
            }
            _ => {
                let wanted =
                    spec.operator.is_none() || spec.operator(&[("IsValidJSON", true), ("IsNotValidJSON", false)])?;
                Ok(Self::Validity { wanted })
            }
        }
    }

    pub fn decide(&self, subject: &Subject<'_>) -> Result<Score, String> {
        Ok(match self {
            Self::Validity { wanted } => {
                let valid = serde_json::from_str::<IgnoredAny>(subject.answer.to_lowercase().trim()).is_ok();
                Score::decided(valid == *wanted, if valid { "The answer is JSON" } else { "The answer is not JSON" })
            }
            Self::Schema(schema) => match schema.accept(subject.answer) {
                Ok(_) => Score::decided(true, "The answer fits the schema"),
                Err(cause) => Score::decided(false, format!("The answer does not fit the schema: {cause}")),
            },
            Self::Path { path, value } => {
                let wanted = value.as_ref().map(|value| value.render(subject.scope, Escape::None)).transpose()?;
                let Ok(json) = serde_json::from_str(subject.answer.trim()) else {
                    return Ok(Score::decided(false, "The answer is not JSON"));
                };
                let Some(field) = path.pick(&json) else {
                    return Ok(Score::decided(false, format!("The answer has no {}", path.source())));
                };
                let finding = format!("{} is {}", path.source(), text::clip(&field.to_string(), 120));
                let Some(wanted) = wanted else { return Ok(Score::decided(true, finding)) };
                let fields = match field {
                    Value::Array(items) if value.as_ref().is_some_and(Operand::is_list) => items,
                    field => vec![field],
                };
                let equal = fields.len() == wanted.len() && fields.iter().zip(&wanted).all(|(a, b)| equals_text(a, b));
                Score::decided(equal, format!("{finding}; expected {}", text::clip(&wanted.join(", "), 120)))
            }
        })
    }
}

/// A value is text: it is compared as such with a string, and read as JSON for anything else.
fn equals_text(field: &Value, wanted: &str) -> bool {
    match field {
        Value::String(text) => text == wanted,
        Value::Bool(flag) => wanted.trim().eq_ignore_ascii_case(&flag.to_string()),
        _ => serde_json::from_str(wanted).is_ok_and(|wanted| equals(field, &wanted)),
    }
}

/// As JSON means it: 2 and 2.0 are one number, and the order of keys does not matter.
fn equals(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => a.as_f64() == b.as_f64(),
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| equals(a, b)),
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| equals(a, b)))
        }
        _ => a == b,
    }
}
