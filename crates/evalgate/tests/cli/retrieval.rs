//! Knowledge in each format, hybrid search and reranking.

use evalgate_testkit::{Fake, Reply, pdf};
use serde_json::json;

use crate::project::*;

fn flow(steps: &str) -> String {
    format!("{{knowledge: docs, steps: [{steps}, {{reply: {{text: '{{{{ passages[0].text }}}}'}}}}]}}")
}

#[test]
fn pages_and_pdfs_are_searched_and_cited() {
    let cases = "dataset: [{input: rye, expected: Rye & salt}, {input: cakes, expected: two days}]";
    let project = Project::new(&[&format!("flow: {}", flow("{retrieve: {}}")), cases, CONTAINS]);
    let head = "<title>Bread</title><link rel=canonical href=https://shop.example/bread>";
    project.write("docs/bread.html", &format!("{head}<script>cakes</script><p>Rye &amp; <b>salt</b>"));
    project.write("docs/orders.PDF", &pdf("Orders", &["Order cakes", "two days ahead."]));
    let page = json!([{"source": "bread.html", "title": "Bread", "url": "https://shop.example/bread"}]);
    let file = json!([{"source": "orders.PDF", "title": "Orders", "url": null}]);
    assert_eq!(column(&project.report("", 0), "sources"), [page, file]);
    project
        .write("docs/broken.pdf", "%PDF-1.4")
        .evalgate("run suite.yaml")
        .exits(2)
        .says("broken.pdf: this PDF cannot");
}

#[test]
fn hybrid_search_finds_a_paraphrase_and_embeds_each_passage_once() {
    let is_about_time = |text: &str| text.contains("open") || text.contains("hours");
    let fake = Fake::start(move |it| Reply::embeddings(it, |text| vec![f32::from(is_about_time(text)), 0.1]));
    let [a, b] = [1, 2].map(|top| flow(&format!("{{retrieve: {{top: {top}, embeddings: fake/e}}}}")));
    let cases = "dataset: [{input: hours, expected: at eight}, {input: topic77, expected: topic77}]";
    let project = Project::new(&[&connection(&fake, ""), &format!("flows: {{a: {a}, b: {b}}}"), cases, CONTAINS]);
    let filler: String = (0..99).map(|number| format!("# Part\nOn topic{number}.\n")).collect();
    project.write("docs/a.md", &filler).write("docs/z.md", "We open at eight.").report("", 0);
    let mut sizes: Vec<usize> = fake.requests().iter().map(|request| request.texts("input").len()).collect();
    sizes.sort_unstable();
    assert_eq!(sizes, [1, 1, 1, 1, 36, 64]);
}

#[test]
fn a_failed_embedding_or_reranking_is_an_error_and_not_a_lesser_search() {
    let fake = Fake::start(|_| Reply::json(json!({"data": [], "results": []})));
    for steps in ["{retrieve: {embeddings: fake/e}}", "{retrieve: {}}, {rerank: {model: fake/r}}"] {
        let lines = [&*connection(&fake, ""), &format!("flow: {}", flow(steps)), FROM_FILE, CONTAINS];
        let report = Project::new(&lines).with_cases(&numbered(1)).write("docs/a.md", "q1").report("", 3);
        mentions(&report["results"][0]["error"], "the reply does not");
    }
}

#[test]
fn each_provider_reranks_in_its_own_shape() {
    let ranked = json!([{"index": 1, "relevance_score": 0.9}]);
    let (tokens, searches) = (json!({"total_tokens": 12}), json!({"billed_units": {"search_units": 1}}));
    for (provider, path, top, reply, counted) in [
        ("cohere", "/v2/rerank", "top_n", json!({"results": ranked, "meta": searches}), None),
        ("jina", "/v1/rerank", "top_n", json!({"results": ranked, "usage": tokens}), Some(12)),
        ("voyage", "/v1/rerank", "top_k", json!({"data": ranked, "usage": tokens}), Some(12)),
        ("openai", "/rerank", "top_n", json!({"results": ranked, "usage": tokens}), Some(12)),
    ] {
        let fake = Fake::start(move |_| Reply::json(reply.clone()));
        let connection =
            format!("connections: {{it: {{provider: {provider}, baseUrl: '{}', apiKeyEnv: KEY}}}}", fake.url);
        let flow = format!("flow: {}", flow("{retrieve: {}}, {rerank: {model: it/r, top: 1}}"));
        let project = Project::new(&[&connection, &flow, "dataset: [{input: rye, expected: loaf}]", CONTAINS]);
        let report =
            project.with_variable("KEY", "k").write("docs/a.md", "rye").write("docs/b.md", "rye loaf").report("", 0);
        let request = &fake.requests()[0];
        assert_eq!((&*request.uri, request.header("authorization")), (path, Some("Bearer k")));
        assert_eq!(
            request.json,
            json!({"model": "r", "query": "rye", "documents": ["a.md\nrye", "b.md\nrye loaf"], top: 1})
        );
        assert_eq!(report["variants"][0]["usage"]["inputTokens"], json!(counted));
    }
}
