//! The `dispatch` suite: events through a thread, beside channels, actors and a ring buffer.

mod ask;
mod async_service;
mod children;
mod keyed;
mod latency;
#[cfg(target_os = "linux")]
mod resources;
mod ring;
mod send_modes;
mod throughput;
mod timers;
mod wake_up;
mod workload;

use std::time::Duration;

/// Longer than any drain in the suite takes.
const TIMEOUT: Duration = Duration::from_secs(600);

/// Runs the selected cases.
pub fn run(harness: &harness::Harness) {
    // First, while the process holds no memory left over from other cases.
    #[cfg(target_os = "linux")]
    resources::run(harness);
    throughput::run(harness);
    send_modes::run(harness);
    async_service::run(harness);
    wake_up::run(harness);
    ask::run(harness);
    latency::run(harness);
    keyed::run(harness);
    children::run(harness);
    timers::run(harness);
}

fn build_current_thread_runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap()
}
