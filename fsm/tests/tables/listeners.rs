//! Watching steps: through a listener, through the context, and through `tracing`.

use std::io::{Read, pipe};
use std::sync::Arc;

use sprag_fsm::{Event, Listener, Step, StepError, Tracing};

use crate::kiosk::{Input, KIOSK, Kiosk, Screen, kiosk_at};

#[derive(Default)]
struct Diary(Vec<String>);

impl Listener<Kiosk> for Diary {
    fn before(&mut self, kiosk: &Kiosk, state: Screen, event: &Input) {
        self.0.push(format!("{} at {state}, {} charges", event.name(), kiosk.charges));
    }

    fn after(&mut self, kiosk: &Kiosk, step: Step<Kiosk>) {
        self.0.push(format!("now at {}, {} charges", step.to, kiosk.charges));
    }

    fn refused(&mut self, _: &Kiosk, error: &StepError<Kiosk>) {
        self.0.push(error.to_string());
    }
}

#[test]
fn each_of_two_listeners_hears_before_the_hook_and_after_the_entries() {
    let (kiosk, mut cx) = kiosk_at(Screen::Paying);
    let mut kiosk = kiosk.with_listener((Diary::default(), Diary::default()));

    kiosk.step(Input::Pay(20), &mut cx).unwrap();
    kiosk.step(Input::Touch, &mut cx).unwrap_err();

    let expected = [
        "Pay at Paying, 0 charges",
        "now at Printing, 1 charges",
        "Touch at Printing, 1 charges",
        "Invalid event: Touch at Printing",
    ];
    let (Diary(first), Diary(second)) = kiosk.listener();
    assert_eq!([first, second], [&expected, &expected]);
}

#[test]
fn the_context_tells_a_row_from_a_refusal_and_a_failure() {
    let (mut kiosk, mut cx) = kiosk_at(Screen::Paying);

    let results = [1, 500, 20].map(|sum| kiosk.step(Input::Pay(sum), &mut cx).is_ok());

    assert_eq!(results, [false, false, true]);
    let seen =
        cx.observed.iter().map(|it| (it.to, it.row.map(|at| &KIOSK.rows()[at]), it.hook_failed));
    let row = KIOSK.rows_for(Screen::Paying, Input::Pay(0).kind()).first();
    let expected = [("Paying", None, false), ("Paying", None, true), ("Printing", row, false)];
    assert_eq!(Vec::from_iter(seen), expected);
}

#[test]
fn tracing_gets_steps_and_refusals() {
    let (mut reader, writer) = pipe().unwrap();
    let format = tracing_subscriber::fmt().without_time().with_max_level(tracing::Level::DEBUG);
    let subscriber = format.with_ansi(false).with_writer(Arc::new(writer)).finish();
    let (kiosk, mut cx) = kiosk_at(Screen::Idle);
    let mut kiosk = kiosk.with_listener(Tracing);

    tracing::subscriber::with_default(subscriber, || {
        kiosk.step(Input::Touch, &mut cx).unwrap();
        kiosk.step(Input::Lost, &mut cx).unwrap_err();
    });

    let mut log = String::new();
    reader.read_to_string(&mut log).unwrap();
    let expected = [
        r#"DEBUG sprag_fsm: step from="Idle" event="Touch" to="Choosing""#,
        r#" WARN sprag_fsm: refused error=Invalid event: Lost at Choosing"#,
    ];
    assert_eq!(Vec::from_iter(log.lines()), expected);
}
