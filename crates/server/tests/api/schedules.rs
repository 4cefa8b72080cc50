//! Scheduled suites, their webhooks, and flows that start by themselves.

use evalgate_testkit::{Fake, Reply};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};

use crate::client::*;
use crate::team::Team;

const DAY: i64 = 86_400;

/// Daily, at a time that is half a day away.
fn daily() -> String {
    format!("0 {} * * *", (chrono::Timelike::hour(&chrono::Utc::now()) + 12) % 24)
}

fn scheduled(team: &Team, threshold: u8, more: Value) -> (String, Value) {
    let flow = team.flow(replying("a"));
    let evaluator = team.evaluator(json!({"type": "exact"}));
    team.set_gate(
        &flow,
        json!({"datasetId": team.dataset(&[("q", "a"); 8]), "evaluatorIds": [evaluator], "threshold": threshold}),
    );
    let schedule = team.ok(&format!("POST /flow-schedules/{flow}"), with(json!({"cron": daily()}), more));
    (flow, schedule)
}

/// Moves to the next day, and waits for the end of its run.
fn next_run(team: &Team, flow: &str, days: i64) -> Value {
    let path = format!("/flow-schedules/{flow}");
    let last = team.get(&path)[0]["lastRunId"].take();
    team.advance(days * DAY);
    team.read_until(&path, |now| now[0]["lastRunId"] != last)[0]["lastRunId"].take()
}

#[test]
fn a_due_time_fires_once_also_across_restarts() {
    let mut team = Team::new();
    let (flow, _) = scheduled(&team, 100, json!({}));
    next_run(&team, &flow, 1);
    team.restart(&[]);
    team.stop();
    team.advance(3 * DAY);
    team.restart(&[]);
    team.read_until(&format!("/flow-suites/{flow}/runs"), |runs| {
        runs[0]["version"] == 2 && runs[0]["status"] == "completed"
    });
    team.restart(&[]);
    next_run(&team, &flow, 1);
    assert_eq!(
        column(&team.get(&format!("/flow-suites/{flow}/runs")), "version author"),
        json!([[3, "schedule"], [2, "schedule"], [1, "schedule"]])
    );
}

#[test]
fn a_signed_webhook_tells_of_a_run_that_fails_or_is_worse() {
    for (threshold, event) in [(100, "run.failed"), (0, "run.worse")] {
        let receiver = Fake::start(|request| Reply::text(if request.number == 0 { 400 } else { 200 }, ""));
        let mut team = Team::new();
        let (flow, schedule) =
            scheduled(&team, threshold, json!({"webhookUrl": format!("{}/secret-path", receiver.url)}));
        next_run(&team, &flow, 1);
        team.ok(&format!("PUT /chatflows/{flow}"), json!({"flowData": replying("b")}));
        let run = next_run(&team, &flow, 1);
        let listed =
            team.read_until(&format!("/flow-schedules/{flow}"), |now| now[0]["lastError"].is_string()).to_string();
        assert!(
            listed.contains("it answered 400") && !listed.contains("secret-path") && !listed.contains("webhookSecret")
        );
        team.restart(&[]);
        team.advance(61);
        wait_until(|| receiver.calls() == 2);
        let [first, second] = <[_; 2]>::try_from(receiver.requests()).unwrap();
        assert_eq!(
            (&first.text, pick(&second.json, "event runId cases.failed againstLast.verdict")),
            (&second.text, json!([event, run, 8, "worse"]))
        );
        let mac = Hmac::<sha2::Sha256>::new_from_slice(schedule["webhookSecret"].as_str().unwrap().as_bytes()).unwrap();
        let signature = hex::encode(mac.chain_update(&second.text).finalize().into_bytes());
        assert_eq!(second.header("x-evalgate-signature").unwrap(), format!("sha256={signature}"));
    }
}

#[test]
fn a_schedule_runs_the_draft_when_there_is_one() {
    let team = Team::new();
    let (flow, schedule) = scheduled(&team, 100, json!({"target": "draft"}));
    team.advance(DAY);
    mentions(&team.read_until(&format!("/flow-schedules/{flow}"), |now| now[0]["lastError"].is_string()), "no draft");
    team.save(&flow, replying("b"));
    assert_eq!(team.evaluated(next_run(&team, &flow, 1).as_str().unwrap())["results"][0]["output"], "b");
    let route = format!("PUT /flow-schedules/{flow}/{}", id(&schedule));
    for bad in [
        json!({"cron": "often"}),
        json!({"cron": "0 0 31 2 *"}),
        json!({"timezone": "Mars"}),
        json!({"target": "start"}),
    ] {
        team.refused(&route, bad, 400);
    }
    let next = team.ok(&route, json!({"cron": "0 9 * * *", "timezone": "asia/tokyo"}))["nextDate"].take();
    assert!(next.as_str().unwrap().ends_with("T00:00:00.000Z"));
    assert_eq!(team.ok(&route, json!({"enabled": false}))["nextDate"], NOTHING);
}

#[test]
fn a_schedule_start_runs_live_for_real_until_live_no_longer_asks_for_it() {
    let (team, service) = (Team::new(), Fake::start(|_| Reply::text(200, "done")));
    let steps = json!([{"http": {"url": service.url, "method": "POST", "body": "{{ input }}"}}]);
    let flow = team.flow(json!({"start": "schedule", "schedule": {"cron": daily(), "input": "tick"}, "steps": steps}));
    team.advance(DAY);
    let runs = team.read_until(&format!("/executions/{flow}"), |runs| !runs[0].is_null());
    assert_eq!((column(&runs, "start output"), &*service.requests()[0].text), (json!([["schedule", "done"]]), "tick"));
    team.ok(&format!("PUT /chatflows/{flow}"), json!({"flowData": replying("a")}));
    assert_eq!((team.get(&format!("/flow-schedules/{flow}")), service.calls()), (json!([]), 1));
}

#[test]
fn a_scheduled_flow_that_fails_says_so_on_its_schedule() {
    let (team, service) = (Team::new(), Fake::start(|_| Reply::text(500, "down")));
    let steps = json!([{"http": {"url": service.url}}]);
    let flow = team.flow(json!({"start": "schedule", "schedule": {"cron": daily(), "input": "tick"}, "steps": steps}));
    team.advance(DAY);
    let schedules = team.read_until(&format!("/flow-schedules/{flow}"), |all| !all[0]["lastError"].is_null());
    mentions(&schedules[0]["lastError"], "could not answer");
}
