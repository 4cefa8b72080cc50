//! The tables of what a workspace spends, and may spend.

record!(
    /// One day's use of one model, by one flow and for one purpose. It is dated at the start of that day in UTC, and
    /// outlives its flow.
    owned DailyUsage in daily_usage, "daily_usage" {
        pub flow_id: String,
        pub flow_name: String,
        pub model: String,
        pub purpose: String,
        pub calls: i64,
        pub input_tokens: i64,
        pub output_tokens: i64,
        /// The cost covers the calls that had a price.
        pub cost_usd: f64,
        pub unpriced_calls: i64,
    }
);

record!(
    /// Its id is its workspace's.
    owned Budget in budget, "budgets" {
        pub monthly_usd: f64,
        pub blocks: bool,
    }
);
