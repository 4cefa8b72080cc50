//! Turns a definition from text into data and back, for an editor that shows both.

use evalgate_core::flow::Flow;
use evalgate_core::{Problem, document};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use crate::Result;
use crate::access::Actor;
use crate::app::App;
use crate::input::FlowSource;
use crate::permissions::Permission;
use crate::services::catalog::{Connections, content};

#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct FlowText {
    /// The definition, as an object or as JSON or YAML in a string.
    #[schema(value_type = FlowSource)]
    pub flow_data: Value,
    /// The server also checks that the workspace has the connections that the flow names.
    #[serde(default)]
    pub check_connections: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ParsedFlow {
    /// This is the flow as it would be stored. It is null if there is a problem.
    #[schema(value_type = Option<Flow>)]
    pub flow_data: Option<Value>,
    /// An object that has a problem is written out too, so that it can be mended as text.
    pub yaml: Option<String>,
    pub problem: Option<ProblemView>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ProblemView {
    /// The first line is 1. It is null where an object was sent.
    pub line: Option<u64>,
    pub message: String,
}

/// Its knowledge is checked only when it is saved.
pub async fn parse(app: &App, who: &Actor, FlowText { flow_data, check_connections }: FlowText) -> Result<ParsedFlow> {
    who.need_any(&[Permission::ChatflowsView, Permission::AgentflowsView, Permission::AssistantsView])?;
    let mut read = content::read(&flow_data);
    if check_connections
        && let Ok(flow) = &read
        && let Err(refusal) = Connections::of(app, &app.db(), &who.workspace).await?.check_flow(flow)
    {
        read = Err(Problem::new(refusal.message));
    }
    Ok(match read.map(|flow| json!(flow)) {
        Ok(definition) => {
            ParsedFlow { yaml: Some(document::to_yaml(&definition)), flow_data: Some(definition), problem: None }
        }
        Err(problem) => ParsedFlow {
            flow_data: None,
            yaml: flow_data.is_object().then(|| document::to_yaml(&flow_data)),
            problem: Some(ProblemView {
                line: problem.line.filter(|_| flow_data.is_string()),
                message: problem.message,
            }),
        },
    })
}
