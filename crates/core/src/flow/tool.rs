//! The tools of a `generate` step.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{Body, Command, CommandLine, Definition, Http};
use crate::schema::Schema;
use crate::template::{Scope, Template};
use crate::{folding, hash, text};

/// Every provider takes a name of this length.
const LONGEST_NAME: usize = 64;

/// A tool that the model may call, or an MCP server with several.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self", rename_all = "camelCase", deny_unknown_fields)]
pub struct Tool {
    pub name: Option<String>,
    pub description: Option<String>,
    /// The arguments must fit this JSON Schema.
    pub parameters: Option<Schema>,
    /// OpenAI and Anthropic then hold the arguments to the schema themselves.
    pub strict: Option<bool>,
    /// The tool sends this request, whose templates see `args`.
    pub http: Option<Http>,
    /// The tool runs this program, which gets the arguments as JSON on standard input.
    pub command: Option<Command>,
    pub mcp: Option<McpServer>,
    /// The model is offered only these tools of the MCP server.
    pub only: Option<Vec<String>>,
    /// A test uses this result, and does not run the tool. It is a template that sees `args`.
    #[schema(value_type = Option<Value>)]
    pub stub: Option<Stub>,
    /// The tool has no effect, so a test may run it. It is `true`, or for an MCP server a list of names.
    #[schema(value_type = Option<Value>)]
    read_only: Option<Marked>,
    /// A test may run the tool, though it has an effect. It is written as `readOnly` is.
    #[schema(value_type = Option<Value>)]
    safe_in_tests: Option<Marked>,
    /// OpenAI's spelling has `type: function`, and the first four fields under `function`.
    #[serde(rename = "type")]
    kind: Option<OpenAiKind>,
    function: Option<OpenAiFunction>,
}

/// An MCP server is a program that speaks over standard input and output, or is reached through a connection.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct McpServer {
    pub run: Option<CommandLine>,
    /// The connection's `baseUrl` is the server's endpoint for streamable HTTP.
    pub connection: Option<String>,
}

/// It is `true` for one tool, and a list of names for an MCP server.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(untagged, expecting = "this must be `true`, `false` or a list of tools' names")]
enum Marked {
    All(bool),
    Named(Vec<String>),
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
enum OpenAiKind {
    Function,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct OpenAiFunction {
    name: String,
    description: Option<String>,
    parameters: Option<Schema>,
    strict: Option<bool>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "Value", untagged)]
pub enum Stub {
    Text(Template),
    Structured(Body),
}

/// A tool as a model is told of it.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Serialize)]
pub struct Offer {
    pub name: String,
    pub description: Option<String>,
    pub parameters: Schema,
    pub strict: Option<bool>,
}

/// What an MCP server offered to a flow at one moment.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listing {
    pub names: Vec<String>,
    /// It covers the tools' names, descriptions and schemas.
    pub hash: String,
}

impl Listing {
    pub fn of(offers: &[Offer]) -> Self {
        Self { names: offers.iter().map(|offer| offer.name.clone()).collect(), hash: hash::of(&offers) }
    }
}

impl Offer {
    /// Says why the tool cannot take these arguments, in words for the model.
    pub fn refusal(&self, arguments: &Value) -> Option<String> {
        if !arguments.is_object() {
            return Some(format!(
                "The arguments must be a JSON object, not {}.",
                text::one_line(&arguments.to_string(), 300)
            ));
        }
        let checked = self.parameters.check(&folding::canonical_json(arguments.clone()));
        checked.err().map(|cause| format!("The arguments do not fit the tool's parameters: {cause}."))
    }
}

impl Stub {
    pub fn render(&self, scope: &Scope) -> Result<String, String> {
        match self {
            Self::Text(template) => template.render(scope),
            Self::Structured(body) => body.render(scope).map(|value| value.to_string()),
        }
    }

    fn templates(&self) -> Vec<&Template> {
        match self {
            Self::Text(template) => vec![template],
            Self::Structured(body) => body.templates(),
        }
    }
}

impl TryFrom<Value> for Stub {
    type Error = String;

    fn try_from(written: Value) -> Result<Self, String> {
        match written {
            Value::String(source) => Template::new(source).map(Self::Text),
            structured => structured.try_into().map(Self::Structured),
        }
    }
}

impl Tool {
    /// It is `None` for an MCP server, which has to be asked.
    pub fn offer(&self) -> Option<Offer> {
        let no_parameters = || Schema::try_from(json!({"type": "object", "properties": {}})).ok();
        let parameters = self.parameters.clone().or_else(no_parameters)?;
        Some(Offer { name: self.name.clone()?, description: self.description.clone(), parameters, strict: self.strict })
    }

    /// Stands for one MCP server and the choice of its tools, wherever that is written.
    pub fn listing_key(&self) -> Option<String> {
        self.mcp.as_ref().map(|server| hash::of(&(server, &self.only)))
    }

    /// It is `None` for an MCP server whose tools are not known.
    pub(super) fn names<'a>(&'a self, listings: &'a BTreeMap<String, Listing>) -> Option<&'a [String]> {
        let listed = || Some(&listings.get(&self.listing_key()?)?.names[..]);
        self.name.as_ref().map(std::slice::from_ref).or(self.only.as_deref()).or_else(listed)
    }

    pub fn has_body(&self) -> bool {
        self.http.is_some() || self.command.is_some() || self.mcp.is_some()
    }

    /// Whether the tool of this name is known to have no effect.
    pub fn is_read_only(&self, name: &str) -> bool {
        let is_get = self.http.as_ref().is_some_and(|http| http.method() == "GET");
        self.read_only.as_ref().map_or(is_get, |marked| marked.covers(name))
    }

    pub fn runs_in_tests(&self, name: &str) -> bool {
        let is_safe = self.safe_in_tests.as_ref().is_some_and(|marked| marked.covers(name));
        self.has_body() && (self.is_read_only(name) || is_safe || self.http.as_ref().is_some_and(|it| it.safe_in_tests))
    }

    /// The names that it picks out among the tools of its MCP server.
    pub fn picked_names(&self) -> impl Iterator<Item = &String> {
        let marked = [&self.read_only, &self.safe_in_tests].into_iter().flatten().flat_map(Marked::names);
        self.only.iter().flatten().chain(marked)
    }

    pub fn program(&self) -> Option<&CommandLine> {
        self.command.as_ref().map(|command| &command.run).or(self.mcp.as_ref().and_then(|server| server.run.as_ref()))
    }

    pub fn connection(&self) -> Option<&str> {
        self.http.as_ref().and_then(Definition::connection).or_else(|| self.mcp.as_ref()?.connection.as_deref())
    }

    pub fn templates(&self) -> Vec<&Template> {
        let of_bodies =
            self.http.iter().flat_map(Definition::templates).chain(self.command.iter().flat_map(Definition::templates));
        of_bodies.chain(self.stub.iter().flat_map(Stub::templates)).collect()
    }

    fn check(&self) -> Result<(), String> {
        if [self.http.is_some(), self.command.is_some(), self.mcp.is_some()].iter().filter(|it| **it).count() > 1 {
            return Err("a tool takes one of `http`, `command` and `mcp`; keep one".to_owned());
        }
        if self.http.as_ref().is_some_and(|http| http.stub.is_some()) {
            return Err("a tool's `stub` stands beside its `http`, not under it".to_owned());
        }
        let of_request = self.http.iter().map(|it| (it.paths(), it.once, it.uses_mocks));
        let mut bodies = of_request.chain(self.command.iter().map(|it| (it.paths(), it.once, it.uses_mocks)));
        if bodies.any(|(paths, once, uses_mocks)| paths.reports() || once || uses_mocks.is_some()) {
            return Err("a tool gives only a result, so of a step's paths it takes `answer`, and it takes no `once` or `usesMocks`".to_owned());
        }
        if self.program().is_some_and(|program| program.has_in_code("args")) {
            return Err("a model's arguments would run as code here; read them from standard input".to_owned());
        }
        if let Some(flaw) = self.parameters.as_ref().and_then(Schema::flaw) {
            return Err(flaw.to_owned());
        }
        self.mcp.as_ref().map_or_else(|| self.check_single(), |server| self.check_server(server))
    }

    fn check_single(&self) -> Result<(), String> {
        let name = self.name.as_deref().ok_or("a tool needs a `name`, or `mcp`")?;
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
        if !(1..=LONGEST_NAME).contains(&name.len()) || !name.chars().all(is_allowed) {
            return Err(format!(
                "a tool's `name` has 1 to {LONGEST_NAME} letters, digits, `_` and `-`; rename `{name}`"
            ));
        }
        if self.parameters.as_ref().is_some_and(|schema| schema.source()["type"] != "object") {
            return Err(format!("the `parameters` of `{name}` must be a JSON Schema with `type: object`"));
        }
        if self.picked_names().next().is_some() {
            return Err(format!("only an MCP server takes a list of names; for `{name}`, write `readOnly: true`"));
        }
        let is_marked = [&self.read_only, &self.safe_in_tests].into_iter().flatten().any(|it| it.covers(name));
        if is_marked && !self.has_body() {
            return Err(format!("`{name}` has nothing for a test to run; give it `http` or `command`"));
        }
        Ok(())
    }

    fn check_server(&self, server: &McpServer) -> Result<(), String> {
        if server.run.is_some() == server.connection.is_some() {
            return Err("`mcp` takes either `run` or `connection`".to_owned());
        }
        if server.run.iter().flat_map(CommandLine::templates).any(|template| template.constant().is_none()) {
            return Err("one MCP server serves every case, so its `run` cannot have a template".to_owned());
        }
        if self.name.is_some() || self.description.is_some() || self.parameters.is_some() || self.strict.is_some() {
            return Err(
                "an MCP server names and describes its own tools; to choose among them, write `only`".to_owned()
            );
        }
        if self.only.as_ref().is_some_and(Vec::is_empty) {
            return Err("`only` is empty; name the tools to offer, or leave it out".to_owned());
        }
        Ok(())
    }

    fn in_own_spelling(self) -> Result<Self, String> {
        match self.function.clone() {
            None => Ok(Self { kind: None, ..self }),
            Some(_) if self.name.is_some() || self.description.is_some() || self.parameters.is_some() => {
                Err("this tool is described both under `function` and beside it; keep one".to_owned())
            }
            Some(OpenAiFunction { name, description, parameters, strict }) => {
                let strict = strict.or(self.strict);
                Ok(Self { name: Some(name), description, parameters, strict, kind: None, function: None, ..self })
            }
        }
    }
}

impl Marked {
    fn covers(&self, name: &str) -> bool {
        matches!(self, Self::All(true)) || self.names().iter().any(|it| it == name)
    }

    fn names(&self) -> &[String] {
        if let Self::Named(names) = self { names } else { &[] }
    }
}

impl<'de> Deserialize<'de> for Tool {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let tool = Tool::deserialize(deserializer)?.in_own_spelling();
        tool.and_then(|tool| tool.check().map(|()| tool)).map_err(serde::de::Error::custom)
    }
}

impl Serialize for Tool {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Tool::serialize(self, serializer)
    }
}
