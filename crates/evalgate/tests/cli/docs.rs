//! The examples in the README and the docs, taken from the pages themselves. `shipping` runs the walk-through.

use std::path::PathBuf;

use evalgate_core::document::Node;
use evalgate_core::flow::Flow;
use evalgate_testkit::{Fake, Reply};
use serde_json::{Value, json};

use crate::project::*;

pub fn pages() -> impl Iterator<Item = PathBuf> {
    let docs = std::fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    docs.filter(|path| path.is_file()).chain([repository().join("README.md")])
}

pub fn blocks(page: impl AsRef<std::path::Path>, language: &str) -> Vec<String> {
    let text = std::fs::read_to_string(repository().join(page)).unwrap();
    let fenced = text.split("```").skip(1).step_by(2);
    fenced.filter_map(|block| Some(block.strip_prefix(language)?.strip_prefix('\n')?.to_owned())).collect()
}

#[test]
fn the_readmes_first_command_prints_what_it_shows() {
    let command = &blocks("README.md", "sh")[0];
    let suite = repository().join(command.trim().strip_prefix("cargo run -- run ").unwrap());
    let ran = Ran::from(Project::empty().command("run").arg(suite).output().unwrap()).exits(0);
    for line in
        [&blocks("README.md", "text")[0], &blocks("docs/results.md", "text")[0]].iter().flat_map(|it| it.lines())
    {
        let before_the_id = line.split(" · run ").next().unwrap();
        assert!(ran.stdout.contains(before_the_id), "no {line:?} in:\n{}", ran.stdout);
    }
}

/// A whole suite around a part of one. None for what is no part of a suite.
fn suite_around(part: Value) -> Option<Value> {
    let (answer, local) =
        (json!({"reply": {"text": "a"}}), json!({"provider": "openai", "baseUrl": "http://127.0.0.1:1"}));
    let mut suite = json!({
        "flow": {"steps": [answer]}, "dataset": "cases.csv", "evaluators": [{"type": "contains"}],
        "judge": {"model": "local/judge"},
        "connections": {"local": local, "mail": {"provider": "smtp", "baseUrl": "smtp://127.0.0.1:1", "from": "a@shop.example"}},
    });
    match &part {
        Value::Array(items) if items[0]["type"].is_string() => suite["evaluators"] = part,
        Value::Array(steps) => suite["flow"]["steps"] = steps.iter().chain([&answer]).cloned().collect(),
        Value::Object(fields) if fields.contains_key("steps") => {
            if serde_json::from_value::<Flow>(part.clone()).unwrap().is_pipeline() {
                return None;
            }
            suite["flow"] = part;
        }
        Value::Object(fields) if !fields.contains_key("jobs") => {
            suite.as_object_mut().unwrap().extend(fields.clone());
            suite["connections"]["local"] = local;
        }
        _ => return None,
    }
    Some(suite)
}

#[test]
fn every_yaml_example_is_valid() {
    let project = Project::empty().with_cases("input,expected,Customer asks,We say\nRye?,yes,Rye?,yes\n");
    let routed = "steps: [route: {model: local/m, routes: [{id: a, when: A., steps: [reply: {text: a}]}, \
        {id: b, default: true, steps: [reply: {text: b}]}]}]";
    project.write("docs/a.md", "Rye.").write("flow.yaml", routed).write("prompt.txt", "Be brief.");
    project.write("app.py", "").write("checks.py", "");
    project.write("cases.json", r#"[{"inputs": {"question": "Rye?"}, "reference_outputs": {"flow_id": "a"}}]"#);
    let mut checked = 0;
    for block in pages().flat_map(|page| blocks(page, "yaml")).filter(|block| !block.starts_with('#')) {
        let Some(suite) = suite_around(Node::from_yaml(&block).unwrap().to_json()) else { continue };
        let ran = project.write("suite.json", &suite.to_string()).evalgate("validate suite.json");
        assert_eq!(ran.code, 0, "{block}\n{}", ran.stderr);
        checked += 1;
    }
    assert!(checked >= 13, "{checked}");
}

#[test]
fn every_command_line_has_commands_and_flags_that_exist() {
    let (project, mut checked) = (Project::empty(), 0);
    for block in pages().filter(|page| !page.ends_with("walk-through.md")).flat_map(|page| blocks(page, "sh")) {
        for arguments in block.lines().filter_map(|line| line.strip_prefix("evalgate ")?.split('#').next()) {
            project.evalgate(&format!("{arguments} --help")).exits(0).says("Usage:");
            checked += 1;
        }
    }
    assert!(checked >= 8, "{checked}");
}

#[test]
fn every_filter_that_is_listed_exists() {
    let page = std::fs::read_to_string(repository().join("docs/suites.md")).unwrap();
    let rows = page.split_once("| For | Names |").unwrap().1.lines().filter(|row| !row.contains("Python"));
    let names: Vec<&str> = rows.filter_map(|row| row.split('`').nth(1)).flat_map(str::split_whitespace).collect();
    let template: String = names.iter().map(|name| format!("{{{{ input | {name} }}}}")).collect();
    let flow = json!({"steps": [{"reply": {"text": template}}]});
    Project::new(&[&format!("flow: {flow}"), FROM_FILE, CONTAINS])
        .with_cases(&numbered(1))
        .evalgate("validate")
        .exits(0);
    assert!(names.len() > 40);
}

#[test]
fn the_example_files_are_read() {
    let judge = Fake::start(|it| {
        Reply::chat(&json!({"reason": "So.", "score": u8::from(it.text.contains("We deliver"))}).to_string())
    });
    let project =
        Project::new(&[&connection(&judge, ""), ASK, FROM_FILE, "evaluators: [{type: judge, rubric: Right.}]"]);
    let project = project.with_cases(&numbered(1));
    project.write("cases.json", &blocks("docs/datasets.md", "json")[0]);
    project.evalgate("cases cases.json").exits(0).says("answer_contains");
    project
        .write("labels.csv", &blocks("docs/judges.md", "csv")[0])
        .evalgate("calibrate suite.yaml labels.csv")
        .exits(0);
    assert_eq!(judge.calls(), 2);
}

#[test]
fn the_examples_that_call_something_run() {
    let fake = Fake::start(|it| match it.model() {
        "" => Reply::json(json!({"answer": "Yes."})),
        "gpt-6-sol" => Reply::chat(r#"{"reason": "So.", "score": 1}"#),
        _ => Reply::chat("Yes."),
    });
    for name in ["own-app", "ollama", "hosted-model"] {
        let suite = std::fs::read_to_string(repository().join(format!("examples/{name}/suite.yaml"))).unwrap();
        let bakery = repository().join("examples/bakery").display().to_string();
        let mut project =
            Project::new(&[&suite.replace("http://127.0.0.1:8000", &fake.url).replace("../bakery", &bakery)]);
        for variable in ["OLLAMA_HOST", "OPENAI_BASE_URL", "OPENAI_API_KEY"] {
            project.set_variable(variable, &fake.url);
        }
        let [total, _, _, errored] = counts(&project.evalgate("run suite.yaml --json").json());
        assert!(total > 0 && errored == 0, "{name}");
    }
}

#[cfg(unix)]
#[test]
fn the_ci_job_keeps_a_passing_report_as_the_next_baseline() {
    let job = Node::from_yaml(&blocks("docs/ci.md", "yaml")[0]).unwrap().to_json();
    let step = job["jobs"]["evals"]["steps"].as_array().unwrap().iter().find(|step| step["name"] == "Run the suite");
    let project = Project::new(&[PARROT, FROM_FILE, CONTAINS]).with_cases(&numbered(1));
    let script = format!("evalgate() {{ \"$BINARY\" \"$@\"; }}\n{}", step.unwrap()["run"].as_str().unwrap());
    let run_job = || {
        let mut bash = project.program("bash");
        bash.env("BINARY", env!("CARGO_BIN_EXE_evalgate")).env("GITHUB_STEP_SUMMARY", "summary.md");
        Ran::from(bash.args(["-ec", &script]).output().unwrap())
    };
    run_job().exits(0);
    let baseline = project.read("baseline.json");
    project.suite(&["flow: {steps: [reply: {text: No.}]}", FROM_FILE, CONTAINS]);
    run_job().exits(1);
    assert_eq!(project.read("baseline.json"), baseline);
    assert!(project.read("summary.md").contains("1 regressed"));
}
