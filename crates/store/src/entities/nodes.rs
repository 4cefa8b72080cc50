//! The tables by which several processes share work and limits.

record!(
    /// A range of a run's cases, which one worker does.
    owned StoredSlice in slice, "slices" {
        pub run_id: String,
        /// The same for the slices that were cut together. Resuming a run cuts new ones.
        pub round: String,
        /// Its place in the round, from 0.
        pub number: i32,
        pub first: i64,
        /// The position after its last.
        pub past: i64,
        pub is_check: bool,
        pub retries_errors: bool,
        /// New each time that it is taken up, so that whoever had it before can store nothing more.
        pub holder: String,
        pub is_done: bool,
        pub is_cancelled: bool,
        pub reasons: crate::Json<Vec<String>>,
    }
);

table!(counter, "counters" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: String,
    pub ends: crate::Timestamp,
    pub attempts: i64,
});
