//! The tables of datasets, evaluators and knowledge.

record!(owned Dataset in dataset, "datasets" {
    pub updated: crate::Timestamp,
    pub name: String,
    pub description: String,
    /// Raised by every change to its rows.
    pub revision: i64,
    /// Rows with a lower sequence number have been replaced, and wait to be purged.
    pub first_sequence: i64,
    /// Rows from this sequence number on belong to an import that has not finished.
    pub staged_from: Option<i64>,
    /// Stands for that import.
    pub importer: Option<String>,
    /// When it last showed that it is alive.
    pub importer_seen: Option<crate::Timestamp>,
    /// The rows that were created at this time came with the file that made or last replaced the dataset's rows.
    pub imported: Option<crate::Timestamp>,
});

record!(DatasetRow in dataset_row, "dataset_rows" {
    pub updated: crate::Timestamp,
    pub dataset_id: String,
    pub sequence: i64,
    /// The id that the user gave the case, if any.
    pub case_id: Option<String>,
    /// The message or execution that it was saved from.
    pub source_id: Option<String>,
    pub origin: Option<crate::Json<serde_json::Value>>,
    pub body: crate::Json<evalgate_core::case::Case>,
});

record!(owned SavedEvaluator in evaluator, "evaluators" {
    pub updated: crate::Timestamp,
    pub body: crate::Json<evalgate_core::evaluator::Evaluator>,
});

record!(owned KnowledgeBase in knowledge_base, "knowledge_bases" {
    pub updated: crate::Timestamp,
    pub name: String,
    pub snapshot_id: String,
});

record!(
    /// Never changes. It outlives its base, since versions and runs name it.
    owned Snapshot in snapshot, "snapshots" {
        pub base_id: String,
        pub hash: String,
        pub splitting: crate::Json<evalgate_core::knowledge::Splitting>,
        /// Each source's name, and the id of its text.
        pub sources: crate::Json<std::collections::BTreeMap<String, String>>,
    }
);

record!(
    /// The text of a source, under its workspace and its hash, so that snapshots share it.
    owned SourceText in source_text, "source_texts" {
        pub text: String,
    }
);

record!(owned Embeddings in embeddings, "embeddings" {
    pub snapshot_id: String,
    /// Stands for a model at one address.
    pub key: String,
    pub vectors: Vec<u8>,
});
