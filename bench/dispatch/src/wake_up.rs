//! The time from a send to its delivery when the handler's thread is parked.

use std::convert::Infallible;
use std::thread;
use std::time::{Duration, Instant};

use harness::{Harness, get_median};
use sprag_dispatcher::{AsyncDispatcher, Handler, OutboxOf};

use crate::TIMEOUT;

const EVENT_COUNT: usize = 50;
/// Long enough for every contender to stop spinning and park.
const SEND_INTERVAL: Duration = Duration::from_millis(1);

pub fn run(harness: &Harness) {
    harness.race(
        "wake-up",
        21,
        1,
        &mut [("sprag", &mut run_sprag), ("crossbeam", &mut run_crossbeam)],
    );
}

/// The time from each send to its delivery.
struct Latencies(Vec<Duration>);

impl Latencies {
    /// Returns the median and the number of samples.
    fn into_summary(self) -> (Duration, usize) {
        let sample_count = self.0.len();
        (get_median(self.0), sample_count)
    }
}

impl Handler for Latencies {
    type Event = Instant;
    type Command = Infallible;
    type Timer = ();
    type Error = Infallible;

    fn handle(&mut self, sent_at: Instant, _: &mut OutboxOf<Self>) -> Result<(), Infallible> {
        self.0.push(sent_at.elapsed());
        Ok(())
    }
}

fn send_timestamps(send: impl Fn(Instant)) {
    for _ in 0..EVENT_COUNT {
        thread::sleep(SEND_INTERVAL);
        send(Instant::now());
    }
}

fn run_sprag() -> (Duration, usize) {
    let dispatcher = AsyncDispatcher::spawn(Latencies(Vec::new())).unwrap();
    let sender = dispatcher.sender();
    send_timestamps(|now| sender.send(now).unwrap());
    dispatcher.drain(TIMEOUT).unwrap().handler.into_summary()
}

fn run_crossbeam() -> (Duration, usize) {
    let (sender, receiver) = crossbeam_channel::unbounded::<Instant>();
    let consumer =
        thread::spawn(move || receiver.iter().map(|sent_at| sent_at.elapsed()).collect());
    send_timestamps(move |now| sender.send(now).unwrap());
    Latencies(consumer.join().unwrap()).into_summary()
}
