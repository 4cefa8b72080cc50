//! Runs the commands of a guide as they stand in its page.

use std::io::{BufRead, BufReader};

use evalgate_testkit::{Fake, Reply};

use crate::docs::blocks;
use crate::project::*;
use crate::served::Node;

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
