//! A snapshot that is loaded after an edit behaves correctly, or is refused with the cause.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use sprag_dispatcher::{
    Keyed, KeyedOutbox, Migrations, Outbox, Router, Simulator, Snapshot, SnapshotError,
    StoredMachine, event_union,
};
use sprag_fsm::{Event, Machine, State, StateTimeout, Table, table};

use self::SeatState::{Held, Released, Sold};

const MINUTE: Duration = Duration::from_mins(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
enum SeatState {
    New,
    Held,
    Sold,
    Released,
}

#[derive(Clone, Debug, Event, Serialize, Deserialize)]
enum SeatEvent {
    Hold,
    Buy,
    Expire,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Seat;

table! {
    static UNTIMED: Table<Seat>;
    name "seat";
    type State = SeatState;
    type Event = SeatEvent;
    type Context<'a> = KeyedOutbox<'a, u32, SeatEvent, ()>;
    initial New;
    final Released;

    New         + Hold   => Held;
    Held        + Buy    => Sold;
    Held | Sold + Expire => Released;
}

table! { static TIMED: Table<Seat> = UNTIMED; name "seat"; timeout Held after 10 * MINUTE => Expire; }
table! { static RENAMED: Table<Seat> = TIMED; name "place"; }
table! { static AUTO_BUY: Table<Seat> = UNTIMED; name "seat"; timeout Held after MINUTE => Buy; }
table! {
    static WITHOUT_HELD_ROWS: Table<Seat> = UNTIMED;
    name "seat";
    allow unreachable;
    replace New + Hold => Sold;
    remove Held + Buy | Expire;
}

type Seats = Keyed<u32, Seat>;

/// Saves seat 1 after four minutes in `Held` with the table `old`, and loads it with `new`.
fn restore_seat(
    old: &'static Table<Seat>,
    new: &'static Table<Seat>,
) -> Result<Simulator<Seats>, SnapshotError> {
    let mut simulator = Simulator::new(Keyed::new(old));
    simulator.deliver((1, SeatEvent::Hold)).unwrap();
    simulator.advance(4 * MINUTE).unwrap();
    let bytes = simulator.into_snapshot().to_bytes().unwrap();
    Snapshot::from_bytes(&bytes, Keyed::new(new).keep_finished()).map(Simulator::restore)
}

/// Returns the minute at which seat 1 leaves `Held`, and its next state.
fn find_timeout(mut simulator: Simulator<Seats>) -> Option<(u64, SeatState)> {
    (0..60).find_map(|_| {
        simulator.advance(MINUTE).unwrap();
        let state = simulator.handler().state(&1).filter(|&state| state != Held)?;
        Some((simulator.now().as_secs() / 60, state))
    })
}

#[test]
fn timeouts_follow_the_current_table_and_keep_their_deadlines() {
    for (old, new, expected) in [
        (&TIMED, &TIMED, Some((10, Released))),
        (&UNTIMED, &TIMED, Some((14, Released))),
        (&TIMED, &UNTIMED, None),
        (&TIMED, &RENAMED, Some((10, Released))),
        (&TIMED, &AUTO_BUY, Some((10, Sold))),
    ] {
        assert_eq!(find_timeout(restore_seat(old, new).unwrap()), expected);
        let mut simulator = restore_seat(old, new).unwrap();
        simulator.deliver((1, SeatEvent::Buy)).unwrap();
        assert_eq!(simulator.timers().len(), 0);
    }
}

#[test]
fn a_machine_in_a_state_that_lost_its_rows_is_refused() {
    let message = restore_seat(&UNTIMED, &WITHOUT_HELD_ROWS).err().unwrap().to_string();
    assert!(message.contains("`Held`") && message.contains("(key 1)"), "{message}");
}

#[test]
fn a_table_without_timeouts_does_not_take_those_of_its_namesake() {
    let create_router = || Router((Keyed::new(&UNTIMED), Keyed::new(&TIMED)));
    let mut simulator = Simulator::new(create_router());
    simulator.deliver((1, SeatEvent::Hold)).unwrap();
    let bytes = simulator.into_snapshot().to_bytes().unwrap();
    assert_eq!(Snapshot::from_bytes(&bytes, create_router()).unwrap().timers.len(), 1);
}

#[test]
fn a_machine_that_a_migration_moves_gets_the_timeout_of_its_new_state() {
    table! { static VERSION_1: Table<Seat> = TIMED; name "seat"; version 1; }
    let mut seats = Keyed::new(&TIMED);
    seats.insert(1, Sold, Seat);
    let move_to_held = |old| Ok::<_, &str>(StoredMachine::<Seat> { state: "Held".into(), ..old });
    let snapshot = Migrations::new().migrate("seat", 0, move_to_held).load_bytes(
        &Snapshot::new(seats).to_bytes().unwrap(),
        Keyed::new(&VERSION_1).keep_finished(),
    );
    assert_eq!(find_timeout(Simulator::restore(snapshot.unwrap())), Some((10, Released)));
}

#[test]
fn a_single_machine_gets_an_added_timeout() {
    #[derive(Serialize, Deserialize)]
    struct Booth;
    table! {
        static OLD: Table<Booth>;
        type State = SeatState;
        type Event = SeatEvent;
        type Context<'a> = Outbox<SeatEvent, (), StateTimeout>;
        allow unreachable;
        initial Held;
        Held + Expire => Released;
    }
    table! { static NEW: Table<Booth> = OLD; timeout Held after MINUTE => Expire; }
    let bytes = Snapshot::new(Machine::restore(&OLD, Held, Booth)).to_bytes().unwrap();
    let snapshot = Snapshot::from_bytes(&bytes, Machine::restore(&NEW, Held, Booth)).unwrap();
    let mut simulator = Simulator::restore(snapshot);
    simulator.advance(MINUTE).unwrap();
    assert_eq!(simulator.handler().state(), Released);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
enum LedgerState {
    Open,
}

#[derive(Clone, Debug, Event, Serialize, Deserialize)]
enum LedgerEvent {
    Touch,
}

event_union! {
    #[derive(Clone, Debug, Serialize, Deserialize)]
    enum AnyEvent { Ledger(LedgerEvent) }
}

/// Defines a table, and a type of data with one field.
macro_rules! define_ledger {
    ($table:ident, $name:literal, $version:literal, $data:ident { $($field:tt)+ }) => {
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        struct $data { $($field)+ }

        table! {
            static $table: Table<$data>;
            name $name;
            version $version;
            type State = LedgerState;
            type Event = LedgerEvent;
            type Context<'a> = KeyedOutbox<'a, u32, AnyEvent, ()>;
            initial Open;
            Open + Touch => stay;
        }
    };
}

define_ledger!(CHARGE, "charge", 0, Charge { cents: Option<u32> });
define_ledger!(REFUND, "refund", 0, Refund { cents: Option<u32> });
define_ledger!(FEE, "fee", 0, Fee { cents: Option<u32> });
define_ledger!(RENAMED_FIELD, "charge", 0, RenamedField { amount: Option<u32> });
define_ledger!(ALIASED_FIELD, "charge", 0, AliasedField { #[serde(alias = "cents")] amount: Option<u32> });
define_ledger!(CHARGE_V2, "charge", 2, ChargeV2 { price: String });

fn create_charges() -> Keyed<u32, Charge> {
    let mut charges = Keyed::new(&CHARGE);
    charges.insert(1, LedgerState::Open, Charge { cents: Some(250) });
    charges
}

fn save_charges() -> Vec<u8> {
    Snapshot::new(create_charges()).to_bytes().unwrap()
}

#[test]
fn routes_are_matched_by_name_and_can_be_added_but_not_removed() {
    let bytes = Snapshot::new(Router((create_charges(), Keyed::new(&REFUND)))).to_bytes().unwrap();
    let fresh = Router((Keyed::new(&FEE), Keyed::new(&REFUND), Keyed::new(&CHARGE)));
    let snapshot = Snapshot::from_bytes(&bytes, fresh).unwrap();
    let Router((fees, refunds, charges)) = &snapshot.handler;
    assert_eq!((fees.len(), refunds.len(), charges), (0, 0, &create_charges()));

    let fresh = Router((Keyed::new(&REFUND), Keyed::new(&CHARGE)));
    let error = Snapshot::from_bytes(&snapshot.to_bytes().unwrap(), fresh).unwrap_err();
    assert!(error.to_string().contains("the route `fee`"), "{error}");
}

#[test]
fn a_collection_can_be_put_in_a_router() {
    let fresh = Router((Keyed::new(&REFUND), Keyed::new(&CHARGE)));
    let Router((refunds, charges)) = Snapshot::from_bytes(&save_charges(), fresh).unwrap().handler;
    assert_eq!((refunds.len(), charges), (0, create_charges()));
}

#[test]
fn a_field_is_discarded_only_on_request() {
    let bytes = save_charges();
    let error = Snapshot::from_bytes(&bytes, Keyed::new(&RENAMED_FIELD)).unwrap_err();
    let SnapshotError::UnknownField { path } = error else { panic!("{error}") };
    assert_eq!(path, "handler.machines.cents");

    let load =
        |path| Migrations::new().drop_field(path).load_bytes(&bytes, Keyed::new(&RENAMED_FIELD));
    assert!(load("ents").is_err());
    for path in ["cents", "machines.cents", &path] {
        assert_eq!(load(path).unwrap().handler.data(&1), Some(&RenamedField { amount: None }));
    }
    let aliased = Snapshot::from_bytes(&bytes, Keyed::new(&ALIASED_FIELD)).unwrap().handler;
    assert_eq!(aliased.data(&1), Some(&AliasedField { amount: Some(250) }));
}

#[test]
fn migrations_run_in_order_of_version_and_only_once() {
    let to_version_1 = |StoredMachine::<Charge> { state, data }| {
        data.cents.map(|cents| StoredMachine { state, data: cents / 100 }).ok_or("no amount")
    };
    let to_version_2 = |StoredMachine::<u32> { state, data }| {
        Ok::<_, &str>(StoredMachine { state, data: ChargeV2 { price: format!("{data} EUR") } })
    };
    let migrations = Migrations::new().migrate("charge", 1, to_version_2);
    let error = migrations.load_bytes(&save_charges(), Keyed::new(&CHARGE_V2)).unwrap_err();
    assert!(matches!(error, SnapshotError::TableVersion { stored: 0, current: 2, .. }), "{error}");

    let (migrations, mut bytes) = (migrations.migrate("charge", 0, to_version_1), save_charges());
    for _ in 0..2 {
        let snapshot = migrations.load_bytes(&bytes, Keyed::new(&CHARGE_V2)).unwrap();
        assert_eq!(snapshot.handler.data(&1).unwrap().price, "2 EUR");
        bytes = snapshot.to_bytes().unwrap();
    }
    let error = Snapshot::from_bytes(&bytes, Keyed::new(&CHARGE)).unwrap_err();
    assert!(error.to_string().ends_with("upgrade the program"), "{error}");

    let mut charges = create_charges();
    charges.insert(2, LedgerState::Open, Charge { cents: None });
    let bytes = Snapshot::new(charges).to_bytes().unwrap();
    let error = migrations.load_bytes(&bytes, Keyed::new(&CHARGE_V2)).unwrap_err();
    assert!(error.to_string().ends_with("from version 0 failed: no amount"), "{error}");
}
