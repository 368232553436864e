//! Gray and Lamport's two-phase commit, whose numbers of states are known.

use sprag_check::{Checker, Halt, Model, Verdict};

#[derive(Clone, Copy, Default, Hash, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    #[default]
    Working,
    Prepared,
    Committed,
    Aborted,
}

#[derive(Clone, Copy, Default, Hash, PartialEq, Eq, PartialOrd, Ord)]
struct Manager {
    phase: Phase,
    has_voted: bool,
    is_counted: bool,
}

#[derive(Clone, Hash)]
struct State {
    managers: Vec<Manager>,
    decision: Option<Phase>,
}

#[derive(Clone, Debug, PartialEq)]
enum Action {
    Commit,
    Abort,
    Count(usize),
    Prepare(usize),
    AbortLocally(usize),
    ApplyDecision(usize),
}

struct TwoPhase(usize);

impl Model for TwoPhase {
    type State = State;
    type Action = Action;

    fn initial_states(&self) -> Vec<State> {
        vec![State { managers: vec![Manager::default(); self.0], decision: None }]
    }

    fn actions(&self, state: &State, actions: &mut Vec<Action>) {
        if state.decision.is_none() {
            actions.extend(state.managers.iter().all(|it| it.is_counted).then_some(Action::Commit));
            actions.push(Action::Abort);
        }
        for (index, manager) in state.managers.iter().enumerate() {
            if state.decision.is_some() {
                actions.push(Action::ApplyDecision(index));
            } else if manager.has_voted {
                actions.push(Action::Count(index));
            }
            if manager.phase == Phase::Working {
                actions.extend([Action::Prepare(index), Action::AbortLocally(index)]);
            }
        }
    }

    fn step(&self, State { managers, decision }: &mut State, action: &Action) -> Result<(), Halt> {
        match *action {
            Action::Commit => *decision = Some(Phase::Committed),
            Action::Abort => *decision = Some(Phase::Aborted),
            Action::Count(index) => managers[index].is_counted = true,
            Action::Prepare(index) => {
                (managers[index].phase, managers[index].has_voted) = (Phase::Prepared, true);
            }
            Action::AbortLocally(index) => managers[index].phase = Phase::Aborted,
            Action::ApplyDecision(index) => managers[index].phase = decision.unwrap(),
        }
        Ok(())
    }
}

fn create_checker(manager_count: usize) -> Checker<TwoPhase> {
    let has_phase = |state: &State, phase| state.managers.iter().any(|it| it.phase == phase);
    Checker::new(TwoPhase(manager_count))
        .always("agreement", move |it| {
            !(has_phase(it, Phase::Committed) && has_phase(it, Phase::Aborted))
        })
        .sometimes("a commit", move |it| has_phase(it, Phase::Committed))
}

#[test]
fn state_counts_are_the_known_ones() {
    for (manager_count, state_count) in [(3, 288), (5, 8832)] {
        let report = create_checker(manager_count).check();
        report.assert_passed();
        assert_eq!(report.explored.states, state_count);
    }
}

#[test]
fn symmetry_reduces_the_search_and_keeps_traces_real() {
    let create_symmetric = || create_checker(5).symmetry(|state| state.managers.sort());
    let report = create_symmetric().check();
    report.assert_passed();
    assert_eq!(report.explored.states, 314);

    let example = &report.examples[0].trace;
    assert_eq!(example.steps.len(), 5 + 5 + 1 + 1);
    assert!(example.last.managers.iter().any(|it| it.phase == Phase::Committed));

    let with_liveness =
        create_symmetric().eventually("a decision", |it| it.decision.is_some()).check();
    assert_eq!(with_liveness.explored.states, 8832);
}

#[test]
fn the_report_does_not_depend_on_the_thread_count() {
    let is_all_prepared =
        |state: &State| state.managers.iter().all(|it| it.phase == Phase::Prepared);
    let variants: [fn(Checker<TwoPhase>) -> Checker<TwoPhase>; 3] =
        [|it| it, |it| it.keep_going(), |it| it.keep_going().max_states(3000)];
    for variant in variants {
        let format_report = |thread_count| {
            let checker = create_checker(5)
                .always("not all prepared", move |state| !is_all_prepared(state))
                .eventually("a decision", |state| state.decision.is_some());
            variant(checker).threads(thread_count).check().to_string()
        };
        let expected = format_report(1);
        assert!(expected.starts_with("failed"), "{expected}");
        for thread_count in [2, 3, 8] {
            assert_eq!(format_report(thread_count), expected);
        }
    }
}

#[test]
fn a_symmetry_that_is_not_canonical_passes_and_loses_no_finding() {
    let normalizations: [fn(&mut State); 3] = [
        |state| state.managers.sort_by_key(|manager| manager.phase),
        |state| state.managers[..2].sort(),
        |state| state.managers.rotate_left(1),
    ];
    // The audit covers every state with 3 managers, and a sample with 5.
    for (manager_count, state_range) in [(3, 80..=288), (5, 314..=8832)] {
        for normalize in normalizations {
            let report = create_checker(manager_count).symmetry(normalize).check();
            report.assert_passed();
            assert!(state_range.contains(&report.explored.states), "{report}");
            assert_eq!(report.examples[0].trace.steps.len(), 2 * manager_count + 2);
        }
    }
}

#[test]
fn a_symmetry_that_merges_different_states_does_not_hide_a_violation() {
    let clear_votes = |state: &mut State| {
        state.managers.iter_mut().for_each(|manager| manager.is_counted = false);
    };
    let checker = Checker::new(TwoPhase(3))
        .always("no commit", |state| state.decision != Some(Phase::Committed));
    let report = checker.symmetry(clear_votes).check();
    assert_eq!(report.verdict(), Verdict::Failed, "{report}");
    assert_eq!((report.findings[0].kind, &*report.findings[0].place), ("audit", "symmetry"));
}
