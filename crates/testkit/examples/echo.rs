//! The benchmark's provider. It prints its address, and repeats each prompt.
//!
//! A model whose name starts with `slow` takes 200 ms, and `long` pads its answer to 100 kB. A model that is offered
//! tools looks up five pages, one after another, and adds them to its answer. `GET /MODEL` says how many calls that
//! model has had since it was last asked, and with how many different prompts.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use evalgate_testkit::{Fake, Reply, Request};
use serde_json::json;

const PAGES: usize = 5;

fn main() {
    let calls = Mutex::new(HashMap::<String, HashMap<String, u64>>::new());
    let fake = Fake::forgetful(move |request| {
        let mut calls = calls.lock().unwrap_or_else(PoisonError::into_inner);
        let model = request.model();
        if model.is_empty() {
            let prompts = calls.remove(&request.uri[1..]).unwrap_or_default();
            return Reply::json(json!({"calls": prompts.values().sum::<u64>(), "prompts": prompts.len()}));
        }
        let (prompt, reply) = match request.prompt() {
            _ if request.json["tools"].is_array() => play_agent(request),
            prompt if model == "long" => (prompt.to_owned(), Reply::chat(&format!("{prompt} {}", "x".repeat(100_000)))),
            prompt => (prompt.to_owned(), Reply::chat(prompt)),
        };
        *calls.entry(model.to_owned()).or_default().entry(prompt).or_default() += 1;
        if model.starts_with("slow") { reply.after(Duration::from_millis(200)) } else { reply }
    });
    println!("{}", fake.url);
    // It lives until the benchmark closes its input.
    let _ = std::io::stdin().read_line(&mut String::new());
}

/// Returns the question with the results so far, and the reply.
fn play_agent(request: &Request) -> (String, Reply) {
    let results = request.results();
    let known = format!("{} {}", request.turns()[0]["content"].as_str().unwrap_or_default(), results.join(", "));
    if results.len() == PAGES {
        return (known.clone(), Reply::chat(&known));
    }
    let function = json!({"name": "lookup", "arguments": json!({"page": results.len() + 1}).to_string()});
    let call = json!({"id": format!("call_{}", results.len()), "type": "function", "function": function});
    (known, Reply::completion(json!({"role": "assistant", "content": null, "tool_calls": [call]}), "tool_calls"))
}
