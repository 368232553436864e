//! Exits, entries and timeouts of states and groups.

use sprag_fsm::Machine;

use crate::kiosk::{Input, KIOSK, Kiosk, Outside, Screen, kiosk_at};

fn log_of(screen: Screen, event: Input) -> Vec<String> {
    let (mut kiosk, mut cx) = kiosk_at(screen);
    kiosk.step(event, &mut cx).unwrap();
    cx.log
}

#[test]
fn starting_enters_the_initial_state() {
    let mut cx = Outside::default();
    Machine::start(&KIOSK, Kiosk::default(), &mut cx);
    assert_eq!(cx.log, ["enter Idle"]);
}

#[test]
fn the_hook_runs_first_then_exits_outwards_then_entries_inwards() {
    let going_in = ["wake", "exit Idle", "enter Session", "enter Order", "enter Choosing"];
    assert_eq!(log_of(Screen::Idle, Input::Touch), going_in);
    let going_out = ["exit Choosing", "exit Order", "exit Session", "enter Idle"];
    assert_eq!(log_of(Screen::Choosing, Input::Expired), going_out);
}

#[test]
fn t4_re_entering_leaves_the_groups_alone_and_staying_runs_only_the_hook() {
    let re_entering = ["reload", "exit Choosing", "enter Choosing"];
    assert_eq!(log_of(Screen::Choosing, Input::Refresh), re_entering);
    assert_eq!(log_of(Screen::Choosing, Input::Touch), ["highlight"]);
}

#[test]
fn a_timeout_runs_while_its_state_or_group_is_active_and_never_in_a_final_state() {
    let (mut kiosk, mut cx) = kiosk_at(Screen::Idle);
    let expected: [(Input, &[u64]); 6] = [
        (Input::Touch, &[300]),
        (Input::Choose(45), &[300, 45]),
        (Input::Pay(45), &[300]),
        (Input::Printed { jammed: true }, &[]),
        (Input::Refresh, &[300]),
        (Input::Printed { jammed: false }, &[]),
    ];
    for (event, running) in expected {
        kiosk.step(event, &mut cx).unwrap();
        assert_eq!(cx.running(), running, "in {}", kiosk.state());
    }
}
