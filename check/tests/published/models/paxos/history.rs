//! The operations on a register, partially ordered by real time, and a test of linearizability.

use std::collections::{BTreeMap, BTreeSet};

use super::replica::{INITIAL_VALUE, NodeId, Value};

/// A client, and the number of operations that it invoked earlier.
type OperationId = (NodeId, usize);

#[derive(Clone, Copy, Debug, Hash)]
pub enum Operation {
    Write(Value),
    Read,
}

#[derive(Clone, Hash)]
struct Record {
    operation: Operation,
    /// The operations that had returned when this one was invoked.
    predecessors: BTreeSet<OperationId>,
    has_returned: bool,
    read_value: Option<Value>,
}

/// It stores no total order, so interleavings with the same partial order are one state.
#[derive(Clone, Default, Hash)]
pub struct History {
    records: BTreeMap<OperationId, Record>,
}

impl History {
    pub fn record_invocation(&mut self, client: NodeId, operation: Operation) {
        let index = self.records.keys().filter(|&&(invoker, _)| invoker == client).count();
        let predecessors = self.list_returned().collect();
        let record = Record { operation, predecessors, has_returned: false, read_value: None };
        self.records.insert((client, index), record);
    }

    /// Completes the last operation of `client`. `read_value` is `None` for a write.
    pub fn record_return(&mut self, client: NodeId, read_value: Option<Value>) {
        let mut records = self.records.range_mut((client, 0)..(client, usize::MAX));
        let (_, record) = records.next_back().expect("`client` must have invoked an operation");
        record.has_returned = true;
        record.read_value = read_value;
    }

    /// Whether some total order extends the partial one, and has each read return the last value
    /// written. An operation that has not returned may be omitted from that order.
    pub fn is_linearizable(&self) -> bool {
        self.can_complete_order(&mut Vec::new(), INITIAL_VALUE)
    }

    /// Backtracks over the extensions of `prefix`, after which the register holds `value`.
    fn can_complete_order(&self, prefix: &mut Vec<OperationId>, value: Value) -> bool {
        if self.list_returned().all(|id| prefix.contains(&id)) {
            return true;
        }
        self.records.iter().any(|(id, record)| {
            if prefix.contains(id) || !record.predecessors.iter().all(|it| prefix.contains(it)) {
                return false;
            }
            let next_value = match record.operation {
                Operation::Write(written_value) => written_value,
                Operation::Read if record.read_value == Some(value) => value,
                Operation::Read => return false,
            };
            prefix.push(*id);
            let is_complete = self.can_complete_order(prefix, next_value);
            prefix.pop();
            is_complete
        })
    }

    fn list_returned(&self) -> impl Iterator<Item = OperationId> {
        self.records.iter().filter(|(_, record)| record.has_returned).map(|(&id, _)| id)
    }
}
