//! Processes that crash, stall, fail and lose files at random, while the queue is busy.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use sprag_job::master::{Announcement, Cluster, MasterEvent, Order, Report};
use sprag_job::*;

use crate::rig::Rig;

#[derive(Clone, Copy, Debug)]
enum Move {
    Step,
    Work(Index),
    Crash(Index),
    Fail(Index),
    LoseOutput(Index),
    FireTimer(Index),
    PassTime,
    Kill,
}

fn moves() -> impl Strategy<Value = Vec<Move>> {
    let one = prop_oneof![
        200 => Just(Move::Step),
        90 => any::<Index>().prop_map(Move::Work),
        5 => any::<Index>().prop_map(Move::Crash),
        5 => any::<Index>().prop_map(Move::Fail),
        30 => any::<Index>().prop_map(Move::LoseOutput),
        5 => any::<Index>().prop_map(Move::FireTimer),
        5 => Just(Move::PassTime),
        1 => Just(Move::Kill),
    ];
    prop::collection::vec(one, 0..400)
}

struct World {
    rig: Rig,
    room: usize,
    /// Processes that have only their exit left.
    ending: BTreeSet<AttemptId>,
    committed: BTreeMap<TaskId, AttemptId>,
}

impl World {
    fn play(&mut self, next: Move) {
        let alive = self.rig.alive();
        let pick = |index: Index| (!alive.is_empty()).then(|| *index.get(&alive));
        match next {
            Move::Step => drop(self.rig.simulator.step()),
            Move::Work(index) => pick(index).into_iter().for_each(|id| self.work(id)),
            Move::Crash(index) => pick(index).into_iter().for_each(|id| self.exit(id)),
            Move::Fail(index) => pick(index).into_iter().for_each(|id| self.fail(id)),
            Move::LoseOutput(index) => pick(index).into_iter().for_each(|id| self.lose(id, index)),
            Move::FireTimer(index) => {
                let timers: Vec<_> = self.rig.simulator.timers().map(|timer| *timer.key).collect();
                if !timers.is_empty() {
                    self.rig.simulator.fire(index.get(&timers)).unwrap();
                }
            }
            Move::PassTime => self.rig.wait(5),
            Move::Kill => self.rig.simulator.send(MasterEvent::Kill("at random".into())),
        }
        self.rig.perform();
        assert!(self.rig.alive.len() <= self.room, "too many at once: {:?}", self.rig.alive);
    }

    /// The process's next good step, if it has one.
    fn work(&mut self, id: AttemptId) {
        if self.ending.contains(&id) {
            return self.exit(id);
        }
        if self.rig.starting.contains(&id) {
            return self.rig.post(id, Report::Launched);
        }
        match self.rig.orders.remove(&id) {
            Some(Order::Reduce(_)) => self.rig.post(id, Report::CommitPending),
            Some(Order::Commit) => {
                if let Some(earlier) = self.committed.insert(id.task, id) {
                    let state = self.rig.job().attempt(earlier).unwrap().external_state();
                    assert!(matches!(
                        state,
                        ExternalAttemptState::Failed | ExternalAttemptState::Killed
                    ));
                }
                self.done(id);
            }
            None if id.task.is_map() => self.done(id),
            None if self.rig.doomed.contains(&id) => self.exit(id),
            None => {}
        }
    }

    fn done(&mut self, id: AttemptId) {
        self.ending.insert(id);
        self.rig.post(id, Report::Done);
    }

    fn fail(&mut self, id: AttemptId) {
        if !self.rig.starting.contains(&id) && self.ending.insert(id) {
            self.rig.post(id, Report::Failed("at random".into()));
        }
    }

    fn exit(&mut self, id: AttemptId) {
        self.rig.post(id, Report::Exited("at random".into()));
    }

    fn lose(&mut self, id: AttemptId, which: Index) {
        if let Some(Order::Reduce(maps)) = self.rig.orders.get(&id).cloned()
            && !self.ending.contains(&id)
        {
            self.rig.orders.remove(&id);
            self.rig.post(id, Report::MapOutputsLost(vec![*which.get(&maps)], "gone".into()));
        }
    }

    /// With no more faults and no timer, the job must end.
    fn heal(&mut self) {
        for _ in 0..200 {
            self.rig.settle();
            self.rig.alive().into_iter().for_each(|id| self.work(id));
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 300,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_job_always_ends_cleanly_and_its_trace_tells_the_same_story(
        maps in 1..4_u32,
        reduces in 1..4_u32,
        vcores in 1..4_u32,
        has_queue: bool,
        is_uber in prop::bool::weighted(0.2),
        moves in moves(),
    ) {
        let (reduces, uber) = (reduces.to_string(), is_uber.to_string());
        let settings = [
            ("mapreduce.job.reduces", reduces.as_str()),
            ("mapreduce.job.ubertask.enable", uber.as_str()),
            ("mapreduce.job.ubertask.maxreduces", "3"),
            ("mapreduce.map.maxattempts", "3"),
            ("mapreduce.reduce.shuffle.max-fetch-failures-notifications", "1"),
        ];
        let cluster = Cluster { capacity: Resources { memory_mb: 8192, vcores }, has_queue };
        let mut world = World {
            rig: Rig { is_prompt: false, ..Rig::new(maps, &settings, cluster) },
            room: if is_uber { 1 } else { vcores as usize },
            ending: BTreeSet::new(),
            committed: BTreeMap::new(),
        };
        moves.into_iter().for_each(|next| world.play(next));
        world.heal();

        let rig = &world.rig;
        let trace = rig.master().trace().unwrap().unwrap().to_string();
        prop_assert!(rig.simulator.is_stopped() && rig.alive.is_empty(), "it hangs:\n{}", trace);
        prop_assert!(!trace.contains("-> invalid"), "{}", trace);
        match rig.job().state() {
            JobState::Succeeded => prop_assert_eq!(world.committed.len().to_string(), reduces),
            _ => prop_assert!(rig.committer.iter().any(|r| matches!(r, CommitterCommand::AbortJob(_)))),
        }
        prop_assert_eq!(changes_in(&trace), changes_announced(rig));
    }
}

/// The machine and the new state of each delivery that changed one.
fn changes_in(trace: &str) -> Vec<String> {
    let change = |line: &str| match line.split(' ').collect::<Vec<_>>()[..] {
        ["=", machine, .., from, "->", to] if from != to => Some(format!("{machine} {to}")),
        _ => None,
    };
    trace.lines().filter_map(change).collect()
}

fn changes_announced(rig: &Rig) -> Vec<String> {
    let change = |announcement: &Announcement| match announcement {
        Announcement::Transitioned(machine, line) => {
            let to = line.split(" to ").nth(1)?.split(',').next()?;
            Some(format!("{machine} {to}"))
        }
        _ => None,
    };
    rig.announcements.iter().filter_map(change).collect()
}
