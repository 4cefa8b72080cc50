//! `evalgate view`

use std::io::{BufRead, BufReader};

use reqwest::redirect::Policy;

use crate::project::*;
use crate::served::Node;

#[tokio::test]
async fn it_shows_the_runs_to_whoever_has_its_link_and_changes_nothing() {
    let project = Project::new(&[PARROT, FROM_FILE, CONTAINS]).with_cases(&numbered(2));
    project.evalgate("view").exits(2).says("no runs");
    let id = project.report("--limit 1 --label try=2", 0)["id"].as_str().unwrap().to_owned();
    let mut node = Node::spawn(&project, "view latest");
    let link = BufReader::new(node.0.stdout.take().unwrap()).lines().nth(1).unwrap().unwrap();
    let (origin, _) = link.split_once("/evaluations/").unwrap();
    assert!(origin.starts_with("http://127.0.0.1:"));

    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).redirect(Policy::none()).build().unwrap();
    let grid = format!("{origin}/api/v1/evaluations/grid/{id}");
    assert_eq!(http.get(format!("{grid}?key=guess")).send().await.unwrap().status(), 401);
    let entered = http.get(&link).send().await.unwrap();
    assert_eq!(entered.headers()["location"], format!("/evaluations/{id}"));
    let cookie = entered.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap();
    let shown: serde_json::Value = http.get(&grid).header("cookie", cookie).send().await.unwrap().json().await.unwrap();
    assert!(shown["evaluation"]["partial"] == true && shown["evaluation"]["labels"]["try"] == "2", "{shown}");
    for refused in
        [http.delete(format!("{origin}/api/v1/evaluations/{id}")), http.get(format!("{origin}/api/v1/credentials"))]
    {
        assert_eq!(refused.header("cookie", cookie).send().await.unwrap().status(), 403);
    }
    // A run can be made beside it.
    project.report("", 0);
    assert!(!project.path(".evalgate/secret.key").exists());
}
