//! Commands as state: ids, restores and cancellation.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use crossbeam_channel::Receiver;
use sprag_dispatcher::{
    AsyncDispatcher, Builder, InDoubt, Responder, SendError, Simulator, Snapshot,
};

use crate::support::Action::{self, All, CancelCommand, Command, Note};
use crate::support::{
    ScriptedHandler, TIMEOUT, add_manual_service, block_handler, create_builder, create_gate,
    end_and_release, list_queued_notes, list_unfinished,
};

type Jobs = Receiver<(u32, Responder<Action>)>;

fn spawn_manual() -> (AsyncDispatcher<ScriptedHandler>, Jobs) {
    let (builder, jobs) = add_manual_service(create_builder(), "manual");
    (builder.spawn().unwrap(), jobs)
}

/// Returns a snapshot in which command 1 has started and command 2 has not.
fn create_interrupted_snapshot() -> Snapshot<ScriptedHandler> {
    let (gate, guard) = create_gate();
    let builder = create_builder().service("bank", |_| true, move |_, _| gate.wait_until_open());
    let dispatcher = builder.spawn().unwrap();
    dispatcher.sender().send(All(vec![Command(1), Command(2)])).unwrap();
    guard.wait_for_arrival();
    *dispatcher.drain(Duration::ZERO).unwrap_err().remains
}

fn add_echo_service(builder: Builder<ScriptedHandler>) -> Builder<ScriptedHandler> {
    builder.service("bank", |_| true, |command, reply| drop(reply.answer(Note(command))))
}

#[test]
fn a_command_is_unfinished_until_the_last_clone_of_its_responder_is_dropped() {
    let (dispatcher, jobs) = spawn_manual();
    dispatcher.sender().send(Command(1)).unwrap();
    let (_, responder) = jobs.recv_timeout(TIMEOUT).unwrap();
    let clone = responder.clone();
    responder.answer(Note(1));
    let snapshot = dispatcher.snapshot().wait().unwrap().unwrap();
    assert_eq!(list_unfinished(&snapshot), [("manual", 1, true)]);

    clone.send(Note(2)).unwrap();
    drop(clone);
    let snapshot = dispatcher.drain(TIMEOUT).unwrap();
    assert_eq!((snapshot.inboxes.len(), snapshot.handler.notes), (0, vec![1, 2]));
}

#[test]
fn an_idempotent_service_repeats_a_started_command_with_its_id() {
    let snapshot = create_interrupted_snapshot();
    let saved_ids = Vec::from_iter(snapshot.inboxes.get_commands().iter().flat_map(|it| it.id));
    let list_ids = || {
        let (sender, receiver) = crossbeam_channel::unbounded();
        let dispatcher = AsyncDispatcher::restore(snapshot.clone())
            .idempotent_service("bank", |_| true, move |_, it| sender.send(it.get_id()).unwrap())
            .spawn()
            .unwrap();
        dispatcher.sender().send(Command(3)).unwrap();
        assert!(dispatcher.drain(TIMEOUT).unwrap().inboxes.is_empty());
        Vec::from_iter(receiver)
    };
    let (first, second) = (list_ids(), list_ids());
    assert_eq!((&first[..2], &second[..2]), (&saved_ids[..], &saved_ids[..]));
    assert!(!first[..2].contains(&first[2]) && !first.contains(&second[2]));
}

#[test]
fn by_default_a_command_in_doubt_is_kept_and_not_run() {
    let mut snapshot = create_interrupted_snapshot();
    for _ in 0..2 {
        let dispatcher = add_echo_service(AsyncDispatcher::restore(snapshot)).spawn().unwrap();
        snapshot = dispatcher.drain(TIMEOUT).unwrap();
        assert_eq!(list_unfinished(&snapshot), [("bank", 1, true)]);
        assert_eq!(snapshot.handler.notes, [2]);
    }
}

#[test]
fn the_owner_decides_a_command_in_doubt() {
    for (decision, expected_notes) in [
        (InDoubt::Retry, vec![1, 2]),
        (InDoubt::Respond(Note(9)), vec![9, 2]),
        (InDoubt::Discard, vec![2]),
    ] {
        let builder =
            AsyncDispatcher::restore(create_interrupted_snapshot()).on_in_doubt(move |it| {
                assert_eq!((it.service.as_str(), it.command), ("bank", 1));
                decision.clone()
            });
        let snapshot = add_echo_service(builder).spawn().unwrap().drain(TIMEOUT).unwrap();
        assert_eq!((snapshot.inboxes.len(), snapshot.handler.notes), (0, expected_notes));
    }
}

#[test]
fn the_simulator_preserves_the_service_id_and_progress_of_restored_commands() {
    let snapshot = create_interrupted_snapshot();
    let simulator = Simulator::restore(snapshot.clone());
    assert_eq!((simulator.commands(), simulator.get_started_commands()[0].command), (&[2][..], 1));
    let copy = simulator.into_snapshot();
    assert_eq!((copy.inboxes, copy.commands), (snapshot.inboxes, vec![]));
}

#[test]
fn a_command_whose_response_was_refused_by_a_stop_stays_unfinished() {
    let (gate, guard) = create_gate();
    let perform = move |command, reply: Responder<_>| {
        gate.wait_until_open();
        reply.send(Note(command)).unwrap_err();
    };
    let dispatcher = create_builder().service("bank", |_| true, perform).spawn().unwrap();
    dispatcher.sender().send(Command(1)).unwrap();
    guard.wait_for_arrival();
    let snapshot = end_and_release(&dispatcher.sender(), guard, || dispatcher.stop()).unwrap();
    assert_eq!(list_unfinished(&snapshot), [("bank", 1, true)]);
}

#[test]
fn an_undelivered_answer_replaces_its_command_in_the_snapshot() {
    let (dispatcher, jobs) = spawn_manual();
    let sender = dispatcher.sender();
    sender.send(Command(1)).unwrap();
    let (_, responder) = jobs.recv_timeout(TIMEOUT).unwrap();
    let guard = block_handler(&sender);
    responder.answer(Note(1));
    let snapshot = end_and_release(&sender, guard, || dispatcher.stop()).unwrap();
    assert_eq!((list_queued_notes(&snapshot), snapshot.inboxes.len()), (vec![1], 0));
}

#[test]
fn a_cancelled_command_that_has_not_started_never_runs() {
    let (gate, guard) = create_gate();
    let perform = move |command, reply: Responder<_>| {
        gate.wait_until_open();
        assert_ne!(command, 2);
        reply.answer(Note(command));
    };
    let dispatcher = create_builder().service("bank", |_| true, perform).spawn().unwrap();
    let client = dispatcher.client();
    client.send_batch([Command(1), Command(2), Command(3)]).unwrap();
    client.ask(CancelCommand(2), |_| ()).wait().unwrap();
    drop(guard);
    assert_eq!(dispatcher.drain(TIMEOUT).unwrap().handler.notes, [1, 3]);
}

#[test]
fn the_responses_of_a_cancelled_command_are_dropped_and_counted() {
    let (dispatcher, jobs) = spawn_manual();
    let client = dispatcher.client();
    client.send(Command(1)).unwrap();
    let (_, responder) = jobs.recv_timeout(TIMEOUT).unwrap();
    let guard = block_handler(&client);
    client.send(CancelCommand(1)).unwrap();
    responder.send(Note(1)).unwrap();
    assert!(!responder.is_cancelled());
    drop(guard);

    assert!(dispatcher.snapshot().wait().unwrap().unwrap().inboxes.is_empty());
    assert!(responder.is_cancelled());
    assert!(matches!(responder.send(Note(2)), Err(SendError::Stopped(_))));
    responder.answer(Note(3));
    assert!(client.wait_idle(TIMEOUT));
    assert_eq!((client.stats().dropped_responses, client.stats().queued()), (3, 0));
    assert_eq!(dispatcher.drain(TIMEOUT).unwrap().handler.notes, []);
}

#[test]
fn the_simulator_cancels_commands_that_have_not_been_taken() {
    let mut simulator = Simulator::new(ScriptedHandler::default());
    simulator.deliver(All(vec![Command(1), Command(2), CancelCommand(1), Command(1)])).unwrap();
    assert_eq!(simulator.commands(), [2, 1]);
}

#[test]
fn a_service_that_catches_its_own_panic_finishes_the_commands_that_it_dropped() {
    let mut batch = Vec::new();
    let perform = move |command, reply: Responder<_>| {
        batch.push(reply);
        let flush = || {
            let _responders = std::mem::take(&mut batch);
            panic!("injected panic");
        };
        assert!(command == 1 || catch_unwind(AssertUnwindSafe(flush)).is_err());
    };
    let dispatcher = create_builder().service("bank", |_| true, perform).spawn().unwrap();
    dispatcher.sender().send_batch([Command(1), Command(2)]).unwrap();
    assert!(dispatcher.drain(TIMEOUT).unwrap().inboxes.is_empty());
}

#[test]
fn a_stop_keeps_the_commands_whose_responders_a_service_has_stored() {
    let ((sender, arrivals), mut batch) = (crossbeam_channel::unbounded(), Vec::new());
    let perform = move |command, responder| {
        batch.push(responder);
        sender.send(command).unwrap();
    };
    let dispatcher = create_builder().service("batch", |_| true, perform).spawn().unwrap();
    dispatcher.sender().send_batch([Command(1), Command(2)]).unwrap();
    assert!(arrivals.iter().take(2).eq([1, 2]));
    let snapshot = dispatcher.stop().unwrap();
    assert_eq!(list_unfinished(&snapshot), [("batch", 1, true), ("batch", 2, true)]);
}

#[test]
fn an_answer_finishes_a_command_whose_progress_report_was_refused() {
    let (gate, guard) = create_gate();
    let perform = move |command, reply: Responder<_>| {
        gate.wait_until_open();
        reply.send(Note(0)).unwrap_err();
        reply.answer(Note(command));
    };
    let dispatcher = create_builder().service("bank", |_| true, perform).spawn().unwrap();
    dispatcher.sender().send(Command(1)).unwrap();
    guard.wait_for_arrival();
    let snapshot = end_and_release(&dispatcher.sender(), guard, || dispatcher.stop()).unwrap();
    assert_eq!((list_queued_notes(&snapshot), snapshot.inboxes.len()), (vec![1], 0));
}
