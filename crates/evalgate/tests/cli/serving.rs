//! The server as a process: crashes, signals, its files, its operator's commands, and real clients.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use base64::prelude::*;
use evalgate_testkit::{Fake, Reply};
use serde_json::{Value, json};

use crate::project::*;
use crate::served::Served;

#[test]
fn an_evaluation_that_is_killed_ends_with_exactly_its_results() {
    let is_restarted = Arc::new(AtomicBool::new(false));
    let restarted = is_restarted.clone();
    let fake = Fake::start(move |request| {
        if request.number < 400 || restarted.load(Ordering::SeqCst) {
            Reply::chat(request.prompt())
        } else {
            Reply::hang()
        }
    });
    let mut project = Project::new(&[&connection(&fake, ""), ASK, FROM_FILE, CONTAINS]).with_cases(&numbered(1000));
    project.set_variable("EVALGATE_TAKEOVER_SECONDS", "9");
    let server = Served::start(&mut project);
    server.connect(&fake, json!({}));
    let flow = project.evalgate("push suite.yaml --json").exits(0).json()["flowId"].take();
    let run = server.create(&format!("/flow-suites/{}/runs", flow.as_str().unwrap()), json!({"version": "draft"}));
    wait_until(|| fake.calls() > 400);
    drop(server);
    is_restarted.store(true, Ordering::SeqCst);
    let server = Served::start(&mut project);
    let report = server.evaluated(&run);
    let ids: BTreeSet<String> = column(&report, "caseId").iter().map(Value::to_string).collect();
    assert_eq!((counts(&report), column(&report, "caseId").len(), ids.len()), ([1000, 1000, 0, 0], 1000, 1000));
    assert!(fake.calls() <= 1016, "{}", fake.calls());
    project.evalgate("publish suite.yaml").exits(0);
}

#[test]
fn a_connections_secrets_appear_nowhere() {
    let secrets = ["the-key-7f3a9c", "the-header-5b1e2d", "the-query-8c4f0a"];
    let fake = Fake::start(|request| {
        let echo = format!("{:?} {}", request.headers, request.uri);
        if request.prompt() == "q1" { Reply::model(request, &echo) } else { Reply::error(401, &echo) }
    });
    let mut project = Project::new(&[&connection(&fake, ""), ASK, FROM_FILE, CONTAINS]).with_cases(&numbered(2));
    let server = Served::with_flags(&mut project, "");
    let fields = json!({"apiKey": secrets[0], "headers": {"x-auth": secrets[1]}, "baseUrl": format!("{}/v1?api-key={}", fake.url, secrets[2])});
    let id = server.connect(&fake, fields);
    project.evalgate("push suite.yaml").exits(0);
    let mut seen = vec![project.evalgate("check suite.yaml --json").exits(1).stdout];
    let flow = server.asking_flow();
    let questions = [("q1", false), ("q1", true), ("q2", false), ("q2", true)];
    let asked = questions.map(|(question, streaming)| {
        (format!("POST /prediction/{flow}"), json!({"question": question, "streaming": streaming}))
    });
    let mistakes = [json!({"apiKey": format!("{}\n1", secrets[0])}), json!({"apiKeyEnv": secrets[0]}), json!({})];
    let reads = ["credentials", "audit", "usage", &format!("chatmessage/{flow}"), &format!("executions/{flow}")];
    let requests = (asked.into_iter().chain(mistakes.map(|body| (format!("PUT /credentials/{id}"), body))))
        .chain(reads.map(|path| (format!("GET /{path}"), Value::Null)));
    seen.extend(requests.map(|(route, body)| server.call(&route, &body).1));
    drop(server);
    let files = std::fs::read_dir(project.path(".evalgate"))
        .unwrap()
        .map(|file| format!(".evalgate/{}", file.unwrap().file_name().display()));
    seen.extend(files.chain(["server.log".to_owned()]).map(|name| project.read(&name)));
    let (seen, sent) = (
        seen.concat(),
        format!(
            "{:?} {}",
            fake.requests()[0].header("authorization").zip(fake.requests()[0].header("x-auth")),
            fake.requests()[0].uri
        ),
    );
    assert!(seen.contains("[redacted]") && seen.contains("SQLite format 3"));
    assert_eq!(secrets.map(|secret| (sent.contains(secret), seen.contains(secret))), [(true, false); 3]);
}

#[cfg(unix)]
#[test]
fn a_signal_lets_requests_finish() {
    let released = Arc::new(tokio::sync::Notify::new());
    let held = released.clone();
    let fake = Fake::start(move |_| Reply::chat("finished").ending_when(&held));
    let mut project = Project::empty();
    let mut server = Served::with_flags(&mut project, "");
    server.connect(&fake, json!({}));
    project.evalgate("serve --port 0").exits(2).says("a server is using");
    let flow = server.asking_flow();
    std::thread::scope(|scope| {
        let asking = scope.spawn(|| server.ok(&format!("POST /prediction/{flow}?private=1"), json!({"question": "q"})));
        wait_until(|| fake.calls() == 1);
        server.node.signal("TERM");
        wait_until(|| project.read("server.log").contains("stopping"));
        released.notify_one();
        assert_eq!(asking.join().unwrap()["text"], "finished");
    });
    assert!(server.node.0.wait().unwrap().success());
    let log: Vec<Value> = project.read("server.log").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(log.iter().any(|line| line["path"] == format!("/api/v1/prediction/{flow}") && line["status"] == 200));
}

#[test]
fn the_command_lines_runs_are_shown_but_never_continued() {
    let fake = Fake::start(|_| Reply::hang());
    let mut project = Project::new(&[PARROT, FROM_FILE, CONTAINS]).with_cases(&numbered(2));
    project.report("", 0);
    let mut killed = project.suite(&[&connection(&fake, ""), ASK, FROM_FILE, CONTAINS]).spawn("run suite.yaml");
    wait_until(|| fake.calls() == 2);
    killed.kill().and_then(|()| killed.wait()).unwrap();
    let server = Served::with_flags(&mut project, "");
    let runs = server.get("/evaluations");
    assert_eq!(
        json!([runs[0]["status"], runs[1]["status"], runs[1]["passRate"]]),
        json!(["error", "completed", 100.0])
    );
    for action in ["run-again", "resume"] {
        assert_eq!(
            server.call(&format!("POST /evaluations/{action}/{}", runs[0]["id"].as_str().unwrap()), &Value::Null).0,
            409
        );
    }
    assert_eq!(fake.calls(), 2);
}

#[test]
fn an_operator_adds_people_and_keys() {
    let mut project = Project::empty();
    let server = Served::start(&mut project);
    let sign_in = |password: &str| {
        server.call("POST /auth/login", &json!({"email": "baker@bakery.example", "password": password.trim()})).0
    };
    let first = project.evalgate("admin add-user --email baker@bakery.example --role editor").exits(0).stdout;
    assert_eq!(sign_in(&first), 200);
    let second = project.evalgate("admin reset-password --email Baker@bakery.example").exits(0).stdout;
    assert_eq!([sign_in(&first), sign_in(&second)], [401, 200]);
    project.evalgate("admin add-user --email a@bakery.example --role edtor").exits(2).says("did you mean `Editor`");
    project
        .evalgate("admin add-key --name k --permissions datasets:veiw")
        .exits(2)
        .says("did you mean `datasets:view`");
    let key = project
        .evalgate("admin add-key --name k --permissions datasets:view,chatflows:view --workspace Shop")
        .exits(0)
        .stdout;
    project.set_variable("EVALGATE_API_KEY", &key);
    project.evalgate("check bakery").exits(2).says("the server has no flow `bakery`");
}

#[test]
#[ignore = "needs EVALGATE_TEST_CLIENTS, a folder with the packages that tests/clients/install installs"]
fn real_clients_work_unchanged() {
    let (installed, fake, mut project) =
        (std::env::var("EVALGATE_TEST_CLIENTS").unwrap(), Fake::echo(), Project::empty());
    let server = Served::start(&mut project);
    server.connect(&fake, json!({}));
    let flow_data =
        json!({"steps": [{"generate": {"model": "fake/m", "prompt": "{{ history | length }} {{ input }}"}}]});
    let flow = server.create("/chatflows", json!({"name": "bakery", "flowData": flow_data}));
    let scripts = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/clients");
    for (program, script) in
        [("python3", "with_flowise.py"), ("python3", "with_openai.py"), ("node", "with_flowise.cjs")]
    {
        let mut command = project.program(program);
        command.env("PYTHONPATH", format!("{installed}/python")).env("NODE_PATH", format!("{installed}/node_modules"));
        Ran::from(command.arg(scripts.join(script)).arg(&flow).output().unwrap()).exits(0).says("all held");
    }
}

#[test]
#[ignore = "needs EVALGATE_TEST_CLIENTS, a folder with the packages that tests/clients/install installs"]
fn real_clients_use_tools_images_and_formats() {
    let model = Fake::start(|it| match (it.results().last(), it.json["tools"].is_array()) {
        _ if it.json["response_format"].is_object() => Reply::model(it, r#"{"city": "Oslo"}"#),
        _ if it.text.contains("data:image/png;base64,iVBOR") => Reply::model(it, "A loaf."),
        (None, true) => Reply::agent(it, "Let me look.", &[("weather", json!({"city": "Oslo"}))]),
        (result, _) => Reply::model(it, &format!("It is {}.", result.unwrap_or(&"unknown"))),
    });
    let (installed, mut project) = (std::env::var("EVALGATE_TEST_CLIENTS").unwrap(), Project::empty());
    let server = Served::start(&mut project);
    server.connect(&model, json!({}));
    server.asking_flow();
    let scripts = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/clients");
    for (program, script) in
        [("python3", "tools_with_openai.py"), ("python3", "with_langchain.py"), ("node", "with_vercel.cjs")]
    {
        let mut command = project.program(program);
        command.env("PYTHONPATH", format!("{installed}/python")).env("NODE_PATH", format!("{installed}/node_modules"));
        command.env("OPENAI_BASE_URL", format!("{}/v1", server.url)).env("OPENAI_API_KEY", &server.key);
        command.env("IMAGE", BASE64_STANDARD.encode(crate::agents::PNG));
        Ran::from(command.arg(scripts.join(script)).output().unwrap()).exits(0).says("all held");
    }
}

#[test]
fn a_form_has_one_file_within_the_limit() {
    let mut project = Project::empty().with_variable("EVALGATE_MAX_UPLOAD_BYTES", "100");
    let (server, small) = (Served::start(&mut project), numbered(2));
    for (files, status, words) in [
        (&[("a.csv", &*numbered(50))][..], 413, "EVALGATE_MAX_UPLOAD_BYTES"),
        (&[("a.csv", &*"q\n".repeat(33_000))], 413, "EVALGATE_MAX_UPLOAD_BYTES"),
        (&[("a.csv", &small), ("b.csv", &small)], 400, "one file at a time"),
        (&[("", ""), ("a.csv", &small)], 200, r#""rowCount":2"#),
    ] {
        let reply = server.upload(files);
        assert!(reply.0 == status && reply.1.contains(words), "{reply:?}");
    }
    assert_eq!(server.get("/datasets").as_array().unwrap().len(), 1);
}

#[test]
fn a_run_that_gives_way_to_traffic_still_stores_every_result() {
    let (fake, mut project) = (Fake::echo(), Project::empty());
    let server = Served::start(&mut project);
    server.connect(&fake, json!({}));
    let (flow, mut asked) = (server.asking_flow(), 0);
    let run = server.evaluate(&flow, 100);
    wait_until(|| {
        asked += 1;
        assert_eq!(server.ok(&format!("POST /prediction/{flow}"), json!({"question": "live"}))["text"], "live");
        server.get(&format!("/evaluations/{run}?limit=1"))["status"] != "pending"
    });
    assert_eq!((counts(&server.evaluated(&run)), fake.calls()), ([100, 100, 0, 0], 100 + asked));
}
