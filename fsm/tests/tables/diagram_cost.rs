//! How the cost of a diagram grows with the number of states.

use std::cell::Cell;
use std::convert::Infallible;
use std::fmt;
use std::hash::{Hash, Hasher};

use sprag_fsm::{Lifecycle, Rule, State, StateMachineFactory};

use crate::kiosk::{Input, InputKind};

thread_local! {
    static OPERATION_COUNT: Cell<usize> = const { Cell::new(0) };
}

/// One of `COUNT` states. Comparing it or reading its index counts as an operation.
#[derive(Clone, Copy, Debug, Eq)]
struct CountedState<const COUNT: usize>(usize);

impl<const COUNT: usize> PartialEq for CountedState<COUNT> {
    fn eq(&self, other: &Self) -> bool {
        self.index() == other.0
    }
}

impl<const COUNT: usize> Hash for CountedState<COUNT> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.index().hash(hasher);
    }
}

impl<const COUNT: usize> fmt::Display for CountedState<COUNT> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl<const COUNT: usize> State for CountedState<COUNT> {
    const ALL: &'static [Self] = &{
        let mut states = [Self(0); COUNT];
        let mut index = COUNT;
        while index > 0 {
            index -= 1;
            states[index].0 = index;
        }
        states
    };

    fn index(self) -> usize {
        OPERATION_COUNT.set(OPERATION_COUNT.get() + 1);
        self.0
    }

    fn name(self) -> &'static str {
        "State"
    }
}

struct Pipeline<const COUNT: usize>;

impl<const COUNT: usize> Lifecycle for Pipeline<COUNT> {
    type State = CountedState<COUNT>;
    type Event = Input;
    type Context<'a> = ();
    type Error = Infallible;
}

/// Draws a cycle of `COUNT` states in groups of four. Each group also has a row to the next one.
fn count_operations<const COUNT: usize>() -> usize {
    let mut factory = StateMachineFactory::<Pipeline<COUNT>>::new("pipeline", CountedState(0));
    for &state in CountedState::<COUNT>::ALL {
        let next = CountedState((state.0 + 1) % COUNT);
        factory = factory.rule(Rule::new([state], [InputKind::Touch]).to(next));
    }
    for members in CountedState::<COUNT>::ALL.chunks(4) {
        let next = CountedState((members[0].0 + 4) % COUNT);
        factory = factory
            .group(format!("Group{}", members[0].0).leak(), members.iter().copied())
            .rule(Rule::new(members.iter().copied(), [InputKind::Refresh]).to(next));
    }
    let table = factory.build().unwrap();

    OPERATION_COUNT.set(0);
    assert_eq!(table.diagram().dot().matches("ltail").count(), COUNT / 4);
    assert_eq!(table.diagram().mermaid().matches("Refresh").count(), COUNT / 4);
    OPERATION_COUNT.get()
}

#[test]
fn a_diagram_with_groups_takes_at_most_quadratic_operations() {
    let (small_count, large_count) = (count_operations::<40>(), count_operations::<400>());

    assert!(large_count <= 110 * small_count, "{small_count} and {large_count} operations");
}
