//! Diagrams show what the table does, and nothing else.

use sprag_fsm::{Event, State, table};

use crate::kiosk::{KIOSK, Kiosk};

fn arrows(mermaid: &str) -> Vec<&str> {
    mermaid.lines().filter(|line| line.contains("-->")).map(str::trim).collect()
}

#[test]
fn groups_are_boxes_and_self_loops_are_folded_away() {
    let expected = r#"stateDiagram-v2
  state "Idle" as s0
  state "Session" as g1 {
    state "Order" as g0 {
      state "Choosing" as s1
      state "Paying" as s2
    }
    state "Printing" as s3
    state "Jammed" as s4
  }
  [*] --> s0
  s0 --> s1: Touch
  s1 --> s2: Choose if #33;is_free
  s2 --> s3: Pay if is_enough
  s3 --> s0: Printed<br>Lost
  s3 --> s4: Printed<br>Lost
  s4 --> s3: Refresh
  g1 --> s0: Expired
  s4 --> [*]
"#;
    assert_eq!(KIOSK.diagram().mermaid(), expected);

    let dot = KIOSK.diagram().dot();
    assert!(dot.contains("  subgraph cluster_1 { label=\"Session\"\n    subgraph cluster_0 {"));
    assert!(dot.contains("s4 -> s0 [ltail=cluster_1,") && !dot.contains("s1 -> s1"));
}

#[test]
fn self_loops_and_hooks_can_be_shown() {
    let mermaid = KIOSK.diagram().self_loops().hooks().mermaid();
    assert!(arrows(&mermaid).contains(&"s1 --> s1: Touch / say<br>Refresh / say"));
}

#[test]
fn an_arrow_is_not_drawn_from_a_state_that_overrides_it() {
    table! {
        static PATIENT: Table<Kiosk> = KIOSK;
        Printing + Expired => ignore;
        _        + Lost    => Jammed;
        Idle     + Lost    => ignore;
        remove Printing + Printed | Lost;
    }
    let mermaid = PATIENT.diagram().mermaid();
    let arrows = arrows(&mermaid);

    let expired = arrows.iter().filter(|arrow| arrow.ends_with("Expired"));
    assert!(expired.eq(&["s4 --> s0: Expired", "g0 --> s0: Expired"]));
    assert!(arrows.contains(&"g0 --> s4: Lost"), "{arrows:?}");
}

#[test]
fn an_arrow_from_any_state_lists_its_exceptions() {
    table! {
        static FRAGILE: Table<Kiosk> = KIOSK;
        _    + Refresh => Jammed;
    }
    let mermaid = FRAGILE.diagram().mermaid();
    assert!(arrows(&mermaid).contains(&"any --> s4: Refresh<br>(except in Choosing)"));
}

#[test]
fn names_stay_text() {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
    enum Odd {
        #[state(name = "say \"hi\" \\")]
        First,
        #[state(name = "end")]
        Second,
    }
    #[derive(Event)]
    enum Input {
        #[event(name = "<b>&lt;:\n}")]
        #[expect(dead_code, reason = "the table is only drawn")]
        Go,
    }
    struct Data;
    table! {
        static ODD: Table<Data>;
        type State = Odd;
        type Event = Input;
        initial First;
        First + Go => Second;
    }

    let dot = ODD.diagram().dot();
    assert!(dot.contains(r#"label="say \"hi\" \\""#) && dot.contains(r#"" <b>&amp;lt;:\n}\l""#));
    let mermaid = ODD.diagram().mermaid();
    assert!(mermaid.contains(r#"state "say#32;#34;hi#34;#32;#92;" as s0"#));
    assert!(mermaid.contains("s0 --> s1: #60;b#62;#38;lt#59;#58;#10;#125;\n"));
}

#[test]
fn mermaid_escapes_each_underscore_that_could_delimit_emphasis() {
    let cases = [
        ("x_y", "x_y"),
        ("x__y__", "x#95;#95;y#95;#95;"),
        ("_x_", "#95;x#95;"),
        ("x_ y", "x#95;#32;y"),
    ];
    for (name, expected) in cases {
        let table = KIOSK.to_factory().group(name, [crate::kiosk::Screen::Idle]).build().unwrap();
        let diagram = table.diagram().mermaid();
        assert!(diagram.contains(&format!("state \"{expected}\" as")), "{diagram}");
    }
}
