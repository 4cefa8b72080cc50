//! Queries about people and rights. Those that name no workspace are how a caller's workspace is found.

use sea_orm::QueryOrder;
use sea_orm::entity::prelude::*;
use sea_orm::sea_query::{ExprTrait, Query};

use crate::entities::{api_key, credential, member, setting, share, token, user, workspace};
use crate::purging::LIMBO;
use crate::records::{newest, of};
use crate::{ApiKey, Credential, Db, Member, Result, Setting, Share, Timestamp, Token, Tx, User, Workspace};

fn in_use() -> Select<workspace::Entity> {
    workspace::Entity::find().filter(workspace::Column::Id.ne(LIMBO))
}

impl Db {
    pub async fn setting(&self, name: &str) -> Result<Option<Setting>> {
        self.one(setting::Entity::find_by_id(name)).await
    }

    /// The oldest first.
    pub async fn workspaces(&self) -> Result<Vec<Workspace>> {
        self.all(in_use().order_by_asc(workspace::Column::Created)).await
    }

    pub async fn workspace(&self, id: &str) -> Result<Option<Workspace>> {
        self.one(in_use().filter(workspace::Column::Id.eq(id))).await
    }

    pub async fn user(&self, id: &str) -> Result<Option<User>> {
        self.one(user::Entity::find_by_id(id)).await
    }

    pub async fn user_by_email(&self, email: &str) -> Result<Option<User>> {
        self.one(user::Entity::find().filter(user::Column::Email.eq(email))).await
    }

    pub async fn owner(&self) -> Result<Option<User>> {
        self.one(user::Entity::find().filter(user::Column::IsOwner.eq(true))).await
    }

    /// The oldest first.
    pub async fn memberships(&self, user: &User) -> Result<Vec<Member>> {
        self.all(
            member::Entity::find().filter(member::Column::UserId.eq(&user.id)).order_by_asc(member::Column::Created),
        )
        .await
    }

    pub async fn member(&self, workspace: &str, user_id: &str) -> Result<Option<Member>> {
        self.one(of::<Member>(workspace).filter(member::Column::UserId.eq(user_id))).await
    }

    pub async fn token(&self, hash: &str, now: Timestamp) -> Result<Option<Token>> {
        self.one(token::Entity::find_by_id(hash).filter(token::Column::Expires.gt(now))).await
    }

    pub async fn tokens(&self, workspace: &str, purpose: &str, now: Timestamp) -> Result<Vec<Token>> {
        let query = token::Entity::find().filter(token::Column::WorkspaceId.eq(workspace));
        self.all(newest::<Token>(
            query.filter(token::Column::Purpose.eq(purpose)).filter(token::Column::Expires.gt(now)),
        ))
        .await
    }

    pub async fn key_by_hash(&self, hash: &str) -> Result<Option<ApiKey>> {
        self.one(api_key::Entity::find().filter(api_key::Column::Hash.eq(hash))).await
    }

    /// The workspace's own, and those shared into it.
    pub async fn usable_credentials(&self, workspace: &str) -> Result<Vec<Credential>> {
        let mut shared = Query::select();
        shared
            .column(share::Column::CredentialId)
            .from(share::Entity)
            .and_where(share::Column::WorkspaceId.eq(workspace));
        let usable = credential::Column::WorkspaceId.eq(workspace).or(credential::Column::Id.in_subquery(shared));
        self.all(newest::<Credential>(credential::Entity::find().filter(usable))).await
    }

    pub async fn shares(&self, credential: &Credential) -> Result<Vec<Share>> {
        self.all(share::Entity::find().filter(share::Column::CredentialId.eq(&credential.id))).await
    }
}

impl Tx {
    /// With no `email`, every token of that purpose.
    pub async fn revoke_tokens(&self, purpose: &str, email: Option<&str>) -> Result<()> {
        let of_purpose = token::Column::Purpose.eq(purpose);
        let condition =
            email.into_iter().fold(of_purpose, |condition, email| condition.and(token::Column::Email.eq(email)));
        self.delete_where::<token::Entity>(condition).await.map(drop)
    }

    pub async fn delete_expired_tokens(&self, now: Timestamp) -> Result<()> {
        self.delete_where::<token::Entity>(token::Column::Expires.lte(now)).await.map(drop)
    }
}
