//! The permissions, and the roles that are built in.

use std::collections::BTreeSet;

use evalgate_core::text;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Error, Result};

pub type Permissions = BTreeSet<Permission>;

macro_rules! permissions {
    ($($variant:ident $key:tt,)*) => {
        /// What a role or an API key allows.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
        pub enum Permission {
            $(#[serde(rename = $key)] $variant,)*
        }

        impl Permission {
            const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn key(self) -> &'static str {
                match self {
                    $(Self::$variant => $key,)*
                }
            }
        }
    };
}

permissions! {
    AgentflowsCreate "agentflows:create",
    AgentflowsDelete "agentflows:delete",
    AgentflowsUpdate "agentflows:update",
    AgentflowsView "agentflows:view",
    ApikeysCreate "apikeys:create",
    ApikeysDelete "apikeys:delete",
    ApikeysUpdate "apikeys:update",
    ApikeysView "apikeys:view",
    AssistantsCreate "assistants:create",
    AssistantsDelete "assistants:delete",
    AssistantsUpdate "assistants:update",
    AssistantsView "assistants:view",
    AuditView "audit:view",
    ChatflowsCreate "chatflows:create",
    ChatflowsDelete "chatflows:delete",
    ChatflowsUpdate "chatflows:update",
    ChatflowsView "chatflows:view",
    CredentialsCreate "credentials:create",
    CredentialsDelete "credentials:delete",
    CredentialsUpdate "credentials:update",
    CredentialsView "credentials:view",
    DatasetsCreate "datasets:create",
    DatasetsDelete "datasets:delete",
    DatasetsUpdate "datasets:update",
    DatasetsView "datasets:view",
    EvaluationsCreate "evaluations:create",
    EvaluationsDelete "evaluations:delete",
    EvaluationsRun "evaluations:run",
    EvaluationsUpdate "evaluations:update",
    EvaluationsView "evaluations:view",
    EvaluatorsCreate "evaluators:create",
    EvaluatorsDelete "evaluators:delete",
    EvaluatorsUpdate "evaluators:update",
    EvaluatorsView "evaluators:view",
    KnowledgeCreate "knowledge:create",
    KnowledgeDelete "knowledge:delete",
    KnowledgeUpdate "knowledge:update",
    KnowledgeView "knowledge:view",
    RolesManage "roles:manage",
    TracesCreate "traces:create",
    UsageView "usage:view",
    UsersManage "users:manage",
}

/// Either lets someone start or stop a run.
pub const RUNNERS: &[Permission] = &[Permission::EvaluationsRun, Permission::EvaluationsCreate];

pub fn all() -> Permissions {
    Permission::ALL.iter().copied().collect()
}

/// Returns each role with its id and its name.
pub fn built_in_roles() -> [(&'static str, &'static str, Permissions); 3] {
    use Permission::*;
    let member = Permissions::from([
        AgentflowsView,
        AssistantsView,
        ChatflowsView,
        DatasetsView,
        EvaluationsView,
        EvaluatorsView,
        KnowledgeView,
        UsageView,
    ]);
    let changes = Permissions::from([
        AgentflowsCreate,
        AgentflowsUpdate,
        AgentflowsDelete,
        AssistantsCreate,
        AssistantsUpdate,
        AssistantsDelete,
        ChatflowsCreate,
        ChatflowsUpdate,
        ChatflowsDelete,
        DatasetsCreate,
        DatasetsUpdate,
        DatasetsDelete,
        EvaluationsCreate,
        EvaluationsUpdate,
        EvaluationsDelete,
        EvaluatorsCreate,
        EvaluatorsUpdate,
        EvaluatorsDelete,
        KnowledgeCreate,
        KnowledgeUpdate,
        KnowledgeDelete,
        EvaluationsRun,
        CredentialsView,
        TracesCreate,
    ]);
    let editor = &member | &changes;
    [("member", "Member", member), ("editor", "Editor", editor), ("admin", "Admin", all())]
}

fn find(key: &str) -> Option<Permission> {
    Permission::ALL.iter().copied().find(|permission| permission.key() == key.trim())
}

pub fn parse(written: &[String]) -> Result<Permissions> {
    let refusal = |key: &str| Error::invalid(text::unknown("permission", key, &keys(&all())));
    written.iter().map(|key| find(key).ok_or_else(|| refusal(key))).collect()
}

/// A key that this release does not know allows nothing.
pub fn of_stored(keys: &[String]) -> Permissions {
    keys.iter().filter_map(|key| find(key)).collect()
}

/// The permissions as they are stored.
pub fn keys(permissions: &Permissions) -> Vec<String> {
    permissions.iter().map(|permission| permission.key().to_owned()).collect()
}
