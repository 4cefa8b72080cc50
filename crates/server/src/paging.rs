//! Lists, whole or a page at a time.

use std::borrow::Cow;
use std::marker::PhantomData;

use evalgate_store::{Page, Scroll};
use futures::stream::{self, BoxStream};
use futures::{Stream, StreamExt, TryFutureExt, TryStreamExt};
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

/// JSON of the type `Shape`, whose one long list is sent as it is read.
pub struct Streamed<Shape> {
    pub pieces: BoxStream<'static, Result<String>>,
    shape: PhantomData<fn() -> Shape>,
}

pub type StreamedListing<T> = Streamed<Listing<T>>;

impl<Shape: Serialize> Streamed<Shape> {
    /// `items` go into the list that `envelope` ends with, which must be empty.
    pub async fn new<T: Serialize>(
        envelope: Shape,
        items: impl Stream<Item = Result<Vec<T>>> + Send + 'static,
    ) -> Result<Self> {
        let envelope = serde_json::to_string(&envelope)?;
        let (head, tail) = envelope.rsplit_once("[]").ok_or_else(|| Error::internal("a reply has no list"))?;
        let mut separator = "";
        let mut written = Box::pin(items.fuse().map(move |items| {
            let mut piece = String::new();
            for item in items? {
                piece.extend([std::mem::replace(&mut separator, ","), &serde_json::to_string(&item)?]);
            }
            Result::Ok(piece)
        }));
        // A database that is down can still get its own status while nothing has been sent.
        let first = format!("{head}[{}", written.try_next().await?.unwrap_or_default());
        let pieces = stream::iter([Ok(first)]).chain(written).chain(stream::iter([Ok(format!("]{tail}"))]));
        Ok(Self { pieces: pieces.boxed(), shape: PhantomData })
    }
}

/// Makes one view at a time, since a view may be far larger than its record.
pub fn views<R: Send + 'static, T: Send + 'static, F: Future<Output = Result<T>> + Send + 'static>(
    records: Scroll<R>,
    page: Option<Page>,
    view: impl Fn(R) -> F + Send + 'static,
) -> BoxStream<'static, Result<Vec<T>>> {
    let records = records.pieces(page).map_ok(|piece| stream::iter(piece).map(Result::Ok)).err_into::<Error>();
    records.try_flatten().and_then(move |record| view(record).map_ok(|view| vec![view])).boxed()
}

impl Paging {
    /// The listing of a list that may be long, or whose items may be large.
    pub async fn stream<
        R: Send + 'static,
        T: Serialize + Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    >(
        self,
        records: Scroll<R>,
        view: impl Fn(R) -> F + Send + 'static,
    ) -> Result<StreamedListing<T>> {
        let page = self.page()?;
        Streamed::new(self.envelope(&records).await?, views(records, page, view)).await
    }

    /// The listing of these records, without its items.
    pub async fn envelope<R, T>(self, records: &Scroll<R>) -> Result<Listing<T>> {
        let total = if self.is_asked() { records.count().await? } else { 0 };
        Ok(self.listing([], total))
    }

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
