//! The benchmark's provider. It prints its address, repeats each prompt, and counts its calls at `/calls`.
//!
//! A model named `slow` takes 200 ms, and one named `long` pads its answer to 100 kB.

use std::time::Duration;

use evalgate_testkit::{Fake, Reply};

fn main() {
    let fake = Fake::start(|request| match request.json["model"].as_str() {
        None => Reply::text(200, request.number.to_string()),
        Some("slow") => Reply::chat(request.prompt()).after(Duration::from_millis(200)),
        Some("long") => Reply::chat(&format!("{} {}", request.prompt(), "x".repeat(100_000))),
        Some(_) => Reply::chat(request.prompt()),
    });
    println!("{}", fake.url);
    // It lives until the benchmark closes its input.
    let _ = std::io::stdin().read_line(&mut String::new());
}
