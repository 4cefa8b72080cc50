//! A column of text that holds a value as versioned JSON.

use std::ops::{Deref, DerefMut};

use evalgate_core::stored::Stored;
use sea_orm::sea_query::{ArrayType, Nullable, ValueType, ValueTypeErr};
use sea_orm::{ColIdx, ColumnType, DbErr, QueryResult, TryGetError, TryGetable, Value};
use serde::Serialize;

#[derive(Debug, Clone, Default)]
pub struct Json<T>(pub T);

impl<T> Deref for Json<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Json<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

impl<T: Serialize> PartialEq for Json<T> {
    fn eq(&self, other: &Self) -> bool {
        serde_json::json!(self.0) == serde_json::json!(other.0)
    }
}

impl<T: Stored> From<Json<T>> for Value {
    /// A value that cannot be written becomes null, which its column refuses.
    fn from(json: Json<T>) -> Value {
        json.0.encode().ok().into()
    }
}

impl<T: Stored> TryGetable for Json<T> {
    fn try_get_by<I: ColIdx>(row: &QueryResult, index: I) -> Result<Self, TryGetError> {
        let value = T::decode(&String::try_get_by(row, index)?);
        value.map(Json).map_err(|error| TryGetError::DbErr(DbErr::Json(error.to_string())))
    }
}

impl<T: Stored> ValueType for Json<T> {
    fn try_from(value: Value) -> Result<Self, ValueTypeErr> {
        T::decode(&<String as ValueType>::try_from(value)?).map(Json).map_err(|_| ValueTypeErr)
    }

    fn type_name() -> String {
        "Json".to_owned()
    }

    fn array_type() -> ArrayType {
        ArrayType::String
    }

    fn column_type() -> ColumnType {
        ColumnType::Text
    }
}

impl<T> Nullable for Json<T> {
    fn null() -> Value {
        Value::String(None)
    }
}
