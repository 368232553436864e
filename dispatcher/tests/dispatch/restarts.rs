//! A busy dispatcher is stopped, copied and restored at random moments, and every event and command
//! is accounted for.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use proptest::prelude::*;
use serde::{Deserialize, Serialize};
use sprag_dispatcher::{
    AsyncDispatcher, AsyncOptions, CommandId, InDoubt, Keyed, KeyedOutbox, Responder, Sender,
    ShardedDispatcher, Snapshot,
};
use sprag_fsm::{Event, State, table};
use tokio::runtime::Runtime;

use crate::properties::create_seeded_config;
use crate::support::TIMEOUT;

const KEY_COUNT: u32 = 7;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
enum AccountState {
    Open,
}

/// Each carries the number of its transfer, which passes through these stages in order.
#[derive(Clone, Copy, Debug, Event, Serialize, Deserialize)]
enum TransferEvent {
    /// From outside.
    Requested(u32),
    /// From a thread's service, to the same key.
    Debited(u32),
    /// A follow-up, to another key.
    Forwarded(u32),
    /// From a timer.
    Delayed(u32),
    /// From an async service, to another key.
    Credited(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Command {
    Debit(u32),
    Credit(u32),
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Account {
    credited: Vec<u32>,
}

type Accounts = Keyed<u32, Account, u32>;
type AccountOutbox<'a> = KeyedOutbox<'a, u32, TransferEvent, Command, u32>;

table! {
    static ACCOUNT: Table<Account>;
    type State = AccountState;
    type Event = TransferEvent;
    type Context<'a> = AccountOutbox<'a>;
    initial Open;

    Open + Requested(number) => stay : cx.command(Command::Debit(number));
    Open + Debited(number)   => stay : forward_transfer;
    Open + Forwarded(number) => stay : cx.start_timer(number, Duration::ZERO, TransferEvent::Delayed(number));
    Open + Delayed(number)   => stay : cx.command(Command::Credit(number));
    Open + Credited(number)  => stay : record_credit;
}

fn forward_transfer(_: &mut Account, out: &mut AccountOutbox, number: u32) {
    out.send_to((out.key() + 1) % KEY_COUNT, TransferEvent::Forwarded(number));
}

fn record_credit(account: &mut Account, _: &mut AccountOutbox, number: u32) {
    account.credited.push(number);
}

/// The ids with which each command was performed.
type CommandLog = Arc<Mutex<BTreeMap<Command, Vec<CommandId>>>>;

fn spawn_accounts(
    snapshot: Snapshot<Accounts>,
    (shard_count, capacity): (usize, usize),
    runtime: &Runtime,
    log: &CommandLog,
) -> ShardedDispatcher<Accounts> {
    let log = Arc::clone(log);
    let perform = move |(key, command): (u32, Command), responder: &Responder<_>| {
        log.lock().entry(command).or_default().push(responder.get_id());
        match command {
            Command::Debit(number) => (key, TransferEvent::Debited(number)),
            Command::Credit(number) => ((key + 3) % KEY_COUNT, TransferEvent::Credited(number)),
        }
    };
    let debit = perform.clone();
    let options = AsyncOptions::new(3).idempotent().runtime(runtime.handle().clone());
    AsyncDispatcher::restore(snapshot)
        .capacity(capacity)
        .service(
            "debit",
            |it| matches!(it.1, Command::Debit(_)),
            move |command, responder| {
                let response = debit(command, &responder);
                responder.answer(response);
            },
        )
        .async_service(
            "credit",
            |it| matches!(it.1, Command::Credit(_)),
            options,
            move |it, responder| {
                let response = perform(it, &responder);
                async move {
                    tokio::task::yield_now().await;
                    Ok(Some(response))
                }
            },
        )
        .on_in_doubt(|unfinished| match unfinished.command {
            (key, Command::Debit(number)) => {
                InDoubt::Respond((key, TransferEvent::Debited(number)))
            }
            (_, command) => panic!("{command:?} is idempotent"),
        })
        .spawn_sharded(shard_count)
        .unwrap()
}

/// Returns the sorted numbers of all transfers in `snapshot`, at whatever stage.
fn list_transfers(snapshot: &Snapshot<Accounts>) -> Vec<u32> {
    use TransferEvent::{Credited, Debited, Delayed, Forwarded, Requested};

    let events = snapshot.queue.iter().chain(snapshot.timers.iter().map(|timer| &timer.event));
    let mut numbers = Vec::from_iter(events.map(|&(_, event)| {
        let (Requested(it) | Debited(it) | Forwarded(it) | Delayed(it) | Credited(it)) = event;
        it
    }));
    numbers.extend(
        snapshot.inboxes.iter().map(|(_, &(_, Command::Debit(it) | Command::Credit(it)))| it),
    );
    numbers.extend(snapshot.handler.iter().flat_map(|(_, _, account)| &account.credited));
    numbers.sort_unstable();
    numbers
}

/// Sends consecutive transfers until one is refused, and returns the number of the next.
fn send_transfers(sender: &Sender<(u32, TransferEvent)>, first: u32, count: u32) -> u32 {
    let is_refused =
        |&it: &u32| sender.send((it % KEY_COUNT, TransferEvent::Requested(it))).is_err();
    (first..first + count).find(is_refused).unwrap_or(first + count)
}

#[derive(Clone, Copy, Debug)]
enum Ending {
    Stop,
    DrainTimeout,
    /// Continues from a copy that was taken while it ran.
    Crash,
}

#[derive(Clone, Debug)]
struct Run {
    shard_count: usize,
    capacity: usize,
    /// The transfers that are sent before, and concurrently with, the copies and the ending.
    transfer_counts: (u32, u32),
    copy_count: usize,
    ending: Ending,
}

fn generate_run() -> impl Strategy<Value = Run> {
    let ending = prop::sample::select(&[Ending::Stop, Ending::DrainTimeout, Ending::Crash]);
    (1..4_usize, 1..40_usize, (0..40_u32, 0..200_u32), 1..4_usize, ending).prop_map(
        |(shard_count, capacity, transfer_counts, copy_count, ending)| Run {
            shard_count,
            capacity,
            transfer_counts,
            copy_count,
            ending,
        },
    )
}

/// Returns the snapshot to continue from, after checking each one that the run produced.
fn execute_run(
    dispatcher: ShardedDispatcher<Accounts>,
    first: u32,
    run: &Run,
) -> Snapshot<Accounts> {
    let (sender, (count_before, count_during)) = (dispatcher.sender(), run.transfer_counts);
    let min_count = send_transfers(&sender, first, count_before);
    let producer = thread::spawn(move || send_transfers(&sender, min_count, count_during));
    let take_copy = |_| dispatcher.snapshot().wait_timeout(TIMEOUT).unwrap().unwrap();
    let mut copies = Vec::from_iter((0..run.copy_count).map(take_copy));
    let last = match run.ending {
        Ending::Stop | Ending::Crash => dispatcher.stop().unwrap(),
        Ending::DrainTimeout => dispatcher.drain(Duration::ZERO).unwrap_or_else(|it| *it.remains),
    };
    assert_eq!(list_transfers(&last), Vec::from_iter(0..producer.join().unwrap()));
    for numbers in copies.iter().map(list_transfers) {
        assert_eq!(numbers, Vec::from_iter(0..min_count.max(numbers.len() as u32)));
    }
    if matches!(run.ending, Ending::Crash) { copies.remove(0) } else { last }
}

proptest! {
    #![proptest_config(create_seeded_config(100))]

    #[test]
    fn every_transfer_is_in_every_snapshot_exactly_once(
        runs in prop::collection::vec(generate_run(), 1..6),
    ) {
        let (runtime, log) = (Runtime::new().unwrap(), CommandLog::default());
        let mut snapshot = Snapshot::new(Keyed::new(&ACCOUNT));
        for run in &runs {
            let first = list_transfers(&snapshot).len() as u32;
            let dispatcher = spawn_accounts(snapshot, (run.shard_count, run.capacity), &runtime, &log);
            let bytes = execute_run(dispatcher, first, run).to_bytes().unwrap();
            snapshot = Snapshot::from_bytes(&bytes, Keyed::new(&ACCOUNT)).unwrap();
        }
        let expected = list_transfers(&snapshot);
        let dispatcher = spawn_accounts(snapshot, (2, 8), &runtime, &log);
        prop_assert!(dispatcher.sender().wait_idle(TIMEOUT));
        let last = dispatcher.stop().unwrap();
        prop_assert_eq!((last.queue.len(), last.timers.len(), last.inboxes.len()), (0, 0, 0));
        prop_assert_eq!(list_transfers(&last), expected);

        // After a crash, what followed the copy is repeated.
        if !runs.iter().any(|run| matches!(run.ending, Ending::Crash)) {
            for (command, ids) in &*log.lock() {
                prop_assert!(ids.iter().all(|id| *id == ids[0]), "{command:?}: {ids:?}");
                prop_assert!(ids.len() == 1 || matches!(command, Command::Credit(_)), "{command:?}");
            }
        }
    }
}
