//! The `http` step: a request whose every value stays a value.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::{Definition, Effect, Paths};
use crate::template::{Escape, Scope, Template};
use crate::{folding, text};

/// This step calls a service.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self", rename_all = "camelCase", deny_unknown_fields)]
#[schema(as = HttpStep)]
pub struct Http {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The connection supplies the key, pacing and retries, and the base of a relative `url`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub connection: Option<String>,
    pub url: Template,
    #[serde(skip_serializing_if = "Option::is_none")]
    method: Option<Method>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, Template>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<Body>,
    /// The answer is at this JSONPath in the reply. The default is the whole body.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer: Option<JsonPath>,
    /// A test sends the request, though its method is not GET.
    #[serde(default, skip_serializing_if = "text::is_false")]
    pub safe_in_tests: bool,
    /// A test uses this reply, and sends nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stub: Option<Value>,
    /// The application takes a case's `toolMocks` in place of its tools. With `false` it runs its real tools. If this is
    /// left out, a case with mocks is not sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uses_mocks: Option<bool>,
    /// The tool calls are at this JSONPath in the reply. A reply that has none there is an Error.
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_calls: Option<JsonPath>,
    /// The application leaves its tool calls out when it has made none.
    #[serde(default, skip_serializing_if = "text::is_false")]
    tool_calls_optional: bool,
    /// What the application retrieved is at this JSONPath.
    #[serde(skip_serializing_if = "Option::is_none")]
    passages: Option<JsonPath>,
    /// Its tokens, and perhaps `costUsd` or `model`, are at this JSONPath.
    #[serde(skip_serializing_if = "Option::is_none")]
    usage: Option<JsonPath>,
    /// Its whole exchange with its model is at this JSONPath.
    #[serde(skip_serializing_if = "Option::is_none")]
    messages: Option<JsonPath>,
    /// The step runs only in a conversation's first turn, and later turns see its output.
    #[serde(default, skip_serializing_if = "text::is_false")]
    pub once: bool,
}

crate::checked_when_read!(Http);

impl Http {
    /// Without a `method`, a step with a body posts it.
    pub fn method(&self) -> &str {
        let default = if self.body.is_some() { "POST" } else { "GET" };
        self.method.as_ref().map_or(default, |method| &method.0)
    }

    pub fn paths(&self) -> Paths<'_> {
        Paths {
            answer: self.answer.as_ref(),
            tool_calls: self.tool_calls.as_ref(),
            are_calls_optional: self.tool_calls_optional,
            passages: self.passages.as_ref(),
            usage: self.usage.as_ref(),
            messages: self.messages.as_ref(),
        }
    }

    /// An effect with neither of the two ways into a test.
    pub fn is_unsent_in_tests(&self) -> bool {
        self.method() != "GET" && !self.safe_in_tests && self.stub.is_none()
    }

    pub fn render_url(&self, scope: &Scope) -> Result<String, String> {
        let url = self.url.render_escaped(scope, Escape::Url)?;
        // Encoding cannot protect these two: every URL parser resolves them.
        let path = url.split(['?', '#']).next().unwrap_or_default();
        if self.url.constant().is_none() && path.split('/').any(|segment| matches!(segment, "." | "..")) {
            return Err("a value of `.` or `..` cannot be sent as part of a URL's path".to_owned());
        }
        Ok(url)
    }

    fn written_templates(&self) -> Vec<&Template> {
        [&self.url].into_iter().chain(self.headers.values()).chain(self.body.iter().flat_map(Body::templates)).collect()
    }

    fn check(&self) -> Result<(), &'static str> {
        let url = self.url.source().to_lowercase();
        if self.connection.is_none() && !["http://", "https://", "{"].iter().any(|start| url.starts_with(start)) {
            return Err("`url` must start with http:// or https://, unless the step has a `connection`");
        }
        if self.safe_in_tests && self.stub.is_some() {
            return Err("`safeInTests` sends the request and `stub` does not; keep one");
        }
        self.paths().check()
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Method(String);

impl Definition for Http {
    fn answers(&self) -> bool {
        true
    }

    fn templates(&self) -> Vec<&Template> {
        self.written_templates()
    }

    fn connection(&self) -> Option<&str> {
        self.connection.as_deref()
    }

    fn outside_effect(&self) -> Option<Effect<'_>> {
        (self.method() != "GET").then(|| self.effect())
    }

    fn has_stub(&self) -> bool {
        self.stub.is_some()
    }
}

impl TryFrom<String> for Method {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        const KNOWN: &[&str] = &["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"];
        let upper = name.to_uppercase();
        if KNOWN.contains(&upper.as_str()) { Ok(Self(upper)) } else { Err(text::unknown("method", &name, KNOWN)) }
    }
}

/// An RFC 9535 query.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct JsonPath {
    source: String,
    query: serde_json_path::JsonPath,
}

impl JsonPath {
    pub fn source(&self) -> &str {
        &self.source
    }

    /// The one match, or a list of them if there are several.
    pub fn pick(&self, json: &Value) -> Option<Value> {
        match self.matches(json).as_slice() {
            [] => None,
            [only] => Some((*only).clone()),
            several => Some(several.iter().copied().cloned().collect()),
        }
    }

    pub fn matches<'a>(&self, json: &'a Value) -> Vec<&'a Value> {
        self.query.query(json).all()
    }

    /// The same path, for JSON whose keys are in normal form C.
    pub(crate) fn canonical(self) -> Self {
        Self::try_from(folding::canonical(&self.source).into_owned()).unwrap_or(self)
    }

    /// Whether it can match at most one value.
    pub(crate) fn is_singular(&self) -> bool {
        !self.outside_quotes().any(|part| part.contains(['*', '?', ':', ',']) || part.contains(".."))
    }

    pub(crate) fn has_filter(&self) -> bool {
        self.outside_quotes().any(|part| part.contains('?'))
    }

    fn outside_quotes(&self) -> impl Iterator<Item = &str> {
        self.source.split(['\'', '"']).step_by(2)
    }
}

impl TryFrom<String> for JsonPath {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        // The parser recurses, and backtracks, for each level.
        if source.matches(['(', '?']).count() > 8 {
            return Err("this JSONPath has more than 8 filters and groups; simplify it".to_owned());
        }
        match serde_json_path::JsonPath::parse(&source) {
            Ok(query) => Ok(Self { source, query }),
            Err(error) => Err(format!("`{source}` is not a JSONPath ({error}); write one such as $.answer")),
        }
    }
}

impl From<JsonPath> for String {
    fn from(path: JsonPath) -> String {
        path.source
    }
}

/// Structured data whose strings are templates.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "Value")]
pub struct Body {
    written: Value,
    shape: Shape,
}

#[derive(Debug, Clone)]
enum Shape {
    Fixed(Value),
    Text(Template),
    List(Vec<Shape>),
    Map(Vec<(String, Shape)>),
}

impl Body {
    pub fn render(&self, scope: &Scope) -> Result<Value, String> {
        self.shape.render(scope)
    }

    pub(crate) fn templates(&self) -> Vec<&Template> {
        let mut templates = Vec::new();
        self.shape.collect_templates(&mut templates);
        templates
    }

    pub(super) fn written(&self) -> &Value {
        &self.written
    }

    /// Whether a template in it can become a list or an object, whose fields are not known before it is rendered.
    pub(super) fn is_open(&self) -> bool {
        self.templates()
            .iter()
            .filter_map(|it| it.sole_expression())
            .any(|it| !["input", "answer"].contains(&it.trim()))
    }
}

impl TryFrom<Value> for Body {
    type Error = String;

    fn try_from(written: Value) -> Result<Self, String> {
        let shape = Shape::new(&written)?;
        if let Shape::Text(template) = &shape {
            let squeezed: String = template.source().split_whitespace().collect();
            if template.constant().is_none() && ["{\"", "["].iter().any(|start| squeezed.starts_with(start)) {
                return Err("a quote in a case would break JSON that is written as text; \
                    write `body` as keys and values, such as {question: \"{{ input }}\"}"
                    .to_owned());
            }
        }
        Ok(Self { written, shape })
    }
}

impl From<Body> for Value {
    fn from(body: Body) -> Value {
        body.written
    }
}

impl Shape {
    fn new(value: &Value) -> Result<Self, String> {
        Ok(match value {
            Value::String(text) => Self::Text(Template::new(text.as_str())?),
            Value::Array(items) => Self::List(items.iter().map(Self::new).collect::<Result<_, _>>()?),
            Value::Object(fields) => {
                let fields = fields.iter().map(|(key, value)| Ok((key.clone(), Self::new(value)?)));
                Self::Map(fields.collect::<Result<_, String>>()?)
            }
            fixed => Self::Fixed(fixed.clone()),
        })
    }

    fn render(&self, scope: &Scope) -> Result<Value, String> {
        match self {
            Self::Fixed(value) => Ok(value.clone()),
            Self::Text(template) => template.render_json(scope),
            Self::List(items) => items.iter().map(|item| item.render(scope)).collect(),
            Self::Map(fields) => fields.iter().map(|(key, value)| Ok((key.clone(), value.render(scope)?))).collect(),
        }
    }

    fn collect_templates<'a>(&'a self, found: &mut Vec<&'a Template>) {
        match self {
            Self::Fixed(_) => {}
            Self::Text(template) => found.push(template),
            Self::List(items) => items.iter().for_each(|item| item.collect_templates(found)),
            Self::Map(fields) => fields.iter().for_each(|(_, value)| value.collect_templates(found)),
        }
    }
}
