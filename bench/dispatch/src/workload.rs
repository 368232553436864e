//! The events and the machines that every contender works on.

use std::convert::Infallible;
use std::hint::black_box;

use sprag_dispatcher::{Handler, OutboxOf};

const MACHINE_COUNT: u32 = 10_000;
const STATE_COUNT: usize = 16;

/// Sixteen bytes.
#[derive(Clone, Copy, Default)]
pub struct Event {
    pub payload: u64,
    machine: u32,
    /// How many generations of follow-up events come after this one.
    generations: u16,
    /// How many follow-ups each generation has.
    fan_out: u8,
    kind: u8,
}

/// A stream of external events, and the follow-up events that each causes.
#[derive(Clone, Copy)]
pub struct Load {
    pub producer_count: u64,
    pub root_count: u64,
    pub generations: u16,
    pub fan_out: u8,
}

impl Load {
    pub const fn new_flat(producer_count: u64, root_count: u64) -> Self {
        Self { producer_count, root_count, generations: 0, fan_out: 0 }
    }

    pub fn count_events_per_root(self) -> u64 {
        (0..=self.generations).map(|depth| u64::from(self.fan_out).pow(depth.into())).sum()
    }

    pub fn count_events(self) -> u64 {
        self.root_count * self.count_events_per_root()
    }

    pub fn create_root(self, payload: u64) -> Event {
        Event::new(payload, self.generations, self.fan_out)
    }

    /// Runs each producer on a thread, with its own result of `create_sender`.
    pub fn run_producers<S: FnMut(Event) + Send>(self, create_sender: impl Fn() -> S) {
        let roots_per_producer = self.root_count / self.producer_count;
        std::thread::scope(|scope| {
            for producer in 0..self.producer_count {
                let mut send = create_sender();
                let payloads = producer * roots_per_producer..(producer + 1) * roots_per_producer;
                scope.spawn(move || payloads.for_each(|payload| send(self.create_root(payload))));
            }
        });
    }
}

impl Event {
    #[inline]
    fn new(payload: u64, generations: u16, fan_out: u8) -> Self {
        let mixed = payload.wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let machine = (((mixed >> 32) * u64::from(MACHINE_COUNT)) >> 32) as u32;
        Self { payload, machine, generations, fan_out, kind: (mixed >> 24) as u8 }
    }
}

/// Each machine's state, and the sum of its payloads.
pub type FinalStates = Vec<(u8, u64)>;

/// Ten thousand machines on one table. Its steps commute, so every order gives the same result.
pub struct Machines {
    next_state: [[u8; STATE_COUNT]; STATE_COUNT],
    machines: FinalStates,
    pub handled_count: u64,
}

impl Machines {
    pub fn new() -> Self {
        let create_row = |state| std::array::from_fn(|kind| ((state + kind) % STATE_COUNT) as u8);
        let next_state = black_box(std::array::from_fn(create_row));
        Self { next_state, machines: vec![(0, 0); MACHINE_COUNT as usize], handled_count: 0 }
    }

    #[inline]
    pub fn step(&mut self, event: Event, mut send: impl FnMut(Event)) {
        let (state, sum) = &mut self.machines[event.machine as usize];
        *state = self.next_state[usize::from(*state) % STATE_COUNT]
            [usize::from(event.kind) % STATE_COUNT];
        *sum = sum.wrapping_add(event.payload);
        self.handled_count += 1;
        if let Some(generations) = event.generations.checked_sub(1) {
            for child in 0..event.fan_out {
                let payload = event.payload.wrapping_mul(3).wrapping_add(u64::from(child) + 1);
                send(Event::new(payload, generations, event.fan_out));
            }
        }
    }

    pub fn take_states(&mut self) -> FinalStates {
        std::mem::take(&mut self.machines)
    }
}

impl Handler for Machines {
    type Event = Event;
    type Command = Infallible;
    type Timer = ();
    type Error = Infallible;

    #[inline]
    fn handle(&mut self, event: Event, out: &mut OutboxOf<Self>) -> Result<(), Infallible> {
        self.step(event, |follow_up| out.send(follow_up));
        Ok(())
    }
}
