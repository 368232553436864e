//! Snapshots of a tree whose tables have since been edited.

use std::convert::Infallible;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sprag_dispatcher::{Migrations, NodeKey, Simulator, Snapshot, StoredMachine};
use sprag_fsm::{Event, State};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
pub enum Stage {
    Open,
    Closed,
}

#[derive(Clone, Event, Serialize, Deserialize)]
pub enum Input {
    Spawn,
    Close,
    ChildFinished,
}

/// Declares a `Batch` that spawns one `Task` and three `Item`s, two at a time.
macro_rules! declare_release {
    ($release:ident, $children:ty, $field:ty, $($item_lines:tt)*) => {
        mod $release {
            use sprag_dispatcher::*;

            use super::*;

            #[derive(Clone, Default, Serialize, Deserialize)]
            pub struct Batch;
            #[derive(Clone, Serialize, Deserialize)]
            pub struct Task;
            #[derive(Clone, Serialize, Deserialize)]
            pub struct Item(pub $field);

            event_union! {
                #[derive(Clone, Serialize, Deserialize)]
                pub enum Any { Batch(Envelope<Batch>), Task(Envelope<Task>), Item(Envelope<Item>) }
            }
            type Out<'a, L> = NodeOutbox<'a, L, u8, Any, ()>;

            sprag_fsm::table! {
                static BATCH: Table<Batch>;
                type State = Stage; type Event = Input; type Context<'a> = Out<'a, Batch>;
                initial Open; final Closed;
                Open + Spawn => stay : spawn_all; Open + ChildFinished => stay; Open + Close => Closed;
            }
            sprag_fsm::table! {
                static TASK: Table<Task>;
                type State = Stage; type Event = Input; type Context<'a> = Out<'a, Task>;
                initial Open; final Closed; Open + Close => Closed;
            }
            sprag_fsm::table! {
                static ITEM: Table<Item>;
                type State = Stage; type Event = Input; type Context<'a> = Out<'a, Item>;
                initial Open; final Closed; Open + Close => Closed; $($item_lines)*
            }

            impl Root for Batch {}
            impl Node for Batch { type Children = $children; type Command = (); type Message = (); }
            impl Node for Task { type Children = (); type Command = (); type Message = (); }
            impl Node for Item { type Children = (); type Command = (); type Message = (); }
            impl<Child: Node> Parent<Child> for Batch {
                fn wrap_outcome(_: usize, _: Outcome) -> Input { Input::ChildFinished }
            }

            fn spawn_all(_: &mut Batch, out: &mut Out<Batch>) {
                out.set_child_limit(2);
                out.spawn_child(Task);
                out.spawn_children(["1", "2", "3"].map(|it| Item(it.parse().unwrap())));
            }

            pub fn create_handler() -> Router<(Nodes<u8, Batch>, Nodes<u8, Task>, Nodes<u8, Item>)> {
                Router((Nodes::new(&BATCH), Nodes::for_children(&TASK), Nodes::for_children(&ITEM)))
            }
        }
    };
}

declare_release!(old, (Task, Item), String,);
declare_release!(new, (Item, Task), u32,
    version 1; timeout Open after Duration::from_secs(5) => Close;
);
declare_release!(without_items, (Task,), String,);

fn save_old_release() -> Vec<u8> {
    let mut simulator = Simulator::new(old::create_handler());
    simulator.send(NodeKey::<_, old::Batch>::new_root(1).wrap_event(Input::Spawn));
    simulator.drain().unwrap();
    simulator.into_snapshot().to_bytes().unwrap()
}

#[test]
fn running_and_waiting_children_are_migrated_and_get_a_new_timeout() {
    let migrations = Migrations::new().migrate("item", 0, |old: StoredMachine<old::Item>| {
        let data = new::Item(old.data.0.parse::<u32>().unwrap() * 10);
        Ok::<_, Infallible>(StoredMachine { state: old.state, data })
    });
    let snapshot = migrations.load_bytes(&save_old_release(), new::create_handler()).unwrap();
    let (batch, (batches, _, items)) = (NodeKey::new_root(1), &snapshot.handler.0);
    let children = batches.list_children::<new::Item>(&batch);
    let values = Vec::from_iter(children.iter().map(|(key, _)| items.get_data(key).unwrap().0));
    assert_eq!((values, snapshot.timers.len()), (vec![10, 20, 30], 1));

    let mut simulator = Simulator::restore(snapshot);
    simulator.advance(Duration::from_secs(15)).unwrap();
    let counts = simulator.handler().0.0.count_children(&batch);
    assert_eq!((counts.succeeded, counts.running), (3, 1));
}

#[test]
fn removed_child_table_is_refused() {
    let result = Snapshot::from_bytes(&save_old_release(), without_items::create_handler());
    let message = result.err().unwrap().to_string();
    assert!(message.contains("children of the type `Item`, which `Node::Children` lacks"));
}

#[test]
fn spawn_of_an_unlisted_table_is_reported() {
    let mut simulator = Simulator::new(without_items::create_handler());
    let spawn = NodeKey::<_, without_items::Batch>::new_root(1).wrap_event(Input::Spawn);
    let expected = "`Item` is not a child table: add it to `Node::Children`; and 2 more requests \
        were refused (key 1)";
    assert_eq!(simulator.deliver(spawn).unwrap_err().to_string(), expected);
}
