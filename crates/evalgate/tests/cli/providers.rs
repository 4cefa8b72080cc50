//! Each provider's protocol, retries and pacing.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use evalgate_testkit::{Fake, Reply};
use serde_json::{Value, json};

use crate::project::*;

const KEY: &str = "secret-key-0123456789";

fn ask(fake: &Fake, provider: &str, fields: &str, code: i32) -> Value {
    let connection =
        format!("connections: {{fake: {{provider: {provider}, baseUrl: '{}', apiKeyEnv: KEY, retries: 2}}}}", fake.url);
    let flow = format!("flow: {{steps: [{{generate: {{model: fake/m, {fields}}}}}]}}");
    let prices = "prices: {fake/m: {input: 1000000, cachedInput: 100000, output: 2000000}}";
    let project = Project::new(&[&connection, &flow, FROM_FILE, CONTAINS, prices])
        .with_cases(&numbered(1))
        .with_variable("KEY", KEY);
    let report = project.report("", code);
    assert!(!report.to_string().contains(KEY) && !project.read(".evalgate/evalgate.db").contains(KEY));
    report["results"][0].clone()
}

#[track_caller]
fn check_usage(result: &Value) {
    let usage = &result["usage"];
    assert_eq!(
        json!([result["output"], usage["inputTokens"], usage["outputTokens"], usage["costUsd"]]),
        json!([" q1\n", 30, 7, 26.0])
    );
}

#[test]
fn openai_and_ollama() {
    let fake = Fake::start(|_| {
        Reply::json(json!({
            "choices": [{"message": {"content": " q1\n", "reasoning_content": "hm"}, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 30, "completion_tokens": 7, "prompt_tokens_details": {"cached_tokens": 20}},
        }))
    });
    check_usage(&ask(&fake, "openai", "maxTokens: 50, temperature: 0", 0));
    check_usage(&ask(&fake, "ollama", "maxTokens: 50", 0));
    let [openai, ollama] = &fake.requests()[..] else { panic!() };
    let messages = json!([{"role": "user", "content": "q1"}]);
    assert_eq!(
        openai.json,
        json!({"model": "m", "messages": messages, "temperature": 0.0, "max_completion_tokens": 50})
    );
    assert_eq!(openai.header("authorization").unwrap(), format!("Bearer {KEY}"));
    assert_eq!(
        (&*ollama.uri, &ollama.json),
        ("/v1/chat/completions", &json!({"model": "m", "messages": messages, "max_tokens": 50}))
    );
}

#[test]
fn anthropic() {
    let fake = Fake::start(|_| {
        Reply::json(json!({
            "content": [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": " q1\n"}], "stop_reason": "end_turn",
            "usage": {"input_tokens": 10, "cache_read_input_tokens": 20, "output_tokens": 7},
        }))
    });
    check_usage(&ask(&fake, "anthropic", "system: Be brief.", 0));
    let request = &fake.requests()[0];
    assert_eq!(
        (&*request.uri, request.header("x-api-key"), request.header("anthropic-version")),
        ("/v1/messages", Some(KEY), Some("2023-06-01"))
    );
    assert_eq!(
        request.json,
        json!({"model": "m", "system": "Be brief.", "messages": [{"role": "user", "content": "q1"}], "max_tokens": 8192})
    );
}

#[test]
fn gemini() {
    let fake = Fake::start(|_| {
        Reply::json(json!({
            "candidates": [{"content": {"parts": [{"text": "hm", "thought": true}, {"text": " q1\n"}]}, "finishReason": "STOP"}],
            "usageMetadata": {"promptTokenCount": 30, "cachedContentTokenCount": 20, "candidatesTokenCount": 3, "thoughtsTokenCount": 4},
        }))
    });
    check_usage(&ask(&fake, "gemini", "system: Be brief., maxTokens: 50", 0));
    let request = &fake.requests()[0];
    assert_eq!((&*request.uri, request.header("x-goog-api-key")), ("/v1beta/models/m:generateContent", Some(KEY)));
    let expected = json!({
        "systemInstruction": {"parts": [{"text": "Be brief."}]},
        "contents": [{"role": "user", "parts": [{"text": "q1"}]}],
        "generationConfig": {"maxOutputTokens": 50},
    });
    assert_eq!(request.json, expected);
}

#[test]
fn a_200_that_is_no_answer_is_an_error() {
    for (provider, fields, reply, cause) in [
        (
            "openai",
            "",
            Reply::json(json!({"choices": [{"message": {"content": null}, "finish_reason": "stop"}]})),
            "no content",
        ),
        (
            "openai",
            "",
            Reply::json(json!({"choices": [{"message": {"refusal": "I won't"}, "finish_reason": "stop"}]})),
            "I won't",
        ),
        ("openai", "", Reply::stopped("q1", "content_filter"), "content_filter"),
        ("openai", "", Reply::stopped("q1", "length"), "ran out of tokens"),
        ("openai", "schema: {type: object}", Reply::chat("q1"), "does not fit `schema`"),
        ("openai", "", Reply::json(json!({"error": {"message": "upstream down"}})), "upstream down"),
        ("openai", "", Reply::text(200, format!("<html>{KEY}")), "not JSON"),
        ("openai", "", Reply::chat(&"q1".repeat(3 << 20)), "EVALGATE_MAX_ANSWER_BYTES"),
        (
            "anthropic",
            "",
            Reply::json(json!({"content": [{"type": "text", "text": "q1"}], "stop_reason": "refusal"})),
            "refusal",
        ),
        ("gemini", "", Reply::json(json!({"promptFeedback": {"blockReason": "SAFETY"}})), "SAFETY"),
    ] {
        mentions(&ask(&Fake::start(move |_| reply.clone()), provider, fields, 3)["error"], cause);
    }
    let cut = ask(&Fake::start(|_| Reply::stopped("q1", "length")), "openai", "maxTokens: 1", 0);
    assert_eq!(cut["steps"][0]["truncated"], true);
}

#[test]
fn only_passing_faults_are_retried_and_only_so_often() {
    for (status, attempts) in
        [(408, 3), (409, 3), (429, 3), (500, 3), (529, 3), (400, 1), (401, 1), (404, 1), (413, 1), (501, 1)]
    {
        let fake =
            Fake::start(move |_| Reply::error(status, &format!("wrong key {KEY}")).header("retry-after-ms", "1"));
        let result = ask(&fake, "openai", "", 3);
        assert_eq!((fake.calls(), &result["steps"][0]["attempts"]), (attempts, &json!(attempts)), "{status}");
        mentions(&result["error"], &format!("fake/m: HTTP {status}"));
        mentions(&result["error"], "wrong key [redacted]");
    }
}

#[test]
fn the_deadline_covers_a_hang_and_a_wait() {
    for reply in [Reply::hang(), Reply::error(503, "later").header("retry-after", "100")] {
        let fake = Fake::start(move |_| reply.clone());
        Project::new(&[&connection(&fake, ""), ASK, FROM_FILE, CONTAINS, "timeoutSeconds: 2"])
            .with_cases(&numbered(1))
            .report("", 3);
        assert_eq!(fake.calls(), 1);
    }
}

#[test]
fn under_a_rate_limit_every_case_is_graded_and_waiting_is_not_latency() {
    for names_a_wait in [true, false] {
        let served = Mutex::new(Vec::<Instant>::new());
        let fake = Fake::start(move |request| {
            let mut served = served.lock().unwrap();
            served.retain(|at| at.elapsed() < Duration::from_secs(1));
            if served.len() == 2 {
                let refusal = Reply::error(429, "2 a second");
                return if names_a_wait { refusal.header("retry-after", "1") } else { refusal };
            }
            served.push(Instant::now());
            Reply::chat(request.prompt())
        });
        let project = Project::new(&[&connection(&fake, ""), ASK, FROM_FILE, CONTAINS, "concurrency: 16"])
            .with_cases(&numbered(14));
        let report = project.report("", 0);
        // The last two waited at least six seconds for their turn.
        assert!(column(&report, "latencyMs").iter().all(|ms| ms.as_u64().unwrap() < 4000));
    }
}

#[test]
fn pacing_keeps_under_the_limit_and_does_not_use_up_the_deadline() {
    let (fake, started) = (Fake::echo(), Instant::now());
    let lines = [&connection(&fake, "requestsPerMinute: 60"), ASK, FROM_FILE, CONTAINS, "timeoutSeconds: 2"];
    Project::new(&lines).with_cases(&numbered(4)).report("", 0);
    assert!(started.elapsed() >= Duration::from_secs(3));
}

#[test]
fn the_usual_key_goes_only_to_the_usual_address() {
    let fake = Fake::echo();
    let flows = "flows: {usual: {steps: [{generate: {model: openai/gpt-4o-mini}}]}, own: {steps: [{generate: {model: fake/m}}]}}";
    let project =
        Project::new(&[&connection(&fake, ""), flows, FROM_FILE, CONTAINS, "concurrency: 1"]).with_cases(&numbered(1));
    let report = project.with_variable("OPENAI_BASE_URL", &fake.url).with_variable("OPENAI_API_KEY", KEY).report("", 0);
    assert_eq!(
        fake.requests().iter().map(|request| request.header("authorization").is_some()).collect::<Vec<_>>(),
        [true, false]
    );
    assert!(
        report["variants"][0]["usage"]["costUsd"].as_f64().unwrap() > 0.0
            && report["variants"][1]["usage"]["costUsd"].is_null()
    );
}
