//! Raised events, periodic timers, deferred events and the order of a round, on both drivers.

use std::time::Duration;

use sprag_dispatcher::{
    AsyncDispatcher, Keyed, KeyedError, KeyedOutbox, Recording, Simulator, Snapshot,
};
use sprag_fsm::{Deferred, Event, State, table};

use crate::support::Action::{self, All, Cancel, Note, Raise, StartPeriodic, Wait};
use crate::support::{
    HOUR, ScriptedHandler, TIMEOUT, add_manual_service, create_gate, send, spawn_default, start,
};

const MILLISECOND: Duration = Duration::from_millis(1);

fn raise(action: Action) -> Action {
    Raise(action.into())
}

#[track_caller]
fn assert_order_on_both_drivers(events: Vec<Action>, expected: &[u32]) {
    let mut simulator = Simulator::new(ScriptedHandler::default());
    events.iter().for_each(|event| simulator.send(event.clone()));
    simulator.advance(Duration::ZERO).unwrap();
    assert_eq!(simulator.handler().notes, expected);

    let dispatcher = spawn_default();
    dispatcher.sender().send_batch(events).unwrap();
    assert!(dispatcher.sender().wait_idle(TIMEOUT));
    assert_eq!(dispatcher.stop().unwrap().handler.notes, expected);
}

#[test]
fn raised_events_precede_every_queued_event() {
    let first = All(vec![send(Note(5)), raise(All(vec![Note(1), raise(Note(3))])), raise(Note(2))]);
    assert_order_on_both_drivers(vec![first, Note(4)], &[1, 2, 3, 4, 5]);
}

#[test]
fn due_timers_fire_between_rounds_and_before_their_own_follow_ups() {
    let first_timer = start(0, Duration::ZERO, All(vec![Note(2), send(Note(5))]));
    let chain = send(All(vec![Note(1), send(Note(4))]));
    let events = vec![first_timer, start(1, Duration::ZERO, Note(3)), chain];
    assert_order_on_both_drivers(events, &[1, 2, 3, 4, 5]);
}

#[test]
fn an_ask_sees_the_events_that_it_raised() {
    let dispatcher = spawn_default();
    let event = All(vec![send(Note(2)), raise(Note(1))]);
    assert_eq!(dispatcher.client().ask(event, |it| it.notes.clone()).wait().unwrap(), [1]);
}

#[test]
fn a_periodic_timer_catches_up_on_a_short_delay_and_skips_downtime() {
    let mut simulator = Simulator::new(ScriptedHandler::default());
    simulator.deliver(StartPeriodic(0, 2 * MILLISECOND, Note(1).into())).unwrap();
    simulator.set_now(7 * MILLISECOND);
    assert_eq!(simulator.advance(1993 * MILLISECOND), Ok(1000));

    simulator.set_now(HOUR + MILLISECOND);
    assert_eq!(simulator.advance(Duration::ZERO), Ok(1));
    assert_eq!(simulator.timers().next().unwrap().due, HOUR + 2 * MILLISECOND);
    simulator.deliver(Cancel(0)).unwrap();
    assert_eq!(simulator.advance(HOUR), Ok(0));
}

#[test]
fn a_periodic_timer_does_not_drift_on_the_real_clock() {
    let (dispatcher, (gate, guard)) = (spawn_default(), create_gate());
    let (client, period) = (dispatcher.client(), Duration::from_micros(317));
    let get_deadline = || dispatcher.snapshot().wait().unwrap().unwrap().timers[0].due;
    client.send(StartPeriodic(0, period, Note(1).into())).unwrap();
    let first_deadline = get_deadline();
    client.send(start(1, 10 * period, Wait(gate))).unwrap();
    guard.wait_for_arrival();
    drop(guard);
    let elapsed = get_deadline() - first_deadline;
    assert!(elapsed >= 9 * period && elapsed.as_nanos().is_multiple_of(period.as_nanos()));
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
enum LinkState {
    New,
    Connecting,
    Online,
    Closed,
}

#[derive(Clone, Debug, PartialEq, Event, serde::Serialize, serde::Deserialize)]
enum LinkEvent {
    Connect,
    Connected,
    Post(u8),
    Ping,
    Close,
}

#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
struct Link {
    deferred: Deferred<LinkEvent>,
}

type LinkOutbox<'a> = KeyedOutbox<'a, u32, LinkEvent, u8>;

const PING: u8 = 0;
const FAILING_PAYLOAD: u8 = 98;
const PANICKING_PAYLOAD: u8 = 99;

table! {
    static LINK: Table<Link>;
    type State = LinkState;
    type Event = LinkEvent;
    type Context<'a> = LinkOutbox<'a>;
    type Error = &'static str;
    initial New;
    final Closed;
    defer into deferred limit 8;
    timeout Connecting after HOUR => Close;
    timeout Online every HOUR => Ping;

    New                 + Connect       => Connecting;
    Connecting          + Post          => defer;
    Connecting          + Connected     => Online;
    Online              + Post(payload) => stay : post_payload;
    Online              + Ping          => stay : cx.raise(LinkEvent::Post(PING));
    Connecting | Online + Close         => Closed;
}

fn post_payload(_: &mut Link, out: &mut LinkOutbox, payload: u8) -> Result<(), &'static str> {
    assert_ne!(payload, PANICKING_PAYLOAD, "injected panic");
    out.command(payload);
    if payload == FAILING_PAYLOAD { Err("injected error") } else { Ok(()) }
}

fn create_deferring_link(payloads: &[u8]) -> Simulator<Keyed<u32, Link>> {
    let mut simulator = Simulator::new(Keyed::new(&LINK));
    simulator.deliver((1, LinkEvent::Connect)).unwrap();
    payloads.iter().for_each(|&it| simulator.deliver((1, LinkEvent::Post(it))).unwrap());
    simulator
}

#[test]
fn a_periodic_timeout_survives_a_stored_snapshot_and_ends_with_its_state() {
    let mut simulator = create_deferring_link(&[]);
    simulator.deliver((1, LinkEvent::Connected)).unwrap();
    simulator.advance(HOUR / 2).unwrap();
    let bytes = simulator.into_snapshot().to_bytes().unwrap();
    let mut simulator =
        Simulator::restore(Snapshot::from_bytes(&bytes, Keyed::new(&LINK)).unwrap());
    simulator.advance(5 * HOUR / 2).unwrap();
    assert_eq!(simulator.commands(), [(1, PING); 3]);
    simulator.deliver((1, LinkEvent::Close)).unwrap();
    assert_eq!(simulator.timers().len(), 0);
}

#[test]
fn a_run_with_raised_events_and_a_periodic_timer_replays() {
    let mut simulator = create_deferring_link(&[]);
    simulator.deliver((1, LinkEvent::Connected)).unwrap();
    // Its timer is overdue on the real clock.
    let (snapshot, recording) = (simulator.clone().into_snapshot(), Recording::new());
    let (builder, jobs) = add_manual_service(AsyncDispatcher::restore(snapshot), "post");
    let dispatcher = builder.record(&recording).spawn().unwrap();
    jobs.recv_timeout(TIMEOUT).unwrap();
    let expected_timers = dispatcher.stop().unwrap().timers;

    recording.take().into_iter().try_for_each(|step| simulator.replay(step)).unwrap();
    assert_eq!(simulator.commands(), [(1, PING)]);
    assert_eq!(simulator.into_snapshot().timers, expected_timers);
}

#[test]
fn a_panic_in_a_deferred_event_keeps_the_effects_of_the_steps_before_it() {
    let snapshot = create_deferring_link(&[1, PANICKING_PAYLOAD, 3]).into_snapshot();
    let snapshot = Snapshot { timers: Vec::new(), ..snapshot };
    let (builder, _jobs) = add_manual_service(AsyncDispatcher::restore(snapshot), "post");
    let dispatcher = builder.spawn().unwrap();
    dispatcher.sender().send((1, LinkEvent::Connected)).unwrap();
    let snapshot = dispatcher.join().unwrap_err().remains;
    assert_eq!(snapshot.handler.state(&1), Some(LinkState::Online));
    assert!(snapshot.timers.iter().map(|timer| &timer.event.1).eq([&LinkEvent::Ping]));
    assert!(snapshot.inboxes.iter().map(|(_, command)| command).eq([&(1, 1)]));
    assert!(snapshot.handler.data(&1).unwrap().deferred.iter().eq([&LinkEvent::Post(3)]));
}

#[test]
fn the_error_of_a_deferred_event_goes_to_the_policy_and_not_to_the_ask_that_released_it() {
    let (sender, errors) = crossbeam_channel::unbounded();
    let policy =
        move |error: KeyedError<_, _, _>| sender.send(error.to_string()).map_err(|_| error);
    let dispatcher = AsyncDispatcher::builder(Keyed::new(&LINK)).on_error(policy).spawn().unwrap();
    let client = dispatcher.client();
    client.send_batch([(1, LinkEvent::Connect), (1, LinkEvent::Post(FAILING_PAYLOAD))]).unwrap();
    let answer = client.ask((1, LinkEvent::Connected), |links| links.state(&1)).wait();
    assert_eq!(answer.unwrap(), Some(LinkState::Online));
    assert!(errors.try_recv().unwrap().contains("injected error"));
}

#[test]
fn a_machine_that_finishes_with_deferred_events_reports_them() {
    table! {
        static DEFERRING_LINK: Table<Link> = LINK;
        Closed + Post => defer;
    }
    let mut simulator = Simulator::new(Keyed::new(&DEFERRING_LINK));
    simulator.deliver((1, LinkEvent::Connect)).unwrap();
    simulator.deliver((1, LinkEvent::Post(7))).unwrap();
    let Err(KeyedError::FinishedWithDeferred { events, .. }) =
        simulator.deliver((1, LinkEvent::Close))
    else {
        panic!("the deferred event is reported");
    };
    assert_eq!((events, simulator.handler().count_finished()), (vec![LinkEvent::Post(7)], 0));
}
