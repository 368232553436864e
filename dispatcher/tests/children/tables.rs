//! A `Worker` performs the operations that it is sent, and has workers and leaves as children. A
//! `Manager` is a second table that has workers as children.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use sprag_dispatcher::{
    Envelope, Node, NodeOutbox, Nodes, Outcome, Parent, Root, Router, event_union,
};
use sprag_fsm::{Deferred, Event, State, StateTimeout, table};

pub const IDLE_TIMEOUT: Duration = Duration::from_secs(60);
pub const CLEANUP_TIMEOUT: Duration = Duration::from_secs(1);

pub type Forest =
    Router<(Nodes<u32, Manager, Timer>, Nodes<u32, Worker, Timer>, Nodes<u32, Leaf, Timer>)>;
type Out<'a, L> = NodeOutbox<'a, L, u32, ForestEvent, Entry, Timer>;

pub fn create_forest() -> Forest {
    Router((Nodes::new(&MANAGER), Nodes::new(&WORKER), Nodes::for_children(&LEAF)))
}

event_union! {
    #[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
    pub enum ForestEvent {
        Manager(Envelope<Manager>), Worker(Envelope<Worker>), Leaf(Envelope<Leaf>)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Timer {
    State(StateTimeout),
    Own(u64),
}

impl From<StateTimeout> for Timer {
    fn from(timeout: StateTimeout) -> Self {
        Self::State(timeout)
    }
}

/// Every command is an entry of the test's log.
#[derive(Clone, Copy, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub enum Entry {
    Note(u32),
    Message(usize, u32),
    Finished(usize, Outcome),
    Returned(usize, Outcome, u32),
    /// The numbers of spawns and of completions of a worker that has no children left.
    Totals(usize, usize),
}

#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub enum Op {
    Note(u32),
    Notify(u32),
    SetResult(u32),
    Spawn(Vec<Op>),
    Detach(Vec<Op>),
    SpawnLeaf,
    Restart(usize, Vec<Op>),
    ReplaceWithLeaf(usize),
    Limit(usize),
    Send(usize, Vec<Op>),
    Broadcast(Vec<Op>),
    PingLeaf(usize),
    Cancel(usize),
    CancelAll,
    Abort(usize),
    AbortAll,
    /// Performs the operations after this many milliseconds.
    After(u64, Vec<Op>),
    /// Spawns a child that does the same.
    Recurse,
    /// Notes the number of running children of each table.
    CountByTable,
    Succeed,
    Fail,
    ReturnError,
    Panic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
pub enum Stage {
    New,
    Running,
    Stopping,
    Succeeded,
    Failed,
    Cancelled,
}

#[derive(Clone, Debug, PartialEq, Hash, Event, Serialize, Deserialize)]
pub enum Input {
    Start,
    Do(Vec<Op>),
    Later,
    Cancel,
    TimedOut,
    Received(Entry),
}

#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
pub struct Worker {
    script: Vec<Op>,
    pub is_detached: bool,
    pub limit: Option<usize>,
    result: Option<u32>,
    spawn_count: usize,
    completion_count: usize,
    deferred: Deferred<Input>,
}

impl Worker {
    pub fn new(script: Vec<Op>) -> Self {
        Self { script, ..Self::default() }
    }
}

table! {
    pub static WORKER: Table<Worker>;
    type State = Stage;
    type Event = Input;
    type Context<'a> = Out<'a, Worker>;
    type Error = &'static str;
    initial New;
    final Succeeded | Failed | Cancelled;
    defer into deferred limit 4;
    timeout Running after IDLE_TIMEOUT => TimedOut;
    timeout Stopping after CLEANUP_TIMEOUT => TimedOut;

    New + Start   => Running | Succeeded | Failed : run_script;
    New + Do(ops) => Running | Succeeded | Failed : perform_ops;
    Running + Do(ops)  => Running | Succeeded | Failed : perform_ops;
    Running + Later    => defer;
    Running + Cancel   => Stopping : cx.cancel_children();
    Running + TimedOut if has_children => Running;
    Running + TimedOut => Succeeded : log_totals;
    Running | Stopping + Received(entry) => stay : log_entry;
    Stopping + Do | Cancel | Later => ignore;
    Stopping + TimedOut => Cancelled;
}

impl Root for Worker {}

impl Node for Worker {
    type Children = (Worker, Leaf);
    type Command = Entry;
    type Message = u32;
    const START: Option<Input> = Some(Input::Start);
    const CANCEL: Option<Input> = Some(Input::Cancel);

    fn get_outcome(state: Stage) -> Outcome {
        match state {
            Stage::Succeeded => Outcome::Succeeded,
            Stage::Cancelled => Outcome::Cancelled,
            _ => Outcome::Failed,
        }
    }

    fn take_result(&mut self) -> Option<u32> {
        self.result.take()
    }
}

impl<Child: Node<Message = u32>> Parent<Child> for Worker {
    fn wrap_outcome(index: usize, outcome: Outcome) -> Input {
        Input::Received(Entry::Finished(index, outcome))
    }

    fn wrap_result(index: usize, outcome: Outcome, result: u32) -> Input {
        Input::Received(Entry::Returned(index, outcome, result))
    }

    fn wrap_message(index: usize, message: u32) -> Option<Input> {
        Some(Input::Received(Entry::Message(index, message)))
    }
}

fn has_children(_: &Worker, out: &Out<Worker>) -> bool {
    !out.are_children_finished() || out.count_children().detached > 0
}

fn log_totals(worker: &mut Worker, out: &mut Out<Worker>) {
    out.command(Entry::Totals(worker.spawn_count, worker.completion_count));
}

fn log_entry(worker: &mut Worker, out: &mut Out<Worker>, entry: Entry) {
    worker.completion_count +=
        usize::from(matches!(entry, Entry::Finished(..) | Entry::Returned(..)));
    out.command(entry);
}

fn run_script(worker: &mut Worker, out: &mut Out<Worker>) -> Result<Stage, &'static str> {
    let script = std::mem::take(&mut worker.script);
    perform_ops(worker, out, script)
}

fn perform_ops(
    worker: &mut Worker,
    out: &mut Out<Worker>,
    ops: Vec<Op>,
) -> Result<Stage, &'static str> {
    let count_unreported =
        |out: &Out<Worker>| out.count_children().count_unfinished() + out.count_children().detached;
    let (old_count, mut limit, mut target) = (count_unreported(out), worker.limit, Stage::Running);
    for op in ops {
        match op {
            Op::Note(note) => out.command(Entry::Note(note)),
            Op::Notify(message) => out.send_to_parent(message),
            Op::SetResult(result) => worker.result = Some(result),
            Op::Spawn(script) => out.spawn_child(Worker::new(script)),
            Op::Detach(script) => {
                out.spawn_detached(Worker { is_detached: true, ..Worker::new(script) });
            }
            Op::SpawnLeaf => out.spawn_children([Leaf]),
            Op::Restart(index, script) => out.restart_child(index, Worker::new(script)),
            Op::ReplaceWithLeaf(index) => out.restart_child(index, Leaf),
            Op::Limit(new_limit) => out.set_child_limit(*limit.insert(new_limit)),
            Op::Send(index, ops) => out.send_to_child::<Worker>(index, Input::Do(ops)),
            Op::Broadcast(ops) => out.send_to_children::<Worker>(Input::Do(ops)),
            Op::PingLeaf(index) => out.send_to_child::<Leaf>(index, LeafEvent::Ping),
            Op::Cancel(index) => out.cancel_child(index),
            Op::CancelAll => out.cancel_children(),
            Op::Abort(index) => out.abort_child(index),
            Op::AbortAll => out.abort_children(),
            Op::After(millis, ops) => {
                out.start_timer(Timer::Own(millis), Duration::from_millis(millis), Input::Do(ops));
            }
            Op::Recurse => out.spawn_child(Worker::new(vec![Op::Recurse])),
            Op::CountByTable => {
                out.command(Entry::Note(out.count_children_of::<Worker>().running as u32));
                out.command(Entry::Note(out.count_children_of::<Leaf>().running as u32));
            }
            Op::Succeed => target = Stage::Succeeded,
            Op::Fail => target = Stage::Failed,
            Op::ReturnError => return Err("scripted error"),
            // Unlike `panic!`, this prints nothing.
            Op::Panic => std::panic::resume_unwind(Box::new("scripted panic")),
        }
    }
    worker.spawn_count += count_unreported(out) - old_count;
    worker.limit = limit;
    Ok(target)
}

#[derive(Clone, Debug, PartialEq, Hash, Event, Serialize, Deserialize)]
pub enum LeafEvent {
    Ping,
    TimedOut,
}

/// It has neither a start event nor a cancel event.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct Leaf;

table! {
    pub static LEAF: Table<Leaf>;
    type State = Stage;
    type Event = LeafEvent;
    type Context<'a> = Out<'a, Leaf>;
    initial Running;
    final Succeeded;
    allow unreachable;
    timeout Running after IDLE_TIMEOUT => TimedOut;

    Running   + Ping     => Succeeded : cx.send_to_parent(7);
    Running   + TimedOut => Succeeded;
    Succeeded + Ping     => stay : cx.command(Entry::Note(7));
}

impl Node for Leaf {
    type Children = ();
    type Command = Entry;
    type Message = u32;
}

#[derive(Clone, Debug, PartialEq, Hash, Event, Serialize, Deserialize)]
pub enum ManagerEvent {
    Spawn(Vec<Worker>),
    WorkerFinished,
}

/// It needs two workers to succeed, and takes no messages.
#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
pub struct Manager;

table! {
    pub static MANAGER: Table<Manager>;
    type State = Stage;
    type Event = ManagerEvent;
    type Context<'a> = Out<'a, Manager>;
    initial New;
    final Succeeded | Failed;
    allow unreachable;

    New     + Spawn(workers)                            => Running : cx.spawn_children(workers);
    Running + WorkerFinished if cx.has_quorum(2)        => Succeeded : cx.command(Entry::Note(1));
    Running + WorkerFinished if !cx.can_reach_quorum(2) => Failed : cx.command(Entry::Note(0));
    Running + WorkerFinished                            => stay;
}

impl Root for Manager {}

impl Node for Manager {
    type Children = (Worker,);
    type Command = Entry;
    type Message = ();
}

impl Parent<Worker> for Manager {
    fn wrap_outcome(_: usize, _: Outcome) -> ManagerEvent {
        ManagerEvent::WorkerFinished
    }
}
