//! Why a case flipped, in the example assistant with one part changed at a time.

use evalgate_testkit::{Fake, Reply, Request};
use serde_json::{Value, json};

use crate::assistant::{pick, step};
use crate::project::*;

/// A model named `bad` does its job badly. The writer repeats its passages.
fn play(request: &Request) -> Reply {
    let is_bad = request.model() == "bad";
    match step(request) {
        "retrieve" => Reply::embeddings(request, |_| vec![1.0, 1.0]),
        "rerank" => {
            let query = request.json["query"].as_str().unwrap();
            Reply::ranking(request, |text| f64::from((query.contains("Heron") && text.contains("E27")) != is_bad))
        }
        "decide" => pick(if is_bad { "person" } else { "other" }, if is_bad { 1.0 } else { 0.1 }),
        "route" => pick(if is_bad { "other" } else { "help" }, 1.0),
        "judge" => Reply::chat(&json!({"reason": "So it is.", "score": u8::from(!is_bad)}).to_string()),
        _ => Reply::chat(if is_bad { "No idea." } else { request.prompt() }),
    }
}

fn example(fake: &Fake) -> Project {
    let (project, folder) = (Project::empty(), repository().join("examples/assistant"));
    let pages = std::fs::read_dir(folder.join("knowledge")).unwrap();
    let pages = pages.map(|page| format!("knowledge/{}", page.unwrap().file_name().display()));
    for name in pages.chain(["suite.yaml", "flow.yaml", "cases.json"].map(String::from)) {
        let mut text = std::fs::read_to_string(folder.join(&name)).unwrap();
        for port in 8080..=8082 {
            text = text.replace(&format!("http://127.0.0.1:{port}"), &fake.url);
        }
        let judged = "\nevaluators: [{type: judge, rubric: Helpful., model: chat/judge}]\n# compare:";
        project.write(&name, &text.replace("\ncompare:", judged));
    }
    project
}

#[test]
fn the_comparison_names_the_step_that_was_changed() {
    let fake = Fake::start(play);
    let project = example(&fake);
    project.write("before.json", &project.report("", 1).to_string());
    for (file, old, new, began_at, step) in [
        ("flow.yaml", "model: chat/small", "model: chat/bad", "route", json!("route")),
        ("flow.yaml", "model: chat/tiny", "model: chat/bad", "route", json!("route")),
        ("knowledge/bulbs.html", "E27", "B22", "retrieval", json!("retrieve")),
        ("flow.yaml", "model: rerank/small", "model: rerank/bad", "rerank", json!("rerank")),
        ("flow.yaml", "model: chat/large", "model: chat/bad", "answer", json!("generate")),
        ("flow.yaml", "\nsteps:", "\npostProcess: '{{ answer[:5] }}'\nsteps:", "postProcess", json!("postProcess")),
        ("suite.yaml", "chat/judge", "chat/bad", "judge", Value::Null),
    ] {
        let original = project.read(file);
        assert!(original.contains(old), "{old}");
        let after = project.write(file, &original.replace(old, new)).report("--baseline before.json", 1);
        let compared = &after["variants"][0]["baseline"];
        let groups = compared["groups"].as_array().unwrap();
        assert_eq!(groups.iter().map(|group| &group["beganAt"]).collect::<Vec<_>>(), [began_at], "{new}");
        assert_eq!(groups[0]["regressed"], compared["regressed"]);
        assert!(compared["regressed"].as_array().unwrap().contains(&json!("bulb")), "{new}: {compared}");
        assert_eq!([&compared["flips"][0]["beganAt"], &compared["flips"][0]["step"]], [&json!(began_at), &step]);
        project.write(file, &original);
    }
}

#[test]
fn flips_are_counted_by_where_they_began() {
    let flow = |answer: &str, post: &str| {
        format!("flow: {{steps: [{{reply: {{text: \"{{{{ {answer} }}}}\"}}}}], postProcess: \"{{{{ {post} }}}}\"}}")
    };
    let project = Project::new(&[&flow("input", "answer"), FROM_FILE, CONTAINS]).with_cases(&numbered(4));
    project.report("", 0);
    project.suite(&[&flow("'no' if input == 'q1' else input", "answer | upper"), FROM_FILE, CONTAINS]);
    project
        .evalgate("run suite.yaml --baseline latest --markdown report.md")
        .says("3 of 4 regressions began at post-processing, 1 at answer.")
        .says("began at  post-processing: no such step → Q2");
    assert!(project.read("report.md").contains("| Regressed | answer | <code>q1</code>"));
}
