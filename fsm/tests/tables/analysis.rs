//! Looking into a table.

use sprag_fsm::{Source, Table};

use crate::kiosk::InputKind::{Choose, Expired, Lost, Pay, Printed, Refresh, Touch};
use crate::kiosk::Screen::{self, Choosing, Idle, Jammed, Paying, Printing};
use crate::kiosk::{InputKind, KIOSK, Kiosk};

fn without(state: Screen, events: &[InputKind]) -> Table<Kiosk> {
    KIOSK.to_factory().remove([state], events.to_vec()).allow_unreachable().build().unwrap()
}

#[test]
fn a_state_accepts_its_own_events_and_those_of_its_groups() {
    assert!(KIOSK.accepted(Choosing).eq([Touch, Refresh, Choose, Expired]));
    assert_eq!(KIOSK.rows_for(Choosing, Expired)[0].source(), Source::Group("Session"));
    assert!(KIOSK.is_in(Choosing, "Session") && !KIOSK.is_in(Printing, "Order"));
}

#[test]
fn a_table_prints_as_its_rows() {
    let text = KIOSK.to_string();
    assert_eq!(text.lines().count(), KIOSK.rows().len());
    assert!(text.contains("Choosing + Choose if !is_free => Paying : set_price;\n"));
    assert!(text.contains("Printing + Printed => Idle | Jammed : hand_over;\n"));
}

#[test]
fn a_sound_table_has_nothing_to_report() {
    assert_eq!(KIOSK.unreachable_states(), []);
    assert_eq!(KIOSK.dead_ends(), []);
    assert_eq!(KIOSK.states_that_cannot_finish(), []);
}

#[test]
fn a_missing_row_cuts_states_off_from_the_start_and_from_the_end() {
    let table = without(Paying, &[Pay]);
    assert_eq!(table.unreachable_states(), [Printing, Jammed]);
    assert_eq!(table.states_that_cannot_finish(), [Idle, Choosing, Paying]);
    assert_eq!(table.dead_ends(), []);
}

#[test]
fn a_state_with_only_self_loops_is_a_dead_end_unless_it_is_final() {
    assert_eq!(without(Choosing, &[Choose, Expired]).dead_ends(), [Choosing]);
    assert_eq!(without(Jammed, &[Refresh, Expired]).dead_ends(), []);
}

#[test]
fn a_pair_with_only_guarded_rows_is_undecided() {
    let undecided = KIOSK.undecided_pairs().into_iter().filter(|&(state, _)| state == Choosing);
    assert!(undecided.map(|(_, event)| event).eq([Choose, Pay, Printed, Lost]));
}
