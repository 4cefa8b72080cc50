//! How providers say no, and what stands between Evalgate and them.

use evalgate_testkit::{Fake, PrivateTls, Reply};
use serde_json::{Value, json};

use crate::project::*;

fn project(connection: &str, cases: usize) -> Project {
    Project::new(&[connection, ASK, FROM_FILE, CONTAINS, "concurrency: 1"]).with_cases(&numbered(cases))
}

fn at(url: &str) -> String {
    format!("connections: {{fake: {{provider: openai, baseUrl: '{url}', retries: 0}}}}")
}

/// The first request gets `refusal`, and the others an answer. Returns the report and the number of requests.
#[track_caller]
fn refused_once(refusal: Reply, cases: usize, code: i32) -> (Value, usize) {
    let fake = Fake::start(move |it| if it.number == 0 { refusal.clone() } else { Reply::chat(it.prompt()) });
    (project(&connection(&fake, ""), cases).report("", code), fake.calls())
}

#[test]
fn every_way_of_being_out_of_credit_stops_the_run_resumably() {
    let coded = |code: &str| Reply::text(429, json!({"error": {"message": "No.", "code": code}}).to_string());
    let daily = json!({"error": {"code": 429, "message": "You exceeded your current quota.", "details": [
        {"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel-FreeTier"}]}, {"retryDelay": "1s"},
    ]}});
    for refusal in [
        Reply::error(402, "Insufficient Balance"),
        Reply::error(400, "Your credit balance is too low to access the Anthropic API."),
        coded("billing_not_active"),
        coded("contract_spend_limit_reached"),
        Reply::text(429, daily.to_string()),
        Reply::json(json!({"error": {"code": 402, "message": "Insufficient credits"}})),
    ] {
        let (report, calls) = refused_once(refusal, 5, 3);
        assert_eq!((counts(&report), &report["status"], calls), ([5, 0, 0, 0], &json!("interrupted"), 1));
    }
}

#[test]
fn a_402_with_a_wait_is_a_wait() {
    assert_eq!(refused_once(Reply::error(402, "In flight").header("retry-after", "0"), 1, 0).1, 2);
}

#[test]
fn an_error_under_a_200_is_retried_by_its_code_and_shows_its_cause() {
    let upstream = |code: u16| {
        let raw = json!({"error": {"message": "The context is too long."}}).to_string();
        json!({"error": {"code": code, "message": "Provider returned error", "metadata": {"raw": raw}}})
    };
    assert_eq!(refused_once(Reply::json(upstream(502)), 1, 0).1, 2);
    assert_eq!(refused_once(Reply::json(json!({"choices": [upstream(429)]})), 1, 0).1, 2);
    let (report, calls) = refused_once(Reply::json(upstream(400)), 1, 3);
    mentions(&report["results"][0]["error"], "Provider returned error: The context is too long.");
    assert_eq!(calls, 1);
}

#[test]
fn x_should_retry_is_obeyed_both_ways() {
    assert_eq!(refused_once(Reply::error(503, "No.").header("x-should-retry", "false"), 1, 3).1, 1);
    assert_eq!(refused_once(Reply::error(400, "Again.").header("x-should-retry", "true"), 1, 0).1, 2);
}

#[test]
fn loopback_goes_past_the_proxy_and_an_error_names_it() {
    let (model, proxy) = (Fake::echo(), Fake::start(|_| Reply::text(502, "")));
    let address = proxy.url.replace("://", "://ann:secret@");
    project(&at(&model.url), 1).with_variable("HTTP_PROXY", &address).report("", 0);
    assert_eq!(proxy.calls(), 0);
    let report = project(&at("http://model.test"), 1).with_variable("HTTP_PROXY", &address).report("", 3);
    mentions(&report["results"][0]["error"], &format!("through the proxy {}", &proxy.url["http://".len()..]));
    assert!(!report.to_string().contains("secret"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_private_authority_is_trusted_through_the_variable_that_the_error_names() {
    let fake = Fake::echo();
    let (tls, other) = (PrivateTls::before(&fake), PrivateTls::before(&fake));
    let project = project(&at(&tls.url), 1).with_variable("SSL_CERT_FILE", "trusted.pem");
    mentions(&project.write("trusted.pem", &other.authority).report("", 3)["results"][0]["error"], "set SSL_CERT_FILE");
    project.write("trusted.pem", &tls.authority).report("", 0);
}
