//! Hooks that fail or panic, restarts, and refused requests.

use sprag_dispatcher::{MAX_TREE_DEPTH, NodeKey, Nodes, Router};

use crate::support::{Fixture, ROOT};
use crate::tables::Op::*;
use crate::tables::*;

#[test]
fn crash_of_a_child_is_an_event_for_its_parent() {
    for (op, cause) in [
        (ReturnError, "The hook for Do at Running failed: scripted error"),
        (Panic, "a hook panicked: scripted panic"),
    ] {
        let mut fixture = Fixture::start([Spawn(vec![Note(1), Spawn(vec![Note(2)])])]);
        fixture.perform_ops(&ROOT.get_child(0), [Detach(vec![]), Notify(3), op]);
        assert_eq!(fixture.take_errors(), [format!("the child 1/0 crashed: {cause}")]);
        assert_eq!(fixture.take_log(), ["1 Finished(0, Crashed)"]);
        fixture.perform_ops(&ROOT, [Succeed]);
        fixture.assert_empty();
    }
}

#[test]
fn invalid_event_is_reported_and_the_child_continues() {
    let mut fixture = Fixture::start([Spawn(vec![])]);
    fixture.send_event(ROOT.get_child::<Worker>(0).wrap_event(Input::Start));
    assert_eq!(fixture.take_errors(), ["Invalid event: Start at Running (key 1/0)"]);
    assert_eq!(fixture.list_workers(), ["1", "1/0"]);
}

#[test]
fn restarted_child_gets_no_event_of_the_old_one() {
    let mut fixture = Fixture::start([Spawn(vec![Fail])]);
    fixture.perform_ops(&ROOT, [Restart(0, vec![Note(1)]), Send(0, vec![Note(2)])]);
    fixture.perform_ops(&ROOT.get_child(0), [Note(3)]);
    assert_eq!(fixture.take_log(), ["1 Finished(0, Failed)", "1/0#1 Note(1)", "1/0#1 Note(2)"]);
    let counts = fixture.get_workers().count_children(&ROOT);
    assert_eq!((counts.running, counts.failed), (1, 0));

    let (restarted, _) = fixture.get_workers().find_child(&ROOT, 0).unwrap();
    fixture.perform_ops(&restarted, [Fail]);
    fixture.perform_ops(&ROOT, [ReplaceWithLeaf(0), PingLeaf(0)]);
    let expected = ["1 Finished(0, Failed)", "1 Message(0, 7)", "1 Finished(0, Succeeded)"];
    assert_eq!(fixture.take_log(), expected);
}

#[test]
fn failed_hook_rolls_back_its_requests() {
    let mut fixture = Fixture::start([Spawn(vec![Fail]), Spawn(vec![])]);
    let before = fixture.simulator.handler().clone();
    let ops = [Limit(1), Restart(0, vec![]), SpawnLeaf, CancelAll, Abort(1), Abort(9), ReturnError];
    fixture.perform_ops(&ROOT, ops);
    assert_eq!(
        fixture.take_errors(),
        ["The hook for Do at Running failed: scripted error (key 1)"]
    );
    assert_eq!(fixture.simulator.handler(), &before);
    assert_eq!(fixture.get_workers().count_children(&ROOT), before.0.1.count_children(&ROOT));
}

#[test]
fn root_whose_first_hook_fails_leaves_nothing() {
    let mut fixture = Fixture::start([Limit(3), SpawnLeaf, ReturnError]);
    assert_eq!(fixture.take_errors().len(), 1);
    fixture.assert_empty();
}

#[test]
fn root_that_panics_is_quarantined_until_it_is_aborted() {
    let mut fixture = Fixture::start([Spawn(vec![Note(1)])]);
    fixture.perform_ops(&ROOT, [SpawnLeaf, Panic]);
    fixture.perform_ops(&ROOT, [Note(2)]);
    let expected = [
        "the machine 1 is set aside, because a hook panicked: scripted panic",
        "the machine 1 is set aside, and refused an event",
    ];
    assert_eq!(fixture.take_errors(), expected);
    assert!(fixture.take_log().is_empty());
    assert_eq!(fixture.get_workers().iter_quarantined().len(), 1);
    fixture.send_event(ROOT.create_abort());
    fixture.assert_empty();
}

#[test]
fn refused_request_is_reported_and_the_step_continues() {
    for (op, expected) in [
        (Cancel(1), "there is no child 1"),
        (Send(usize::MAX, vec![]), "there is no child 1844"),
        (PingLeaf(0), "the child 0 belongs to another table"),
        (Restart(0, vec![]), "the child 0 has not finished"),
        (Notify(1), "the machine has no parent"),
    ] {
        let mut fixture = Fixture::start([Spawn(vec![]), op, Note(1)]);
        let errors = fixture.take_errors();
        assert!(errors.len() == 1 && errors[0].starts_with(expected), "{errors:?}");
        assert_eq!(fixture.take_log(), ["1 Note(1)"]);
    }
}

#[test]
fn recursion_ends_at_the_depth_limit() {
    let mut fixture = Fixture::start([Recurse]);
    let errors = fixture.take_errors();
    assert!(
        errors.len() == 1 && errors[0].contains("exceeds the depth limit of 256"),
        "{errors:?}"
    );
    assert_eq!(fixture.get_workers().len(), MAX_TREE_DEPTH + 1);
    assert_eq!(fixture.take_log(), [format!("1{} Finished(0, Crashed)", "/0".repeat(256))]);
    fixture.restore_from_bytes();
    fixture.perform_ops(&ROOT, [Succeed]);
    fixture.assert_empty();
}

#[test]
fn mistakes_in_the_handler_are_reported() {
    let spawn = |script| ManagerEvent::Spawn(vec![Worker::new(script)]);
    let mut fixture = Fixture::start([Spawn(vec![])]);
    fixture.send_event(NodeKey::<_, Manager>::new_root(1).wrap_event(spawn(vec![])));
    fixture.send_event(NodeKey::<_, Manager>::new_root(2).wrap_event(spawn(vec![Notify(1)])));
    let errors = fixture.take_errors();
    assert!(errors[0].starts_with("the child 1/0 was not started, because its address is in use"));
    assert!(errors[1].starts_with("the parent of 2/0 takes no messages"), "{errors:?}");

    let workers = Nodes::for_children(&WORKER);
    let mut fixture =
        Fixture::new(Router((Nodes::new(&MANAGER), workers, Nodes::for_children(&LEAF))));
    fixture.perform_ops(&ROOT, []);
    assert!(fixture.take_errors()[0].starts_with("the root 1 cannot be created"));
}
