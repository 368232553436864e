//! Cancelling, aborting, detaching, and the reuse of a root key.

use sprag_dispatcher::{Nodes, Router};

use crate::support::{Fixture, ROOT};
use crate::tables::Op::*;
use crate::tables::*;

#[test]
fn cancelled_child_cleans_up_first() {
    let mut fixture = Fixture::start([Spawn(vec![Note(1), SpawnLeaf])]);
    fixture.perform_ops(&ROOT, [Cancel(0)]);
    assert_eq!(fixture.take_log(), ["1/0 Note(1)", "1/0 Finished(0, Cancelled)"]);
    assert_eq!(fixture.get_workers().get_state(&ROOT.get_child(0)), Some(Stage::Stopping));
    fixture.advance_time(CLEANUP_TIMEOUT);
    assert_eq!(fixture.take_log(), ["1 Finished(0, Cancelled)"]);
}

#[test]
fn cancelled_waiting_child_never_starts() {
    for cancel in [CancelAll, AbortAll] {
        let spawn = || Spawn(vec![Note(1)]);
        let mut fixture =
            Fixture::start([Limit(1), Spawn(vec![Succeed]), spawn(), spawn(), cancel]);
        let expected =
            ["1 Finished(0, Succeeded)", "1 Finished(1, Cancelled)", "1 Finished(2, Cancelled)"];
        assert_eq!(fixture.take_log(), expected);
    }
}

#[test]
fn end_of_a_parent_removes_its_descendants_with_their_commands_and_timers() {
    let endings = [Succeed, Fail].map(|op| ROOT.wrap_event(Input::Do(vec![op])));
    for ending in endings.into_iter().chain([ROOT.create_abort()]) {
        let grandchild = Spawn(vec![Note(2), After(5, vec![]), SpawnLeaf]);
        let mut fixture = Fixture::start([Limit(1), Spawn(vec![Note(1), grandchild]), SpawnLeaf]);
        assert_eq!(fixture.simulator.commands().len(), 2);
        fixture.send_event(ending);
        assert!(fixture.take_log().is_empty());
        fixture.assert_empty();
    }
}

#[test]
fn abort_cancels_only_the_commands_of_that_child() {
    let mut fixture = Fixture::start([Note(0), Spawn(vec![Note(1)]), Spawn(vec![Note(2)])]);
    fixture.perform_ops(&ROOT, [Abort(0), Abort(0)]);
    assert_eq!(fixture.take_log(), ["1 Note(0)", "1/1 Note(2)", "1 Finished(0, Cancelled)"]);
}

#[test]
fn many_aborts_in_one_drain_spare_other_commands_and_later_ones() {
    let mut fixture = Fixture::start([vec![Note(0)], vec![Spawn(vec![Note(1)]); 20_000]].concat());
    fixture.simulator.send(ROOT.create_abort());
    fixture.perform_ops(&ROOT, [Note(2), Spawn(vec![Note(3)])]);
    assert_eq!(fixture.take_log(), ["1 Note(2)", "1/0#1 Note(3)"]);
}

#[test]
fn abort_reports_deferred_events() {
    let mut fixture = Fixture::start([Spawn(vec![])]);
    fixture.send_event(ROOT.get_child::<Worker>(0).wrap_event(Input::Later));
    fixture.perform_ops(&ROOT, [Abort(0)]);
    assert_eq!(fixture.take_errors(), ["the machine 1/0 finished with 1 deferred events"]);
    assert_eq!(fixture.take_log(), ["1 Finished(0, Cancelled)"]);
}

#[test]
fn detached_child_outlives_its_parent() {
    let mut fixture = Fixture::start([Limit(0), Detach(vec![Note(1)]), AbortAll, Succeed]);
    assert_eq!(fixture.take_log(), ["1/0 Note(1)"]);
    assert_eq!(fixture.list_workers(), ["1/0"]);
    fixture.perform_ops(&ROOT.get_child(0), [Notify(1), Succeed]);
    assert!(fixture.take_log().is_empty());
    fixture.assert_empty();
}

#[test]
fn reused_root_key_is_separate_from_the_old_descendants() {
    let script = || [Spawn(vec![Detach(vec![]), Succeed])];
    let mut fixture = Fixture::start(script());
    fixture.perform_ops(&ROOT, [Succeed]);
    fixture.perform_ops(&ROOT, script());
    assert_eq!(fixture.take_log(), ["1 Finished(0, Succeeded)"; 2]);
    assert_eq!(fixture.list_workers(), ["1", "1/0/0", "1/0#1/0"]);

    fixture.advance_time(IDLE_TIMEOUT);
    assert_eq!(fixture.take_log().len(), 3);
    fixture.assert_empty();
}

#[test]
fn kept_parent_counts_the_children_that_its_end_aborted() {
    let workers = Nodes::new(&WORKER).keep_finished();
    let mut fixture =
        Fixture::new(Router((Nodes::new(&MANAGER), workers, Nodes::for_children(&LEAF))));
    fixture.perform_ops(&ROOT, [Limit(1), Spawn(vec![]), SpawnLeaf, Succeed]);
    assert!(fixture.take_log().is_empty());
    assert_eq!(fixture.get_workers().count_children(&ROOT).cancelled, 2);
    fixture.send_event(ROOT.create_abort());
    fixture.assert_empty();
}
