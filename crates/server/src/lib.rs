//! The team server.
//!
//! Every rule and every permission is in `services`. `api` only translates between those and HTTP, and `web`
//! serves the files of the web app, which calls the API.

mod access;
pub mod admin;
mod api;
mod app;
mod backlog;
mod compat;
mod config;
mod error;
mod input;
mod memo;
mod node;
mod paging;
mod permissions;
mod recent;
mod revision;
mod services;
mod telemetry;
mod throttle;
mod ticker;
#[doc(hidden)]
pub mod types;
mod vault;
mod web;

pub use self::config::Config;
pub use self::error::{Error, Result};
pub use self::node::{Server, Worker};
