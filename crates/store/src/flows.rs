//! Queries about a served flow's versions, gate attempts and schedules.

use sea_orm::entity::prelude::*;
use sea_orm::{Order, QueryOrder, QuerySelect, QueryTrait};

use crate::entities::{attempt, delivery, flow, former_name, schedule, version};
use crate::records::{newest, of};
use crate::{Attempt, Db, Delivery, FormerName, Page, Result, Run, Schedule, Scroll, ServedFlow, Timestamp, Version};

fn versions_of(flow: &ServedFlow) -> Select<version::Entity> {
    version::Entity::find().filter(version::Column::FlowId.eq(&flow.id)).order_by_desc(version::Column::Number)
}

fn attempts_of(flow: &ServedFlow) -> Select<attempt::Entity> {
    attempt::Entity::find().filter(attempt::Column::FlowId.eq(&flow.id)).order_by_desc(attempt::Column::Number)
}

impl Db {
    /// The one way to a flow without its workspace, for callers who have no key.
    pub async fn public_flow(&self, id: &str) -> Result<Option<ServedFlow>> {
        self.one(flow::Entity::find_by_id(id).filter(flow::Column::IsPublic.eq(true))).await
    }

    pub async fn oldest_flow_named(&self, workspace: &str, name: &str) -> Result<Option<ServedFlow>> {
        let named = of::<ServedFlow>(workspace).filter(flow::Column::Name.eq(name));
        self.one(named.order_by_asc(flow::Column::Created).order_by_asc(flow::Column::Id)).await
    }

    pub async fn former_name(&self, workspace: &str, name: &str) -> Result<Option<FormerName>> {
        self.one(of::<FormerName>(workspace).filter(former_name::Column::Name.eq(name))).await
    }

    pub async fn live(&self, flow: &ServedFlow) -> Result<Option<Version>> {
        self.one(versions_of(flow)).await
    }

    /// The newest first.
    pub async fn versions(&self, flow: &ServedFlow, page: Option<Page>) -> Result<(Vec<Version>, u64)> {
        self.page(versions_of(flow), page).await
    }

    /// The newest first.
    pub fn scroll_versions(&self, flow: &ServedFlow) -> Scroll<Version> {
        let query = version::Entity::find().filter(version::Column::FlowId.eq(&flow.id));
        self.scroll_by(query, vec![version::Column::Number], Order::Desc, Ok)
    }

    pub async fn version_numbered(&self, flow: &ServedFlow, number: i64) -> Result<Option<Version>> {
        self.one(versions_of(flow).filter(version::Column::Number.eq(number))).await
    }

    /// Each time that this content became Live, the newest first.
    pub async fn versions_with_sha(&self, flow: &ServedFlow, sha: &str) -> Result<Vec<Version>> {
        self.all(versions_of(flow).filter(version::Column::Sha.eq(sha))).await
    }

    pub async fn version_before(&self, flow: &ServedFlow, version: &Version) -> Result<Option<Version>> {
        self.one(versions_of(flow).filter(version::Column::Number.lt(version.number))).await
    }

    pub async fn latest_attempt(&self, flow: &ServedFlow) -> Result<Option<Attempt>> {
        self.one(attempts_of(flow)).await
    }

    pub async fn latest_attempt_on(&self, flow: &ServedFlow, revision: &str) -> Result<Option<Attempt>> {
        self.one(attempts_of(flow).filter(attempt::Column::Revision.eq(revision))).await
    }

    /// The latest attempt of each revision, or of only one, the newest first.
    pub fn scroll_revisions(&self, flow: &ServedFlow, only: Option<&str>) -> Scroll<Attempt> {
        use attempt::Column::{FlowId, Number, Revision};
        let own = || attempt::Entity::find().filter(FlowId.eq(&flow.id));
        let latest = own().filter(only.map_or(Revision.is_not_null(), |name| Revision.eq(name)));
        let latest = latest.select_only().expr(Number.max()).group_by(Revision);
        self.scroll_by(own().filter(Number.in_subquery(latest.into_query())), vec![Number], Order::Desc, Ok)
    }

    pub async fn count_flows(&self, workspace: &str, kind: &str) -> Result<u64> {
        self.count(of::<ServedFlow>(workspace).filter(flow::Column::Kind.eq(kind))).await
    }

    /// The newest first.
    pub async fn attempts(&self, flow: &ServedFlow) -> Result<Vec<Attempt>> {
        self.all(attempts_of(flow)).await
    }

    /// The newest first.
    pub fn scroll_attempts(&self, flow: &ServedFlow) -> Scroll<Attempt> {
        let query = attempt::Entity::find().filter(attempt::Column::FlowId.eq(&flow.id));
        self.scroll_by(query, vec![attempt::Column::Number], Order::Desc, Ok)
    }

    pub async fn attempts_by(&self, run: &Run) -> Result<Vec<Attempt>> {
        self.all(of::<Attempt>(&run.workspace_id).filter(attempt::Column::RunId.eq(&run.id))).await
    }

    pub async fn schedules(&self, flow: &ServedFlow) -> Result<Vec<Schedule>> {
        self.all(newest::<Schedule>(schedule::Entity::find().filter(schedule::Column::FlowId.eq(&flow.id)))).await
    }

    /// This and `due_deliveries` cover every workspace, for the server's own clock.
    pub async fn due_schedules(&self, now: Timestamp) -> Result<Vec<Schedule>> {
        self.all(schedule::Entity::find().filter(schedule::Column::Due.lte(now))).await
    }

    pub async fn due_deliveries(&self, now: Timestamp) -> Result<Vec<Delivery>> {
        self.all(delivery::Entity::find().filter(delivery::Column::Due.lte(now))).await
    }
}
