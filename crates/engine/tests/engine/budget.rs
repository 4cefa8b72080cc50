//! A budget that is kept outside the run.

use std::sync::Mutex;

use evalgate_core::report::{Status, Summary};
use evalgate_core::run::Settings;
use evalgate_engine::Grader;
use evalgate_engine::run::{Budget, Plan, Slice, Spend, Spender};
use evalgate_engine::totals::{self, Ending};
use evalgate_store::{DEFAULT_WORKSPACE, NewRun, Purpose, Run, Store};
use evalgate_testkit::{Fake, Reply};
use futures::FutureExt;
use futures::future::BoxFuture;
use tokio_util::sync::CancellationToken;

use crate::*;

/// Allows so many of the flow's calls.
struct Allowance(usize, Mutex<Vec<Spend>>);

impl Budget for Allowance {
    fn refusal(&self) -> BoxFuture<'_, Option<String>> {
        let used = self.1.lock().unwrap().iter().filter(|spend| spend.by == Spender::Flow).count();
        async move { (used >= self.0).then(|| "The budget is used up.".to_owned()) }.boxed()
    }

    fn record(&self, spent: Vec<Spend>) -> BoxFuture<'_, ()> {
        async { self.1.lock().unwrap().extend(spent) }.boxed()
    }
}

async fn execute(store: &Store, run: &mut Run, fake: &Fake, allowed: usize) -> (Summary, Vec<Spend>) {
    let budget = Arc::new(Allowance(allowed, Mutex::default()));
    let evaluators = Node::from_yaml("[{type: judge, rubric: Kind., model: fake/judge}]").unwrap().read().unwrap();
    let plan = Arc::new(Plan {
        variants: vec![runnable("steps: [{generate: {model: fake/m}}]")],
        grader: Grader { evaluators, judge: None, judge_samples: 1, folders: None },
        models: models(&spec(Provider::Openai, &fake.url), None, Network::default()),
        timeout: TIMEOUT,
        concurrency: 1,
        max_cost_usd: None,
        budget: Some(budget.clone()),
    });
    let cancel = &CancellationToken::new();
    let slice = Slice { store, run, plan, positions: 0..5, retry_errors: false, cancel, on_saved: &|_, _| {} };
    let ending = Ending { status: Status::Interrupted, reasons: slice.execute(None).await.unwrap() };
    let summary = totals::conclude(store, run, ending, None).await.unwrap();
    (summary, budget.1.lock().unwrap().clone())
}

#[tokio::test]
async fn running_out_stops_the_run_resumably_and_counts_against_no_model() {
    let fake =
        Fake::start(|it| Reply::chat(if it.model() == "m" { "Hello" } else { r#"{"reason": "r", "score": 1}"# }));
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path()).await.unwrap();
    let settings = &Settings { variants: vec!["a".into()], cases: 5, scores: 5, ..Settings::default() };
    let tx = store.begin().await.unwrap();
    let new = NewRun { workspace_id: DEFAULT_WORKSPACE, name: "a", purpose: Purpose::Suite, series: "a", settings };
    let mut run = tx.create_run(new).await.unwrap();
    let cases: Vec<Case> =
        (0..5).map(|id| Case { id: id.to_string(), input: "Hi".into(), ..Case::default() }).collect();
    tx.add_run_cases(&run, 0, &cases).await.unwrap();
    tx.commit().await.unwrap();

    let (stopped, spent) = execute(&store, &mut run, &fake, 2).await;
    assert_eq!((stopped.status, stopped.stop_reason.as_deref()), (Status::Interrupted, Some("The budget is used up.")));
    let counts = stopped.variants[0].cases;
    assert_eq!((counts.passed, counts.errored, counts.pending()), (2, 0, 3));
    let spent: Vec<_> = spent.iter().map(|it| (it.by, it.model.as_str(), it.usage.total_tokens())).collect();
    assert_eq!(spent, [(Spender::Flow, "fake/m", Some(15)), (Spender::Judge, "fake/judge", Some(15))].repeat(2));

    let (finished, _) = execute(&store, &mut run, &fake, 3).await;
    assert_eq!((finished.status, finished.variants[0].cases.passed, fake.calls()), (Status::Completed, 5, 10));
}
