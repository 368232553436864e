//! `cfg` on each kind of line.

use sprag_fsm::{Event, Machine, State, StateMachineFactory, StepError, table};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
enum Position {
    Locked,
    Open,
    #[cfg(false)]
    Broken,
}

#[derive(Event)]
enum Input {
    Unlock,
    Force,
}

struct Door;

table! {
    static DOOR: Table<Door>;
    type State = Position;
    type Event = Input;
    #[cfg(false)]
    type Context<'a> = Missing;
    #[cfg(test)]
    type Context<'a> = Vec<&'static str>;
    #[cfg(not(test))]
    initial Open;
    #[cfg(test)]
    initial Locked;
    #[cfg(false)]
    name "disabled";
    #[cfg(false)]
    version 9;
    #[cfg(false)]
    final Open;
    #[cfg(false)]
    complete;
    #[cfg(false)]
    group Usable = Locked | Open;
    #[cfg(false)]
    defer into missing limit 1;
    #[cfg(false)]
    timeout Open after missing() => Force;
    #[cfg(false)]
    enter Open : cx.push("disabled");
    #[cfg(true)]
    exit Locked : cx.push("enabled");
    #[cfg(false)]
    events Handled = Unlock;
    #[cfg(true)]
    events Handled = Unlock | Force;

    /// A doc comment has no effect.
    Locked + Unlock           => Open;
    #[cfg(false)]
    Locked + Force            => Broken;
    #[cfg(test)]
    #[cfg(any(false, not(test)))]
    Open   + Force            => Locked | Broken as Outcome : missing;
    #[cfg(all(test, true))]
    Open   + Handled - Unlock => ignore;
}

// If any part of this table were emitted, it would conflict with the one above.
table! {
    #[cfg(false)]
    static DOOR: Table<Door>;
    type State = Position;
    type Event = Input;
    initial Open;
}

#[test]
fn a_row_is_present_only_if_all_of_its_predicates_hold() {
    assert_eq!(DOOR.to_string(), "Locked + Unlock => Open;\nOpen + Force => ignore;\n");

    let result = Machine::start(&DOOR, Door, &mut Vec::new()).step(Input::Force, &mut Vec::new());
    assert!(matches!(result, Err(StepError::Invalid { .. })));
}

#[test]
fn a_declaration_is_present_only_if_its_predicate_holds() {
    assert_eq!((DOOR.name(), DOOR.version(), DOOR.initial()), ("door", 0, Position::Locked));
    assert!(!DOOR.is_final(Position::Open) && DOOR.groups().is_empty());
    assert!(!DOOR.can_defer() && !DOOR.has_timeouts());

    let mut log = Vec::new();
    Machine::start(&DOOR, Door, &mut log).step(Input::Unlock, &mut log).unwrap();
    assert_eq!(log, ["enabled"]);
}

#[test]
fn predicates_apply_to_the_edits_of_a_function() {
    table! {
        #[cfg(test)]
        fn edit_door(StateMachineFactory<Door>);
        #[cfg(false)]
        replace Locked + Unlock => ignore;
        #[cfg(true)]
        remove Open + Force;
    }

    let factory: StateMachineFactory<Door> = edit_door(DOOR.to_factory());

    assert_eq!(factory.build().unwrap().to_string(), "Locked + Unlock => Open;\n");
}
