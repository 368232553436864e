//! Percentiles of the time from send to delivery, at fixed fractions of peak load.
//!
//! The load is open-loop: latency counts from an event's scheduled time, so it includes any time
//! for which a slow contender delays the producer.

use std::convert::Infallible;
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};
use harness::{Harness, get_median};
use sprag_dispatcher::{AsyncDispatcher, Handler, OutboxOf};

use crate::workload::{Event, FinalStates, Load, Machines};
use crate::{TIMEOUT, ring};

const GROUP: &str = "latency";
const LOAD_PERCENTAGES: [u32; 3] = [10, 50, 90];
const PERCENTILES: [usize; 2] = [50, 99];
const ROUND_DURATION: Duration = Duration::from_millis(100);
const PEAK_EVENT_COUNT: u64 = 2_000_000;
const PEAK_ROUND_COUNT: usize = 7;
/// A clock read costs about as much as an event. The period is prime, so that the samples do not
/// align with a queue's blocks or batches.
const SAMPLE_PERIOD: u64 = 61;
/// The time that the handler's thread gets to start before the first event is due.
const START_DELAY: Duration = Duration::from_millis(2);

/// Runs one round, and returns the schedule's start time and the handler.
type RunRound = fn(Schedule) -> (Instant, SamplingHandler);

const CONTENDERS: [(&str, RunRound); 3] = [
    ("sprag", run_sprag),
    ("crossbeam", |schedule| run_crossbeam(schedule, crossbeam_channel::unbounded())),
    ("crossbeam-ring", |schedule| {
        run_crossbeam(schedule, ring::create_crossbeam_ring(schedule.event_count))
    }),
];

pub fn run(harness: &Harness) {
    let cases = LOAD_PERCENTAGES
        .map(|load| PERCENTILES.map(|percentile| format!("{GROUP}-{load}-p{percentile}")));
    if !harness.is_group_selected(GROUP, cases.as_flattened()) {
        return;
    }
    let peak_rate = measure_lowest_peak_rate();
    harness.figure(GROUP, peak_rate / 1e6, "million events/s at the slowest contender's peak");
    for (load_percentage, cases) in LOAD_PERCENTAGES.into_iter().zip(&cases) {
        let rate = peak_rate * f64::from(load_percentage) / 100.0;
        let event_count = (rate * ROUND_DURATION.as_secs_f64()) as u64;
        let schedule = Schedule { event_count, interval_nanos: 1e9 / rate };
        let mut rounds = CONTENDERS
            .map(|(name, run_round)| (name, move || measure_percentiles(run_round, schedule)));
        let mut contenders = rounds.each_mut().map(|(name, round)| (*name, round as _));
        harness.compare_group(GROUP, cases, 21, &mut contenders);
    }
}

/// Returns the slowest contender's events per second when every event is due at the start.
/// It ignores `--peer`, so that the offered rates do not depend on the selection.
fn measure_lowest_peak_rate() -> f64 {
    let schedule = Schedule { event_count: PEAK_EVENT_COUNT, interval_nanos: 0.0 };
    let mut times = CONTENDERS.map(|_| Vec::new());
    for _ in 0..PEAK_ROUND_COUNT {
        for ((_, run_round), times) in CONTENDERS.iter().zip(&mut times) {
            let (start, handler) = run_round(schedule);
            times.push(*handler.delivery_times.last().unwrap() - start);
        }
    }
    PEAK_EVENT_COUNT as f64 / times.into_iter().map(get_median).max().unwrap().as_secs_f64()
}

fn measure_percentiles(
    run_round: RunRound,
    schedule: Schedule,
) -> ([Duration; PERCENTILES.len()], FinalStates) {
    let (start, mut handler) = run_round(schedule);
    let indexes = (0..).step_by(SAMPLE_PERIOD as usize);
    let samples = handler.delivery_times.iter().zip(indexes);
    let mut latencies =
        Vec::from_iter(samples.map(|(time, index)| *time - (start + schedule.get_offset(index))));
    latencies.sort();
    let percentiles = PERCENTILES.map(|percentile| latencies[latencies.len() * percentile / 100]);
    (percentiles, handler.machines.take_states())
}

/// Event `index` is due `index * interval_nanos` after the start. Its payload is `index`.
#[derive(Clone, Copy)]
struct Schedule {
    event_count: u64,
    interval_nanos: f64,
}

impl Schedule {
    fn get_offset(self, index: u64) -> Duration {
        Duration::from_nanos((index as f64 * self.interval_nanos) as u64)
    }

    /// Sends no event before it is due, and returns the start time. One clock read serves all
    /// the events that are due by then, so the reads do not limit the rate.
    fn send_events(self, send: impl Fn(Event)) -> Instant {
        let load = Load::new_flat(1, self.event_count);
        thread::sleep(START_DELAY);
        let start = Instant::now();
        let mut elapsed_nanos = 0.0;
        for index in 0..self.event_count {
            while index as f64 * self.interval_nanos > elapsed_nanos {
                elapsed_nanos = start.elapsed().as_nanos() as u64 as f64;
            }
            send(load.create_root(index));
        }
        start
    }
}

/// Steps the machines, and records the delivery time of one event in `SAMPLE_PERIOD`.
struct SamplingHandler {
    machines: Machines,
    delivery_times: Vec<Instant>,
}

impl SamplingHandler {
    fn new(schedule: Schedule) -> Self {
        // Written in advance, so that recording a sample causes no page fault.
        let sample_count = schedule.event_count.div_ceil(SAMPLE_PERIOD) as usize;
        Self { machines: Machines::new(), delivery_times: vec![Instant::now(); sample_count] }
    }

    #[inline]
    fn handle_event(&mut self, event: Event) {
        if event.payload.is_multiple_of(SAMPLE_PERIOD) {
            self.delivery_times[(event.payload / SAMPLE_PERIOD) as usize] = Instant::now();
        }
        self.machines.step(event, drop);
    }
}

impl Handler for SamplingHandler {
    type Event = Event;
    type Command = Infallible;
    type Timer = ();
    type Error = Infallible;

    #[inline]
    fn handle(&mut self, event: Event, _: &mut OutboxOf<Self>) -> Result<(), Infallible> {
        self.handle_event(event);
        Ok(())
    }
}

fn run_sprag(schedule: Schedule) -> (Instant, SamplingHandler) {
    let dispatcher = AsyncDispatcher::spawn(SamplingHandler::new(schedule)).unwrap();
    let sender = dispatcher.sender();
    let start = schedule.send_events(|event| sender.send(event).unwrap());
    (start, dispatcher.drain(TIMEOUT).unwrap().handler)
}

fn run_crossbeam(
    schedule: Schedule,
    (sender, receiver): (Sender<Event>, Receiver<Event>),
) -> (Instant, SamplingHandler) {
    let mut handler = SamplingHandler::new(schedule);
    let consumer = thread::spawn(move || {
        receiver.into_iter().for_each(|event| handler.handle_event(event));
        handler
    });
    let start = schedule.send_events(move |event| sender.send(event).unwrap());
    (start, consumer.join().unwrap())
}
