//! `evalgate serve` as a process in a project's folder.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use base64::prelude::*;
use evalgate_testkit::Fake;
use serde_json::{Value, json};

use crate::project::*;

/// A server or a worker. It is killed when dropped, and logs to `server.log`.
pub struct Node(pub Child);

/// The project's commands are pointed at it.
pub struct Served {
    pub node: Node,
    pub url: String,
    pub key: String,
    runtime: tokio::runtime::Runtime,
    http: reqwest::Client,
}

impl Node {
    pub fn spawn(project: &Project, arguments: &str) -> Self {
        let log = std::fs::File::options().create(true).append(true).open(project.path("server.log")).unwrap();
        let mut command = project.command(arguments);
        Self(command.env("EVALGATE_ALLOW_HOSTS", "127.0.0.1").stdout(Stdio::piped()).stderr(log).spawn().unwrap())
    }

    /// Waits for the line that says it has started.
    pub fn announcement(&mut self, project: &Project) -> String {
        let line = BufReader::new(self.0.stdout.take().unwrap()).lines().next();
        line.unwrap_or_else(|| panic!("{}", project.read("server.log"))).unwrap()
    }

    pub fn signal(&self, name: &str) {
        assert!(Command::new("kill").args(["-s", name, &self.0.id().to_string()]).status().unwrap().success());
    }
}

impl Served {
    /// On PostgreSQL, if the tests have one.
    pub fn start(project: &mut Project) -> Self {
        project.prefer_postgres();
        Self::with_flags(project, "")
    }

    /// On the store that the project has.
    pub fn with_flags(project: &mut Project, flags: &str) -> Self {
        let key = project.evalgate("admin add-key --name ci").exits(0).stdout.trim().to_owned();
        let mut node = Node::spawn(project, &format!("serve --port 0 {flags}"));
        let url = node.announcement(project).rsplit(' ').next().unwrap().to_owned();
        project.set_variable("EVALGATE_SERVER", &url);
        project.set_variable("EVALGATE_API_KEY", &key);
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        Self {
            node,
            url,
            key,
            http,
            runtime: tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap(),
        }
    }

    /// Adds the connection `fake`.
    pub fn connect(&self, fake: &Fake, more: Value) -> String {
        let mut fields =
            json!({"name": "fake", "provider": "openai", "baseUrl": format!("{}/v1", fake.url), "retries": 0});
        fields.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        self.create("/credentials", fields)
    }

    /// A flow whose Live version asks `fake/m`.
    pub fn asking_flow(&self) -> String {
        self.create("/chatflows", json!({"name": "live", "flowData": {"steps": [{"generate": {"model": "fake/m"}}]}}))
    }

    /// Starts an evaluation of `count` cases whose expected output is their input, and returns its id.
    pub fn evaluate(&self, flow: &str, count: usize) -> String {
        let file = format!("data:text/csv;base64,{},filename:cases.csv", BASE64_STANDARD.encode(numbered(count)));
        let dataset = self.create("/datasets/set", json!({"name": "cases", "csvFile": file}));
        let exact = self.create("/evaluators", json!({"name": "exact", "type": "exact"}));
        self.create(
            "/evaluations",
            json!({"datasetId": dataset, "chatflowId": [flow], "selectedSimpleEvaluators": [exact]}),
        )
    }

    /// Waits for its end, and returns its report.
    pub fn evaluated(&self, run: &str) -> Value {
        wait_until(|| self.get(&format!("/evaluations/{run}?limit=1"))["status"] != "pending");
        self.get(&format!("/evaluations/export/{run}"))
    }

    /// Makes a dataset of a multipart form with these files. It is streamed, and so does not declare its length.
    pub fn upload(&self, files: &[(&str, &str)]) -> (u16, String) {
        let part =
            |head: String, content: &str| format!("--b\r\nContent-Disposition: form-data; {head}\r\n\r\n{content}\r\n");
        let files = files.iter().map(|(name, content)| part(format!("name=file; filename=\"{name}\""), content));
        let form = files.chain([part("name=name".into(), "Form"), "--b--\r\n".into()]).collect::<String>();
        let body = reqwest::Body::wrap_stream(futures::stream::iter([std::io::Result::Ok(form)]));
        let request = self.http.post(format!("{}/api/v1/datasets/set", self.url)).bearer_auth(&self.key).body(body);
        self.runtime.block_on(async {
            let reply = request.header("content-type", "multipart/form-data; boundary=b").send().await.unwrap();
            (reply.status().as_u16(), reply.text().await.unwrap())
        })
    }

    /// The body at any address.
    pub fn fetch(&self, url: &str) -> String {
        self.runtime.block_on(async { self.http.get(url).send().await.unwrap().text().await.unwrap() })
    }

    /// `route` is a method and a path under `/api/v1`. Returns the status and the body.
    pub fn call(&self, route: &str, body: &Value) -> (u16, String) {
        let (method, path) = route.split_once(' ').unwrap();
        let request =
            self.http.request(method.parse().unwrap(), format!("{}/api/v1{path}", self.url)).bearer_auth(&self.key);
        self.runtime.block_on(async {
            let response = if body.is_null() { request } else { request.json(body) }.send().await.unwrap();
            (response.status().as_u16(), response.text().await.unwrap())
        })
    }

    #[track_caller]
    pub fn ok(&self, route: &str, body: Value) -> Value {
        let (status, text) = self.call(route, &body);
        assert!(status < 300, "{route}: {text}");
        serde_json::from_str(&text).unwrap()
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.ok(&format!("GET {path}"), Value::Null)
    }

    #[track_caller]
    pub fn create(&self, path: &str, body: Value) -> String {
        self.ok(&format!("POST {path}"), body)["id"].as_str().unwrap().to_owned()
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
