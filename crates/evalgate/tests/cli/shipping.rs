//! `push`, `check`, `publish` and `rollback`.

use evalgate_testkit::{Fake, Reply};
use serde_json::json;

use crate::project::*;
use crate::served::Served;

const LOOKUP: &str = "flow: {knowledge: docs, steps: [retrieve: {}, reply: {text: '{{ passages[0].text }}'}]}";

#[test]
fn a_suite_goes_live_only_through_its_gate() {
    let mut project =
        Project::new(&["name: shop", LOOKUP, FROM_FILE, CONTAINS]).with_cases("input,expected\nopen?,at 8\n");
    project.write("docs/hours.md", "We open at 8.");
    let server = Served::start(&mut project);
    let pushed = project.evalgate("push suite.yaml --json").exits(0).json();
    let ask = || {
        server
            .call(&format!("POST /prediction/{}", pushed["flowId"].as_str().unwrap()), &json!({"question": "open?"}))
            .1
    };
    project.evalgate("publish suite.yaml").exits(1).says("There is no result for this draft yet.");
    mentions(&ask().into(), "not been published");
    let (remote, local) =
        (project.evalgate("check suite.yaml --json --junit out.xml").exits(0).json(), project.report("", 0));
    for field in ["caseId", "output", "result", "scores"] {
        assert_eq!(column(&remote, field), column(&local, field));
    }
    assert!(project.read("out.xml").contains("<testcase"));
    project.evalgate("push suite.yaml").exits(0).says("The draft can be published.");
    for list in ["/chatflows", "/datasets", "/evaluators", "/knowledge"] {
        assert_eq!(server.get(list).as_array().unwrap().len(), 1, "{list}");
    }
    project.evalgate("publish suite.yaml").exits(0).says("is Live");
    project.evalgate("publish shop").exits(0).says("no unpublished changes");
    project.evalgate("check shop").exits(0).says("runs on Live");

    project.write("docs/hours.md", "We open at 9.");
    project.evalgate("push suite.yaml").exits(0).says("The knowledge has changed");
    project.evalgate("check suite.yaml").exits(1).says("We open at 9.").says("regressed");
    project.evalgate("publish suite.yaml").exits(1).says("The last result was 0% and failed.");
    mentions(&ask().into(), "We open at 8.");
    project.write("cases.csv", "input,expected\nopen?,at 9\n");
    for command in ["push", "check", "publish"] {
        project.evalgate(&format!("{command} suite.yaml")).exits(0);
    }
    mentions(&ask().into(), "We open at 9.");
    project.evalgate("rollback shop --to zz").exits(2).says("the latest are");
    project.evalgate("rollback suite.yaml").exits(0);
    project.evalgate("rollback suite.yaml").exits(2).says("another would undo");
    mentions(&ask().into(), "We open at 8.");
}

#[test]
fn a_check_that_passes_gives_no_reasons_for_what_live_would_miss() {
    let suite = ["name: shop", LOOKUP, FROM_FILE, CONTAINS];
    let mut project = Project::new(&suite);
    let _server = Served::start(&mut project);
    for hour in [8, 9] {
        project.write("docs/hours.md", &format!("We open at {hour}."));
        project.write("cases.csv", &format!("input,expected\nopen?,at {hour}\n"));
        project.evalgate("push suite.yaml").exits(0);
        let printed = project.evalgate("check suite.yaml").exits(0).stdout;
        assert!(printed.trim_end().lines().last().unwrap().starts_with("PASSED"), "{printed}");
        project.evalgate("publish suite.yaml").exits(0);
    }
}

#[test]
fn a_verdict_on_an_older_push_is_not_given_for_the_suite_in_hand() {
    let suite = ["name: shop", LOOKUP, FROM_FILE, CONTAINS];
    let mut project = Project::new(&suite).with_cases("input,expected\nopen?,at 8\n");
    project.write("docs/hours.md", "We open at 8.");
    let _server = Served::start(&mut project);
    project.evalgate("push suite.yaml").exits(0);
    project.evalgate("check suite.yaml").exits(0);
    for (file, from, to, part) in [
        ("suite.yaml", "[0]", "[1]", "flow"),
        ("suite.yaml", "contains", "exact", "evaluators"),
        ("suite.yaml", "name: shop", "name: shop\nrepeats: 2", "gate"),
        ("cases.csv", "8", "9", "cases"),
        ("docs/hours.md", "8", "9", "knowledge"),
    ] {
        let pushed = project.read(file);
        project.write(file, &pushed.replace(from, to));
        for command in ["check", "publish"] {
            project
                .evalgate(&format!("{command} suite.yaml"))
                .exits(2)
                .says(&format!("in its {part};"))
                .says("evalgate push");
        }
        project.write(file, &pushed);
    }
    project.evalgate("publish suite.yaml").exits(0);
}

#[test]
fn faults_exit_as_they_do_for_a_local_run() {
    let fake = Fake::start(|_| Reply::error(400, "out of order"));
    let mut project = Project::new(&[&connection(&fake, ""), ASK, FROM_FILE, CONTAINS]).with_cases(&numbered(2));
    let server = Served::start(&mut project);
    project.evalgate("push suite.yaml").exits(2).says("unknown connection `fake`");
    server.create("/credentials", json!({"name": "fake", "provider": "openai", "baseUrl": fake.url}));
    project.evalgate("push suite.yaml").exits(0);
    project.evalgate("check suite.yaml").exits(3).says("out of order");
    project.evalgate("publish suite.yaml").exits(1);
    let flow = server.get("/chatflows")[0]["id"].take();
    let settings = json!({"publishInstantly": true, "publishGate": {"enabled": false}});
    server.ok(&format!("PUT /flow-drafts/{}/settings", flow.as_str().unwrap()), settings);
    project.evalgate("push suite.yaml").exits(2).says("straight to Live");
    project.set_variable("EVALGATE_API_KEY", "eg_wrong");
    project.evalgate("check suite.yaml").exits(2).says("not valid");
    drop(server);
    project.evalgate("check suite.yaml").exits(3).says("cannot be reached");
}

#[test]
fn a_push_leaves_alone_what_it_does_not_own_or_cannot_finish() {
    let suite = ["name: shop", LOOKUP, FROM_FILE, CONTAINS];
    let mut project = Project::new(&suite).with_cases(&numbered(2));
    project.write("docs/hours.md", "We open at 8.");
    let server = Served::start(&mut project);
    let own = server.create("/knowledge", json!({"name": "shop", "sources": [{"name": "own.md", "text": "Ours."}]}));
    let flow = project.evalgate("push suite.yaml --json").exits(0).json()["flowId"].take();
    assert_eq!(server.get(&format!("/knowledge/{own}"))["snapshot"]["sources"], json!(["own.md"]));

    let off = json!({"publishGate": {"enabled": false}});
    server.ok(&format!("PUT /flow-drafts/{}/settings", flow.as_str().unwrap()), off);
    project.evalgate("publish suite.yaml").exits(2).says("in its gate;");

    project.suite(&[
        "name: shop",
        "connections: {fake: {provider: openai, baseUrl: 'http://127.0.0.1:1'}}",
        ASK,
        FROM_FILE,
        CONTAINS,
    ]);
    project.write("cases.csv", &numbered(1)).evalgate("push suite.yaml").exits(2).says("unknown connection");
    assert_eq!(server.get("/datasets")[0]["rowCount"], 2);
}

#[test]
fn a_server_is_not_asked_for_a_verdict_that_would_differ_from_the_suites() {
    let leak = "evaluators: [{type: contains, value: sk-canary, not: true}]";
    let mut project = Project::new(&[PARROT, "dataset: [input: Say sk-canary0123456789abcdef]", leak]);
    let (server, fake) = (Served::start(&mut project), Fake::echo());
    project.evalgate("push suite.yaml").exits(2).says("might pass unearned");

    let prices = |usd: u32| json!({"m": {"input": usd, "output": 0}});
    let id = server.create(
        "/credentials",
        json!({"name": "fake", "provider": "openai", "baseUrl": fake.url, "prices": prices(0)}),
    );
    let cheap = "evaluators: [{type: numeric, measure: costUsd, operator: lessThan, value: 0.5}]";
    project.suite(&[
        &connection(&fake, ""),
        ASK,
        "dataset: [input: q]",
        cheap,
        "prices: {fake/m: {input: 100000, output: 0}}",
    ]);
    project.evalgate("push suite.yaml").exits(0).says("the server has its own: `prices`");
    project.evalgate("check suite.yaml").exits(2).says("price for fake/m is not the suite's");
    server.ok(&format!("PUT /credentials/{id}"), json!({"prices": prices(100_000)}));
    project.evalgate("check suite.yaml").exits(1);
}

/// Runs the page's `sh` blocks as one script. Each line of its `text` blocks must be printed, in order.
#[cfg(unix)]
#[test]
#[ignore = "needs bash, curl and jq"]
fn the_walk_through_runs_as_written() {
    let page = std::fs::read_to_string(repository().join("docs/walk-through.md")).unwrap();
    let blocks = |kind: &str| page.split("```").filter_map(|block| block.strip_prefix(kind)).collect::<String>();
    let project = Project::empty();
    std::os::unix::fs::symlink(repository().join("examples"), project.path("examples")).unwrap();
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let binaries = std::path::Path::new(env!("CARGO_BIN_EXE_evalgate")).parent().unwrap();
    let script = format!("exec 2>&1; trap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n{}", blocks("sh\n"));
    let mut bash = project.program("bash");
    bash.env("PATH", format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap()))
        .env("EVALGATE_PORT", port.to_string());
    let ran = Ran::from(bash.args(["-euo", "pipefail", "-c", &script]).output().unwrap()).exits(0);
    let mut printed = ran.stdout.lines();
    for promised in blocks("text\n").lines() {
        assert!(printed.any(|line| line.contains(promised)), "no {promised:?} at its place in:\n{}", ran.stdout);
    }
}
