//! State constraints: `Model::is_excluded`.

use sprag_check::{Checker, Halt, Model, Verdict};

use crate::graphs::summarize_findings;

/// A counter that adds one of `increments` in each step. Counts above 5 are excluded.
struct ConstrainedCounter {
    initial_counts: &'static [i64],
    increments: &'static [i64],
}

impl Model for ConstrainedCounter {
    type State = i64;
    type Action = i64;

    fn initial_states(&self) -> Vec<i64> {
        self.initial_counts.to_vec()
    }

    fn actions(&self, &count: &i64, actions: &mut Vec<i64>) {
        actions.extend(self.increments.iter().filter(|&increment| count + increment >= 0));
    }

    fn step(&self, count: &mut i64, increment: &i64) -> Result<(), Halt> {
        *count += increment;
        Ok(())
    }

    fn is_excluded(&self, &count: &i64) -> bool {
        count > 5
    }

    fn list_assumptions(&self) -> Vec<String> {
        vec!["the count is at most 5".to_owned()]
    }
}

fn create_checker(increments: &'static [i64]) -> Checker<ConstrainedCounter> {
    Checker::new(ConstrainedCounter { initial_counts: &[0], increments }).max_states(100)
}

#[test]
fn an_excluded_state_is_not_counted_and_causes_no_deadlock() {
    let report = create_checker(&[1, 2]).check();
    report.assert_passed();
    assert_eq!(report.explored.states, 6);
    assert!(report.to_string().contains("\nassumes: the count is at most 5\n"), "{report}");
}

#[test]
fn properties_apply_to_included_states_only() {
    let check_limit = |limit| create_checker(&[1]).always("limit", move |&it| it < limit).check();
    assert_eq!(summarize_findings(&check_limit(5)), [("always", "limit", 5)]);
    check_limit(6).assert_passed();
    let report = create_checker(&[1]).sometimes("6", |&count| count == 6).check();
    assert_eq!(summarize_findings(&report), [("sometimes", "6", 0)]);
}

#[test]
fn an_excluded_initial_state_is_not_counted_or_expanded() {
    let model = ConstrainedCounter { initial_counts: &[6, 0], increments: &[-5, 0] };
    let report = Checker::new(model).always("not 1", |&count| count != 1).check();
    assert_eq!((report.verdict(), report.explored.states), (Verdict::Passed, 1), "{report}");
}

#[test]
fn liveness_finds_a_cycle_of_included_states_but_no_stuttering_at_the_constraint() {
    let check = |increments| create_checker(increments).eventually("7", |&it| it == 7).check();
    assert_eq!(summarize_findings(&check(&[1, -1])), [("eventually", "7", 2)]);
    check(&[1]).assert_no_findings();
}

#[test]
fn excluded_states_do_not_count_towards_max_states() {
    create_checker(&[1, 2]).max_states(6).check().assert_passed();
    assert_eq!(create_checker(&[1, 2]).max_states(5).check().verdict(), Verdict::Incomplete);
}

#[test]
fn walks_ignore_the_constraint() {
    let report = create_checker(&[1]).always("below 9", |&count| count < 9).walk(1, 0);
    assert_eq!(summarize_findings(&report), [("always", "below 9", 9)]);
}
