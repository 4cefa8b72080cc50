//! The tables, a struct for each.

/// Declares a table as a module. Tables are joined by their queries, so none has relations.
macro_rules! table {
    ($(#[$doc:meta])* $module:ident, $name:literal { $($fields:tt)* }) => {
        $(#[$doc])*
        pub mod $module {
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

mod runs;

pub use runs::*;
