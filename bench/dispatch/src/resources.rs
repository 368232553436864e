//! Memory under a flood, and processor time when idle. Both are read from Linux's `/proc`.

use std::convert::Infallible;
use std::thread;
use std::time::{Duration, Instant};

use harness::{Harness, peak_bytes};
use procfs::process::Process;
use sprag_dispatcher::{AsyncDispatcher, Handler, OutboxOf};

const FLOOD_DURATION: Duration = Duration::from_secs(5);
const IDLE_DURATION: Duration = Duration::from_secs(1);

/// Takes 0.1 ms for each event, and keeps a distant timer pending.
struct SlowHandler;

impl Handler for SlowHandler {
    type Event = Vec<u8>;
    type Command = Infallible;
    type Timer = ();
    type Error = Infallible;

    fn handle(&mut self, event: Vec<u8>, out: &mut OutboxOf<Self>) -> Result<(), Infallible> {
        thread::sleep(Duration::from_micros(100));
        out.start_timer((), Duration::from_secs(3600), event);
        Ok(())
    }
}

pub fn run(harness: &Harness) {
    if harness.wants("flood") {
        harness.figure("flood", measure_peak_bytes() / 1e6, "MB peak for the process");
    }
    if harness.wants("idle") {
        harness.figure(
            "idle",
            measure_idle_cpu_time().as_secs_f64() * 1e6,
            "µs of CPU in an idle second",
        );
    }
}

/// Two threads send 256-byte events as fast as back-pressure allows.
fn measure_peak_bytes() -> f64 {
    let dispatcher = AsyncDispatcher::spawn(SlowHandler).unwrap();
    let (sender, started) = (dispatcher.sender(), Instant::now());
    let send_until_deadline = || {
        while let Some(remaining) = FLOOD_DURATION.checked_sub(started.elapsed()) {
            sender.send_timeout(vec![1; 256], remaining).ok();
        }
    };
    thread::scope(|scope| {
        scope.spawn(send_until_deadline);
        send_until_deadline();
    });
    drop(dispatcher.stop().unwrap());
    peak_bytes()
}

fn measure_idle_cpu_time() -> Duration {
    let dispatcher = AsyncDispatcher::builder(SlowHandler).name("idle-worker").spawn().unwrap();
    dispatcher.sender().send(Vec::new()).unwrap();
    thread::sleep(IDLE_DURATION / 10);
    let mut threads = Process::myself().unwrap().tasks().unwrap().flatten();
    let worker = threads.find(|thread| thread.stat().unwrap().comm == "idle-worker").unwrap();
    let read_cpu_time = || Duration::from_nanos(worker.schedstat().unwrap().sum_exec_runtime);
    let before = read_cpu_time();
    thread::sleep(IDLE_DURATION);
    read_cpu_time() - before
}
