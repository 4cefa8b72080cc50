//! The tables, a struct for each.

/// Declares a table as a module. Tables are joined by their queries, so none has relations.
macro_rules! table {
    ($(#[$doc:meta])* $module:ident, $name:literal { $($fields:tt)* }) => {
        $(#[$doc])*
        pub(crate) mod $module {
            use sea_orm::entity::prelude::*;

            #[derive(Debug, Clone, PartialEq, DeriveEntityModel)]
            #[sea_orm(table_name = $name)]
            pub struct Model { $($fields)* }

            #[derive(Debug, Clone, Copy, EnumIter, DeriveRelation)]
            pub enum Relation {}

            impl ActiveModelBehavior for ActiveModel {}
        }
    };
}

/// Like `table!`, for a record with an id and a date of creation, which is exported under the name given.
/// An `owned` record also belongs to a workspace.
macro_rules! record {
    ($(#[$doc:meta])* owned $record:ident in $module:ident, $name:literal { $($fields:tt)* }) => {
        record!($(#[$doc])* $record in $module, $name { pub workspace_id: String, $($fields)* });

        impl crate::Owned for $record {
            const WORKSPACE: $module::Column = $module::Column::WorkspaceId;
        }
    };
    ($(#[$doc:meta])* $record:ident in $module:ident, $name:literal { $($fields:tt)* }) => {
        table!($module, $name {
            #[sea_orm(primary_key, auto_increment = false)]
            pub id: String,
            pub created: crate::Timestamp,
            $($fields)*
        });

        $(#[$doc])*
        pub type $record = $module::Model;

        impl crate::Record for $record {
            type Table = $module::Entity;
            const ID: $module::Column = $module::Column::Id;
            const CREATED: $module::Column = $module::Column::Created;

            fn id(&self) -> &str {
                &self.id
            }
        }
    };
}

mod agents;
mod applications;
mod flows;
mod nodes;
mod reviews;
mod runs;
mod team;
mod test_sets;
mod usage;

pub(crate) use self::agents::*;
pub use self::applications::*;
pub use self::flows::*;
pub use self::nodes::*;
pub use self::reviews::*;
pub(crate) use self::runs::*;
pub use self::team::*;
pub use self::test_sets::*;
pub use self::usage::*;
