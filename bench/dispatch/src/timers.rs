//! Many timers on a virtual clock: start them all, cancel every other one by key, fire the rest.

use std::convert::Infallible;
use std::future::poll_fn;
use std::time::Duration;

use harness::{Harness, timed};
use sprag_dispatcher::{Handler, OutboxOf, Simulator};
use tokio_util::time::DelayQueue;

const MAX_DELAY: Duration = Duration::from_secs(60);

pub fn run(harness: &Harness) {
    for (case, timer_count) in [("timers-100k", 100_000), ("timers-1m", 1_000_000)] {
        harness.race(
            case,
            7,
            timer_count,
            &mut [
                ("sprag", &mut || timed(|| run_sprag(timer_count))),
                ("tokio", &mut || timed(|| run_tokio(timer_count))),
            ],
        );
    }
}

/// Returns a delay below `MAX_DELAY`, in whole milliseconds: the resolution of tokio's timers.
fn get_delay(key: u64) -> Duration {
    Duration::from_millis(key * 7919 % MAX_DELAY.as_millis() as u64)
}

enum Input {
    Start(u64),
    Cancel(u64),
    Fired(u64),
}

struct FiredKeySum(u64);

impl Handler for FiredKeySum {
    type Event = Input;
    type Command = Infallible;
    type Timer = u64;
    type Error = Infallible;

    fn handle(&mut self, input: Input, out: &mut OutboxOf<Self>) -> Result<(), Infallible> {
        match input {
            Input::Start(key) => out.start_timer(key, get_delay(key), Input::Fired(key)),
            Input::Cancel(key) => out.cancel_timer(key),
            Input::Fired(key) => self.0 += key,
        }
        Ok(())
    }
}

fn run_sprag(timer_count: u64) -> u64 {
    let mut simulator = Simulator::new(FiredKeySum(0));
    let inputs =
        (0..timer_count).map(Input::Start).chain((0..timer_count).step_by(2).map(Input::Cancel));
    inputs.for_each(|input| simulator.deliver(input).unwrap());
    simulator.advance(MAX_DELAY).unwrap();
    simulator.handler().0
}

fn run_tokio(timer_count: u64) -> u64 {
    crate::build_current_thread_runtime().block_on(async {
        tokio::time::pause();
        let (mut queue, mut handles) = (DelayQueue::new(), foldhash::HashMap::default());
        for key in 0..timer_count {
            handles.insert(key, queue.insert(key, get_delay(key)));
        }
        for key in (0..timer_count).step_by(2) {
            queue.remove(&handles.remove(&key).unwrap());
        }
        tokio::time::advance(MAX_DELAY).await;
        let mut sum = 0;
        while let Some(expired) = poll_fn(|cx| queue.poll_expired(cx)).await {
            handles.remove(expired.get_ref());
            sum += expired.into_inner();
        }
        sum
    })
}
