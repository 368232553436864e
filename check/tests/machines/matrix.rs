//! The invalid-event matrix, on a turnstile and on a faulty wrapper around it.

use sprag_check::{Checker, Matrix, System, Verdict};
use sprag_dispatcher::{Handler, Outbox, OutboxOf};
use sprag_fsm::{Event, Machine, State, StepError, table};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
pub enum TurnstileState {
    Locked,
    Free,
    Broken,
}

#[derive(Clone, Debug, PartialEq, Hash, Event)]
pub enum TurnstileEvent {
    Coin(u8),
    Push,
    Kick,
}

#[derive(Clone, Default, Hash)]
pub struct Turnstile {
    pub last_coin: u8,
}

table! {
    pub static TURNSTILE: Table<Turnstile>;
    name "turnstile";
    type State = TurnstileState;
    type Event = TurnstileEvent;
    type Context<'a> = Outbox<TurnstileEvent, &'static str>;

    initial Locked;

    Locked + Coin(value) => Free : record_coin;
    Free   + Push        => Locked;
    Free   + Kick        => Broken : request_repair;
}

fn record_coin(turnstile: &mut Turnstile, _: &mut Outbox<TurnstileEvent, &str>, value: u8) {
    turnstile.last_coin = value;
}

fn request_repair(_: &mut Turnstile, out: &mut Outbox<TurnstileEvent, &str>) {
    out.command("repair");
}

pub fn create_turnstile() -> Machine<Turnstile> {
    Machine::restore(&TURNSTILE, TurnstileState::Locked, Turnstile::default())
}

const SAMPLES: [TurnstileEvent; 3] =
    [TurnstileEvent::Coin(1), TurnstileEvent::Push, TurnstileEvent::Kick];

/// Mishandles three of the invalid pairs, each in its own way, and issues a command in `Broken`.
#[derive(Clone, Hash)]
struct FaultyWrapper(Machine<Turnstile>);

impl Handler for FaultyWrapper {
    type Event = TurnstileEvent;
    type Command = &'static str;
    type Timer = ();
    type Error = StepError<Turnstile>;

    fn handle(
        &mut self,
        event: TurnstileEvent,
        out: &mut OutboxOf<Self>,
    ) -> Result<(), Self::Error> {
        match (self.0.state(), &event) {
            (TurnstileState::Locked, TurnstileEvent::Push) => return Ok(()),
            (TurnstileState::Locked, TurnstileEvent::Kick) => panic!("unexpected `Kick`"),
            (TurnstileState::Free, TurnstileEvent::Coin(_)) => self.0.data_mut().last_coin = 0,
            (TurnstileState::Broken, _) => out.command("log"),
            _ => {}
        }
        Handler::handle(&mut self.0, event, out)
    }
}

#[test]
fn a_plain_machine_refuses_every_invalid_event() {
    let mut matrix = Matrix::new(&TURNSTILE, SAMPLES);
    matrix.search_alone(create_turnstile(), Machine::state).assert_passed();
    assert_eq!(matrix.to_string(), "passed: 6 invalid events sent to turnstile\n");
}

#[test]
fn each_wrong_reaction_is_named() {
    let mut matrix = Matrix::new(&TURNSTILE, SAMPLES);
    let report =
        matrix.search_alone(FaultyWrapper(create_turnstile()), |it| it.0.state()).to_string();
    assert_eq!(matrix.verdict(), Verdict::Failed);
    for line in [
        "Push at Locked: it was accepted\n",
        "Kick at Locked: panic: ",
        "Coin at Free: it was refused, but the handler changed\n",
        "Push at Broken: it was refused, but something was emitted\n",
    ] {
        assert!(report.contains(line), "{report}");
    }
}

#[test]
fn the_user_can_specify_the_expected_reaction() {
    let system = System::new(FaultyWrapper(create_turnstile()), ())
        .must_send("client", [TurnstileEvent::Coin(1), TurnstileEvent::Kick]);
    let system = system.service("maintenance", |_| true, |(), _, _| {}).run_to_idle();
    Matrix::new(&TURNSTILE, SAMPLES)
        .except(&[TurnstileState::Locked, TurnstileState::Free])
        .search(
            Checker::new(system),
            |state| vec![((), state.handler().0.state())],
            |state, (), event| {
                let mut simulator = state.simulator().clone();
                let is_expected =
                    simulator.deliver(event).is_err() && simulator.commands() == ["log"];
                is_expected.then_some(()).ok_or("no `log` command".to_owned())
            },
        )
        .assert_passed();
}

#[test]
fn an_unreachable_state_or_a_missing_sample_leaves_it_incomplete() {
    let mut matrix = Matrix::new(&TURNSTILE, [TurnstileEvent::Coin(1), TurnstileEvent::Push]);
    assert_eq!(
        matrix.search_alone(create_turnstile(), Machine::state).to_string(),
        "incomplete: 2 invalid events sent to turnstile\n\
         no instance reached Broken\n\
         no sample of Kick\n"
    );
}
