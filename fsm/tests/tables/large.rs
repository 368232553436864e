//! A table with more states than fit in the bit set of a row's targets.

use sprag_fsm::{Event, Lifecycle, Machine, Rule, State, StateMachineFactory, StepError};

#[rustfmt::skip]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
enum Floor {
    S0, S1, S2, S3, S4, S5, S6, S7, S8, S9, S10, S11, S12, S13, S14, S15, S16, S17, S18, S19, S20,
    S21, S22, S23, S24, S25, S26, S27, S28, S29, S30, S31, S32, S33, S34, S35, S36, S37, S38, S39,
    S40, S41, S42, S43, S44, S45, S46, S47, S48, S49, S50, S51, S52, S53, S54, S55, S56, S57, S58,
    S59, S60, S61, S62, S63, S64, S65, S66, S67, S68, S69,
}

#[derive(Event)]
enum Input {
    Go(Floor),
}

struct Lift;

impl Lifecycle for Lift {
    type State = Floor;
    type Event = Input;
    type Context<'a> = ();
    type Error = &'static str;
}

#[test]
fn targets_are_checked_whatever_their_position() {
    let served = [Floor::S1, Floor::S63, Floor::S64, Floor::S69];
    let go =
        Rule::<Lift>::any_event(Floor::ALL.to_vec()).hook("go", |_, _, Input::Go(floor)| floor);
    let factory = StateMachineFactory::new("lift", Floor::S0).allow_unreachable();
    let table = factory.rule(served.into_iter().fold(go, Rule::to)).build().unwrap();
    let mut lift = Machine::new(&table, Lift);

    for &floor in Floor::ALL {
        match lift.handle(Input::Go(floor)) {
            Ok(step) => assert!(step.to == floor && served.contains(&floor)),
            Err(StepError::UndeclaredTarget { .. }) => assert!(!served.contains(&floor)),
            Err(other) => panic!("{other}"),
        }
    }
}
