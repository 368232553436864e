//! Spawning, messages, joins and the limit.

use std::time::Duration;

use sprag_dispatcher::{
    Address, ChildStatus, Handler, NodeKey, Nodes, Outcome, Router, compute_fingerprint,
};

use crate::support::{Fixture, ROOT};
use crate::tables::Op::*;
use crate::tables::*;

#[test]
fn messages_precede_the_one_completion() {
    let mut fixture = Fixture::start([Spawn(vec![Notify(5)]), Spawn(vec![Notify(6), Fail])]);
    fixture.perform_ops(&ROOT, [Send(0, vec![Notify(8), Succeed])]);
    let expected = [
        "1 Message(0, 5)",
        "1 Message(1, 6)",
        "1 Finished(1, Failed)",
        "1 Message(0, 8)",
        "1 Finished(0, Succeeded)",
    ];
    assert_eq!(fixture.take_log(), expected);
    let counts = fixture.get_workers().count_children(&ROOT);
    assert_eq!((counts.succeeded, counts.failed, counts.running), (1, 1, 0));
    assert_eq!(fixture.list_workers(), ["1"]);
}

#[test]
fn result_travels_with_the_completion_of_a_child_that_finishes() {
    let script = vec![SetResult(5), SpawnLeaf, Fail];
    let mut fixture = Fixture::start([Spawn(script), Spawn(vec![SetResult(6)]), Abort(1)]);
    assert_eq!(fixture.take_log(), ["1 Returned(0, Failed, 5)", "1 Finished(1, Cancelled)"]);
    fixture.perform_ops(&ROOT, [Succeed]);
    fixture.assert_empty();
}

#[test]
fn children_of_two_tables_share_one_sequence_of_indices() {
    let mut fixture = Fixture::start([Spawn(vec![]), SpawnLeaf, Spawn(vec![]), CountByTable]);
    fixture.perform_ops(&ROOT, [Broadcast(vec![Note(3)]), PingLeaf(1)]);
    let expected = [
        "1 Note(2)",
        "1 Note(1)",
        "1/0 Note(3)",
        "1/2 Note(3)",
        "1 Message(1, 7)",
        "1 Finished(1, Succeeded)",
    ];
    assert_eq!(fixture.take_log(), expected);
    let leaves = fixture.get_workers().list_children::<Leaf>(&ROOT);
    assert_eq!(leaves, [(ROOT.get_child(1), ChildStatus::Finished(Outcome::Succeeded))]);
}

#[test]
fn quorum_join_ends_as_soon_as_it_is_decided() {
    for (last_op, expected) in [(Succeed, "2 Note(1)"), (Fail, "2 Note(0)")] {
        let mut fixture = Fixture::start([Spawn(vec![])]);
        let scripts = [vec![last_op.clone()], vec![], vec![last_op]];
        let spawn = ManagerEvent::Spawn(scripts.map(Worker::new).into());
        fixture.send_event(NodeKey::<_, Manager>::new_root(2).wrap_event(spawn));
        assert_eq!(fixture.take_log(), [expected]);
        assert_eq!(fixture.list_workers(), ["1", "1/0"]);
    }
}

#[test]
fn waiting_child_starts_in_order_with_its_events() {
    let spawn = || Spawn(vec![Note(0)]);
    let mut fixture = Fixture::start([Limit(1), spawn(), spawn(), spawn(), Send(1, vec![Note(1)])]);
    fixture.perform_ops(&ROOT.get_child(1), [Note(2)]);
    assert_eq!(fixture.take_log(), ["1/0 Note(0)"]);
    assert_eq!(fixture.get_workers().count_children(&ROOT).waiting, 2);

    fixture.perform_ops(&ROOT.get_child(0), [Succeed]);
    let expected = ["1 Finished(0, Succeeded)", "1/1 Note(0)", "1/1 Note(1)", "1/1 Note(2)"];
    assert_eq!(fixture.take_log(), expected);
    fixture.perform_ops(&ROOT, [Limit(2)]);
    assert_eq!(fixture.take_log(), ["1/2 Note(0)"]);
}

#[test]
fn late_event_creates_no_child_and_is_counted() {
    let mut fixture = Fixture::start([Spawn(vec![Succeed])]);
    fixture.take_log();
    fixture.perform_ops(&ROOT.get_child(0), [Note(1)]);
    fixture.perform_ops(&ROOT.get_child(9), [Note(1)]);
    assert!(fixture.take_log().is_empty());
    assert_eq!(fixture.list_workers(), ["1"]);
    assert_eq!(fixture.get_workers().count_late_events(), 2);
}

#[test]
fn final_row_handles_late_events_only_if_the_child_is_kept_or_retained() {
    let create_leaves = || Nodes::for_children(&LEAF);
    for (leaves, expected) in [
        (create_leaves(), &[][..]),
        (create_leaves().keep_finished(), &["1/0 Note(7)"]),
        (create_leaves().retain_finished(Duration::from_secs(1)), &["1/0 Note(7)"]),
    ] {
        let mut fixture = Fixture::new(Router((Nodes::new(&MANAGER), Nodes::new(&WORKER), leaves)));
        fixture.perform_ops(&ROOT, [SpawnLeaf, PingLeaf(0)]);
        assert_eq!(fixture.take_log(), ["1 Message(0, 7)", "1 Finished(0, Succeeded)"]);
        fixture.send_event(ROOT.get_child::<Leaf>(0).wrap_event(LeafEvent::TimedOut));
        fixture.perform_ops(&ROOT, [PingLeaf(0)]);
        assert_eq!(fixture.take_log(), expected);

        fixture.perform_ops(&ROOT, [Succeed]);
        fixture.perform_ops(&ROOT, [SpawnLeaf, PingLeaf(0)]);
        assert_eq!(fixture.take_log(), ["1 Message(0, 7)", "1 Finished(0, Succeeded)"]);
    }
}

#[test]
fn state_is_independent_of_the_order_of_completions() {
    let finish_in_order = |indices: [usize; 3]| {
        let mut fixture = Fixture::start(vec![Spawn(vec![]); 4]);
        indices.iter().for_each(|&it| fixture.perform_ops(&ROOT.get_child(it), [Succeed]));
        fixture.simulator.into_handler()
    };
    let [first, second, other] = [[0, 1, 3], [3, 1, 0], [0, 1, 2]].map(finish_in_order);
    assert_eq!(first, second);
    assert_eq!(compute_fingerprint(&first), compute_fingerprint(&second));
    assert_ne!(first, other);
    assert_ne!(compute_fingerprint(&first), compute_fingerprint(&other));
}

#[test]
fn delivery_changes_only_the_identified_recipient() {
    let mut fixture = Fixture::new(create_forest());
    let script = vec![Limit(1), Spawn(vec![Notify(1), Spawn(vec![]), Succeed]), Spawn(vec![Fail])];
    fixture.simulator.send(ROOT.wrap_event(Input::Do([script, vec![Send(1, vec![])]].concat())));
    while let Some(event) = fixture.simulator.queue().front().cloned() {
        let mut expected = fixture.get_workers().clone();
        let is_recipient = |address: &&Address<u32>| {
            Forest::identify_recipient(&event) == Some(compute_fingerprint(address))
        };
        let recipient = [&event.0].into_iter().chain(event.0.get_parent()).find(is_recipient);
        fixture.simulator.step().unwrap();
        expected.copy_key(fixture.get_workers(), recipient.unwrap());
        assert_eq!(&expected, fixture.get_workers(), "after {event:?}");
    }
    assert_eq!(fixture.get_workers().count_children(&ROOT).failed, 1);
}
