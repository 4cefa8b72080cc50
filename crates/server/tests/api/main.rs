//! The server, over real HTTP on loopback, against scripted providers.
#![allow(clippy::unwrap_used, clippy::panic)]

mod assistants;
mod budgets;
mod checks;
mod client;
mod connections;
mod datasets;
mod drafts;
mod estimates;
mod evaluations;
mod fail_fast;
mod gate;
mod grid;
mod interleavings;
mod live_scoring;
mod people;
mod ratings;
mod regrades;
mod reviews;
mod route_table;
mod schedules;
mod storage;
mod team;
mod traffic;
mod trials;
mod web;
