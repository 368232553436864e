//! A search that a bound stopped is incomplete, and names the bound.

use std::time::Duration;

use sprag_check::{Bound, Checker, Halt, Model, Report, Verdict};

use crate::graphs::{Counter, Graph, get_first_trace, summarize_findings};

#[track_caller]
fn assert_stopped_at<M: Model>(report: &Report<M>, bound: &Bound) {
    assert_eq!(report.verdict(), Verdict::Incomplete);
    assert_eq!(report.bounds.iter().map(|hit| &hit.bound).collect::<Vec<_>>(), [bound]);
    assert!(report.to_string().contains(&bound.to_string()));
}

#[test]
fn each_limit_makes_a_search_incomplete() {
    let create_checker = || Checker::new(Counter::new_unbounded()).eventually("never", |_| false);
    assert_stopped_at(&create_checker().max_depth(7).check(), &Bound::Depth(7));
    assert_stopped_at(&create_checker().max_states(100).check(), &Bound::States(100));
    assert_stopped_at(
        &create_checker().max_time(Duration::ZERO).check(),
        &Bound::Time(Duration::ZERO),
    );
    assert_stopped_at(&create_checker().max_memory(1).check(), &Bound::Memory(1));
    assert_eq!(create_checker().max_states(100).check().explored.states, 100);
}

#[test]
fn a_bound_of_the_model_has_a_shortest_trace() {
    let model =
        Counter(&[1, 2], |count| if *count > 5 { Err(Halt::bound("size")) } else { Ok(()) });
    let report = Checker::new(model).eventually("never", |_| false).check();
    assert_stopped_at(&report, &Bound::Model("size".to_owned()));
    assert_eq!(report.bounds[0].trace.as_ref().unwrap().steps.len(), 3);
}

#[test]
fn limits_equal_to_the_model_size_are_not_hit() {
    Checker::new(Graph::from_targets(&[&[1], &[2], &[]]))
        .max_depth(2)
        .max_states(3)
        .check()
        .assert_passed();
}

#[test]
fn walks_never_pass() {
    assert_stopped_at(&Checker::new(Graph::from_targets(&[&[]])).walk(3, 0), &Bound::Walks(3));
}

#[test]
#[should_panic = "stopped at the depth limit of 3 steps"]
fn an_incomplete_search_fails_a_test() {
    Checker::new(Counter::new_unbounded()).max_depth(3).check().assert_passed();
}

#[test]
fn walks_after_a_resource_limit_find_a_deep_violation() {
    let create_checker =
        || Checker::new(Counter::new_unbounded()).always("below 300", |&count| count < 300);
    let report = create_checker().max_states(20).check();
    assert_eq!(report.verdict(), Verdict::Failed, "{report}");
    assert_eq!((report.findings[0].kind, &*report.findings[0].place), ("always", "below 300"));
    assert!(get_first_trace(&report).last >= 300);
    assert_eq!((report.explored.states, report.fallback_walk_count), (20, 1));
    assert_eq!(report.bounds[0].bound, Bound::States(20));
    assert_eq!(create_checker().max_memory(1).check().verdict(), Verdict::Failed);
}

#[test]
fn walks_after_a_limit_find_a_fair_cycle_and_an_example() {
    let model = Counter(&[1], |count| {
        *count %= 100;
        Ok(())
    });
    let checker = Checker::new(model).max_states(10).sometimes("99", |&count| count == 99);
    let report = checker.eventually("100", |&count| count == 100).check();
    assert_eq!(summarize_findings(&report), [("eventually", "100", 100)]);
    assert_eq!(report.examples[0].trace.steps.len(), 99);
}

#[test]
fn walks_without_a_finding_leave_the_search_incomplete() {
    let report = Checker::new(Counter::new_unbounded()).max_states(20).check();
    assert_stopped_at(&report, &Bound::States(20));
    assert!(report.fallback_walk_count > 0);
    let expected = format!("\nthen took {} walks\n", report.fallback_walk_count);
    assert!(report.to_string().contains(&expected), "{report}");
}

#[test]
fn a_search_takes_no_walks_after_a_pass_a_finding_or_the_depth_limit() {
    let create_checker = || Checker::new(Graph::from_targets(&[&[1], &[2], &[]])).max_states(3);
    for (checker, expected) in [
        (create_checker(), Verdict::Passed),
        (create_checker().always("not 1", |&state| state != 1), Verdict::Failed),
        (create_checker().max_depth(1), Verdict::Incomplete),
    ] {
        let report = checker.check();
        assert_eq!((report.verdict(), report.fallback_walk_count), (expected, 0));
    }
}
