//! Lists, whole or a page at a time.

use std::borrow::Cow;

use evalgate_store::Page;
use serde::{Deserialize, Serialize};
use utoipa::openapi::Ref;
use utoipa::openapi::{ArrayBuilder, ObjectBuilder, OneOfBuilder, RefOr, Schema};
use utoipa::{IntoParams, PartialSchema, ToSchema};

use crate::{Error, Result};

const DEFAULT_LIMIT: u32 = 100;
const MAX_LIMIT: u32 = 1000;

#[derive(Debug, Clone, Copy, Default, Deserialize, IntoParams)]
pub struct Paging {
    /// The first page is 1.
    page: Option<u32>,
    /// A page has 100 items by default, and at most 1,000.
    limit: Option<u32>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Listing<T> {
    Whole(Vec<T>),
    Paged { total: u64, data: Vec<T> },
}

impl Paging {
    pub fn page(self) -> Result<Option<Page>> {
        self.is_asked().then(|| self.page_or_first(DEFAULT_LIMIT)).transpose()
    }

    /// For what is too large ever to be sent whole.
    pub fn page_or_first(self, default_limit: u32) -> Result<Page> {
        match (self.page.unwrap_or(1), self.limit.unwrap_or(default_limit)) {
            (page @ 1.., limit @ 1..=MAX_LIMIT) => {
                Ok(Page { offset: u64::from(page - 1) * u64::from(limit), limit: limit.into() })
            }
            _ => Err(Error::invalid(format!("`page` starts at 1, and `limit` must be from 1 to {MAX_LIMIT}."))),
        }
    }

    pub fn listing<T>(self, data: impl IntoIterator<Item = T>, total: u64) -> Listing<T> {
        let data = data.into_iter().collect();
        if self.is_asked() { Listing::Paged { total, data } } else { Listing::Whole(data) }
    }

    /// Pages a list that is already at hand.
    pub fn slice<T>(self, all: Vec<T>) -> Result<Listing<T>> {
        let total = all.len() as u64;
        let page = self.page()?.unwrap_or(Page { offset: 0, limit: u64::MAX });
        Ok(self.listing(all.into_iter().skip(page.offset as usize).take(page.limit as usize), total))
    }

    fn is_asked(self) -> bool {
        self.page.or(self.limit).is_some()
    }
}

impl<T: ToSchema> PartialSchema for Listing<T> {
    fn schema() -> RefOr<Schema> {
        let page = Ref::from_schema_name(format!("{}Page", T::name()));
        let description = "The reply is the whole list, or one page of it if the request has `page` or `limit`.";
        Schema::OneOf(OneOfBuilder::new().item(items::<T>()).item(page).description(Some(description)).build()).into()
    }
}

impl<T: ToSchema> ToSchema for Listing<T> {
    fn name() -> Cow<'static, str> {
        format!("{}Listing", T::name()).into()
    }

    fn schemas(schemas: &mut Vec<(String, RefOr<Schema>)>) {
        let page = ObjectBuilder::new().property("total", u64::schema()).property("data", items::<T>());
        schemas.push((format!("{}Page", T::name()), page.required("total").required("data").into()));
        schemas.push((T::name().into_owned(), T::schema()));
        T::schemas(schemas);
    }
}

fn items<T: ToSchema>() -> ArrayBuilder {
    ArrayBuilder::new().items(Ref::from_schema_name(T::name()))
}
