//! The peak memory of a parent with a million children, including the queue.
//!
//! The allocator counts every thread, so this is the only test of its process.

use std::alloc::System;
use std::time::Duration;

use cap::Cap;
use sprag_dispatcher::{
    AsyncDispatcher, Envelope, Node, NodeKey, NodeOutbox, Nodes, Outcome, Parent, Root, Router,
    event_union,
};
use sprag_fsm::{Event, State, table};

#[global_allocator]
static ALLOCATOR: Cap<System> = Cap::new(System, 2 << 30);

const CHILD_COUNT: u32 = 1_000_000;
const TIMEOUT: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
enum Stage {
    Running,
    Done,
}

#[derive(Clone, Event)]
enum Input {
    Spawn { limit: u32 },
    Finish,
    Cancel,
    ChildFinished,
}

#[derive(Clone, Default)]
struct Batch;

#[derive(Clone)]
struct Item(#[expect(dead_code)] u32);

event_union! {
    #[derive(Clone)]
    enum AnyEvent { Batch(Envelope<Batch>), Item(Envelope<Item>) }
}

type Out<'a, L> = NodeOutbox<'a, L, u64, AnyEvent, ()>;

table! {
    static BATCH: Table<Batch>;
    type State = Stage;
    type Event = Input;
    type Context<'a> = Out<'a, Batch>;
    initial Running;
    final Done;

    Running + Spawn { limit } => stay : spawn_items;
    Running + Cancel          => stay : cx.cancel_children();
    Running + ChildFinished if cx.are_children_finished() => Done;
    Running + ChildFinished   => stay;
}

table! {
    static ITEM: Table<Item>;
    type State = Stage;
    type Event = Input;
    type Context<'a> = Out<'a, Item>;
    initial Running;
    final Done;

    Running + Finish => Done;
}

impl Root for Batch {}

impl Node for Batch {
    type Children = (Item,);
    type Command = ();
    type Message = ();
}

impl Parent<Item> for Batch {
    fn wrap_outcome(_: usize, _: Outcome) -> Input {
        Input::ChildFinished
    }
}

impl Node for Item {
    type Children = ();
    type Command = ();
    type Message = ();
    const CANCEL: Option<Input> = Some(Input::Finish);
}

fn spawn_items(_: &mut Batch, out: &mut Out<Batch>, limit: u32) {
    out.set_child_limit(limit as usize);
    out.spawn_children((0..CHILD_COUNT).map(Item));
}

/// Spawns the children, and then cancels all at once, which needs the longest queue.
fn spawn_and_cancel(limit: u32) {
    let handler = Router((Nodes::new(&BATCH), Nodes::for_children(&ITEM)));
    let (dispatcher, batch) =
        (AsyncDispatcher::spawn(handler).unwrap(), NodeKey::<_, Batch>::new_root(1));
    let client = dispatcher.client();
    client.send(batch.wrap_event(Input::Spawn { limit })).unwrap();
    assert!(client.wait_idle(TIMEOUT));
    assert_eq!(client.query(|Router((_, items))| items.len()).wait().unwrap(), limit as usize);
    client.send(batch.wrap_event(Input::Cancel)).unwrap();
    let Router((batches, items)) = dispatcher.drain(TIMEOUT).unwrap().handler;
    assert!(batches.is_empty() && items.is_empty());
}

#[test]
fn running_or_waiting_child_has_under_100_bytes_of_overhead() {
    for limit in [CHILD_COUNT, 10] {
        spawn_and_cancel(limit);
        let peak_per_child = ALLOCATOR.max_allocated() as f64 / f64::from(CHILD_COUNT);
        let overhead = peak_per_child - size_of::<Item>() as f64;
        println!("limit {limit}: {overhead:.1} bytes");
        assert!(overhead < 100.0);
    }
}
