//! Images and PDFs that go with a case, and what the providers' own SDKs make of Evalgate's requests.

use base64::prelude::*;
use evalgate_testkit::{Fake, Reply, pdf};
use serde_json::{Value, json};

use crate::agents::*;
use crate::project::*;

/// Holds a conversation that has every kind of message, and returns the requests.
fn requests_to(provider: &str, timed: &str) -> Vec<Value> {
    let model = Fake::start(|request| match request.replies() {
        0 => Reply::agent(request, "Let me look.", &[("lookup", json!({"id": "7"})), ("ping", json!({}))]),
        2 => Reply::agent(request, "", &[("lookup", json!({}))]),
        _ => Reply::agent(request, "Done.", &[]),
    });
    let tools = "{name: lookup, description: Finds one., parameters: {type: object, required: [id]}, stub: found}, {name: ping, stub: ''}";
    // Anthropic's SDK has no `temperature`, which Evalgate sends for a flow only if the flow sets it.
    let temperature = if provider == "anthropic" { "" } else { "temperature: 0.5," };
    let flow = agent_flow(tools).replace("tools:", &format!("system: Be brief., {temperature} maxTokens: 99, tools:"));
    let case = "dataset: [{turns: [{input: What is this?}, {input: And now?}], attachments: [{file: loaf.png}, {file: bill.pdf}], expected: Done}]";
    let project = Project::new(&[
        &connection_to(provider, &model),
        &flow,
        case,
        &format!("evaluators: [{{type: contains}}, {timed}]"),
    ]);
    std::fs::write(project.path("loaf.png"), PNG).unwrap();
    std::fs::write(project.path("bill.pdf"), pdf("Bill", &["One loaf"])).unwrap();
    project.report("", 0);
    model.requests().into_iter().map(|request| request.json).collect()
}

#[test]
fn each_provider_gets_the_files_with_the_first_message_in_its_own_form() {
    let image = BASE64_STANDARD.encode(PNG);
    for (provider, place, expected, of_pdf) in [
        (
            "openai",
            "/messages/1/content",
            json!({"type": "image_url", "image_url": {"url": format!("data:image/png;base64,{image}")}}),
            "file_data",
        ),
        (
            "anthropic",
            "/messages/0/content",
            json!({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": image}}),
            "document",
        ),
        (
            "gemini",
            "/contents/0/parts",
            json!({"inlineData": {"mimeType": "image/png", "data": image}}),
            "application/pdf",
        ),
    ] {
        for request in requests_to(provider, "") {
            let parts = request.pointer(place).unwrap();
            assert_eq!((&parts[0], request.to_string().matches(&image).count()), (&expected, 1));
            mentions(&parts[1], of_pdf);
        }
    }
}

#[test]
fn a_file_is_stored_once_and_is_part_of_what_is_tested() {
    let model = Fake::start(|_| Reply::chat("A loaf."));
    let case = "dataset: [{input: What?, expected: loaf, attachments: [{file: loaf.png}]}]";
    let project = Project::new(&[&connection(&model, ""), ASK, case, CONTAINS])
        .with_variable("EVALGATE_MAX_ATTACHMENT_BYTES", "3000000");
    let write =
        |fill: u8, size: usize| std::fs::write(project.path("loaf.png"), [PNG, &vec![fill; size]].concat()).unwrap();
    write(0, 2_000_000);
    for _ in 0..3 {
        project.report("--cache", 0);
    }
    let stored: u64 =
        std::fs::read_dir(project.path(".evalgate")).unwrap().map(|it| it.unwrap().metadata().unwrap().len()).sum();
    assert!((2_000_000..4_000_000).contains(&stored) && model.calls() == 1, "{stored}");
    write(1, 10);
    project.evalgate("regrade latest suite.yaml").exits(3).says("has changed");
    project.report("--cache", 0);
    assert_eq!(model.calls(), 2);

    write(0, 3_000_000);
    project.evalgate("run suite.yaml").exits(2).says("EVALGATE_MAX_ATTACHMENT_BYTES").says("suite.yaml:3");
    project.write("loaf.png", "text").evalgate("run suite.yaml").exits(2).says("is no PNG");
    write(0, 10);
    project.suite(&[PARROT, case, CONTAINS]).evalgate("run suite.yaml").exits(3).says("only a `generate` step");
}

#[test]
#[ignore = "needs EVALGATE_TEST_CLIENTS, a folder with the packages that tests/clients/install installs"]
fn real_clients_accept_the_types_of_what_is_sent_to_each_provider() {
    let requests: Value =
        PROVIDERS.into_iter().map(|it| (it, [requests_to(it, ""), requests_to(it, TIMED)].concat())).collect();
    let project = Project::empty();
    project.write("requests.json", &requests.to_string());
    let mut python = project.program("python3");
    python.env("PYTHONPATH", format!("{}/python", std::env::var("EVALGATE_TEST_CLIENTS").unwrap()));
    python.arg(repository().join("crates/evalgate/tests/clients/check_requests.py")).arg("requests.json");
    Ran::from(python.output().unwrap()).exits(0).says("32 requests fit");
}
