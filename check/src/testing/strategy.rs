//! [`proptest`] strategies for sequences of events.
//!
//! A sequence is made by trying events on a copy of the machine, and every shorter one is tried
//! again, so a valid walk stays valid as it shrinks. In a walk that has finished shrinking, no run
//! of up to 16 events can be left out. Payloads shrink as their own strategy has them.
//!
//! ```
//! use proptest::prelude::*;
//! use sprag_check::strategy::valid_walks;
//!
//! fn pay(balance: &mut u32, amount: i32) -> Result<(), &'static str> {
//!     *balance = balance.checked_add_signed(amount).ok_or("overdrawn")?;
//!     Ok(())
//! }
//!
//! proptest!(|(walk in valid_walks(0, pay, -5..5, 30))| {
//!     prop_assert!(walk.iter().sum::<i32>() >= 0);
//! });
//! ```

use std::fmt::{self, Debug};
use std::sync::Arc;

use proptest::strategy::{NewTree, Strategy, ValueTree};
use proptest::test_runner::TestRunner;

use crate::panics;

/// A step is left out when this many events in a row were not of the sort wanted.
const MAX_TRIES: usize = 100;
const INVALID_INTERVAL: usize = 4;
/// Shrinking tries without every run of events up to this length, and only some longer ones.
const SHORT_RUN: usize = 16;

/// An event of a walk, and what the machine made of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sent<E> {
    /// The machine accepted it, or panicked.
    Valid(E),
    /// The machine refused it.
    Invalid(E),
}

/// Walks of up to `max_length` events from `events`, each of which `step` accepts in turn.
///
/// `step` is `Machine::handle`, `Simulator::deliver` or the like. An event that makes it panic is
/// kept as the walk's last, so that the test meets the panic.
pub fn valid_walks<T: Clone, S: Strategy<Value: Clone>, R, E>(
    start: T,
    step: impl Fn(&mut T, S::Value) -> Result<R, E>,
    events: S,
    max_length: usize,
) -> impl Strategy<Value = Vec<S::Value>> {
    let accepts = move |machine: &mut T, event| step(machine, event).is_ok();
    let walks = Walks {
        oracle: Arc::new(Oracle { start, accepts, includes_invalid: false }),
        events,
        max_length,
    };
    walks
        .prop_map(|walk| walk.into_iter().map(|(Sent::Valid(it) | Sent::Invalid(it))| it).collect())
}

/// Like [`valid_walks`], but about one event in four is one that `step` refuses.
///
/// The events are marked as if each refused one had never been sent, so a refusal that leaves a
/// trace in the machine shows up in the test.
pub fn walks_with_invalid_events<T: Clone, S: Strategy<Value: Clone>, R, E>(
    start: T,
    step: impl Fn(&mut T, S::Value) -> Result<R, E>,
    events: S,
    max_length: usize,
) -> impl Strategy<Value = Vec<Sent<S::Value>>> {
    let accepts = move |machine: &mut T, event| step(machine, event).is_ok();
    Walks {
        oracle: Arc::new(Oracle { start, accepts, includes_invalid: true }),
        events,
        max_length,
    }
}

struct Oracle<T, F> {
    start: T,
    accepts: F,
    includes_invalid: bool,
}

enum Reaction<T> {
    Accepted(T),
    Refused,
    Panicked,
}

impl<T: Clone, F> Oracle<T, F> {
    fn try_event<E>(&self, machine: &T, event: E) -> Reaction<T>
    where
        F: Fn(&mut T, E) -> bool,
    {
        let mut next = machine.clone();
        match panics::catch_panic(|| (self.accepts)(&mut next, event)) {
            Ok(true) => Reaction::Accepted(next),
            Ok(false) => Reaction::Refused,
            Err(_) => Reaction::Panicked,
        }
    }

    /// The walk that the numbered `events` make, with the number of each event that is in it.
    fn build_walk<E: Clone>(
        &self,
        events: impl Iterator<Item = (usize, E)>,
    ) -> (Vec<usize>, Vec<Sent<E>>)
    where
        F: Fn(&mut T, E) -> bool,
    {
        let (mut machine, mut walk) = (self.start.clone(), Vec::new());
        for (number, event) in events {
            match self.try_event(&machine, event.clone()) {
                Reaction::Accepted(next) => {
                    machine = next;
                    walk.push((number, Sent::Valid(event)));
                }
                Reaction::Refused => {
                    walk.extend(self.includes_invalid.then_some((number, Sent::Invalid(event))))
                }
                Reaction::Panicked => {
                    walk.push((number, Sent::Valid(event)));
                    break;
                }
            }
        }
        walk.into_iter().unzip()
    }
}

struct Walks<T, F, S> {
    oracle: Arc<Oracle<T, F>>,
    events: S,
    max_length: usize,
}

impl<T, F, S: Debug> Debug for Walks<T, F, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Walks").field("events", &self.events).finish_non_exhaustive()
    }
}

impl<T: Clone, F: Fn(&mut T, S::Value) -> bool, S: Strategy<Value: Clone>> Strategy
    for Walks<T, F, S>
{
    type Tree = WalkTree<T, F, S::Tree>;
    type Value = Vec<Sent<S::Value>>;

    fn new_tree(&self, runner: &mut TestRunner) -> NewTree<Self> {
        panics::install_hook();
        let length = (0..=self.max_length).new_tree(runner)?.current();
        let (mut machine, mut events) = (self.oracle.start.clone(), Vec::new());
        for _ in 0..length {
            let expects_invalid = self.oracle.includes_invalid
                && (0..INVALID_INTERVAL).new_tree(runner)?.current() == 0;
            for _ in 0..MAX_TRIES {
                let event = self.events.new_tree(runner)?;
                match self.oracle.try_event(&machine, event.current()) {
                    Reaction::Accepted(next) if !expects_invalid => machine = next,
                    Reaction::Refused if expects_invalid => {}
                    Reaction::Panicked => {}
                    Reaction::Accepted(_) | Reaction::Refused => continue,
                }
                events.push(event);
                break;
            }
        }
        let kept = (0..events.len()).collect();
        Ok(WalkTree {
            oracle: Arc::clone(&self.oracle),
            events,
            kept,
            shrink_step: ShrinkStep::Untried,
        })
    }
}

/// The simpler walk that the test is being run on.
#[derive(Clone, Copy)]
enum ShrinkStep {
    Untried,
    Without { start: usize, length: usize },
    SimplerPayload { index: usize },
    Done,
}

struct WalkTree<T, F, V> {
    oracle: Arc<Oracle<T, F>>,
    events: Vec<V>,
    /// The numbers of the events in the simplest walk known to fail.
    kept: Vec<usize>,
    shrink_step: ShrinkStep,
}

impl<T: Clone, F: Fn(&mut T, V::Value) -> bool, V: ValueTree<Value: Clone>> WalkTree<T, F, V> {
    fn build_walk(&self) -> (Vec<usize>, Vec<Sent<V::Value>>) {
        let mut numbers = self.kept.clone();
        if let ShrinkStep::Without { start, length } = self.shrink_step {
            numbers.drain(start..start + length);
        }
        self.oracle
            .build_walk(numbers.into_iter().map(|number| (number, self.events[number].current())))
    }

    /// Tries without the first run of `length` events from `start` on, or else a shorter one.
    fn try_without(&mut self, mut start: usize, mut length: usize) {
        while length > 0 && start + length > self.kept.len() {
            (start, length) = (0, if length > SHORT_RUN { length / 2 } else { length - 1 });
        }
        match length {
            0 => self.try_simpler_payload(0),
            _ => self.shrink_step = ShrinkStep::Without { start, length },
        }
    }

    fn try_simpler_payload(&mut self, from: usize) {
        let index = (from..self.kept.len()).find(|&it| self.events[self.kept[it]].simplify());
        self.shrink_step =
            index.map_or(ShrinkStep::Done, |index| ShrinkStep::SimplerPayload { index });
    }
}

impl<T: Clone, F: Fn(&mut T, V::Value) -> bool, V: ValueTree<Value: Clone>> ValueTree
    for WalkTree<T, F, V>
{
    type Value = Vec<Sent<V::Value>>;

    fn current(&self) -> Self::Value {
        self.build_walk().1
    }

    /// The present walk fails the test.
    fn simplify(&mut self) -> bool {
        match self.shrink_step {
            ShrinkStep::Untried | ShrinkStep::Without { .. } => {
                self.kept = self.build_walk().0;
                self.try_without(0, self.kept.len());
            }
            ShrinkStep::SimplerPayload { index } => self.try_simpler_payload(index),
            ShrinkStep::Done => {}
        }
        !matches!(self.shrink_step, ShrinkStep::Done)
    }

    /// The present walk passes the test.
    fn complicate(&mut self) -> bool {
        match self.shrink_step {
            ShrinkStep::Without { start, length } => {
                self.try_without(start + if length > SHORT_RUN { length } else { 1 }, length);
            }
            ShrinkStep::SimplerPayload { index } => {
                if !self.events[self.kept[index]].complicate() {
                    self.try_simpler_payload(index + 1);
                }
            }
            ShrinkStep::Untried | ShrinkStep::Done => return false,
        }
        true
    }
}
