//! One parent with a million children, beside a Tokio task for each in a `JoinSet`. Each child gets
//! a number, and returns a value that the parent adds up: with its completion, or in a message before it.

use harness::{Harness, timed};
use sprag_dispatcher::{
    AsyncDispatcher, Envelope, Node, NodeKey, NodeOutbox, Nodes, Outcome, Parent, Root, Router,
    event_union,
};
use sprag_fsm::{Event, State, table};
use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinSet;

use crate::{TIMEOUT, build_current_thread_runtime};

const CHILD_COUNT: u32 = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
enum Stage {
    New,
    Running,
    Done,
}

#[derive(Clone, Event)]
enum SumEvent {
    Submit { uses_messages: bool },
    Value(u64),
    ChildFinished(u64),
}

#[derive(Clone, Event)]
enum SquareEvent {
    Start,
}

#[derive(Clone, Default)]
struct Sum(u64);

#[derive(Clone)]
struct Square {
    number: u32,
    uses_messages: bool,
}

event_union! {
    #[derive(Clone)]
    enum TreeEvent { Sum(Envelope<Sum>), Square(Envelope<Square>) }
}

type Out<'a, L> = NodeOutbox<'a, L, u32, TreeEvent, ()>;

table! {
    static SUM: Table<Sum>;
    type State = Stage;
    type Event = SumEvent;
    type Context<'a> = Out<'a, Sum>;
    initial New;
    final Done;

    New     + Submit { uses_messages } => Running : spawn_squares;
    Running + Value(value)             => stay : add_value;
    Running + ChildFinished(value) if cx.have_children_succeeded() => Done : add_value;
    Running + ChildFinished(value)     => stay : add_value;
}

table! {
    static SQUARE: Table<Square>;
    type State = Stage;
    type Event = SquareEvent;
    type Context<'a> = Out<'a, Square>;
    initial New;
    final Done;
    allow unreachable;

    New + Start => Done : send_square;
}

impl Root for Sum {}

impl Node for Sum {
    type Children = (Square,);
    type Command = ();
    type Message = ();
}

impl Parent<Square> for Sum {
    fn wrap_outcome(_: usize, _: Outcome) -> SumEvent {
        SumEvent::ChildFinished(0)
    }

    fn wrap_result(_: usize, _: Outcome, value: u64) -> SumEvent {
        SumEvent::ChildFinished(value)
    }

    fn wrap_message(_: usize, value: u64) -> Option<SumEvent> {
        Some(SumEvent::Value(value))
    }
}

impl Node for Square {
    type Children = ();
    type Command = ();
    type Message = u64;
    const START: Option<SquareEvent> = Some(SquareEvent::Start);

    fn take_result(&mut self) -> Option<u64> {
        (!self.uses_messages).then(|| compute_square(self.number))
    }
}

fn spawn_squares(_: &mut Sum, out: &mut Out<Sum>, uses_messages: bool) {
    out.spawn_children((0..CHILD_COUNT).map(|number| Square { number, uses_messages }));
}

fn add_value(sum: &mut Sum, _: &mut Out<Sum>, value: u64) {
    sum.0 += value;
}

fn send_square(square: &mut Square, out: &mut Out<Square>) {
    if square.uses_messages {
        out.send_to_parent(compute_square(square.number));
    }
}

fn compute_square(number: u32) -> u64 {
    u64::from(number).pow(2)
}

pub fn run(harness: &Harness) {
    for (case, uses_messages) in [("children", false), ("children-messages", true)] {
        harness.race(
            case,
            11,
            CHILD_COUNT.into(),
            &mut [
                ("sprag", &mut || timed(|| run_sprag(uses_messages))),
                ("tokio", &mut || timed(|| run_tokio(build_current_thread_runtime()))),
                ("tokio-multi-thread", &mut || {
                    timed(|| run_tokio(Builder::new_multi_thread().build().unwrap()))
                }),
            ],
        );
    }
}

fn run_sprag(uses_messages: bool) -> u64 {
    let handler = Router((Nodes::new(&SUM).keep_finished(), Nodes::for_children(&SQUARE)));
    let (dispatcher, root) = (AsyncDispatcher::spawn(handler).unwrap(), NodeKey::new_root(1));
    dispatcher.sender().send(root.wrap_event(SumEvent::Submit { uses_messages })).unwrap();
    let Router((sums, _)) = dispatcher.drain(TIMEOUT).unwrap().handler;
    assert_eq!(sums.get_state(&root), Some(Stage::Done));
    sums.get_data(&root).unwrap().0
}

/// The parent is a task too, so that it spawns into a worker's own queue.
fn run_tokio(runtime: Runtime) -> u64 {
    let parent = runtime.spawn(async {
        let create_child = |number| async move { compute_square(number) };
        let mut children = JoinSet::from_iter((0..CHILD_COUNT).map(create_child));
        let mut sum = 0;
        while let Some(value) = children.join_next().await {
            sum += value.unwrap();
        }
        sum
    });
    runtime.block_on(parent).unwrap()
}
