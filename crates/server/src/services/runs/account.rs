//! Holds a run to its workspace's budget, and books what it spends.

use std::time::Duration;

use evalgate_core::flow::Flow;
use evalgate_engine::run::{Budget, Spend, Spender};
use futures::FutureExt;
use futures::future::BoxFuture;

use crate::Result;
use crate::app::App;
use crate::services::catalog::content;
use crate::services::planning::Recipe;
use crate::services::usage::{self, Payer, Purpose};

pub(super) struct Account {
    app: App,
    workspace: String,
    /// For each variant, its flow's id and name.
    flows: Vec<(String, String)>,
    /// Any variant that calls a model.
    spender: Option<Flow>,
}

impl Account {
    pub fn new(app: &App, workspace: &str, recipe: &Recipe) -> Result<Self> {
        let definitions =
            recipe.variants.iter().map(|tested| content::flow(&tested.content)).collect::<Result<Vec<_>>>()?;
        let asks = recipe.order.regrade_of.is_none();
        Ok(Self {
            app: app.clone(),
            workspace: workspace.to_owned(),
            flows: recipe.variants.iter().map(|tested| (tested.flow_id.clone(), tested.flow_name.clone())).collect(),
            spender: definitions.into_iter().find(|flow| asks && flow.models().next().is_some()),
        })
    }

    pub async fn admit(&self) -> Result<()> {
        match &self.spender {
            Some(flow) => usage::admit(&self.app, &self.workspace, flow).await,
            None => Ok(()),
        }
    }
}

impl Budget for Account {
    fn refusal(&self) -> BoxFuture<'_, Option<String>> {
        let patiently = async {
            loop {
                match self.admit().await {
                    // A database that is down has not said that the budget is used up.
                    Err(error) if error.is_transient() => tokio::time::sleep(Duration::from_secs(1)).await,
                    outcome => return outcome.err().map(|refusal| refusal.public_message().to_owned()),
                }
            }
        };
        patiently.boxed()
    }

    fn record(&self, spent: Vec<Spend>) -> BoxFuture<'_, ()> {
        Box::pin(async move {
            for Spend { variant, by, model, usage } in spent {
                let (flow_id, flow_name) = &self.flows[variant];
                let purpose = if by == Spender::Judge { Purpose::Judge } else { Purpose::Evaluation };
                let payer = Payer { workspace: &self.workspace, flow_id, flow_name };
                usage::charge(&self.app, payer, purpose, [(model, usage)].into()).await;
            }
        })
    }
}
