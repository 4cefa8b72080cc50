//! What OpenAI's clients bring to a served flow besides text.

use evalgate_testkit::{Fake, Reply};
use serde_json::{Value, json};

use crate::client::*;
use crate::team::Team;

const PNG: &[u8] = b"\x89PNG\r\n\x1a\nnot much of a picture";
const CHAT: &str = "POST /v1/chat/completions";

fn weather() -> Value {
    json!({"type": "function", "function": {"name": "weather", "parameters": {"type": "object"}}})
}

fn user(content: impl Into<Value>) -> Value {
    json!({"role": "user", "content": content.into()})
}

#[test]
fn a_callers_tool_goes_to_the_last_model_and_the_flows_own_run_once() {
    let shop = Fake::start(|_| Reply::text(200, "booked"));
    let model = Fake::start(|it| match (it.model(), &it.results()[..]) {
        ("first", _) => Reply::chat("Hm."),
        (_, []) => Reply::agent(it, "", &[("book", json!({}))]),
        (_, [_]) => Reply::agent(it, "", &[("weather", json!({"city": "Oslo"})), ("book", json!({}))]),
        (_, results) => Reply::agent(it, &results.join(" and "), &[]),
    });
    let team = Team::new();
    team.connect("model", &model.url);
    let book = json!({"name": "book", "http": {"url": shop.url, "method": "POST"}});
    team.flow(json!({"steps": [{"generate": {"model": "model/first"}}, {"generate": {"model": "model/last", "tools": [book]}}]}));
    for (stream, bookings) in [(false, 1), (true, 2)] {
        let request = json!({"model": "bakery", "messages": [user("Plan it.")], "tools": [weather()]});
        let reply = team.call(CHAT, with(request.clone(), json!({"stream": stream})));
        let calls = match stream {
            false => pick(&reply.json, "choices.0.message.tool_calls"),
            true => {
                reply.events().iter().map(|it| pick(it, "choices.0.delta.tool_calls")).find(Value::is_array).unwrap()
            }
        };
        assert!(reply.text.contains(r#""finish_reason":"tool_calls""#), "{}", reply.text);
        assert_eq!(column(&calls, "function"), json!([{"name": "weather", "arguments": r#"{"city":"Oslo"}"#}]));
        let result = json!({"role": "tool", "tool_call_id": calls[0]["id"], "content": "sunny"});
        let messages = json!([user("Plan it."), {"role": "assistant", "content": null, "tool_calls": calls}, result]);
        let answer = team.ok(CHAT, with(request, json!({"messages": messages})));
        assert_eq!((pick(&answer, "choices.0.message.content"), shop.calls()), (json!("booked and sunny"), bookings));
    }
    assert!(model.requests().iter().all(|it| it.json["tools"].is_null() == (it.model() == "first")));
    assert_eq!(model.requests().last().unwrap().turns()[4]["tool_call_id"], "call_1_0");
}

#[test]
fn a_tool_choice_is_obeyed_in_each_protocol() {
    let model = Fake::start(|it| Reply::agent(it, "", &[("weather", json!({})), ("weather", json!({"day": 2}))]));
    let team = Team::new();
    for (provider, path, demand) in [
        ("openai", "tool_choice", "required"),
        ("anthropic", "tool_choice.type", "any"),
        ("gemini", "toolConfig.functionCallingConfig.mode", "ANY"),
    ] {
        team.create(
            "/credentials",
            json!({"name": provider, "provider": provider, "baseUrl": model.url, "apiKey": "a-key"}),
        );
        let tools = json!([weather(), {"type": "function", "function": {"name": "other"}}]);
        let request = json!({
            "model": team.flow(asking(&format!("{provider}/m"))), "messages": [user("q")], "tools": tools,
            "tool_choice": weather(), "parallel_tool_calls": false,
        });
        assert_eq!(items(&pick(&team.ok(CHAT, request), "choices.0.message.tool_calls")).len(), 1);
        let sent = model.requests().pop().unwrap();
        assert!(pick(&sent.json, path) == demand && !sent.text.contains("other"), "{}", sent.text);
    }
}

#[test]
fn images_and_formats_are_obeyed_or_refused() {
    let (team, model) = (Team::new(), Fake::echo());
    team.connect("model", &model.url);
    let (flow, canned) = (team.flow(asking("model/m")), team.flow(replying("a")));
    let image =
        |url: &str| user(json!([{"type": "text", "text": "See."}, {"type": "image_url", "image_url": {"url": url}}]));
    let seen = image(&format!("data:image/png;base64,{}", base64(PNG)));
    let later = json!([seen, {"role": "assistant", "content": "A loaf."}, user("Sure?")]);
    team.ok(CHAT, json!({"model": flow, "messages": later}));
    mentions(&model.requests()[0].turns()[0], &base64(PNG));
    assert_eq!(model.requests()[0].turns()[2], user("Sure?"));

    let schema = json!({"type": "object", "required": ["n"]});
    let format = json!({"model": flow, "response_format": {"type": "json_schema", "json_schema": {"name": "a", "schema": schema}}});
    let asked = |text: &str| with(format.clone(), json!({"messages": [user(text)]}));
    assert_eq!(pick(&team.ok(CHAT, asked(r#"{"n": 1}"#)), "choices.0.message.content"), r#"{"n": 1}"#);
    assert_eq!(pick(&model.requests()[1].json, "response_format.json_schema.schema"), schema);
    team.refuses(CHAT, asked("{}"), 424, "does not fit");

    let posting =
        team.flow(json!({"steps": [{"http": {"url": model.url, "body": {}}}, {"generate": {"model": "model/m"}}]}));
    for (request, words) in [
        (json!({"messages": [image(&model.url)]}), "`data:` URL"),
        (json!({"model": canned, "messages": [seen]}), "text only"),
        (json!({"model": canned, "response_format": {"type": "json_object"}}), "text only"),
        (json!({"model": posting, "tools": [weather()]}), "would repeat"),
        (json!({"tools": [{"type": "web_search"}]}), "the type `function`"),
        (json!({"tool_choice": "required"}), "does not have"),
    ] {
        team.refuses(CHAT, with(json!({"model": flow, "messages": [user("q")]}), request), 400, words);
    }
    assert_eq!(model.calls(), 3);
}

#[test]
fn responses_are_stateless_and_every_404_has_openais_shape() {
    let (team, model) = (Team::new(), Fake::echo());
    team.connect("model", &model.url);
    let flow = team.flow(asking("model/m"));
    let request = json!({"model": "bakery", "input": "Any rye?", "instructions": "Be brief."});
    let whole = team.ok("POST /v1/responses", request.clone());
    assert_eq!(pick(&whole, "status output.0.content.0.text usage.total_tokens"), json!(["completed", "Any rye?", 15]));
    team.ok("POST /feedback", json!({"messageId": whole["id"], "rating": "THUMBS_UP"}));
    let input =
        json!([user("Any rye?"), {"type": "item_reference", "id": whole["output"][0]["id"]}, user("And spelt?")]);
    let streamed = team.call("POST /v1/responses", with(request.clone(), json!({"input": input, "stream": true})));
    assert_eq!(
        column(&model.requests()[1].json["messages"], "content"),
        json!(["Be brief.", "Any rye?", "Any rye?", "And spelt?"])
    );
    assert!(
        streamed.text.contains("event: response.output_text.delta") && streamed.text.contains(r#""delta":"spelt?""#)
    );
    team.refuses("POST /v1/responses", with(request, json!({"previous_response_id": "a"})), 400, "whole conversation");
    assert_eq!(team.get("/v1/models/bakery")["id"], flow);
    for route in ["GET /v1/models/none", "POST /v1/embeddings", "GET /v1/responses/a"] {
        let answer = team.call(route, NOTHING);
        assert!(answer.status == 404 && answer.json["error"]["message"].is_string(), "{route}");
    }
}
