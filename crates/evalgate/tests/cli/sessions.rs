//! An application's sessions, cookies and tokens, and the steps that reset it.

use std::collections::BTreeSet;

use evalgate_testkit::{Fake, Reply};
use serde_json::json;

use crate::agents::*;
use crate::project::*;

fn app_at(app: &Fake) -> String {
    format!("connections: {{app: {{provider: http, baseUrl: '{}', retries: 0}}}}", app.url)
}

#[test]
fn each_execution_has_a_session_and_cookies_of_its_own() {
    let app = Fake::start(|request| match &*request.uri {
        "/login" => {
            Reply::json(json!({"id": request.number})).header("set-cookie", &format!("visit={}", request.number))
        }
        uri => Reply::text(200, format!("{uri} {} {}", request.header("cookie").unwrap(), request.json["session"])),
    });
    let flow = "flow: {steps: [http: {id: login, once: true, connection: app, url: login, method: POST, safeInTests: true}, \
        http: {connection: app, url: '{{ steps.login.id }}', body: {session: '{{ sessionId }}'}, safeInTests: true}]}";
    let case = "dataset: [{turns: [{input: a}, {input: b}, {input: c}]}]";
    let report = Project::new(&[&app_at(&app), flow, case, ALWAYS, "repeats: 4"]).report("", 0);
    let (logins, turns): (Vec<_>, Vec<_>) = app.requests().into_iter().partition(|request| request.uri == "/login");
    assert!(logins.len() == 4 && logins.iter().all(|login| login.header("cookie").is_none()));
    assert!(turns.len() == 12 && turns.iter().all(|it| it.header("cookie") == Some(&it.uri.replace('/', "visit="))));
    let distinct = |of: fn(&evalgate_testkit::Request) -> String| BTreeSet::from_iter(turns.iter().map(of)).len();
    assert_eq!([distinct(|it| it.text.clone()), distinct(|it| format!("{} {}", it.uri, it.text))], [4, 4]);
    assert_eq!(BTreeSet::from_iter(answers(&report)).len(), 4);
}

#[test]
fn setup_and_teardown_surround_each_execution_and_their_failures_show() {
    for (broken, sent, code) in [
        ("", "/setup /ask /teardown", 0),
        ("/setup", "/setup /teardown", 3),
        ("/ask", "/setup /ask /teardown", 3),
        ("/teardown", "/setup /ask /teardown", 3),
    ] {
        let app = Fake::start(move |request| Reply::text(if request.uri == broken { 500 } else { 200 }, "Yes."));
        let hook = |name: &str| format!("{name}: [http: {{connection: app, method: POST, url: {name}}}]");
        let flow = "flow: {steps: [http: {connection: app, url: ask}]}";
        let case = "dataset: [{input: Rye?, expected: Yes.}]";
        let project = Project::new(&[&app_at(&app), flow, &hook("setup"), &hook("teardown"), case, CONTAINS]);
        mentions(&project.report("", code), "set `concurrency: 1`");
        assert_eq!(Vec::from_iter(app.requests().into_iter().map(|request| request.uri)).join(" "), sent);
    }
}

#[test]
fn a_token_is_fetched_once_renewed_when_refused_and_never_shown() {
    let issuer = Fake::start(|it| {
        Reply::json(json!({"access_token": format!("issued-token-{}", it.number), "expires_in": 3600}))
    });
    let app = Fake::start(|request| match request.header("authorization").unwrap() {
        "Bearer issued-token-0" if request.number >= 10 => Reply::error(401, "revoked"),
        token => Reply::text(200, format!("{} for {token}", request.text)),
    });
    let oauth = format!("{{tokenUrl: '{}', clientIdEnv: ID, clientSecretEnv: SECRET, scope: chat}}", issuer.url);
    let connections = format!("connections: {{app: {{provider: http, baseUrlEnv: APP_URL, oauth: {oauth}}}}}");
    let flow = "flow: {steps: [http: {connection: app, url: chat, body: '{{ input }}', safeInTests: true}]}";
    let project = Project::new(&[&connections, flow, FROM_FILE, CONTAINS]).with_cases(&numbered(40));
    project.evalgate("validate suite.yaml").exits(0);
    project.evalgate("run suite.yaml").exits(2).says("set APP_URL and ID and SECRET");

    let project = project
        .with_variable("APP_URL", &app.url)
        .with_variable("ID", "shop")
        .with_variable("SECRET", "the-clients-secret");
    let report = project.report("", 0).to_string();
    assert!(report.contains("[redacted]") && !report.contains("issued-token"));
    let asked = issuer.requests();
    assert_eq!((asked.len(), &*asked[0].text), (2, "grant_type=client_credentials&scope=chat"));
    assert_eq!(asked[0].header("authorization"), Some("Basic c2hvcDp0aGUtY2xpZW50cy1zZWNyZXQ="));
}
