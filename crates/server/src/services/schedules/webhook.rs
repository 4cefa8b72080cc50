//! Signed calls about scheduled runs. They wait in the store until they are accepted, so a restart loses none.

use std::time::Duration;

use evalgate_models::{Clock, Connection, ServiceRequest};
use evalgate_store::{Delivery, Schedule, Tx, new_id};
use hmac::{Hmac, KeyInit, Mac};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::Sha256;
use url::Url;

use crate::app::App;
use crate::{Error, Result, vault};

/// With waits that double from a minute, this lasts about two hours.
const TRIES: i32 = 8;
const PATIENCE: Duration = Duration::from_secs(15);

#[derive(Serialize, Deserialize)]
pub(super) struct Webhook {
    url: String,
    pub secret: String,
}

impl Webhook {
    pub fn new(app: &App, url: &str) -> Result<Self> {
        let url = Url::parse(url.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| Error::invalid("`webhookUrl` must start with http:// or https://."))?;
        app.network.check(&url).map_err(Error::invalid)?;
        Ok(Self { url: url.into(), secret: vault::new_secret() })
    }

    pub fn of(app: &App, schedule: &Schedule) -> Result<Option<Self>> {
        schedule.sealed.as_ref().map(|sealed| app.vault.unseal(&schedule.id, sealed)).transpose()
    }

    pub fn host(&self) -> Option<String> {
        Url::parse(&self.url).ok()?.host_str().map(str::to_owned)
    }

    /// Returns why it was not accepted.
    async fn send(self, app: &App, body: &str) -> Result<Option<String>> {
        let signature =
            Hmac::<Sha256>::new_from_slice(self.secret.as_bytes()).map_err(Error::internal)?.chain_update(body);
        let signature = format!("sha256={}", hex::encode(signature.finalize().into_bytes()));
        let headers =
            vec![("content-type".into(), "application/json".into()), ("x-evalgate-signature".into(), signature)];
        let request = ServiceRequest { method: "POST".into(), url: self.url, headers, body: Some(body.into()) };
        let refusal = Connection::direct(app.network.clone()).call(&request, &mut Clock::new(PATIENCE)).await.err();
        // What the receiver says may quote the address.
        Ok(refusal.map(|error| {
            error.status.map_or_else(|| "it could not be reached".into(), |status| format!("it answered {status}"))
        }))
    }
}

pub(super) async fn queue(app: &App, tx: &Tx, schedule: &Schedule, mut event: Value) -> Result<()> {
    if schedule.sealed.is_some() {
        let id = new_id();
        let now = app.now();
        let workspace_id = schedule.workspace_id.clone();
        let schedule_id = schedule.id.clone();
        for (field, value) in [
            ("id", json!(id)),
            ("date", json!(now)),
            ("scheduleId", json!(schedule_id)),
            ("target", json!(schedule.target)),
        ] {
            event[field] = value;
        }
        tx.insert(&Delivery {
            id,
            created: now,
            workspace_id,
            schedule_id,
            due: now,
            tries: 0,
            body: event.to_string(),
        })
        .await?;
    }
    Ok(())
}

pub async fn deliver_due(app: &App) -> Result<()> {
    for seen in app.db().due_deliveries(app.now()).await? {
        let tx = app.begin().await?;
        let task_app = app.clone();
        // Another server may have taken this try.
        let stored = tx.find::<Delivery>(&seen.workspace_id, &seen.id).await?;
        let Some(mut delivery) = stored.filter(|stored| stored.tries == seen.tries) else { continue };
        // The next try is booked first, so that a slow receiver is not called again meanwhile.
        delivery.due = app.now().plus_seconds(60 << delivery.tries.min(TRIES));
        delivery.tries += 1;
        tx.update(&delivery).await?;
        tx.commit().await?;
        app.tasks.spawn(async move {
            deliver(&task_app, delivery).await.unwrap_or_else(|error| _ = error.public_message())
        });
    }
    Ok(())
}

async fn deliver(app: &App, delivery: Delivery) -> Result<()> {
    let workspace = &delivery.workspace_id;
    let schedule_id = &delivery.schedule_id;
    let Some(schedule) = app.db().find::<Schedule>(workspace, schedule_id).await? else { return Ok(()) };
    let refusal = match Webhook::of(app, &schedule)? {
        Some(webhook) => webhook.send(app, &delivery.body).await?,
        None => None,
    };
    let tx = app.begin().await?;
    if refusal.is_none() || delivery.tries >= TRIES {
        tx.delete(&delivery).await?;
    }
    if let Some((refusal, schedule)) = refusal.zip(tx.find::<Schedule>(workspace, schedule_id).await?) {
        let last_error = Some(format!("The webhook failed on try {} of {TRIES}: {refusal}.", delivery.tries));
        tx.update(&Schedule { last_error, ..schedule }).await?;
    }
    Ok(tx.commit().await?)
}
