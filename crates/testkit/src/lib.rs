//! A scripted provider or application that speaks real HTTP on a loopback port. Only tests and benchmarks use it.

#![allow(clippy::unwrap_used, reason = "a fake that cannot do its job should fail its test")]

mod agent;
mod fuzz;
mod mail;
mod pdf;
mod postgres;
mod tls;

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::DefaultBodyLimit;
use axum::http::{HeaderMap, Method, Response, Uri};
use futures::StreamExt;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::oneshot;

pub use self::agent::{SIGNATURE, mcp_reply};
pub use self::fuzz::mutations;
pub use self::mail::{FakeSmtp, Received};
pub use self::pdf::{pdf, pdf_drawing};
pub use self::postgres::Postgres;
pub use self::tls::PrivateTls;

/// Runs on a thread of its own, so that blocking and async tests can both use it. It stops when dropped.
pub struct Fake {
    /// `http://127.0.0.1:PORT`
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
    _stop: oneshot::Sender<()>,
}

#[derive(Debug, Clone)]
pub struct Request {
    /// From 0, in order of arrival.
    pub number: usize,
    pub method: Method,
    pub uri: String,
    pub headers: HeaderMap,
    pub text: String,
    /// Null unless the body is JSON.
    pub json: Value,
}

#[derive(Clone)]
pub struct Reply {
    status: u16,
    headers: Vec<(&'static str, String)>,
    chunks: Vec<String>,
    delay: Duration,
    /// Holds back the last chunk until it is released.
    gate: Option<Arc<tokio::sync::Notify>>,
}

impl Fake {
    pub fn start(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::keeping(usize::MAX, script)
    }

    /// It keeps no request, for a benchmark that sends millions.
    pub fn forgetful(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::keeping(0, script)
    }

    fn keeping(most_requests: usize, script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let requests = Arc::new(Mutex::new(Vec::new()));
        let script = Arc::new(script);
        let log = requests.clone();
        let handle = move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| async move {
            let text = String::from_utf8_lossy(&body).into_owned();
            let json = serde_json::from_str(&text).unwrap_or_default();
            let reply = {
                let mut log = log.lock().unwrap();
                let request = Request { number: log.len(), method, uri: uri.to_string(), headers, text, json };
                let reply = script(&request);
                log.push(request);
                log.truncate(most_requests);
                reply
            };
            reply.send().await
        };
        let router = axum::Router::new().fallback(handle).layer(DefaultBodyLimit::disable());
        let (address, stop) = serve(|listener| axum::serve(listener, router).into_future());
        Self { url: format!("http://{address}"), requests, _stop: stop }
    }

    /// An OpenAI-style model that repeats its prompt.
    pub fn echo() -> Self {
        Self::start(|request| Reply::model(request, request.prompt()))
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    pub fn calls(&self) -> usize {
        self.requests.lock().unwrap().len()
    }
}

/// Serves a free loopback port on a thread of its own, until the sender is dropped.
fn serve<F: Future>(server: impl FnOnce(TcpListener) -> F + Send + 'static) -> (SocketAddr, oneshot::Sender<()>) {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let address = listener.local_addr().unwrap();
    let (stop, stopped) = oneshot::channel();
    std::thread::spawn(move || {
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
            tokio::select! {
                _ = server(TcpListener::from_std(listener).unwrap()) => {}
                _ = stopped => {}
            }
        });
    });
    (address, stop)
}

impl Request {
    pub fn model(&self) -> &str {
        self.json["model"].as_str().unwrap_or_default()
    }

    /// The texts of a list in the body, such as an embedding request's `input`.
    pub fn texts(&self, field: &str) -> Vec<&str> {
        self.json[field].as_array().into_iter().flatten().filter_map(Value::as_str).collect()
    }

    /// The last message of a chat request.
    pub fn prompt(&self) -> &str {
        let last = self.json["messages"].as_array().and_then(|messages| messages.last());
        last.and_then(|message| message["content"].as_str()).unwrap_or_default()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }
}

impl Reply {
    pub fn text(status: u16, body: impl Into<String>) -> Self {
        Self { status, headers: Vec::new(), chunks: vec![body.into()], delay: Duration::ZERO, gate: None }
    }

    pub fn json(body: Value) -> Self {
        Self::text(200, body.to_string()).header("content-type", "application/json")
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self { status, ..Self::json(json!({"error": {"message": message}})) }
    }

    /// A chat completion of 10 input and 5 output tokens.
    pub fn chat(text: &str) -> Self {
        Self::stopped(text, "stop")
    }

    pub fn stopped(text: &str, finish_reason: &str) -> Self {
        Self::completion(json!({"role": "assistant", "content": text}), finish_reason)
    }

    pub fn completion(message: Value, finish_reason: &str) -> Self {
        Self::json(json!({
            "id": "fake", "object": "chat.completion", "created": 0, "model": "fake", "usage": usage(),
            "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
        }))
    }

    /// Like `chat`, but word by word if the request asks for a stream.
    pub fn model(request: &Request, text: &str) -> Self {
        if request.json["stream"] != true {
            return Self::chat(text);
        }
        let words = text.split_inclusive(' ').map(|word| json!({"choices": [{"delta": {"content": word}}]}));
        let end =
            [json!({"choices": [{"delta": {}, "finish_reason": "stop"}]}), json!({"choices": [], "usage": usage()})];
        let mut reply = Self::events(words.chain(end));
        reply.chunks.push("data: [DONE]\n\n".to_owned());
        reply
    }

    /// An embedding for each text of the request, at 3 tokens each.
    pub fn embeddings(request: &Request, embed: impl Fn(&str) -> Vec<f32>) -> Self {
        let texts = request.texts("input");
        let data = texts.iter().enumerate().map(|(index, text)| json!({"index": index, "embedding": embed(text)}));
        Self::json(json!({"data": data.collect::<Value>(), "usage": {"prompt_tokens": 3 * texts.len()}}))
    }

    /// A score for each document of the request, unsorted, at 7 tokens in all.
    pub fn ranking(request: &Request, score: impl Fn(&str) -> f64) -> Self {
        let documents = request.texts("documents").into_iter().enumerate();
        let results = documents.map(|(index, text)| json!({"index": index, "relevance_score": score(text)}));
        Self::json(json!({"results": results.collect::<Value>(), "usage": {"total_tokens": 7}}))
    }

    pub fn events(events: impl IntoIterator<Item = Value>) -> Self {
        let chunks = events.into_iter().map(|event| format!("data: {event}\n\n")).collect();
        Self { chunks, ..Self::text(200, "").header("content-type", "text/event-stream") }
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.to_owned()));
        self
    }

    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// Never answers within a test's lifetime.
    pub fn hang() -> Self {
        Self::text(200, "").after(Duration::from_secs(3600))
    }

    pub fn ending_when(self, released: &Arc<tokio::sync::Notify>) -> Self {
        Self { gate: Some(released.clone()), ..self }
    }

    async fn send(mut self) -> Response<Body> {
        if !self.delay.is_zero() {
            tokio::time::sleep(self.delay).await;
        }
        let head = self
            .headers
            .iter()
            .fold(Response::builder().status(self.status), |head, (name, value)| head.header(*name, value));
        let last = self.chunks.pop().unwrap_or_default();
        if self.chunks.is_empty() && self.gate.is_none() {
            return head.body(last.into()).unwrap();
        }
        let last = futures::stream::once(async move {
            if let Some(gate) = self.gate {
                gate.notified().await;
            }
            last
        });
        let chunks =
            futures::stream::iter(self.chunks).chain(last).map(|chunk| Ok::<_, std::io::Error>(Bytes::from(chunk)));
        head.body(Body::from_stream(chunks)).unwrap()
    }
}

fn usage() -> Value {
    json!({"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15})
}
