//! People, their workspaces and their rights.

pub mod accounts;
pub mod entry;
pub mod keys;
pub mod links;
pub mod members;
pub mod roles;
pub mod workspaces;
