//! The undo log of one delivery's changes to a record, so that a failed hook leaves none.

use super::record::{ChildRecord, Slot};
use crate::RequestError;

/// New slots need no entry, since a mark has the number of slots.
pub(super) enum Change {
    /// The child at this index was restarted, and had this slot.
    Restart(usize, Slot),
    /// The limit was set, and had this value.
    Limit(Option<usize>),
    /// A request was refused.
    Refusal(RequestError),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct JournalMark {
    slot_count: usize,
    change_count: usize,
}

pub(super) struct Journal {
    pub changes: Vec<Change>,
    pub committed: JournalMark,
    initial_slot_count: usize,
}

impl Journal {
    #[inline]
    pub fn new<R>(record: &ChildRecord<R>) -> Self {
        let committed = JournalMark { slot_count: record.len(), change_count: 0 };
        Self { changes: Vec::new(), committed, initial_slot_count: record.len() }
    }

    #[inline]
    pub fn get_mark<R>(&self, record: &ChildRecord<R>) -> JournalMark {
        JournalMark { slot_count: record.len(), change_count: self.changes.len() }
    }

    pub fn roll_back<R>(&mut self, record: &mut ChildRecord<R>, mark: JournalMark) {
        for change in self.changes.drain(mark.change_count..).rev() {
            match change {
                Change::Restart(index, slot) => record.replace_slot(index, slot, -1),
                Change::Limit(limit) => record.limit = limit,
                Change::Refusal(_) => {}
            }
        }
        record.truncate_slots(mark.slot_count);
    }

    /// Whether the delivery has spawned or restarted a child.
    pub fn has_spawned<R>(&self, record: &ChildRecord<R>) -> bool {
        record.len() > self.initial_slot_count
            || self.changes.iter().any(|change| matches!(change, Change::Restart(..)))
    }

    pub fn list_refusals(&self) -> Vec<RequestError> {
        let get_refusal = |change: &Change| match *change {
            Change::Refusal(error) => Some(error),
            _ => None,
        };
        self.changes.iter().filter_map(get_refusal).collect()
    }
}
