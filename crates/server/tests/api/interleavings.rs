//! Random histories and races against the gate.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use evalgate_testkit::{Fake, Reply};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::applications::Application;
use crate::client::*;
use crate::team::Team;

/// What a version is made of. The word `bad` fails the test set.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Content {
    word: &'static str,
    is_post_processed: bool,
}

/// Everything else that a pass belongs to. Each has two values.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
struct Conditions {
    row: bool,
    evaluator: bool,
    judge: bool,
    connection: bool,
    threshold: bool,
}

/// The rule, as small as it can be written.
#[derive(Debug)]
struct Model {
    is_on: bool,
    conditions: Conditions,
    live: Content,
    draft: Option<Content>,
    was_live: BTreeSet<Content>,
    latest_attempt: Option<(Content, Conditions)>,
}

impl Content {
    fn flow_data(self) -> Value {
        let steps = json!([{"generate": {"model": "model/m"}}, {"reply": {"text": self.word}}]);
        json!({"steps": steps, "postProcess": self.is_post_processed.then_some("{{ answer }}!")})
    }

    fn of(flow_data: &Value) -> Option<Self> {
        let word =
            ["good", "good too", "bad"].into_iter().find(|word| flow_data["steps"][1]["reply"]["text"] == *word)?;
        Some(Self { word, is_post_processed: flow_data["postProcess"].is_string() })
    }
}

impl Model {
    fn allows(&self, content: Content) -> bool {
        !self.is_on || (content.word != "bad" && self.latest_attempt == Some((content, self.conditions)))
    }

    fn release(&mut self, content: Content) {
        self.live = content;
        self.was_live.insert(content);
        self.draft.take_if(|draft| *draft == content);
    }

    fn stage(&mut self, content: Content) {
        self.draft = (content != self.live).then_some(content);
    }
}

struct Game {
    team: Team,
    owner: Client,
    models: [Fake; 2],
    _judge: Fake,
    routes: [String; 4],
    gate: Value,
    seen: BTreeMap<&'static str, u32>,
}

impl Game {
    fn new() -> Self {
        let (team, models) = (Team::new(), [Fake::echo(), Fake::echo()]);
        let judge = Fake::start(|_| Reply::chat(r#"{"reason": "fine", "score": 1}"#));
        let (dataset, contains) = (team.dataset(&[("q", "good")]), team.evaluator(json!({"type": "contains"})));
        team.connect("judge", &judge.url);
        let routes = [
            format!("PUT /datasets/rows/{}", id(&team.rows(&dataset)[0])),
            format!("PUT /evaluators/{contains}"),
            format!("PUT /workspaces/{}", id(&team.get("/workspaces")[0])),
            format!("PUT /credentials/{}", team.connect("model", &models[0].url)),
        ];
        let evaluators = [contains, team.evaluator(json!({"type": "judge", "rubric": "Is polite."}))];
        let gate = json!({"enabled": true, "datasetId": dataset, "evaluatorIds": evaluators});
        let game = Self { owner: team.owner(), team, models, _judge: judge, routes, gate, seen: BTreeMap::new() };
        (0..4).for_each(|part| game.set(part, false));
        game
    }

    fn set(&self, part: usize, value: bool) {
        let bodies = [
            json!({"input": format!("q {value}")}),
            json!({"ignoreCase": value}),
            json!({"defaultJudge": format!("judge/{value}")}),
            json!({"baseUrl": self.models[usize::from(value)].url}),
        ];
        self.owner.ok(&self.routes[part], bodies[part].clone());
    }

    /// Makes one random move on the server and in the model, and says what it was.
    fn play(&mut self, flow: &str, model: &mut Model, random: &mut StdRng) -> &'static str {
        let (team, drafts) = (&self.team, format!("/flow-drafts/{flow}"));
        let any = Content {
            word: ["good", "good too", "bad"][random.random_range(0..3)],
            is_post_processed: random.random_bool(0.3),
        };
        let earlier = *model.was_live.iter().nth(random.random_range(0..model.was_live.len())).unwrap();
        let sha_of = |content| {
            let shas = column(&team.get(&format!("/flow-versions/{flow}"))["versions"], "sha");
            let is_it = |sha: &&str| {
                Content::of(&team.get(&format!("/flow-versions/{flow}/{sha}"))["flowData"]) == Some(content)
            };
            items(&shas).iter().filter_map(Value::as_str).find(is_it).unwrap().to_owned()
        };
        let attempt =
            |model: &mut Model, by: &Client, route: String, body: Value, content: Content, is_allowed: bool| {
                let answer = by.call(&route, body);
                assert_eq!(answer.status, if is_allowed { 200 } else { 409 }, "{route}: {}\n{model:?}", answer.text);
                if is_allowed {
                    model.release(content);
                }
                is_allowed
            };
        let publish = json!({"overwriteLiveChanges": true});
        match (random.random_range(0..22), model.draft.filter(|draft| *draft != model.live)) {
            (part @ 0..4, _) => {
                let Conditions { row, evaluator, judge, connection, .. } = &mut model.conditions;
                let value = [row, evaluator, judge, connection].into_iter().nth(part).unwrap();
                *value = !*value;
                self.set(part, *value);
                "edit"
            }
            (4, _) => {
                (model.conditions.threshold, model.is_on) = (random.random_bool(0.3), random.random_bool(0.8));
                team.set_gate(
                    flow,
                    json!({"threshold": if model.conditions.threshold { 90 } else { 100 }, "enabled": model.is_on}),
                );
                "settings"
            }
            (5, _) => {
                team.ok(&format!("POST /flow-versions/{flow}/{}/restore", sha_of(earlier)), NOTHING);
                model.stage(earlier);
                "restore"
            }
            (6, _) => {
                team.ok(&format!("POST {drafts}/rollback"), json!({"sha": sha_of(earlier)}));
                model.live = earlier;
                "rollback"
            }
            (roll @ (7 | 8), draft) => {
                let content = draft.filter(|_| roll == 7).unwrap_or(any);
                let (body, is_allowed) = (json!({"flowData": content.flow_data()}), model.allows(content));
                if content == model.live {
                    team.ok(&format!("PUT /chatflows/{flow}"), body);
                    return "update to the same";
                }
                if attempt(model, team, format!("PUT /chatflows/{flow}"), body, content, is_allowed) {
                    "update"
                } else {
                    "update refused"
                }
            }
            (9, Some(draft)) => {
                attempt(
                    model,
                    &self.owner,
                    format!("POST {drafts}/publish"),
                    with(publish, json!({"override": {"reason": "r"}})),
                    draft,
                    true,
                );
                "override"
            }
            (10..15, Some(draft)) => {
                assert_eq!(
                    team.check(flow, json!({"suite": true}))["verdict"]["result"] == "passed",
                    draft.word != "bad"
                );
                model.latest_attempt = model.is_on.then_some((draft, model.conditions)).or(model.latest_attempt);
                "check"
            }
            (15..20, Some(draft)) => {
                let (is_allowed, was_on) = (model.allows(draft), model.is_on);
                match attempt(model, team, format!("POST {drafts}/publish"), publish, draft, is_allowed) {
                    true if was_on => "publish on a pass",
                    true => "publish with no gate",
                    false if model.latest_attempt.is_some_and(|(tested, _)| tested == draft && draft.word != "bad") => {
                        "publish out of date"
                    }
                    false => "publish refused",
                }
            }
            _ => {
                team.save(flow, any.flow_data());
                model.stage(any);
                "save"
            }
        }
    }
}

/// `EVALGATE_TEST_HISTORIES` plays more. Each history has a seed of its own.
#[test]
fn live_is_only_ever_what_the_rule_allows() {
    let histories: u64 = std::env::var("EVALGATE_TEST_HISTORIES").map_or(100, |count| count.parse().unwrap());
    let (mut game, mut conditions) = (Game::new(), Conditions::default());
    for seed in 0..histories {
        let (mut random, live) = (StdRng::seed_from_u64(seed), Content { word: "bad", is_post_processed: false });
        let flow = game.team.flow(live.flow_data());
        game.team.set_gate(&flow, game.gate.clone());
        conditions.threshold = false;
        let mut model =
            Model { is_on: true, conditions, live, draft: None, was_live: [live].into(), latest_attempt: None };
        for _ in 0..12 {
            let played = game.play(&flow, &mut model, &mut random);
            *game.seen.entry(played).or_default() += 1;
            let served = game.team.get(&format!("/chatflows/{flow}"));
            assert_eq!(
                (Content::of(&served["flowData"]), served["hasDraft"] == true),
                (Some(model.live), model.draft.is_some()),
                "seed {seed}, {played}"
            );
        }
        conditions = model.conditions;
        game.team.ok(&format!("DELETE /chatflows/{flow}"), NOTHING);
    }
    println!("{:?}", game.seen);
    assert_eq!(game.seen.len(), 14, "some move was never played: {:?}", game.seen);
}

/// The rows and the draft change in step: version `n` of either passes only with version `n` of the other. The audit
/// log cannot order rows against releases, so a trigger notes the row as it is in the transaction of each release.
#[test]
fn publish_racing_edits_releases_nothing_untested() {
    let team = Team::new();
    let (flow, dataset) = (team.flow(replying("start")), team.dataset(&[("q", "0")]));
    let row = format!("PUT /datasets/rows/{}", id(&team.rows(&dataset)[0]));
    team.set_gate(
        &flow,
        json!({"enabled": true, "datasetId": dataset, "evaluatorIds": [team.evaluator(json!({"type": "exact"}))]}),
    );
    // Each version keeps the row as it was at that instant.
    team.trigger(
        "AFTER INSERT ON versions",
        "true",
        "UPDATE versions SET author = (SELECT body FROM dataset_rows) WHERE id = NEW.id",
    );
    let (is_over, drafts, history) =
        (AtomicBool::new(false), format!("/flow-drafts/{flow}"), format!("/flow-versions/{flow}"));
    let mut releases = NOTHING;
    std::thread::scope(|scope| {
        for seed in 0..6 {
            let (team, flow, row, drafts, is_over) = (&team, &flow, &row, &drafts, &is_over);
            scope.spawn(move || {
                let (mut random, started) = (StdRng::seed_from_u64(seed), Instant::now());
                while !is_over.load(Ordering::SeqCst) {
                    let word = random.random_range(0..2).to_string();
                    let answer = match seed {
                        0 => team.call(&format!("PUT {drafts}"), json!({"flowData": replying(&word)})),
                        1 => team.call(row, json!({"output": word})),
                        2 => team.call(&format!("POST {drafts}/check"), json!({"suite": true})),
                        3 => team.call(&format!("PUT /chatflows/{flow}"), json!({"flowData": replying(&word)})),
                        _ => team.call(&format!("POST {drafts}/publish"), json!({"overwriteLiveChanges": true})),
                    };
                    assert!([200, 202, 409].contains(&answer.status), "{}", answer.text);
                    // Edits slow down as time passes, so that some check outruns them on the slowest machine too.
                    let longest = match seed {
                        0 | 1 => 150 + started.elapsed().as_millis() as u64 / 10,
                        2 => 150,
                        _ => 20,
                    };
                    std::thread::sleep(Duration::from_millis(random.random_range(0..longest)));
                }
            });
        }
        let _stop = Stop(&is_over);
        releases = team.read_until(&history, |history| history["total"].as_u64() > Some(10))["versions"].take();
    });
    for version in items(&releases).split_last().unwrap().1 {
        let word =
            pick(&team.get(&format!("{history}/{}", version["sha"].as_str().unwrap())), "flowData.steps.0.reply.text");
        let evidence = pick(
            &team.get(version["runPath"].as_str().unwrap()),
            "verdict.result draftHash cases.0.draft.text cases.0.expected",
        );
        let row: Value = serde_json::from_str(version["author"].as_str().unwrap()).unwrap();
        assert_eq!((evidence, &row["expected"]), (json!(["passed", version["sha"], word, word]), &word));
    }
}

/// Ends the racers even if the test fails.
struct Stop<'a>(&'a AtomicBool);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::SeqCst);
    }
}

/// What one side makes of one case.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Luck {
    Pass,
    Fail,
    Outage,
}

/// `noRegression: any`, as small as it can be written: no case could have passed on Live and failed on the draft, and
/// at least one has a verdict on both.
fn nothing_can_have_regressed(cases: &[[Luck; 2]]) -> bool {
    cases.iter().all(|[live, draft]| *live == Luck::Fail || *draft == Luck::Pass)
        && cases.iter().any(|sides| !sides.contains(&Luck::Outage))
}

#[test]
fn outages_on_either_side_never_open_a_gate_that_is_held_to_live() {
    let histories: u64 = std::env::var("EVALGATE_TEST_HISTORIES").map_or(100, |count| count.parse().unwrap());
    // The fake reads each case's luck from here. Live's model is named `0`, and every draft's starts with `1`.
    let luck = Arc::new(std::sync::Mutex::new(Vec::<[Luck; 2]>::new()));
    let script = luck.clone();
    let model = Fake::start(move |request| {
        let case: usize = request.prompt().parse().unwrap();
        match script.lock().unwrap()[case][usize::from(request.model() != "0")] {
            Luck::Pass => Reply::chat("good"),
            Luck::Fail => Reply::chat("bad"),
            Luck::Outage => Reply::error(503, "down"),
        }
    });
    let team = Team::new();
    team.connect("model", &model.url);
    let gate = json!({
        "enabled": true, "threshold": 0, "noRegression": "any",
        "datasetId": team.dataset(&[("0", "good"), ("1", "good"), ("2", "good")]),
        "evaluatorIds": [team.evaluator(json!({"type": "exact"}))],
    });
    let mut seen = BTreeSet::new();
    for seed in 0..histories {
        let mut random = StdRng::seed_from_u64(seed);
        let flow = team.flow(asking("model/0"));
        team.set_gate(&flow, gate.clone());
        team.save(&flow, asking("model/1"));
        // Each check may meet other outages, and the latest decides.
        let mut cases = Vec::new();
        for _ in 0..random.random_range(1..3) {
            let mut draw = || [Luck::Pass, Luck::Pass, Luck::Fail, Luck::Outage][random.random_range(0..4)];
            cases = (0..3).map(|_| [draw(), draw()]).collect();
            luck.lock().unwrap().clone_from(&cases);
            team.check(&flow, json!({"suite": true}));
        }
        let is_allowed = nothing_can_have_regressed(&cases);
        let published = team.call(&format!("POST /flow-drafts/{flow}/publish"), NOTHING);
        assert_eq!(published.status, if is_allowed { 200 } else { 409 }, "seed {seed}: {cases:?}");
        seen.extend(
            (0..2).filter(|side| cases.iter().any(|it| it[*side] == Luck::Outage)).map(|side| (side, is_allowed)),
        );
    }
    assert_eq!(seen.len(), 4, "an outage on each side must both block and not block: {seen:?}");
}

/// An attempt of a revision, as the rule sees it.
struct Tried {
    revision: &'static str,
    path: String,
    /// The expected output when it began.
    expected: &'static str,
    /// The first answer that was submitted.
    answer: Option<&'static str>,
    is_open: bool,
    has_passed: bool,
}

/// Attempts overlap, end out of order, are abandoned and are sent twice, while the one case is edited.
#[test]
fn a_revision_goes_live_only_on_its_own_latest_attempt() {
    let histories: u64 = std::env::var("EVALGATE_TEST_HISTORIES").map_or(100, |count| count.parse().unwrap());
    let team = Team::new();
    let (dataset, words) = (team.dataset(&[("q", "yes")]), ["yes", "no"]);
    let row = format!("PUT /datasets/rows/{}", id(&team.rows(&dataset)[0]));
    let gate = json!({"datasetId": dataset, "evaluatorIds": [team.evaluator(json!({"type": "exact"}))]});
    let (mut expected, mut seen) = ("yes", BTreeSet::new());
    for seed in 0..histories / 4 {
        let (app, mut random) = (Application::gated(&team, gate.clone()), StdRng::seed_from_u64(seed));
        let (mut attempts, mut live) = (Vec::<Tried>::new(), None);
        for _ in 0..24 {
            let revision = ["a", "b"][random.random_range(0..2)];
            let recent = attempts.len().saturating_sub(random.random_range(1..3));
            let other = words[usize::from(expected == "yes")];
            match (random.random_range(0..16), attempts.get_mut(recent)) {
                (0, _) => {
                    expected = other;
                    team.ok(&row, json!({"output": expected}));
                }
                (1, Some(attempt)) => {
                    team.ok(&format!("DELETE {}", attempt.path), NOTHING);
                    attempt.is_open = false;
                }
                (roll @ 2..10, Some(attempt)) => {
                    let answer = if random.random_bool(0.8) { attempt.expected } else { "wrong" };
                    // Both senders race, as a request and its retry can.
                    let statuses = std::thread::scope(|scope| {
                        [(); 2]
                            .map(|()| scope.spawn(|| app.submit(&attempt.path, &[answer]).status))
                            .map(|it| it.join().unwrap())
                    });
                    assert_eq!(statuses, [if attempt.is_open { 200 } else { 409 }; 2], "seed {seed}");
                    attempt.answer = attempt.answer.or(attempt.is_open.then_some(answer));
                    if roll > 3 {
                        std::thread::scope(|scope| [(); 2].map(|()| drop(scope.spawn(|| app.grade(&attempt.path)))));
                        attempt.has_passed |= attempt.is_open && attempt.answer == Some(attempt.expected);
                        attempt.is_open = false;
                    }
                }
                (13.., Some(_)) | (_, None) => {
                    let path = app.begin(revision);
                    attempts.push(Tried { revision, path, expected, answer: None, is_open: true, has_passed: false });
                }
                _ => {}
            }
            let mut own = attempts.iter().rev().filter(|it| it.revision == revision);
            let latest = own.next();
            let is_allowed = latest.is_some_and(|it| it.has_passed && it.expected == expected);
            assert_eq!(app.publish(revision).status, if is_allowed { 200 } else { 409 }, "seed {seed}");
            live = is_allowed.then_some(revision).or(live);
            assert_eq!(app.live(), json!(live), "seed {seed}");
            seen.extend(latest.map(|it| match it.has_passed {
                true if is_allowed => "passed",
                true => "out of date",
                false if it.is_open && own.any(|earlier| earlier.has_passed) => "abandoned after a pass",
                false => "not passed",
            }));
        }
        team.ok(&format!("DELETE /chatflows/{}", app.id), NOTHING);
    }
    assert_eq!(seen.len(), 4, "{seen:?}");
}
