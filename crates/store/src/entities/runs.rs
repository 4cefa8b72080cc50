//! The tables of runs. `settings`, `summary`, `recipe`, `digest` and `body` hold JSON.

table!(run, "runs" {
    #[sea_orm(primary_key)]
    pub key: i64,
    pub id: String,
    pub workspace_id: String,
    pub name: String,
    pub purpose: crate::Purpose,
    pub series: String,
    pub version: i32,
    pub is_stage: bool,
    pub status: String,
    pub stop_reason: Option<String>,
    pub created: crate::Timestamp,
    pub updated: crate::Timestamp,
    pub settings: String,
    pub summary: Option<String>,
    pub recipe: Option<String>,
});

table!(run_case, "run_cases" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub run: i64,
    #[sea_orm(primary_key, auto_increment = false)]
    pub position: i64,
    pub case_id: String,
    pub expected_mark: i64,
    /// A JSON list. It is null in a row of format 1, whose tags are only in its body.
    pub tags: Option<String>,
    pub body: String,
});

table!(execution, "executions" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub run: i64,
    #[sea_orm(primary_key, auto_increment = false)]
    pub position: i64,
    #[sea_orm(primary_key, auto_increment = false)]
    pub variant: i32,
    #[sea_orm(primary_key, auto_increment = false)]
    pub repeat: i32,
    pub outcome: String,
    pub has_error: bool,
    pub digest: String,
    pub body: String,
});

table!(cached_reply, "cached_replies" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub workspace_id: String,
    #[sea_orm(primary_key, auto_increment = false)]
    pub key: String,
    pub body: String,
});
