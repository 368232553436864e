//! Safety: shortest traces, distinct findings and the built-in properties.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc;

use proptest::prelude::*;
use sprag_check::{Checker, Halt, Model, Role, Verdict};

use crate::graphs::{Counter, Graph, create_seeded_config, summarize_findings};

fn compute_distances(graph: &Graph) -> BTreeMap<usize, usize> {
    let (mut distances, mut queue) = (BTreeMap::new(), VecDeque::from([(0, 0)]));
    while let Some((state, distance)) = queue.pop_front() {
        if *distances.entry(state).or_insert(distance) == distance {
            queue.extend(graph.0[state].iter().map(|&(to, _)| (to, distance + 1)));
        }
    }
    distances
}

proptest! {
    #![proptest_config(create_seeded_config(200))]

    #[test]
    fn counts_and_distances_equal_those_of_a_naive_search(graph in Graph::create_strategy(12)) {
        let distances = compute_distances(&graph);
        let step_count: usize = distances.keys().map(|&state| graph.0[state].len()).sum();
        let checker = (0..graph.0.len()).fold(Checker::new(graph).keep_going(), |checker, forbidden| {
            checker.always(forbidden.to_string(), move |&state| state != forbidden)
        });
        let report = checker.check();
        let found = summarize_findings(&report).into_iter().map(|(_, location, length)| (location.parse().unwrap(), length));
        prop_assert_eq!(&found.collect::<BTreeMap<_, _>>(), &distances);
        prop_assert_eq!(report.explored.states, distances.len() as u64);
        prop_assert_eq!(report.explored.steps, step_count as u64);
    }
}

#[test]
fn a_true_property_does_not_lengthen_a_counterexample() {
    let create_checker =
        || Checker::new(Counter::new_unbounded()).always("small", |&count| count < 4);
    let with_true_property = create_checker().always("true", |_| true).keep_going().max_depth(50);
    assert_eq!(summarize_findings(&create_checker().check()), [("always", "small", 2)]);
    assert_eq!(summarize_findings(&with_true_property.check()), [("always", "small", 2)]);
}

#[test]
fn keep_going_reports_each_distinct_finding_once() {
    let create_model = || {
        Counter(&[1, 2], |count| match *count {
            5 | 7 => Err(Halt::finding("invalid", "odd")),
            8 => Err(Halt::finding("invalid", "even").with_detail("eight")),
            _ => Ok(()),
        })
    };
    assert_eq!(summarize_findings(&Checker::new(create_model()).check()), [("invalid", "odd", 3)]);
    let report = Checker::new(create_model()).keep_going().check();
    assert_eq!(summarize_findings(&report), [("invalid", "odd", 3), ("invalid", "even", 4)]);
    assert_eq!(report.findings[1].detail, "eight");
}

#[test]
fn a_panic_is_a_finding_with_its_line_and_message() {
    let model =
        Counter(&[1], |count| if *count < 3 { Ok(()) } else { panic!("{count} is too large") });
    let location = format!("{}:{}", file!(), line!() - 1);
    let report = Checker::new(model).check();
    assert_eq!(summarize_findings(&report), [("panic", location.as_str(), 3)]);
    assert_eq!(report.findings[0].detail, "3 is too large");
}

#[test]
fn a_state_that_only_a_fault_can_leave_is_a_deadlock() {
    struct FaultOnly;
    impl Model for FaultOnly {
        type State = ();
        type Action = ();
        fn initial_states(&self) -> Vec<()> {
            vec![()]
        }
        fn actions(&self, (): &(), actions: &mut Vec<()>) {
            actions.push(());
        }
        fn step(&self, (): &mut (), (): &()) -> Result<(), Halt> {
            Ok(())
        }
        fn role(&self, (): &(), (): &()) -> Role {
            Role::Fault(0)
        }
    }
    assert_eq!(summarize_findings(&Checker::new(FaultOnly).check()), [("deadlock", "", 0)]);
    assert_eq!(summarize_findings(&Checker::new(FaultOnly).walk(1, 0)), [("deadlock", "", 0)]);
}

#[test]
fn a_sometimes_fails_only_when_the_whole_space_lacks_it() {
    let create_checker = || {
        Checker::new(Graph::from_targets(&[&[1], &[2], &[]])).sometimes("3", |&state| state == 3)
    };
    assert_eq!(summarize_findings(&create_checker().check()), [("sometimes", "3", 0)]);
    assert_eq!(create_checker().max_depth(1).check().verdict(), Verdict::Incomplete);
}

#[test]
fn a_step_that_reads_shared_data_is_reported() {
    static CALL_COUNT: AtomicU64 = AtomicU64::new(0);
    let checker = Checker::new(Counter(&[1], |count| {
        *count += CALL_COUNT.fetch_add(1, Ordering::Relaxed);
        Ok(())
    }));
    assert_eq!(summarize_findings(&checker.check()), [("nondeterminism", "", 1)]);
    assert_eq!(summarize_findings(&checker.walk(1, 0)), [("nondeterminism", "", 1)]);
}

#[test]
fn a_finding_that_is_not_reproducible_is_nondeterminism() {
    static VISIT_COUNT: AtomicU64 = AtomicU64::new(0);
    let is_valid = |&state: &usize| state == 0 || VISIT_COUNT.fetch_add(1, Ordering::Relaxed) > 0;
    let report = Checker::new(Graph::from_targets(&[&[1], &[]])).always("flaky", is_valid).check();
    assert_eq!(summarize_findings(&report), [("nondeterminism", "", 1)]);
}

#[test]
fn progress_ends_with_the_counts_of_the_report() {
    let (sender, receiver) = mpsc::channel();
    let checker = Checker::new(Counter::new_unbounded()).max_states(500);
    let report = checker.on_progress(move |progress| sender.send(*progress).unwrap()).check();
    assert_eq!(receiver.try_iter().last(), Some(report.explored));
    assert!((report.collision_chance() / 6.776e-15 - 1.0).abs() < 0.01);
}

#[test]
#[should_panic = "always: small\n  1. 2\n  2. 2\n"]
fn assert_passed_panics_with_the_trace() {
    Checker::new(Counter::new_unbounded())
        .always("small", |&count| count < 4)
        .check()
        .assert_passed();
}
