//! The alternating bit protocol over lossy FIFO channels, from Lamport's *Specifying Systems*.
//!
//! Source: tlaplus/Examples, `specifications/SpecifyingSystems/TLC/AlternatingBit.tla` and
//! `MCAlternatingBit.cfg`, commit `32a32c7b0b97`.
//!
//! Its liveness property needs strong fairness for both receive actions, so it is not checked.

use sprag_check::{Checker, Halt, Model};

use super::queue::Queue;

const VALUES: [u8; 2] = [0, 1];
const MAX_CHANNEL_LENGTH: usize = 2;

/// The additional slot holds the item that makes a successor excluded.
type Channel<T> = Queue<T, { MAX_CHANNEL_LENGTH + 1 }>;

#[derive(Clone, Copy, Hash)]
struct Message {
    bit: bool,
    value: u8,
}

#[derive(Clone, Copy, Hash)]
pub struct State {
    last_sent: Message,
    last_received: Message,
    last_ack: bool,
    messages: Channel<Message>,
    acks: Channel<bool>,
}

impl State {
    fn is_awaiting_ack(&self) -> bool {
        self.last_ack != self.last_sent.bit
    }

    /// The specification's own invariant only restricts types. This one follows from its
    /// refinement of `ABCorrectness`.
    fn is_delivery_correct(&self) -> bool {
        if self.last_received.bit == self.last_sent.bit {
            !self.is_awaiting_ack() || self.last_received.value == self.last_sent.value
        } else {
            self.is_awaiting_ack()
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    SendMessage { value: u8 },
    ResendMessage,
    ReceiveMessage,
    DropMessage { index: usize },
    SendAck,
    ReceiveAck,
    DropAck { index: usize },
}

pub struct AlternatingBit;

pub fn build_checker() -> Checker<AlternatingBit> {
    Checker::new(AlternatingBit).always("correct delivery", State::is_delivery_correct)
}

impl Model for AlternatingBit {
    type State = State;
    type Action = Action;

    fn initial_states(&self) -> Vec<State> {
        let mut states = Vec::new();
        for bit in [false, true] {
            for sent_value in VALUES {
                states.extend(VALUES.map(|received_value| State {
                    last_sent: Message { bit, value: sent_value },
                    last_received: Message { bit, value: received_value },
                    last_ack: bit,
                    messages: Queue::EMPTY,
                    acks: Queue::EMPTY,
                }));
            }
        }
        states
    }

    fn actions(&self, state: &State, actions: &mut Vec<Action>) {
        if state.is_awaiting_ack() {
            actions.push(Action::ResendMessage);
        } else {
            actions.extend(VALUES.map(|value| Action::SendMessage { value }));
        }
        actions.push(Action::SendAck);
        if !state.messages.is_empty() {
            actions.push(Action::ReceiveMessage);
        }
        if !state.acks.is_empty() {
            actions.push(Action::ReceiveAck);
        }
        actions
            .extend((0..state.messages.count_items()).map(|index| Action::DropMessage { index }));
        actions.extend((0..state.acks.count_items()).map(|index| Action::DropAck { index }));
    }

    fn step(&self, state: &mut State, action: &Action) -> Result<(), Halt> {
        match *action {
            Action::SendMessage { value } => {
                state.last_sent = Message { bit: !state.last_sent.bit, value };
                state.messages.push_back(state.last_sent);
            }
            Action::ResendMessage => state.messages.push_back(state.last_sent),
            Action::ReceiveMessage => state.last_received = state.messages.remove_at(0),
            Action::DropMessage { index } => _ = state.messages.remove_at(index),
            Action::SendAck => state.acks.push_back(state.last_received.bit),
            Action::ReceiveAck => state.last_ack = state.acks.remove_at(0),
            Action::DropAck { index } => _ = state.acks.remove_at(index),
        }
        Ok(())
    }

    fn is_excluded(&self, state: &State) -> bool {
        state.messages.count_items().max(state.acks.count_items()) > MAX_CHANNEL_LENGTH
    }
}
