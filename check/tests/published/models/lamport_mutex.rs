//! Lamport's distributed mutual exclusion with logical clocks, over reliable FIFO channels.
//!
//! Source: tlaplus/Examples, `specifications/lamport_mutex/LamportMutex.tla` and
//! `MCLamportMutex.cfg`, commit `32a32c7b0b97`. It has no liveness property.

use std::num::NonZeroU8;

use sprag_check::{Checker, Halt, Model};

use super::queue::Queue;

const PROCESS_COUNT: usize = 3;
const MAX_CLOCK: u8 = 6;
const MAX_CHANNEL_LENGTH: usize = 3;

type Timestamp = NonZeroU8;
/// The additional slot lets the invariant on `MAX_CHANNEL_LENGTH` fail.
type Channel = Queue<Message, { MAX_CHANNEL_LENGTH + 1 }>;

#[derive(Clone, Copy, Hash)]
enum Message {
    Request(Timestamp),
    Ack,
    Release,
}

#[derive(Clone, Copy, Hash)]
struct Process {
    clock: Timestamp,
    /// The unreleased request of each process, as known to this one.
    requests: [Option<Timestamp>; PROCESS_COUNT],
    /// Which processes have acknowledged the request of this one.
    acks: [bool; PROCESS_COUNT],
    is_in_critical_section: bool,
}

#[derive(Clone, Copy, Hash)]
pub struct State {
    processes: [Process; PROCESS_COUNT],
    /// Indexed by sender, and then by recipient.
    channels: [[Channel; PROCESS_COUNT]; PROCESS_COUNT],
}

impl State {
    /// Requests are ordered by timestamp, and then by process index.
    fn can_enter(&self, index: usize) -> bool {
        let Process { requests, acks, .. } = self.processes[index];
        let has_priority = |other: usize| {
            requests[other].is_none() || (requests[index], index) <= (requests[other], other)
        };
        acks == [true; PROCESS_COUNT] && (0..PROCESS_COUNT).all(has_priority)
    }

    fn broadcast_message(&mut self, sender: usize, message: Message) {
        for recipient in (0..PROCESS_COUNT).filter(|&recipient| recipient != sender) {
            self.channels[sender][recipient].push_back(message);
        }
    }

    fn receive_message(&mut self, sender: usize, recipient: usize) {
        let process = &mut self.processes[recipient];
        match self.channels[sender][recipient].remove_at(0) {
            Message::Request(timestamp) => {
                process.requests[sender] = Some(timestamp);
                process.clock = process.clock.max(timestamp).saturating_add(1);
                self.channels[recipient][sender].push_back(Message::Ack);
            }
            Message::Ack => process.acks[sender] = true,
            Message::Release => process.requests[sender] = None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Request(usize),
    Enter(usize),
    Exit(usize),
    Receive { sender: usize, recipient: usize },
}

pub struct LamportMutex;

pub fn build_checker() -> Checker<LamportMutex> {
    Checker::new(LamportMutex)
        .always("mutual exclusion", |state| {
            state.processes.iter().filter(|process| process.is_in_critical_section).count() <= 1
        })
        .always("bounded channels", |state| {
            let mut channels = state.channels.iter().flatten();
            channels.all(|channel| channel.count_items() <= MAX_CHANNEL_LENGTH)
        })
}

impl Model for LamportMutex {
    type State = State;
    type Action = Action;

    fn initial_states(&self) -> Vec<State> {
        let process = Process {
            clock: Timestamp::MIN,
            requests: [None; _],
            acks: [false; _],
            is_in_critical_section: false,
        };
        vec![State { processes: [process; _], channels: [[Queue::EMPTY; _]; _] }]
    }

    fn actions(&self, state: &State, actions: &mut Vec<Action>) {
        for (index, process) in state.processes.iter().enumerate() {
            if process.requests[index].is_none() {
                actions.push(Action::Request(index));
            }
            if state.can_enter(index) {
                actions.push(Action::Enter(index));
            }
            if process.is_in_critical_section {
                actions.push(Action::Exit(index));
            }
            for (recipient, channel) in state.channels[index].iter().enumerate() {
                if !channel.is_empty() {
                    actions.push(Action::Receive { sender: index, recipient });
                }
            }
        }
    }

    fn step(&self, state: &mut State, action: &Action) -> Result<(), Halt> {
        match *action {
            Action::Request(index) => {
                let process = &mut state.processes[index];
                let timestamp = process.clock;
                process.requests[index] = Some(timestamp);
                process.acks = std::array::from_fn(|other| other == index);
                state.broadcast_message(index, Message::Request(timestamp));
            }
            Action::Enter(index) => state.processes[index].is_in_critical_section = true,
            Action::Exit(index) => {
                let process = &mut state.processes[index];
                process.is_in_critical_section = false;
                process.requests[index] = None;
                process.acks = [false; _];
                state.broadcast_message(index, Message::Release);
            }
            Action::Receive { sender, recipient } => state.receive_message(sender, recipient),
        }
        Ok(())
    }

    fn is_excluded(&self, state: &State) -> bool {
        state.processes.iter().any(|process| process.clock.get() > MAX_CLOCK)
    }
}
