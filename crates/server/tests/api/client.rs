//! Calls the API as one key or person, and waits for the answer.

use std::time::{Duration, Instant};

use reqwest::header::HeaderMap;
use serde_json::{Value, json};
use tokio::runtime::Handle;

#[derive(Clone)]
pub struct Client {
    pub runtime: Handle,
    pub http: reqwest::Client,
    pub url: String,
    pub headers: Vec<(&'static str, String)>,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
    pub json: Value,
}

pub const NOTHING: Value = Value::Null;

impl Client {
    pub fn with(&self, headers: &[(&'static str, &str)]) -> Self {
        Self { headers: headers.iter().map(|(name, value)| (*name, value.to_string())).collect(), ..self.clone() }
    }

    pub fn with_key(&self, secret: &str) -> Self {
        self.with(&[("authorization", &format!("Bearer {secret}"))])
    }

    pub fn anonymous(&self) -> Self {
        self.with(&[])
    }

    /// `route` is a method and a path, which is under `/api/v1` unless it starts with `/v1` or `/api`.
    pub fn request(&self, route: &str) -> reqwest::RequestBuilder {
        let (method, path) = route.split_once(' ').unwrap();
        let prefix = if path.starts_with("/v1") || path.starts_with("/api/") { "" } else { "/api/v1" };
        let request = self.http.request(method.parse().unwrap(), format!("{}{prefix}{path}", self.url));
        self.headers.iter().fold(request, |request, (name, value)| request.header(*name, value))
    }

    pub fn send(&self, request: reqwest::RequestBuilder) -> Answer {
        self.runtime.block_on(async {
            let response = request.send().await.unwrap();
            let (status, headers) = (response.status().as_u16(), response.headers().clone());
            let text = String::from_utf8(response.bytes().await.unwrap().into()).unwrap();
            Answer { status, headers, json: serde_json::from_str(&text).unwrap_or_default(), text }
        })
    }

    pub fn call(&self, route: &str, body: Value) -> Answer {
        self.send(if body.is_null() { self.request(route) } else { self.request(route).json(&body) })
    }

    #[track_caller]
    pub fn ok(&self, route: &str, body: Value) -> Value {
        let answer = self.call(route, body);
        assert!((200..300).contains(&answer.status), "{route}: {}", answer.text);
        answer.json
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.ok(&format!("GET {path}"), NOTHING)
    }

    /// Returns the new record's id.
    #[track_caller]
    pub fn create(&self, path: &str, body: Value) -> String {
        id(&self.ok(&format!("POST {path}"), body))
    }

    /// Checks the error's whole shape, and returns its message.
    #[track_caller]
    pub fn refused(&self, route: &str, body: Value, status: u16) -> String {
        self.call(route, body).refusal(status)
    }

    #[track_caller]
    pub fn refuses(&self, route: &str, body: Value, status: u16, words: &str) {
        let message = self.refused(route, body, status);
        assert!(message.contains(words), "no {words:?} in {message:?}");
    }

    #[track_caller]
    pub fn flow(&self, flow_data: Value) -> String {
        let kind = if flow_data["start"].is_null() { "CHATFLOW" } else { "AGENTFLOW" };
        self.create("/chatflows", json!({"name": "bakery", "type": kind, "flowData": flow_data}))
    }

    #[track_caller]
    pub fn dataset(&self, rows: &[(&str, &str)]) -> String {
        let cases: Value = rows.iter().map(|(input, expected)| json!({"input": input, "expected": expected})).collect();
        self.dataset_of(cases)
    }

    #[track_caller]
    pub fn dataset_of(&self, cases: Value) -> String {
        let file = (cases != json!([])).then(|| data_uri("cases.json", cases.to_string()));
        self.create("/datasets/set", json!({"name": "cases", "csvFile": file}))
    }

    pub fn rows(&self, dataset: &str) -> Value {
        self.get(&format!("/datasets/set/{dataset}"))["rows"].take()
    }

    #[track_caller]
    pub fn evaluator(&self, mut fields: Value) -> String {
        fields["name"] = fields.get("name").unwrap_or(&fields["type"]).clone();
        self.create("/evaluators", fields)
    }

    #[track_caller]
    pub fn connect(&self, name: &str, url: &str) -> String {
        self.create("/credentials", json!({"name": name, "provider": "openai", "baseUrl": url, "retries": 0}))
    }

    #[track_caller]
    pub fn ask(&self, flow: &str, question: &str) -> Value {
        self.ok(&format!("POST /prediction/{flow}"), json!({"question": question}))
    }

    #[track_caller]
    pub fn save(&self, flow: &str, flow_data: Value) -> Value {
        self.ok(&format!("PUT /flow-drafts/{flow}"), json!({"flowData": flow_data}))
    }

    #[track_caller]
    pub fn set_gate(&self, flow: &str, gate: Value) -> Value {
        self.ok(&format!("PUT /flow-drafts/{flow}/settings"), json!({"publishGate": gate}))
    }

    /// Starts a check, and returns it once it has ended.
    #[track_caller]
    pub fn check(&self, flow: &str, request: Value) -> Value {
        let started = self.call(&format!("POST /flow-drafts/{flow}/check"), request);
        assert_eq!(started.status, 202, "{}", started.text);
        self.checked(flow, &id(&started.json))
    }

    pub fn checked(&self, flow: &str, check: &str) -> Value {
        self.read_until(&format!("/flow-drafts/{flow}/check/{check}"), |check| check["status"] != "running")
    }

    /// Starts an evaluation, and returns it once it has ended.
    #[track_caller]
    pub fn evaluate(&self, request: Value) -> Value {
        self.evaluated(&self.create("/evaluations", request))
    }

    pub fn evaluated(&self, evaluation: &str) -> Value {
        self.read_until(&format!("/evaluations/{evaluation}"), |read| read["status"] != "pending")
    }

    #[track_caller]
    pub fn read_until(&self, path: &str, holds: impl Fn(&Value) -> bool) -> Value {
        let mut read = NOTHING;
        wait_until(|| {
            read = self.get(path);
            holds(&read)
        });
        read
    }

    /// The oldest first.
    pub fn audited(&self) -> Vec<String> {
        items(&self.get("/audit")).iter().rev().map(|entry| entry["action"].as_str().unwrap().to_owned()).collect()
    }
}

impl Answer {
    #[track_caller]
    pub fn refusal(&self, status: u16) -> String {
        assert_eq!(self.status, status, "{}", self.text);
        assert_eq!(pick(&self.json, "statusCode success stack"), json!([status, false, {}]));
        assert!(self.json["code"].is_string());
        self.json["message"].as_str().unwrap().to_owned()
    }

    /// The data of its server-sent events.
    pub fn events(&self) -> Vec<Value> {
        let data = self.text.split("\n\n").filter_map(|event| event.strip_prefix("data:")).map(str::trim);
        data.map(|data| serde_json::from_str(data).unwrap_or_else(|_| data.into())).collect()
    }
}

#[track_caller]
pub fn id(record: &Value) -> String {
    record["id"].as_str().unwrap().to_owned()
}

#[track_caller]
pub fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

/// The values at these paths, which have spaces between them and dots within.
pub fn pick(value: &Value, paths: &str) -> Value {
    let at = |path: &str| value.pointer(&format!("/{}", path.replace('.', "/"))).cloned().unwrap_or_default();
    if paths.contains(' ') { paths.split(' ').map(at).collect() } else { at(paths) }
}

#[track_caller]
pub fn column(list: &Value, paths: &str) -> Value {
    items(list).iter().map(|item| pick(item, paths)).collect()
}

#[track_caller]
pub fn mentions(value: &Value, text: &str) {
    assert!(value.to_string().contains(text), "no {text:?} in {value}");
}

pub fn base64(bytes: impl AsRef<[u8]>) -> String {
    base64::Engine::encode(&base64::prelude::BASE64_STANDARD, bytes)
}

pub fn data_uri(name: &str, bytes: impl AsRef<[u8]>) -> String {
    format!("data:text/plain;base64,{},filename:{name}", base64(bytes))
}

/// A flow that answers from a template.
pub fn replying(text: &str) -> Value {
    json!({"steps": [{"reply": {"text": text}}]})
}

/// A flow that asks a model.
pub fn asking(model: &str) -> Value {
    json!({"steps": [{"generate": {"model": model}}]})
}

/// `base` with the fields of `more`.
pub fn with(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

/// The deadline only keeps a broken test from hanging.
#[track_caller]
pub fn wait_until(mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(120), "it never happened");
        std::thread::sleep(Duration::from_millis(2).max(started.elapsed() / 10).min(Duration::from_millis(200)));
    }
}
