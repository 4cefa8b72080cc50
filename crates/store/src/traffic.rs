//! Queries about a flow's messages, ratings and recorded executions.

use std::ops::RangeInclusive;

use sea_orm::entity::prelude::*;
use sea_orm::sea_query::{ExprTrait, Func, LikeExpr, Query, SelectStatement, UnionType};
use sea_orm::{FromQueryResult, Order, QueryOrder, QuerySelect, QueryTrait};

use crate::entities::{feedback, message, recording, staff_rating};
use crate::records::newest;
use crate::{
    ChatMessage, Db, Feedback, Page, Record, Recording, Result, Scroll, ServedFlow, StaffRating, Timestamp, Tx,
};

/// A span of time, and a place in it from which to go on.
#[derive(Debug, Clone, Default)]
pub struct Period {
    pub from: Option<Timestamp>,
    pub to: Option<Timestamp>,
    /// Only records older than the one with this time and id, whether or not it is still there.
    pub before: Option<(Timestamp, String)>,
}

impl Period {
    fn apply<R: Record>(&self, query: Select<R::Table>) -> Select<R::Table> {
        let older = |(time, id): &(Timestamp, String)| R::CREATED.lt(*time).or(R::CREATED.eq(*time).and(R::ID.lt(id)));
        let conditions = [
            self.from.map(|from| R::CREATED.gte(from)),
            self.to.map(|to| R::CREATED.lte(to)),
            self.before.as_ref().map(older),
        ];
        conditions.into_iter().flatten().fold(query, QueryFilter::filter)
    }
}

#[derive(Debug, Clone, Default)]
pub struct MessageFilter {
    pub chat_id: Option<String>,
    pub session_id: Option<String>,
    pub role: Option<&'static str>,
    pub chat_type: Option<String>,
    pub numbers: Option<RangeInclusive<i64>>,
    pub period: Period,
    /// Only answers with one of these ratings, and their questions.
    pub ratings: Vec<String>,
    /// Only the turns whose question or answer has this text.
    pub search: Option<String>,
    pub newest_first: bool,
}

fn messages_of(flow: &ServedFlow, filter: &MessageFilter) -> Select<message::Entity> {
    use message::Column;
    let mut query = filter
        .period
        .apply::<ChatMessage>(message::Entity::find().filter(Column::FlowId.eq(&flow.id)))
        .apply_if(filter.chat_id.as_ref(), |query, chat| query.filter(Column::ChatId.eq(chat)))
        .apply_if(filter.session_id.as_ref(), |query, session| query.filter(Column::SessionId.eq(session)))
        .apply_if(filter.search.as_ref(), |query, it| {
            query.filter(Column::RecordingId.in_subquery(turns_with(flow, it, filter.numbers.as_ref())))
        })
        .apply_if(filter.role, |query, role| query.filter(Column::Role.eq(role)))
        .apply_if(filter.chat_type.as_ref(), |query, kind| query.filter(Column::ChatType.eq(kind)))
        .apply_if(filter.numbers.as_ref(), |query, it| query.filter(Column::Number.between(*it.start(), *it.end())));
    if !filter.ratings.is_empty() {
        let rated = ratings_of(flow, &filter.ratings).select_only().column(feedback::Column::MessageId).into_query();
        let mut turns = Query::select();
        turns.column(Column::RecordingId).from(message::Entity).and_where(Column::Id.in_subquery(rated.clone()));
        // Only the numbers have an index, and the other half of a turn has the number before or after.
        let near = |step: i64| {
            let mut numbers = Query::select();
            numbers.expr(Expr::col(Column::Number).add(step)).from(message::Entity);
            numbers.and_where(Column::Id.in_subquery(rated.clone())).take()
        };
        let around = near(0).union(UnionType::All, near(-1)).union(UnionType::All, near(1)).take();
        query = query.filter(Column::Number.in_subquery(around));
        query = query.filter(Column::Id.in_subquery(rated).or(Column::RecordingId.in_subquery(turns)));
    }
    query
}

/// The ids of the recordings whose messages have this text. SQLite folds the case of ASCII letters only.
pub(crate) fn turns_with(flow: &ServedFlow, sought: &str, numbers: Option<&RangeInclusive<i64>>) -> SelectStatement {
    use message::Column;
    let escaped = sought.replace('!', "!!").replace('%', "!%").replace('_', "!_");
    let like = |text: String| LikeExpr::new(format!("%{text}%")).escape('!');
    let folded = Func::lower(Expr::col(Column::Content)).like(like(escaped.to_lowercase()));
    let has_it = if sought.is_ascii() { folded } else { folded.or(Expr::col(Column::Content).like(like(escaped))) };
    let found = message::Entity::find().filter(Column::FlowId.eq(&flow.id).and(has_it));
    // The other half of a turn has the number before or after.
    let found = found.apply_if(numbers, |query, it| query.filter(Column::Number.between(it.start() - 1, it.end() + 1)));
    found.select_only().column(Column::RecordingId).into_query()
}

fn ratings_of(flow: &ServedFlow, ratings: &[String]) -> Select<feedback::Entity> {
    let query = feedback::Entity::find().filter(feedback::Column::FlowId.eq(&flow.id));
    if ratings.is_empty() { query } else { query.filter(feedback::Column::Rating.is_in(ratings)) }
}

fn recordings_of(flow: &ServedFlow, start: Option<&str>, period: &Period) -> Select<recording::Entity> {
    let query = recording::Entity::find().filter(recording::Column::FlowId.eq(&flow.id));
    period.apply::<Recording>(query.apply_if(start, |query, start| query.filter(recording::Column::Start.eq(start))))
}

fn in_order(query: Select<message::Entity>, filter: &MessageFilter) -> Select<message::Entity> {
    query.order_by(message::Column::Number, if filter.newest_first { Order::Desc } else { Order::Asc })
}

impl Db {
    pub async fn messages(
        &self,
        flow: &ServedFlow,
        filter: &MessageFilter,
        page: Option<Page>,
    ) -> Result<(Vec<ChatMessage>, u64)> {
        self.page(in_order(messages_of(flow, filter), filter), page).await
    }

    pub fn scroll_messages(&self, flow: &ServedFlow, filter: &MessageFilter) -> Scroll<ChatMessage> {
        let order = if filter.newest_first { Order::Desc } else { Order::Asc };
        self.scroll_by(messages_of(flow, filter), vec![message::Column::Number], order, Ok)
    }

    /// Counts the messages that the filter lets through, and narrows it to their numbers. A list of a period's messages
    /// then needs no sorting.
    pub async fn narrow_messages(&self, flow: &ServedFlow, filter: &mut MessageFilter) -> Result<u64> {
        let extent = ["COUNT(*)", "COALESCE(MIN(number), 0)", "COALESCE(MAX(number), -1)"].map(Expr::cust);
        let query = messages_of(flow, filter).select_only().exprs(extent).into_tuple::<(i64, i64, i64)>();
        let (count, first, last) = query.one(&self.sql()).await?.unwrap_or_default();
        filter.numbers = Some(first..=last);
        Ok(count as u64)
    }

    /// The newest first by time and id, which is the order that a `Period` continues.
    pub fn scroll_messages_by_time(&self, flow: &ServedFlow, filter: &MessageFilter) -> Scroll<ChatMessage> {
        self.scroll_newest(messages_of(flow, filter))
    }

    /// The newest first. With no `ratings`, all of them.
    pub fn scroll_feedback(&self, flow: &ServedFlow, ratings: &[String], period: &Period) -> Scroll<Feedback> {
        self.scroll_newest(period.apply::<Feedback>(ratings_of(flow, ratings)))
    }

    /// The newest first.
    pub fn scroll_recordings(&self, flow: &ServedFlow, start: Option<&str>, period: &Period) -> Scroll<Recording> {
        self.scroll_newest(recordings_of(flow, start, period))
    }

    /// The answer that a recorded turn gave, if it was part of a chat.
    pub async fn answer_of(&self, recording: &Recording) -> Result<Option<ChatMessage>> {
        use message::Column;
        // A question has the time of its recording, and its answer has the next number.
        let own = || {
            message::Entity::find()
                .filter(Column::FlowId.eq(&recording.flow_id).and(Column::RecordingId.eq(&recording.id)))
        };
        match self.one(own().filter(Column::Created.eq(recording.created))).await? {
            Some(first) => self.one(own().filter(Column::Number.eq(first.number + 1))).await,
            None => Ok(None),
        }
    }

    /// Those of these ratings that the team gave.
    pub async fn staff_ratings(&self, ratings: &[Feedback]) -> Result<Vec<StaffRating>> {
        let ids = ratings.iter().map(|rating| rating.id.as_str());
        self.all(staff_rating::Entity::find().filter(staff_rating::Column::Id.is_in(ids))).await
    }

    /// The recordings of these sessions that hold a copy of their history, as all of release 0.1.0 do.
    pub fn scroll_recordings_with_history(&self, flow: &ServedFlow, sessions: Vec<String>) -> Scroll<Recording> {
        let turns = message::Entity::find()
            .filter(message::Column::FlowId.eq(&flow.id).and(message::Column::SessionId.is_in(sessions)))
            .select_only()
            .column(message::Column::RecordingId);
        let query = recording::Entity::find().filter(recording::Column::Id.in_subquery(turns.into_query()));
        let query = query.filter(recording::Column::Asked.contains("\"history\":[{"));
        self.scroll_by(query, vec![recording::Column::Id], Order::Asc, Ok)
    }

    /// Like `messages`, without counting them all.
    pub async fn first_messages(
        &self,
        flow: &ServedFlow,
        filter: &MessageFilter,
        limit: u64,
    ) -> Result<Vec<ChatMessage>> {
        self.all(in_order(messages_of(flow, filter), filter).limit(limit)).await
    }

    /// The newest first by time and id, which is the order that a `Period` continues.
    pub async fn messages_by_time(
        &self,
        flow: &ServedFlow,
        filter: &MessageFilter,
        limit: u64,
    ) -> Result<Vec<ChatMessage>> {
        self.all(newest::<ChatMessage>(messages_of(flow, filter)).limit(limit)).await
    }

    /// The message just before this one in its chat, session and memory. A null matches only a null.
    pub async fn message_before(&self, later: &ChatMessage) -> Result<Option<ChatMessage>> {
        use message::Column;
        let same = |column: Column, value: &Option<String>| {
            value.as_ref().map_or_else(|| column.is_null(), |value| column.eq(value))
        };
        let query = message::Entity::find()
            .filter(
                Column::FlowId
                    .eq(&later.flow_id)
                    .and(Column::ChatId.eq(&later.chat_id))
                    .and(Column::Number.lt(later.number)),
            )
            .filter(same(Column::SessionId, &later.session_id).and(same(Column::MemoryType, &later.memory_type)));
        self.one(query.order_by_desc(Column::Number)).await
    }

    /// The id of the flow of a message or a rating, by which a caller who has no key may be let in.
    pub async fn flow_id_of(&self, message_or_feedback_id: &str) -> Result<Option<String>> {
        Ok(match self.one(message::Entity::find_by_id(message_or_feedback_id)).await? {
            Some(message) => Some(message.flow_id),
            None => self.one(feedback::Entity::find_by_id(message_or_feedback_id)).await?.map(|it| it.flow_id),
        })
    }

    /// The newest first. With no `ratings`, all of them.
    pub async fn feedback(
        &self,
        flow: &ServedFlow,
        ratings: &[String],
        period: &Period,
        page: Option<Page>,
    ) -> Result<(Vec<Feedback>, u64)> {
        self.page(newest::<Feedback>(period.apply::<Feedback>(ratings_of(flow, ratings))), page).await
    }

    pub async fn feedback_on(&self, messages: &[ChatMessage]) -> Result<Vec<Feedback>> {
        let mut found = Vec::new();
        for batch in messages.chunks(1000) {
            let ids = batch.iter().map(|message| message.id.as_str());
            found.extend(self.all(feedback::Entity::find().filter(feedback::Column::MessageId.is_in(ids))).await?);
        }
        Ok(found)
    }

    /// The newest first.
    pub async fn recordings(
        &self,
        flow: &ServedFlow,
        start: Option<&str>,
        period: &Period,
        page: Option<Page>,
    ) -> Result<(Vec<Recording>, u64)> {
        self.page(newest::<Recording>(recordings_of(flow, start, period)), page).await
    }
}

/// What storing a flow's turns needs to know.
#[derive(FromQueryResult)]
pub struct HeldFlow {
    /// The flow's next message gets this number.
    pub next_number: i64,
    /// How many of its answers in a hundred are scored.
    pub scored_percent: i32,
}

impl Tx {
    /// None if the flow is gone. No other turn of it is stored until this transaction ends.
    pub async fn hold_flow(&self, flow_id: &str) -> Result<Option<HeldFlow>> {
        let mut sql = "SELECT (SELECT COALESCE(MAX(number) + 1, 0) FROM messages WHERE flow_id = $1) AS next_number, \
            COALESCE((SELECT percent FROM live_scorings WHERE id = $1), 0) AS scored_percent FROM flows WHERE id = $1"
            .to_owned();
        // Locking the row itself would hold up, and could deadlock with, a change to the flow.
        if self.is_shared() {
            self.query("SELECT true FROM pg_advisory_xact_lock(1, hashtext($1))", [flow_id.into()]).await?;
            sql.push_str(" FOR KEY SHARE OF flows");
        }
        let rows = self.query(&sql, [flow_id.into()]).await?;
        Ok(rows.first().map(|row| HeldFlow::from_query_result(row, "")).transpose()?)
    }

    /// Their recorded executions go too. Returns how many were still there.
    pub async fn delete_these_messages(&self, messages: &[ChatMessage]) -> Result<u64> {
        let recordings = messages.iter().filter_map(|message| message.recording_id.as_deref());
        self.delete_where::<recording::Entity>(recording::Column::Id.is_in(recordings)).await?;
        self.delete_where::<message::Entity>(message::Column::Id.is_in(messages.iter().map(|it| it.id.as_str()))).await
    }

    /// Their recorded executions hold the same text, so they go too.
    pub async fn delete_messages(&self, flow: &ServedFlow, filter: &MessageFilter) -> Result<u64> {
        let chosen = |column| messages_of(flow, filter).select_only().column(column).into_query();
        self.delete_where::<recording::Entity>(recording::Column::Id.in_subquery(chosen(message::Column::RecordingId)))
            .await?;
        self.delete_where::<message::Entity>(message::Column::Id.in_subquery(chosen(message::Column::Id))).await
    }
}
