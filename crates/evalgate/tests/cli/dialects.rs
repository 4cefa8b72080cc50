//! Requests are fitted to what each provider takes, and costs to how it counts.

use evalgate_testkit::{Fake, Reply, Request};
use regex::Regex;
use serde_json::{Value, json};

use crate::project::*;

fn of(provider: &str, fake: &Fake) -> String {
    format!("connections: {{fake: {{provider: {provider}, baseUrl: '{}'}}}}", fake.url)
}

fn generate(provider: &str, fake: &Fake, fields: &str, cases: usize) -> Project {
    let flow = format!("flow: {{steps: [generate: {{model: fake/m, {fields}}}]}}");
    let checks = "evaluators: [{type: regex, value: .}]";
    Project::new(&[&of(provider, fake), &flow, FROM_FILE, checks, "concurrency: 1"]).with_cases(&numbered(cases))
}

fn sent(fake: &Fake, pointer: &str) -> Value {
    fake.requests().iter().map(|request| request.json.pointer(pointer).cloned().unwrap_or_default()).collect()
}

fn claude(text: &str) -> Reply {
    Reply::json(json!({"content": [{"type": "text", "text": text}], "stop_reason": "end_turn"}))
}

fn counted(usage: Value) -> Fake {
    Fake::start(move |_| {
        Reply::json(json!({"choices": [{"message": {"content": "q1"}, "finish_reason": "stop"}], "usage": usage}))
    })
}

/// One question to a default connection, which `variable` points at the fake. Returns what it spent.
#[track_caller]
fn usage_of(model: &str, key: &str, variable: &str, fake: &Fake) -> Value {
    let project = Project::new(&[&format!("flow: {{steps: [generate: {{model: {model}}}]}}"), FROM_FILE, CONTAINS]);
    let project = project.with_cases(&numbered(1)).with_variable(variable, &fake.url);
    project.evalgate("run suite.yaml").exits(2).says(key);
    project.with_variable(key, "the-usual-key").report("", 0)["variants"][0]["usage"].take()
}

#[test]
fn every_model_that_the_project_names_is_current_and_has_a_price() {
    let named = Regex::new(
        r"\b(?:openai|anthropic|gemini|openrouter|groq|mistral|deepseek|xai|together|azure|voyage)/[\w./-]*-[\w./-]*\w",
    )
    .unwrap();
    let places = ["README.md", "docs", "examples", "crates/evalgate/starter", "crates/server/assets"];
    let files = places.iter().flat_map(|place| walkdir::WalkDir::new(repository().join(place)));
    let texts: String = files.filter_map(|file| std::fs::read_to_string(file.unwrap().path()).ok()).collect();
    let models: std::collections::BTreeSet<&str> = named.find_iter(&texts).map(|found| found.as_str()).collect();
    assert!(models.len() >= 3 && !texts.contains("gpt-4o"), "{models:?}");
    for model in models {
        let flow = format!("flow: {{steps: [generate: {{model: {model}}}]}}");
        let project = Project::new(&[&flow, "dataset: [input: q]", CONTAINS, "maxCostUsd: 1"]);
        project.evalgate("validate suite.yaml").exits(0);
    }
    let retired = "flow: {steps: [generate: {model: groq/no-such-model}]}";
    Project::new(&[retired, "dataset: [input: q]", CONTAINS, "maxCostUsd: 1"])
        .evalgate("validate suite.yaml")
        .says("has no price");
}

#[test]
fn the_workflows_use_no_runner_or_action_that_is_being_retired() {
    for file in [".github/workflows/release.yml", "docs/ci.md"] {
        let text = std::fs::read_to_string(repository().join(file)).unwrap();
        assert!(text.contains("actions/checkout@") && !text.contains("@v4") && !text.contains("ubuntu-22"), "{file}");
    }
}

#[test]
fn each_default_connection_has_its_key_its_path_and_its_prices() {
    for (model, key, variable, path) in [
        ("openrouter/openai/gpt-oss-120b", "OPENROUTER_API_KEY", "OPENROUTER_BASE_URL", "/"),
        ("groq/openai/gpt-oss-120b", "GROQ_API_KEY", "GROQ_BASE_URL", "/openai/v1/"),
        ("mistral/mistral-small-latest", "MISTRAL_API_KEY", "MISTRAL_BASE_URL", "/v1/"),
        ("deepseek/deepseek-v4-pro", "DEEPSEEK_API_KEY", "DEEPSEEK_BASE_URL", "/"),
        ("xai/grok-4.7", "XAI_API_KEY", "XAI_BASE_URL", "/v1/"),
        ("together/meta-llama/Llama-3.3-70B-Instruct-Turbo", "TOGETHER_API_KEY", "TOGETHER_BASE_URL", "/v1/"),
        ("azure/gpt-6-luna", "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_ENDPOINT", "/openai/v1/"),
    ] {
        let fake = Fake::echo();
        assert!(usage_of(model, key, variable, &fake)["costUsd"].as_f64() > Some(0.0), "{model}");
        let request = &fake.requests()[0];
        assert_eq!(request.uri, format!("{path}chat/completions"));
        assert!(request.header("authorization").or(request.header("api-key")).unwrap().ends_with("the-usual-key"));
    }
}

#[test]
fn structured_output_steps_down_and_is_remembered() {
    for (refused, formats) in [
        (&["json_schema"][..], json!(["json_schema", "json_object", "json_object"])),
        (&["json_schema", "json_object"], json!(["json_schema", "json_object", null, null])),
    ] {
        let fake =
            Fake::start(move |request| match refused.iter().any(|it| request.json["response_format"]["type"] == *it) {
                true => Reply::error(400, "This response_format type is unavailable now"),
                false => Reply::chat(if request.prompt() == "q1" { "{\"loaf\": 1}" } else { "{}" }),
            });
        let report = generate("openai", &fake, "schema: {type: object, required: [loaf]}", 2).report("", 3);
        assert_eq!(
            (column(&report, "result"), sent(&fake, "/response_format/type")),
            (vec![json!("Pass"), json!("Error")], formats)
        );
        mentions(&fake.requests()[2].json["messages"][0], "JSON Schema");
    }
}

#[test]
fn the_cap_has_the_name_that_the_server_takes() {
    let has_new_name = |request: &Request| request.json.get("max_completion_tokens").is_some();
    let forbidden =
        json!({"message": {"detail": [{"type": "extra_forbidden", "loc": ["body", "max_completion_tokens"]}]}});
    let refusing =
        Fake::start(
            move |it| if has_new_name(it) { Reply::text(422, forbidden.to_string()) } else { Reply::chat("a") },
        );
    let ignoring =
        Fake::start(move |it| if has_new_name(it) { Reply::chat("too long") } else { Reply::stopped("a", "length") });
    for fake in [refusing, ignoring] {
        assert_eq!(column(&generate("openai", &fake, "maxTokens: 2", 2).report("", 0), "output"), ["a", "a"]);
        assert_eq!(sent(&fake, "/max_tokens"), json!([null, 2, 2]));
    }
    for provider in ["mistral", "deepseek"] {
        let fake = Fake::echo();
        generate(provider, &fake, "maxTokens: 9", 1).report("", 0);
        assert_eq!(sent(&fake, "/max_tokens"), json!([9]));
    }
}

#[test]
fn anthropic_gets_a_narrowed_schema_and_the_reply_is_held_to_the_original() {
    let fake = Fake::start(|request| claude(if request.prompt() == "q1" { "{\"n\": 1}" } else { "{\"n\": 0}" }));
    let schema = "schema: {type: object, properties: {n: {oneOf: [{type: integer, minimum: 1}, {type: 'null'}]}}}";
    assert_eq!(column(&generate("anthropic", &fake, schema, 2).report("", 3), "result"), ["Pass", "Error"]);
    let choices = json!([{"type": "integer", "description": "It must also meet {\"minimum\":1}."}, {"type": "null"}]);
    let narrowed = json!({"type": "object", "properties": {"n": {"anyOf": choices}}, "additionalProperties": false});
    assert_eq!(sent(&fake, "/output_config/format/schema")[0], narrowed);
    // Closing an object that lists no fields would allow nothing but `{}`.
    generate("anthropic", &fake, "schema: {type: object}", 1).report("", 0);
    assert!(fake.requests()[2].json["output_config"].is_null() && fake.requests()[2].text.contains("JSON Schema"));
}

#[test]
fn openai_is_asked_strictly_only_for_a_schema_that_its_strict_mode_takes() {
    let closed = |field: &str| {
        format!("{{type: object, properties: {{a: {field}}}, required: [a], additionalProperties: false}}")
    };
    for (schema, is_strict) in [
        (closed("{type: string, format: email}"), true),
        (closed("{type: string, format: uri}"), false),
        (closed("{oneOf: [type: string, type: number]}"), false),
        (closed("{type: [object, 'null']}"), false),
        ("{type: array, items: {type: string}}".to_owned(), false),
    ] {
        let fake = Fake::echo();
        generate("openai", &fake, &format!("schema: {schema}"), 1).report("", 3);
        assert_eq!(sent(&fake, "/response_format/json_schema/strict"), json!([is_strict]), "{schema}");
    }
}

#[test]
fn there_is_one_system_message_and_no_blank_turn() {
    let fake = Fake::echo();
    let history = "[{role: system, content: B}, {role: user, content: Hi}, {role: assistant, content: ' '}]";
    let flow = "flow: {steps: [generate: {model: fake/m, system: A}]}";
    Project::new(&[
        &of("openai", &fake),
        flow,
        &format!("dataset: [{{input: q, expected: q, history: {history}}}]"),
        CONTAINS,
    ])
    .report("", 0);
    let messages = json!([{"role": "system", "content": "A\n\nB"}, {"role": "user", "content": "Hi\n\nq"}]);
    assert_eq!(sent(&fake, "/messages")[0], messages);
}

#[test]
fn cache_writes_and_thinking_outside_the_completion_are_counted() {
    let details = json!({"cache_write_tokens": 100_000});
    let writing = counted(json!({"prompt_tokens": 100_000, "completion_tokens": 0, "prompt_tokens_details": details}));
    let cost = usage_of("openai/gpt-6-sol", "OPENAI_API_KEY", "OPENAI_BASE_URL", &writing)["costUsd"].as_f64().unwrap();
    assert!((cost - 0.25).abs() < 1e-9, "{cost}");
    for (completion, total, output) in [(13, 409, 399), (399, 409, 399)] {
        let details = json!({"reasoning_tokens": 386});
        let fake = counted(
            json!({"prompt_tokens": 10, "completion_tokens": completion, "total_tokens": total, "completion_tokens_details": details}),
        );
        assert_eq!(generate("openai", &fake, "", 1).report("", 0)["variants"][0]["usage"]["outputTokens"], output);
    }
}

/// Searches this many documents with the connection's embedding model.
fn search(connection: &str, model: &str, documents: usize) -> Value {
    let flow = format!("flow: {{knowledge: docs, steps: [retrieve: {{embeddings: {model}}}, reply: {{text: q1}}]}}");
    let project = Project::new(&[connection, &flow, FROM_FILE, CONTAINS]).with_cases(&numbered(1));
    for number in 0..documents {
        project.write(&format!("docs/{number}.md"), "Rye.");
    }
    project.report("", 0)
}

#[test]
fn voyage_is_priced() {
    let fake = Fake::start(|request| Reply::embeddings(request, |_| vec![1.0]));
    let report = search(&of("voyage", &fake).replace("fake:", "voyage:"), "voyage/voyage-3.5", 1);
    assert!(report["variants"][0]["usage"]["costUsd"].as_f64() > Some(0.0));
}

#[test]
fn voyage_and_gemini_are_told_a_query_from_a_document() {
    let voyage = Fake::start(|request| Reply::embeddings(request, |_| vec![1.0]));
    search(&of("voyage", &voyage), "fake/e", 1);
    assert_eq!(sent(&voyage, "/input_type"), json!(["document", "query"]));
    let gemini = Fake::start(|_| Reply::json(json!({"embeddings": [{"values": [1.0]}]})));
    search(&of("gemini", &gemini), "fake/e", 1);
    assert_eq!(sent(&gemini, "/requests/0/taskType"), json!(["RETRIEVAL_DOCUMENT", "RETRIEVAL_QUERY"]));
}

#[test]
fn embedding_batches_shrink_after_a_refusal_and_stay_small() {
    let fake = Fake::start(|request| match request.texts("input").len() {
        ..=32 => Reply::embeddings(request, |_| vec![1.0]),
        size => Reply::text(
            413,
            json!({"message": format!("batch size {size} > maximum allowed batch size 32")}).to_string(),
        ),
    });
    search(&of("openai", &fake), "fake/e", 104);
    assert_eq!(fake.requests().iter().map(|it| it.texts("input").len()).collect::<Vec<_>>(), [64, 32, 32, 32, 8, 1]);
}

#[test]
fn options_are_sent_as_written_and_tell_cached_requests_apart() {
    let fake = Fake::echo();
    let project = generate("openai", &fake, "options: {reasoning_effort: low, seed: 7}", 1);
    project.report("--cache", 0);
    project.write("suite.yaml", &project.read("suite.yaml").replace("seed: 7", "seed: 8")).report("--cache", 0);
    assert_eq!([sent(&fake, "/reasoning_effort"), sent(&fake, "/seed")], [json!(["low", "low"]), json!([7, 8])]);
    let gemini = Fake::start(|_| {
        Reply::json(json!({"candidates": [{"content": {"parts": [{"text": "a"}]}, "finishReason": "STOP"}]}))
    });
    generate("gemini", &gemini, "maxTokens: 9, options: {generationConfig: {seed: 7}}", 1).report("", 0);
    assert_eq!(sent(&gemini, "/generationConfig")[0], json!({"maxOutputTokens": 9, "seed": 7}));
}
