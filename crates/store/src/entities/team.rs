//! The tables of people, their rights, and what a workspace connects to.

record!(Workspace in workspace, "workspaces" {
    pub name: String,
    /// `connection/model`
    pub default_judge: Option<String>,
});

record!(
    /// A fact about the whole organization, under its name as the id.
    Setting in setting, "settings" {
        pub value: String,
    }
);

record!(User in user, "users" {
    /// In lower case.
    pub email: String,
    pub name: String,
    pub password_hash: String,
    pub is_owner: bool,
});

record!(
    /// A sign-in or a one-time link. The id is the hash of its secret.
    Token in token, "tokens" {
        pub purpose: String,
        pub expires: crate::Timestamp,
        pub email: Option<String>,
        pub workspace_id: Option<String>,
        pub role_id: Option<String>,
        /// Who made an invitation.
        pub issuer: Option<String>,
    }
);

record!(owned Role in role, "roles" {
    pub name: String,
    pub permissions: crate::Json<Vec<String>>,
});

record!(owned Member in member, "members" {
    pub user_id: String,
    /// A role's id, or the name of a built-in one.
    pub role_id: String,
});

record!(owned ApiKey in api_key, "api_keys" {
    pub updated: crate::Timestamp,
    pub name: String,
    pub hash: String,
    /// The first characters of the secret, by which people recognise it.
    pub prefix: String,
    /// The email address of the person who made it, or who made the key that made it.
    pub maker: Option<String>,
    pub permissions: crate::Json<Vec<String>>,
});

record!(owned AuditEntry in audit_entry, "audit_entries" {
    pub actor: String,
    pub action: String,
    pub target_id: String,
    pub details: crate::Json<serde_json::Value>,
});

record!(owned Credential in credential, "credentials" {
    pub updated: crate::Timestamp,
    pub name: String,
    /// By the model's name.
    pub prices: crate::Json<std::collections::BTreeMap<String, evalgate_core::connection::Price>>,
    /// Its settings and its key, encrypted.
    pub sealed: String,
});

record!(
    /// Lets `workspace_id` use another workspace's credential.
    owned Share in share, "shares" {
        pub credential_id: String,
    }
);
