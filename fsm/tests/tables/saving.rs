//! Machines saved with serde.

use sprag_fsm::Saved;

use crate::kiosk::{Input, KIOSK, Kiosk, Outside, Screen, kiosk_at};

/// Users keep what they saved, so this must load in every later version.
const STORED: &str = r#"{"state":"Printing","data":{"price":20,"charges":1}}"#;

#[test]
fn t8_restoring_runs_no_hook() {
    let (kiosk, _) = kiosk_at(Screen::Printing);
    assert_eq!(serde_json::to_string(&kiosk).unwrap(), STORED);

    let mut restored = serde_json::from_str::<Saved<Kiosk>>(STORED).unwrap().restore(&KIOSK);

    assert_eq!(restored, kiosk);
    let (_, mut cx) = kiosk_at(Screen::Printing);
    restored.step(Input::Printed { jammed: false }, &mut cx).unwrap();
    assert_eq!(restored.data().charges, 1);
}

#[test]
fn an_unknown_state_is_refused_by_name() {
    let error = serde_json::from_str::<Saved<Kiosk>>(&STORED.replace("Printing", "Asleep"));
    let expected =
        "unknown state `Asleep`, expected one of Idle, Choosing, Paying, Printing, Jammed";
    assert!(error.unwrap_err().to_string().starts_with(expected));
}

#[test]
fn the_keys_of_timeouts_keep_their_stored_form() {
    let (_, Outside { timers, .. }) = kiosk_at(Screen::Paying);
    let stored = r#"[[{"table":3194113624,"level":1},300],[{"table":3194113624,"level":0},20]]"#;
    assert_eq!(serde_json::to_string(&timers).unwrap(), stored);
}

#[test]
fn the_version_defaults_to_zero_and_is_inherited() {
    sprag_fsm::table! {
        static VERSIONED: Table<Kiosk> = KIOSK;
        version 3;
    }
    sprag_fsm::table! {
        static DERIVED: Table<Kiosk> = VERSIONED;
    }

    assert_eq!([&KIOSK, &VERSIONED, &DERIVED].map(|table| table.version()), [0, 3, 3]);
    assert_eq!(DERIVED.to_factory().version(4).build().unwrap().version(), 4);
}
