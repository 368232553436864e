//! Keyed orders and shipments on one queue, checked as a user would.

use std::collections::BTreeMap;
use std::time::Duration;

use sprag_check::{Checker, Coverage, Fault, Halt, Model, Situation, System, SystemAction};
use sprag_dispatcher::{Keyed, KeyedOutbox, Router, event_union};
use sprag_fsm::{Event, State, Table, table};

use crate::support::list_steps;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
enum OrderState {
    New,
    Paying,
    Shipping,
    Recalling,
    Closed,
}

#[derive(Clone, Debug, Hash, Event)]
enum OrderEvent {
    Place,
    Paid,
    Declined,
    Remind,
    Cancel,
    Shipped,
    Recalled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
enum ShipmentState {
    New,
    Packing,
    Done,
}

#[derive(Clone, Debug, Hash, Event)]
enum ShipmentEvent {
    Pack,
    Packed,
    Recall,
}

event_union! {
    #[derive(Clone, Debug, Hash)]
    enum ShopEvent { Order(OrderEvent), Shipment(ShipmentEvent) }
}

#[derive(Clone, Debug, PartialEq, Hash)]
enum Command {
    Charge,
    Refund,
    Pack,
    Ship,
}

type HookOutbox<'a> = KeyedOutbox<'a, u8, ShopEvent, Command>;

#[derive(Clone, Default, Hash)]
struct Order;

#[derive(Clone, Default, Hash)]
struct Shipment;

table! {
    static ORDER: Table<Order>;
    name "order";
    type State = OrderState;
    type Event = OrderEvent;
    type Context<'a> = HookOutbox<'a>;

    initial New;
    final Closed;
    timeout Paying after Duration::from_secs(30) => Remind;

    New                  + Place    => Paying    : cx.command(Command::Charge);
    Paying               + Remind   => ignore;
    Paying               + Paid     => Shipping  : cx.send(ShipmentEvent::Pack);
    Paying               + Declined => Closed;
    Shipping             + Cancel   => Recalling : cx.send(ShipmentEvent::Recall);
    Shipping | Recalling + Shipped  => Closed;
    Recalling            + Recalled => Closed    : cx.command(Command::Refund);
    _                    + Cancel   => ignore;
}

table! {
    static ORDER_WITH_EARLY_REFUND: Table<Order> = ORDER;
    replace Shipping + Cancel => Recalling : refund_and_recall;
    replace Recalling + Recalled => Closed;
}

table! {
    static ORDER_WITH_MISSING_ROW: Table<Order> = ORDER;
    remove Recalling + Shipped;
}

table! {
    static SHIPMENT: Table<Shipment>;
    name "shipment";
    type State = ShipmentState;
    type Event = ShipmentEvent;
    type Context<'a> = HookOutbox<'a>;

    initial New;
    final Done;

    New     + Pack            => Packing : cx.command(Command::Pack);
    Packing + Packed          => Done    : ship_order;
    Packing + Recall          => Done    : cx.send(OrderEvent::Recalled);
    New     + Packed | Recall => ignore;
}

fn refund_and_recall(_: &mut Order, out: &mut HookOutbox) {
    out.command(Command::Refund);
    out.send(ShipmentEvent::Recall);
}

fn ship_order(_: &mut Shipment, out: &mut HookOutbox) {
    out.command(Command::Ship);
    out.send(OrderEvent::Shipped);
}

#[derive(Clone, Default, Hash)]
struct OrderRecord {
    is_refunded: bool,
    is_shipped: bool,
}

type Machines = Router<(Keyed<u8, Order>, Keyed<u8, Shipment>)>;
type Shop = System<Machines, BTreeMap<u8, OrderRecord>>;

fn create_shop(table: &'static Table<Order>, order_count: u8) -> Shop {
    let machines = Router((Keyed::new(table), Keyed::new(&SHIPMENT)));
    let system = Shop::new(machines, BTreeMap::new()).unordered_service(
        "partners",
        |_| true,
        |records, (key, command), turn| match command {
            Command::Charge => {
                let response = turn.choose([OrderEvent::Paid, OrderEvent::Declined]);
                turn.send((key, response.into()));
            }
            Command::Pack => turn.send((key, ShipmentEvent::Packed.into())),
            Command::Refund => records.entry(key).or_default().is_refunded = true,
            Command::Ship => records.entry(key).or_default().is_shipped = true,
        },
    );
    (0..order_count).fold(system, |system, key| {
        let script = [OrderEvent::Place, OrderEvent::Cancel];
        system.may_send("customer", script.map(|event| (key, event.into())))
    })
}

fn create_checker(shop: Shop) -> Checker<Shop> {
    Checker::new(shop)
        .always("not both", |state| {
            state.world().values().all(|it| !(it.is_refunded && it.is_shipped))
        })
        .sometimes("a refund", |state| state.world().values().any(|it| it.is_refunded))
}

#[test]
fn the_correct_shop_passes_and_every_order_closes() {
    let is_open = |state: &Situation<Machines, _>| state.handler().0.0.state(&0).is_some();
    let checker =
        create_checker(create_shop(&ORDER, 2))
            .leads_to("closes", is_open, move |state| !is_open(state));
    checker.check().assert_passed();
}

#[test]
fn a_race_between_two_machines_is_found_and_described() {
    let report = create_checker(create_shop(&ORDER_WITH_EARLY_REFUND, 1)).check();
    let expected = "always: not both
  1. customer sends (0, Order(Place))
  2. deliver (0, Order(Place)): order New => Paying, command (0, Charge)
  3. partners performs (0, Charge) and sends (0, Order(Paid))
  4. deliver (0, Order(Paid)): order Paying => Shipping
  5. deliver (0, Shipment(Pack)): shipment New => Packing, command (0, Pack)
  6. partners performs (0, Pack) and sends (0, Shipment(Packed))
  7. customer sends (0, Order(Cancel))
  8. deliver (0, Shipment(Packed)): shipment Packing => Done, command (0, Ship)
  9. deliver (0, Order(Cancel)): order Shipping => Recalling, command (0, Refund)
";
    assert!(report.findings[0].to_string().starts_with(expected), "{report}");
    assert_eq!(list_steps(&report).len(), 11);
}

#[test]
fn a_diagram_has_a_participant_for_each_machine_and_keeps_names_as_text() {
    let system = create_shop(&ORDER, 1).run_to_idle().recipients(|(key, event)| match event {
        ShopEvent::Order(_) => format!("order {key}"),
        ShopEvent::Shipment(_) => format!("<b>{key};\n#"),
    });
    let report =
        Checker::new(system).sometimes("shipped", |state| !state.world().is_empty()).check();
    let expected = "sequenceDiagram
    participant p0 as customer
    participant p1 as order 0
    participant p2 as partners
    participant p3 as queue
    participant p4 as #60;b#62;0#59;#10;#35;
    p0->>p1: (0, Order(Place))
    p1->>p2: (0, Charge)
    p2->>p1: (0, Order(Paid))
    p3->>p4: (0, Shipment(Pack))
    p4->>p2: (0, Pack)
    p2->>p4: (0, Shipment(Packed))
    p4->>p2: (0, Ship)
    p3->>p1: (0, Order(Shipped))
    Note over p0,p4: partners performs (0, Ship)
";
    assert_eq!(report.examples[0].trace.to_mermaid(), expected);
}

#[test]
fn a_missing_row_is_an_invalid_event_and_its_trace_replays_after_the_repair() {
    let report = create_checker(create_shop(&ORDER_WITH_MISSING_ROW, 1)).check();
    let finding = &report.findings[0];
    assert_eq!((finding.kind, &*finding.place), ("invalid", "order:Recalling:Shipped"));

    let saved = finding.trace.as_ref().unwrap().save().to_string().parse().unwrap();
    let replayed = create_checker(create_shop(&ORDER_WITH_MISSING_ROW, 1)).replay(&saved).unwrap();
    assert_eq!(list_steps(&replayed), list_steps(&report));
    create_checker(create_shop(&ORDER, 1)).replay(&saved).unwrap().assert_no_findings();
}

#[test]
fn identical_keys_nearly_halve_two_orders_and_lose_no_finding() {
    let count_states = |checker: Checker<Shop>| checker.check().explored.states;
    let full_count = count_states(create_checker(create_shop(&ORDER, 2)));
    let reduced_count = count_states(create_checker(create_shop(&ORDER, 2)).identical_keys(0..2));
    assert!(
        full_count / 2 < reduced_count && reduced_count < full_count / 2 + 50,
        "{reduced_count} of {full_count}"
    );

    let create_buggy = || create_checker(create_shop(&ORDER_WITH_EARLY_REFUND, 2));
    assert_eq!(
        list_steps(&create_buggy().identical_keys(0..2).check()).len(),
        list_steps(&create_buggy().check()).len()
    );
}

#[test]
#[should_panic = "the keys are not identical"]
fn keys_with_different_clients_are_not_identical() {
    let _ = create_checker(create_shop(&ORDER, 2)).identical_keys(0..3);
}

#[test]
#[should_panic = "give each key the same strays"]
fn keys_with_different_strays_are_not_identical() {
    let system = create_shop(&ORDER, 2).strays([(0, OrderEvent::Paid.into())]);
    let _ = create_checker(system).identical_keys(0..2);
}

#[test]
#[should_panic = "two properties are called `a refund`"]
fn two_sometimes_properties_with_one_name_are_rejected() {
    let _ = create_checker(create_shop(&ORDER, 1)).sometimes("a refund", |_| false);
}

#[test]
fn a_search_covers_each_row_or_lists_it() {
    let coverage = Coverage::of(&ORDER).and(&SHIPMENT);
    let system = create_shop(&ORDER, 1).cover(&coverage);
    let mut simulation = system.simulate();
    simulation.act("customer").unwrap();
    simulation.run(100).unwrap();
    // Two events lead from Recalling to Closed, and each is a separate row.
    let untaken_rows = coverage.never_taken();
    assert!(untaken_rows.contains(&"order: Recalling + Shipped => Closed"), "{coverage}");
    assert!(
        untaken_rows
            .contains(&"order: Recalling + Recalled => Closed : cx.command(Command::Refund)"),
        "{coverage}"
    );
    assert!(!untaken_rows.contains(&"order: Shipping + Shipped => Closed"), "{coverage}");

    create_checker(system).check().assert_passed();
    let expected = "15 of 17 rows taken
never taken: order: Recalling + Cancel => ignore
never taken: shipment: New + Packed => ignore
";
    assert_eq!(coverage.to_string(), expected);
}

#[test]
fn coverage_of_the_base_table_is_rejected_for_a_derived_one() {
    let system = create_shop(&ORDER_WITH_MISSING_ROW, 1).cover(&Coverage::of(&ORDER));
    let report = create_checker(system).keep_going().check();
    assert!(report.to_string().contains("the coverage is of another table"), "{report}");
}

/// Hides from a search that the model is a system, so that it runs the handler at every step.
struct UncachedSystem(Shop);

impl Model for UncachedSystem {
    type State = <Shop as Model>::State;
    type Action = SystemAction;

    fn initial_states(&self) -> Vec<Self::State> {
        self.0.initial_states()
    }

    fn actions(&self, state: &Self::State, actions: &mut Vec<SystemAction>) {
        self.0.actions(state, actions);
    }

    fn step(&self, state: &mut Self::State, action: &SystemAction) -> Result<(), Halt> {
        self.0.step(state, action)
    }
}

#[test]
fn the_reaction_cache_changes_no_count() {
    let kinds = [Fault::Duplicate, Fault::Delay, Fault::Reorder, Fault::LateTimer, Fault::Rollback];
    let systems: [&dyn Fn() -> Shop; 3] =
        [&|| create_shop(&ORDER, 2), &|| create_shop(&ORDER, 1).faults(2, kinds), &|| {
            create_shop(&ORDER, 1).faults(1, kinds).run_to_idle()
        }];
    for create_system in systems {
        let cached = Checker::new(create_system()).keep_going().check().explored;
        let uncached = Checker::new(UncachedSystem(create_system())).keep_going().check().explored;
        assert_eq!((cached.states, cached.steps), (uncached.states, uncached.steps));
    }
}
