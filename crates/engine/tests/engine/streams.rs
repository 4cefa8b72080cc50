//! What live traffic gets from a model that thinks, fails inside its stream, or is out of credit.

use std::sync::Mutex;

use evalgate_core::connection::Thinking;
use evalgate_core::execution::Execution;
use evalgate_testkit::{Fake, Reply};
use serde_json::{Value, json};

use crate::*;

async fn stream(fake: &Fake, provider: Provider, thinking: Thinking) -> (Execution, String) {
    let spec = ConnectionSpec { thinking, retries: Some(1), ..spec(provider, &fake.url) };
    let streamed = Mutex::new(String::new());
    let sink = |token: &str| streamed.lock().unwrap().push_str(token);
    let flow = runnable("steps: [{generate: {model: fake/m, reserves: [fake/spare]}}]");
    let models = models(&spec, None, Network::default());
    let (execution, _) = flow.execute(case("q"), &models, Mode::Live { sink: Some(&sink) }, TIMEOUT).await;
    (execution, streamed.into_inner().unwrap())
}

/// The text in pieces of `size` characters, as the provider streams it.
fn events(provider: Provider, text: &str, size: usize) -> Reply {
    let characters: Vec<char> = text.chars().collect();
    let piece = |text: String| match provider {
        Provider::Anthropic => json!({"type": "content_block_delta", "delta": {"text": text}}),
        Provider::Gemini => json!({"candidates": [{"content": {"parts": [{"text": text}]}}]}),
        _ => json!({"choices": [{"delta": {"content": text}}]}),
    };
    let end: Value = json!({
        "type": "message_delta", "delta": {"stop_reason": "end_turn"},
        "candidates": [{"finishReason": "STOP"}], "choices": [{"finish_reason": "stop"}],
    });
    Reply::events(characters.chunks(size).map(|chunk| piece(chunk.iter().collect())).chain([end]))
}

#[tokio::test]
async fn thinking_is_never_streamed_however_it_is_cut_into_pieces() {
    for provider in [Provider::Openai, Provider::Ollama, Provider::Anthropic, Provider::Gemini] {
        for (text, thinking, answer) in [
            ("\n<think>Maybe <b>Paris</b>.</think>\n\nLyon <3", Thinking::Tagged, Some("Lyon <3")),
            ("Maybe Paris.</think>Lyon", Thinking::Unopened, Some("Lyon")),
            ("Maybe Paris.</think>Lyon", Thinking::Tagged, Some("Maybe Paris.</think>Lyon")),
            ("<thin air", Thinking::Tagged, Some("<thin air")),
            ("<", Thinking::Tagged, Some("<")),
            ("<think>Maybe Paris.", Thinking::Tagged, None),
        ] {
            for size in [1, 3, 100] {
                let (execution, streamed) =
                    stream(&Fake::start(move |_| events(provider, text, size)), provider, thinking).await;
                assert_eq!((execution.output.as_deref(), &*streamed), (answer, answer.unwrap_or_default()), "{text}");
            }
        }
    }
}

#[tokio::test]
async fn an_error_in_a_stream_is_retried_until_a_token_has_been_passed_on() {
    let overloaded = || json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}});
    for (before, calls, answer) in [("<think>Hm", 2, Some("Lyon")), ("Par", 1, None)] {
        let fake = Fake::start(move |request| match request.number {
            0 => Reply::events([json!({"type": "content_block_delta", "delta": {"text": before}}), overloaded()]),
            _ => events(Provider::Anthropic, "Lyon", 2),
        });
        let (execution, _) = stream(&fake, Provider::Anthropic, Thinking::Tagged).await;
        assert_eq!((execution.output.as_deref(), fake.calls()), (answer, calls));
        assert!(fake.requests().iter().all(|request| request.model() == "m"));
    }
}

#[tokio::test]
async fn a_reserve_takes_over_from_an_account_that_is_out_of_credit() {
    for refusal in [Reply::error(402, "Pay up"), Reply::json(json!({"error": {"code": 402, "message": "Pay up"}}))] {
        let fake = Fake::start(move |it| if it.model() == "m" { refusal.clone() } else { Reply::model(it, "Lyon") });
        assert_eq!((stream(&fake, Provider::Openai, Thinking::Tagged).await.1.as_str(), fake.calls()), ("Lyon", 2));
    }
}
