//! `import promptfoo`. Each folder of `tests/promptfoo` has a config, and in `results.json` what promptfoo made of it.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use evalgate_testkit::{Fake, Reply, Request};
use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::project::*;

const CONFIGS: [(&str, &str); 5] = [
    ("inline", "promptfooconfig.yaml"),
    ("table", "promptfooconfig.yaml"),
    ("chat", "promptfooconfig.yaml"),
    ("graded", "promptfooconfig.yaml"),
    ("app", "promptfooconfig.json"),
];
/// Each has a `promptfooconfig.yaml`.
const FURTHER: [&str; 7] = ["image", "python", "vendors", "few-shot", "tools", "memory", "session"];
const JAVASCRIPT: &str = "javascript";
const KEY: &str = "a-key-for-the-fake";

/// Its answers show what it was sent, so that a prompt or a setting that is carried over wrongly changes them.
fn provider(request: &Request) -> Reply {
    let text = |content: &Value| content.as_str().or(content[0]["text"].as_str()).unwrap_or_default().to_owned();
    let body = &request.json;
    let dials = || {
        let system = body.get("system").unwrap_or(&body["messages"][0]["content"]);
        let cap = body.get("max_tokens").unwrap_or(&body["max_completion_tokens"]);
        format!("{} At temperature {}, cap {cap}.", text(system), body["temperature"].as_f64().unwrap())
    };
    match (request.uri.as_str(), request.model()) {
        ("/order", _) => {
            let signed = request.header("authorization") == Some(&format!("Bearer {KEY}"));
            Reply::json(json!({"replies": [{"text": json!({"signed": signed, "order": body}).to_string()}]}))
        }
        ("/open", _) => Reply::json(json!({"session": {"id": format!("{}-7", body["shop"].as_str().unwrap())}})),
        ("/talk", _) => {
            Reply::json(json!({"text": format!("{} in {}", body["messages"], request.header("x-session").unwrap())}))
        }
        (uri, model) if model == "settings" || uri.contains("settings") => Reply::agent(request, &settings(body), &[]),
        (_, "chat") => Reply::chat(&body["messages"].to_string()),
        (_, "caller") => match serde_json::from_str::<(String, Value)>(request.prompt()) {
            Ok((name, arguments)) if request.replies() == 0 => Reply::agent(request, "", &[(&name, arguments)]),
            _ => Reply::chat("No tool."),
        },
        ("/v1/messages", _) => Reply::json(json!({
            "type": "message", "role": "assistant", "content": [{"type": "text", "text": dials()}],
            "stop_reason": "end_turn", "usage": {"input_tokens": 10, "output_tokens": 5},
        })),
        (_, "counter") => {
            let listed = json!({"input": body["input"].as_array().cloned().unwrap_or(vec![body["input"].clone()])});
            let count = |text: &str| ["rye", "oat"].map(|word| text.matches(word).count() as f32).to_vec();
            Reply::embeddings(&Request { json: listed, ..request.clone() }, count)
        }
        (_, "grader") => {
            let tag = &request.text.split_once("has the tag ").unwrap().1[..3];
            let pass = request.text.contains(&format!("#{tag}"));
            Reply::chat(&json!({"reason": "Looked.", "pass": pass, "score": if pass { 0.8 } else { 0.2 }}).to_string())
        }
        (_, "dials") => Reply::chat(&dials()),
        (_, "loud") => Reply::chat(&request.prompt().to_uppercase()),
        _ if request.prompt().contains("slow") => Reply::chat(request.prompt()).after(Duration::from_millis(50)),
        _ => Reply::chat(request.prompt()),
    }
}

/// The settings that change an answer, whatever the protocol calls them.
fn settings(body: &Value) -> String {
    let names = [
        &["temperature"][..],
        &["max_tokens", "max_completion_tokens", "maxOutputTokens"],
        &["top_p", "topP"],
        &["seed", "random_seed"],
    ];
    let fields = body.get("generationConfig").unwrap_or(body);
    let value = |names: &[&str]| names.iter().find_map(|name| fields[name].as_f64());
    let [temperature, cap, top_p, seed] = names.map(value);
    format!("temperature {temperature:?}, cap {cap:?}, top {}, seed {seed:?}", top_p.unwrap_or(1.0))
}

fn fixture(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/promptfoo").join(name)
}

fn project_of(name: &str, fake: &Fake) -> Project {
    let project = Project::empty().with_variable("OPENAI_API_KEY", KEY).with_variable("ANTHROPIC_API_KEY", KEY);
    for file in WalkDir::new(fixture(name)).into_iter().map(Result::unwrap).filter(|file| file.path().is_file()) {
        let text = std::fs::read_to_string(file.path()).unwrap().replace("FAKE_URL", &fake.url);
        project.write(file.path().strip_prefix(fixture(name)).unwrap().to_str().unwrap(), &text);
    }
    std::fs::write(project.path("loaf.png"), crate::agents::PNG).unwrap();
    project
}

/// One `[variant, answer, result]` for each execution, by variant and then in the order of the tests.
fn by_variant(mut rows: Vec<Value>) -> Vec<Value> {
    rows.sort_by_key(|row| row[0].as_u64());
    rows
}

fn results_of_evalgate(project: &Project, config: &str) -> Vec<Value> {
    project.evalgate(&format!("import promptfoo {config}")).exits(0);
    let report = project.report("", 1);
    let variant = |name: &Value| report["variants"].as_array().unwrap().iter().position(|it| it["name"] == *name);
    let row = |result: &Value| json!([variant(&result["variant"]), result["output"], result["result"]]);
    by_variant(report["results"].as_array().unwrap().iter().map(row).collect())
}

fn results_of_promptfoo(project: &Project, program: &str, config: &str) -> Vec<Value> {
    let mut command = project.program(program);
    command.args(["eval", "--no-cache", "--no-table", "--config", config, "--output", "promptfoo.json"]);
    command.env("PROMPTFOO_CONFIG_DIR", project.path("state")).env("HOME", project.path(""));
    command.env("PROMPTFOO_DISABLE_TELEMETRY", "1").env("PROMPTFOO_DISABLE_UPDATE", "1");
    Ran::from(command.output().unwrap()).exits(100);
    let report: Value = serde_json::from_str(&project.read("promptfoo.json")).unwrap();
    let mut results = report["results"]["results"].as_array().unwrap().clone();
    results.sort_by_key(|result| result["testIdx"].as_u64());
    let row = |result: &Value| {
        let outcome = ["Pass", "Fail", "Error"][result["failureReason"].as_u64().unwrap() as usize];
        // An answer is text here, and tool calls are no part of it.
        let output = match &result["response"]["output"] {
            calls if calls[0]["function"].is_object() => json!(""),
            Value::Null => Value::Null,
            other => evalgate_core::text::of_json(other).into(),
        };
        json!([result["promptIdx"], output, outcome])
    };
    by_variant(results.iter().map(row).collect())
}

#[test]
fn five_configs_give_the_results_that_promptfoo_gave() {
    let fake = Fake::start(provider);
    for (name, config) in CONFIGS {
        let project = project_of(name, &fake);
        let recorded: Vec<Value> = serde_json::from_str(&project.read("results.json")).unwrap();
        assert_eq!(results_of_evalgate(&project, config), recorded, "{name}");
        crate::installing::assert_fits_the_schema(&project.path("suite.yaml"));
    }
}

fn assert_gives_the_recorded_results(name: &str) {
    let fake = Fake::start(provider);
    let project = project_of(name, &fake);
    let recorded: Vec<Value> = serde_json::from_str(&project.read("results.json")).unwrap();
    assert_eq!(results_of_evalgate(&project, "promptfooconfig.yaml"), recorded, "{name}");
    crate::installing::assert_fits_the_schema(&project.path("suite.yaml"));
}

#[test]
fn code_chats_tools_and_sessions_give_the_results_that_promptfoo_gave() {
    FURTHER.into_iter().for_each(assert_gives_the_recorded_results);
}

#[test]
#[ignore = "needs Node"]
fn with_node_javascript_gives_the_results_that_promptfoo_gave() {
    assert_gives_the_recorded_results(JAVASCRIPT);
}

#[test]
fn code_runs_from_the_configs_folder_and_never_guesses() {
    let project = project_of("python", &Fake::echo());
    project.evalgate("import promptfoo promptfooconfig.yaml --out evals/new").exits(0);
    assert_eq!(counts(&project.evalgate("run evals/new/suite.yaml --json").exits(1).json())[3], 0);
    let reads_prompt =
        PASSING_TEST.replace("contains, value: a", "not-python, value: \"context.get('prompt') == 'a'\"");
    let (project, ran) = importing(&[PROMPT, ECHO, &reads_prompt]);
    ran.exits(0);
    mentions(&project.report("", 3), "does not give an assertion");
}

#[test]
fn a_simulated_user_and_graded_assertions_come_over() {
    let fake = Fake::start(|it| match it.model() {
        "chat" => Reply::chat(&format!("{} heard {}", it.system(), it.prompt())),
        "judge" => Reply::chat(
            &json!({"reason": "So.", "score": if it.text.contains("Rye is daily") { 0.6 } else { 0.0 }}).to_string(),
        ),
        _ => Reply::chat(if it.replies() + it.text.matches("heard").count() == 0 { "Rye?" } else { "###STOP###" }),
    });
    let config = [
        "prompts: ['You sell {{bread}}.']",
        "providers: ['openai:chat:chat']",
        "defaultTest: {provider: {id: 'promptfoo:simulated-user', config: {maxTurns: 3}}, options: {provider: 'openai:chat:judge'}}",
        "tests: [{vars: {bread: rye, instructions: Ask., context: Rye is daily., query: When?}, assert: [",
        "  {type: contains, value: You sell rye. heard Rye?}, {type: factuality, value: Rye is daily},",
        "  {type: context-faithfulness}, {type: context-recall, value: Rye., threshold: 0.7}, {type: context-relevance},",
        "  {type: python, value: \"output.startswith('User: Rye?')\"}]}]",
    ];
    let (project, ran) = importing(&config);
    ran.exits(0);
    let project = project.with_variable("OPENAI_BASE_URL", &fake.url).with_variable("OPENAI_API_KEY", KEY);
    let scores = project.report("", 1)["results"][0]["scores"].clone();
    assert_eq!(
        Vec::from_iter(scores.as_array().unwrap().iter().map(|it| it["result"].clone())),
        ["Pass", "Pass", "Pass", "Fail", "Pass", "Pass"],
        "{scores}"
    );
}

#[test]
fn trajectory_assertions_check_the_calls() {
    let model = crate::agents::obedient();
    let assertions = [
        ("{type: 'trajectory:tool-used', value: [b, a]}", "Pass"),
        ("{type: 'not-trajectory:tool-used', value: [c, b]}", "Fail"),
        ("{type: 'trajectory:tool-used', value: {name: a, min: 2}}", "Fail"),
        ("{type: 'trajectory:tool-used', value: {name: c, min: 0, max: 0}}", "Pass"),
        ("{type: 'trajectory:tool-sequence', value: [b, a]}", "Fail"),
        ("{type: 'trajectory:tool-sequence', value: {mode: exact, steps: [a, b]}}", "Pass"),
        ("{type: 'trajectory:tool-args-match', value: {name: a, args: {id: 7}}}", "Pass"),
        ("{type: 'trajectory:tool-args-match', value: {name: a, args: {id: 7}, mode: exact}}", "Fail"),
        ("{type: 'trajectory:step-count', value: {type: tool, max: 1}}", "Fail"),
    ];
    let tools = Value::from_iter(["a", "b", "c"].map(|name| json!({"type": "function", "function": {"name": name}})));
    let providers = format!(
        "providers: [{{id: 'openai:chat:m', config: {{apiBaseUrl: '{}', apiKeyRequired: false, tools: {tools}}}}}]",
        model.url
    );
    let prompts = r#"prompts: ['[{"role": "user", "content": "{{q}}"}]']"#;
    let tests = format!(
        r#"tests: [{{vars: {{q: '[["a", {{"id": 7, "n": 1}}], ["b", {{}}]]'}}, assert: [{}]}}]"#,
        assertions.map(|it| it.0).join(", ")
    );
    let (project, ran) = importing(&[prompts, &providers, &tests]);
    ran.exits(0);
    let scores = project.report("", 1)["results"][0]["scores"].clone();
    assert_eq!(
        Vec::from_iter(scores.as_array().unwrap().iter().map(|it| it["result"].clone())),
        assertions.map(|it| it.1),
        "{scores}"
    );
}

#[test]
#[ignore = "needs Linux, and EVALGATE_TEST_PROMPTFOO to name the promptfoo program"]
fn real_promptfoo_gives_the_recorded_results() {
    let program = std::env::var("EVALGATE_TEST_PROMPTFOO").unwrap();
    // promptfoo posts an event even with telemetry off, so this test runs itself again with no network but loopback.
    if std::env::var_os("EVALGATE_TEST_ISOLATED").is_none() {
        let mut again = Command::new("unshare");
        again.args(["--map-root-user", "--net", "sh", "-c", r#"ip link set lo up && exec "$@""#, "sh"]);
        again.arg(std::env::current_exe().unwrap()).args(["--ignored", "real_promptfoo"]);
        Ran::from(again.env("EVALGATE_TEST_ISOLATED", "1").output().unwrap()).exits(0).says("1 passed");
        return;
    }
    let fake = Fake::start(provider);
    let further = FURTHER.into_iter().chain([JAVASCRIPT]).map(|name| (name, "promptfooconfig.yaml"));
    let only = std::env::var("EVALGATE_TEST_ONLY").unwrap_or_default();
    for (name, config) in CONFIGS.into_iter().chain(further).filter(|(name, _)| name.starts_with(&only)) {
        let (project, file) = (project_of(name, &fake), fixture(name).join("results.json"));
        let theirs = results_of_promptfoo(&project, &program, config);
        if std::env::var_os("EVALGATE_TEST_RECORD").is_some() {
            let rows: Vec<String> = theirs.iter().map(|row| format!("  {row}")).collect();
            std::fs::write(&file, format!("[\n{}\n]\n", rows.join(",\n"))).unwrap();
        }
        assert_eq!(theirs, serde_json::from_slice::<Vec<Value>>(&std::fs::read(file).unwrap()).unwrap(), "{name}");
        assert_eq!(results_of_evalgate(&project, config), theirs, "{name}");
    }
}

fn importing(lines: &[&str]) -> (Project, Ran) {
    let project = Project::empty();
    let ran = project.write("config.yaml", &lines.join("\n")).evalgate("import promptfoo config.yaml");
    (project, ran)
}

const PROMPT: &str = "prompts: ['{{q}}']";
const ECHO: &str = "providers: [echo]";
const PASSING_TEST: &str = "tests: [{vars: {q: a}, assert: [{type: contains, value: a}]}]";

#[test]
fn a_gap_is_listed_with_its_line_and_keeps_the_suite_from_passing() {
    let with_assertion = |more: &str| PASSING_TEST.replace("a}]}]", &format!("a}}, {more}]}}]"));
    let with_key = |more: &str| PASSING_TEST.replace("{vars", &format!("{{{more}, vars"));
    let with_variable = |more: &str| PASSING_TEST.replace("q: a", &format!("q: a, {more}"));
    for (last_lines, said) in [
        (with_assertion("{type: ruby, value: 'false'}"), "`ruby` was left out"),
        (with_assertion("{type: javascript, value: 'file://gone.js'}"), "`gone.js` names no file"),
        (with_assertion("{type: 'trajectory:tool-used', value: 'a*'}"), "not by a pattern"),
        (with_assertion("{type: context-faithfulness}"), "no text in `context`"),
        (with_assertion("{type: contians, value: a}"), "`contians` was left out"),
        (with_assertion("{type: contains, value: a, transform: output}"), "`transform` has no counterpart"),
        (with_assertion("{type: contains, value: '{{gone}}'}"), "empty for this test"),
        (with_assertion("{type: contains, value: '{{q | upper}}'}"), "more than text"),
        (with_assertion("{type: contains, value: b, weight: 0}"), "`weight: 0`"),
        (with_assertion("{type: regex, value: 'a(?!b)'}"), "cannot look ahead"),
        (with_assertion("{type: regex, value: '^.{1,3}$'}"), "emoji"),
        (with_assertion("{type: not-is-json, value: {format: uuid}}"), "`format` may be checked otherwise"),
        (with_assertion("{type: assert-set, threshold: 2, assert: [{type: equals, value: a}]}"), "`threshold`"),
        (with_assertion("{$ref: 'other.yaml'}"), "`$ref` was left out"),
        (with_assertion("{type: not-equals, value: 007}"), "put quotes around it"),
        (with_key("threshold: 2"), "`threshold` has no counterpart"),
        (with_key("asserts: []"), "`asserts` has no counterpart"),
        (with_key("options: {transform: output}"), "`transform` has no counterpart"),
        (with_variable("other: '{{q}}'"), "renders `other` as a template"),
        (with_variable("other: 'file://make.py'"), "was not read"),
        (PASSING_TEST.replace("[{vars", "['file://gone.csv', {vars"), "names no file"),
        (PASSING_TEST.replace("[{vars", "[{vars: {q: b}}, {vars"), "has no assertion"),
        (format!("scenarios: []\n{PASSING_TEST}"), "`scenarios` has no counterpart"),
        (format!("defaultTest: {{assert: [{{type: python}}]}}\n{PASSING_TEST}"), "`python` was left out"),
    ] {
        let (project, ran) = importing(&[PROMPT, ECHO, &last_lines]);
        ran.exits(1).says("config.yaml:3: ").says(said);
        assert!(project.read("suite.yaml").contains(said), "{last_lines}");
        project.write("suite.yaml", &(project.read("suite.yaml") + "gate: {threshold: 0}"));
        mentions(&project.report("", 3), "Not imported: config.yaml:3");
    }
    let (project, ran) = importing(&[PROMPT, ECHO, PASSING_TEST]);
    ran.exits(0);
    project.report("", 0);
}

#[test]
fn prompts_and_providers_that_differ_are_listed() {
    let few_shot = r#"prompts: ['{{q}}', '[{"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}]']"#;
    for (prompts, providers, said) in [
        (PROMPT, "providers: [echo, 'exec:app.sh']", "`exec:app.sh` has no counterpart"),
        (PROMPT, "providers: [{id: 'openai:chat:m', config: {mcp: {}}}]", "`mcp` has no counterpart"),
        (PROMPT, "providers: ['openai:responses:m']", "another API"),
        (
            PROMPT,
            "providers: [echo, {id: 'openai:m', config: {apiBaseUrl: '{{env.URL}}/v1'}}]",
            "address is a template",
        ),
        ("prompts: ['{ {{q}} }']", "providers: ['openai:m']", "a list of messages"),
        ("prompts: [\"a\\n\\n{{q}}\"]", "providers: ['anthropic:claude-m']", "drops the blank ones"),
        (few_shot, ECHO, "one user message"),
    ] {
        importing(&[prompts, providers, PASSING_TEST]).1.exits(1).says(said);
    }
    let tests = PASSING_TEST.replace("q: a", "answer: a");
    let (project, ran) = importing(&["prompts: ['{% if answer %}{{ answer | upper }}{% endif %}']", ECHO, &tests]);
    ran.exits(1).says("now read as Jinja");
    assert_eq!(column(&project.report("", 1), "output"), ["A"]);
}

#[test]
fn a_table_that_would_lose_assertions_is_refused() {
    for (table, said) in [
        ("q;__expected\na;b", "tests.csv:1: the cells are not separated by commas"),
        ("q,_expected\na,b", "tests.csv:1: the column `_expected` would be a variable"),
        ("Tests,\nq,__expected\na,b", "tests.csv:2: this row is a header"),
        ("q,__expected,__expected\na,b,a", "tests.csv:1: two columns"),
        ("q,__expected\na,\"b\nc,d", "tests.csv:2: a cell's double quotes"),
    ] {
        let project = Project::empty();
        project.write("tests.csv", table).write("config.yaml", &[PROMPT, ECHO, "tests: tests.csv"].join("\n"));
        project.evalgate("import promptfoo config.yaml").exits(2).says(said).says("nothing was written");
        assert!(!project.path("suite.yaml").exists());
    }
}

#[test]
fn no_key_is_copied_and_no_file_overwritten() {
    let providers = "providers: [{id: 'openai:m', config: {apiBaseUrl: 'http://127.0.0.1:9', apiKey: my-own-key}}]";
    let (project, ran) = importing(&[PROMPT, providers, PASSING_TEST]);
    let ran = ran.exits(0).says("Set OPENAI_API_KEY_2");
    assert!(!(project.read("suite.yaml") + &ran.stdout + &ran.stderr).contains("my-own-key"));
    project.write("cases.jsonl", "mine").evalgate("import promptfoo config.yaml").exits(2).says("already exists");
    assert_eq!(project.read("cases.jsonl"), "mine");
    project.evalgate("import promptfoo config.yaml --out evals").exits(0).says("1 case and 1 variant");
}
