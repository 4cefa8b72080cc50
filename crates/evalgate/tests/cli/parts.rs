//! Results by tag and by evaluator, the gate's rules on them, and labels.

use evalgate_testkit::{Fake, Reply};
use serde_json::{Value, json};

use crate::project::*;
use crate::served::Served;

const TONE: &str =
    "evaluators: [{type: contains}, {name: tone, type: judge, model: fake/judge, rubric: Kind., threshold: 0.1}]";

/// It scores an answer that starts with `kind` 0.9, and any other 0.5. It is down for one with `outage`.
fn judge() -> Fake {
    Fake::start(|it| match it.text.contains("outage") {
        true => Reply::error(503, "down"),
        false => Reply::chat(
            &json!({"reason": "So.", "score": if it.text.contains("kind:") { 0.9 } else { 0.5 }}).to_string(),
        ),
    })
}

fn tagged() -> String {
    (0..16).fold("input,expected,tags\n".to_owned(), |text, n| {
        text + &format!("q{n},q{n},{}\n", ["safety", "money"][n % 2])
    })
}

const KIND: &str = "flow: {steps: [reply: {text: 'kind: {{ input }}'}]}";
/// It fails every case with the tag `safety`.
const CARELESS: &str = "flow: {steps: [reply: {text: \"{{ input if input[1:] | int is odd else 'no' }}\"}]}";

#[test]
fn every_report_has_the_tags_and_the_means_and_a_comparison_names_what_got_worse() {
    let judge = judge();
    let project = Project::empty().with_cases(&tagged());
    project.suite(&[&connection(&judge, ""), KIND, FROM_FILE, TONE]);
    project.write("before.json", &project.report("", 0).to_string());
    project.suite(&[&connection(&judge, ""), CARELESS, FROM_FILE, TONE]);
    let ran =
        project.evalgate("run --baseline latest --junit r.xml --markdown r.md --html r.html --csv r.csv").exits(1);
    for text in [ran.stdout, project.read("r.md"), project.read("r.html"), project.read("r.xml")] {
        assert!(
            ["safety", "0/8 (0–32%)", "8/16 (28–72%)", "0.500 (0.50 to 0.50)"].iter().all(|it| text.contains(it)),
            "{text}"
        );
    }
    assert!(project.read("r.csv").contains("\"safety\""));
    let report = project.evalgate("show latest --json").json();
    let variant = &report["variants"][0];
    assert_eq!((&variant["byTag"][1]["tag"], &variant["byTag"][1]["cases"]["failed"]), (&json!("safety"), &json!(8)));
    assert_eq!(
        (&variant["byEvaluator"][0]["mean"], &variant["byEvaluator"][1]["mean"]["value"]),
        (&Value::Null, &json!(0.5))
    );
    assert_eq!(variant["baseline"]["worseTags"], json!(["safety"]));
    let of_report = project.evalgate("compare before.json latest --json").exits(0).json();
    assert_eq!(
        (&of_report["byTag"], &of_report["means"]),
        (&variant["baseline"]["byTag"], &variant["baseline"]["means"])
    );
    let ran = project
        .evalgate("compare before.json latest")
        .says("The tag safety got worse: 8 regressed and 0 fixed, of 8 (p = 0.016, corrected for 2 tags).");
    ran.says("Mean score of tone: 0.900 → 0.500 (-0.400, 95% CI -0.400 to -0.400, over 16 paired cases)");
}

#[test]
fn the_gate_holds_tags_and_means_from_a_file_and_on_a_server() {
    let judge = judge();
    let mut project = Project::empty().with_cases(&tagged());
    let served = Served::start(&mut project);
    served.connect(&judge, json!({}));
    let outage = "flow: {steps: [reply: {text: \"kind: {{ input }} {{ 'outage' if input == 'q3' else '' }}\"}]}";
    for (flow, rules, code, said) in [
        (CARELESS, "tags: {Safety: 100}", 1, "for the tag `Safety` needs 8 of 8 cases, and 0 passed"),
        (CARELESS, "means: {tone: 0.8}", 1, "needs a mean score of 0.8, and has 0.5 over 16 cases"),
        (outage, "means: {tone: 0.8}", 3, "has no score for 1 case"),
        (KIND, "means: {tone: 0.9}, tags: {safety: 100}", 0, "PASSED"),
    ] {
        project.suite(&[
            &connection(&judge, "retries: 0"),
            flow,
            FROM_FILE,
            TONE,
            &format!("gate: {{threshold: 50, {rules}}}"),
        ]);
        project.evalgate("run").exits(code).says(said);
        project.evalgate("push suite.yaml").exits(0);
        project.evalgate("check suite.yaml").exits(code).says(said);
        project.evalgate("publish suite.yaml").exits(code.min(1));
    }
}

#[test]
fn a_rule_that_names_nothing_is_refused() {
    for (rules, said) in [
        ("tags: {safty: 100}", "suite.yaml:4: the gate names the unknown tag `safty`; did you mean `safety`?"),
        ("tags: {safety: 1}", "a percentage"),
        ("means: {tone: 0.8}", "unknown evaluator `tone`"),
        ("means: {contains: 0.8}", "only Pass or Fail"),
    ] {
        let project = Project::new(&[PARROT, FROM_FILE, CONTAINS, &format!("gate: {{{rules}}}")]).with_cases(&tagged());
        project.evalgate("run").exits(2).says(said);
    }
}

#[test]
fn labels_come_from_flags_then_git_then_ci() {
    let project = Project::new(&[PARROT, FROM_FILE, CONTAINS]).with_cases(&numbered(1));
    assert_eq!(project.report("", 0).get("labels"), None);
    let project = project.with_variable("GITHUB_SHA", "abc").with_variable("GITHUB_HEAD_REF", "pull");
    assert_eq!(
        project.report("--label model=a=b", 0)["labels"],
        json!({"branch": "pull", "commit": "abc", "model": "a=b"})
    );
    let git = |arguments: &str| {
        let ran = project
            .program("git")
            .args(["-c", "user.name=t", "-c", "user.email=t@test.example"])
            .args(arguments.split(' '))
            .output();
        Ran::from(ran.unwrap()).exits(0).stdout.trim().to_owned()
    };
    git("init -q -b trunk");
    git("commit -q --allow-empty -m first");
    assert_eq!(project.report("", 0)["labels"], json!({"branch": "trunk", "commit": git("rev-parse HEAD")}));
    git("checkout -q --detach");
    project
        .evalgate("run --label commit= --label note=<b> --markdown r.md --html r.html --junit r.xml")
        .exits(0)
        .says("branch=pull, note=<b>");
    for file in ["r.md", "r.html", "r.xml"] {
        assert!(project.read(file).contains("branch=pull") && !project.read(file).contains("=<b>"), "{file}");
    }
    project.evalgate("runs").exits(0).says("branch=pull, commit=abc, model=a=b");
    project.evalgate("run --label nothing").exits(2).says("KEY=VALUE");
}
