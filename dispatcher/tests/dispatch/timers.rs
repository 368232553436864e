//! Timers, on both clocks.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use proptest::prelude::*;
use sprag_dispatcher::{Handler, OutboxOf, Simulator};

use crate::properties::create_seeded_config;
use crate::support::Action::{All, Cancel, Note, Wait};
use crate::support::{HOUR, TIMEOUT, block_handler, create_gate, spawn_default, start};

#[test]
fn a_sleeping_loop_wakes_for_its_earliest_timer_and_not_before() {
    let dispatcher = spawn_default();
    let ((gate, fired), after) = (create_gate(), Duration::from_millis(5));
    dispatcher.sender().send(start(0, Duration::MAX, Note(1))).unwrap();
    assert!(dispatcher.sender().wait_idle(TIMEOUT));
    let started = Instant::now();
    dispatcher.sender().send(start(1, after, Wait(gate))).unwrap();
    fired.wait_for_arrival();
    assert!(started.elapsed() >= after);
    drop(fired);
    assert_eq!(dispatcher.drain(TIMEOUT).unwrap().timers.len(), 1);
}

#[test]
fn a_timer_that_is_due_is_still_cancelled_by_an_event_ahead_of_it() {
    let dispatcher = spawn_default();
    let (sender, (gate, held)) = (dispatcher.sender(), create_gate());
    let due = [start(0, Duration::ZERO, Note(1)), start(1, Duration::ZERO, Note(2))];
    sender.send_batch([All(due.into()), Wait(gate)]).unwrap();
    held.wait_for_arrival();
    sender.send(Cancel(0)).unwrap();
    drop(held);
    assert!(sender.wait_idle(TIMEOUT));
    assert_eq!(dispatcher.stop().unwrap().handler.notes, [2]);
}

#[test]
fn a_timer_counts_from_its_own_delivery_however_slow_the_one_before() {
    let dispatcher = spawn_default();
    let (client, (gate, slow)) = (dispatcher.client(), create_gate());
    let held = block_handler(&client);
    client.send_batch([start(0, HOUR, Note(0)), Wait(gate), start(1, HOUR, Note(1))]).unwrap();
    drop(held);
    slow.wait_for_arrival();
    let waited = Duration::from_millis(2);
    assert!(!client.wait_idle(waited));
    drop(slow);
    let timers = dispatcher.drain(TIMEOUT).unwrap().timers;
    assert!(timers[1].due - timers[0].due >= waited);
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Input {
    Start { key: u32, millis: u64 },
    Cancel(u32),
    Fired(u32),
}

/// Issues a command for each timer that fires, with the time.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Alarms;

impl Handler for Alarms {
    type Event = Input;
    type Command = (u32, Duration);
    type Timer = u32;
    type Error = ();

    fn handle(&mut self, input: Input, out: &mut OutboxOf<Self>) -> Result<(), ()> {
        match input {
            Input::Start { key, millis } => {
                out.start_timer(key, Duration::from_millis(millis), Input::Fired(key));
            }
            Input::Cancel(key) => out.cancel_timer(key),
            Input::Fired(key) => out.command((key, out.now())),
        }
        Ok(())
    }
}

#[test]
fn simulations_compare_by_the_time_left_and_not_by_the_clock_or_the_order_of_starts() {
    let run = |idle, timers: [(u32, u64); 2]| {
        let mut simulator = Simulator::new(Alarms);
        simulator.advance(idle).unwrap();
        for (key, millis) in timers {
            simulator.deliver(Input::Start { key, millis }).unwrap();
        }
        simulator
    };
    let (early, late) = (run(Duration::ZERO, [(1, 5), (2, 9)]), run(HOUR, [(2, 9), (1, 5)]));
    let (other, hasher) = (run(HOUR, [(1, 5), (2, 8)]), RandomState::new());
    assert_eq!((&early, hasher.hash_one(&early)), (&late, hasher.hash_one(&late)));
    assert!(early != other && hasher.hash_one(&early) != hasher.hash_one(&other));
}

#[test]
fn any_pending_timer_can_be_fired_with_the_clock_standing_still() {
    let mut simulator = Simulator::new(Alarms);
    simulator.deliver(Input::Start { key: 1, millis: 5 }).unwrap();
    simulator.deliver(Input::Start { key: 2, millis: 9 }).unwrap();
    assert!(!simulator.has_read_clock());
    assert_eq!((simulator.fire(&2), simulator.fire(&2)), (Ok(true), Ok(false)));
    assert_eq!(simulator.commands(), [(2, Duration::ZERO)]);
    assert!(simulator.has_read_clock());
}

/// Rounds of inputs, each followed by so many milliseconds. Some are large enough to be sorted.
fn rounds() -> impl Strategy<Value = Vec<(Vec<Input>, u64)>> {
    let input = prop_oneof![
        3 => (0..3000_u32, 0..200_u64).prop_map(|(key, millis)| Input::Start { key, millis }),
        1 => (0..3000_u32).prop_map(Input::Cancel),
    ];
    prop::collection::vec((prop::collection::vec(input, 0..3000), 0..120_u64), 1..6)
}

proptest! {
    #![proptest_config(create_seeded_config(12))]

    #[test]
    fn timers_fire_as_in_a_sorted_list(rounds in rounds()) {
        let mut simulator = Simulator::new(Alarms);
        let (mut pending, mut serial) = (BTreeMap::new(), 0);
        for (inputs, millis) in rounds {
            for input in inputs {
                serial += 1;
                match input {
                    Input::Start { key, millis } => {
                        pending.insert(key, (simulator.now() + Duration::from_millis(millis), serial))
                    }
                    Input::Cancel(key) | Input::Fired(key) => pending.remove(&key),
                };
                simulator.deliver(input).unwrap();
            }
            simulator.advance(Duration::from_millis(millis)).unwrap();
            let mut due = Vec::from_iter(pending.extract_if(.., |_, (due, _)| *due <= simulator.now()));
            due.sort_by_key(|&(_, turn)| turn);
            let expected = Vec::from_iter(due.into_iter().map(|(key, (due, _))| (key, due)));
            prop_assert_eq!(simulator.take_commands(), expected);
            prop_assert_eq!(simulator.timers().len(), pending.len());
        }
    }
}
