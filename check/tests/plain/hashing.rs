//! Fingerprints, the audit of `Hash`, and `compare_states`.

use std::hash::{Hash, Hasher};

use sprag_check::{Checker, Halt, Model, Report, Verdict};

use crate::graphs::{get_first_trace, summarize_findings};

/// Two strings. Each action appends a character to one of them, up to a length of 3.
struct StringPair;

impl Model for StringPair {
    type State = [String; 2];
    type Action = (usize, char);

    fn initial_states(&self) -> Vec<[String; 2]> {
        vec![Default::default()]
    }

    fn actions(&self, texts: &[String; 2], actions: &mut Vec<(usize, char)>) {
        let indices = (0..2).filter(|&index| texts[index].len() < 3);
        actions.extend(indices.flat_map(|index| [(index, '1'), (index, 'b')]));
    }

    fn step(&self, texts: &mut [String; 2], action: &(usize, char)) -> Result<(), Halt> {
        texts[action.0].push(action.1);
        Ok(())
    }

    fn is_end(&self, _: &[String; 2]) -> bool {
        true
    }
}

#[test]
fn fingerprints_keep_string_boundaries() {
    assert_eq!(Checker::new(StringPair).check().explored.states, 15 * 15);
    for forbidden in [["b", "11"], ["1b", "1"]] {
        let checker = Checker::new(StringPair).always("pair", move |texts| *texts != forbidden);
        assert_eq!(summarize_findings(&checker.check()), [("always", "pair", 3)]);
    }
}

/// A sequence of stages, beside two independent counters. The step from `write_stage` writes
/// `unhashed`, and the step `READ_DELAY` stages later copies it to `is_corrupt`.
#[derive(Clone, Copy)]
struct DelayedRead {
    write_stage: u8,
    /// It sets the size of the model.
    max_count: u8,
    /// The number of actions that end the sequence, in each stage after the write.
    abort_count: u8,
}

const READ_DELAY: u8 = 6;

#[derive(Clone, Default, PartialEq)]
struct State {
    stage: u8,
    counts: [u8; 2],
    is_corrupt: bool,
    unhashed: bool,
}

impl Hash for State {
    fn hash<S: Hasher>(&self, hasher: &mut S) {
        (self.stage, self.counts, self.is_corrupt).hash(hasher);
    }
}

#[derive(Clone, Debug, PartialEq)]
enum Action {
    Advance,
    Write(bool),
    Abort(u8),
    Increment(usize),
}

impl Model for DelayedRead {
    type State = State;
    type Action = Action;

    fn initial_states(&self) -> Vec<State> {
        vec![State::default()]
    }

    fn actions(&self, state: &State, actions: &mut Vec<Action>) {
        if state.stage < self.write_stage {
            actions.push(Action::Advance);
        } else if state.stage == self.write_stage {
            actions.extend([false, true].map(Action::Write));
        } else if state.stage <= self.write_stage + READ_DELAY {
            actions.push(Action::Advance);
            actions.extend((0..self.abort_count).map(Action::Abort));
        }
        let indices = (0..2).filter(|&index| state.counts[index] < self.max_count);
        actions.extend(indices.map(Action::Increment));
    }

    fn step(&self, state: &mut State, action: &Action) -> Result<(), Halt> {
        match *action {
            Action::Advance => {
                state.is_corrupt = state.unhashed && state.stage == self.write_stage + READ_DELAY;
                state.stage += 1;
            }
            Action::Write(value) => (state.stage, state.unhashed) = (state.stage + 1, value),
            Action::Abort(_) => (state.stage, state.unhashed) = (u8::MAX, false),
            Action::Increment(index) => state.counts[index] += 1,
        }
        Ok(())
    }

    fn is_end(&self, _: &State) -> bool {
        true
    }
}

const SMALL: DelayedRead = DelayedRead { write_stage: 2, max_count: 1, abort_count: 0 };
const LARGE: DelayedRead = DelayedRead { write_stage: 40, max_count: 30, abort_count: 0 };

fn create_checker(model: DelayedRead) -> Checker<DelayedRead> {
    Checker::new(model).always("not corrupt", |state| !state.is_corrupt)
}

#[track_caller]
fn assert_finds_corruption(report: &Report<DelayedRead>) {
    let findings = Vec::from_iter(report.findings.iter().map(|it| (it.kind, &*it.place)));
    assert_eq!(findings, [("audit", "hash")], "{report}");
}

#[test]
fn the_audit_finds_a_delayed_read_of_an_unhashed_field_in_a_small_model() {
    let report = create_checker(SMALL).check();
    assert_finds_corruption(&report);
    assert!(report.to_string().contains("(audit of every state)"), "{report}");
}

#[test]
fn the_audit_finds_a_delayed_read_of_an_unhashed_field_in_a_large_model() {
    for write_stage in [0, 40] {
        let report = create_checker(DelayedRead { write_stage, ..LARGE }).check();
        assert_finds_corruption(&report);
        assert!(report.to_string().contains("(audit of a sample)"), "{report}");
    }
}

/// The model has 11 fingerprints, but a random walk reaches the read with a probability of 4⁻⁶.
#[test]
fn the_audit_of_every_state_finds_a_read_that_walks_rarely_reach() {
    let report = create_checker(DelayedRead { max_count: 0, abort_count: 3, ..SMALL }).check();
    assert_eq!(report.verdict(), Verdict::Failed, "{report}");
}

#[test]
fn a_finding_of_the_audit_says_that_hash_is_incomplete() {
    let report = create_checker(SMALL).check();
    assert!(report.findings[0].detail.contains("`Hash`"), "{report}");
}

#[test]
fn compare_states_finds_a_shortest_trace_through_an_unhashed_field() {
    for model in [SMALL, LARGE, DelayedRead { abort_count: 3, ..LARGE }] {
        let report = create_checker(model).compare_states().check();
        let step_count = usize::from(model.write_stage + 1 + READ_DELAY);
        assert_eq!(summarize_findings(&report), [("always", "not corrupt", step_count)]);
    }
}

#[test]
fn compare_states_counts_each_distinct_state_and_has_no_collisions() {
    for thread_count in [1, 3] {
        let report = Checker::new(SMALL).compare_states().threads(thread_count).check();
        report.assert_passed();
        // 3 stages before the write, 7 with either value after it, and 4 pairs of counts.
        assert_eq!(report.explored.states, (3 + 2 * 7) * 4);
        assert_eq!(report.collision_chance(), 0.0);
        assert!(report.to_string().contains(", states compared exactly\n"), "{report}");
    }
}

#[test]
fn compare_states_applies_to_liveness() {
    let checker = Checker::new(SMALL).eventually_always("not corrupt", |state| !state.is_corrupt);
    let report = checker.compare_states().check();
    assert_eq!(summarize_findings(&report), [("eventually", "not corrupt", 9 + 2)]);
}

/// A counter from 0 to 3, all of whose states have one fingerprint.
struct CollidingCounter;

#[derive(Clone, PartialEq)]
struct UnhashedCount(u8);

impl Hash for UnhashedCount {
    fn hash<S: Hasher>(&self, _: &mut S) {}
}

impl Model for CollidingCounter {
    type State = UnhashedCount;
    type Action = ();

    fn initial_states(&self) -> Vec<UnhashedCount> {
        vec![UnhashedCount(0)]
    }

    fn actions(&self, count: &UnhashedCount, actions: &mut Vec<()>) {
        actions.extend((count.0 < 3).then_some(()));
    }

    fn step(&self, count: &mut UnhashedCount, (): &()) -> Result<(), Halt> {
        count.0 += 1;
        Ok(())
    }

    fn is_end(&self, _: &UnhashedCount) -> bool {
        true
    }
}

#[test]
fn compare_states_does_not_take_equal_fingerprints_for_a_cycle() {
    let checker = Checker::new(CollidingCounter).compare_states().eventually("4", |it| it.0 == 4);
    let report = checker.check();
    assert_eq!(summarize_findings(&report), [("eventually", "4", 3)], "{report}");
    assert_eq!(get_first_trace(&report).cycle_start, None);
}
