//! What the job knows of its attempts' output: where it is, and whether it can be read.

use std::collections::BTreeMap;

use crate::{AttemptId, CompletionStatus, NodeId, TaskId};

/// News of an attempt that has ended. Reduces read these to find the maps' output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Completion {
    /// The attempt.
    pub attempt: AttemptId,
    /// How it ended.
    pub status: CompletionStatus,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Outputs {
    completions: Vec<Completion>,
    /// Where in `completions` each task's standing success is.
    last_success: BTreeMap<TaskId, usize>,
    /// Every map attempt that ever succeeded, by its node and its place in that node's order.
    maps_by_node: BTreeMap<(NodeId, u32), AttemptId>,
    fetch_failures: BTreeMap<AttemptId, u32>,
}

impl Outputs {
    pub fn completions(&self) -> &[Completion] {
        &self.completions
    }

    pub fn announce(&mut self, attempt: AttemptId, status: CompletionStatus) {
        if let Some(older) = self.last_success.remove(&attempt.task) {
            self.completions[older].status = CompletionStatus::Obsolete;
        }
        if status == CompletionStatus::Succeeded {
            self.last_success.insert(attempt.task, self.completions.len());
        }
        self.completions.push(Completion { attempt, status });
    }

    /// Hands over the news so far, for a reader that keeps its own account of what is obsolete.
    pub fn take_completions(&mut self) -> Vec<Completion> {
        self.last_success.clear();
        std::mem::take(&mut self.completions)
    }

    pub fn forget_nodes(&mut self) {
        self.maps_by_node = BTreeMap::new();
    }

    pub fn place_map(&mut self, attempt: AttemptId, node: NodeId) {
        let last = self.maps_by_node.range((node, 0)..=(node, u32::MAX)).next_back();
        let place = last.map_or(0, |(&(_, place), _)| place + 1);
        self.maps_by_node.insert((node, place), attempt);
    }

    pub fn maps_on(&self, node: NodeId) -> impl Iterator<Item = AttemptId> {
        self.maps_by_node.range((node, 0)..=(node, u32::MAX)).map(|(_, &attempt)| attempt)
    }

    /// Counts one more failed fetch. If that is too many, says so and starts the count again.
    pub fn fetch_failed(&mut self, map: AttemptId, too_many: impl FnOnce(u32) -> bool) -> bool {
        let reports = self.fetch_failures.remove(&map).unwrap_or(0) + 1;
        let is_lost = too_many(reports);
        if !is_lost {
            self.fetch_failures.insert(map, reports);
        }
        is_lost
    }
}
