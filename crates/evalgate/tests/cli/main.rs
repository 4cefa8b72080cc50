//! The binary, run as a user runs it, against fakes on loopback.

#![allow(clippy::unwrap_used, clippy::panic)]

mod assistant;
mod cache_and_cost;
mod calibrate;
mod compare;
mod demo;
mod docs;
mod dry_run;
mod fail_fast;
mod flips;
mod gate;
mod import;
mod installing;
mod judges;
mod kept_stores;
mod nodes;
mod operations;
mod outside;
mod project;
mod providers;
mod regrade;
mod released;
mod reports;
mod resume;
mod retrieval;
mod routes;
mod served;
mod serving;
mod shipping;
mod stages;
mod steps;
mod suites;
