//! Ending a dispatcher, well or badly.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Duration;

use sprag_dispatcher::{AskError, AsyncDispatcher, Failure, SpawnError};

use crate::support::Action::{All, Command, Note, Panic};
use crate::support::{
    HOUR, ScriptedHandler, TIMEOUT, block_handler, block_on, create_builder, create_gate,
    end_and_release, list_queued_notes, list_unfinished, send, spawn_default, start,
};

#[test]
fn a_stop_returns_plain_asked_and_coalesced_events_in_order() {
    let dispatcher = spawn_default();
    let client = dispatcher.client();
    let held = block_handler(&client);
    client.send(Note(1)).unwrap();
    client.coalescer().send((), Note(2)).unwrap();
    client.send(Note(3)).unwrap();
    client.ask(Note(4), |_| ()).wait_timeout(Duration::ZERO).unwrap_err();
    client.send(Note(5)).unwrap();
    assert_eq!(
        list_queued_notes(&end_and_release(&client, held, || dispatcher.stop()).unwrap()),
        [1, 2, 3, 4, 5]
    );
}

#[test]
fn a_drain_returns_pending_timers_and_does_not_wait_for_them() {
    let dispatcher = spawn_default();
    dispatcher.sender().send(start(7, HOUR, Note(1))).unwrap();
    let snapshot = dispatcher.drain(TIMEOUT).unwrap();
    let [timer] = &snapshot.timers[..] else { panic!("one timer is pending") };
    assert_eq!(timer.key, 7);
    assert!((HOUR - TIMEOUT..=HOUR).contains(&(timer.due - snapshot.now)));
}

#[test]
fn a_panic_releases_nothing_that_its_delivery_emitted() {
    let dispatcher = spawn_default();
    let failing = All(vec![send(Note(9)), Command(9), start(0, HOUR, Note(9)), Panic]);
    dispatcher.sender().send_batch([send(Note(2)), failing, Note(1)]).unwrap();
    let failed = dispatcher.join().unwrap_err();
    assert_eq!(failed.cause, Failure::Panicked("as told".into()));
    assert_eq!(list_queued_notes(&failed.remains), [1, 2]);
    assert!(failed.remains.timers.is_empty() && failed.remains.commands.is_empty());
}

#[test]
fn an_asker_hears_of_a_panic_without_waiting_for_the_owner() {
    let dispatcher = spawn_default();
    assert!(matches!(dispatcher.client().ask(Panic, |_| ()).wait(), Err(AskError::Abandoned)));
    assert!(!dispatcher.sender().wait_idle(TIMEOUT));
    assert!(dispatcher.join().is_err());
}

#[test]
fn a_service_that_panics_during_a_drain_fails_it() {
    let dispatcher =
        create_builder().service("mail", |_| true, |_, _| panic!("no stamps")).spawn().unwrap();
    dispatcher.sender().send(All(vec![Command(1), Command(2)])).unwrap();
    let failed = dispatcher.drain(TIMEOUT).unwrap_err();
    assert_eq!(failed.cause.to_string(), "the service `mail` panicked: no stamps");
    assert_eq!(list_unfinished(&failed.remains), [("mail", 1, true), ("mail", 2, false)]);
}

#[test]
fn after_a_stop_and_a_restore_each_service_has_performed_each_command_once() {
    let (gate, held) = create_gate();
    let (log, performed) = crossbeam_channel::unbounded();
    let with_services = |builder: sprag_dispatcher::Builder<ScriptedHandler>| {
        let (gate, log) = (gate.clone(), log.clone());
        builder.service("fast", |_| true, move |command, _| log.send(command).unwrap()).service(
            "slow",
            |_| true,
            move |command, reply| {
                gate.wait_until_open();
                reply.answer(Note(command));
            },
        )
    };
    let dispatcher = with_services(create_builder()).spawn().unwrap();
    dispatcher.sender().send(All(vec![Command(1), Command(2)])).unwrap();
    held.wait_for_arrival();
    assert_eq!(Vec::from_iter(performed.iter().take(2)), [1, 2]);
    let snapshot = end_and_release(&dispatcher.sender(), held, || dispatcher.stop()).unwrap();
    assert_eq!(
        (list_queued_notes(&snapshot), list_unfinished(&snapshot)),
        (vec![1], vec![("slow", 2, false)])
    );

    let without = AsyncDispatcher::restore(snapshot.clone()).spawn();
    assert!(matches!(without, Err(SpawnError::MissingService(name)) if name == "slow"));
    let restored = with_services(AsyncDispatcher::restore(snapshot)).spawn().unwrap();
    assert_eq!(restored.drain(TIMEOUT).unwrap().handler.notes, [1, 2]);
    assert!(performed.is_empty());
}

#[test]
fn dropping_a_dispatcher_drains_it_and_leaves_no_thread() {
    thread_local!(static UNTIL_EXIT: RefCell<Vec<Arc<()>>> = RefCell::default());
    let alive = Arc::new(());
    let (in_service, in_loop) = (Arc::clone(&alive), Arc::clone(&alive));
    let (log, performed) = crossbeam_channel::unbounded();
    let dispatcher = create_builder().service(
        "only",
        |_| true,
        move |command, _| {
            UNTIL_EXIT.with_borrow_mut(|kept| kept.push(Arc::clone(&in_service)));
            log.send(command).unwrap();
        },
    );
    let dispatcher = dispatcher.spawn().unwrap();
    let client = dispatcher.client();
    client.query(|_| UNTIL_EXIT.with_borrow_mut(|kept| kept.push(in_loop))).wait().unwrap();
    client.send(send(Command(1))).unwrap();

    drop(dispatcher);
    assert_eq!(performed.try_recv(), Ok(1));
    assert_eq!(Arc::strong_count(&alive), 1);
}

#[test]
fn a_dispatcher_can_be_dropped_on_its_own_thread() {
    let dispatcher = spawn_default();
    let client = dispatcher.client();
    client.query(move |_| drop(dispatcher)).wait().unwrap();
    block_on(client.stopped());
}

#[test]
fn waiting_for_an_answer_on_the_handlers_thread_is_refused_and_does_not_hang() {
    let dispatcher = spawn_default();
    let (client, inner) = (dispatcher.client(), dispatcher.client());
    let nested = client.query(move |_| inner.query(|_| ()).wait().is_ok()).wait();
    assert!(
        matches!(nested, Err(AskError::Panicked(why)) if why.contains("cannot wait for its own"))
    );
}
