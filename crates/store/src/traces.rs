//! The traces of applications, and their spans as they arrived.

use std::collections::HashMap;

use evalgate_core::stored::Stored;
use evalgate_core::trace::TraceSpan;
use sea_orm::entity::prelude::*;
use sea_orm::sea_query::ExprTrait;
use sea_orm::{IntoActiveModel, QuerySelect, QueryTrait};

use crate::entities::trace::{Column, Entity};
use crate::entities::{message, recording, span};
use crate::records::of;
use crate::traffic::turns_with;
use crate::{Db, Result, Scroll, ServedFlow, Timestamp, Trace, Tx};

const EXPIRED_AT_ONCE: u64 = 200;

/// A span, ready to be written. It is serialized before its transaction begins.
pub struct EncodedSpan(span::Model);

#[derive(Default)]
pub struct TraceFilter {
    pub session_id: Option<String>,
    pub revision: Option<String>,
    /// The question or the answer has this text.
    pub search: Option<String>,
}

impl EncodedSpan {
    pub fn new(trace: &Trace, span: &TraceSpan) -> Result<Self> {
        Ok(Self(span::Model { trace: trace.id.clone(), span_id: span.span_id.clone(), body: span.encode()? }))
    }

    pub fn bytes(&self) -> usize {
        self.0.body.len()
    }
}

impl Db {
    /// Those of these traces that the flow has, by their trace ids.
    pub async fn traces(&self, flow: &ServedFlow, trace_ids: &[&str]) -> Result<HashMap<String, Trace>> {
        let wanted = Column::TraceId.is_in(trace_ids.iter().copied()).and(Column::FlowId.eq(&flow.id));
        Ok(self.all(Entity::find().filter(wanted)).await?.into_iter().map(|it| (it.trace_id.clone(), it)).collect())
    }

    /// Each application that a request went through has a part of its trace.
    pub async fn parts_of_trace(&self, workspace: &str, trace_id: &str) -> Result<Vec<Trace>> {
        self.all(of::<Trace>(workspace).filter(Column::TraceId.eq(trace_id.to_lowercase()))).await
    }

    pub async fn spans(&self, trace: &Trace) -> Result<Vec<TraceSpan>> {
        let rows = self.all(span::Entity::find().filter(span::Column::Trace.eq(&trace.id))).await?;
        rows.iter().map(|row| Ok(TraceSpan::decode(&row.body)?)).collect()
    }

    /// The newest first.
    pub fn scroll_traces(&self, flow: &ServedFlow, filter: &TraceFilter) -> Scroll<Trace> {
        let query = Entity::find()
            .filter(Column::FlowId.eq(&flow.id))
            .apply_if(filter.session_id.as_ref(), |query, id| query.filter(Column::SessionId.eq(id)))
            .apply_if(filter.revision.as_ref(), |query, it| query.filter(Column::Revision.eq(it)))
            .apply_if(filter.search.as_ref(), |query, it| {
                query.filter(Column::Id.in_subquery(turns_with(flow, it, None)))
            });
        self.scroll_newest::<Trace>(query)
    }
}

impl Tx {
    pub async fn add_spans(&self, spans: Vec<EncodedSpan>) -> Result<()> {
        let mut rows = spans.into_iter().map(|span| span.0.into_active_model()).peekable();
        while rows.peek().is_some() {
            span::Entity::insert_many(rows.by_ref().take(256)).exec_without_returning(&self.sql()).await?;
        }
        Ok(())
    }

    /// Deletes some traces of any workspace, with their messages and ratings. False once there are no more.
    pub async fn delete_traces_before(&self, moment: Timestamp) -> Result<bool> {
        let old = self.all(Entity::find().filter(Column::Received.lt(moment)).limit(EXPIRED_AT_ONCE)).await?;
        let messages = old.iter().flat_map(|trace| [trace.question_id.as_str(), trace.answer_id.as_str()]);
        self.delete_where::<message::Entity>(message::Column::Id.is_in(messages)).await?;
        let ids = old.iter().map(|trace| trace.id.as_str());
        Ok(self.delete_where::<recording::Entity>(recording::Column::Id.is_in(ids)).await? > 0)
    }
}
