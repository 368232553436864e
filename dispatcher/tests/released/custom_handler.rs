//! A handler with its own `Restore`, which keeps a setting out of the snapshot. Saved at 2 s.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::mpsc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sprag_dispatcher::{
    AsyncDispatcher, Handler, OutboxOf, PendingTimer, Restore, Simulator, Snapshot,
};

const FIXTURE: &[u8] = include_bytes!("custom_handler.snapshot");
const TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum CounterEvent {
    Add { name: String, amount: u64 },
    Flush(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct WriteTotal {
    name: String,
    total: u64,
}

/// Sums amounts by name, and writes each total `flush_delay` after its first amount.
#[derive(Serialize)]
struct Counters {
    #[serde(skip)]
    flush_delay: Duration,
    totals: BTreeMap<String, u64>,
}

#[derive(Deserialize)]
struct SavedCounters {
    totals: BTreeMap<String, u64>,
}

impl Restore for Counters {
    type Saved = SavedCounters;

    fn restore(self, saved: SavedCounters) -> Self {
        Self { totals: saved.totals, ..self }
    }
}

impl Handler for Counters {
    type Event = CounterEvent;
    type Command = WriteTotal;
    type Timer = String;
    type Error = Infallible;

    fn handle(&mut self, event: CounterEvent, out: &mut OutboxOf<Self>) -> Result<(), Infallible> {
        match event {
            CounterEvent::Add { name, amount } => {
                if !self.totals.contains_key(&name) {
                    let flush = CounterEvent::Flush(name.clone());
                    out.start_timer(name.clone(), self.flush_delay, flush);
                }
                *self.totals.entry(name).or_default() += amount;
            }
            CounterEvent::Flush(name) => {
                out.cancel_timer(name.clone());
                let total = self.totals.remove(&name).unwrap_or_default();
                out.command(WriteTotal { name, total });
            }
        }
        Ok(())
    }
}

/// The handler that wrote the fixture had a `flush_delay` of 5 s.
fn load_fixture(flush_delay: Duration) -> Snapshot<Counters> {
    Snapshot::from_bytes(FIXTURE, Counters { flush_delay, totals: BTreeMap::new() }).unwrap()
}

fn create_command(name: &str, total: u64) -> WriteTotal {
    WriteTotal { name: name.into(), total }
}

#[test]
fn fixture_has_the_saved_content() {
    let snapshot = load_fixture(Duration::from_secs(1));
    assert_eq!(snapshot.now, Duration::from_secs(2));
    assert_eq!(snapshot.handler.flush_delay, Duration::from_secs(1));
    assert_eq!(snapshot.handler.totals, [("reads".into(), 7), ("writes".into(), u64::MAX)].into());
    assert_eq!(snapshot.queue, [CounterEvent::Add { name: "reads".into(), amount: 10 }]);
    assert_eq!(snapshot.commands, [create_command("errors", 1)]);
    assert_eq!(snapshot.inboxes.len(), 0);
    // The deadlines are equal, and "writes" was started first.
    let expected_timers = ["writes", "reads"].map(|name| PendingTimer {
        period: None,
        key: name.to_owned(),
        due: Duration::from_secs(5),
        event: CounterEvent::Flush(name.into()),
    });
    assert_eq!(snapshot.timers, expected_timers);
}

#[test]
fn simulator_continues_with_the_saved_timers_and_the_new_setting() {
    let mut simulator = Simulator::restore(load_fixture(Duration::from_secs(1)));
    simulator.send(CounterEvent::Add { name: "retries".into(), amount: 2 });
    simulator.advance(Duration::from_secs(3)).unwrap();
    let expected = [("errors", 1), ("retries", 2), ("writes", u64::MAX), ("reads", 17)];
    assert_eq!(simulator.commands(), expected.map(|(name, total)| create_command(name, total)));
}

#[test]
fn service_on_a_thread_receives_the_saved_command_first() {
    let (log_sender, log_receiver) = mpsc::channel();
    let dispatcher = AsyncDispatcher::restore(load_fixture(Duration::from_secs(1)))
        .service("store", |_| true, move |command, _| log_sender.send(command).unwrap())
        .spawn()
        .unwrap();
    // The thread driver counts from the Unix epoch, so both timers are overdue.
    for (name, total) in [("errors", 1), ("writes", u64::MAX), ("reads", 17)] {
        assert_eq!(log_receiver.recv_timeout(TIMEOUT), Ok(create_command(name, total)));
    }
    assert_eq!(dispatcher.drain(TIMEOUT).unwrap().handler.totals, BTreeMap::new());
    assert_eq!(log_receiver.try_iter().count(), 0);
}
