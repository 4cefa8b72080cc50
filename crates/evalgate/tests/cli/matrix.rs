//! `matrix`, files in a suite, and `.env`.

use evalgate_testkit::{Fake, Reply};
use serde_json::{Value, json};

use crate::project::*;

fn names(report: &Value) -> Vec<&str> {
    report["variants"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap()).collect()
}

#[test]
fn a_matrix_makes_a_variant_of_each_combination() {
    let fake = Fake::start(|it| Reply::chat(&format!("{} {} {}", it.model(), it.system(), it.json["top_p"])));
    let matrix = "matrix: {generate.model: [fake/a, 'fake/b:8b'], ask.system: [{file: one.txt}], generate.options.top_p: [0.5, null]}";
    let project = Project::new(&[&connection(&fake, ""), "flow: flows/flow.yaml", matrix, FROM_FILE, CONTAINS])
        .with_cases(&numbered(1));
    project.write("flows/flow.yaml", "steps: [generate: {id: ask, options: {top_p: 1}}]").write("one.txt", "Brief.");
    let report = project.report("", 1);
    assert_eq!(names(&report)[2], "fake/b-8b, one.txt, top_p=0.5");
    assert_eq!(column(&report, "output"), ["a Brief. 0.5", "a Brief. null", "b:8b Brief. 0.5", "b:8b Brief. null"]);
    project.evalgate("run --markdown one.txt").exits(2).says("would overwrite");
}

#[test]
fn a_matrix_that_cannot_be_obeyed_is_refused() {
    let two = "flow: {steps: [reply: {text: a}, reply: {id: last, text: b}]}";
    for (flow, matrix, said) in [
        (PARROT, "{generate.model: [a/b]}", "unknown step `generate`"),
        (PARROT, "{reply.txt: [a]}", "suite.yaml:2: unknown key `txt`"),
        (PARROT, "{text: [a]}", "must be a STEP.FIELD"),
        (PARROT, "{reply.text: a}", "must be a STEP.FIELD"),
        (PARROT, "{reply.text: []}", "has no values"),
        (PARROT, "{reply.text: [a, a]}", "twice"),
        (PARROT, "{reply.text: [{file: gone.txt}]}", "gone.txt does not exist"),
        (PARROT, "{reply.text: [a, b, c, d, e, f], reply.id: [a, b, c]}", "more than 16 variants"),
        (two, "{reply.text: [a]}", "several `reply` steps"),
    ] {
        let project = Project::new(&[flow, &format!("matrix: {matrix}"), FROM_FILE, CONTAINS]).with_cases(&numbered(1));
        project.evalgate("validate").exits(2).says(said);
    }
}

#[test]
fn six_variants_fit_on_a_screen() {
    let matrix = format!(
        "matrix: {{reply.text: {}}}",
        json!(Vec::from_iter((0..6).map(|n| format!("{{{{ input }}}} {n} {}", "word ".repeat(60)))))
    );
    let cases = (0..200).fold("input,expected,tags\n".to_owned(), |text, n| {
        text + &format!("question {n},{n} {},tag {}\n", n % 7, n % 30)
    });
    let evaluators = "evaluators: [{type: contains}, {type: regex, value: word}]";
    let shown =
        Project::new(&[PARROT, &matrix, FROM_FILE, evaluators]).with_cases(&cases).evalgate("run").exits(1).stdout;
    let lines: Vec<&str> = shown.lines().collect();
    assert!(lines.len() <= 40 && lines.iter().all(|line| line.chars().count() <= 120), "{shown}");
    assert!(
        lines[0].contains("Passed (95% CI)") && lines[6].starts_with("#6  text 6") && shown.contains("FAIL question"),
        "{shown}"
    );
}

#[test]
fn tools_examples_and_instructions_may_be_files() {
    let fake = Fake::start(|it| Reply::chat(if it.model() == "user" { "###STOP###" } else { "Done." }));
    let flow = "flow: {steps: [generate: {model: fake/m, system: Brief., tools: {file: tools.json}, messages: {file: shots.yaml}}]}";
    let dataset =
        "dataset: [{input: Hi, expected: Done, vars: {n: 7}, simulatedUser: {instructions: {file: user.txt}}}]";
    let project = Project::new(&[&connection(&fake, ""), flow, dataset, CONTAINS, "simulator: {model: fake/user}"]);
    project.write("tools.json", r#"[{"name": "lookup"}]"#).write("user.txt", "You want rye.");
    project.write("shots.yaml", "[{role: user, content: '{{ n }}'}, {role: assistant, content: Seven.}]").report("", 0);
    let requests = fake.requests();
    assert_eq!(
        Vec::from_iter(requests[0].turns().iter().map(|it| it["content"].clone())),
        ["Brief.", "7", "Seven.", "Hi"]
    );
    assert!(requests[0].text.contains("lookup") && requests[1].text.contains("You want rye."));
}

#[test]
fn a_dataset_may_be_several_files() {
    let project = Project::new(&[
        PARROT,
        CONTAINS,
        "dataset: [more/*.csv, {input: c, expected: c}, {file: d.jsonl, expected: ideal}]",
    ]);
    project.write("more/a.csv", "id,input,expected\n1,a,a").write("more/b.csv", "id,input,expected\n2,b,b");
    project.write("d.jsonl", r#"{"input": "d", "ideal": "d"}"#);
    assert_eq!(column(&project.report("", 0), "input"), ["a", "b", "c", "d"]);
    project.evalgate("run --csv more/b.csv").exits(2).says("would overwrite");
    project
        .write("d.jsonl", r#"{"id": 2, "input": "d", "ideal": "d"}"#)
        .evalgate("run")
        .exits(2)
        .says("d.jsonl:1: the id `2` is used twice");
    project
        .write("d.jsonl", r#"{"input": "d", "ideal": "d", "evaluators": [{"type": "command", "run": ["./check"]}]}"#);
    project.evalgate("run").exits(2).says("would run beside");
}

#[test]
fn a_dotenv_file_supplies_only_what_connections_name() {
    let fake = Fake::echo();
    let flow = "flow: {steps: [generate: {model: fake/m}, command: {run: [sh, -c, 'echo \"($KEY)\"']}]}";
    let project = Project::empty();
    project.write(
        "evals/suite.yaml",
        &[&connection(&fake, "apiKeyEnv: KEY"), flow, "dataset: [{input: a, expected: '()'}]", CONTAINS].join("\n"),
    );
    project.write("evals/.env", "secret line\n").write(".env", "KEY=elsewhere");
    assert!(
        !project
            .evalgate("run evals/suite.yaml")
            .exits(2)
            .says("cannot be read as NAME=VALUE")
            .stderr
            .contains("secret line")
    );
    project.write("evals/.env", "\u{feff}# Keys\r\nEVALGATE_MAX_CASES=none\r\nexport KEY=\"of-the-file\"\r\n");
    project.evalgate("run evals/suite.yaml").exits(0);
    project.with_variable("KEY", "real-key").evalgate("run evals/suite.yaml").exits(1);
    let sent = Vec::from_iter(fake.requests().iter().map(|it| it.header("authorization").unwrap().to_owned()));
    assert_eq!(sent, ["Bearer of-the-file", "Bearer real-key"]);
}
