//! A mail server on a loopback port that takes every message, without TLS.

use std::sync::{Arc, Mutex};

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::sync::oneshot;

/// It stops when dropped.
pub struct FakeSmtp {
    /// `smtp://127.0.0.1:PORT`
    pub url: String,
    log: Arc<Mutex<Log>>,
    _stop: oneshot::Sender<()>,
}

#[derive(Debug, Clone, Default)]
pub struct Received {
    pub from: String,
    pub to: Vec<String>,
    /// The headers, a blank line and the body, with `\n` line endings.
    pub text: String,
}

#[derive(Default)]
struct Log {
    connections: usize,
    mails: Vec<Received>,
}

impl FakeSmtp {
    pub fn start() -> Self {
        let log = Arc::new(Mutex::new(Log::default()));
        let shared = log.clone();
        let (address, stop) = crate::serve(|listener| async move {
            while let Ok((socket, _)) = listener.accept().await {
                shared.lock().unwrap().connections += 1;
                tokio::spawn(converse(socket, shared.clone()));
            }
        });
        Self { url: format!("smtp://{address}"), log, _stop: stop }
    }

    pub fn mails(&self) -> Vec<Received> {
        self.log.lock().unwrap().mails.clone()
    }

    pub fn connections(&self) -> usize {
        self.log.lock().unwrap().connections
    }
}

async fn converse(socket: TcpStream, log: Arc<Mutex<Log>>) -> std::io::Result<()> {
    let (reader, mut writer) = socket.into_split();
    let mut lines = BufReader::new(reader).lines();
    let mut mail = Received::default();
    writer.write_all(b"220 fake\r\n").await?;
    while let Some(line) = lines.next_line().await? {
        let address = || line.split(['<', '>']).nth(1).unwrap_or_default().to_owned();
        match line.get(..4).unwrap_or_default() {
            "MAIL" => mail.from = address(),
            "RCPT" => mail.to.push(address()),
            "DATA" => {
                writer.write_all(b"354 go on\r\n").await?;
                while let Some(line) = lines.next_line().await?.filter(|line| line != ".") {
                    mail.text.extend([line.strip_prefix('.').unwrap_or(&line), "\n"]);
                }
                log.lock().unwrap().mails.push(std::mem::take(&mut mail));
            }
            "QUIT" => return writer.write_all(b"221 bye\r\n").await,
            _ => {}
        }
        writer.write_all(b"250 ok\r\n").await?;
    }
    Ok(())
}
