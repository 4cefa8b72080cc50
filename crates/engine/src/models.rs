//! The connections, prices and cache through which a flow or a grader reaches its models.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use evalgate_core::connection::{ModelRef, Price};
use evalgate_core::execution::StepRecord;
use evalgate_core::flow::Flow;
use evalgate_core::hash;
use evalgate_core::transcript::ReportedUsage;
use evalgate_core::usage::Usage;
use evalgate_models::{
    ChatReply, ChatRequest, Clock, Connection, Network, Ranking, Tariff, TextRole, TokenSink, Tokens,
};
use evalgate_store::Store;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::functions::Workers;
use crate::traces::Inbox;
use crate::{Fault, mcp};

pub struct Models {
    pub connections: BTreeMap<String, Arc<Connection>>,
    pub prices: BTreeMap<ModelRef, Price>,
    pub cache: Option<Cache>,
    /// It plays the simulated users.
    pub simulator: Option<ModelRef>,
    /// With this, applications are told which trace to continue, and their spans are read.
    pub traces: Option<Arc<Inbox>>,
    direct: Connection,
    pub(crate) functions: Workers,
    pub(crate) mcp: mcp::Servers,
}

pub struct Cache {
    pub store: Store,
    pub workspace_id: String,
}

/// Tells apart requests that are the same and must each have a reply of their own.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub(crate) struct Draw {
    pub repeat: u32,
    pub sample: u32,
}

/// A call's result, with what it took whether or not the reply was usable.
pub(crate) struct Called<T> {
    pub result: Result<T, Fault>,
    /// As reported when the reply was made. So is `ms`.
    pub usage: Usage,
    pub ms: u64,
    pub cached: bool,
}

impl<T> Called<T> {
    pub fn failed(fault: Fault, ms: u64) -> Self {
        Self { result: Err(fault), usage: Usage::default(), ms, cached: false }
    }

    /// Writes the call into its step's record.
    pub fn note(self, model: &ModelRef, record: &mut StepRecord) -> Result<T, Fault> {
        record.model = Some(model.to_string());
        record.cached = self.cached;
        record.ms = self.ms;
        record.usage += self.usage;
        self.result
    }

    pub fn spent(&self) -> Usage {
        if self.cached { Usage::CACHED } else { self.usage }
    }
}

#[derive(Serialize, Deserialize)]
struct Kept<R> {
    reply: R,
    tokens: Tokens,
    ms: u64,
}

impl Models {
    pub fn new(network: Arc<Network>) -> Self {
        Self {
            connections: BTreeMap::new(),
            prices: BTreeMap::new(),
            cache: None,
            simulator: None,
            traces: None,
            functions: Workers::default(),
            direct: Connection::direct(network),
            mcp: mcp::Servers::default(),
        }
    }

    pub fn tariff(&self, model: &ModelRef) -> Tariff {
        match (self.prices.get(model), self.connections.get(&model.connection)) {
            (Some(price), _) => Tariff::Own(*price),
            (None, Some(connection)) => connection.listed_tariff(&model.name),
            (None, None) => Tariff::Unknown,
        }
    }

    /// An application's own figure for the cost counts. Without one, its model's name picks the price.
    pub fn priced(&self, reported: &ReportedUsage) -> Usage {
        let Some(name) = reported.model.as_ref().filter(|_| reported.cost_usd.is_none()) else {
            return reported.as_stated();
        };
        let own = self.prices.iter().find(|(model, _)| model.name == *name || model.to_string() == *name);
        own.map_or_else(|| Tariff::Named(name.clone()), |(_, price)| Tariff::Own(*price)).usage(Tokens {
            input: reported.input_tokens,
            cache_read: reported.cache_read_tokens,
            cache_write: reported.cache_write_tokens,
            output: reported.output_tokens,
        })
    }

    /// Where the connection of this name leads. Its key is no part of that.
    pub fn identity(&self, name: &str) -> Option<&str> {
        self.connections.get(name).map(|connection| connection.identity())
    }

    pub fn identities<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> BTreeMap<String, Option<String>> {
        names.into_iter().map(|name| (name.to_owned(), self.identity(name).map(str::to_owned))).collect()
    }

    /// Refuses a step whose header its connection would replace.
    pub fn check_headers(&self, flow: &Flow) -> Result<(), String> {
        for step in flow.http_steps() {
            let Some((name, connection)) = step.connection.as_ref().and_then(|it| self.connections.get_key_value(it))
            else {
                continue;
            };
            if let Some(header) = step.headers.keys().find(|header| connection.sends_header(header)) {
                return Err(format!(
                    "the connection `{name}` sends the header `{header}` itself, so the step's would not be sent; keep one"
                ));
            }
        }
        Ok(())
    }

    pub(crate) fn connection(&self, name: Option<&str>) -> Result<&Connection, Fault> {
        let Some(name) = name else { return Ok(&self.direct) };
        self.connections
            .get(name)
            .map(Arc::as_ref)
            .ok_or_else(|| format!("there is no connection named `{name}`").into())
    }

    /// `accept` reads the reply. One that it refuses is never cached.
    pub(crate) async fn chat<T>(
        &self,
        model: &ModelRef,
        (request, draw): (&ChatRequest, Draw),
        clock: &mut Clock,
        sink: Option<TokenSink<'_>>,
        accept: impl FnOnce(&ChatReply) -> Result<T, Fault>,
    ) -> Called<T> {
        let call = async |connection: &Connection, clock: &mut Clock| {
            connection.chat(request, clock, sink).await.map(|reply| (reply.tokens, reply))
        };
        self.call(model, &(request, draw), clock, call, ChatReply::upgraded, accept).await
    }

    pub(crate) async fn embed(
        &self,
        model: &ModelRef,
        role: TextRole,
        texts: &[&str],
        draw: Draw,
        clock: &mut Clock,
    ) -> Called<Vec<Vec<f32>>> {
        let call = async |connection: &Connection, clock: &mut Clock| {
            connection.embed_as(role, &model.name, texts, clock).await.map(|(vectors, tokens)| (tokens, vectors))
        };
        self.call(model, &(&model.name, texts, draw), clock, call, Some, |vectors| Ok(vectors.clone())).await
    }

    pub(crate) async fn rerank(
        &self,
        model: &ModelRef,
        question: (&str, &[String]),
        top: usize,
        draw: Draw,
        clock: &mut Clock,
    ) -> Called<Ranking> {
        let call = async |connection: &Connection, clock: &mut Clock| {
            connection.rerank(&model.name, question, top, clock).await.map(|(ranking, tokens)| (tokens, ranking))
        };
        self.call(model, &(&model.name, question, top, draw), clock, call, Some, |ranking| Ok(ranking.clone())).await
    }

    async fn call<R: Serialize + DeserializeOwned, T>(
        &self,
        model: &ModelRef,
        request: &impl Serialize,
        clock: &mut Clock,
        call: impl AsyncFnOnce(&Connection, &mut Clock) -> Result<(Tokens, R), evalgate_models::CallError>,
        upgrade: fn(R) -> Option<R>,
        accept: impl FnOnce(&R) -> Result<T, Fault>,
    ) -> Called<T> {
        let connection = match self.connection(Some(&model.connection)) {
            Ok(connection) => connection,
            Err(fault) => return Called::failed(fault, 0),
        };
        let cache = self.cache.as_ref().map(|cache| (cache, hash::of(&(connection.identity(), request))));
        let mut kept = None;
        if let Some((cache, key)) = &cache {
            // A cache that fails costs a call and nothing more. A store that is truly broken stops the run anyway.
            kept = cache.store.read().cached_reply::<Kept<R>>(&cache.workspace_id, key).await.ok().flatten();
        }
        let kept = kept.and_then(|kept| Some(Kept { reply: upgrade(kept.reply)?, ..kept }));
        let cached = kept.is_some();
        let kept = match kept {
            Some(kept) => kept,
            None => {
                let stopwatch = Stopwatch::start(clock);
                match call(connection, clock).await {
                    Ok((tokens, reply)) => Kept { reply, tokens, ms: stopwatch.ms(clock) },
                    Err(error) => {
                        return Called::failed(Fault::of_call(&model.to_string(), &error), stopwatch.ms(clock));
                    }
                }
            }
        };
        let result = accept(&kept.reply);
        if let Some((cache, key)) = cache.filter(|_| result.is_ok() && !cached) {
            let _ = cache.keep(&key, serde_json::json!(kept)).await;
        }
        Called { result, usage: self.tariff(model).usage(kept.tokens), ms: kept.ms, cached }
    }
}

impl Cache {
    async fn keep(&self, key: &str, reply: serde_json::Value) -> evalgate_store::Result<()> {
        let tx = self.store.begin().await?;
        tx.cache_reply(&self.workspace_id, key, &reply).await?;
        tx.commit().await
    }
}

/// Measures work, leaving out the waits that the clock records meanwhile.
pub(crate) struct Stopwatch {
    started: Instant,
    waited_before: std::time::Duration,
}

impl Stopwatch {
    pub fn start(clock: &Clock) -> Self {
        Self { started: Instant::now(), waited_before: clock.waited }
    }

    pub fn ms(&self, clock: &Clock) -> u64 {
        self.started.elapsed().saturating_sub(clock.waited - self.waited_before).as_millis() as u64
    }
}
