//! One test for each bug that Hadoop's `AsyncDispatcher` has had.

use std::pin::pin;
use std::task::{Context, Waker};
use std::thread;
use std::time::Duration;

use sprag_dispatcher::{Failure, SendError};

use crate::support::Action::{All, Command, Fail, Note, Panic, SendExternal, Spin, Stop, Wait};
use crate::support::{
    TIMEOUT, block_handler, block_on, create_builder, create_gate, end_and_release,
    list_queued_notes, list_unfinished, send, spawn_default,
};

#[test]
fn yarn_1121_a_drain_delivers_the_queue() {
    let dispatcher = spawn_default();
    let sender = dispatcher.sender();
    let held = block_handler(&sender);
    sender.send_batch((0..100).map(Note)).unwrap();
    sender.close();
    drop(held);
    assert_eq!(dispatcher.drain(TIMEOUT).unwrap().handler.notes, Vec::from_iter(0..100));
}

#[test]
fn yarn_1121_a_drain_returns_when_the_thread_is_gone() {
    let dispatcher = spawn_default();
    dispatcher.sender().send_batch([Panic, Note(1)]).unwrap();
    block_on(dispatcher.sender().stopped());
    let failed = dispatcher.drain(Duration::MAX).unwrap_err();
    assert_eq!(list_queued_notes(&failed.remains), [1]);
}

#[test]
fn yarn_1591_an_orderly_stop_is_not_a_failure() {
    let (refusals, refused) = crossbeam_channel::bounded(1);
    let (gate, held) = create_gate();
    let dispatcher = create_builder().service(
        "late",
        |_| true,
        move |_, reply| {
            gate.wait_until_open();
            refusals.send(reply.send(Note(1))).unwrap();
        },
    );
    let dispatcher = dispatcher.spawn().unwrap();
    dispatcher.sender().send(Command(0)).unwrap();
    held.wait_for_arrival();
    assert!(end_and_release(&dispatcher.sender(), held, || dispatcher.stop()).is_ok());
    assert!(matches!(refused.recv(), Ok(Err(SendError::Stopped(Note(1))))));
}

#[test]
fn yarn_2917_a_handler_can_stop_its_own_dispatcher() {
    let dispatcher = spawn_default();
    dispatcher.sender().send(All(vec![Stop, send(Note(1))])).unwrap();
    assert_eq!(dispatcher.join().unwrap().handler.notes, [1]);
}

#[test]
fn yarn_3878_a_cancelled_send_leaves_no_trace() {
    let dispatcher = create_builder().capacity(1).spawn().unwrap();
    let sender = dispatcher.sender();
    let held = block_handler(&sender);
    sender.send(Note(1)).unwrap();
    {
        let waiting = pin!(sender.send_async(Note(2)));
        assert!(waiting.poll(&mut Context::from_waker(Waker::noop())).is_pending());
    }
    assert_eq!(sender.stats().queued(), 1);
    drop(held);
    assert_eq!(dispatcher.drain(TIMEOUT).unwrap().handler.notes, [1]);
}

#[test]
fn yarn_3999_a_drain_has_a_deadline_and_reports_what_is_left() {
    let dispatcher = spawn_default();
    let sender = dispatcher.sender();
    let held = block_handler(&sender);
    sender.send_batch([Note(1), Note(2)]).unwrap();
    let timeout = Duration::from_millis(1);
    let failed = end_and_release(&sender, held, || dispatcher.drain(timeout)).unwrap_err();
    assert_eq!(failed.cause, Failure::DrainTimedOut(timeout));
    assert_eq!(list_queued_notes(&failed.remains), [1, 2]);
}

#[test]
fn yarn_3999_a_service_that_hangs_does_not_hold_up_the_deadline() {
    let (gate, held) = create_gate();
    let (late_answers, late_answer) = crossbeam_channel::bounded(1);
    let dispatcher = create_builder().service(
        "hung",
        |_| true,
        move |command, reply| {
            gate.wait_until_open();
            late_answers.send(reply.answer(Note(command))).unwrap();
        },
    );
    let dispatcher = dispatcher.spawn().unwrap();
    dispatcher.sender().send(All(vec![Command(1), Command(2)])).unwrap();
    held.wait_for_arrival();
    let failed = dispatcher.drain(Duration::ZERO).unwrap_err();
    assert_eq!(list_unfinished(&failed.remains), [("hung", 1, true), ("hung", 2, false)]);
    drop(held);
    assert!(matches!(Vec::from_iter(late_answer)[..], [Some(Note(1))]));
}

#[test]
fn yarn_3999_the_deadline_ends_an_endless_chain() {
    let dispatcher = spawn_default();
    dispatcher.sender().send(Spin).unwrap();
    let failed = dispatcher.drain(Duration::ZERO).unwrap_err();
    assert!(matches!(failed.remains.queue[..], [Spin]));
}

#[test]
fn yarn_5436_idle_means_nothing_queued_and_nothing_in_hand() {
    let dispatcher = spawn_default();
    let sender = dispatcher.sender();
    let held = block_handler(&sender);
    assert_eq!(sender.stats().queued(), 0);
    assert!(!sender.wait_idle(Duration::ZERO));
    drop(held);
    for round in 1..=100 {
        sender.send(send(Note(0))).unwrap();
        assert!(sender.wait_idle(TIMEOUT));
        assert_eq!(sender.stats().kind("note").unwrap().delivered, round);
    }
}

#[test]
fn yarn_5809_the_first_fatal_error_stops_dispatch_and_is_reported_once() {
    let (reports, reported) = crossbeam_channel::unbounded();
    let policy = move |code| {
        reports.send(code).unwrap();
        Err(code)
    };
    let dispatcher = create_builder().on_error(policy).spawn().unwrap();
    dispatcher.sender().send_batch([Fail(1), Fail(2), Note(3)]).unwrap();
    let failed = dispatcher.join().unwrap_err();
    assert_eq!(failed.cause, Failure::Handler(1));
    assert!(matches!(failed.remains.queue[..], [Fail(2), Note(3)]));
    assert_eq!(Vec::from_iter(reported.try_iter()), [1]);
}

#[test]
fn yarn_6202_each_dispatcher_obeys_its_own_error_policy() {
    let (strict, lenient) =
        (spawn_default(), create_builder().on_error(|_| Ok(())).spawn().unwrap());
    for dispatcher in [&strict, &lenient] {
        dispatcher.sender().send_batch([Fail(1), Note(2)]).unwrap();
    }
    assert_eq!(strict.drain(TIMEOUT).unwrap_err().cause, Failure::Handler(1));
    assert_eq!(lenient.drain(TIMEOUT).unwrap().handler.notes, [2]);
}

#[test]
fn yarn_3990_a_handler_never_blocks_on_its_own_queue() {
    let dispatcher = create_builder().capacity(1).spawn().unwrap();
    let sender = dispatcher.sender();
    let (gate, held) = create_gate();
    let follow_ups = All((0..1000).map(|note| send(Note(note))).collect());
    sender
        .send(All(vec![send(Wait(gate)), follow_ups, SendExternal(sender.clone(), 1000)]))
        .unwrap();
    held.wait_for_arrival();
    assert_eq!(sender.stats().queued(), 2000);
    drop(held);
    assert_eq!(dispatcher.drain(TIMEOUT).unwrap().handler.notes.len(), 2000);
}

#[test]
fn mapreduce_5043_a_slow_handler_holds_senders_back_and_shows_in_the_times() {
    let dispatcher = create_builder().capacity(10).time_handlers().spawn().unwrap();
    let sender = dispatcher.sender();
    let held = block_handler(&sender);
    assert_eq!((0..100).filter(|&note| sender.try_send(Note(note)).is_ok()).count(), 10);
    let waited = Duration::from_millis(2);
    assert!(matches!(sender.send_timeout(Note(0), waited), Err(SendError::Full(_))));
    drop(held);
    assert!(sender.wait_idle(TIMEOUT));
    let stats = sender.stats();
    let slow = stats.kind("other").unwrap();
    assert!(slow.longest_time >= waited && slow.total_time == slow.longest_time);
}

#[test]
fn mapreduce_5124_status_updates_coalesce_by_key() {
    let dispatcher = create_builder().capacity(2).spawn().unwrap();
    let sender = dispatcher.sender();
    let status = sender.coalescer();
    let held = block_handler(&sender);
    for progress in 0..=100 {
        status.try_send("map", Note(progress)).unwrap();
        status.try_send("reduce", Note(1000 + progress)).unwrap();
    }
    assert_eq!(sender.stats().queued(), 2);
    assert!(matches!(status.try_send("third", Note(7)), Err(SendError::Full(Note(7)))));
    drop(held);
    assert!(sender.wait_idle(TIMEOUT));
    status.send("map", Note(101)).unwrap();
    assert_eq!(dispatcher.drain(TIMEOUT).unwrap().handler.notes, [100, 1100, 101]);
}

mod counting {
    use std::convert::Infallible;
    use std::sync::Arc;
    use std::sync::atomic::AtomicUsize;
    use std::sync::atomic::Ordering::Relaxed;

    use sprag_dispatcher::{AsyncDispatcher, Handler, OutboxOf};

    use crate::support::{Gate, GateGuard, create_gate};

    /// An event that counts how often the dispatcher looks at it.
    type Watched = Arc<AtomicUsize>;

    struct Stuck(Gate);

    impl Handler for Stuck {
        type Event = Watched;
        type Command = Infallible;
        type Timer = ();
        type Error = Infallible;

        fn handle(&mut self, _: Watched, _: &mut OutboxOf<Self>) -> Result<(), Infallible> {
            self.0.wait_until_open();
            Ok(())
        }

        const KINDS: usize = 2;

        fn kind_of(looks: &Watched) -> usize {
            looks.fetch_add(1, Relaxed);
            1
        }
    }

    fn stuck_behind(depth: usize) -> (AsyncDispatcher<Stuck>, GateGuard, Watched) {
        let ((gate, held), looks) = (create_gate(), Watched::default());
        let dispatcher = AsyncDispatcher::spawn(Stuck(gate)).unwrap();
        dispatcher.sender().send(Watched::default()).unwrap();
        held.wait_for_arrival();
        dispatcher.sender().send_batch(vec![looks.clone(); depth]).unwrap();
        looks.store(0, Relaxed);
        (dispatcher, held, looks)
    }

    #[test]
    fn yarn_10642_counts_are_read_without_walking_the_queue() {
        let (dispatcher, _held, looks) = stuck_behind(5000);
        assert_eq!(dispatcher.sender().stats().queued(), 5000);
        assert_eq!(looks.load(Relaxed), 0);
    }

    #[test]
    fn yarn_10739_a_send_looks_at_one_event_at_any_depth() {
        for depth in [0, 5000] {
            let (dispatcher, _held, looks) = stuck_behind(depth);
            dispatcher.sender().send(looks.clone()).unwrap();
            assert_eq!(looks.load(Relaxed), 1);
        }
    }
}

#[test]
fn mapreduce_3634_a_dead_consumer_fails_sends_and_tells_the_owner() {
    let dispatcher = create_builder().capacity(1).spawn().unwrap();
    let sender = dispatcher.sender();
    let (gate, held) = create_gate();
    sender.send(All(vec![Wait(gate), Panic])).unwrap();
    held.wait_for_arrival();
    sender.send(Note(1)).unwrap();
    let blocked = thread::spawn(move || sender.send(Note(2)));
    drop(held);
    assert!(matches!(blocked.join().unwrap(), Err(SendError::Stopped(Note(2)))));
    let failed = dispatcher.join().unwrap_err();
    assert_eq!(failed.to_string(), "the handler panicked: as told (events not delivered: 1)");
    assert_eq!(list_queued_notes(&failed.remains), [1]);
}

#[test]
fn a_drain_refuses_external_senders_and_still_delivers_follow_ups() {
    let dispatcher = spawn_default();
    let sender = dispatcher.sender();
    let held = block_handler(&sender);
    sender.send(send(send(Note(1)))).unwrap();
    sender.close();
    assert!(matches!(sender.send(Note(2)), Err(SendError::Stopped(Note(2)))));
    drop(held);
    assert_eq!(dispatcher.join().unwrap().handler.notes, [1]);
}
