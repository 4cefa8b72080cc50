//! Giving, importing, listing and taking back labels.

use evalgate_core::calibration::Judged;
use evalgate_core::dataset::labels::MOST_LABELS;
use evalgate_core::score::Score;
use evalgate_core::{redact, text};
use evalgate_store::{Json, Label, SavedEvaluator, Tx, new_id};
use futures::StreamExt;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::{IntoParams, ToSchema};

use super::judge::Judge;
use super::queue::{self, JudgedAnswer};
use super::{measuring, reviewable, viewable};
use crate::access::Actor;
use crate::app::App;
use crate::paging::{Listing, Paging};
use crate::services::datasets::upload::Upload;
use crate::services::{Deleted, Download, find};
use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum LabelValue {
    Right,
    Wrong,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewLabel {
    /// The item comes from the queue. Sending it again replaces its label.
    item: String,
    label: LabelValue,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct LabelView {
    id: String,
    label: LabelValue,
    /// A score, as in the JSON report. Null until the judge has been asked.
    verdict: Option<Score>,
    #[serde(flatten)]
    shown: JudgedAnswer,
    author: String,
    /// It is null for a label that came from a file.
    evaluation_id: Option<String>,
    created_date: String,
}

#[derive(Deserialize, IntoParams)]
pub struct LabelFilter {
    /// The list has only the labels on which the judge is wrong, or gave an Error.
    #[serde(default)]
    misjudged: bool,
}

#[derive(Serialize, ToSchema)]
pub struct ImportedLabels {
    /// An answer that had a label already now has the file's.
    imported: usize,
    notes: Vec<String>,
}

fn view(label: Label, verdict: Option<Score>) -> LabelView {
    LabelView {
        id: label.id,
        label: if label.is_right { LabelValue::Right } else { LabelValue::Wrong },
        verdict,
        shown: label.body.0.into(),
        author: label.author,
        evaluation_id: label.run_id,
        created_date: label.created.to_string(),
    }
}

/// The reply has the verdict that the answer got in its run.
pub async fn give(app: &App, who: &Actor, id: &str, request: NewLabel) -> Result<LabelView> {
    let tx = app.begin().await?;
    let evaluator = reviewable(&tx, who, id).await?;
    let (source, judged, verdict) = queue::find(&tx, &evaluator, &request.item).await?;
    let label =
        keep(app, &tx, who, &evaluator, judged, request.label == LabelValue::Right, Some(source.run.id)).await?;
    measuring::keep_verdict(app, &tx, &label, &source.judge, verdict.clone()).await?;
    conclude(app, tx, &evaluator).await?;
    Ok(view(label, Some(verdict)))
}

/// A file is stored whole or not at all.
pub async fn import(app: &App, who: &Actor, id: &str, upload: Option<Upload>) -> Result<ImportedLabels> {
    let judge = reviewable(&app.db(), who, id).await?.body.0;
    let upload = upload.ok_or_else(|| Error::invalid("Send a file, or `csvFile`."))?;
    let file = tokio::task::spawn_blocking(move || upload.read_labels(&judge)).await??;
    let tx = app.begin().await?;
    let imported = file.labels.len();
    let evaluator = reviewable(&tx, who, id).await?;
    for mut row in file.labels {
        redact::case(&mut row.judged.case);
        redact::in_place(&mut row.judged.answer);
        keep(app, &tx, who, &evaluator, row.judged, row.is_right, None).await?;
    }
    conclude(app, tx, &evaluator).await?;
    Ok(ImportedLabels { imported, notes: file.notes })
}

async fn keep(
    app: &App,
    tx: &Tx,
    who: &Actor,
    evaluator: &SavedEvaluator,
    judged: Judged,
    is_right: bool,
    run_id: Option<String>,
) -> Result<Label> {
    let key = judged.key(&evaluator.body);
    let author = who.label();
    if let Some(earlier) = tx.label_with_key(evaluator, &key).await? {
        let label = Label { is_right, author, ..earlier };
        tx.update(&label).await?;
        return Ok(label);
    }
    let workspace_id = who.workspace.clone();
    let evaluator_id = evaluator.id.clone();
    let body = Json(judged);
    let label =
        Label { id: new_id(), created: app.now(), workspace_id, evaluator_id, key, is_right, author, run_id, body };
    tx.insert(&label).await?;
    Ok(label)
}

async fn conclude(app: &App, tx: Tx, evaluator: &SavedEvaluator) -> Result<()> {
    if tx.label_count(evaluator).await? > MOST_LABELS as u64 {
        let most = text::grouped(MOST_LABELS as u64);
        return Err(Error::too_large(format!("A judge takes at most {most} labels. Delete some first.")));
    }
    measuring::request(app, &tx, evaluator).await?;
    Ok(tx.commit().await?)
}

pub async fn list(app: &App, who: &Actor, id: &str, filter: LabelFilter, paging: Paging) -> Result<Listing<LabelView>> {
    let db = app.db();
    let mut views = Vec::new();
    let evaluator = viewable(&db, who, id).await?;
    let judge = Judge::now(app, &db, &evaluator).await?.key;
    let (labels, total) = db.labels(&evaluator, filter.misjudged.then_some(&judge), paging.page_or_first(100)?).await?;
    for label in labels {
        let verdict = db.label_score(&label, &judge).await?.map(|score| score.body.0);
        views.push(view(label, verdict));
    }
    Ok(paging.listing(views, total))
}

/// JSON Lines, the newest first.
pub async fn export(app: &App, who: &Actor, id: &str) -> Result<Download> {
    let evaluator = viewable(&app.db(), who, id).await?;
    let line = |label: Label| {
        let LabelView { label, shown, .. } = view(label, None);
        let mut fields = json!(shown);
        fields["label"] = json!(label);
        // A file has the passages as one text, which is how a judge is shown them.
        fields["passages"] = json!(shown.passages.join("\n\n"));
        format!("{fields}\n")
    };
    let pieces =
        app.db().scroll_labels(&evaluator).pieces(None).map(move |piece| Ok(piece?.into_iter().map(line).collect()));
    Ok(Download {
        name: format!("{} labels", evaluator.body.name()),
        extension: "jsonl".into(),
        pieces: pieces.boxed(),
    })
}

pub async fn delete(app: &App, who: &Actor, id: &str, label_id: &str) -> Result<Deleted> {
    let tx = app.begin().await?;
    let evaluator = reviewable(&tx, who, id).await?;
    let label = Some(find::<Label>(&tx, who, "Label", label_id).await?).filter(|it| it.evaluator_id == evaluator.id);
    tx.delete(&label.ok_or_else(|| Error::not_found("Label"))?).await?;
    tx.commit().await?;
    Ok(Deleted::ONE)
}
