//! What only a server asks of the engine, against fakes on loopback.

#![allow(clippy::unwrap_used)]

mod budget;
mod fail_fast;
mod live;
mod mail;
mod pipeline;
mod streams;

use std::sync::Arc;
use std::time::Duration;

use evalgate_core::case::Case;
use evalgate_core::connection::{ConnectionSpec, Provider};
use evalgate_core::document::Node;
use evalgate_core::flow::Flow;
use evalgate_engine::Models;
use evalgate_engine::flow::{Mode, Runnable};
use evalgate_models::{Connection, Network};

const TIMEOUT: Duration = Duration::from_secs(60);
const LIVE: Mode<'_> = Mode::Live { sink: None };

fn spec(provider: Provider, url: &str) -> ConnectionSpec {
    ConnectionSpec { base_url: Some(url.to_owned()), retries: Some(0), ..ConnectionSpec::new(provider) }
}

/// With one connection, named `fake`.
fn models(spec: &ConnectionSpec, key: Option<&str>, network: Network) -> Models {
    let network = Arc::new(network);
    let mut models = Models::new(network.clone());
    models.connections.insert("fake".into(), Arc::new(Connection::new("fake", spec, key, network).unwrap()));
    models
}

fn flow(yaml: &str) -> Flow {
    Node::from_yaml(yaml).unwrap().read().unwrap()
}

fn runnable(yaml: &str) -> Runnable {
    Runnable { flow: flow(yaml), knowledge: None, folder: None }
}

fn case(input: &str) -> Arc<Case> {
    Arc::new(Case { input: input.into(), ..Case::default() })
}
