//! The ingress, wake-up and stop protocol, run by shuttle under many schedules. No wait here ever
//! times out, so a lost wake-up is reported as a deadlock.

use std::convert::Infallible;
use std::time::Duration;

use shuttle::scheduler::{PctScheduler, RandomScheduler};
use shuttle::{Config, Runner, thread};

use crate::{AsyncDispatcher, Failure, Handler, OutboxOf, Sender, Shardable, Snapshot};

const SCHEDULE_COUNT: usize = 500;
const NO_TIMEOUT: Duration = Duration::MAX;
const REFUSED: u8 = 99;

fn explore_schedules(scenario: fn()) {
    Runner::new(RandomScheduler::new_from_seed(1, SCHEDULE_COUNT), Config::new()).run(scenario);
    Runner::new(PctScheduler::new_from_seed(2, 3, SCHEDULE_COUNT), Config::new()).run(scenario);
}

/// A number, and how many follow-ups come after it. Each has the next number.
type Event = (u8, u8);

#[derive(Default)]
struct Log(Vec<u8>);

impl Handler for Log {
    type Event = Event;
    type Command = Infallible;
    type Timer = ();
    type Error = ();

    fn handle(&mut self, (number, left): Event, out: &mut OutboxOf<Self>) -> Result<(), ()> {
        self.0.push(number);
        if left > 0 {
            out.send((number + 1, left - 1));
        }
        if number == REFUSED { Err(()) } else { Ok(()) }
    }
}

impl Shardable for Log {
    type Key = u8;

    fn key((number, _): &Event) -> &u8 {
        number
    }

    fn split(self, shards: usize, _: &dyn Fn(&u8) -> usize) -> Vec<Self> {
        (0..shards).map(|_| Self::default()).collect()
    }

    fn merge(&mut self, other: Self) {
        self.0.extend(other.0);
    }
}

fn spawn_smallest() -> AsyncDispatcher<Log> {
    AsyncDispatcher::builder(Log::default()).capacity(1).spawn().unwrap()
}

/// Sends from a thread, which returns the numbers that were accepted.
fn spawn_producer(sender: Sender<Event>, numbers: [u8; 2]) -> thread::JoinHandle<Vec<u8>> {
    thread::spawn(move || numbers.into_iter().filter(|&n| sender.send((n, 0)).is_ok()).collect())
}

fn assert_accounted_for(snapshot: &Snapshot<Log>, producers: [thread::JoinHandle<Vec<u8>>; 2]) {
    let returned = snapshot.queue.iter().map(|(number, _)| number);
    let seen: Vec<u8> = snapshot.handler.0.iter().chain(returned).copied().collect();
    let accepted = producers.map(|producer| producer.join().unwrap());
    assert_eq!(seen.len(), accepted.iter().map(Vec::len).sum());
    for accepted in accepted {
        assert!(seen.iter().filter(|number| accepted.contains(number)).eq(&accepted));
    }
}

#[test]
fn a_drain_delivers_exactly_what_racing_senders_had_accepted() {
    explore_schedules(|| {
        let dispatcher = spawn_smallest();
        let producers =
            [[1, 2], [3, 4]].map(|numbers| spawn_producer(dispatcher.sender(), numbers));
        let snapshot = dispatcher.drain(NO_TIMEOUT).unwrap();
        assert!(snapshot.queue.is_empty());
        assert_accounted_for(&snapshot, producers);
    });
}

#[test]
fn a_stop_delivers_or_returns_what_racing_senders_had_accepted() {
    explore_schedules(|| {
        let dispatcher = spawn_smallest();
        let producers =
            [[1, 2], [3, 4]].map(|numbers| spawn_producer(dispatcher.sender(), numbers));
        assert_accounted_for(&dispatcher.stop().unwrap(), producers);
    });
}

#[test]
fn a_failure_frees_blocked_senders_and_loses_nothing() {
    explore_schedules(|| {
        let dispatcher = spawn_smallest();
        let producers =
            [[REFUSED, 2], [3, 4]].map(|numbers| spawn_producer(dispatcher.sender(), numbers));
        let failed = dispatcher.join().unwrap_err();
        assert_eq!(failed.cause, Failure::Handler(()));
        assert_eq!(failed.remains.handler.0.last(), Some(&REFUSED));
        assert_accounted_for(&failed.remains, producers);
    });
}

#[test]
fn idle_is_never_seen_before_an_accepted_event_and_its_follow_ups_are_done() {
    explore_schedules(|| {
        let dispatcher = spawn_smallest();
        let sender = dispatcher.sender();
        let other_producer = spawn_producer(dispatcher.sender(), [1, 2]);
        sender.send((10, 2)).unwrap();
        assert!(sender.wait_idle(NO_TIMEOUT));
        assert!(dispatcher.stop().unwrap().handler.0.contains(&12));
        other_producer.join().unwrap();
    });
}

#[test]
fn no_sender_or_loop_sleeps_through_its_wake_up() {
    explore_schedules(|| {
        let dispatcher = spawn_smallest();
        let producers =
            [[1, 2], [3, 4]].map(|numbers| spawn_producer(dispatcher.sender(), numbers));
        for producer in producers {
            assert_eq!(producer.join().unwrap().len(), 2);
        }
        assert!(dispatcher.sender().wait_idle(NO_TIMEOUT));
        assert_eq!(dispatcher.stop().unwrap().handler.0.len(), 4);
    });
}

#[test]
fn a_drain_waits_for_events_on_their_way_between_full_shards() {
    explore_schedules(|| {
        let builder = AsyncDispatcher::builder(Log::default()).capacity(1);
        let dispatcher = builder.spawn_sharded(2).unwrap();
        for first in [0, 3, 6, 9] {
            dispatcher.sender().send((first, 2)).unwrap();
        }
        let mut handled = dispatcher.drain(NO_TIMEOUT).unwrap().handler.0;
        handled.sort_unstable();
        assert_eq!(handled, Vec::from_iter(0..12));
    });
}
