//! Saved traces in format 1, written by the released commit 1e54474 through its public API.
//!
//! Every later version must replay them. Never regenerate the files, and keep the names of the
//! actors, events and commands in `order.rs`: the step texts contain them.

mod order;

use sprag_check::{Checker, Fault, SavedTrace, Trace};

use self::order::{OrderState, OrderSystem, create_system};

/// The shortest counterexample of a search with one late timer.
const LATE_TIMER: &str = include_str!("late_timer.json");
/// A run with each kind of fault, so that a change to the step text of any is detected.
const EVERY_FAULT: &str = include_str!("every_fault.json");

/// Replays `json`, asserts that it ends in the late timeout's finding, and returns that trace.
fn replay_to_finding(json: &str, system: OrderSystem) -> Trace<OrderSystem> {
    let saved: SavedTrace = json.parse().unwrap();
    let mut report = Checker::new(system).replay(&saved).unwrap();
    assert_eq!(report.findings.len(), 1, "{report}");
    let finding = report.findings.remove(0);
    assert_eq!((finding.kind, &*finding.place), ("invalid", "order:Shipping:PaymentTimeout"));
    finding.trace.unwrap()
}

#[test]
fn late_timer_trace_replays_to_its_finding() {
    let trace = replay_to_finding(LATE_TIMER, create_system(1, [Fault::LateTimer]));
    let expected = [
        "customer sends (7, Place)",
        "deliver (7, Place)",
        "bank performs (7, Charge) and sends (7, Paid)",
        "[fault] a timer is due, but its (7, PaymentTimeout) is late",
        "deliver (7, Paid)",
        "(7, PaymentTimeout) arrives at last",
        "deliver (7, PaymentTimeout)",
    ];
    assert_eq!(Vec::from_iter(trace.steps.iter().map(ToString::to_string)), expected);
    assert_eq!(*trace.last.world(), 1);
}

#[test]
fn trace_with_every_fault_replays_to_its_finding() {
    // The index of each step that is a fault. A rollback has two steps: save, then restore.
    let expected_faults = [
        (2, Fault::Crash),
        (3, Fault::Rollback),
        (6, Fault::Rollback),
        (8, Fault::Drop),
        (10, Fault::EarlyTimer),
        (13, Fault::Reorder),
        (14, Fault::Duplicate),
        (16, Fault::FailingHook),
        (18, Fault::Delay),
        (19, Fault::Stray),
        (24, Fault::LateTimer),
    ];
    let mut fault_kinds = expected_faults.map(|(_, fault)| fault).to_vec();
    fault_kinds.dedup();
    let trace = replay_to_finding(EVERY_FAULT, create_system(10, fault_kinds));

    let faults = trace.actions().enumerate();
    let faults = faults.filter_map(|(index, action)| Some((index, action.fault()?)));
    assert_eq!(Vec::from_iter(faults), expected_faults);
    assert_eq!(trace.steps.len(), 28);
    let (orders, charge_count) = (trace.last.handler(), *trace.last.world());
    assert_eq!((orders.state(&7), charge_count), (Some(OrderState::Shipping), 2));
    // The rollback discarded ping 1, 3 overtook 2, and the stray 9 arrived while 4 was delayed.
    assert_eq!(orders.data(&7).unwrap().pings, [3, 2, 9, 4]);
}
