//! The tutorial's claims about the shop.

use sprag_check::{Coverage, Fault};

use crate::machines::{FIRST, MENDED, SHIPMENT};
use crate::model::{checker, create_decomposition, system};

const TUTORIAL: &str = include_str!("../../docs/tutorial.md");

#[track_caller]
fn assert_shown(output: &str) {
    assert!(TUTORIAL.contains(output), "the tutorial should show:\n{output}");
}

#[test]
fn the_first_table_charges_twice_and_refunds_what_it_ships() {
    let report = checker(system(&FIRST, 1)).keep_going().check();
    let places = Vec::from_iter(report.findings.iter().map(|finding| &finding.place));
    assert_eq!(
        places,
        ["charged at most once", "a parcel or a refund", "not refunded and shipped"]
    );
    assert_shown(&format!("{}\n{}", report.findings[0], report.findings[2]));
}

#[test]
fn the_mended_table_passes() {
    let coverage = Coverage::of(&MENDED).and(&SHIPMENT);
    let faults = [Fault::Duplicate, Fault::Reorder, Fault::Crash];
    let system = system(&MENDED, 1).faults(2, faults).restore_from_bytes().cover(&coverage);
    let report = checker(system.idempotent("partner")).check();
    report.assert_passed();
    assert_shown(&format!("{report}{coverage}"));
}

#[test]
fn three_orders_pass_when_each_is_explored_alone() {
    let system =
        system(&MENDED, 3).faults(1, [Fault::Duplicate, Fault::Crash]).idempotent("partner");
    checker(system).decompose(create_decomposition(3)).check().assert_passed();
}

#[test]
fn an_old_snapshot_forgets_a_parcel() {
    let report = checker(system(&MENDED, 1).faults(1, [Fault::Rollback])).keep_going().check();
    assert!(report.findings.iter().any(|it| it.place == "not refunded and shipped"), "{report}");
}

#[test]
fn the_tutorial_quotes_this_example() {
    let files = [
        include_str!("machines.rs"),
        include_str!("main.rs"),
        include_str!("model.rs"),
        include_str!("checks.rs"),
    ];
    let unindented = |code: &str| String::from_iter(code.lines().flat_map(|it| [it.trim(), "\n"]));
    let example = unindented(&files.concat());
    let quotes = Vec::from_iter(TUTORIAL.split("```rust\n").skip(1));
    assert!(!quotes.is_empty());
    for (quote, _) in quotes.iter().filter_map(|rest| rest.split_once("```")) {
        assert!(example.contains(&unindented(quote)), "the example does not say:\n{quote}");
    }
}
