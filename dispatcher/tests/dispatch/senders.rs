//! Order, fairness, requests and services.

use std::thread;
use std::time::Duration;

use sprag_dispatcher::{AskError, Failure, SendError, SpawnError};

use crate::support::Action::{All, Command, Fail, Note, Spin, Wait};
use crate::support::{
    TIMEOUT, block_handler, create_builder, create_gate, end_and_release, list_queued_notes, send,
    spawn_default, start,
};

#[test]
fn t5_a_follow_up_waits_for_its_cause_to_finish_and_for_the_queue() {
    let dispatcher = spawn_default();
    dispatcher.sender().send_batch([All(vec![send(Note(3)), Note(1)]), Note(2)]).unwrap();
    assert_eq!(dispatcher.drain(TIMEOUT).unwrap().handler.notes, [1, 2, 3]);
}

#[test]
fn t3_what_a_failed_delivery_emitted_is_discarded() {
    let dispatcher = create_builder().on_error(|_| Ok(())).spawn().unwrap();
    let failing = All(vec![send(Note(1)), Command(1), start(0, Duration::ZERO, Note(1)), Fail(0)]);
    dispatcher.sender().send_batch([failing, Note(2)]).unwrap();
    let snapshot = dispatcher.drain(TIMEOUT).unwrap();
    assert_eq!(snapshot.handler.notes, [2]);
    assert!(snapshot.timers.is_empty() && snapshot.commands.is_empty());
}

#[test]
fn endless_follow_ups_starve_neither_senders_nor_timers() {
    let dispatcher = create_builder().capacity(4).spawn().unwrap();
    let (client, (gate, fired)) = (dispatcher.client(), create_gate());
    client.send(All(vec![Spin; 100])).unwrap();
    client.send_batch((0..20).map(Note)).unwrap();
    assert_eq!(client.query(|handler| handler.notes.len()).wait().unwrap(), 20);
    client.send(start(0, Duration::ZERO, Wait(gate))).unwrap();
    fired.wait_for_arrival();
    drop(fired);
    assert_eq!(dispatcher.stop().unwrap().queue.len(), 100);
}

#[test]
fn a_flood_of_senders_does_not_starve_follow_ups() {
    let dispatcher = create_builder().capacity(4).spawn().unwrap();
    let (sender, (gate, reached)) = (dispatcher.sender(), create_gate());
    let flood = thread::spawn(move || while sender.send(All(Vec::new())).is_ok() {});
    dispatcher.sender().send((0..20).fold(Wait(gate), |action, _| send(action))).unwrap();
    reached.wait_for_arrival();
    drop(reached);
    assert!(dispatcher.drain(TIMEOUT).is_ok());
    flood.join().unwrap();
}

#[test]
fn a_refused_batch_returns_its_unsent_events() {
    let dispatcher = create_builder().capacity(3).spawn().unwrap();
    let sender = dispatcher.sender();
    let held = block_handler(&sender);
    let batch = thread::spawn(move || sender.send_batch((0..5).map(Note)));
    let sender = dispatcher.sender();
    while sender.stats().queued() < 3 {
        thread::yield_now();
    }
    let snapshot = end_and_release(&sender, held, || dispatcher.stop()).unwrap();
    assert_eq!(list_queued_notes(&snapshot), [0, 1, 2]);
    assert!(matches!(batch.join().unwrap().unwrap_err().into_event()[..], [Note(3), Note(4)]));
}

#[test]
fn a_request_takes_its_turn_among_events() {
    let dispatcher = spawn_default();
    let client = dispatcher.client();
    client.send(Note(1)).unwrap();
    let seen =
        client.ask(All(vec![Note(2), send(Note(3))]), |handler| handler.notes.clone()).wait();
    assert_eq!(seen.unwrap(), [1, 2]);
}

#[test]
fn an_asker_gets_the_error_and_dispatch_goes_on() {
    let dispatcher = spawn_default();
    let client = dispatcher.client();
    assert!(matches!(client.ask(Fail(7), |_| ()).wait(), Err(AskError::Handler(7))));
    let read = client.query(|handler| handler.notes[0]).wait();
    assert!(matches!(read, Err(AskError::Panicked(message)) if message.contains("out of bounds")));
    assert!(dispatcher.drain(TIMEOUT).is_ok());
}

#[test]
fn the_error_of_an_abandoned_request_goes_to_the_policy_and_by_default_stops_nothing() {
    for (builder, expected) in
        [(create_builder(), None), (create_builder().on_error(Err), Some(Failure::Handler(7)))]
    {
        let dispatcher = builder.spawn().unwrap();
        let client = dispatcher.client();
        let guard = block_handler(&client);
        let answer = client.ask(Fail(7), |_| ()).wait_timeout(Duration::ZERO);
        assert!(matches!(answer, Err(AskError::TimedOut)));
        drop(guard);
        assert_eq!(dispatcher.drain(TIMEOUT).err().map(|failed| failed.cause), expected);
    }
}

#[test]
fn a_refused_request_returns_its_event() {
    let dispatcher = create_builder().capacity(1).spawn().unwrap();
    let client = dispatcher.client();
    let held = block_handler(&client);
    client.send(Note(1)).unwrap();
    let asked = client.ask(Note(2), |_| ()).wait_timeout(Duration::ZERO);
    assert!(matches!(asked, Err(AskError::Refused(SendError::Full(Some(Note(2)))))));
    client.close();
    let asked = client.ask(Note(3), |_| ()).wait();
    assert!(matches!(asked, Err(AskError::Refused(SendError::Stopped(Some(Note(3)))))));
    drop(held);
}

#[test]
fn every_service_that_wants_a_command_gets_it_and_a_drain_waits_for_the_answers() {
    let dispatcher = create_builder()
        .service(
            "even",
            |command| command % 2 == 0,
            |command, reply| {
                thread::spawn(move || reply.answer(Note(100 + command)));
            },
        )
        .service("all", |_| true, |command, reply| reply.send(Note(200 + command)).unwrap())
        .spawn()
        .unwrap();
    dispatcher.sender().send_batch([Command(1), Command(2)]).unwrap();
    let mut notes = dispatcher.drain(TIMEOUT).unwrap().handler.notes;
    notes.sort_unstable();
    assert_eq!(notes, [102, 201, 202]);
}

#[test]
fn a_command_that_no_service_wants_is_a_failure_and_is_handed_back() {
    let dispatcher =
        create_builder().service("small", |&command| command < 5, |_, _| {}).spawn().unwrap();
    dispatcher.sender().send(Command(9)).unwrap();
    let failed = dispatcher.join().unwrap_err();
    assert_eq!((failed.cause, failed.remains.commands), (Failure::NoService, vec![9]));
}

#[test]
fn services_need_distinct_names() {
    let duplicates =
        create_builder().service("a", |_| true, |_, _| {}).service("a", |_| true, |_, _| {});
    assert!(matches!(duplicates.spawn(), Err(SpawnError::DuplicateService(name)) if name == "a"));
}

#[test]
fn a_slow_service_holds_external_senders_back_until_it_catches_up() {
    let (gate, held) = create_gate();
    let slow = create_builder().capacity(4).service(
        "slow",
        |_| true,
        move |command, reply| {
            gate.wait_until_open();
            reply.send(Note(command)).unwrap();
        },
    );
    let dispatcher = slow.spawn().unwrap();
    let client = dispatcher.client();
    client.send(Command(0)).unwrap();
    held.wait_for_arrival();

    // Each request is answered before the next, so only the service's backlog can refuse one.
    let ask =
        |command| client.ask(Command(command), |_| ()).wait_timeout(Duration::from_millis(50));
    let refused = (1..100).find(|&command| matches!(ask(command), Err(AskError::Refused(_))));
    let refused = refused.filter(|&command| command <= 16).unwrap();
    drop(held);
    client.send(Command(refused)).unwrap();
    assert_eq!(dispatcher.drain(TIMEOUT).unwrap().handler.notes, Vec::from_iter(0..=refused));
}

/// Each sender's bursts are long enough to earn the lock's bias. The pauses between them force
/// revocations with a barrier, and `stats` revokes from a third kind of thread.
#[test]
fn bursts_from_several_threads_arrive_whole_and_in_order() {
    const NOTE_COUNT: u32 = 200_000;
    let dispatcher = spawn_default();
    let client = dispatcher.client();
    thread::scope(|scope| {
        for first in [0, NOTE_COUNT, 2 * NOTE_COUNT] {
            let client = &client;
            scope.spawn(move || {
                for note in first..first + NOTE_COUNT {
                    client.send(Note(note)).unwrap();
                    if note % 7919 == 0 {
                        client.query(|_| ()).wait().unwrap();
                        assert!(client.stats().delivered() > u64::from(note - first));
                    }
                }
            });
        }
    });
    let mut notes = dispatcher.drain(TIMEOUT).unwrap().handler.notes;
    notes.sort_by_key(|note| note / NOTE_COUNT);
    assert!(notes.into_iter().eq(0..3 * NOTE_COUNT));
}
