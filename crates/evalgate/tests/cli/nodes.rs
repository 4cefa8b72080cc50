//! Several servers and workers, as processes, on one PostgreSQL.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use evalgate_testkit::{Fake, Reply};
use serde_json::{Value, json};

use crate::project::*;
use crate::served::{Node, Served};

fn cluster() -> Project {
    let mut project = Project::empty().with_variable("EVALGATE_TAKEOVER_SECONDS", "9");
    project.prefer_postgres();
    assert!(project.postgres.is_some(), "set EVALGATE_TEST_POSTGRES");
    project
}

fn two_servers(project: &mut Project, flags: &str) -> [Served; 2] {
    [Served::with_flags(project, flags), Served::with_flags(project, flags)]
}

fn worker(project: &Project) -> Node {
    let mut worker = Node::spawn(project, "worker");
    worker.announcement(project);
    worker
}

fn sql(project: &Project, sql: &str) -> String {
    project.postgres.as_ref().unwrap().sql(sql)
}

/// An echo that hangs from its hundredth call on, until it is freed.
fn sticking() -> (Fake, Arc<AtomicBool>) {
    let is_free = Arc::new(AtomicBool::new(false));
    let seen = is_free.clone();
    let answers = move |number| number < 100 || seen.load(Ordering::SeqCst);
    (Fake::start(move |it| if answers(it.number) { Reply::chat(it.prompt()) } else { Reply::hang() }), is_free)
}

#[test]
#[ignore = "needs EVALGATE_TEST_POSTGRES"]
fn first_starts_at_once_agree_on_one_schema_and_key() {
    let project = cluster();
    let mut nodes =
        ["serve --port 0", "worker"].repeat(3).iter().map(|it| Node::spawn(&project, it)).collect::<Vec<_>>();
    for node in &mut nodes {
        assert!(node.announcement(&project).starts_with("Evalgate is"));
    }
    assert_eq!(sql(&project, "SELECT (SELECT count(*) FROM workspaces), (SELECT count(*) FROM settings)"), "1|1");
    project.evalgate("worker --data-dir elsewhere").exits(2).says("another key");
    let refused = project
        .evalgate(&format!("worker --database-url {}_none?password=hidden", project.postgres.as_ref().unwrap().url));
    assert!(!refused.exits(2).says("does not exist").stderr.contains("hidden"));
}

#[test]
#[ignore = "needs EVALGATE_TEST_POSTGRES"]
fn any_server_shows_stops_and_resumes_a_run_with_or_without_workers() {
    let (mut project, (fake, is_free)) = (cluster(), sticking());
    let [one, other] = two_servers(&mut project, "--no-worker");
    one.connect(&fake, json!({}));
    let run = one.evaluate(&one.asking_flow(), 300);
    assert_eq!(other.ok(&format!("POST /evaluations/cancel/{run}"), Value::Null)["status"], "cancelled");
    assert_eq!(fake.calls(), 0);
    one.ok(&format!("POST /evaluations/resume/{run}"), Value::Null);
    let _workers = [worker(&project), worker(&project)];
    wait_until(|| other.get(&format!("/evaluations/{run}?limit=1"))["completed"] == 100);
    assert_eq!(other.ok(&format!("POST /evaluations/cancel/{run}"), Value::Null)["completed"], 100);
    is_free.store(true, Ordering::SeqCst);
    // The hanging calls must be dropped, or they would keep the workers' places.
    other.ok(&format!("POST /evaluations/resume/{run}"), Value::Null);
    assert_eq!(counts(&one.evaluated(&run)), [300, 300, 0, 0]);
    wait_until(|| other.get("/usage")["rows"][0]["calls"].as_u64() >= Some(300));
}

#[test]
#[ignore = "needs EVALGATE_TEST_POSTGRES"]
fn a_worker_that_dies_or_stops_is_taken_over() {
    for signal in ["KILL", "TERM"] {
        let (mut project, (fake, is_free)) = (cluster(), sticking());
        if signal == "TERM" {
            // One that stops in good order hands its slices back, so nobody waits for its heartbeat.
            project.set_variable("EVALGATE_TAKEOVER_SECONDS", "3600");
        }
        let (server, mut first) = (Served::with_flags(&mut project, "--no-worker"), worker(&project));
        server.connect(&fake, json!({}));
        let run = server.evaluate(&server.asking_flow(), 300);
        wait_until(|| fake.calls() == 108);
        first.signal(signal);
        assert_eq!(first.0.wait().unwrap().success(), signal == "TERM");
        is_free.store(true, Ordering::SeqCst);
        let _second = worker(&project);
        assert_eq!(counts(&server.evaluated(&run)), [300, 300, 0, 0]);
        assert!(fake.calls() <= 316, "{}", fake.calls());
    }
}

#[test]
#[ignore = "needs EVALGATE_TEST_POSTGRES"]
fn a_worker_that_returns_from_a_pause_changes_no_finished_run() {
    let (mut project, released) = (cluster(), Arc::new(tokio::sync::Notify::new()));
    let held = released.clone();
    // The paused worker gets the right answer, and the one that takes over gets an error.
    let fake = Fake::start(move |request| match request.number {
        1 => Reply::chat(request.prompt()).ending_when(&held),
        _ => Reply::error(400, "no"),
    });
    let (server, mut paused) = (Served::with_flags(&mut project, "--no-worker"), worker(&project));
    server.connect(&fake, json!({}));
    let run = server.evaluate(&server.asking_flow(), 1);
    server.evaluated(&run);
    server.ok(&format!("POST /evaluations/resume/{run}"), Value::Null);
    wait_until(|| fake.calls() == 2);
    paused.signal("STOP");
    released.notify_one();
    let second = worker(&project);
    let report = server.evaluated(&run);
    drop(second);
    paused.signal("CONT");
    // It is the only worker now, so this shows that it is back at work.
    assert_eq!(server.evaluated(&server.evaluate(&server.asking_flow(), 1))["status"], "completed");
    paused.signal("TERM");
    paused.0.wait().unwrap();
    assert_eq!((counts(&report), server.evaluated(&run)), ([1, 0, 0, 1], report));
}

#[test]
#[ignore = "needs EVALGATE_TEST_POSTGRES"]
fn a_check_is_not_stuck_behind_a_large_run() {
    let (mut project, fake) = (cluster(), Fake::start(|_| Reply::hang()));
    let server = Served::with_flags(&mut project, "");
    server.connect(&fake, json!({}));
    server.evaluate(&server.asking_flow(), 2000);
    wait_until(|| fake.calls() == 8);
    project.suite(&[PARROT, FROM_FILE, CONTAINS]).write("cases.csv", &numbered(3));
    for command in ["push", "check", "publish"] {
        project.evalgate(&format!("{command} suite.yaml")).exits(0);
    }
}

#[test]
#[ignore = "needs EVALGATE_TEST_POSTGRES"]
fn limits_hold_across_nodes() {
    let (mut project, arrivals) = (cluster(), Arc::new(Mutex::new(Vec::new())));
    let log = arrivals.clone();
    let fake = Fake::start(move |request| {
        log.lock().unwrap().push(Instant::now());
        Reply::chat(request.prompt())
    });
    let [one, other] = &two_servers(&mut project, "");
    one.connect(&fake, json!({"requestsPerMinute": 300, "prices": {"m": {"input": 1000, "output": 0}}}));
    let (flow, started) = (one.asking_flow(), Instant::now());
    let ask = |server: &Served| server.call(&format!("POST /prediction/{flow}"), &json!({"question": "q"})).0;
    std::thread::scope(|scope| {
        [one, other].repeat(8).into_iter().for_each(|server| _ = scope.spawn(move || assert_eq!(ask(server), 200)));
    });
    // However slow the machine is, the nth call cannot come before its turn.
    for (arrival, turn) in arrivals.lock().unwrap().iter().zip(0..) {
        assert!(*arrival - started >= Duration::from_millis(200) * turn, "call {turn} came early");
    }
    // Each server spent $0.08 of this.
    sql(&project, "INSERT INTO budgets SELECT id, 0, id, 0.15, true FROM workspaces");
    wait_until(|| one.get("/usage")["rows"][0]["calls"] == 16);
    assert_eq!([ask(one), ask(other)], [429, 429]);
    let guess = json!({"email": "baker@bakery.example", "password": "a guess"});
    let guesses = [one, other].repeat(3).into_iter().map(|server| server.call("POST /auth/login", &guess).0);
    assert_eq!(guesses.collect::<Vec<_>>(), [401, 401, 401, 401, 401, 429]);
}

#[test]
#[ignore = "needs EVALGATE_TEST_POSTGRES"]
fn publish_racing_edits_on_another_server_releases_nothing_untested() {
    let mut project = cluster();
    let servers = &two_servers(&mut project, "");
    let (server, replying) = (&servers[0], |word: &str| json!({"flowData": {"steps": [{"reply": {"text": word}}]}}));
    let flow = server.create("/chatflows", json!({"name": "raced", "flowData": replying("start")["flowData"]}));
    let dataset = server.create("/datasets/set", json!({"name": "one"}));
    let row = &server.create("/datasets/rows", json!({"datasetId": dataset, "input": "q", "output": "0"}));
    let exact = server.create("/evaluators", json!({"name": "exact", "type": "exact"}));
    let (drafts, gate) =
        (&format!("/flow-drafts/{flow}"), json!({"enabled": true, "datasetId": dataset, "evaluatorIds": [exact]}));
    server.ok(&format!("PUT {drafts}/settings"), json!({"publishGate": gate}));
    // Each version keeps the expected output of that instant. The pause gives a racer the time to change it.
    sql(
        &project,
        "CREATE FUNCTION witness() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_sleep(0.2); \
        NEW.author = (SELECT body::json->>'expected' FROM dataset_rows); RETURN NEW; END $$; \
        CREATE TRIGGER witness BEFORE INSERT ON versions FOR EACH ROW EXECUTE FUNCTION witness()",
    );
    let (started, history) = (Instant::now(), &format!("/flow-versions/{flow}"));
    let is_over = &|| server.get(history)["total"].as_u64() > Some(10) || started.elapsed() > Duration::from_secs(120);
    std::thread::scope(|scope| {
        for (racer, pause) in [(0, 610), (1, 470), (2, 130), (3, 20), (4, 30)] {
            scope.spawn(move || {
                for turn in (racer..).take_while(|_| !is_over()) {
                    let word = (turn / 2 % 2).to_string();
                    let (route, body) = match racer {
                        0 => (format!("PUT {drafts}"), replying(&(turn % 2).to_string())),
                        1 => (format!("PUT /datasets/rows/{row}"), json!({"output": word})),
                        2 => (format!("POST {drafts}/check"), json!({"suite": true})),
                        _ => (format!("POST {drafts}/publish"), json!({"overwriteLiveChanges": true})),
                    };
                    let (status, text) = servers[turn % 2].call(&route, &body);
                    assert!([200, 202, 409].contains(&status), "{text}");
                    // Edits slow down as time passes, so that some check outruns them on the slowest machine too.
                    let extra = if racer < 2 { started.elapsed() / 40 } else { Duration::ZERO };
                    std::thread::sleep(Duration::from_millis(pause) + extra);
                }
            });
        }
    });
    let releases = server.get(history)["versions"].take();
    let (_, raced) = releases.as_array().unwrap().split_last().unwrap();
    assert!(raced.len() >= 10, "only {} were released", raced.len());
    for version in raced {
        let check = server.get(version["runPath"].as_str().unwrap().trim_start_matches("/api/v1"));
        let (verdict, case) = (&check["verdict"]["result"], &check["cases"][0]);
        assert_eq!(
            json!([verdict, check["draftHash"], case["draft"]["text"], case["expected"]]),
            json!(["passed", version["sha"], version["author"], version["author"]])
        );
    }
}
