//! `upload` and `run --upload`.

use serde_json::{Value, json};

use crate::project::*;
use crate::served::Served;

#[test]
fn an_uploaded_run_reads_as_it_did_and_opens_no_gate() {
    let mut home = Project::empty();
    let server = Served::start(&mut home);
    let project = Project::new(&[PARROT, FROM_FILE, CONTAINS])
        .with_cases(&numbered(300))
        .with_variable("EVALGATE_SERVER", &server.url)
        .with_variable("EVALGATE_API_KEY", &server.key);
    project.evalgate("push suite.yaml").exits(0);
    let local = project.report("--upload --label branch=main", 0);
    let first = project.evalgate("upload --json").exits(0).json()["id"].as_str().unwrap().to_owned();
    let shared = server.get(&format!("/evaluations/export/{first}"));
    assert_eq!(
        json!([shared["results"], shared["variants"], shared["createdDate"]]),
        json!([local["results"], local["variants"], local["createdDate"]])
    );
    project.evalgate("publish suite.yaml").exits(1);

    project.suite(&["flow: {steps: [reply: {text: q1}]}", FROM_FILE, CONTAINS]).report("", 1);
    let second = project.evalgate("upload latest --label branch=fix --json").exits(0).json()["id"].take();
    let versions = server.get(&format!("/evaluations/versions/{first}"))["versions"].take();
    let points: Value =
        versions.as_array().unwrap().iter().map(|it| json!([it["branch"], it["figures"]["cases"]["passed"]])).collect();
    assert_eq!(points, json!([["main", 300], ["fix", 1]]));
    assert_eq!(
        server.get(&format!("/evaluations/compare?a={first}&b={}", second.as_str().unwrap()))["verdict"],
        "worse"
    );
    assert_eq!(server.get("/evaluations")[0]["uploadedBy"], "API key ci");

    drop(server);
    project.evalgate("run --upload").exits(1).says("was not uploaded");
    project.suite(&[PARROT, FROM_FILE, CONTAINS]).evalgate("run --upload").exits(3).says("evalgate upload");
}
