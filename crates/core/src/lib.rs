//! What Evalgate knows without any I/O: flows, datasets, evaluators, statistics and the gate rule.

mod arguments;
pub mod attachment;
pub mod breakdown;
pub mod calibration;
pub mod case;
pub mod caution;
pub mod challenge;
pub mod compare;
mod compat;
pub mod connection;
pub mod conversation;
pub mod dataset;
mod described;
pub mod document;
pub mod estimate;
pub mod evaluator;
pub mod execution;
pub mod flow;
#[doc(hidden)]
pub mod folding;
pub mod gate;
pub mod hash;
#[doc(hidden)]
pub mod hashed;
#[doc(hidden)]
pub mod json_text;
pub mod knowledge;
pub mod limits;
pub mod mean;
mod number;
pub mod options;
pub mod rate;
pub mod redact;
pub mod reducer;
pub mod reliability;
pub mod report;
pub mod run;
pub mod schema;
pub mod score;
pub mod stage;
pub mod stats;
#[doc(hidden)]
pub mod stored;
pub mod summary;
pub mod tag;
pub mod template;
pub mod text;
pub mod trace;
pub mod trail;
pub mod transcript;
pub mod usage;

pub use document::Problem;
