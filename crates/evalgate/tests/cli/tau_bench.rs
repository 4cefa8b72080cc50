//! The 200 airline episodes of GPT-4o that tau-bench (Sierra Research, MIT licence) publishes with their rewards.

use std::collections::BTreeSet;

use evalgate_testkit::{Fake, Reply};
use serde_json::{Value, json};

use crate::agents::*;
use crate::project::*;

const WRITING_TOOLS: [&str; 6] = [
    "book_reservation",
    "cancel_reservation",
    "send_certificate",
    "update_reservation_baggages",
    "update_reservation_flights",
    "update_reservation_passengers",
];

fn episodes() -> Vec<Value> {
    serde_json::from_slice(&std::fs::read(std::env::var("EVALGATE_TEST_TAU_BENCH").unwrap()).unwrap()).unwrap()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn json_lines(lines: impl Iterator<Item = Value>) -> String {
    lines.map(|line| format!("{line}\n")).collect()
}

fn call_of(message: &Value) -> Option<(&str, Value)> {
    let function = &list(&message["tool_calls"]).first()?["function"];
    Some((function["name"].as_str()?, serde_json::from_str(function["arguments"].as_str()?).unwrap()))
}

#[test]
#[ignore = "needs EVALGATE_TEST_TAU_BENCH, the path of gpt-4o-airline.json"]
fn score_agrees_with_every_published_reward() {
    let mut episodes = episodes();
    episodes.sort_by_key(|it| (it["task_id"].as_u64(), it["trial"].as_u64()));
    let case = |episode: &Value| {
        let task = &episode["info"]["task"];
        let calls: Value =
            list(&task["actions"]).iter().map(|it| json!({"name": it["name"], "arguments": it["kwargs"]})).collect();
        let writes = json!({"type": "toolCalls", "match": "anyOrder", "skipFailed": true, "tools": WRITING_TOOLS, "value": calls});
        let says = list(&task["outputs"]).iter().map(|output| {
            let digits: Vec<String> = output.as_str().unwrap().chars().map(String::from).collect();
            json!({"type": "regex", "scope": "any", "value": digits.join(",?")})
        });
        json!({"id": episode["task_id"], "input": task["instruction"], "evaluators": Value::from_iter([writes].into_iter().chain(says))})
    };
    let answer = |episode: &Value| {
        let mut messages = episode["traj"].clone();
        for result in messages.as_array_mut().unwrap().iter_mut().filter(|it| it["role"] == "tool") {
            result["isError"] = result["content"].as_str().unwrap().starts_with("Error").into();
        }
        let ended_by = if episode["info"]["reward_info"].is_null() { "maxSteps" } else { "user" };
        json!({"caseId": episode["task_id"], "repeat": episode["trial"], "messages": messages, "endedBy": ended_by})
    };
    let project = Project::new(&["dataset: cases.jsonl", "repeats: 4"]);
    project.write("cases.jsonl", &json_lines(episodes.iter().step_by(4).map(case)));
    project.write("answers.jsonl", &json_lines(episodes.iter().map(answer)));
    let ran = project.evalgate("score suite.yaml answers.jsonl --json").exits(1);
    let rewards = episodes.iter().map(|it| if it["reward"].as_f64() == Some(1.0) { "Pass" } else { "Fail" });
    assert_eq!((episodes.len(), column(&ran.json(), "result")), (200, rewards.map(Value::from).collect()));
    let at_least_one = list(&ran.json()["variants"][0]["reliability"]["passAny"]).to_vec();
    assert_eq!(
        Vec::from_iter(at_least_one.iter().map(|it| format!("{:.3}", it.as_f64().unwrap()))),
        ["0.420", "0.567", "0.660", "0.720"]
    );
    let nothing = &project.evalgate("challenge suite.yaml --json").exits(0).json()["decoys"][0];
    assert_eq!((&nothing["name"], &nothing["passed"], &nothing["total"]), (&json!("nothing"), &json!(19), &json!(50)));
    ran.says("pass^1 0.420, pass^2 0.273, pass^3 0.220, pass^4 0.200");
}

#[test]
#[ignore = "needs EVALGATE_TEST_TAU_BENCH, the path of gpt-4o-airline.json"]
fn the_episodes_are_replayed_call_for_call_over_each_protocol() {
    let episodes = episodes();
    let mut recorded = Vec::new();
    let case = |(number, episode): (usize, &Value)| {
        let pairs = || list(&episode["traj"]).windows(2);
        let turns: Value =
            pairs().filter(|it| it[0]["role"] == "user").map(|it| json!({"input": it[0]["content"]})).collect();
        let mock = |pair: &[Value]| {
            call_of(&pair[0])
                .map(|(name, arguments)| json!({"name": name, "arguments": arguments, "result": pair[1]["content"]}))
        };
        let mocks: Vec<Value> = pairs().filter_map(mock).collect();
        recorded.extend(mocks.clone());
        json!({"id": number, "episode": number, "turns": turns, "toolMocks": mocks})
    };
    let cases = json_lines(episodes.iter().enumerate().map(case));
    let names = BTreeSet::from_iter(recorded.iter().map(|call| format!("{{name: {}}}", call["name"])));
    let flow = agent_flow(&Vec::from_iter(names).join(", "))
        .replace("tools:", "system: '{{ episode }}', maxSteps: 40, tools:");
    assert_eq!(recorded.len(), 1164);
    for provider in PROVIDERS {
        let episodes = episodes.clone();
        let model = Fake::start(move |request| {
            let messages = list(&episodes[request.system().parse::<usize>().unwrap()]["traj"]);
            let results = messages.iter().filter(|it| it["role"] == "tool").map(|it| it["content"].as_str().unwrap());
            if !request.results().into_iter().zip(results).all(|(sent, recorded)| sent == recorded) {
                return Reply::error(400, "a result is not the recorded one");
            }
            match messages.iter().filter(|it| it["role"] == "assistant").nth(request.replies()) {
                Some(next) => {
                    Reply::agent(request, next["content"].as_str().unwrap_or_default(), call_of(next).as_slice())
                }
                // Some recordings end on a tool's result.
                None => Reply::agent(request, "That is all.", &[]),
            }
        });
        let project = Project::new(&[&connection_to(provider, &model), &flow, "dataset: cases.jsonl", ALWAYS]);
        let made = column(&project.write("cases.jsonl", &cases).report("", 0), "toolCalls");
        let made = made
            .iter()
            .flat_map(list)
            .map(|it| json!({"name": it["name"], "arguments": it["arguments"], "result": it["result"]}));
        assert!(Vec::from_iter(made) == recorded, "{provider}");
    }
}
