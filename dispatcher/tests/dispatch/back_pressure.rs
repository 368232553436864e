//! Work in flight is bounded, whatever its source, and the bounds cause no deadlock.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use sprag_dispatcher::{Client, Failure, Limits, Responder, SendError, Simulator};

use crate::support::Action::{self, All, Command, Note, Raise, Spin};
use crate::support::{
    ScriptedHandler, TIMEOUT, add_manual_service, create_builder, create_gate, send, start,
};

const CAPACITY: usize = 8;
/// The command of a service that produces events.
const READ: u32 = 0;
const STORE: u32 = 1;

/// Returns once the worker has published the effects of all earlier events, and set its admission.
fn synchronize(client: &Client<ScriptedHandler>) {
    (0..2).for_each(|_| client.query(|_| ()).wait_timeout(TIMEOUT).unwrap());
}

/// Issues commands through `try_send` until it is refused, and returns the number accepted.
fn count_accepted(
    client: &Client<ScriptedHandler>,
    try_send: impl Fn(Action) -> Result<(), SendError<Action>>,
) -> usize {
    let accepted = (0..100).take_while(|_| try_send(Command(STORE)).is_ok());
    accepted.inspect(|_| synchronize(client)).count()
}

#[test]
fn commands_that_have_left_the_service_thread_block_senders_and_not_queries() {
    let (builder, jobs) = add_manual_service(create_builder().capacity(CAPACITY), "store");
    let dispatcher = builder.spawn().unwrap();
    let client = dispatcher.client();
    assert_eq!(count_accepted(&client, |event| client.try_send(event)), CAPACITY + 1);
    assert_eq!(client.stats().backlog, CAPACITY + 1);

    drop(jobs.recv_timeout(TIMEOUT).unwrap());
    client.send_timeout(Note(1), TIMEOUT).unwrap();
    assert_eq!(dispatcher.stop().unwrap().inboxes.len(), CAPACITY);
}

#[test]
fn a_responder_waits_for_the_backlog_of_another_service() {
    let (gate, guard) = create_gate();
    let (sender, responders) = mpsc::channel();
    let dispatcher = create_builder()
        .capacity(CAPACITY)
        .service("reader", |it| *it == READ, move |_, responder| sender.send(responder).unwrap())
        .service("store", |it| *it == STORE, move |_, _| gate.wait_until_open())
        .spawn()
        .unwrap();
    let client = dispatcher.client();
    client.send(Command(READ)).unwrap();
    let reader: Responder<_> = responders.recv_timeout(TIMEOUT).unwrap();
    assert_eq!(count_accepted(&client, |event| reader.try_send(event)), CAPACITY + 1);

    thread::scope(|scope| {
        scope.spawn(move || reader.send_timeout(Note(1), TIMEOUT).unwrap());
        drop(guard);
    });
    assert_eq!(dispatcher.drain(TIMEOUT).unwrap().handler.notes, [1]);
}

#[test]
fn a_responder_that_grows_the_backlog_of_its_own_service_waits() {
    let (builder, jobs) = add_manual_service(create_builder().capacity(CAPACITY), "all");
    let dispatcher = builder.spawn().unwrap();
    let client = dispatcher.client();
    client.send(Command(READ)).unwrap();
    let (_, reader) = jobs.recv_timeout(TIMEOUT).unwrap();
    assert_eq!(count_accepted(&client, |event| reader.try_send(event)), 2 * CAPACITY + 1);

    jobs.iter().take(2 * CAPACITY + 1).for_each(drop);
    reader.send_timeout(Note(1), TIMEOUT).unwrap();
    drop(reader);
    assert_eq!(dispatcher.drain(TIMEOUT).unwrap().handler.notes, [1]);
}

#[test]
fn a_worker_with_a_backlog_can_query_and_report_progress() {
    let (sender, jobs) = mpsc::sync_channel(4);
    let perform = move |_, responder| sender.send(responder).unwrap();
    let builder = create_builder().capacity(CAPACITY).service("mail", |_| true, perform);
    let dispatcher = builder.spawn().unwrap();
    let client = dispatcher.client();
    client.send(All(vec![Command(STORE); 50])).unwrap();
    for responder in jobs.iter().take(50) {
        client.query(|_| ()).wait_timeout(TIMEOUT).unwrap();
        (0..30).for_each(|note| responder.send_timeout(Note(note), TIMEOUT).unwrap());
    }
    assert_eq!(dispatcher.drain(TIMEOUT).unwrap().handler.notes.len(), 50 * 30);
}

#[test]
fn timers_fire_during_an_overload_and_wait_above_their_own_limit() {
    let (builder, jobs) = add_manual_service(create_builder(), "store");
    let dispatcher = builder.spawn().unwrap();
    let client = dispatcher.client();
    let timer_limit = Limits::default().get_timer_limit();
    let second_timer = start(1, Duration::ZERO, Note(2));
    let first_timer = start(0, Duration::ZERO, All(vec![Note(1), Command(STORE), second_timer]));
    client.send(All(vec![All(vec![Command(STORE); timer_limit]), first_timer])).unwrap();
    let list_notes = || {
        synchronize(&client);
        synchronize(&client);
        client.query(|handler| handler.notes.clone()).wait().unwrap()
    };
    assert_eq!(list_notes(), [1]);
    drop(jobs.recv_timeout(TIMEOUT).unwrap());
    assert_eq!(list_notes(), [1, 2]);
    assert_eq!(dispatcher.stop().unwrap().inboxes.len(), timer_limit);
}

#[test]
fn too_many_follow_ups_fail_with_the_kind_of_event_and_lose_nothing() {
    let dispatcher = create_builder().max_queued(100).spawn().unwrap();
    dispatcher.sender().send(All(vec![send(Note(1)); 101])).unwrap();
    let failed = dispatcher.join().unwrap_err();
    assert_eq!(failed.cause, Failure::TooManyFollowUps { event_kind: "note", limit: 100 });
    assert_eq!(failed.remains.queue.len(), 101);
}

#[test]
fn too_many_raised_events_fail() {
    let dispatcher = create_builder().max_queued(10).spawn().unwrap();
    dispatcher.sender().send((0..20).fold(Spin, |inner, _| Raise(inner.into()))).unwrap();
    let cause = dispatcher.join().unwrap_err().cause;
    assert_eq!(cause, Failure::TooManyFollowUps { event_kind: "other", limit: 10 });
}

#[test]
fn too_many_commands_fail_with_the_name_of_the_service() {
    let (builder, _jobs) = add_manual_service(create_builder().max_queued(100), "store");
    let dispatcher = builder.spawn().unwrap();
    dispatcher.sender().send(All(vec![Command(STORE); 101])).unwrap();
    let failed = dispatcher.join().unwrap_err();
    assert_eq!(failed.cause, Failure::TooManyCommands { service: "store".into(), limit: 100 });
    assert_eq!(failed.remains.inboxes.len(), 101);
}

#[test]
#[should_panic = "a timer with a zero duration keeps restarting"]
fn the_simulator_refuses_an_endless_chain_of_zero_duration_timers() {
    let mut simulator = Simulator::new(ScriptedHandler::default());
    simulator.send(Action::SpinTimer);
    simulator.advance(Duration::from_secs(1)).unwrap();
}
