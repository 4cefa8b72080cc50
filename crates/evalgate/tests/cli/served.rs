//! `evalgate serve` as a process in a project's folder.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use serde_json::Value;

use crate::project::*;

/// It is killed when dropped. The project's commands are pointed at it.
pub struct Served {
    pub process: Child,
    pub url: String,
    key: String,
    runtime: tokio::runtime::Runtime,
    http: reqwest::Client,
}

impl Served {
    pub fn start(project: &mut Project) -> Self {
        let key = project.evalgate("admin add-key --name ci").exits(0).stdout.trim().to_owned();
        let log = std::fs::File::options().create(true).append(true).open(project.path("server.log")).unwrap();
        let mut command = project.command("serve --port 0");
        let mut process =
            command.env("EVALGATE_ALLOW_HOSTS", "127.0.0.1").stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let announced = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let url = announced.rsplit(' ').next().unwrap().to_owned();
        project.set_variable("EVALGATE_SERVER", &url);
        project.set_variable("EVALGATE_API_KEY", &key);
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        Self {
            process,
            url,
            key,
            http,
            runtime: tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap(),
        }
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

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
