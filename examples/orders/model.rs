//! The world outside the shop, and what must hold there.

use std::collections::BTreeMap;

use sprag_check::{Checker, Decomposition, Situation, System, Turn};
use sprag_fsm::Table;

use super::machines::{Command, Order, OrderEvent, OrderId, ShipmentEvent, Shop, ShopEvent, shop};

/// What the bank and the warehouse have done for one order.
#[derive(Clone, Debug, Default, Hash)]
pub struct Books {
    is_accepted: BTreeMap<u8, bool>,
    is_refunded: bool,
    is_shipped: bool,
}

impl Books {
    fn charges(&self) -> usize {
        self.is_accepted.values().filter(|&&is_accepted| is_accepted).count()
    }
}

type World = BTreeMap<OrderId, Books>;

fn partners(
    world: &mut World,
    (id, command): (OrderId, Command),
    turn: &mut Turn<(OrderId, ShopEvent)>,
) {
    let books = world.entry(id).or_default();
    match command {
        Command::Charge { payment, .. } => {
            let decide = || !books.is_refunded && turn.choose([true, false]);
            let is_accepted = *books.is_accepted.entry(payment).or_insert_with(decide);
            let answer = if is_accepted { OrderEvent::Paid } else { OrderEvent::Declined };
            let is_heard = turn.choose([true, false]);
            if is_heard {
                turn.answer((id, answer.into()));
            }
        }
        Command::Refund => books.is_refunded = true,
        Command::Pack => turn.answer((id, ShipmentEvent::Packed.into())),
        Command::Ship => books.is_shipped = true,
    }
}

pub fn system(table: &'static Table<Order>, orders: OrderId) -> System<Shop, World> {
    let mut system = System::new(shop(table), World::new());
    for id in 1..=orders {
        let requests = [OrderEvent::Place { cents: 250 }, OrderEvent::Cancel];
        system = system.may_send("customer", requests.map(|event| (id, event.into())));
    }
    system.unordered_service("partner", |_| true, partners).assume_no_expiry().show_world()
}

pub fn checker(system: System<Shop, World>) -> Checker<System<Shop, World>> {
    let all = |holds: fn(&Books) -> bool| {
        move |now: &Situation<Shop, World>| now.world().values().all(holds)
    };
    let none_is_owed = all(|it| it.charges() == 0 || it.is_shipped || it.is_refunded);
    Checker::new(system)
        .always("charged at most once", all(|it| it.charges() <= 1))
        .always("not refunded and shipped", all(|it| !(it.is_refunded && it.is_shipped)))
        .leads_to("a parcel or a refund", move |now| !none_is_owed(now), none_is_owed)
        .sometimes("a parcel", |now| now.world().values().any(|it| it.is_shipped))
}

/// Orders do not interact, and the properties read only these facts of each.
pub fn create_decomposition(order_count: OrderId) -> Decomposition<OrderId, Shop, World> {
    let get_facts = |_: &Shop, world: &World, id: &OrderId| {
        world.get(id).map_or_default(|it| (it.charges(), it.is_refunded, it.is_shipped))
    };
    Decomposition::new().with_identical_keys(1..=order_count).with_view(get_facts)
}
