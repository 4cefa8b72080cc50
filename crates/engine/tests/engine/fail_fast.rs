//! Random runs under random gates, each done in full and failing fast.

use evalgate_core::gate::{Count, Gate, NoRegression, Verdict};
use evalgate_core::hash;
use evalgate_core::reducer::Reducer;
use evalgate_core::report::{Status, Summary};
use evalgate_core::run::Settings;
use evalgate_engine::Grader;
use evalgate_engine::comparison::Results;
use evalgate_engine::run::{Plan, Slice};
use evalgate_engine::totals::{self, Ending};
use evalgate_store::{DEFAULT_WORKSPACE, NewRun, Purpose, Run, Store};
use evalgate_testkit::{Fake, Reply};
use tokio_util::sync::CancellationToken;

use crate::*;

const TRIALS: u64 = 60;

/// A number below `bound` that depends only on `seed`.
fn draw(seed: &str, bound: u64) -> u64 {
    hash::short(seed) % bound
}

/// A model is named `FAILING-SEED`, and fails that many answers in a hundred. Its nth reply to a question is the same
/// in every run, whatever the order of the questions.
fn provider() -> Fake {
    let asked = std::sync::Mutex::new(std::collections::HashMap::<String, u32>::new());
    Fake::start(move |request| {
        let (run, question) = (request.uri.clone(), format!("{} {}", request.model(), request.prompt()));
        let repeat = *asked.lock().unwrap().entry(run + &question).and_modify(|count| *count += 1).or_default();
        let failing: u64 = request.model().split('-').next().unwrap().parse().unwrap();
        match draw(&format!("{question} {repeat}"), 100) {
            99 => Reply::error(400, "No."),
            luck if luck < failing => Reply::chat(["a", "b", "a", "a", "c"][luck as usize % 5]),
            _ => Reply::chat("ab"),
        }
    })
}

struct Trial<'a> {
    store: &'a Store,
    fake: &'a Fake,
    seed: u64,
}

impl Trial<'_> {
    fn choose<T: Copy>(&self, what: &str, choices: &[T]) -> T {
        choices[draw(&format!("{what} {}", self.seed), choices.len() as u64) as usize]
    }

    fn settings(&self) -> Settings {
        let variants = self.choose("variants", &[1, 2, 2, 3]);
        let (cases, no_regression) =
            (self.choose("cases", &[6, 12, 20]), [NoRegression::Any, NoRegression::Significant]);
        let model =
            |variant| format!("{}-{variant}{}", self.choose(&format!("v{variant}"), &[0, 5, 20, 60]), self.seed);
        Settings {
            variants: (0..variants).map(model).collect(),
            first_is_baseline: variants == 2 && self.choose("beside", &[true, true, false]),
            gate: Gate {
                threshold: self.choose("mark", &[0.0, 40.0, 70.0, 90.0, 100.0]),
                count: self.choose("count", &[Count::Cases, Count::Scores]),
                no_regression: self.choose("rule", &[None, Some(0), Some(1)]).map(|rule: usize| no_regression[rule]),
            },
            reducer: Reducer {
                repeats: self.choose("repeats", &[1, 1, 3]),
                case_threshold: self.choose("share", &[0.6, 1.0]),
            },
            cases,
            scores: 2 * cases,
            ..Settings::default()
        }
    }

    async fn run(&self, name: &str, settings: &Settings, baseline: Option<&Results>) -> (Run, Summary) {
        let (store, series) = (self.store, &self.seed.to_string());
        let tx = store.begin().await.unwrap();
        let new = NewRun { workspace_id: DEFAULT_WORKSPACE, name, purpose: Purpose::Suite, series, settings };
        let mut run = tx.create_run(new).await.unwrap();
        let case = |id: u64| Case { id: id.to_string(), input: format!("q{id}"), ..Case::default() };
        tx.add_run_cases(&run, 0, &(0..settings.cases).map(case).collect::<Vec<_>>()).await.unwrap();
        tx.commit().await.unwrap();
        let required = self.choose("required", &[true, false, false, false]);
        let evaluators = format!("[{{type: contains, value: a, required: {required}}}, {{type: contains, value: b}}]");
        let evaluators = Node::from_yaml(&evaluators).unwrap().read().unwrap();
        let variant = |model: &String| runnable(&format!("steps: [{{generate: {{model: fake/{model}}}}}]"));
        let plan = Arc::new(Plan {
            variants: settings.variants.iter().map(variant).collect(),
            grader: Grader { evaluators, judge: None, judge_samples: 1, folders: None },
            models: models(&spec(Provider::Openai, &format!("{}/{name}", self.fake.url)), None, Network::default()),
            timeout: TIMEOUT,
            concurrency: self.choose("concurrency", &[1, 4]),
            max_cost_usd: None,
            budget: None,
        });
        let (cancel, positions) = (&CancellationToken::new(), 0..settings.cases);
        let slice = Slice { store, run: &run, plan, positions, retry_errors: false, cancel, on_saved: &|_, _| {} };
        let ending = Ending { status: Status::Interrupted, reasons: slice.execute(baseline).await.unwrap() };
        let summary = totals::conclude(store, &mut run, ending, baseline).await.unwrap();
        (run, summary)
    }
}

#[tokio::test]
async fn failing_fast_gives_the_verdict_of_the_full_run() {
    let (fake, folder) = (provider(), tempfile::tempdir().unwrap());
    let store = Store::open(folder.path()).await.unwrap();
    let (mut stopped, mut verdicts) = (0, std::collections::BTreeSet::new());
    for seed in 0..TRIALS {
        let trial = Trial { store: &store, fake: &fake, seed };
        let settings = trial.settings();
        // Other models give the run some cases to ask first, and a baseline.
        let (earlier, _) = trial
            .run(
                "earlier",
                &Settings { variants: vec![format!("20-e{seed}")], first_is_baseline: false, ..settings.clone() },
                None,
            )
            .await;
        let baseline = Some(Results::of_run(&store, earlier).await.unwrap()).filter(|_| !settings.first_is_baseline);
        let hasty = Settings { fail_fast: Some(vec![seed.to_string()]), ..settings.clone() };
        let (_, fast) = trial.run("fast", &hasty, baseline.as_ref()).await;
        let (_, full) = trial.run("full", &settings, baseline.as_ref()).await;
        assert_eq!((fast.verdict, full.status), (full.verdict, Status::Completed), "seed {seed}: {settings:?}");
        for (fast_variant, full_variant) in fast.variants.iter().zip(&full.variants) {
            assert!([full_variant.verdict, Verdict::Undecided].contains(&fast_variant.verdict), "seed {seed}");
            assert_eq!(fast_variant.interval, full_variant.interval.filter(|_| !fast.stopped_early), "seed {seed}");
        }
        stopped += u64::from(fast.stopped_early);
        verdicts.insert(full.verdict);
    }
    println!("{stopped} of {TRIALS} stopped early");
    assert!(stopped >= TRIALS / 4 && verdicts.len() == 3, "{stopped} {verdicts:?}");
}
