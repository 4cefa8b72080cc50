//! Runs a flow's steps, scores the answers, and executes runs. The command line and the server both stand on it.
//!
//! A fault of one case is data: it becomes that case's Error. Only a fault of the store is an `Err`.

pub mod calibration;
pub mod challenge;
pub mod comparison;
mod compat;
pub mod estimate;
mod fault;
pub mod flow;
mod functions;
mod grader;
mod indexing;
mod mcp;
mod models;
pub mod pipeline;
pub mod planner;
mod process;
pub mod run;
pub mod totals;
pub mod traces;

pub use fault::Fault;
pub use grader::{Folders, Grader};
pub use mcp::Listings;
pub use models::{Cache, Models};
