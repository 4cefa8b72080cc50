//! Asking a served flow in each way, and what that leaves behind.

use std::sync::Arc;

use evalgate_testkit::{Fake, Reply};
use serde_json::{Value, json};
use tokio::sync::Notify;

use crate::client::*;
use crate::team::Team;

fn served(fake: &Fake) -> (Team, String) {
    let team = Team::new();
    team.connect("fake", &fake.url);
    let flow = team.flow(asking("fake/m"));
    (team, flow)
}

fn last_messages(fake: &Fake) -> Value {
    column(&fake.requests().pop().unwrap().json["messages"], "content")
}

#[test]
fn flows_are_checked_when_they_are_saved() {
    let team = Team::new();
    for (body, words) in [
        (json!({"flowData": json!({"nodes": [], "edges": []}).to_string()}), "`http` step"),
        (json!({"type": "MULTIAGENT"}), "not supported"),
        (json!({"flowData": "steps:\n- reply: {text: a}\n- genrate: {}"}), "flowData: line 3: unknown key `genrate`"),
        (json!({"flowData": with(replying("a"), json!({"start": "form"}))}), "Only an AGENTFLOW"),
    ] {
        team.refuses("POST /chatflows", with(body, json!({"name": "f"})), 400, words);
    }
    let flow =
        team.create("/chatflows", json!({"name": "f", "type": "ASSISTANT", "flowData": replying("a").to_string()}));
    team.refuses(&format!("PUT /chatflows/{flow}"), json!({"type": "HARNESS"}), 400, "never changes");
    assert_eq!(team.key("chatflows:view").get("/chatflows"), json!([]));
    assert_eq!(column(&team.get("/chatflows?type=ASSISTANT"), "flowData.steps.0.reply.text"), json!(["a"]));
    team.refused(
        &format!("POST /prediction/{}", team.create("/chatflows", json!({"name": "empty"}))),
        json!({"question": "q"}),
        409,
    );
}

#[test]
fn a_chat_remembers_its_own_answered_turns() {
    let fake = Fake::start(|request| match request.prompt() {
        "break" => Reply::error(400, "no"),
        prompt => Reply::chat(&prompt.to_uppercase()),
    });
    let (team, flow) = served(&fake);
    let (route, first) = (format!("POST /prediction/{flow}"), team.ask(&flow, "a"));
    let next = |question: &str| json!({"question": question, "chatId": first["chatId"], "uploads": [], "form": null, "other": 1});
    team.ask(&flow, "elsewhere");
    team.refuses(&route, next("break"), 502, "fake/m");
    let second = team.ok(&route, next("b"));
    assert_eq!(
        (last_messages(&fake), pick(&second, "text question sessionId")),
        (json!(["a", "A", "b"]), json!(["B", "b", first["chatId"]]))
    );
    let history = json!([{"role": "userMessage", "content": "x"}, {"type": "apiMessage", "message": "y", "role": null, "content": null}]);
    team.ok(&route, json!({"question": "c", "history": history, "overrideConfig": {"sessionId": "s"}}));
    assert_eq!(last_messages(&fake), json!(["x", "y", "c"]));
    team.ok(&route, json!({"question": "d", "overrideConfig": {"sessionId": "s"}}));
    assert_eq!(last_messages(&fake), json!(["c", "C", "d"]));
    let chat = format!("/chatmessage/{flow}?chatId={}", first["chatId"].as_str().unwrap());
    assert_eq!(column(&team.get(&format!("{chat}&order=desc")), "content"), json!(["B", "b", "break", "A", "a"]));
    let execution = team.get(&format!("/executions/{flow}/{}", second["executionId"].as_str().unwrap()));
    assert_eq!(pick(&execution, "steps.0.model steps.0.usage.inputTokens output"), json!(["fake/m", 10, "B"]));
    team.refuses(&route, json!({"question": "q", "uploads": [{"data": "x"}]}), 400, "text only");
    team.refuses(&route, json!({"question": "q".repeat(1_048_577)}), 413, "EVALGATE_MAX_CELL_BYTES");
    assert_eq!(team.ok(&format!("DELETE {chat}"), NOTHING)["affected"], 5);
    assert_eq!(items(&team.get(&format!("/executions/{flow}"))).len(), 3);
}

#[test]
fn tokens_arrive_before_the_model_has_finished_and_a_caller_may_leave() {
    let released = Arc::new(Notify::new());
    let held = released.clone();
    let fake = Fake::start(move |request| Reply::model(request, "one two").ending_when(&held));
    let (team, flow) = served(&fake);
    team.block_on(async {
        let request =
            team.request(&format!("POST /prediction/{flow}")).json(&json!({"question": "q", "streaming": true}));
        let (mut response, mut seen) = (request.send().await.unwrap(), String::new());
        while !seen.contains("\"two\"") {
            seen.push_str(std::str::from_utf8(&response.chunk().await.unwrap().unwrap()).unwrap());
        }
    });
    released.notify_one();
    let stored = team.read_until(&format!("/chatmessage/{flow}"), |messages| messages != &json!([]));
    assert_eq!(column(&stored, "role content"), json!([["userMessage", "q"], ["apiMessage", "one two"]]));
}

#[test]
fn an_applications_pieces_are_passed_on_as_they_come() {
    let (team, released) = (Team::new(), Arc::new(Notify::new()));
    let held = released.clone();
    let app =
        Fake::start(move |_| Reply::events([json!({"delta": "one "}), json!({"delta": "two"})]).ending_when(&held));
    let flow = team.flow(json!({"steps": [{"http": {"url": app.url, "answer": "$.delta"}}]}));
    let seen = team.block_on(async {
        let request =
            team.request(&format!("POST /prediction/{flow}")).json(&json!({"question": "q", "streaming": true}));
        let (mut response, mut seen) = (request.send().await.unwrap(), String::new());
        while let Some(chunk) = response.chunk().await.unwrap() {
            seen.push_str(std::str::from_utf8(&chunk).unwrap());
            if seen.contains("\"one \"") {
                released.notify_one();
            }
        }
        seen
    });
    assert!(seen.matches("one ").count() == 1 && seen.contains("\"two\""), "{seen}");
    let (status, refusal) = {
        let reply = team
            .call("POST /chatflows", json!({"name": "code", "flowData": {"steps": [{"function": {"run": "a.py:a"}}]}}));
        (reply.status, reply.text)
    };
    assert!(status == 400 && refusal.contains("never on a server"), "{refusal}");
}

#[test]
fn a_connection_fetches_one_token_and_its_secret_goes_to_no_other_issuer() {
    let (team, issuer) = (Team::new(), Fake::start(|_| Reply::json(json!({"access_token": "the-issued-token"}))));
    let app = Fake::start(|request| Reply::text(200, request.header("authorization").unwrap()));
    let client = |url: &str| json!({"tokenUrl": url, "clientId": "shop"});
    let fields = json!({"name": "app", "provider": "http", "baseUrl": app.url, "apiKey": "the-secret", "oauth": client(&issuer.url)});
    let change = format!("PUT /credentials/{}", team.create("/credentials", fields));
    let flow = team.flow(json!({"steps": [{"http": {"connection": "app", "url": "chat"}}]}));
    for _ in 0..3 {
        assert_eq!(team.ask(&flow, "q")["text"], "Bearer [redacted]");
    }
    assert_eq!(app.requests()[2].header("authorization"), Some("Bearer the-issued-token"));
    assert_eq!((issuer.calls(), issuer.requests()[0].header("authorization")), (1, Some("Basic c2hvcDp0aGUtc2VjcmV0")));
    for refused in [
        json!({"oauth": client(&app.url)}),
        json!({"oauth": null}),
        json!({"apiKey": ""}),
        json!({"oauth": client("shop"), "apiKey": "a"}),
    ] {
        assert_eq!(team.call(&change, refused).status, 400);
    }
    assert_eq!(team.ok(&change, json!({"retries": 1}))["oauth"]["clientId"], "shop");
}

#[test]
fn a_stream_has_the_events_that_flowises_clients_read() {
    let fake = Fake::start(|request| {
        if request.prompt() == "break" { Reply::error(400, "no") } else { Reply::model(request, request.prompt()) }
    });
    let (team, flow) = served(&fake);
    let stream = |flow: &str, question| {
        team.call(&format!("POST /prediction/{flow}"), json!({"question": question, "streaming": true}))
    };
    let answer = stream(&flow, "see data:x\nnow");
    let events = json!(answer.events());
    assert_eq!(column(&events, "event"), json!(["start", "token", "token", "metadata", "end"]));
    assert_eq!(pick(&events, "2.data 3.data.question 4.data"), json!(["data:x\nnow", "see data:x\nnow", "[DONE]"]));
    assert_eq!(answer.text.matches("data:").count(), 5);
    assert_eq!(column(&json!(stream(&flow, "break").events()), "event"), json!(["start", "error"]));
    let rewritten = team.flow(with(asking("fake/m"), json!({"postProcess": "{{ answer | upper }}"})));
    assert_eq!(pick(&json!(stream(&rewritten, "a b").events()), "1.data 2.event"), json!(["A B", "metadata"]));
}

#[test]
fn a_flow_answers_as_a_model_of_openais_does() {
    let fake = Fake::echo();
    let (team, flow) = served(&fake);
    let (route, parts) = ("POST /v1/chat/completions", json!([{"type": "text", "text": "a b"}]));
    let request = json!({"model": "bakery", "temperature": 2, "messages": [{"role": "developer", "content": "s"}, {"role": "user", "content": parts}]});
    let whole = team.key("").ok(route, request.clone());
    assert_eq!(
        pick(&whole, "object choices.0.message.content usage.total_tokens"),
        json!(["chat.completion", "a b", 15])
    );
    assert_eq!((last_messages(&fake), fake.requests()[0].json.get("temperature")), (json!(["s", "a b"]), None));
    team.create("/feedback", json!({"messageId": whole["id"], "rating": "THUMBS_UP"}));
    let streamed =
        with(request.clone(), json!({"model": flow, "stream": true, "stream_options": {"include_usage": true}}));
    let chunks = json!(team.call(route, streamed).events());
    assert_eq!(
        pick(
            &chunks,
            "1.choices.0.delta.content 2.choices.0.delta.content 3.choices.0.finish_reason 4.usage.total_tokens 5"
        ),
        json!(["a ", "b", "stop", 15, "[DONE]"])
    );
    for more in [json!({"n": 2}), json!({"tools": [{}]}), json!({"messages": []})] {
        let refused = team.call(route, with(request.clone(), more));
        assert_eq!(refused.json["error"]["message"], refused.refusal(400));
    }
}

#[test]
fn a_flow_can_be_tied_to_one_key_or_opened_at_a_limited_rate() {
    let (team, fake) = (
        Team::with_settings(&[("PUBLIC_REQUESTS_PER_MINUTE", "3")]),
        Fake::start(|_| Reply::error(400, "private cause")),
    );
    let (flow, key) = (team.flow(replying("a")), team.ok("POST /apikey", json!({"keyName": "shop"})));
    let (route, question) = (format!("POST /prediction/{flow}"), json!({"question": "q"}));
    team.ok(&format!("PUT /chatflows/{flow}"), json!({"apikeyid": key["id"]}));
    team.refused(&route, question.clone(), 403);
    team.with_key(key["apiKey"].as_str().unwrap()).ask(&flow, "q");
    team.ok(&format!("PUT /chatflows/{flow}"), json!({"isPublic": true, "apikeyid": ""}));
    let answer = team.anonymous().ask(&flow, "q");
    team.anonymous().create("/feedback", json!({"messageId": answer["chatMessageId"], "rating": "THUMBS_UP"}));
    team.outsider().ask(&flow, "q");
    team.with(&[("x-forwarded-for", "192.0.2.1")]).refused(&route, question.clone(), 429);
    team.ask(&flow, "q");
    team.advance(61);
    team.anonymous().ask(&flow, "q");
    team.connect("fake", &fake.url);
    team.ok(&format!("PUT /chatflows/{flow}"), json!({"flowData": asking("fake/m")}));
    assert!(!team.anonymous().refused(&route, question, 502).contains("private"));
}

#[test]
fn forms_and_webhooks_start_their_own_flows() {
    let team = Team::new();
    let form = team.flow(with(replying("{{ vars.count }} of {{ vars.loaf }}"), json!({"start": "form"})));
    let route = format!("POST /prediction/{form}");
    assert_eq!(
        pick(&team.ok(&route, json!({"form": {"loaf": "rye", "count": 2}})), "text question"),
        json!(["2 of rye", "loaf: rye\ncount: 2"])
    );
    team.refuses(&route, json!({"question": "q"}), 400, "Send `form`");
    team.refuses(&route, json!({"form": {"loaf": "rye"}}), 400, "vars.count");
    team.refuses(&format!("POST /webhook/{form}"), NOTHING, 400, "starts with a form");
    let hook = team.flow(with(
        replying("{{ vars.body.order }} {{ vars.query.shop }} {{ vars.headers['x-event'] }}"),
        json!({"start": "webhook"}),
    ));
    let request = team.request(&format!("POST /webhook/{hook}?shop=north&token=hidden")).json(&json!({"order": 7}));
    let answer = team.send(
        request.header("x-event", "paid").header("x-request-id", "hidden").header("x-hub-signature-256", "hidden"),
    );
    let recorded = team.get(&format!("/executions/{hook}?start=webhook")).to_string();
    assert!(
        answer.json["text"] == "7 north paid"
            && recorded.contains("paid")
            && !recorded.contains("hidden")
            && !recorded.contains("Bearer")
    );
    assert_eq!(team.get(&format!("/chatmessage/{hook}")), json!([]));
}

#[test]
fn an_answer_has_one_rating_by_which_messages_can_be_filtered() {
    let team = Team::new();
    let flow = team.flow(replying("Re {{ input }}"));
    let [a, b, _] = ["a", "b", "c"]
        .map(|question| json!({"messageId": team.ask(&flow, question)["chatMessageId"], "rating": "THUMBS_UP"}));
    team.create("/feedback", a.clone());
    team.refused("POST /feedback", a, 409);
    team.ok(
        &format!("PUT /feedback/{}", team.create("/feedback", b)),
        json!({"rating": "THUMBS_DOWN", "content": "Wrong"}),
    );
    let messages = |query: &str| team.get(&format!("/chatmessage/{flow}?{query}"));
    team.refused("POST /feedback", json!({"messageId": messages("")[0]["id"], "rating": "THUMBS_UP"}), 400);
    assert_eq!(
        column(&messages("feedbackType=THUMBS_DOWN&chatId="), "content feedback.content"),
        json!([["b", null], ["Re b", "Wrong"]])
    );
    assert_eq!(items(&messages("feedbackType[]=THUMBS_DOWN&feedbackType[]=THUMBS_UP")).len(), 4);
    let day = messages("")[5]["createdDate"].as_str().unwrap()[..10].to_owned();
    assert_eq!(
        (items(&messages(&format!("endDate={day}"))).len(), messages("endDate=2001-01-01T00:00:00Z")),
        (6, json!([]))
    );
    assert_eq!(column(&team.get(&format!("/feedback/{flow}")), "rating"), json!(["THUMBS_DOWN", "THUMBS_UP"]));
}
