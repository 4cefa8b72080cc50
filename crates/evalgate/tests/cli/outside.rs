//! Tests that need real data or a real model. Each runs with `--ignored`, given its variable.

use serde_json::{Value, json};

use crate::project::*;

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("set {name}"))
}

/// Checks every row against the flags that the data set's publisher recorded.
fn grade_gsm8k(project: &Project, model: &str) -> Value {
    let file = variable("EVALGATE_TEST_GSM8K");
    let flow = format!("flow: {{steps: [{{reply: {{text: \"{{{{ vars['{model}'].solution }}}}\"}}}}]}}");
    let dataset = format!("dataset: {}", json!({"file": file, "expected": "ground_truth"}));
    let report = project.suite(&[&flow, &dataset, "evaluators: [{type: number}]"]).report("", 1);
    let rows = std::fs::read_to_string(file).unwrap();
    let flags = rows.lines().map(|row| {
        if serde_json::from_str::<Value>(row).unwrap()[model]["is_correct"] == true { "Pass" } else { "Fail" }
    });
    assert_eq!(column(&report, "result"), flags.collect::<Vec<_>>());
    report
}

#[test]
#[ignore = "needs EVALGATE_TEST_GSM8K, the path of GSM8K's example_model_solutions.jsonl"]
fn gsm8k_is_graded_as_published() {
    assert_eq!(counts(&grade_gsm8k(&Project::empty(), "6b_finetuning")), [1319, 286, 1033, 0]);
    assert_eq!(counts(&grade_gsm8k(&Project::empty(), "175b_verification")), [1319, 742, 577, 0]);
}

#[test]
#[ignore = "needs EVALGATE_TEST_GSM8K, the path of GSM8K's example_model_solutions.jsonl"]
fn gsm8k_tells_two_models_apart() {
    let project = Project::empty();
    let [a, b] = ["175b_finetuning", "6b_verification"]
        .map(|model| grade_gsm8k(&project, model)["id"].as_str().unwrap().to_owned());
    project
        .evalgate(&format!("compare {a} {b}"))
        .exits(0)
        .says("Better: 152 regressed and 209 fixed, of 1,319 paired cases (p = 0.00315)");
}

fn real(variable_name: &str, lines: &[&str]) -> Project {
    let connection = format!("connections: {{real: {{provider: openai, baseUrl: '{}'}}}}", variable(variable_name));
    Project::new(&[&[&*connection, "gate: {threshold: 0}", "concurrency: 1", "timeoutSeconds: 300"], lines].concat())
}

#[test]
#[ignore = "needs EVALGATE_TEST_CHAT_URL, the /v1 address of a llama.cpp chat model"]
fn real_model_reports_the_tokens_that_the_server_counted() {
    let flow = "flow: {steps: [{generate: {model: real/m, temperature: 0, maxTokens: 6}}]}";
    let input = "Tell a long story about rye bread.";
    let report =
        real("EVALGATE_TEST_CHAT_URL", &[flow, &format!("dataset: [{{input: {input}, expected: a}}]"), CONTAINS])
            .report("", 0);
    // The same request, sent as plain HTTP, shows the server's own count.
    let body = json!({"messages": [{"role": "user", "content": input}], "temperature": 0, "max_tokens": 6});
    let direct =
        json!({"connection": "app", "url": "chat/completions", "body": body, "answer": "$.usage", "safeInTests": true});
    let app = format!("connections: {{app: {{provider: http, baseUrl: '{}'}}}}", variable("EVALGATE_TEST_CHAT_URL"));
    let lines = [
        &*app,
        &format!("flow: {{steps: [{{http: {direct}}}]}}"),
        "dataset: [{input: a}]",
        "evaluators: [{type: json}]",
    ];
    let counted: Value =
        serde_json::from_str(Project::new(&lines).report("", 0)["results"][0]["output"].as_str().unwrap()).unwrap();
    let usage = &report["variants"][0]["usage"];
    println!("{usage}");
    assert_eq!(
        [&usage["inputTokens"], &usage["outputTokens"]],
        [&counted["prompt_tokens"], &counted["completion_tokens"]]
    );
    assert_eq!(usage["outputTokens"], 6);
}

/// A tiny model judges at about chance, so only the shape of its verdicts is checked.
#[test]
#[ignore = "needs EVALGATE_TEST_CHAT_URL, the /v1 address of a llama.cpp chat model"]
fn real_model_gives_well_formed_verdicts() {
    let flow = "flow: {steps: [{reply: {text: 'Yes, rye is baked every morning.'}}]}";
    let checks = "evaluators: [{type: judge, rubric: The answer mentions rye.}, {type: llm, sample: correctness}]";
    let lines = [
        flow,
        "dataset: [{input: Do you have rye?, expected: 'Yes, every morning.'}]",
        checks,
        "judge: {model: real/m}",
    ];
    let report = real("EVALGATE_TEST_CHAT_URL", &lines).report("", 0);
    let scores = &report["results"][0]["scores"];
    println!("{scores}");
    assert_eq!(report["variants"][0]["scores"]["errored"], 0, "{scores}");
    assert!((0.0..=1.0).contains(&scores[0]["score"].as_f64().unwrap()) && scores[1]["message"].is_string());
}

#[test]
#[ignore = "needs EVALGATE_TEST_EMBED_URL, the /v1 address of an embedding model"]
fn real_model_finds_a_paraphrase_similar() {
    let cases = "dataset: [{input: We open at eight., expected: The shop opens at 8.}, {input: Whales sing., expected: The shop opens at 8.}]";
    let report = real(
        "EVALGATE_TEST_EMBED_URL",
        &[PARROT, cases, "evaluators: [{type: similar, model: real/e, threshold: 0.5}]"],
    )
    .report("", 0);
    println!("{}", json!(column(&report, "scores")));
    assert_eq!(column(&report, "result"), ["Pass", "Fail"]);
}

/// The example, pointed at the real servers, with short answers.
fn real_assistant(stage: &str) -> Value {
    let (example, project) = (repository().join("examples/assistant"), Project::empty());
    let read = |name: &str| std::fs::read_to_string(example.join(name)).unwrap();
    let mut suite = read("suite.yaml").replace("\ncompare:", "\n# compare:");
    suite = suite.replace(&format!("# compare: {{stage: {stage},"), &format!("compare: {{stage: {stage},"));
    for (port, server) in [(8080, "CHAT"), (8081, "EMBED"), (8082, "RERANK")] {
        let address = format!("http://127.0.0.1:{port}/v1");
        assert!(suite.contains(&address));
        suite = suite.replace(&address, &variable(&format!("EVALGATE_TEST_{server}_URL")));
    }
    let knowledge = format!("knowledge: {}", json!(example.join("knowledge")));
    let flow = read("flow.yaml").replace("knowledge: knowledge", &knowledge).replace("maxTokens: 120", "maxTokens: 16");
    project.write("flow.yaml", &flow).write("cases.json", &read("cases.json"));
    project.suite(&[&suite, "concurrency: 1", "timeoutSeconds: 300"]).report("", 0)
}

/// The chat model routes at about chance, so only the rerankers' figures are held to a mark.
#[test]
#[ignore = "needs EVALGATE_TEST_CHAT_URL, EVALGATE_TEST_EMBED_URL and EVALGATE_TEST_RERANK_URL, of llama.cpp servers"]
fn real_models_run_every_stage_of_the_example() {
    for stage in ["reranker", "classifier", "preflight", "answer", "orchestration", "fallback"] {
        let report = real_assistant(stage);
        assert_eq!(json!([report["stage"], report["status"]]), json!([stage, "completed"]));
        for variant in report["variants"].as_array().unwrap() {
            let metrics = &variant["metrics"];
            println!("{stage} {} {metrics}", variant["name"]);
            assert_eq!(metrics["errorRate"], 0.0, "{:?}", column(&report, "error"));
            assert!(metrics["accuracy"].is_f64() && metrics["tokens"].as_f64().unwrap() > 0.0);
            match stage {
                "reranker" => assert!(metrics["hitRate"].as_f64().unwrap() >= 0.75),
                "classifier" => assert!(metrics["confusion"][0].is_object()),
                "preflight" => assert_eq!(metrics["confidenceFrom"], json!(["tokens"])),
                _ => mentions(&json!(column(&report, "sources")), "https://lamps.example/help/"),
            }
        }
    }
}
