//! What an earlier master left behind.

use std::time::Duration;

use crate::{Counters, NodeId, Outcome};

/// A task as an earlier master last recorded it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TaskRecord {
    /// How the task ended.
    pub outcome: Outcome,
    /// Its attempts, in the order that they ended.
    pub attempts: Vec<AttemptRecord>,
}

/// An attempt as an earlier master last recorded it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AttemptRecord {
    /// Its number within its task.
    pub number: u32,
    /// How it ended, or `None` if it was still running.
    pub outcome: Option<Outcome>,
    /// Where it ran.
    pub node: NodeId,
    /// Whether the output that it committed is gone.
    pub output_lost: bool,
    /// When it was launched.
    pub launch_time: Option<Duration>,
    /// When it ended.
    pub finish_time: Option<Duration>,
    /// Its last counters.
    pub counters: Counters,
    /// Why it failed, or nothing.
    pub error: String,
}

impl AttemptRecord {
    /// A record with its output in place, and without times, counters or error.
    pub fn new(number: u32, outcome: Option<Outcome>, node: NodeId) -> Self {
        Self {
            number,
            outcome,
            node,
            output_lost: false,
            launch_time: None,
            finish_time: None,
            counters: Counters::default(),
            error: String::new(),
        }
    }
}
