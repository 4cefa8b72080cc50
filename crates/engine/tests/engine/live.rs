//! What only live traffic does: reserves, effects and streaming.

use std::sync::Mutex;

use evalgate_core::execution::Execution;
use evalgate_testkit::{Fake, Reply};
use serde_json::json;

use crate::*;

const KEY: &str = "key with-spaces 123";

async fn execute(fake: &Fake, provider: Provider, flow: &str, mode: Mode<'_>) -> Execution {
    let models = models(&spec(provider, &fake.url), Some(KEY), Network::default());
    runnable(&flow.replace("URL", &fake.url)).execute(case("rye bread"), &models, mode, Duration::from_secs(4)).await.0
}

async fn stream(fake: &Fake, provider: Provider, flow: &str) -> (Execution, Vec<String>) {
    let tokens = Mutex::new(Vec::new());
    let sink = |token: &str| tokens.lock().unwrap().push(token.to_owned());
    let execution = execute(fake, provider, flow, Mode::Live { sink: Some(&sink) }).await;
    (execution, tokens.into_inner().unwrap())
}

const GENERATE: &str = "steps: [{generate: {model: fake/m}}]";

#[tokio::test]
async fn reserves_take_over_in_an_outage_and_never_in_a_test() {
    let fake = Fake::start(|request| match request.json["model"].as_str().unwrap() {
        "down" => Reply::error(503, "overloaded"),
        "stuck" => Reply::hang(),
        "wrong" => Reply::error(400, "bad request"),
        model => Reply::chat(model),
    });
    let flow = "steps: [{generate: {model: fake/down, reserves: [fake/stuck, fake/up, fake/unused]}}]";
    let live = execute(&fake, Provider::Openai, flow, Mode::Live { sink: None }).await;
    assert_eq!(
        (live.output.as_deref(), live.steps[0].model.as_deref(), live.steps[0].attempts),
        (Some("up"), Some("fake/up"), 3)
    );
    let tested = execute(&fake, Provider::Openai, flow, Mode::Test { repeat: 0 }).await;
    assert_eq!((tested.output, tested.steps[0].attempts), (None, 1));
    let rejected = execute(&fake, Provider::Openai, &flow.replace("down", "wrong"), Mode::Live { sink: None }).await;
    assert_eq!((rejected.output, rejected.steps[0].attempts), (None, 1));
}

#[tokio::test]
async fn live_traffic_sends_effects_and_ignores_stubs() {
    let fake = Fake::start(|_| Reply::text(200, "sent"));
    let flow = "steps: [{http: {url: URL, method: post, stub: unsent}}]";
    assert_eq!(execute(&fake, Provider::Http, flow, Mode::Live { sink: None }).await.output.unwrap(), "sent");
}

#[tokio::test]
async fn each_provider_streams_tokens_and_usage() {
    let anthropic = Fake::start(|_| {
        Reply::events([
            json!({"type": "message_start", "message": {"usage": {"input_tokens": 4, "cache_read_input_tokens": 6, "output_tokens": 1}}}),
            json!({"type": "content_block_delta", "delta": {"type": "thinking_delta", "thinking": "hm"}}),
            json!({"type": "content_block_delta", "delta": {"type": "text_delta", "text": "rye "}}),
            json!({"type": "content_block_delta", "delta": {"type": "text_delta", "text": "bread"}}),
            json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 5}}),
        ])
    });
    let gemini = Fake::start(|_| {
        let usage = json!({"promptTokenCount": 10, "candidatesTokenCount": 2, "thoughtsTokenCount": 3});
        Reply::events([
            json!({"candidates": [{"content": {"parts": [{"text": "rye "}]}}]}),
            json!({"candidates": [{"content": {"parts": [{"text": "bread"}]}, "finishReason": "STOP"}], "usageMetadata": usage}),
        ])
    });
    for (fake, provider) in
        [(&Fake::echo(), Provider::Openai), (&anthropic, Provider::Anthropic), (&gemini, Provider::Gemini)]
    {
        let (execution, tokens) = stream(fake, provider, GENERATE).await;
        assert_eq!(tokens, ["rye ", "bread"]);
        assert_eq!((execution.spent().input_tokens, execution.spent().output_tokens), (Some(10), Some(5)));
    }
    assert_eq!(gemini.requests()[0].uri, "/v1beta/models/m:streamGenerateContent?alt=sse");
}

#[tokio::test]
async fn post_processing_sends_the_answer_whole() {
    let (_, tokens) =
        stream(&Fake::echo(), Provider::Openai, &format!("{GENERATE}\npostProcess: '{{{{ answer | upper }}}}'")).await;
    assert_eq!(tokens, ["RYE BREAD"]);
}

#[tokio::test]
async fn a_stream_that_breaks_off_is_no_answer_and_is_not_started_again() {
    let fake = Fake::start(|_| Reply::events([json!({"choices": [{"delta": {"content": "Half"}}]})]));
    let (execution, tokens) =
        stream(&fake, Provider::Openai, "steps: [{generate: {model: fake/m, reserves: [fake/r]}}]").await;
    assert!(execution.failure.unwrap().message.contains("ended before"));
    assert_eq!((tokens, fake.calls()), (vec!["Half".to_owned()], 1));
}

#[tokio::test]
async fn a_key_that_is_streamed_back_in_pieces_is_redacted() {
    let fake = Fake::start(|request| Reply::model(request, &format!("it is {KEY} ok")));
    assert_eq!(stream(&fake, Provider::Openai, GENERATE).await.1.concat(), "it is [redacted] ok");
}

#[tokio::test]
async fn routing_outlives_its_pre_flight_and_classifier_and_the_route_streams() {
    let fake = Fake::start(|request| match request.model() {
        "stuck" => Reply::hang(),
        "down" => Reply::error(503, "overloaded"),
        "spare" => Reply::chat(r#"{"route": "a"}"#),
        _ => Reply::model(request, request.prompt()),
    });
    let routes = format!("[{{id: a, when: a, {GENERATE}}}]");
    let flow = format!(
        "steps: [{{decide: {{model: fake/stuck}}}}, {{route: {{model: fake/down, reserves: [fake/spare], routes: {routes}}}}}]"
    );
    let (execution, tokens) = stream(&fake, Provider::Openai, &flow).await;
    assert_eq!(tokens, ["rye ", "bread"]);
    assert!(execution.steps[0].error.as_ref().unwrap().contains("time limit") && execution.steps[1].outages.len() == 1);
}
