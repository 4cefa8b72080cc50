//! The only code that speaks to providers: requests, retries, pacing and prices.
//!
//! The three wire formats are written here rather than taken from a client library, because a verdict depends on
//! details that those smooth over: the answer's exact text, why the model stopped, and a cap on the reply's size.

mod address;
mod chat;
mod clock;
mod connection;
mod continuation;
mod dialect;
mod embed;
mod error;
mod events;
mod exchange;
mod guard;
mod mail;
mod mcp;
mod network;
mod oauth;
mod pacer;
mod pieces;
mod price;
mod refusal;
mod rerank;
mod secrets;
mod service;
mod stream;
mod thinking;
mod transport;
mod wire;

pub use address::{default_address_variable, default_key_variables};
pub use chat::{ChatReply, ChatRequest, Stop, TokenSink};
pub use clock::Clock;
pub use connection::Connection;
pub use continuation::{Native, Sent};
pub use embed::TextRole;
pub use error::{CallError, ErrorKind};
pub use events::Event;
pub use guard::Guard;
pub use mail::Mail;
pub use mcp::{McpSession, ToolOutput};
pub use network::{Network, is_loopback};
pub use oauth::ClientCredentials;
pub use pacer::SharedTurns;
pub use pieces::Pieces;
pub use price::{Tariff, Tokens};
pub use rerank::Ranking;
pub use secrets::Secrets;
pub use service::{Cookies, ServiceReply, ServiceRequest, Visit};
pub use thinking::Unclear;
pub use wire::openai_tools::join_call_fragments;
