//! The two kinds of event stream, and the timed loop that feeds one to a contender.

use std::hint::black_box;
use std::time::Duration;

use harness::{Contender, Harness, timed};
use sprag_fsm::{Event, Lifecycle, Machine, Table};

use crate::instance::Instance;
use crate::tally::Tally;

const EVENTS: usize = 1_000_000;
const INSTANCES: usize = 10_000;
const SHORTEST_CYCLE: usize = 24;
const ROUNDS: u32 = 31;

/// Valid events, drawn at random from a fixed seed.
pub enum Workload<E> {
    /// A walk that ends where it began, which one instance repeats.
    Cyclic(Vec<E>),
    /// Events for instances picked at random, which the processor cannot predict.
    Random(Vec<(u32, E)>),
}

/// One round of one contender: the time taken, and the data of each instance.
pub type Round = Box<dyn FnMut() -> (Duration, Vec<Tally>)>;

impl<E: Copy + 'static> Workload<E> {
    /// The cyclic and the random workload of `table`, made of `events`.
    pub fn both<L>(table: &Table<L>, events: &[E]) -> [Self; 2]
    where
        L: Lifecycle<Event = E, Context<'static> = ()> + Default,
        E: Event,
    {
        let mut random = fastrand::Rng::with_seed(1);
        let mut valid_step = |machine: &mut Machine<L, &Table<L>>| loop {
            let event = events[random.usize(..events.len())];
            if machine.handle(event).is_ok() {
                return event;
            }
        };
        let new = || Machine::new(table, L::default());

        let (mut machine, mut cycle) = (new(), Vec::new());
        while cycle.len() < SHORTEST_CYCLE || machine.state() != table.initial() {
            cycle.push(valid_step(&mut machine));
        }
        let mut machines: Vec<_> = (0..INSTANCES).map(|_| new()).collect();
        let mut picker = fastrand::Rng::with_seed(2);
        let picks = (0..EVENTS).map(|_| picker.usize(..INSTANCES));
        let walk = picks.map(|pick| (pick as u32, valid_step(&mut machines[pick])));
        [Self::Cyclic(cycle), Self::Random(walk.collect())]
    }

    /// The same events, in a contender's own type.
    pub fn map<F>(&self, convert: impl Fn(E) -> F) -> Workload<F> {
        match self {
            Self::Cyclic(cycle) => Workload::Cyclic(cycle.iter().copied().map(convert).collect()),
            Self::Random(walk) => {
                Workload::Random(walk.iter().map(|&(pick, event)| (pick, convert(event))).collect())
            }
        }
    }

    /// A contender whose instances are `M`s.
    pub fn contender<M: Instance<Event = E>>(&self) -> Round {
        let workload = self.map(|event| event);
        Box::new(move || {
            let count = if matches!(workload, Self::Cyclic(_)) { 1 } else { INSTANCES };
            let mut instances: Vec<_> = black_box((0..count).map(|_| M::create()).collect());
            let (time, ()) = timed(|| match &workload {
                Self::Cyclic(cycle) => repeat(&mut instances[0], cycle),
                Self::Random(walk) => scatter(&mut instances, walk),
            });
            (time, instances.iter().map(M::tally).collect())
        })
    }

    /// Races `contenders`, sprag first, in the case `cyclic` or `random` with `prefix` before it.
    pub fn race<const N: usize>(
        &self,
        harness: &Harness,
        prefix: &str,
        mut contenders: [(&str, Round); N],
    ) {
        let (shape, events) = match self {
            Self::Cyclic(cycle) => ("cyclic", EVENTS - EVENTS % cycle.len()),
            Self::Random(walk) => ("random", walk.len()),
        };
        let mut contenders =
            contenders.each_mut().map(|(name, round)| -> Contender<'_, _> { (name, round) });
        harness.race(&format!("{prefix}{shape}"), ROUNDS, events as u64, &mut contenders);
    }
}

#[inline(never)]
fn repeat<M: Instance>(instance: &mut M, cycle: &[M::Event]) {
    for _ in 0..EVENTS / cycle.len() {
        for &event in cycle {
            instance.feed(event);
        }
    }
}

#[inline(never)]
fn scatter<M: Instance>(instances: &mut [M], walk: &[(u32, M::Event)]) {
    for &(pick, event) in walk {
        instances[pick as usize].feed(event);
    }
}
