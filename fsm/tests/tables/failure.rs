//! A step that does not go through leaves no trace.

use sprag_fsm::StepError;

use crate::kiosk::{Input, InputKind, Screen, kiosk_at};

#[test]
fn t1_a_refusing_guard_runs_nothing_and_the_next_event_works() {
    let (mut kiosk, mut cx) = kiosk_at(Screen::Paying);
    let before = kiosk.clone();

    let error = kiosk.step(Input::Pay(19), &mut cx).unwrap_err();

    assert_eq!(error.to_string(), "No guard let Pay through at Paying");
    assert_eq!(error.into_event(), Some(Input::Pay(19)));
    assert!(kiosk == before && cx.log.is_empty());
    assert_eq!(kiosk.step(Input::Pay(20), &mut cx).unwrap().to, Screen::Printing);
}

#[test]
fn a_negated_guard_refuses_when_it_holds() {
    let (mut kiosk, mut cx) = kiosk_at(Screen::Choosing);
    assert!(matches!(kiosk.step(Input::Choose(0), &mut cx), Err(StepError::Guarded { .. })));
}

#[test]
fn t2_a_failing_hook_leaves_the_machine_wholly_in_its_state() {
    let (mut kiosk, mut cx) = kiosk_at(Screen::Paying);
    cx.log.push("from an earlier step".into());

    let error = kiosk.step(Input::Pay(500), &mut cx).unwrap_err();

    let (state, event) = (Screen::Paying, InputKind::Pay);
    assert_eq!(error, StepError::Hook { state, event, error: "over the card's limit" });
    assert_eq!(kiosk.state(), Screen::Paying);
    assert_eq!(cx.running(), [300, 20], "the state's timer is alive");
    assert_eq!(cx.log, ["from an earlier step"], "no exit ran, and the receipt was taken back");
}

#[test]
fn an_undeclared_target_is_its_own_error_and_releases_nothing() {
    let (mut kiosk, mut cx) = kiosk_at(Screen::Printing);

    let error = kiosk.step(Input::Lost, &mut cx).unwrap_err();

    let (state, event, target) = (Screen::Printing, InputKind::Lost, Screen::Choosing);
    assert_eq!(error, StepError::UndeclaredTarget { state, event, target });
    assert!(kiosk.state() == Screen::Printing && cx.log.is_empty());
}
