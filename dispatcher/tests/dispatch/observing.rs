//! Counts, subscriptions, metrics and recordings.

use std::time::Duration;

use metrics_util::debugging::{DebugValue, DebuggingRecorder};
use sprag_dispatcher::{AsyncDispatcher, Missed, Recording, ReplayError, Simulator, Source};

use crate::shop::OrderEvent::{Paid, Place};
use crate::shop::{serve, shop, to};
use crate::support::Action::{All, Note};
use crate::support::{
    TIMEOUT, block_handler, block_on, create_builder, send, spawn_default, start, wait_until,
};

#[test]
fn counts_cover_external_events_follow_ups_and_timers() {
    let dispatcher = spawn_default();
    let sender = dispatcher.sender();
    let counts =
        |name| sender.stats().kind(name).map(|kind| (kind.queued, kind.delivered)).unwrap();
    let held = block_handler(&sender);
    sender
        .send_batch([Note(1), All(vec![send(Note(2)), start(0, Duration::ZERO, Note(3))])])
        .unwrap();
    assert_eq!((counts("note"), counts("other")), ((1, 0), (1, 1)));
    drop(held);
    assert!(sender.wait_idle(TIMEOUT));
    assert_eq!((counts("note"), counts("other")), ((0, 3), (0, 2)));
}

#[test]
fn machines_are_counted_under_the_names_of_their_events() {
    let dispatcher =
        AsyncDispatcher::builder(shop()).service("all", |_| true, serve).spawn().unwrap();
    dispatcher.sender().send_batch([to(1, Place(1)), to(2, Place(1))]).unwrap();
    assert!(dispatcher.sender().wait_idle(TIMEOUT));
    let kinds = dispatcher.sender().stats().kinds.into_iter().filter(|kind| kind.delivered == 2);
    assert!(kinds.map(|kind| kind.name).eq(["Place", "Paid", "Delivered", "Ship", "Signed"]));
}

#[test]
fn a_subscriber_follows_one_key_across_machines_until_the_end() {
    let builder = AsyncDispatcher::builder(shop()).service("all", |_| true, serve);
    let dispatcher = builder.spawn_sharded(2).unwrap();
    let mut second =
        dispatcher.client(&0).subscribe_with(|&(order, _)| (order == 2).then_some(order));
    assert_eq!(second.next_timeout(Duration::ZERO), None);
    dispatcher.sender().send_batch((1..5).map(|order| to(order, Place(1)))).unwrap();

    let (order, first) = block_on(second.next_async()).unwrap().unwrap();
    assert_eq!((order, first.from, first.event, first.to), (2, "New", "Place", "Paying"));
    drop(dispatcher);
    assert!(
        second
            .map(|notification| notification.unwrap().1.to)
            .eq(["Shipping", "Moving", "Arrived", "Closed"])
    );
}

#[test]
fn a_slow_subscriber_is_told_what_it_missed_and_holds_nothing_up() {
    let dispatcher = AsyncDispatcher::spawn(shop()).unwrap();
    let client = dispatcher.client();
    let mut all = client.subscribe();
    client.send_batch((0..5000).map(|order| to(order, Paid))).unwrap();
    assert!(client.wait_idle(TIMEOUT));
    assert!(all.by_ref().take(4096).all(|notification| notification.is_ok()));
    assert_eq!(all.next(), Some(Err(Missed(904))));
    client.send(to(0, Paid)).unwrap();
    assert!(all.next().unwrap().is_ok());
}

#[test]
fn metrics_are_exported_by_kind() {
    let recorder = DebuggingRecorder::new();
    let exporting = create_builder().name("till").export_metrics();
    let dispatcher = metrics::with_local_recorder(&recorder, || exporting.spawn().unwrap());
    dispatcher.sender().send_batch([Note(1), Note(2)]).unwrap();
    assert!(dispatcher.sender().wait_idle(TIMEOUT));

    let exported = recorder.snapshotter().snapshot().into_vec();
    let of_notes = |name| {
        let key = metrics::Key::from_parts(name, &[("dispatcher", "till"), ("event", "note")]);
        &exported.iter().find(|(found, ..)| *found.key() == key).unwrap().3
    };
    assert_eq!(of_notes("sprag_events_delivered_total"), &DebugValue::Counter(2));
    assert_eq!(of_notes("sprag_events_queued"), &DebugValue::Gauge(0.0.into()));
    assert!(
        matches!(of_notes("sprag_handling_seconds"), DebugValue::Histogram(all) if all.len() == 2)
    );
}

#[test]
fn a_threaded_run_replays_in_the_simulator_with_its_services_and_timers() {
    let mut simulator = Simulator::new(shop());
    simulator.deliver(to(0, Place(1))).unwrap();
    simulator.take_commands();
    // Its payment timeout is long overdue on the real clock.
    let first = simulator.into_snapshot();

    let recording = Recording::new();
    let pays_for_some = |command: (u32, _), reply| {
        if command.0 % 2 == 0 {
            serve(command, reply);
        }
    };
    let builder = AsyncDispatcher::restore(first.clone()).record(&recording);
    let dispatcher = builder.service("some", |_| true, pays_for_some).spawn().unwrap();
    dispatcher.sender().send_batch((1..20).map(|order| to(order, Place(order)))).unwrap();
    assert!(dispatcher.sender().wait_idle(TIMEOUT));
    let (last, steps) = (dispatcher.stop().unwrap(), recording.take());
    assert!(steps.iter().any(|step| matches!(step.source, Source::Timer(_))));

    let mut simulator = Simulator::restore(first);
    steps.iter().try_for_each(|step| simulator.replay(step.clone())).unwrap();
    let replayed = simulator.into_snapshot();
    assert_eq!((replayed.handler, replayed.timers), (last.handler, last.timers));

    let mut elsewhere = Simulator::new(shop());
    let diverged = steps.into_iter().try_for_each(|step| elsewhere.replay(step));
    assert!(matches!(diverged, Err(ReplayError::Diverged { .. })));
}

#[test]
fn gauges_are_described_and_stay_current_while_the_handler_blocks() {
    let recorder = DebuggingRecorder::new();
    let builder = create_builder().export_metrics();
    let dispatcher = metrics::with_local_recorder(&recorder, || builder.spawn().unwrap());
    let _guard = block_handler(&dispatcher.sender());
    dispatcher.sender().send_batch((0..500).map(Note)).unwrap();
    wait_until(|| {
        let exported = recorder.snapshotter().snapshot().into_vec();
        assert!(
            exported
                .iter()
                .all(|(_, unit, description, _)| unit.and(description.as_ref()).is_some())
        );
        exported.iter().any(|(.., value)| *value == DebugValue::Gauge(500.0.into()))
    });
}
