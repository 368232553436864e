//! Swarm walks and shrinking.

use sprag_check::{Checker, Halt, Model, Role};

use crate::graphs::{get_first_trace, summarize_findings};

/// Eight workers count to twenty. The finding needs a fault in worker 0 at count 20 while worker 1
/// is at count 0, which is improbable if the workers have equal speeds.
struct Race;

#[derive(Clone, Debug, PartialEq)]
enum Action {
    Work(usize),
    InjectFault(usize),
}

impl Model for Race {
    type State = ([u8; 8], u8);
    type Action = Action;

    fn initial_states(&self) -> Vec<Self::State> {
        vec![([0; 8], 3)]
    }

    fn actions(&self, (counts, budget): &Self::State, actions: &mut Vec<Action>) {
        actions.extend((0..8).filter(|&worker| counts[worker] < 20).map(Action::Work));
        actions.extend((0..8).filter(|_| *budget > 0).map(Action::InjectFault));
    }

    fn step(&self, (counts, budget): &mut Self::State, action: &Action) -> Result<(), Halt> {
        match *action {
            Action::InjectFault(0) if counts[..2] == [20, 0] => {
                return Err(Halt::finding("race", "0"));
            }
            Action::InjectFault(_) => *budget -= 1,
            Action::Work(worker) => counts[worker] += 1,
        }
        Ok(())
    }

    fn role(&self, _: &Self::State, action: &Action) -> Role {
        match *action {
            Action::Work(worker) => Role::Fair(worker as u32),
            Action::InjectFault(worker) => Role::Fault(worker as u32),
        }
    }

    fn is_end(&self, _: &Self::State) -> bool {
        true
    }
}

#[test]
fn a_rare_race_is_found_and_shrunk_to_its_minimum() {
    for seed in 0..3 {
        let report = Checker::new(Race).walk(20_000, seed);
        assert_eq!(summarize_findings(&report), [("race", "0", 21)]);
        assert_eq!(get_first_trace(&report).faults().count(), 1);
    }
}

#[test]
fn the_seed_alone_determines_the_report() {
    let format_report = |seed, thread_count| {
        Checker::new(Race).threads(thread_count).walk(20_000, seed).to_string()
    };
    assert_eq!(format_report(1, 1), format_report(1, 4));
    assert_ne!(format_report(1, 1), format_report(2, 1));
}
