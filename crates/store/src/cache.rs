//! Model replies that are kept for `--cache`.

use evalgate_core::stored::Stored;
use sea_orm::sea_query::OnConflict;
use sea_orm::{EntityTrait, IntoActiveModel};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::entities::cached_reply::{Column, Entity, Model};
use crate::{Db, Result, Tx};

impl Db {
    pub async fn cached_reply<T: DeserializeOwned>(&self, workspace: &str, key: &str) -> Result<Option<T>> {
        let row = Entity::find_by_id((workspace.to_owned(), key.to_owned())).one(&self.sql()).await?;
        Ok(row.map(|row| Value::decode(&row.body).and_then(serde_json::from_value)).transpose()?)
    }
}

impl Tx {
    pub async fn cache_reply(&self, workspace: &str, key: &str, reply: &impl Serialize) -> Result<()> {
        let row = Model {
            workspace_id: workspace.to_owned(),
            key: key.to_owned(),
            body: serde_json::to_value(reply)?.encode()?,
        };
        let replace = OnConflict::columns([Column::WorkspaceId, Column::Key]).update_column(Column::Body).to_owned();
        Entity::insert(row.into_active_model()).on_conflict(replace).exec_without_returning(&self.sql()).await?;
        Ok(())
    }
}
