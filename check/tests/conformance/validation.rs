//! A recording that the model does not allow is refused, with the first step that fails.

use std::time::Duration;

use sprag_check::{Bound, Checker, Fault, ValidationError};
use sprag_dispatcher::{Source, Step};

use crate::machines::{NodeEvent, Topology, create_system};
use crate::program::Program;

fn create_steps(events: impl IntoIterator<Item = u8>) -> Vec<Step<(u8, NodeEvent), (u8, u8)>> {
    let create_step =
        |it| Step { at: Duration::ZERO, source: Source::Outside, event: (0, NodeEvent::Run(it)) };
    events.into_iter().map(create_step).collect()
}

/// No event has a reaction.
fn create_program(script: impl IntoIterator<Item = u8>) -> Program {
    let mut program = Program::default();
    program.scripts.push(script.into_iter().map(|event| (0, event)).collect());
    program
}

#[test]
fn an_order_that_needs_a_fault_is_a_mismatch_without_it() {
    let (system, steps) =
        (|| create_system(&create_program([1, 2, 3]), Topology::Isolated), create_steps([1, 3, 2]));
    let error = Checker::new(system()).validate_recording(&steps).unwrap_err();
    assert!(matches!(error, ValidationError::Mismatch { index: 1, .. }), "{error}");
    assert!(error.to_string().contains("(0, Run(3)) from Outside"), "{error}");

    let report = Checker::new(system().faults(1, [Fault::Reorder])).validate_recording(&steps);
    assert_eq!(report.unwrap().unfired_faults, [""; 0]);
}

#[test]
fn an_event_of_a_client_does_not_match_a_timer() {
    let mut steps = create_steps([1]);
    steps[0].source = Source::Timer((0, 0));
    let outcome = Checker::new(create_system(&create_program([1]), Topology::Isolated))
        .validate_recording(&steps);
    assert!(matches!(outcome, Err(ValidationError::Mismatch { index: 0, .. })));
}

#[test]
fn properties_are_checked_along_the_recording() {
    let checker = Checker::new(create_system(&create_program([1, 2, 3]), Topology::Isolated))
        .always("not 2", |state| state.handler().data(&0).is_none_or(|it| it.last_event != 2));
    checker.validate_recording(&create_steps([1])).unwrap().assert_no_findings();
    assert_eq!(
        checker.validate_recording(&create_steps([1, 2, 3])).unwrap().findings[0].place,
        "not 2"
    );
}

#[test]
fn a_long_recording_of_an_unlimited_sender_needs_few_states_a_step() {
    let checker = Checker::new(create_system(&Program::default(), Topology::Isolated).may(
        "client",
        |(), _| true,
        |(), turn| {
            let event = turn.choose(0..4);
            turn.send((0, NodeEvent::Run(event)));
        },
    ));
    let (checker, mut rng) = (checker.max_states(200_000), fastrand::Rng::with_seed(0));
    let mut steps = create_steps((0..5000).map(|_| rng.u8(..4)));
    checker.validate_recording(&steps).unwrap().assert_no_findings();

    steps[10].event.1 = NodeEvent::Run(9);
    let error = checker.max_states(2000).validate_recording(&steps).unwrap_err();
    assert!(
        matches!(error, ValidationError::Incomplete { bound: Bound::States(2000), index: 10, .. }),
        "{error}"
    );
}
