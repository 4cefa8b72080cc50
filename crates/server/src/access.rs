//! Who is asking, in which workspace, and what they may do there.

use evalgate_store::{DEFAULT_WORKSPACE, Db, User};

use crate::permissions::{self, Permission, Permissions};
use crate::services::team::roles;
use crate::{Error, Result};

#[derive(Clone)]
pub struct Actor {
    pub workspace: String,
    pub identity: Identity,
    pub permissions: Permissions,
    /// The revision that their write began from, if they said so.
    pub based_on: Option<String>,
}

#[derive(Clone)]
pub enum Identity {
    /// `session` is the hash of their cookie.
    User {
        user: User,
        session: String,
    },
    Key {
        id: String,
        name: String,
    },
    /// The server's own clock, or its operator at the command line. It is not the owner.
    System(&'static str),
}

/// Someone who may have no key, as public flows allow.
pub struct Caller {
    /// The refusal is theirs if they turn out to need one.
    pub actor: Result<Actor>,
    pub address: String,
}

impl Actor {
    fn new(workspace: &str, identity: Identity, permissions: Permissions) -> Self {
        Self { workspace: workspace.to_owned(), identity, permissions, based_on: None }
    }

    pub async fn of_key(db: &Db, hash: &str) -> Result<Self> {
        let key = db.key_by_hash(hash).await?;
        let key = key.ok_or_else(|| Error::unauthenticated("This API key is not valid."))?;
        let identity = Identity::Key { id: key.id, name: key.name };
        Ok(Self::new(&key.workspace_id, identity, permissions::of_stored(&key.permissions)))
    }

    /// None unless they belong to the workspace. The owner belongs to all.
    pub async fn of_user(db: &Db, user: User, session: String, workspace: &str) -> Result<Option<Self>> {
        let permissions = match db.member(workspace, &user.id).await? {
            _ if user.is_owner && db.workspace(workspace).await?.is_some() => permissions::all(),
            Some(member) => roles::find(db, workspace, &member.role_id).await?.permissions,
            None => return Ok(None),
        };
        Ok(Some(Self::new(workspace, Identity::User { user, session }, permissions)))
    }

    pub fn system(name: &'static str, workspace: &str) -> Self {
        Self::new(workspace, Identity::System(name), permissions::all())
    }

    /// Whoever has the link of `evalgate view`.
    pub fn viewer() -> Self {
        Self::new(DEFAULT_WORKSPACE, Identity::System("Viewer"), [Permission::EvaluationsView].into())
    }

    /// The same person with their rights in a workspace. A key has only its own.
    pub async fn moved_to(&self, db: &Db, workspace: &str) -> Result<Self> {
        let moved = match &self.identity {
            _ if workspace == self.workspace => Some(self.clone()),
            Identity::User { user, session } => Self::of_user(db, user.clone(), session.clone(), workspace).await?,
            Identity::Key { .. } | Identity::System(_) => None,
        };
        Ok(Self { based_on: self.based_on.clone(), ..moved.ok_or_else(|| Error::not_found("Workspace"))? })
    }

    /// As a workspace that their change reaches into sees them: by name, with no right there.
    pub fn seen_in(&self, workspace: &str) -> Self {
        Self::new(workspace, self.identity.clone(), Permissions::new())
    }

    /// As history and the audit log name them.
    pub fn label(&self) -> String {
        match &self.identity {
            Identity::User { user, .. } => user.email.clone(),
            Identity::Key { name, .. } => key_label(name),
            Identity::System(name) => (*name).to_owned(),
        }
    }

    pub fn is_owner(&self) -> bool {
        matches!(&self.identity, Identity::User { user, .. } if user.is_owner)
    }

    pub fn can(&self, permission: Permission) -> bool {
        self.permissions.contains(&permission)
    }

    pub fn need(&self, permission: Permission) -> Result<()> {
        self.need_any(&[permission])
    }

    pub fn need_any(&self, permissions: &[Permission]) -> Result<()> {
        if permissions.iter().any(|permission| self.can(*permission)) {
            return Ok(());
        }
        let keys: Vec<&str> = permissions.iter().map(|permission| permission.key()).collect();
        Err(Error::forbidden(format!("This needs the permission {}.", keys.join(" or "))))
    }

    /// `deed` ends the refusal, as in "override the gate".
    pub fn need_owner(&self, deed: &str) -> Result<()> {
        if self.is_owner() { Ok(()) } else { Err(Error::forbidden(format!("Only the owner can {deed}."))) }
    }

    /// Nobody hands out, or takes away, more than they have.
    pub fn need_all(&self, keys: &Permissions) -> Result<()> {
        match keys.difference(&self.permissions).next().map(|it| it.key()) {
            Some(key) => Err(Error::forbidden(format!("This involves {key}, which you do not have yourself."))),
            None => Ok(()),
        }
    }
}

pub fn key_label(name: &str) -> String {
    format!("API key {name}")
}
