//! Two-phase commit over a network that reorders, as sprag machines.
//!
//! Each manager has a `Withdraw` on its way from the start, which races with the `Prepare`.

use sprag_check::{Checker, System};
use sprag_dispatcher::{Keyed, KeyedOutbox, Router, Simulator, event_union};
use sprag_fsm::{Event, State, table};

pub const MANAGERS: u8 = 5;
pub const COORDINATOR: u8 = MANAGERS;
pub const EVERYONE: u8 = (1 << MANAGERS) - 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
pub enum Phase {
    Working,
    Prepared,
    Committed,
    Aborted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
pub enum Decision {
    Open,
    Commit,
    Abort,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Event)]
pub enum Order {
    Prepare,
    Withdraw,
    Commit,
    Abort,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Event)]
pub enum Vote {
    Yes(u8),
    No,
}

event_union! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
    pub enum Message { Order(Order), Vote(Vote) }
}

/// A command is a message and its recipient.
type Out<'a> = KeyedOutbox<'a, u8, Message, (u8, Message)>;

#[derive(Clone, Default, Hash)]
pub struct Manager;

#[derive(Clone, Default, Hash)]
pub struct Coordinator {
    in_favour: u8,
}

table! {
    static MANAGER: Table<Manager>;
    type State = Phase;
    type Event = Order;
    type Context<'a> = Out<'a>;

    initial Working;
    final Committed | Aborted;

    Working            + Prepare         => Prepared : vote_yes;
    Working            + Withdraw        => Aborted  : vote_no;
    Prepared           + Commit          => Committed;
    Working | Prepared + Abort           => Aborted;
    Aborted            + Prepare | Abort => ignore;
    _                  + Withdraw        => ignore;
}

table! {
    static COORDINATION: Table<Coordinator>;
    type State = Decision;
    type Event = Vote;
    type Context<'a> = Out<'a>;

    initial Open;
    final Commit | Abort;

    Open  + Yes(manager) => stay | Commit : count;
    Open  + No           => Abort         : announce(Order::Abort);
    Abort + Yes | No     => ignore;
}

fn vote_yes(_: &mut Manager, out: &mut Out) {
    out.command((COORDINATOR, Vote::Yes(*out.key()).into()));
}

fn vote_no(_: &mut Manager, out: &mut Out) {
    out.command((COORDINATOR, Vote::No.into()));
}

fn count(coordinator: &mut Coordinator, out: &mut Out, manager: u8) -> Decision {
    coordinator.in_favour |= 1 << manager;
    if coordinator.in_favour != EVERYONE {
        return Decision::Open;
    }
    announce(coordinator, out, Order::Commit);
    Decision::Commit
}

fn announce(_: &mut Coordinator, out: &mut Out, order: Order) {
    (0..MANAGERS).for_each(|manager| out.command((manager, order.into())));
}

pub fn is_consistent(phases: impl Iterator<Item = Phase>) -> bool {
    let (committed, aborted) = phases.fold((false, false), |(committed, aborted), phase| {
        (committed || phase == Phase::Committed, aborted || phase == Phase::Aborted)
    });
    !(committed && aborted)
}

type Machines = Router<(Keyed<u8, Manager>, Keyed<u8, Coordinator>)>;

pub fn checker() -> Checker<System<Machines>> {
    let simulator = Simulator::<Machines>::start(|out| {
        for manager in 0..MANAGERS {
            out.command((COORDINATOR, (manager, Order::Prepare.into())));
            out.command((manager, (manager, Order::Withdraw.into())));
        }
        Router((Keyed::new(&MANAGER).keep_finished(), Keyed::new(&COORDINATION).keep_finished()))
    });
    // An actor takes a message in one step, and `run_to_idle` gives the machines the same steps.
    let system = System::resume(simulator, ())
        .unordered_service("network", |_| true, |(), (_, message), turn| turn.send(message))
        .run_to_idle();
    Checker::new(system).always("consistent", |now| {
        let Router((managers, _)) = now.handler();
        is_consistent(managers.iter().map(|(_, phase, _)| phase))
    })
}
