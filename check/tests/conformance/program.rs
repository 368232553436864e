//! Random reactions to numbered events. An event causes only higher numbers, so every run ends.

use fastrand::Rng;

pub const EVENT_COUNT: u8 = 8;
pub const KEY_COUNT: u8 = 3;

#[derive(Clone, Copy, Debug)]
pub enum Operation {
    Send(u8),
    /// Sends to the next key.
    Forward(u8),
    Raise(u8),
    Command(Command),
    CancelCommands,
    StartTimer {
        slot: u8,
        delay: u32,
        event: u8,
    },
    CancelTimer {
        slot: u8,
    },
    /// Ends the machine, so that the next event for its key creates another.
    Finish,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Command {
    pub is_ordered: bool,
    /// The service responds with this many events, numbered from `first_response`.
    pub response_count: u8,
    pub first_response: u8,
    /// Whether the responses go to the next key.
    pub is_forwarded: bool,
}

impl Command {
    pub fn list_responses(self) -> std::ops::Range<u8> {
        self.first_response..self.first_response + self.response_count
    }
}

#[derive(Clone, Debug, Default)]
pub struct Program {
    /// By event.
    reactions: Vec<Vec<Operation>>,
    /// For each client, the keys and events that it sends.
    pub scripts: Vec<Vec<(u8, u8)>>,
}

impl Program {
    /// Each client sends up to `script_length` events.
    pub fn generate(seed: u64, script_length: usize) -> Self {
        let mut rng = Rng::with_seed(seed);
        let reactions = (0..EVENT_COUNT).map(|event| {
            let count = rng.usize(..=if event < 3 { 3 } else { 1 });
            (0..count).map(|_| generate_operation(&mut rng, event)).collect()
        });
        let reactions = reactions.collect();
        let scripts = (0..2).map(|_| {
            (0..rng.usize(1..=script_length)).map(|_| (rng.u8(..KEY_COUNT), rng.u8(..4))).collect()
        });
        Self { reactions, scripts: scripts.collect() }
    }

    /// Makes `event` restart a timer for itself, until something cancels or replaces that timer.
    pub fn add_cycle(&mut self, event: u8, slot: u8) {
        self.reactions[usize::from(event)].push(Operation::StartTimer { slot, delay: 1, event });
    }

    pub fn get_reaction(&self, event: u8) -> &[Operation] {
        self.reactions.get(usize::from(event)).map_or(&[], Vec::as_slice)
    }

    /// Returns the most deliveries that `event` can cause, itself included.
    pub fn count_deliveries(&self, event: u8) -> usize {
        let count_caused = |operation: &Operation| match *operation {
            Operation::Send(event)
            | Operation::Forward(event)
            | Operation::Raise(event)
            | Operation::StartTimer { event, .. } => self.count_deliveries(event),
            Operation::Command(it) => it.list_responses().map(|it| self.count_deliveries(it)).sum(),
            _ => 0,
        };
        1 + self.get_reaction(event).iter().map(count_caused).sum::<usize>()
    }

    pub fn count_all_deliveries(&self) -> usize {
        self.scripts.iter().flatten().map(|&(_, event)| self.count_deliveries(event)).sum()
    }
}

fn generate_operation(rng: &mut Rng, cause: u8) -> Operation {
    let (event, slot) = (rng.u8(cause + 1..EVENT_COUNT + 4), rng.u8(..3));
    match rng.u8(..16) {
        0..2 => Operation::Send(event),
        2..4 => Operation::Forward(event),
        4 => Operation::Raise(event),
        5..9 => Operation::Command(Command {
            is_ordered: rng.bool(),
            response_count: rng.u8(..3),
            first_response: event,
            is_forwarded: rng.u8(..4) == 0,
        }),
        9 => Operation::CancelCommands,
        10..14 => Operation::StartTimer { slot, delay: rng.u32(..3), event },
        14 => Operation::CancelTimer { slot },
        _ => Operation::Finish,
    }
}
