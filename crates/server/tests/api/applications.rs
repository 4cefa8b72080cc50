//! The gate of an application that runs elsewhere, with the test in the place of the command line.

use serde_json::{Value, json};

use crate::client::*;
use crate::team::Team;

pub struct Application<'a> {
    pub team: &'a Client,
    pub id: String,
}

impl<'a> Application<'a> {
    pub fn gated(team: &'a Client, gate: Value) -> Self {
        let id = team.create("/chatflows", json!({"name": "orders", "type": "APPLICATION"}));
        team.set_gate(&id, with(json!({"enabled": true}), gate));
        Self { team, id }
    }

    /// Returns the path of the attempt.
    pub fn begin(&self, revision: &str) -> String {
        let attempts = format!("/applications/{}/attempts", self.id);
        let open = self.team.ok(&format!("POST {attempts}"), json!({"revision": revision}));
        format!("{attempts}/{}", open["runId"].as_str().unwrap())
    }

    pub fn submit(&self, attempt: &str, outputs: &[&str]) -> Answer {
        let answer = |(position, output): (usize, &&str)| {
            // The scores and the marks of a run are not the sender's to give.
            let scores = json!([{"name": "exact", "evaluator": 0, "result": "Pass"}]);
            let execution =
                json!({"output": output, "answerKind": "answered", "latencyMs": 1, "steps": [], "scores": scores});
            json!({"position": position, "repeat": 0, "execution": execution.to_string()})
        };
        self.team.call(
            &format!("POST {attempt}/answers"),
            json!({"answers": Value::from_iter(outputs.iter().enumerate().map(answer))}),
        )
    }

    pub fn grade(&self, attempt: &str) -> Value {
        self.team.evaluated(self.team.ok(&format!("POST {attempt}/grade"), NOTHING)["runId"].as_str().unwrap())
    }

    pub fn check(&self, revision: &str, outputs: &[&str]) -> Value {
        let attempt = self.begin(revision);
        assert_eq!(self.submit(&attempt, outputs).status, 200);
        self.grade(&attempt)
    }

    pub fn publish(&self, revision: &str) -> Answer {
        self.team.call(&format!("POST /applications/{}/publish", self.id), json!({"revision": revision}))
    }

    pub fn live(&self) -> Value {
        self.team.get(&format!("/chatflows/{}", self.id))["liveSha"].take()
    }
}

fn exact_gate(team: &Team, more: Value) -> Value {
    let dataset = team.dataset(&[("a", "A"), ("b", "B")]);
    with(
        json!({"datasetId": dataset, "count": "cases", "evaluatorIds": [team.evaluator(json!({"type": "exact"}))]}),
        more,
    )
}

#[test]
fn only_what_the_server_graded_opens_the_gate() {
    let team = Team::new();
    let app = Application::gated(&team, exact_gate(&team, json!({})));
    assert!(app.publish("v1").refusal(409).contains("no finished check"));
    assert_eq!(app.check("v1", &["A", "wrong"])["verdict"], "failed");
    assert_eq!(app.check("v1", &["A"])["verdict"], "undecided");
    assert!(app.publish("v1").refusal(409).contains("50% and undecided"));

    let attempt = app.begin("v1");
    assert_eq!(team.get(&format!("{attempt}/cases"))["cases"][0]["case"].as_object().unwrap().len(), 2);
    team.refuses(&format!("GET {attempt}/answers"), NOTHING, 409, "Seal it first");
    assert_eq!([app.submit(&attempt, &["A", "B"]).status, app.submit(&attempt, &["later", "later"]).status], [200; 2]);
    app.submit(&attempt, &["A", "B", "C"]).refusal(400);
    team.ok(&format!("POST {attempt}/seal"), NOTHING);
    assert!(app.submit(&attempt, &["A"]).refusal(409).contains("sealed"));
    let run = app.grade(&attempt);
    assert_eq!(pick(&app.grade(&attempt), "id verdict revision"), json!([run["id"], "passed", "v1"]));
    assert_eq!([app.publish("v2").status, app.publish("v1").status, app.publish("v1").status], [409, 200, 200]);
    assert_eq!(
        column(&team.get(&format!("/flow-versions/{}", app.id))["versions"], "sha runId"),
        json!([["v1", run["id"]]])
    );
    assert!(team.audited().contains(&"flow.live".to_owned()));
    for action in ["run-again", "resume", "regrade"] {
        team.refuses(&format!("POST /evaluations/{action}/{}", id(&run)), NOTHING, 409, "check --revision");
    }
    team.refused(&format!("DELETE /evaluations/{}", id(&run)), NOTHING, 409);
}

#[test]
fn an_abandoned_attempt_blocks_and_is_stopped_at_last() {
    let mut team = Team::new();
    let gate = exact_gate(&team, json!({}));
    let app = Application::gated(&team, gate);
    app.check("v1", &["A", "B"]);
    let (attempt, id) = (app.begin("v1"), app.id.clone());
    app.submit(&attempt, &["A", "B"]);
    team.restart(&[]);
    let app = Application { team: &team, id };
    let revisions = format!("/applications/{}/revisions", app.id);
    assert_eq!(column(&team.get(&revisions), "revision attempt.state"), json!([["v1", "running"]]));
    app.publish("v1").refusal(409);
    team.advance(4 * 3600);
    team.read_until(&revisions, |list| list[0]["attempt"]["state"] == "stopped");
    assert!(app.submit(&attempt, &["A"]).refusal(409).contains("has ended"));
    assert_eq!(app.grade(&attempt)["status"], "cancelled");
    app.publish("v1").refusal(409);
}

#[test]
fn a_revision_is_held_to_the_run_by_which_live_passed() {
    let team = Team::new();
    let gate = exact_gate(&team, json!({"threshold": 30, "noRegression": "any"}));
    let app = Application::gated(&team, gate.clone());
    app.check("v1", &["A", "no"]);
    assert_eq!([app.publish("v1").status, app.publish("v1").status], [200; 2]);
    // A later run of Live on the same cases does not lower the bar.
    assert_eq!(app.check("v1", &["no", "B"])["verdict"], "failed");
    mentions(&app.check("v2", &["no", "B"])["variants"][0]["reasons"], "1 case regressed");
    assert_eq!(app.check("v2", &["A", "no"])["verdict"], "passed");

    team.create("/datasets/rows", json!({"datasetId": gate["datasetId"], "input": "c", "output": "C"}));
    assert_eq!(app.check("v2", &["A", "B", "no"])["verdict"], "undecided");
    assert!(app.publish("v2").refusal(409).contains("run `evalgate check --revision v1`"));
    assert_eq!(app.check("v3", &["A", "B", "C"])["verdict"], "passed");
    app.check("v1", &["A", "no", "C"]);
    assert_eq!(app.check("v2", &["A", "B", "no"])["verdict"], "failed");
    assert_eq!(app.check("v2", &["A", "no", "C"])["verdict"], "passed");
    assert_eq!(app.publish("v2").status, 200);
    assert!(app.publish("v3").refusal(409).contains("Live has changed"));
}

#[test]
fn only_the_scores_of_programs_are_taken_from_the_command_line() {
    let team = Team::new();
    let program =
        json!({"name": "tone", "type": "command", "run": ["touch", team.folder.path().join("ran")], "required": true});
    team.refuses("POST /evaluators", program.clone(), 400, "never on a server");
    let mut gate = exact_gate(&team, json!({}));
    gate["evaluatorIds"]
        .as_array_mut()
        .unwrap()
        .push(team.evaluator(with(program, json!({"programHash": "a1"}))).into());
    let app = Application::gated(&team, gate);
    mentions(&app.check("v1", &["A", "B"])["results"][0]["scores"][1], "A server runs no program");

    let attempt = app.begin("v1");
    app.submit(&attempt, &["A", "wrong"]);
    let passes = json!([{"evaluator": 0, "result": "Pass"}, {"evaluator": 1, "result": "Pass", "score": 0.5}]);
    let repeats = [0, 1].map(|position| json!({"position": position, "repeat": 0, "scores": passes}));
    let scores = json!({"repeats": repeats});
    team.refused(&format!("POST {attempt}/scores"), scores.clone(), 409);
    team.ok(&format!("POST {attempt}/seal"), NOTHING);
    assert_eq!(column(&team.get(&format!("{attempt}/answers"))["cases"], "case.expected"), json!(["A", "B"]));
    team.ok(&format!("POST {attempt}/scores"), scores);
    let run = app.grade(&attempt);
    assert_eq!(
        column(&run["results"], "scores.0.result scores.1.result scores.1.required"),
        json!([["Pass", "Pass", true], ["Fail", "Pass", true]])
    );
    mentions(&run["notes"], "The command line ran this evaluator");
    assert!(!team.folder.path().join("ran").exists());
}

#[test]
fn an_application_has_no_steps_and_no_way_around_its_gate() {
    let team = Team::new();
    let gate = exact_gate(&team, json!({}));
    let (app, owner) = (Application::gated(&team, gate.clone()), team.owner());
    let (flow, overriding) = (&app.id, json!({"revision": "fix/1", "override": {"reason": "An outage."}}));
    team.refused(&format!("POST /applications/{flow}/publish"), overriding.clone(), 403);
    assert_eq!(
        owner.ok(&format!("POST /applications/{flow}/publish"), overriding)["version"]["override"]["reason"],
        "An outage."
    );
    app.check("v2", &["A", "B"]);
    app.publish("v2");
    team.ok(&format!("POST /flow-drafts/{flow}/rollback"), json!({"sha": "fix/1"}));
    assert_eq!(app.live(), "fix/1");
    for (route, body) in [
        (format!("PUT /flow-drafts/{flow}"), json!({"flowData": replying("a")})),
        (format!("PUT /chatflows/{flow}"), json!({"flowData": replying("a")})),
        (format!("PUT /flow-drafts/{flow}/settings"), json!({"publishInstantly": true})),
        (format!("POST /flow-versions/{flow}/v2/restore"), NOTHING),
        (format!("POST /flow-versions/{flow}/v2/promote"), NOTHING),
        (format!("POST /prediction/{flow}"), json!({"question": "q"})),
        (format!("POST /flow-suites/{flow}/runs"), NOTHING),
        ("POST /evaluations".to_owned(), json!({"datasetId": gate["datasetId"], "chatflowId": [flow]})),
        (format!("POST /applications/{flow}/attempts"), json!({"revision": "live"})),
        (format!("POST /applications/{flow}/attempts"), json!({"revision": ""})),
    ] {
        team.refused(&route, body, 400);
    }
    team.set_gate(flow, json!({"enabled": false}));
    assert!(app.publish("v3").refusal(409).contains("no gate"));
}
