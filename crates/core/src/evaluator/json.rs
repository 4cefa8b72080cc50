//! The rules that read the answer as JSON: `json`, `jsonPath` and `jsonSchema`.

use serde::de::IgnoredAny;
use serde_json::Value;

use super::finding::{Aim, Finding};
use super::operand::Operand;
use super::rule::{Look, Reads};
use super::{Spec, Subject, Type};
use crate::challenge::Sought;
use crate::flow::JsonPath;
use crate::schema::Schema;
use crate::template::{Escape, Scope};
use crate::{folding, json_text, redact, text};

const FENCED: &str = "The answer is not JSON, as it stands in a Markdown fence (`allowFence: true` reads it)";

#[derive(Debug)]
pub(super) struct JsonRule {
    check: Check,
    aim: Aim,
    allows_fence: bool,
}

#[derive(Debug)]
enum Check {
    Validity {
        wanted: bool,
    },
    Exists(JsonPath),
    Equals(Equals),
    Schema(Schema),
    /// Asks whether the answer is JSON too, so other text is readable: it is not such JSON.
    JsonThatFits(Schema),
}

#[derive(Debug)]
struct Equals {
    path: JsonPath,
    value: Operand,
    /// The matches are always a list, even if there is one or none.
    all: bool,
}

impl JsonRule {
    pub fn new(spec: &Spec, aim: Aim) -> Result<Self, String> {
        let check = match spec.kind {
            Type::JsonSchema => Check::Schema(spec.need("schema", &spec.schema)?),
            Type::JsonPath => {
                let compares = spec.operator.is_none() || spec.operator(&[("equals", true), ("exists", false)])?;
                let all = spec.all.unwrap_or(false);
                if !compares && (spec.value.is_some() || all) {
                    return Err("`exists` takes no `value` and no `all`; use `equals` to compare".to_owned());
                }
                let path = spec.need("path", &spec.path)?.canonical();
                if compares {
                    Check::Equals(Equals { path, value: spec.value_or_expected()?, all })
                } else {
                    Check::Exists(path)
                }
            }
            _ => {
                let operators = [("IsValidJSON", true), ("IsNotValidJSON", false)];
                match (spec.operator.is_none() || spec.operator(&operators)?, &spec.schema) {
                    (wanted, None) => Check::Validity { wanted },
                    (true, Some(schema)) => Check::JsonThatFits(schema.clone()),
                    (false, Some(_)) => return Err("`IsNotValidJSON` takes no `schema`; use `not: true`".to_owned()),
                }
            }
        };
        Ok(Self { check, aim, allows_fence: spec.allow_fence.unwrap_or(false) })
    }
}

impl Look for JsonRule {
    fn look(&self, subject: &Subject<'_>) -> Result<Finding, String> {
        let whole = subject.answer.trim();
        let fenced = json_text::in_fence(whole).filter(|_| json_text::parse(whole).is_err());
        let answer = fenced.filter(|_| self.allows_fence).unwrap_or(whole);
        let not_json = if fenced.is_some() { FENCED } else { "The answer is not JSON" };
        let read = |find: &dyn Fn(&Value) -> Finding| match json_text::parse(answer) {
            Ok(json) => find(&folding::canonical_json(json)),
            Err(_) => Finding::unreadable(self.aim, not_json),
        };
        Ok(match &self.check {
            Check::Validity { wanted } => {
                let lowered = answer.to_lowercase();
                let is_valid = serde_json::from_str::<IgnoredAny>(&json_text::mend_surrogates(&lowered)).is_ok();
                Finding::new(is_valid == *wanted, if is_valid { "The answer is JSON" } else { not_json })
            }
            // A schema that accepts everything asks only whether the answer is JSON.
            Check::Schema(schema) if schema.accepts_everything() && json_text::parse(answer).is_err() => {
                Finding::new(false, not_json)
            }
            Check::JsonThatFits(_) if json_text::parse(answer).is_err() => Finding::new(false, not_json),
            Check::Schema(schema) | Check::JsonThatFits(schema) => read(&|json| match schema.check(json) {
                Ok(()) => Finding::new(true, "The answer fits the schema"),
                Err(cause) => Finding::new(false, format!("The answer does not fit the schema: {cause}")),
            }),
            Check::Exists(path) => read(&|json| match path.pick(json) {
                Some(field) => Finding::new(true, describe(path, &field)),
                None if json.is_object() || json.is_array() => Finding::new(false, lacks(path)),
                None => Finding::unreadable(self.aim, "The answer is no JSON object or list"),
            }),
            Check::Equals(equals) => {
                let wanted = equals.wanted(subject)?;
                read(&|json| equals.find(json, &wanted, self.aim))
            }
        })
    }

    fn reads(&self) -> Reads {
        match self.check {
            Check::Validity { .. } | Check::Exists(_) | Check::Equals(_) => Reads::PartOfAnswer,
            Check::Schema(_) | Check::JsonThatFits(_) => Reads::WholeAnswer,
        }
    }

    fn banned(&self, _: &Scope) -> Vec<Sought> {
        let (Check::Exists(path) | Check::Equals(Equals { path, .. })) = &self.check else { return Vec::new() };
        Vec::from_iter((self.aim == Aim::Ban).then(|| Sought::Path(path.clone())))
    }

    fn flaw(&self) -> Option<String> {
        let (Check::Schema(schema) | Check::JsonThatFits(schema)) = &self.check else { return None };
        schema.flaw().map(str::to_owned)
    }
}

/// The value of a `jsonPath` rule for one case.
struct Wanted {
    texts: Vec<String>,
    is_list: bool,
    /// The items of a single value that holds a JSON list.
    listed: Option<Vec<Value>>,
}

impl Equals {
    fn wanted(&self, subject: &Subject<'_>) -> Result<Wanted, String> {
        let is_list = self.value.is_list();
        let is_empty = self.value.templates().is_empty();
        let texts = if is_empty { Vec::new() } else { self.value.render(subject.scope, Escape::None)? };
        let texts: Vec<String> = texts.iter().map(|text| folding::canonical(text).into_owned()).collect();
        let listed = texts.first().filter(|_| !is_list).and_then(|only| serde_json::from_str(only).ok());
        Ok(Wanted { texts, is_list, listed })
    }

    fn find(&self, json: &Value, wanted: &Wanted, aim: Aim) -> Finding {
        let matches = self.path.matches(json);
        let is_container = json.is_object() || json.is_array();
        let wants_list = wanted.is_list || wanted.listed.is_some();
        let may_be_several = !self.path.is_singular();
        let field = match &matches[..] {
            [] if !is_container => return Finding::unreadable(aim, "The answer is no JSON object or list"),
            _ if self.all => matches.iter().copied().cloned().collect(),
            [] if may_be_several => return Finding::new(false, with_hint(lacks(&self.path), wants_list)),
            // The path may be misspelt, and then no answer could ever break the ban.
            [] => return Finding::unreadable(aim, lacks(&self.path)),
            [only] => (*only).clone(),
            several => several.iter().copied().cloned().collect::<Value>(),
        };
        let equals_each = |items: &[Value]| {
            items.len() == wanted.texts.len() && items.iter().zip(&wanted.texts).all(|(a, b)| equals_text(a, b))
        };
        let is_equal = match &field {
            Value::Array(items) if wanted.is_list || (self.all && !wants_list) => equals_each(items),
            field => equals_each(std::slice::from_ref(field)),
        };
        // One value never equals a list. A ban that compared the two as they stand could not fail.
        let is_lopsided = aim == Aim::Ban && !self.all && if may_be_several { !wants_list } else { !field.is_array() };
        let is_banned = |found: &&Value| {
            wanted.texts.iter().any(|text| equals_text(found, text))
                || wanted.listed.iter().flatten().any(|it| equals(found, it))
        };
        let is_there = is_equal || (is_lopsided && matches.iter().any(is_banned));
        let expected = if wanted.is_list { format!("[{}]", wanted.texts.join(", ")) } else { wanted.texts.concat() };
        let message = format!("{}; expected {}", describe(&self.path, &field), text::clip(&expected, 120));
        let is_doubtful = may_be_several && wants_list && !self.all;
        let note = "The matches are banned only as that whole list. To ban one value, give it alone.";
        Finding::new(is_there, with_hint(message, is_doubtful && matches.len() == 1 && !is_there))
            .noting((is_doubtful && aim == Aim::Ban).then(|| note.to_owned()))
    }
}

fn with_hint(message: String, applies: bool) -> String {
    if applies { format!("{message}. With `all: true`, the matches are always compared as a list") } else { message }
}

fn lacks(path: &JsonPath) -> String {
    format!("The answer has no {}", path.source())
}

fn describe(path: &JsonPath, field: &Value) -> String {
    format!("{} is {}", path.source(), text::clip(&field.to_string().replace(redact::GAP, redact::MARK), 120))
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
