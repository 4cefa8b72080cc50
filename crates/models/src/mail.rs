//! Sends mail by SMTP. It is never retried: a server may have taken a message that it did not confirm.

use evalgate_core::connection::ConnectionSpec;
use evalgate_core::text;
use lettre::Message;
use lettre::message::Mailbox;
use lettre::message::header::ContentType;
use lettre::transport::smtp::Error;
use lettre::transport::smtp::authentication::{Credentials, DEFAULT_MECHANISMS};
use lettre::transport::smtp::client::{AsyncSmtpConnection, TlsParameters};
use lettre::transport::smtp::extension::ClientId;
use serde::Serialize;
use tokio::time::{Instant, timeout_at};
use url::{Host, Url};

use crate::{CallError, Clock, Connection, ErrorKind};

#[derive(Debug, Serialize)]
pub struct Mail {
    #[serde(serialize_with = "as_text")]
    to: Mailbox,
    subject: String,
    body: String,
}

impl Mail {
    pub fn new(to: &str, subject: &str, body: String) -> Result<Self, String> {
        let refusal = || format!("`to` must be one mail address, not `{}`", text::one_line(to, 100));
        let to = mailbox(to).ok_or_else(refusal)?;
        Ok(Self { to, subject: text::one_line(subject, 500), body })
    }
}

fn mailbox(written: &str) -> Option<Mailbox> {
    Some(written.trim()).filter(|written| !written.contains(char::is_control))?.parse().ok()
}

fn as_text<S: serde::Serializer>(mailbox: &Mailbox, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(mailbox.email.as_ref())
}

pub(crate) struct Sender {
    from: Mailbox,
    credentials: Option<Credentials>,
}

impl Sender {
    pub fn new(spec: &ConnectionSpec, password: Option<&str>) -> Result<Self, String> {
        let from = spec.from.as_deref().or(spec.username.as_deref()).and_then(mailbox);
        let from = from.ok_or("an `smtp` connection needs `from`, an address such as help@shop.example")?;
        let user = spec.username.clone().unwrap_or_else(|| from.email.to_string());
        Ok(Self { credentials: password.map(|password| Credentials::new(user, password.to_owned())), from })
    }
}

/// Gives the address its port, which the guard's list may name.
pub(crate) fn server_url(written: Option<&str>) -> Result<Url, String> {
    let url = written.and_then(|written| Url::parse(written.trim()).ok());
    let mut url = url
        .filter(|url| matches!(url.scheme(), "smtp" | "smtps") && url.username().is_empty() && url.password().is_none())
        .ok_or(UNUSABLE_URL)?;
    // The URL parser reads a host as an address only under the web's schemes.
    let host = url.host_str().and_then(|host| Host::parse(host).ok()).ok_or(UNUSABLE_URL)?;
    let port = url.port().unwrap_or(if url.scheme() == "smtps" { 465 } else { 587 });
    url.set_host(Some(&host.to_string())).ok().and(url.set_port(Some(port)).ok()).ok_or(UNUSABLE_URL)?;
    Ok(url)
}

const UNUSABLE_URL: &str = "an `smtp` connection needs `baseUrl`, as smtp://HOST:587 or smtps://HOST:465, with no user";

impl Connection {
    /// Returns the server's confirmation.
    pub async fn send_mail(&self, mail: &Mail, clock: &mut Clock) -> Result<String, CallError> {
        let (sender, url) = self.mail_server()?;
        let message = Message::builder()
            .from(sender.from.clone())
            .to(mail.to.clone())
            .subject(&mail.subject)
            .message_id(Some(format!("<{:032x}@{}>", rand::random::<u128>(), sender.from.email.domain())))
            .header(ContentType::TEXT_PLAIN)
            .body(mail.body.clone())
            .map_err(|error| CallError::rejected(error.to_string()))?;
        let queued_at = Instant::now();
        self.pacer.take_turn().await;
        clock.queued(queued_at.elapsed());
        clock.attempts += 1;
        let delivered = timeout_at(clock.deadline(), self.deliver(sender, url, &message)).await;
        let (mut session, confirmation) = delivered
            .unwrap_or_else(|_| Err(CallError::new(ErrorKind::Outage, clock.overrun())))
            .map_err(|error| self.scrubbed(error))?;
        // The mail is sent, however the goodbye goes.
        let _ = timeout_at(clock.deadline(), session.quit()).await;
        Ok(self.secrets.scrub_error(confirmation))
    }

    /// Connects and signs in, but sends nothing.
    pub async fn greet_mail_server(&self, clock: &Clock) -> Result<(), CallError> {
        let (sender, url) = self.mail_server()?;
        let mut session = timeout_at(clock.deadline(), self.open_session(sender, url))
            .await
            .unwrap_or_else(|_| Err(CallError::new(ErrorKind::Outage, clock.overrun())))
            .map_err(|error| self.scrubbed(error))?;
        let _ = timeout_at(clock.deadline(), session.quit()).await;
        Ok(())
    }

    fn mail_server(&self) -> Result<(&Sender, &Url), CallError> {
        let refusal = || CallError::rejected(format!("`{}` is not an `smtp` connection", self.name));
        self.sender.as_ref().zip(self.base_url.as_ref()).ok_or_else(refusal)
    }

    async fn deliver(
        &self,
        sender: &Sender,
        url: &Url,
        message: &Message,
    ) -> Result<(AsyncSmtpConnection, String), CallError> {
        let mut session = self.open_session(sender, url).await?;
        let reply =
            session.send(message.envelope(), &message.formatted()).await.map_err(|error| failure(url, &error))?;
        Ok((session, reply.message().collect::<Vec<_>>().join(" ")))
    }

    async fn open_session(&self, sender: &Sender, url: &Url) -> Result<AsyncSmtpConnection, CallError> {
        let addresses = self.network.addresses(url).await?;
        let host = host(url);
        let failed = |error: Error| failure(url, &error);
        let tls = || TlsParameters::new(host.to_owned()).map_err(failed);
        let hello = ClientId::default();
        let from_the_start = (url.scheme() == "smtps").then(tls).transpose()?;
        let connecting = AsyncSmtpConnection::connect_tokio1(&addresses[..], None, &hello, from_the_start, None);
        let mut session = connecting.await.map_err(failed)?;
        if session.can_starttls() {
            session.starttls(tls()?, &hello).await.map_err(failed)?;
        }
        if let Some(credentials) = &sender.credentials {
            if !session.is_encrypted() {
                return Err(CallError::rejected(format!("{host} offers no TLS, so the password was not sent")));
            }
            session.auth(DEFAULT_MECHANISMS, credentials).await.map_err(failed)?;
        }
        Ok(session)
    }
}

fn host(url: &Url) -> &str {
    url.host_str().unwrap_or_default().trim_matches(['[', ']'])
}

fn failure(url: &Url, error: &Error) -> CallError {
    let kind = if error.is_permanent() { ErrorKind::Rejected } else { ErrorKind::Outage };
    CallError::new(kind, format!("the mail server {}: {error}", host(url)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Guard, Network};

    #[test]
    fn a_value_adds_no_recipient_or_header() {
        for to in ["a@shop.example, b@shop.example", "a@shop.example\r\nBcc: b@shop.example", "", "nobody"] {
            assert!(Mail::new(to, "", String::new()).is_err(), "{to}");
        }
        assert_eq!(Mail::new("Ann <a@shop.example>", "Hi\r\nBcc: b", String::new()).unwrap().subject, "Hi Bcc: b");
    }

    /// Decides from the address alone. Nothing is looked up or called.
    #[test]
    fn the_guard_reads_a_mail_servers_address_as_it_does_a_web_servers() {
        let is_open =
            |listed, url| Network::guarded(Guard::new(listed).unwrap()).check(&server_url(Some(url)).unwrap()).is_ok();
        for url in ["smtp://127.0.0.1", "smtps://0x7f.1:25", "smtp://[::1]", "smtp://10.0.0.1:25"] {
            assert!(!is_open("", url), "{url}");
        }
        assert!(is_open("10.0.0.1:587", "smtp://10.0.0.1") && !is_open("10.0.0.1:587", "smtps://10.0.0.1"));
        assert!(server_url(Some("smtp://ann:secret@host")).is_err() && server_url(Some("http://host")).is_err());
    }
}
