//! Runs the commands of a guide as they stand in its page.

use std::io::{BufRead, BufReader};

use evalgate_testkit::{Fake, Reply};

use crate::docs::blocks;
use crate::project::*;
use crate::served::Node;

/// Follows a guide in a folder that has the examples. A block whose first line is `# NAME.EXT` is saved as that file,
/// and each `text` block must be printed in its turn. It returns the exit codes of `evalgate`.
#[cfg(unix)]
fn follow(page: &str, project: &Project) -> String {
    std::os::unix::fs::symlink(repository().join("examples"), project.path("examples")).unwrap();
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let guide = std::fs::read_to_string(repository().join(page)).unwrap().replace("8000", &port.to_string());
    let file_name = regex::Regex::new(r"^# (\S+\.\w+)\n").unwrap();
    let mut script = "exec 2>&1; trap 'kill $(jobs -p) 2>/dev/null' EXIT\n\
        evalgate() { \"$BINARY\" \"$@\"; code=$?; printf $code >> \"$CODES\"; return $code; }\n"
        .to_owned();
    let mut promised = Vec::new();
    for (language, block) in guide.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')) {
        match (language, file_name.captures(block)) {
            ("sh", _) => script.push_str(block),
            ("text", _) => promised.extend(block.lines()),
            (_, Some(file)) => script.push_str(&format!("cat > {} <<'END'\n{block}END\n", &file[1])),
            _ => {}
        }
    }
    let mut bash = project.program("bash");
    bash.env("BINARY", env!("CARGO_BIN_EXE_evalgate")).env("CODES", project.path("codes"));
    let ran = Ran::from(bash.args(["-c", &script]).output().unwrap());
    let mut printed = ran.stdout.lines();
    for line in promised.iter().filter_map(|line| line.split(" · run ").next()) {
        assert!(printed.any(|it| it.contains(line)), "no {line:?} at its place in:\n{}", ran.stdout);
    }
    project.read("codes")
}

#[cfg(unix)]
#[test]
fn getting_started() {
    assert_eq!(follow("docs/getting-started.md", &Project::empty()), "0010");
}

#[cfg(unix)]
#[test]
fn test_an_agent() {
    assert_eq!(follow("docs/agents.md", &Project::empty()), "100010");
}

#[cfg(unix)]
#[test]
fn test_retrieval() {
    assert_eq!(follow("docs/retrieval.md", &Project::empty()), "100");
}

#[cfg(unix)]
#[test]
#[ignore = "needs curl"]
fn test_your_own_application() {
    assert_eq!(follow("docs/own-application.md", &Project::empty()), "000");
}

#[cfg(unix)]
#[test]
fn the_gitlab_job_keeps_only_a_pass_of_the_default_branch_as_its_baseline() {
    let job = evalgate_core::document::Node::from_yaml(blocks("docs/pull-requests.md", "yaml").last().unwrap());
    let lines = job.unwrap().to_json()["evals"]["script"].take();
    let lines = Vec::from_iter(lines.as_array().unwrap().iter().map(|line| line.as_str().unwrap()));
    let script = format!("evalgate() {{ \"$BINARY\" \"$@\"; }}\n{}", lines.join("\n"));
    let project = Project::new(&[PARROT, FROM_FILE, CONTAINS]).with_cases(&numbered(1));
    let run_job = |branch: &str| {
        let mut bash = project.program("bash");
        bash.env("BINARY", env!("CARGO_BIN_EXE_evalgate"));
        bash.env("CI_DEFAULT_BRANCH", "main").env("CI_COMMIT_BRANCH", branch);
        Ran::from(bash.args(["-ec", &script]).output().unwrap())
    };
    run_job("").exits(0);
    assert!(!project.path("baseline.json").exists());
    run_job("main").exits(0);
    let baseline = project.read("baseline.json");
    project.suite(&["flow: {steps: [reply: {text: No.}]}", FROM_FILE, CONTAINS]);
    run_job("main").exits(1).says("1 regressed");
    assert_eq!(project.read("baseline.json"), baseline);
}

#[cfg(unix)]
#[test]
fn improve_a_prompt() {
    let example = repository().join("examples/prompt");
    let cases = std::fs::read_to_string(example.join("cases.csv")).unwrap();
    // It knows every case, and uses only the words that its prompt offers.
    let model = Fake::start(move |it| {
        let right = cases.lines().find(|line| line.contains(it.prompt())).unwrap().rsplit(',').nth(1).unwrap();
        Reply::chat(if it.system().contains(right) { right } else { "other" })
    });
    let project = Project::empty();
    for name in ["suite.yaml", "matrix.yaml", "prompt.txt", "cases.csv"] {
        std::fs::copy(example.join(name), project.path(name)).unwrap();
    }
    project.write(".env", &format!("OPENAI_API_KEY=a-key\nOPENAI_BASE_URL={}/v1", model.url));
    // Were the address in `.env` ever passed over, the key would still not leave this machine.
    let project = project.with_variable("HTTPS_PROXY", "http://127.0.0.1:1");

    let (mut codes, mut shown) = (Vec::new(), String::new());
    for line in blocks("docs/improve-a-prompt.md", "sh").concat().lines() {
        let ran = match line.strip_prefix("evalgate ") {
            Some(arguments) if arguments.starts_with("view") => {
                let mut node = Node::spawn(&project, arguments);
                assert!(
                    BufReader::new(node.0.stdout.take().unwrap())
                        .lines()
                        .nth(1)
                        .unwrap()
                        .unwrap()
                        .contains("/evaluations/")
                );
                continue;
            }
            Some(arguments) => project.evalgate(arguments),
            None => project.program("sh").args(["-c", line]).output().unwrap().into(),
        };
        codes.push(ran.code);
        shown.push_str(&ran.stdout);
    }
    assert_eq!(codes, [1, 0, 0, 0, 0, 0, 0, 0], "{shown}");
    for line in blocks("docs/improve-a-prompt.md", "text").concat().lines() {
        assert!(shown.contains(line), "no {line:?} in:\n{shown}");
    }
}
