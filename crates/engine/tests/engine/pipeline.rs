//! Pipelines, and the embeddings that executions share.

use std::sync::atomic::{AtomicBool, Ordering};

use evalgate_core::knowledge::{Knowledge, Source, Vectors};
use evalgate_engine::pipeline;
use evalgate_models::Guard;
use evalgate_testkit::{Fake, Reply, Request, pdf};

use crate::*;

const PIPELINE: &str = "steps: [{load: {urls: ['URL/hours?token=abcdef123456', URL/menu.pdf]}}, \
    {split: {size: 30, overlap: 5}}, {embed: {model: fake/e}}, {index: {knowledge: shop}}]";
const SEARCH: &str =
    "{knowledge: shop, steps: [{retrieve: {top: 1, embeddings: fake/e}}, {reply: {text: '{{ passages[0].text }}'}}]}";

fn site(request: &Request) -> Reply {
    match request.uri.split('?').next().unwrap() {
        "/hours" => Reply::text(200, "<title>Hours</title><p>We open at eight.<p>We close at six at night.")
            .header("content-type", "text/html; charset=utf-8"),
        "/menu.pdf" => Reply::text(200, pdf("Menu", &["Rye bread"])),
        "/embeddings" => {
            Reply::embeddings(request, |text| vec![f32::from(text.contains("Rye") || text == "loaf"), 0.1])
        }
        _ => Reply::error(404, "gone"),
    }
}

#[tokio::test]
async fn a_pipeline_gives_a_snapshot_that_is_searched_without_embedding_it_again() {
    let fake = Fake::start(site);
    let models = Arc::new(models(&spec(Provider::Openai, &fake.url), None, Network::default()));
    let (flow, shared) = (flow(&PIPELINE.replace("URL", &fake.url)), models.clone());
    // On a task of its own, as a server runs it.
    let (execution, filled) = tokio::spawn(async move { pipeline::run(&flow, &shared, TIMEOUT).await }).await.unwrap();
    let outputs: Vec<_> = execution.steps.iter().map(|step| step.output.as_deref().unwrap()).collect();
    assert_eq!(outputs, ["2 sources", "3 passages", "3 embeddings", "3 passages from 2 sources, for `shop`"]);
    assert_eq!(execution.spent_by_model()["fake/e"].input_tokens, Some(9));
    let filled = filled.unwrap();
    assert!(!serde_json::json!([&execution, &filled.sources]).to_string().contains("abcdef123456"));

    let (key, vectors) = filled.vectors.unwrap();
    let stored = || Vectors::from_bytes(&vectors.to_bytes()).unwrap();
    assert!(!Knowledge::new(filled.sources.clone()).restore(&key, stored()), "these passages are cut otherwise");
    let knowledge = Knowledge::split(filled.sources, filled.splitting);
    assert!(knowledge.restore(&key, stored()) && knowledge.hash() == filled.knowledge.hash());
    let calls = fake.calls();
    let search = Runnable { knowledge: Some(Arc::new(knowledge)), ..runnable(SEARCH) };
    let (answer, _) = search.execute(case("loaf"), &models, LIVE, TIMEOUT).await;
    assert_eq!((answer.output.as_deref(), fake.calls()), (Some("Rye bread"), calls + 1));
    assert_eq!(answer.sources()[0].url, Some(format!("{}/menu.pdf", fake.url)));
}

#[tokio::test]
async fn a_source_that_cannot_be_loaded_fills_nothing() {
    let fake = Fake::start(site);
    let flow = flow(&PIPELINE.replace("URL", &fake.url).replace("menu.pdf", "gone"));
    for (network, expected) in
        [(Network::default(), "/gone: HTTP 404"), (Network::guarded(Guard::default()), "private")]
    {
        let (execution, filled) =
            pipeline::run(&flow, &models(&spec(Provider::Openai, &fake.url), None, network), TIMEOUT).await;
        let failure = execution.failure.unwrap();
        assert!(filled.is_none() && failure.stage == "load" && failure.message.contains(expected), "{failure:?}");
    }
    assert_eq!(fake.calls(), 2);
}

#[tokio::test]
async fn embedding_goes_on_where_it_broke_off_and_is_no_part_of_the_answer() {
    let has_failed = AtomicBool::new(false);
    let fake = Fake::start(move |request| match request.texts("input").len() {
        6 if !has_failed.swap(true, Ordering::SeqCst) => Reply::error(503, "busy"),
        _ => site(request),
    });
    let models = models(&spec(Provider::Openai, &fake.url), None, Network::default());
    let sources = (0..70).map(|number| Source { name: number.to_string(), text: "Rye".into() }).collect();
    let search = Runnable { knowledge: Some(Arc::new(Knowledge::new(sources))), ..runnable(SEARCH) };
    assert!(search.execute(case("loaf"), &models, LIVE, TIMEOUT).await.0.failure.is_some());
    let (second, _) = search.execute(case("loaf"), &models, LIVE, TIMEOUT).await;
    assert_eq!((second.measured_usage().input_tokens, second.spent().input_tokens), (Some(3), Some(3 + 6 * 3)));
    assert_eq!(fake.requests().iter().map(|it| it.texts("input").len()).collect::<Vec<_>>(), [64, 6, 6, 1]);
}
