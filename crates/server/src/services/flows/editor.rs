//! Turns a definition from text into data and back, for an editor that shows both.

use evalgate_core::{Problem, document};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::content;
use crate::Result;
use crate::access::Actor;
use crate::app::App;
use crate::services::connections::Usable;

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Written {
    /// The definition, as an object or as JSON or YAML in a string.
    flow_data: Value,
    /// Also see whether the workspace has the connections that it names.
    #[serde(default)]
    check_connections: bool,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Parsed {
    /// As it would be stored. Null if there is a problem.
    flow_data: Option<Value>,
    /// An object that has a problem is written out too, so that it can be mended as text.
    yaml: Option<String>,
    problem: Option<ProblemView>,
}

#[derive(Serialize, ToSchema)]
pub struct ProblemView {
    /// From 1. Null where an object was sent.
    line: Option<u64>,
    message: String,
}

/// Its knowledge is checked only when it is saved.
pub async fn parse(app: &App, who: &Actor, Written { flow_data, check_connections }: Written) -> Result<Parsed> {
    who.need_any(&["chatflows:view", "agentflows:view", "assistants:view"])?;
    let mut read = content::read(&flow_data);
    if check_connections
        && let Ok(flow) = &read
        && let Err(refusal) = Usable::of(app, &app.db(), &who.workspace).await?.check_flow(flow)
    {
        read = Err(Problem::new(refusal.message));
    }
    Ok(match read.map(|flow| json!(flow)) {
        Ok(definition) => {
            Parsed { yaml: Some(document::to_yaml(&definition)), flow_data: Some(definition), problem: None }
        }
        Err(problem) => Parsed {
            flow_data: None,
            yaml: flow_data.is_object().then(|| document::to_yaml(&flow_data)),
            problem: Some(ProblemView {
                line: problem.line.filter(|_| flow_data.is_string()),
                message: problem.message,
            }),
        },
    })
}
