//! `evalgate demo`, in a folder far from the example that it runs.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command};

use serde_json::{Value, json};

use crate::project::*;

/// It is killed when dropped.
struct Demo {
    process: Child,
    url: String,
    cookie: String,
    runtime: tokio::runtime::Runtime,
}

impl Demo {
    /// With a body it is a POST. A cookie that comes back is kept.
    fn call(&mut self, path: &str, body: Option<Value>) -> (u16, Value) {
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        let url = format!("{}/api/v1{path}", self.url);
        let request = body.map_or_else(|| http.get(&url), |body| http.post(&url).json(&body));
        self.runtime.block_on(async {
            let response = request.header("cookie", &self.cookie).send().await.unwrap();
            if let Some(cookie) = response.headers().get("set-cookie") {
                self.cookie = cookie.to_str().unwrap().split(';').next().unwrap().to_owned();
            }
            (response.status().as_u16(), response.json().await.unwrap())
        })
    }

    #[track_caller]
    fn get(&mut self, path: &str) -> Value {
        let (status, body) = self.call(path, None);
        assert_eq!(status, 200, "{path}: {body}");
        body
    }
}

impl Drop for Demo {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn each(list: &Value, pointer: &str) -> Vec<Value> {
    list.as_array().unwrap().iter().map(|item| item.pointer(pointer).cloned().unwrap_or_default()).collect()
}

#[test]
fn the_demo_runs_the_example_signs_in_once_and_leaves_nothing() {
    let mut project = Project::empty().with_variable("EVALGATE_PUBLIC_URL", "https://team.example");
    project.set_variable("TMPDIR", project.path("").to_str().unwrap());
    let mut process = project.spawn("demo");
    let mut lines = BufReader::new(process.stdout.take().unwrap()).lines().map(Result::unwrap);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let mut demo = Demo { process, url: String::new(), cookie: String::new(), runtime };
    let link = lines.find(|line| line.starts_with("http://127.0.0.1:")).unwrap();
    let (url, token) = link.split_once("/welcome?token=").unwrap();
    demo.url = url.to_owned();

    let token = || Some(json!({"token": token, "password": "long enough"}));
    assert_eq!(demo.call("/auth/link", token()).1, json!({"purpose": "signIn", "email": "demo@localhost"}));
    assert_eq!(demo.call("/auth/accept", token()).0, 401);
    assert_eq!(demo.call("/auth/enter", token()).1["isOwner"], true);
    assert_eq!(demo.call("/auth/enter", token()).0, 401);

    let [agent, flow] = [0, 1].map(|index| demo.get("/chatflows")[index]["id"].as_str().unwrap().to_owned());
    assert_eq!(each(&demo.get(&format!("/applications/{agent}/revisions")), "/attempt/state"), ["passed", "failed"]);
    assert_eq!(each(&demo.get(&format!("/traces?application={agent}")), "/toolCalls/0/name"), ["find_order"; 4]);
    assert!(demo.get(&format!("/flow-versions/{flow}"))["versions"][0]["runId"].is_string(), "Live passed its gate");
    mentions(&demo.get(&format!("/flow-drafts/{flow}"))["publishGate"]["block"], "72.7% and failed");
    let runs = demo.get("/evaluations");
    assert_eq!(each(&runs, "/cases/passed"), [3, 2, 2, 24, 24, 32]);
    let [draft, live] = [4, 5].map(|index| runs[index]["id"].as_str().unwrap());
    assert_eq!(demo.get(&format!("/evaluations/compare?a={live}&b={draft}"))["verdict"], "worse");
    let ratings = each(&demo.get(&format!("/feedback/{flow}")), "/rating");
    assert!(ratings.contains(&json!("THUMBS_UP")) && ratings.contains(&json!("THUMBS_DOWN")));
    assert_eq!(["/apikey", "/credentials", "/members"].map(|list| demo.get(list)), [json!([]), json!([]), json!([])]);

    let password = lines.find_map(|line| Some(line.split_once("with the password ")?.1.to_owned())).unwrap();
    assert_eq!(demo.call("/auth/login", Some(json!({"email": "demo@localhost", "password": password}))).0, 200);
    if cfg!(unix) {
        let left = || std::fs::read_dir(project.path("")).unwrap().count();
        assert_eq!(left(), 1);
        Command::new("kill").arg(demo.process.id().to_string()).status().unwrap();
        assert!(demo.process.wait().unwrap().success());
        assert_eq!(left(), 0);
    }
}
