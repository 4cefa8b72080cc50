//! What each MCP server was last seen to offer. With it a page can say that a pass is out of date, and call nothing.

use evalgate_core::flow::Listing;
use evalgate_core::stored::Stored;
use sea_orm::sea_query::OnConflict;
use sea_orm::{EntityTrait, IntoActiveModel};
use serde_json::Value;

use crate::entities::tool_listing::{Column, Entity, Model};
use crate::{Db, Result, Tx};

impl Db {
    pub async fn tool_listing(&self, workspace: &str, key: &str) -> Result<Option<Listing>> {
        let row = Entity::find_by_id((workspace.to_owned(), key.to_owned())).one(&self.sql()).await?;
        Ok(row.map(|row| Value::decode(&row.body).and_then(serde_json::from_value)).transpose()?)
    }
}

impl Tx {
    pub async fn set_tool_listing(&self, workspace: &str, key: &str, listing: &Listing) -> Result<()> {
        let body = serde_json::to_value(listing)?.encode()?;
        let row = Model { workspace_id: workspace.to_owned(), key: key.to_owned(), body };
        let replace = OnConflict::columns([Column::WorkspaceId, Column::Key]).update_column(Column::Body).to_owned();
        Entity::insert(row.into_active_model()).on_conflict(replace).exec_without_returning(&self.sql()).await?;
        Ok(())
    }
}
