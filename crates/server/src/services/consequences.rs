//! Says what a deletion would take with it and what it would break, before anything is deleted.

use evalgate_core::text;
use evalgate_store::{
    ApiKey, Credential, Dataset, Db, KnowledgeBase, LiveScoring, Member, MessageFilter, Owned, SavedEvaluator,
    ServedFlow,
};
use serde::Serialize;
use utoipa::ToSchema;

use super::catalog::{self, FlowType, Suite, Verb, content};
use super::team::keys::{self, KeyView};
use super::team::{members, workspaces};
use super::{connections, find, knowledge};
use crate::access::Actor;
use crate::app::App;
use crate::permissions::Permission;
use crate::{Error, Result};

#[derive(Default, Serialize, ToSchema)]
pub struct Consequences {
    /// What is deleted with it, such as `12 rows`.
    lost: Vec<String>,
    /// Each sentence names something that stops working.
    broken: Vec<String>,
    /// Why it cannot be deleted now.
    refusal: Option<String>,
    /// The API keys that a member made. They go on working unless they are revoked.
    keys: Vec<KeyView>,
}

/// Leaves out what there is none of.
fn amounts<const N: usize>(counts: [(u64, &str); N]) -> Vec<String> {
    counts.into_iter().filter(|(count, _)| *count > 0).map(|(count, noun)| text::count(count, noun)).collect()
}

async fn count<R: Owned>(db: &Db, workspace: &str) -> Result<u64> {
    Ok(db.scroll::<R>(workspace).count().await?)
}

pub async fn of_workspace(app: &App, who: &Actor, id: &str) -> Result<Consequences> {
    who.need_owner("delete a workspace")?;
    let db = &app.db();
    db.workspace(id).await?.ok_or_else(|| Error::not_found("Workspace"))?;
    let members = count::<Member>(db, id).await?;
    let keys = count::<ApiKey>(db, id).await?;
    let mut lost = amounts([
        (count::<Dataset>(db, id).await?, "dataset"),
        (count::<SavedEvaluator>(db, id).await?, "evaluator"),
        (db.scroll_evaluations(id, None, None).count().await?, "evaluation"),
        (count::<KnowledgeBase>(db, id).await?, "knowledge base"),
        (keys, "API key"),
    ]);
    lost.push("Its usage and its audit log".to_owned());
    let broken = [
        (members > 0).then(|| format!("It is closed to its {}.", text::count(members, "member"))),
        (keys > 0).then(|| "Every program that uses one of its API keys is refused.".to_owned()),
    ];
    let refusal = match workspaces::refuse_deletion(db, who, id).await {
        Err(error) if error.is_internal() => return Err(error),
        outcome => outcome.err().map(|refusal| refusal.message),
    };
    Ok(Consequences { lost, broken: broken.into_iter().flatten().collect(), refusal, keys: Vec::new() })
}

pub async fn of_member(app: &App, who: &Actor, id: &str) -> Result<Consequences> {
    let db = &app.db();
    let email = members::view(db, members::manageable(db, who, id).await?).await?.email;
    let keys = keys::made_by(db, &who.workspace, &email).await?.into_iter().map(KeyView::from).collect();
    Ok(Consequences { keys, ..Consequences::default() })
}

pub async fn of_key(app: &App, who: &Actor, id: &str) -> Result<Consequences> {
    who.need(Permission::ApikeysDelete)?;
    find::<ApiKey>(&app.db(), who, "API key", id).await?;
    let mut broken = vec!["Every program that uses this key is refused.".to_owned()];
    for flow in app.db().every::<ServedFlow>(&who.workspace).await? {
        if flow.api_key_id.as_deref() == Some(id) && !flow.is_public {
            broken.push(format!(
                "The flow {} answers only to this key, so it answers nobody until it gets another.",
                flow.name
            ));
        }
    }
    Ok(Consequences { broken, ..Consequences::default() })
}

pub async fn of_connection(app: &App, who: &Actor, id: &str) -> Result<Consequences> {
    who.need(Permission::CredentialsDelete)?;
    let db = &app.db();
    let credential: Credential = find(db, who, "Connection", id).await?;
    let mut broken = users_of_connection(db, &who.workspace, &credential.name).await?;
    for workspace in connections::users(db, &credential).await?.iter().filter(|it| **it != who.workspace) {
        // The caller may not belong to that workspace, so nothing of it is named.
        let users = users_of_connection(db, workspace, &credential.name).await?.len() as u64;
        broken.push(format!("Another workspace loses it, and has {} of it.", text::count(users, "use")));
    }
    Ok(Consequences {
        lost: vec!["Its key, its settings and its prices".to_owned()],
        broken,
        ..Consequences::default()
    })
}

async fn users_of_connection(db: &Db, workspace: &str, name: &str) -> Result<Vec<String>> {
    let mut users = Vec::new();
    for flow in db.every::<ServedFlow>(workspace).await? {
        let uses_it = |content| Result::Ok(content::flow(content)?.live_connections().any(|used| used == name));
        let live = db.live(&flow).await?;
        if live.as_ref().map_or(Ok(false), |live| uses_it(&*live.content))? {
            users.push(format!("The Live version of {} stops answering.", flow.name));
        } else if flow.draft.as_ref().map_or(Ok(false), |draft| uses_it(&draft.content))? {
            users.push(format!("The draft of {} cannot be run.", flow.name));
        }
        if Suite::of(&flow)?.judge_model.is_some_and(|judge| judge.connection == name) {
            users.push(format!("The test set of {} loses its judge.", flow.name));
        }
    }
    for saved in db.every::<SavedEvaluator>(workspace).await? {
        if saved.body.model().is_some_and(|model| model.connection == name) {
            users.push(format!("The evaluator {} gives only Errors.", saved.body.name()));
        }
    }
    if catalog::default_judge(db, workspace).await?.is_some_and(|judge| judge.connection == name) {
        users.push("The workspace's default judge gives only Errors.".to_owned());
    }
    Ok(users)
}

pub async fn of_knowledge(app: &App, who: &Actor, id: &str) -> Result<Consequences> {
    who.need(Permission::KnowledgeDelete)?;
    let db = &app.db();
    let base: KnowledgeBase = find(db, who, "Knowledge base", id).await?;
    let users = knowledge::users(db, &base).await?;
    Ok(Consequences {
        lost: amounts([(catalog::current_snapshot(db, &base).await?.sources.len() as u64, "source")]),
        refusal: (!users.is_empty())
            .then(|| format!("These flows search it, so change them first: {}.", users.join(", "))),
        ..Consequences::default()
    })
}

pub async fn of_flow(app: &App, who: &Actor, id: &str) -> Result<Consequences> {
    let db = &app.db();
    let flow = catalog::open_flow(db, who, id, Verb::Delete).await?;
    let versions = db.scroll_versions(&flow).count().await?;
    let lost = amounts([
        (versions, "version"),
        (flow.draft.is_some().into(), "draft"),
        (db.scroll_messages(&flow, &MessageFilter::default()).count().await?, "message"),
        (db.scroll_attempts(&flow).count().await?, "recorded attempt"),
        (db.schedules(&flow).await?.len() as u64, "schedule"),
    ]);
    let broken = match FlowType::of(&flow)? {
        FlowType::Application => {
            (versions > 0).then_some("No revision can be published until its suite is pushed again.")
        }
        _ => (versions > 0).then_some("Every program that calls it gets no answer."),
    };
    let broken = Vec::from_iter(broken.map(str::to_owned));
    Ok(Consequences { lost, broken, ..Consequences::default() })
}

pub async fn of_dataset(app: &App, who: &Actor, id: &str) -> Result<Consequences> {
    who.need(Permission::DatasetsDelete)?;
    let db = &app.db();
    let dataset: Dataset = find(db, who, "Dataset", id).await?;
    let part = of_test_sets(db, who, "dataset", |suite| suite.dataset_id.as_deref() == Some(id)).await?;
    Ok(Consequences { lost: amounts([(db.row_count(&dataset).await?, "row")]), ..part })
}

pub async fn of_evaluator(app: &App, who: &Actor, id: &str) -> Result<Consequences> {
    who.need(Permission::EvaluatorsDelete)?;
    let db = &app.db();
    let evaluator: SavedEvaluator = find(db, who, "Evaluator", id).await?;
    let mut part = of_test_sets(db, who, "evaluator", |suite| suite.evaluator_ids.iter().any(|own| own == id)).await?;
    for scoring in db.every::<LiveScoring>(&who.workspace).await? {
        if scoring.evaluator_ids.iter().any(|own| own == id)
            && let Some(flow) = db.find::<ServedFlow>(&who.workspace, &scoring.id).await?
        {
            part.broken.push(format!("The live scoring of {} loses it, and its rates begin again.", flow.name));
        }
    }
    Ok(Consequences { lost: amounts([(db.label_count(&evaluator).await?, "label")]), ..part })
}

/// `noun` names the part that the test sets which `has_it` picks would lose.
async fn of_test_sets(db: &Db, who: &Actor, noun: &str, has_it: impl Fn(&Suite) -> bool) -> Result<Consequences> {
    let mut consequences = Consequences::default();
    for flow in db.every::<ServedFlow>(&who.workspace).await? {
        let Some(suite) = Some(Suite::of(&flow)?).filter(&has_it) else { continue };
        let name = &flow.name;
        consequences.broken.push(if suite.enabled {
            format!("The gate of {name} stays shut until this {noun} is taken out of its test set.")
        } else {
            format!("The test set of {name} cannot be run until this {noun} is taken out of it.")
        });
        if suite.locked && !who.is_owner() {
            consequences.refusal =
                Some(format!("The test set of {name} is locked, so only the owner can delete this."));
        }
    }
    Ok(consequences)
}
