//! What a chat remembers, for whom, and what is left once it is deleted.

use evalgate_testkit::{Fake, Reply};
use serde_json::{Value, json};

use crate::client::*;
use crate::team::Team;

fn say(client: &Client, flow: &str, chat: &str, question: &str) -> Value {
    let request = json!({"question": question, "chatId": chat, "overrideConfig": {"sessionId": "session"}});
    client.ok(&format!("POST /prediction/{flow}"), request)
}

fn history(team: &Team, flow: &str, answer: &Value) -> Value {
    let execution = team.get(&format!("/executions/{flow}/{}", answer["executionId"].as_str().unwrap()));
    execution["asked"]["history"].as_array().into_iter().flatten().map(|turn| turn["content"].clone()).collect()
}

#[test]
fn a_turn_is_stored_once_and_a_deleted_chat_is_in_no_other_history() {
    let team = Team::new();
    let flow = team.flow(replying("Re: {{ input }}"));
    say(&team, &flow, "private", "My secret");
    say(&team, &flow, "other", "Rye?");
    let last = say(&team, &flow, "other", "Spelt?");
    assert_eq!(history(&team, &flow, &last), json!(["My secret", "Re: My secret", "Rye?", "Re: Rye?"]));
    let recordings =
        team.block_on(team.store.read().every::<evalgate_store::Recording>(evalgate_store::DEFAULT_WORKSPACE));
    assert!(recordings.unwrap().iter().all(|recording| recording.asked.history.is_empty()));

    // Release 0.1.0 copied the history into each recording.
    let copied = say(&team, &flow, "other", "Oats?");
    let old = json!({"id": "", "input": "Oats?", "history": [
        {"role": "user", "content": "My secret"}, {"role": "assistant", "content": "Re: My secret"},
        {"role": "user", "content": "Rye?"}, {"role": "assistant", "content": "Re: Rye?"},
    ]});
    let recording = copied["executionId"].as_str().unwrap();
    team.sql(&format!("UPDATE recordings SET remembered = NULL, asked = '{old}' WHERE id = '{recording}'"));

    assert_eq!(team.ok(&format!("DELETE /chatmessage/{flow}?chatId=private"), NOTHING)["affected"], 2);
    assert_eq!(
        [history(&team, &flow, &last), history(&team, &flow, &copied)],
        [(); 2].map(|()| json!(["Rye?", "Re: Rye?"]))
    );
    assert!(!team.get(&format!("/executions/{flow}")).to_string().contains("secret"));
}

#[test]
fn the_sessions_of_keys_and_of_the_public_are_apart() {
    let team = Team::new();
    let flow = team.flow(replying("a"));
    team.ok(&format!("PUT /chatflows/{flow}"), json!({"isPublic": true}));
    let callers = [(*team).clone(), team.anonymous()];
    for (round, (caller, question)) in callers.iter().zip(["keyed", "public"]).cycle().take(4).enumerate() {
        let expected = if round < 2 { json!([]) } else { json!([question, "a"]) };
        assert_eq!(history(&team, &flow, &say(caller, &flow, "chat", question)), expected);
    }
    let messages = team.get(&format!("/chatmessage/{flow}?limit=3"))["data"].take();
    assert_eq!(
        column(&messages, "chatType isPublic"),
        json!([["EXTERNAL", false], ["EXTERNAL", false], ["EXTERNAL", true]])
    );
}

#[test]
fn a_list_longer_than_one_piece_is_whole_and_in_order() {
    let team = Team::new();
    let flow = team.flow(replying("{{ input }}"));
    let long = "x".repeat(900_000);
    let questions: Vec<String> = (0..4).map(|number| format!("{number}{long}")).collect();
    questions.iter().for_each(|question| drop(team.ask(&flow, question)));
    let starts = |list: &Value| items(list).iter().map(|it| &it["content"].as_str().unwrap()[..1]).collect::<String>();
    assert_eq!(starts(&team.get(&format!("/chatmessage/{flow}"))), "00112233");
    let page = team.get(&format!("/chatmessage/{flow}?order=DESC&page=1&limit=7"));
    assert_eq!((starts(&page["data"]), &page["total"]), ("3322110".to_owned(), &json!(8)));
    assert_eq!(team.ok(&format!("DELETE /chatmessage/{flow}"), NOTHING)["affected"], 8);
    assert_eq!(
        [team.get(&format!("/chatmessage/{flow}")), team.get(&format!("/executions/{flow}"))],
        [json!([]), json!([])]
    );
}

#[test]
fn a_server_that_stops_tells_the_callers_that_it_cuts_short_and_books_their_calls() {
    let (mut team, fake) = (Team::with_settings(&[("GRACE_SECONDS", "1")]), Fake::start(|_| Reply::hang()));
    team.connect("fake", &fake.url);
    let flow = team.flow(asking("fake/m"));
    let (client, route) = ((*team).clone(), format!("POST /prediction/{flow}"));
    let stream = std::thread::spawn(move || client.call(&route, json!({"question": "q", "streaming": true})).events());
    wait_until(|| fake.calls() == 1);
    team.restart(&[]);
    let last = stream.join().unwrap().pop().unwrap();
    assert_eq!(last["event"], "error");
    mentions(&last["data"], "Evalgate is stopping");
    assert_eq!(column(&team.get("/usage")["rows"], "calls unpricedCalls"), json!([[1, 1]]));
    mentions(&team.get(&format!("/chatmessage/{flow}"))[0]["failure"], "Evalgate is stopping");
}

#[test]
fn the_team_cannot_change_a_customers_rating() {
    let team = Team::new();
    let (flow, editor) = (team.flow(replying("a")), team.person("editor"));
    let rate = |client: &Client| {
        client
            .ok("POST /feedback", json!({"messageId": team.ask(&flow, "q")["chatMessageId"], "rating": "THUMBS_DOWN"}))
    };
    let (customers, own) = (rate(&team), rate(&editor));
    let up = json!({"rating": "THUMBS_UP"});
    editor.refuses(&format!("PUT /feedback/{}", id(&customers)), up.clone(), 409, "A customer gave this rating");
    editor.ok(&format!("PUT /feedback/{}", id(&own)), up);
    let ratings = team.get(&format!("/feedback/{flow}"));
    assert_eq!(
        column(&ratings, "rating ratedBy"),
        json!([["THUMBS_UP", "editor@bakery.example"], ["THUMBS_DOWN", null]])
    );
}
