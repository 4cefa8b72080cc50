//! The routes by which the command line tests an application for a server.

use anyhow::{Result, bail};
use evalgate_core::attachment::Attachment;
use evalgate_server::types::*;
use reqwest::Method;
use serde::Serialize;
use serde::de::IgnoredAny;

use super::Remote;

const NO_BODY: Option<&()> = None;

/// An attempt of a revision that the server has recorded.
pub struct Attempt<'a> {
    remote: &'a Remote,
    path: String,
    pub open: OpenAttempt,
}

impl Remote {
    pub async fn begin_attempt(&self, flow_id: &str, request: &NewAttempt) -> Result<Attempt<'_>> {
        let open: OpenAttempt = self.post(&format!("/applications/{flow_id}/attempts"), request).await?;
        Ok(Attempt { remote: self, path: format!("/applications/{flow_id}/attempts/{}", open.run_id), open })
    }

    pub async fn revision(&self, flow_id: &str, revision: &str) -> Result<Option<RevisionView>> {
        let query = url::form_urlencoded::Serializer::new(String::new()).append_pair("revision", revision).finish();
        let path = format!("/applications/{flow_id}/revisions?{query}");
        Ok(self.send_patiently::<Vec<RevisionView>>(&path, NO_BODY).await?.pop())
    }

    pub async fn publish_revision(&self, flow_id: &str, revision: &str) -> Result<Released> {
        let request = PublishRevision { revision: revision.to_owned(), overriding: None };
        self.post(&format!("/applications/{flow_id}/publish"), &request).await
    }

    /// The rows that were added on the server, as JSON Lines.
    pub async fn added_rows(&self, dataset_id: &str) -> Result<Vec<u8>> {
        self.exchange(Method::GET, &format!("/datasets/set/{dataset_id}/export?format=jsonl&onlyAdded=true"), NO_BODY)
            .await
    }

    /// The same attachment, with its content.
    pub async fn fetch_attachment(&self, named: &Attachment) -> Result<Attachment> {
        if !named.hash.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            bail!("the server names an attachment by something that is no hash");
        }
        let content = self.exchange(Method::GET, &format!("/attachments/{}", named.hash), NO_BODY).await?;
        Attachment::new(&named.file, content).map_err(anyhow::Error::msg)
    }

    /// `request` is OTLP's JSON.
    pub async fn send_spans(&self, request: &serde_json::Value) -> Result<()> {
        let url = format!("{}/v1/traces", self.base.trim_end_matches("/api/v1"));
        self.client.post(url).bearer_auth(&self.key).json(request).send().await?.error_for_status()?;
        Ok(())
    }

    pub async fn save_trace(&self, request: &serde_json::Value) -> Result<()> {
        self.post::<IgnoredAny>("/datasets/rows/from-trace", request).await.map(drop)
    }
}

impl Attempt<'_> {
    async fn tell(&self, step: &str, body: &impl Serialize) -> Result<()> {
        self.remote.send_patiently::<IgnoredAny>(&format!("{}/{step}", self.path), Some(body)).await.map(drop)
    }

    pub async fn cases(&self, from: u64) -> Result<Vec<NumberedCase>> {
        Ok(self.remote.send_patiently::<CasesPage>(&format!("{}/cases?from={from}", self.path), NO_BODY).await?.cases)
    }

    pub async fn submit(&self, answers: Vec<SubmittedAnswer>) -> Result<()> {
        self.tell("answers", &Answers { answers }).await
    }

    pub async fn seal(&self) -> Result<()> {
        self.tell("seal", &serde_json::json!({})).await
    }

    pub async fn answers(&self, from: u64) -> Result<AnswersPage> {
        self.remote.send_patiently(&format!("{}/answers?from={from}", self.path), NO_BODY).await
    }

    pub async fn score(&self, repeats: Vec<ScoredRepeat>) -> Result<()> {
        self.tell("scores", &ProgramScores { repeats }).await
    }

    pub async fn grade(&self) -> Result<()> {
        self.tell("grade", &serde_json::json!({})).await
    }

    pub async fn stop(&self) -> Result<()> {
        self.remote.send::<IgnoredAny>(Method::DELETE, &self.path, NO_BODY).await.map(drop)
    }
}
