//! A table built at run time reports all its mistakes as values.

use std::time::Duration;

use sprag_fsm::{Mistake, Rule, Scope, Source, StateMachineFactory, table};

use crate::kiosk::InputKind::{Lost, Pay, Printed, Refresh, Touch};
use crate::kiosk::Screen::{Choosing, Idle, Jammed, Paying, Printing};
use crate::kiosk::{Input, KIOSK, Kiosk, Outside};

fn mistakes(factory: StateMachineFactory<Kiosk>) -> Vec<Mistake<Kiosk>> {
    factory.build().unwrap_err().mistakes
}

#[test]
fn every_mistake_in_the_rules_is_reported() {
    let factory = KIOSK
        .to_factory()
        .rule(Rule::new([Idle], [Touch]).stay())
        .rule(Rule::new([Idle], [Refresh]))
        .rule(Rule::new([Idle], [Pay]).to(Paying).stay())
        .rule(Rule::new([Idle], [Printed]).ignore().to(Jammed))
        .rule(Rule::new([Idle], [Lost]).defer())
        .rule(Rule::new([Source::Group("Ordr")], [Lost, Printed]).ignore())
        .replace(Rule::new([Jammed], [Touch]).stay())
        .remove([Paying], [Pay]);

    let idle = Source::State(Idle);
    let expected = [
        Mistake::Duplicate(idle, Touch),
        Mistake::NoTarget(idle, Refresh),
        Mistake::NoChooser(idle, Pay),
        Mistake::Contradictory(idle, Printed),
        Mistake::NoDeferredQueue(idle, Lost),
        Mistake::UnknownGroup("Ordr"),
        Mistake::NoSuchRow(Source::State(Jammed), Touch),
    ];
    assert_eq!(mistakes(factory), expected);
}

#[test]
fn every_mistake_in_the_groups_is_reported() {
    let factory = KIOSK
        .to_factory()
        .group("Order", [Idle])
        .group("Cash", [Paying])
        .group("Egg", [Scope::Group("Hen")])
        .group("Hen", [Scope::Group("Egg")])
        .on_entry(Scope::Group("Nest"), |_, _| {})
        .timeout(Paying, |_, _| Duration::ZERO, || Input::Expired)
        .timeout(Jammed, |_, _| Duration::ZERO, || Input::Expired);

    let expected = [
        Mistake::DuplicateGroup("Order"),
        Mistake::CircularGroup("Egg"),
        Mistake::CircularGroup("Hen"),
        Mistake::TwoParents(Scope::State(Paying)),
        Mistake::DuplicateTimeout(Scope::State(Paying)),
        Mistake::FinalTimeout(Jammed),
        Mistake::UnknownGroup("Nest"),
    ];
    assert_eq!(mistakes(factory), expected);
}

#[test]
fn a_pair_can_have_a_thousand_guarded_rows_and_no_more() {
    let never = Rule::new([Idle], [Lost]).guard("never", |_, _, _| false).stay();
    let factory =
        vec![never.clone(); 1000].into_iter().fold(KIOSK.to_factory(), StateMachineFactory::rule);

    let table = factory.clone().build().unwrap();
    let (mut state, mut kiosk, mut cx) = (Idle, Kiosk::default(), Outside::default());
    assert!(table.step(&mut state, &mut kiosk, Input::Lost, &mut cx).is_err());
    assert_eq!(mistakes(factory.rule(never)), [Mistake::TooManyRows(Idle, Lost)]);
}

#[test]
fn unreachable_states_are_mistakes() {
    let factory = KIOSK.to_factory().remove([Paying], [Pay]);
    assert_eq!(mistakes(factory), [Mistake::Unreachable(Printing), Mistake::Unreachable(Jammed)]);
}

#[test]
fn a_complete_table_must_decide_every_pair() {
    let complete = KIOSK.to_factory().complete().rule(Rule::any_event([Source::Any]).ignore());
    assert!(complete.clone().build().is_ok());
    assert_eq!(mistakes(complete.remove([Choosing], [Pay])), [Mistake::Undecided(Choosing, Pay)]);
}

#[test]
#[should_panic = "cannot build table kiosk:\n  Idle + Touch already has a row"]
fn a_derived_static_that_collides_with_its_base_panics_on_first_use() {
    table! {
        static COLLIDING: Table<Kiosk> = KIOSK;
        Idle + Touch => ignore;
    }
    COLLIDING.rows();
}
