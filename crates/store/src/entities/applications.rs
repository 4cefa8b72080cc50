//! The tables of applications that run elsewhere.

record!(
    /// The run with this id waits for its answers. It is going on for as long as this is there.
    owned Submission in submission, "submissions" {
        /// No more answers are taken, so the expected outputs can be shown.
        pub is_sealed: bool,
        /// If nothing comes until then, the run is stopped.
        pub due: crate::Timestamp,
    }
);

table!(submitted_answer, "submitted_answers" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub run: i64,
    #[sea_orm(primary_key, auto_increment = false)]
    pub position: i64,
    #[sea_orm(primary_key, auto_increment = false)]
    pub repeat: i32,
    pub body: String,
    pub found_calls: Option<bool>,
    /// The scores of the evaluators that are programs.
    pub scores: Option<String>,
});

record!(
    /// The run with this id was made by a command line elsewhere.
    owned Upload in upload, "uploads" {
        /// It is the same whenever the same run is sent.
        pub mark: String,
        pub author: String,
    }
);

record!(
    /// One application's part of a trace. It has the id of its recording, and goes when that is deleted.
    owned Trace in trace, "traces" {
        pub flow_id: String,
        /// The id is hexadecimal.
        pub trace_id: String,
        pub session_id: String,
        pub revision: String,
        /// When its first span arrived. `created` is when that began.
        pub received: crate::Timestamp,
        pub spans: i64,
        pub bytes: i64,
        /// The ids that its two messages have, or will have.
        pub question_id: String,
        pub answer_id: String,
    }
);

table!(span, "spans" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub trace: String,
    #[sea_orm(primary_key, auto_increment = false)]
    pub span_id: String,
    pub body: String,
});
