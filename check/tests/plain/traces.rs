//! Printing, saving and replaying traces.

use proptest::prelude::*;
use sprag_check::{Bound, Checker, ReplayError, SavedTrace};

use crate::graphs::{Counter, Graph, create_seeded_config, get_first_trace, summarize_findings};

/// Written by the first version. It must load in every later one.
const STORED: &str = r#"{
  "format": 1,
  "initial": 0,
  "steps": [
    { "text": "0 to 1", "choice": 0 },
    { "text": "1 to 2", "choice": 1 }
  ]
}
"#;

fn create_checker(targets: &[&[usize]]) -> Checker<Graph> {
    Checker::new(Graph::from_targets(targets)).always("not 2", |&state| state != 2)
}

#[test]
fn a_walk_that_hit_the_step_bound_replays_to_the_same_step() {
    let checker = Checker::new(Counter::new_unbounded()).max_depth(500);
    let walked = checker.walk(1, 7);
    let trace = walked.bounds[1].trace.as_ref().unwrap();
    let replayed = checker.replay(&trace.save().to_string().parse().unwrap()).unwrap();
    assert_eq!(replayed.bounds[1].bound, Bound::Depth(500));
    let replayed_trace = replayed.bounds[1].trace.as_ref().unwrap();
    assert_eq!((replayed_trace.steps.len(), replayed_trace.last), (500, trace.last));
}

#[test]
fn a_cycle_found_at_the_step_bound_replays_as_the_same_cycle() {
    let checker =
        Checker::new(Graph::from_targets(&[&[1], &[2], &[1]])).eventually("3", |&state| state == 3);
    let walked = checker.walk(1, 0);
    let replayed = checker.replay(&get_first_trace(&walked).save()).unwrap();
    assert_eq!(summarize_findings(&replayed), [("eventually", "3", 3)]);
    assert_eq!(get_first_trace(&replayed).cycle_start, Some(1));
}

#[test]
fn a_stored_trace_parses_with_a_byte_order_mark_and_crlf() {
    let checker = create_checker(&[&[1], &[0, 2], &[]]);
    let found = get_first_trace(&checker.check()).save();
    for text in [STORED.to_owned(), format!("\u{feff}\n {}\n", STORED.replace('\n', "\r\n"))] {
        assert_eq!(text.parse::<SavedTrace>().unwrap(), found);
    }
}

#[test]
fn a_trace_replays_after_actions_are_reordered_but_not_after_one_is_removed() {
    let saved = STORED.parse().unwrap();
    let reordered = create_checker(&[&[1], &[2, 0], &[]]).replay(&saved).unwrap();
    assert_eq!(summarize_findings(&reordered), [("always", "not 2", 2)]);
    let error = create_checker(&[&[1], &[0]]).replay(&saved).unwrap_err();
    assert_eq!(
        error.to_string(),
        r#"step 2, `1 to 2`, is not possible; the model offers ["1 to 0"]"#
    );
}

#[test]
fn a_newer_format_and_a_missing_initial_state_are_rejected() {
    assert!(matches!(r#"{"format": 2}"#.parse::<SavedTrace>(), Err(ReplayError::NewerFormat(2))));
    let saved = STORED.replace(r#""initial": 0"#, r#""initial": 9"#).parse().unwrap();
    assert!(matches!(create_checker(&[&[]]).replay(&saved), Err(ReplayError::NoSuchStart(9))));
}

proptest! {
    #![proptest_config(create_seeded_config(200))]

    #[test]
    fn a_truncated_file_is_rejected_with_the_line_number(length in 0..STORED.len() - 2) {
        let error = STORED[..length].parse::<SavedTrace>().unwrap_err();
        prop_assert!(error.to_string().contains("at line"));
    }
}

#[test]
fn a_cycle_is_a_loop_in_the_diagram() {
    let report =
        Checker::new(Graph::from_targets(&[&[1], &[1]])).eventually("never", |_| false).check();
    let expected = "sequenceDiagram
    participant p0 as model
    Note over p0: 0 to 1
    loop for ever
    Note over p0: 1 to 1
    end
";
    assert_eq!(get_first_trace(&report).to_mermaid(), expected);
}
