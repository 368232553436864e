//! Events sent one at a time to one handler thread. A round includes starting and stopping it.

mod disruptors;
mod peers;

use std::hint;

use harness::{Contender, Harness, timed};
use sprag_dispatcher::AsyncDispatcher;

use crate::workload::{FinalStates, Load, Machines};
use crate::{TIMEOUT, ring};

const CHAIN: Load = Load { producer_count: 1, root_count: 1_000, generations: 1_999, fan_out: 1 };
const TREE: Load = Load { producer_count: 1, root_count: 140_000, generations: 3, fan_out: 2 };

type RunRound = fn(Load) -> FinalStates;

pub fn run(harness: &Harness) {
    for (case, load) in [
        ("one-producer", Load::new_flat(1, 2_000_000)),
        ("two-producers", Load::new_flat(2, 2_000_000)),
        ("chain", CHAIN),
        ("tree", TREE),
        ("four-producers", Load::new_flat(4, 500_000)),
        ("short-run", Load::new_flat(1, 20_000)),
    ] {
        run_case(harness, case, load, &list_contenders(load));
    }
    for (case, load) in [("chain-by-hand", CHAIN), ("tree-by-hand", TREE)] {
        let contenders: [(_, RunRound); _] =
            [("sprag", run_sprag), ("crossbeam+deque", peers::run_crossbeam_with_deque)];
        run_case(harness, case, load, &contenders);
    }
}

/// Returns sprag and each peer that can run `load`.
fn list_contenders(load: Load) -> Vec<(&'static str, RunRound)> {
    let mut contenders: Vec<(_, RunRound)> = vec![
        ("sprag", run_sprag),
        ("crossbeam", peers::run_crossbeam),
        ("tokio", peers::run_tokio),
        ("actix", peers::run_actix),
        ("disruptor", |load| disruptors::run_multi_producer(load, 1 << 20, hint::spin_loop)),
        ("disruptor-backoff", |load| {
            // Measured: one producer is fastest with a ring that fits the cache, and several with one
            // that holds a time slice of events.
            let max_capacity = if load.producer_count == 1 { 1 << 16 } else { 1 << 20 };
            disruptors::run_multi_producer(load, max_capacity, ring::back_off)
        }),
    ];
    if load.producer_count == 1 {
        contenders.push(("disruptor-single", disruptors::run_single_producer));
    }
    if load.fan_out <= 1 {
        contenders.push(("crossbeam-ring", peers::run_crossbeam_ring));
    }
    contenders
}

fn run_case(harness: &Harness, case: &str, load: Load, contenders: &[(&str, RunRound)]) {
    let mut rounds = Vec::from_iter(
        contenders.iter().map(|&(name, run_round)| (name, move || timed(|| run_round(load)))),
    );
    let mut contenders: Vec<Contender<_>> =
        rounds.iter_mut().map(|(name, round)| (*name, round as _)).collect();
    harness.race(case, 11, load.count_events(), &mut contenders);
}

fn run_sprag(load: Load) -> FinalStates {
    let dispatcher = AsyncDispatcher::spawn(Machines::new()).unwrap();
    load.run_producers(|| {
        let sender = dispatcher.sender();
        move |event| sender.send(event).unwrap()
    });
    dispatcher.drain(TIMEOUT).unwrap().handler.take_states()
}
