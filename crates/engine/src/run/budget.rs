//! A limit on spending that is kept outside the run, such as a workspace's.

use evalgate_core::usage::Usage;
use futures::future::BoxFuture;

pub trait Budget: Send + Sync {
    /// Asked before each execution. A reason stops the run: what is in flight finishes, and the other slots stay
    /// empty for a resume, so that nothing counts against a model.
    fn refusal(&self) -> BoxFuture<'_, Option<String>>;

    /// Told what an execution's flow spent and then what its grading did, before its place is given to another.
    fn record(&self, spent: Vec<Spend>) -> BoxFuture<'_, ()>;
}

#[derive(Debug, Clone, PartialEq)]
pub struct Spend {
    /// Its place among the run's variants.
    pub variant: usize,
    pub by: Spender,
    /// `connection/model`.
    pub model: String,
    pub usage: Usage,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Spender {
    Flow,
    Judge,
}
