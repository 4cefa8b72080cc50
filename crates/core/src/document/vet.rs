//! Refuses a flaw in what a user writes, and still opens stored data that has the same flaw.
//!
//! A release may learn that some input cannot work. Users' files and requests are read through a [`Node`](super::Node),
//! which applies the new rule. Stored JSON is read without it, and the flaw becomes an Error when it is tested.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{Deserializer, Error, Visitor};

/// The newtype name by which a value asks whether it comes from a user. A `Node` answers with `visit_some`.
pub(super) const VETTED: &str = "Vetted";

pub(crate) trait Vetted: Sized {
    /// Reads the value by the rules that stored data meets.
    fn read<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error>;

    /// Says why the value cannot do what its author meant, and what to write instead.
    fn flaw(&self) -> Option<String>;
}

pub(crate) fn read_vetted<'de, T: Vetted, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    deserializer.deserialize_newtype_struct(VETTED, Origin(PhantomData))
}

struct Origin<T>(PhantomData<T>);

impl<'de, T: Vetted> Visitor<'de> for Origin<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value")
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, stored: D) -> Result<T, D::Error> {
        T::read(stored)
    }

    fn visit_some<D: Deserializer<'de>>(self, written: D) -> Result<T, D::Error> {
        let value = T::read(written)?;
        match value.flaw() {
            Some(flaw) => Err(D::Error::custom(flaw)),
            None => Ok(value),
        }
    }
}
