//! A tree of machines in a `System`.

use serde::{Deserialize, Serialize};
use sprag_check::{Checker, Fault, Situation, System};
use sprag_dispatcher::{
    ChildStatus, Envelope, Node, NodeKey, NodeOutbox, Nodes, Outcome, Parent, Root, Router,
    event_union,
};
use sprag_fsm::{Event, State, table};

use crate::support::MAX_STATES;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
enum Stage {
    New,
    Running,
    Done,
}

#[derive(Clone, Debug, PartialEq, Hash, Event, Serialize, Deserialize)]
enum Input {
    Start,
    Reply,
    ChildFinished(usize),
}

/// It ends with the first of its three replicas, of which two run at once.
#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
struct Query;

#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
struct Replica;

event_union! {
    #[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
    enum AnyEvent { Query(Envelope<Query>), Replica(Envelope<Replica>) }
}

type Out<'a, L> = NodeOutbox<'a, L, u8, AnyEvent, ()>;
type Database = Router<(Nodes<u8, Query>, Nodes<u8, Replica>)>;

const QUERY_KEY: NodeKey<u8, Query> = NodeKey::new_root(1);

table! {
    static QUERY: Table<Query>;
    type State = Stage;
    type Event = Input;
    type Context<'a> = Out<'a, Query>;
    initial New;
    final Done;

    New     + Start         => Running : spawn_replicas;
    Running + ChildFinished => Done;
    Running + Start         => ignore;
}

table! {
    static REPLICA: Table<Replica>;
    type State = Stage;
    type Event = Input;
    type Context<'a> = Out<'a, Replica>;
    initial New;
    final Done;

    New     + Start => Running : cx.command(());
    Running + Reply => Done;
}

impl Root for Query {}

impl Node for Query {
    type Children = (Replica,);
    type Command = ();
    type Message = ();
}

impl Parent<Replica> for Query {
    fn wrap_outcome(index: usize, _: Outcome) -> Input {
        Input::ChildFinished(index)
    }
}

impl Node for Replica {
    type Children = ();
    type Command = ();
    type Message = ();
    const START: Option<Input> = Some(Input::Start);
}

fn spawn_replicas(_: &mut Query, out: &mut Out<Query>) {
    out.set_child_limit(2);
    out.spawn_children([Replica, Replica, Replica]);
}

fn create_system(queries: Nodes<u8, Query>, query_count: usize) -> System<Database, ()> {
    System::new(Router((queries, Nodes::for_children(&REPLICA))), ())
        .must_send("client", vec![QUERY_KEY.wrap_event(Input::Start); query_count])
        .unordered_service(
            "disk",
            |_| true,
            |_, (address, command), turn| {
                let replica = NodeKey::<_, Replica>::from_command(address, &command);
                turn.send(replica.wrap_event(Input::Reply));
            },
        )
}

fn count_replicas(state: &Situation<Database, ()>) -> usize {
    state.handler().0.1.len()
}

#[test]
fn late_events_and_a_reused_root_key_are_harmless_under_faults() {
    let system = create_system(Nodes::new(&QUERY), 2)
        .faults(1, [Fault::Duplicate, Fault::Crash])
        .idempotent("disk")
        .restore_from_bytes();
    let is_reused = |state: &Situation<Database, ()>| {
        state.handler().0.1.iter().any(|(key, ..)| key.get_address().get_generation() == Some(1))
    };
    Checker::new(system)
        .always("the limit holds", |state| count_replicas(state) <= 2)
        .sometimes("a new query precedes the old one's last report", is_reused)
        .eventually_always("nothing remains", |state| {
            let Router((queries, replicas)) = state.handler();
            queries.is_empty() && replicas.is_empty()
        })
        .compare_states()
        .max_states(MAX_STATES)
        .check()
        .assert_passed();
}

#[test]
fn an_injected_hook_failure_crashes_a_child_and_loses_no_completion() {
    let system =
        create_system(Nodes::new(&QUERY).keep_finished(), 1).faults(1, [Fault::FailingHook]);
    let count_children =
        |state: &Situation<Database, ()>| state.handler().0.0.count_children(&QUERY_KEY);
    Checker::new(system)
        .sometimes("a replica crashes", move |state| count_children(state).crashed == 1)
        .eventually_always("all replicas have reported", move |state| {
            count_children(state).are_all_finished()
        })
        .max_states(MAX_STATES)
        .check()
        .assert_passed();
}

#[test]
fn diagram_has_arrows_between_parent_and_children() {
    let system = create_system(Nodes::new(&QUERY).keep_finished(), 1).run_to_idle();
    let has_ended = |state: &Situation<Database, ()>| {
        let first_replica = state.handler().0.0.find_child::<Replica>(&QUERY_KEY, 0);
        first_replica.is_some_and(|(_, status)| status == ChildStatus::Finished(Outcome::Cancelled))
    };
    let report = Checker::new(system).sometimes("the query ends", has_ended).check();
    report.assert_passed();
    let expected = "sequenceDiagram
    participant p0 as client
    participant p1 as query 1
    participant p2 as replica 1/0
    participant p3 as disk
    participant p4 as replica 1/1
    participant p5 as replica 1/2
    p0->>p1: (1, Query(Start))
    p1->>p2: (1/0, Replica(Spawn(Replica)))
    p2->>p3: (1/0, ())
    p1->>p4: (1/1, Replica(Spawn(Replica)))
    p4->>p3: (1/1, ())
    p1->>p5: (1/2, Replica(SpawnWaiting(Replica)))
    p3->>p4: (1/1, Replica(Reply))
    p4->>p1: (1/1, Replica(Finished(Succeeded)))
    p1->>p2: (1/0, Replica(Abort))
    p1->>p5: (1/2, Replica(Abort))
    p2->>p1: (1/0, Replica(Finished(Cancelled)))
    p5->>p1: (1/2, Replica(Finished(Cancelled)))
";
    assert_eq!(report.examples[0].trace.to_mermaid(), expected);
}
