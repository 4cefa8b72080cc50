//! An application's commits against a server's gate: `push`, `check --revision`, `publish --revision` and `pull`.

use evalgate_testkit::{Fake, Reply};
use serde_json::{Value, json};

use crate::docs::blocks;
use crate::project::*;
use crate::served::Served;

const APPLICATION: &str = "application: orders";
const FUNCTION: &str = "flow: {steps: [function: {run: 'app.py:answer'}]}";
const ECHO: &str = "def answer(text, context): return text";

fn dataset_of(server: &Served) -> String {
    server.get("/datasets")[0]["id"].as_str().unwrap().to_owned()
}

#[cfg(unix)]
#[test]
#[ignore = "needs EVALGATE_TEST_CLIENTS, a folder with the packages that tests/clients/install installs"]
fn real_clients_trace_a_bad_answer_into_a_refused_commit() {
    let installed = std::env::var("EVALGATE_TEST_CLIENTS").unwrap();
    let mut project = Project::empty().with_variable("PYTHONPATH", &format!("{installed}/python"));
    for name in ["suite.yaml", "cases.csv", "agent.py", "production.py"] {
        std::fs::copy(repository().join("examples/application").join(name), project.path(name)).unwrap();
    }
    let server = Served::start(&mut project);
    let steps = blocks("docs/applications.md", "sh");
    let run = |steps: &[String]| {
        let script = format!("evalgate() {{ \"$BINARY\" \"$@\" >&2; echo \"$1 $?\" >> codes; }}\n{}", steps.concat());
        let mut bash = project.program("bash");
        Ran::from(bash.env("BINARY", env!("CARGO_BIN_EXE_evalgate")).args(["-c", &script]).output().unwrap())
    };
    let ran = run(&steps[..5]).says("The answer does not contain \"too late\"");
    let codes = ["push 0", "check 0", "publish 0", "check 1", "publish 1", "check 0", "publish 0"];
    assert_eq!(Vec::from_iter(project.read("codes").lines()), codes, "{}", ran.stderr);
    assert_eq!(server.get("/chatflows")[0]["liveSha"], "v3");
    let row = server.get(&format!("/datasets/set/{}", dataset_of(&server)))["rows"][2].take();
    assert_eq!(json!([row["sourceRating"], row["toolMocks"][0]["result"]]), json!(["THUMBS_DOWN", "collected"]));

    server.ok(&format!("PUT /datasets/rows/{}", row["id"].as_str().unwrap()), json!({"output": "too late to cancel"}));
    project.evalgate("publish suite.yaml --revision v3").exits(1).says("The test set has changed");
    run(&steps[5..]);
    assert!(
        project.read("codes").ends_with("pull 0\nrun 0\nupload 0\n") && project.read("cases.csv").contains("order 103")
    );
}

#[test]
fn the_server_grades_with_its_judge_and_the_command_line_runs_only_its_own_programs() {
    let judge = Fake::start(|_| Reply::chat(r#"{"reason": "So.", "score": 1}"#));
    let evaluators = "evaluators: [{type: judge, rubric: Right.}, {type: function, run: 'checks.py:same'}]";
    let keyed = "connections: {fake: {provider: openai, baseUrl: 'http://127.0.0.1:1', apiKeyEnv: ONLY_ON_THE_SERVER}}";
    let mut project =
        Project::new(&[APPLICATION, FUNCTION, FROM_FILE, evaluators, keyed, "judge: {model: fake/m}", "repeats: 2"])
            .with_cases(&numbered(300));
    let check = "def same(it): return it['answer'] == it['expected']";
    project.write("app.py", ECHO).write("checks.py", check);
    let server = Served::start(&mut project);
    server.connect(&judge, json!({}));
    project.evalgate("push suite.yaml").exits(0).says("--revision");
    project.evalgate("check suite.yaml").exits(2).says("is an application");
    let ran =
        project.evalgate("check suite.yaml --revision a1 --json").exits(0).says("The command line ran this evaluator");
    assert_eq!((counts(&ran.json()), judge.calls()), ([300, 300, 0, 0], 600));

    project.write("checks.py", "def same(it): return True");
    project.evalgate("check suite.yaml --revision a1").exits(2).says("differs from this suite in its evaluators");
    project
        .write("checks.py", check)
        .evalgate("publish suite.yaml --revision a1")
        .exits(0)
        .says("a1 of orders is Live");
    project.write("app.py", "def answer(:").evalgate("check suite.yaml --revision a1").exits(2);
    project.evalgate("publish suite.yaml --revision a1").exits(1);

    let planted = json!([{"type": "command", "run": ["touch", "ran"], "programHash": "a1"}]);
    server.create("/datasets/rows", json!({"datasetId": dataset_of(&server), "input": "q", "evaluators": planted}));
    project.write("app.py", ECHO).evalgate("check suite.yaml --revision a2").exits(3).says("this suite does not have");
    project.evalgate("pull suite.yaml").exits(0).says("names a program");
    project.evalgate("publish suite.yaml --revision a2").exits(1);
    assert!(!project.path("ran").exists() && project.read("cases.csv") == numbered(300));
}

#[test]
fn conversations_and_attachments_reach_the_application() {
    let turns = "[{input: a, expected: a 1, evaluators: [{type: function, run: 'app.py:same'}]}, {input: b}]";
    let cases = format!("dataset: [{{turns: {turns}, expected: b 0, attachments: [{{file: loaf.png}}]}}]");
    let mut project = Project::new(&[APPLICATION, FUNCTION, &cases, "evaluators: [{type: exact}]"]);
    let app = "def answer(text, it): return f\"{text} {sum(len(file['content']) > 9 for file in it['attachments'])}\"\n\
               def same(it): return it['answer'] == it['expected']";
    std::fs::write(project.write("app.py", app).path("loaf.png"), crate::agents::PNG).unwrap();
    let _server = Served::start(&mut project);
    project.evalgate("push suite.yaml").exits(0);
    let report = project.evalgate("check suite.yaml --revision a --json").exits(0).json();
    assert_eq!(report["results"][0]["scores"][1]["turn"], 0);
    project.write("app.py", app).evalgate("publish orders --revision a").exits(0);
    project
        .suite(&["name: orders", PARROT, &cases, CONTAINS])
        .evalgate("push suite.yaml")
        .exits(2)
        .says("add `application");
}

#[test]
fn pulled_rows_keep_the_form_of_the_file_and_are_not_doubled() {
    let mut project = Project::empty();
    let server = Served::start(&mut project);
    for (file, content, start) in [
        (
            "a.csv",
            "\u{feff}Question;Answer;city\r\nq1;q1;Oslo\r\n",
            "\u{feff}Question;Answer;city;id;history\r\nq1;q1;Oslo;;\r\n",
        ),
        ("b.jsonl", r#"{"input": "q1", "expected": "q1"}"#, "{\"input\": \"q1\", \"expected\": \"q1\"}\n{"),
        (
            "c.json",
            "[\n  {\"input\": \"q1\", \"expected\": \"q1\"}\n]\n",
            "[\n  {\"input\": \"q1\", \"expected\": \"q1\"},\n  {",
        ),
    ] {
        project.suite(&[&format!("name: {file}"), PARROT, &format!("dataset: {file}"), CONTAINS]).write(file, content);
        project.evalgate("push suite.yaml").exits(0);
        let (dataset, history) = (dataset_of(&server), json!([{"role": "user", "content": "Hi; \"you\""}]));
        let row = json!({"datasetId": dataset, "input": "Rye,\nplease", "output": "Rye", "vars": {"city": "Rome"}, "history": history});
        server.create("/datasets/rows", row);
        project.evalgate("pull suite.yaml").exits(0).says("Added 1 case");
        project.evalgate("pull suite.yaml").exits(0).says("no case that this suite lacks");
        assert!(project.read(file).starts_with(start), "{}", project.read(file));
        assert_eq!(column(&project.report("", 0), "input"), [json!("q1"), json!("Rye,\nplease")]);
        project.evalgate("push suite.yaml").exits(0);
        assert_eq!(server.get(&format!("/datasets/set/{dataset}"))["total"], 2);
    }
    project.suite(&["name: a.csv", PARROT, "dataset: a.csv", CONTAINS]).evalgate("push suite.yaml").exits(0);
    let flow: Value = server.get("/chatflows")[2].take();
    let dataset =
        server.get(&format!("/flow-drafts/{}", flow["id"].as_str().unwrap()))["publishGate"]["datasetId"].take();
    server.create("/datasets/rows", json!({"datasetId": dataset, "input": "=1+1", "output": "1"}));
    let before = project.read("a.csv");
    project.evalgate("pull suite.yaml").exits(2).says("pulled.jsonl");
    project
        .suite(&["name: a.csv", PARROT, "dataset: [a.csv, pulled.jsonl]", CONTAINS])
        .write("pulled.jsonl", r#"{"input": "a", "expected": "a"}"#);
    project.evalgate("pull suite.yaml").exits(0).says("pulled.jsonl");
    assert_eq!((counts(&project.report("", 0))[0], project.read("a.csv")), (4, before));
}

#[test]
#[ignore = "needs EVALGATE_TEST_POSTGRES"]
fn on_several_nodes_revisions_are_checked_at_once() {
    let mut project = Project::new(&[
        APPLICATION,
        "flow: {steps: [command: {run: [sh, -c, 'cat; echo $FLAW']}]}",
        FROM_FILE,
        "evaluators: [{type: exact}]",
    ])
    .with_cases(&numbered(70));
    project.prefer_postgres();
    let servers = [(); 2].map(|()| Served::with_flags(&mut project, "--no-worker"));
    let _workers = [(); 2].map(|()| crate::served::Node::spawn(&project, "worker"));
    project.evalgate("push suite.yaml").exits(0);
    let on = |server: usize, command: &str, revision: usize| {
        let mut command = project
            .command(&format!("{command} suite.yaml --revision r{revision} --server {}", servers[server % 2].url));
        command.env("FLAW", ["", "!"][revision % 2]).output().unwrap().status.code().unwrap()
    };
    let checks = std::thread::scope(|scope| {
        [0, 1, 2, 3].map(|it| scope.spawn(move || on(it / 2, "check", it))).map(|it| it.join().unwrap())
    });
    assert_eq!([checks, [0, 1, 2, 3].map(|it| on(it / 2 + 1, "publish", it))], [[0, 1, 0, 1]; 2]);
}
