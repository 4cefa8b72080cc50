//! The permission keys, and the roles that are built in.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use evalgate_core::text;

use crate::{Error, Result};

pub type Permissions = BTreeSet<String>;

/// What a team works on, as against how it is run.
const WORK: [&str; 7] = ["chatflows", "agentflows", "assistants", "datasets", "evaluators", "evaluations", "knowledge"];
const VERBS: [&str; 4] = ["view", "create", "update", "delete"];

pub static ALL: LazyLock<Permissions> = LazyLock::new(|| {
    let others = ["evaluations:run", "usage:view", "audit:view", "users:manage", "roles:manage"];
    &keys(&WORK, &VERBS, &others) | &keys(&["credentials", "apikeys"], &VERBS, &[])
});

/// Each with its id and its name.
pub fn built_in_roles() -> [(&'static str, &'static str, Permissions); 3] {
    [
        ("member", "Member", keys(&WORK, &["view"], &["usage:view"])),
        ("editor", "Editor", keys(&WORK, &VERBS, &["usage:view", "evaluations:run", "credentials:view"])),
        ("admin", "Admin", ALL.clone()),
    ]
}

fn keys(families: &[&str], verbs: &[&str], others: &[&str]) -> Permissions {
    let product = families.iter().flat_map(|family| verbs.iter().map(move |verb| format!("{family}:{verb}")));
    product.chain(others.iter().map(ToString::to_string)).collect()
}

pub fn parse(written: &[String]) -> Result<Permissions> {
    let known = |key: &String| {
        let refusal = || Error::invalid(text::unknown("permission", key, &ALL.iter().collect::<Vec<_>>()));
        ALL.get(key.trim()).cloned().ok_or_else(refusal)
    };
    written.iter().map(known).collect()
}

/// Either lets someone start or stop a run.
pub const RUNNERS: &[&str] = &["evaluations:run", "evaluations:create"];
