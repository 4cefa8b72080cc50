//! A session with one MCP server, over a program's pipes or over streamable HTTP.

use std::error::Error;

use evalgate_core::flow::Offer;
use evalgate_core::{limits, text};
use rmcp::model::{CallToolRequestParams, CallToolResult, ErrorCode, ProtocolVersion};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{IntoTransport, StreamableHttpClientTransport};
use rmcp::{RoleClient, ServiceError};
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite};

use crate::{CallError, Clock, Connection, ErrorKind, Secrets};

const MOST_PAGES: usize = 100;

pub struct McpSession {
    service: RunningService<RoleClient, ()>,
    secrets: Secrets,
    /// A service that breaks may be back later. A program that breaks is at fault itself.
    breakage: ErrorKind,
}

/// What a tool gives back to the model.
#[derive(Debug, Clone)]
pub struct ToolOutput {
    pub content: String,
    pub is_error: bool,
}

/// This leaves room for the escapes around a result, and for its structured copy.
fn largest_message() -> usize {
    limits::get().answer_bytes.max.saturating_mul(4)
}

impl Connection {
    pub async fn open_mcp(&self, clock: &mut Clock) -> Result<McpSession, CallError> {
        let url = self.endpoint.as_ref().ok_or_else(|| CallError::rejected("this connection has no `baseUrl`"))?;
        let bearer = self.bearer(None, clock).await?.map(|token| (reqwest::header::AUTHORIZATION, token));
        let headers = self.headers.iter().map(|(name, value)| (name.clone(), value.clone())).chain(bearer);
        let config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
            .custom_headers(headers.collect())
            .max_json_response_size(largest_message())
            .max_sse_event_size(largest_message());
        let transport = StreamableHttpClientTransport::with_client(self.network.client(url)?.clone(), config);
        McpSession::open(transport, self.secrets.clone(), ErrorKind::Outage).await
    }
}

impl McpSession {
    pub async fn over_pipes(
        output: impl AsyncRead + Send + Unpin + 'static,
        input: impl AsyncWrite + Send + Unpin + 'static,
    ) -> Result<Self, CallError> {
        let transport = AsyncRwTransport::new_client(output, input).with_max_line_length(largest_message());
        Self::open(transport, Secrets::default(), ErrorKind::Unusable).await
    }

    async fn open<E: Error + Send + Sync + 'static, A>(
        transport: impl IntoTransport<RoleClient, E, A>,
        secrets: Secrets,
        breakage: ErrorKind,
    ) -> Result<Self, CallError> {
        let lifecycle = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::LATEST],
            legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
        };
        match ().serve_with_lifecycle(transport, lifecycle).await {
            Ok(service) => Ok(Self { service, secrets, breakage }),
            Err(rmcp::service::ClientInitializeError::LegacyFallbackFailed { fallback, .. }) => {
                Err(broken(&fallback, &secrets, breakage))
            }
            Err(error) => Err(broken(&error, &secrets, breakage)),
        }
    }

    /// The tools are sorted by name, as servers do not promise an order. `only` picks some of them.
    pub async fn offers(&self, only: Option<&[String]>) -> Result<Vec<Offer>, CallError> {
        let listed = self.service.list_all_tools_with_max_pages(MOST_PAGES).await;
        let mut tools = listed.map_err(|error| broken(&error, &self.secrets, self.breakage))?.items;
        tools.sort_by(|a, b| a.name.cmp(&b.name));
        let names: Vec<&str> = tools.iter().map(|tool| &*tool.name).collect();
        if let Some(missing) = only.into_iter().flatten().find(|name| !names.contains(&name.as_str())) {
            return Err(CallError::rejected(text::unknown("tool", missing, &names)));
        }
        tools.retain(|tool| only.is_none_or(|only| only.iter().any(|name| *name == tool.name)));
        let offer = |tool: rmcp::model::Tool| {
            let parameters = json!(*tool.input_schema).try_into().map_err(|cause| {
                CallError::unusable(format!("the schema of its tool `{}` cannot be used: {cause}", tool.name))
            })?;
            Ok(Offer {
                name: tool.name.into(),
                description: tool.description.map(Into::into),
                parameters,
                strict: None,
            })
        };
        tools.into_iter().map(offer).collect()
    }

    pub async fn call(&self, name: &str, arguments: &Value) -> Result<ToolOutput, CallError> {
        let arguments = arguments.as_object().cloned().unwrap_or_default();
        let request = CallToolRequestParams::new(name.to_owned()).with_arguments(arguments);
        let mut output = match self.service.call_tool(request).await {
            Ok(result) => ToolOutput { is_error: result.is_error == Some(true), content: text_of(&result)? },
            Err(ServiceError::McpError(refusal)) if refusal.code == ErrorCode::INVALID_PARAMS => {
                ToolOutput { content: refusal.message.into(), is_error: true }
            }
            Err(error) => return Err(broken(&error, &self.secrets, self.breakage)),
        };
        self.secrets.scrub(&mut output.content);
        Ok(output)
    }

    pub fn is_closed(&self) -> bool {
        self.service.is_transport_closed()
    }
}

/// A model that is not shown a tool's image would be tested on less than it gets elsewhere.
fn text_of(result: &CallToolResult) -> Result<String, CallError> {
    let mut texts = Vec::new();
    for block in result.content.iter().map(|block| json!(block)) {
        texts.push(match block["text"].as_str().or(block["resource"]["text"].as_str()) {
            Some(text) => text.to_owned(),
            None if block["type"] == "resource_link" => block.to_string(),
            None => {
                return Err(CallError::unusable("its result is not text, and only text can be passed to the model"));
            }
        });
    }
    let structured = result.structured_content.as_ref().filter(|_| texts.is_empty());
    Ok(structured.map_or_else(|| texts.join("\n"), Value::to_string))
}

fn broken(error: &(dyn Error + 'static), secrets: &Secrets, kind: ErrorKind) -> CallError {
    // The outer errors name types of the library, and say little else.
    let cause = std::iter::successors(Some(error), |error| Error::source(*error)).last().unwrap_or(error);
    CallError::new(kind, text::one_line(&secrets.scrub_error(cause.to_string()), 500))
}
