//! The only code that speaks to providers: requests, retries, pacing and prices.
//!
//! The three wire formats are written here rather than taken from a client library, because a verdict depends on
//! details that those smooth over: the answer's exact text, why the model stopped, and a cap on the reply's size.

mod chat;
mod clock;
mod connection;
mod error;
mod exchange;
mod guard;
mod mail;
mod network;
mod pacer;
mod price;
mod rerank;
mod secrets;
mod service;
mod stream;
mod transport;
mod wire;

pub use chat::{ChatReply, ChatRequest, Stop, TokenSink};
pub use clock::Clock;
pub use connection::{Connection, default_key_variables};
pub use error::{CallError, ErrorKind};
pub use guard::Guard;
pub use mail::Mail;
pub use network::Network;
pub use pacer::SharedTurns;
pub use price::{Tariff, Tokens};
pub use rerank::Ranking;
pub use service::ServiceRequest;
