//! A random program as keyed machines, and the system that models its environment.

use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use sprag_check::{System, Turn};
use sprag_dispatcher::{Keyed, KeyedOutbox};
use sprag_fsm::{Event, State, table};

use crate::program::{Command, KEY_COUNT, Operation, Program};

/// Close to the time that a thread takes to wake, so that timers race with events.
const DELAY_UNIT: Duration = Duration::from_micros(50);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
pub enum NodeState {
    Open,
    Finished,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Event)]
pub enum NodeEvent {
    Run(u8),
}

/// Where `Forward` sends.
#[derive(Clone, Copy, PartialEq)]
pub enum Topology {
    /// To the machine's own key.
    Isolated,
    /// To the next key, as some responses do too.
    Ring,
    /// From key 0 to all others, and from those to key 0.
    Star,
}

#[derive(Clone)]
pub struct Node {
    program: Arc<Program>,
    topology: Topology,
    pub last_event: u8,
}

impl Hash for Node {
    fn hash<S: Hasher>(&self, hasher: &mut S) {
        self.last_event.hash(hasher);
    }
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        self.last_event == other.last_event
    }
}

pub type Nodes = Keyed<u8, Node, u8>;
type NodeOutbox<'a> = KeyedOutbox<'a, u8, NodeEvent, Command, u8>;

table! {
    static NODE: Table<Node>;
    type State = NodeState;
    type Event = NodeEvent;
    type Context<'a> = NodeOutbox<'a>;
    initial Open;
    final Finished;

    Open + Run(event) => stay | Finished : run_reaction;
}

fn run_reaction(node: &mut Node, out: &mut NodeOutbox, event: u8) -> NodeState {
    let mut state = NodeState::Open;
    node.last_event = event;
    for &operation in node.program.get_reaction(event) {
        match operation {
            Operation::Forward(event) => match (node.topology, *out.key()) {
                (Topology::Isolated, _) => out.send(NodeEvent::Run(event)),
                (Topology::Ring, key) => out.send_to((key + 1) % KEY_COUNT, NodeEvent::Run(event)),
                (Topology::Star, 0) => {
                    (1..KEY_COUNT).for_each(|key| out.send_to(key, NodeEvent::Run(event)))
                }
                (Topology::Star, _) => out.send_to(0, NodeEvent::Run(event)),
            },
            Operation::Send(event) => out.send(NodeEvent::Run(event)),
            Operation::Raise(event) => out.raise(NodeEvent::Run(event)),
            Operation::Command(command) => out.command(Command {
                is_forwarded: command.is_forwarded && node.topology == Topology::Ring,
                ..command
            }),
            Operation::CancelCommands => out.cancel_commands(|_| true),
            Operation::StartTimer { slot, delay, event } => {
                out.start_timer(slot, DELAY_UNIT * delay, NodeEvent::Run(event))
            }
            Operation::CancelTimer { slot } => out.cancel_timer(slot),
            Operation::Finish => state = NodeState::Finished,
        }
    }
    state
}

pub fn create_nodes(program: &Program, topology: Topology) -> Nodes {
    let program = Arc::new(program.clone());
    Keyed::with(&NODE, move |_| Node { program: Arc::clone(&program), topology, last_event: 0 })
}

pub fn list_responses((key, command): (u8, Command)) -> impl Iterator<Item = (u8, NodeEvent)> {
    let key = (key + u8::from(command.is_forwarded)) % KEY_COUNT;
    command.list_responses().map(move |event| (key, NodeEvent::Run(event)))
}

/// Whether the last response is sent with `answer`, and not with `send`.
pub fn is_answered((_, command): (u8, Command)) -> bool {
    command.first_response.is_multiple_of(2)
}

pub fn convert_script(script: &[(u8, u8)]) -> Vec<(u8, NodeEvent)> {
    script.iter().map(|&(key, event)| (key, NodeEvent::Run(event))).collect()
}

pub fn create_system(program: &Program, topology: Topology) -> System<Nodes> {
    let respond = |(): &mut (), command, turn: &mut Turn<'_, _>| {
        let mut responses = Vec::from_iter(list_responses(command));
        let answer = responses.pop_if(|_| is_answered(command));
        responses.into_iter().for_each(|it| turn.send(it));
        answer.into_iter().for_each(|it| turn.answer(it));
    };
    let system = System::new(create_nodes(program, topology), ())
        .service("ordered", |(_, command)| command.is_ordered, respond)
        .unordered_service("pool", |(_, command)| !command.is_ordered, respond)
        .ends_when(|_| true);
    program
        .scripts
        .iter()
        .fold(system, |system, script| system.must_send("client", convert_script(script)))
}
