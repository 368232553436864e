//! The linearizability property of the Paxos model must be able to fail.

use sprag_fsm::table;

use crate::models::paxos::build_checker;
use crate::models::paxos::history::{History, Operation};
use crate::models::paxos::replica::{INITIAL_VALUE, NodeId, Value};
use crate::models::paxos::server::{SERVER, Server, send_value};

table! {
    static SERVER_WITH_STALE_READS: Table<Server> = SERVER;

    Following | Leading + Get(client, request_id) => stay : send_value;
}

#[test]
fn a_server_that_responds_to_a_get_before_the_decision_is_not_linearizable() {
    let report = build_checker(&SERVER_WITH_STALE_READS, 2).check();
    assert_eq!(report.findings.len(), 1, "{report}");
    let finding = &report.findings[0];
    assert_eq!((finding.kind, finding.place.as_str()), ("always", "linearizable"));
}

fn record_read(history: &mut History, client: NodeId, value: Value) {
    history.record_invocation(client, Operation::Read);
    history.record_return(client, Some(value));
}

#[test]
fn a_read_must_observe_a_write_that_returned_before_it() {
    for (value, expected) in [('A', true), ('B', false), (INITIAL_VALUE, false)] {
        let mut history = History::default();
        history.record_invocation(0, Operation::Write('A'));
        history.record_return(0, None);
        record_read(&mut history, 1, value);
        assert_eq!(history.is_linearizable(), expected, "a read of {value:?}");
    }
}

#[test]
fn a_pending_write_takes_effect_at_most_once() {
    let mut history = History::default();
    history.record_invocation(0, Operation::Write('A'));
    for (value, expected) in [(INITIAL_VALUE, true), ('A', true), (INITIAL_VALUE, false)] {
        record_read(&mut history, 1, value);
        assert_eq!(history.is_linearizable(), expected, "a read of {value:?}");
    }
}
