//! The benchmark's provider. It prints its address, and repeats each prompt.
//!
//! A model whose name starts with `slow` takes 200 ms, and `long` pads its answer to 100 kB. `GET /MODEL` says how many
//! calls that model has had since it was last asked, and with how many different prompts.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use evalgate_testkit::{Fake, Reply};
use serde_json::json;

fn main() {
    let calls = Mutex::new(HashMap::<String, HashMap<String, u64>>::new());
    let fake = Fake::start(move |request| {
        let mut calls = calls.lock().unwrap_or_else(PoisonError::into_inner);
        let (model, prompt) = (request.model(), request.prompt());
        if model.is_empty() {
            let prompts = calls.remove(&request.uri[1..]).unwrap_or_default();
            return Reply::json(json!({"calls": prompts.values().sum::<u64>(), "prompts": prompts.len()}));
        }
        *calls.entry(model.to_owned()).or_default().entry(prompt.to_owned()).or_default() += 1;
        match model {
            "long" => Reply::chat(&format!("{prompt} {}", "x".repeat(100_000))),
            _ if model.starts_with("slow") => Reply::chat(prompt).after(Duration::from_millis(200)),
            _ => Reply::chat(prompt),
        }
    });
    println!("{}", fake.url);
    // It lives until the benchmark closes its input.
    let _ = std::io::stdin().read_line(&mut String::new());
}
