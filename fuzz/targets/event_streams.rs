//! A provider's stream is refused, or what was passed on of it is the answer. A byte 0xFF ends a chunk.

#![no_main]

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use evalgate_core::case::Message;
use evalgate_core::connection::{ConnectionSpec, Provider};
use evalgate_models::{ChatRequest, Clock, Connection, ServiceReply};
use tokio::runtime::{Builder, Runtime};

static STREAM: Mutex<Vec<u8>> = Mutex::new(Vec::new());
static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Builder::new_current_thread().enable_all().build().unwrap());
static CONNECTIONS: LazyLock<[Connection; 3]> = LazyLock::new(|| {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let base_url = Some(format!("http://{}", listener.local_addr().unwrap()));
    std::thread::spawn(move || listener.incoming().for_each(|it| drop(std::thread::spawn(|| answer(it.unwrap())))));
    [Provider::Openai, Provider::Anthropic, Provider::Gemini].map(|provider| {
        let spec = ConnectionSpec { base_url: base_url.clone(), retries: Some(0), ..ConnectionSpec::new(provider) };
        Connection::new("fake", &spec, Some("a-key-to-scrub"), Default::default()).unwrap()
    })
});

/// Answers each request of a connection with the stream.
fn answer(socket: TcpStream) -> std::io::Result<()> {
    let mut reader = BufReader::new(&socket);
    loop {
        let head: Vec<String> = reader.by_ref().lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
        let Some(length) = head.iter().find_map(|line| line.strip_prefix("content-length: ")) else { return Ok(()) };
        reader.read_exact(&mut vec![0; length.parse().unwrap()])?;
        let mut reply =
            b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n".to_vec();
        for chunk in STREAM.lock().unwrap().split(|byte| *byte == 0xFF).filter(|it| !it.is_empty()).chain([&[][..]]) {
            reply.extend([format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat());
        }
        (&socket).write_all(&reply)?;
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    ServiceReply::stub(String::from_utf8_lossy(bytes).into_owned()).events();
    *STREAM.lock().unwrap() = bytes.to_vec();
    let request =
        ChatRequest { model: "m".to_owned(), messages: vec![Message::user("Rye?")], ..ChatRequest::default() };
    for connection in &*CONNECTIONS {
        let passed_on = Mutex::new(String::new());
        let sink = |piece: &str| passed_on.lock().unwrap().push_str(piece);
        let reply = RUNTIME
            .block_on(async { connection.chat(&request, &mut Clock::new(Duration::from_secs(5)), Some(&sink)).await });
        let passed_on = passed_on.into_inner().unwrap();
        assert!(!passed_on.contains("a-key-to-scrub"));
        if let Some(reply) = reply.ok().filter(|it| it.unclear.is_none() && it.thinking.is_empty()) {
            assert_eq!(passed_on.trim(), reply.text.trim());
        }
    }
});
