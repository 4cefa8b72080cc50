//! Turning ratings into tests: pairing, the dry run, the limits and the cursor.

use std::collections::BTreeSet;

use evalgate_store::{ChatMessage, DEFAULT_WORKSPACE, Feedback, Timestamp, new_id};
use serde_json::{Value, json};

use crate::client::*;
use crate::team::Team;

const ROUTE: &str = "POST /datasets/rows/from-ratings";

/// Messages and ratings are written straight to the store, where their times and sessions can be chosen.
struct Rated {
    team: Team,
    flow: String,
    dataset: String,
    messages: Vec<ChatMessage>,
    /// The start of a millisecond, a minute ago.
    base: i64,
}

impl Rated {
    fn new() -> Self {
        let team = Team::new();
        let base = Timestamp::now().plus_seconds(-60).0 / 1000 * 1000;
        Self { flow: team.flow(replying("a")), dataset: team.dataset(&[]), team, messages: Vec::new(), base }
    }

    fn say(&mut self, role: &str, content: &str, [session, memory]: [Option<&str>; 2]) -> String {
        self.messages.push(ChatMessage {
            id: new_id(),
            created: Timestamp(self.base).plus_seconds(-200 * 86_400),
            workspace_id: DEFAULT_WORKSPACE.into(),
            flow_id: self.flow.clone(),
            number: self.messages.len() as i64,
            role: role.into(),
            chat_type: "EXTERNAL".into(),
            chat_id: "chat".into(),
            session_id: session.map(Into::into),
            memory_type: memory.map(Into::into),
            recording_id: None,
            content: content.into(),
        });
        self.messages.last().unwrap().id.clone()
    }

    /// Stores the messages, and rates each of `answers` so many microseconds after `base`.
    fn rate(&mut self, rating: &str, answers: Vec<(String, i64)>) {
        let rate = |(message_id, offset)| Feedback {
            id: new_id(),
            created: Timestamp(self.base + offset),
            workspace_id: DEFAULT_WORKSPACE.into(),
            flow_id: self.flow.clone(),
            message_id,
            chat_id: "chat".into(),
            rating: rating.into(),
            content: Some("A remark".into()),
        };
        self.team.block_on(async {
            let tx = self.team.store.begin().await.unwrap();
            tx.insert_all(&self.messages).await.unwrap();
            tx.insert_all(&answers.into_iter().map(rate).collect::<Vec<_>>()).await.unwrap();
            tx.commit().await.unwrap();
        });
    }

    /// Turns `q0`/`a0`, `q1`/`a1`…, rated up at these offsets.
    fn with_turns(offsets: impl IntoIterator<Item = i64>) -> Self {
        let mut rated = Self::new();
        let turn = |(number, offset)| {
            rated.say("userMessage", &format!("q{number}"), [None; 2]);
            (rated.say("apiMessage", &format!("a{number}"), [None; 2]), offset)
        };
        let answers = offsets.into_iter().enumerate().map(turn).collect();
        rated.rate("THUMBS_UP", answers);
        rated
    }

    fn request(&self, more: Value) -> Value {
        with(json!({"datasetId": self.dataset, "flowId": self.flow, "rating": "THUMBS_UP", "days": 30}), more)
    }

    fn scan(&self, more: Value) -> Value {
        self.team.ok(ROUTE, self.request(with(more, json!({"dryRun": true}))))
    }

    fn write(&self, scan: &Value) -> Value {
        self.team.ok(ROUTE, self.request(json!({"feedbackIds": scan["feedbackIds"]})))
    }

    fn inputs(&self) -> Value {
        column(&self.team.rows(&self.dataset), "input")
    }
}

#[test]
fn the_question_is_the_message_just_before_in_the_same_session_and_memory() {
    let mut rated = Rated::new();
    for (content, place) in [
        ("plain", [None, None]),
        ("one", [Some("1"), None]),
        ("one, kept", [Some("1"), Some("m")]),
        ("two", [Some("2"), None]),
    ] {
        rated.say("userMessage", content, place);
    }
    let places = [
        [None, None],
        [Some("1"), None],
        [Some("1"), Some("m")],
        [Some("1"), None],
        [None, Some("m")],
        [Some("3"), None],
    ];
    let answers = places.map(|place| rated.say("apiMessage", "a", place));
    rated.rate("THUMBS_UP", answers.iter().cloned().zip((0..6).rev()).collect());
    let scan = rated.scan(json!({}));
    assert_eq!(
        (column(&scan["preview"], "input"), &scan["skipped"]),
        (json!(["plain", "one", "one, kept"]), &json!(0))
    );
    let request = |answer: &String| json!({"datasetId": rated.dataset, "messageId": answer});
    for answer in &answers[3..] {
        rated.team.refuses("POST /datasets/rows/from-message", request(answer), 400, "no question");
    }
    assert_eq!(rated.team.ok("POST /datasets/rows/from-message", request(&answers[1]))["input"], "one");
    assert_eq!(pick(&rated.scan(json!({})), "count skipped"), json!([2, 1]));
}

#[test]
fn a_dry_run_writes_nothing_and_a_write_takes_exactly_its_ratings() {
    let rated = Rated::with_turns([1, 2, 3, 4, 5, 6, -31 * 86_400_000_000]);
    let scan = rated.scan(json!({}));
    assert_eq!(pick(&scan, "dryRun count skipped truncated cursor"), json!([true, 6, 0, false, null]));
    assert_eq!(
        (column(&scan["preview"], "output"), rated.inputs()),
        (json!(["a5", "a4", "a3", "a2", "a1"]), json!([]))
    );
    let late = rated.team.ask(&rated.flow, "late");
    rated.team.create("/feedback", json!({"messageId": late["chatMessageId"], "rating": "THUMBS_UP"}));
    let cursor = json!({"createdDate": "2001-01-01 00:00:00", "id": new_id()});
    let written = rated.team.ok(ROUTE, rated.request(json!({"feedbackIds": scan["feedbackIds"], "cursor": cursor})));
    assert_eq!(
        (pick(&written, "dryRun count"), rated.inputs()),
        (json!([false, 6]), json!(["q5", "q4", "q3", "q2", "q1", "q0"]))
    );
    assert_eq!(pick(&rated.scan(json!({"days": 32})), "count skipped"), json!([2, 6]));
}

#[test]
fn requests_outside_the_rules_are_refused() {
    let rated = Rated::with_turns([1, 2]);
    let ids = rated.scan(json!({}))["feedbackIds"].take();
    let cursor = |time: &str, id: &str| json!({"feedbackIds": ids, "cursor": {"createdDate": time, "id": id}});
    let times =
        ["1", "2026-01-01T00:00:00", "2026-02-29 00:00:00", "2026-04-31 00:00:00", "2026-01-01 00:00:00.1234567"];
    let more_times = ["2026-01-01 00:00:00.", "2026-1-1 00:00:00", "2026-01-01 00:00:60", "2026-01-01 00:00:00Z"];
    let ranges =
        [json!({"days": 0}), json!({"days": 91}), json!({"limit": 0}), json!({"limit": 501}), json!({"rating": "MEH"})];
    let bad = (times.iter().chain(&more_times).map(|time| cursor(time, &new_id())))
        .chain([
            cursor("2026-01-01 00:00:00", "7"),
            json!({}),
            json!({"feedbackIds": []}),
            json!({"feedbackIds": ids, "limit": 1}),
        ])
        .chain(ranges.map(|range| with(range, json!({"dryRun": true}))));
    bad.for_each(|more| drop(rated.team.refused(ROUTE, rated.request(more), 400)));
    let (outsider, scan) = (rated.team.outsider(), json!({"dryRun": true}));
    for foreign in [json!({"flowId": outsider.flow(replying("a"))}), json!({"datasetId": outsider.dataset(&[])})] {
        rated.team.refused(ROUTE, rated.request(with(foreign, scan.clone())), 404);
    }
    for lacking in ["datasets:create", "datasets:update chatflows:view"] {
        rated.team.key(lacking).refused(ROUTE, rated.request(scan.clone()), 403);
    }
    assert_eq!(rated.inputs(), json!([]));
    assert_eq!(rated.team.ok(ROUTE, rated.request(cursor("2024-02-29 23:59:59.5", &new_id())))["count"], 2);
}

#[test]
fn a_thumbs_down_leaves_the_expected_answer_to_be_written() {
    let mut rated = Rated::new();
    rated.say("userMessage", "Rye?", [None; 2]);
    let answer = rated.say("apiMessage", "No idea.", [None; 2]);
    rated.rate("THUMBS_DOWN", vec![(answer.clone(), 0)]);
    let ids = rated.scan(json!({"rating": "THUMBS_DOWN"}))["feedbackIds"].take();
    assert_eq!(
        rated.write(&json!({"feedbackIds": ids}))["count"],
        0,
        "they are no longer the ratings that were previewed"
    );
    rated.team.ok(ROUTE, rated.request(json!({"rating": "THUMBS_DOWN", "feedbackIds": ids})));
    let row = &rated.team.rows(&rated.dataset)[0];
    assert_eq!(pick(row, "input output needsExpectedAnswer sourceType"), json!(["Rye?", "", true, "chat_rating"]));
    assert_eq!(
        pick(
            row,
            "sourceRejectedAnswer sourceFeedbackText sourceFeedbackId sourceRating sourceMessageId sourceFlowId sourceDate"
        ),
        json!(["No idea.", "A remark", ids[0], "THUMBS_DOWN", answer, rated.flow, Timestamp(rated.base)])
    );
    for (output, is_needed) in [(" ", true), ("Every morning.", false)] {
        let saved = rated.team.ok(&format!("PUT /datasets/rows/{}", id(row)), json!({"output": output}));
        assert_eq!(pick(&saved, "needsExpectedAnswer sourceRejectedAnswer"), json!([is_needed, "No idea."]));
    }
}

#[test]
fn the_cursor_reads_each_rating_once_through_equal_times_and_deletions() {
    for deletes in [false, true] {
        let rated = Rated::with_turns([500, 500, 500, 500, 500, 501, 499, 1, 0]);
        let (mut cursor, mut seen) = (NOTHING, Vec::new());
        for is_last in [false, false, false, false, true] {
            let scan = rated.scan(json!({"limit": 2, "cursor": cursor}));
            seen.extend(
                items(&column(&scan["preview"], "input")).iter().map(|input| input.as_str().unwrap().to_owned()),
            );
            cursor = scan["cursor"].clone();
            assert_eq!((scan["truncated"] == true, cursor.is_null()), (!is_last, is_last));
            if deletes && !is_last {
                assert_eq!(cursor["id"], scan["feedbackIds"][1]);
                rated.team.sql(&format!("DELETE FROM feedback WHERE id = '{}'", id(&cursor)));
            }
        }
        assert_eq!((seen.len(), BTreeSet::from_iter(&seen).len()), (9, 9));
        assert_eq!([&seen[0], &seen[6], &seen[7], &seen[8]], ["q5", "q6", "q7", "q8"]);
    }
}

#[test]
fn a_scan_reads_a_thousand_ratings_and_says_so_only_if_more_are_left() {
    for (count, is_more) in [(1000, false), (1001, true)] {
        let rated = Rated::with_turns(0..count);
        let first = rated.scan(json!({}));
        assert_eq!(pick(&first, "count truncated"), json!([500, true]));
        rated.write(&first);
        let second = rated.scan(json!({}));
        assert_eq!(pick(&second, "count skipped truncated"), json!([500, 500, is_more]));
        rated.write(&second);
        let third = rated.scan(json!({}));
        assert_eq!(pick(&third, "count skipped truncated"), json!([0, 1000, is_more]));
        if is_more {
            assert_eq!(
                pick(&rated.scan(json!({"cursor": third["cursor"]})), "preview.0.input truncated"),
                json!(["q0", false])
            );
        }
    }
}

#[test]
fn saves_at_the_same_time_store_each_row_once() {
    let rated = Rated::with_turns(0..40);
    let scan = rated.scan(json!({}));
    let written: Vec<Value> = std::thread::scope(|scope| {
        let by_hand = json!({"datasetId": rated.dataset, "messageId": rated.messages[1].id});
        scope.spawn(|| rated.team.ok("POST /datasets/rows/from-message", by_hand));
        [(); 4].map(|()| scope.spawn(|| rated.write(&scan))).map(|save| save.join().unwrap()).into()
    });
    assert!(written.iter().all(|it| it["count"].as_u64().unwrap() + it["skipped"].as_u64().unwrap() == 40));
    let inputs = rated.inputs();
    assert_eq!(
        (items(&inputs).len(), items(&inputs).iter().map(Value::as_str).collect::<BTreeSet<_>>().len()),
        (40, 40)
    );
}
