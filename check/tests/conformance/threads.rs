//! Every recorded run of the thread driver is a path of the model.

use std::thread;

use fastrand::Rng;
use sprag_check::{Checker, Fault};
use sprag_dispatcher::{
    AsyncDispatcher, InDoubt, Recording, Responder, Sender, Snapshot, Source, UnfinishedCommand,
};

use crate::list_seeds;
use crate::machines::{
    NodeEvent, Nodes, Topology, convert_script, create_nodes, create_system, is_answered,
    list_responses,
};
use crate::program::{Command, EVENT_COUNT, Program};

type KeyedEvent = (u8, NodeEvent);

fn yield_randomly(rng: &mut Rng) {
    (0..rng.u32(..4).pow(3)).for_each(|_| thread::yield_now());
}

fn respond(command: (u8, Command), responder: Responder<KeyedEvent>, mut rng: Rng) {
    let mut responses = Vec::from_iter(list_responses(command));
    let last = responses.pop_if(|_| is_answered(command));
    for response in responses {
        yield_randomly(&mut rng);
        // It fails only once the dispatcher has stopped, and the command is then in doubt.
        if responder.send(response).is_err() {
            return;
        }
    }
    yield_randomly(&mut rng);
    last.map(|response| responder.answer(response));
}

fn resolve_in_doubt(unfinished: &UnfinishedCommand<(u8, Command)>) -> InDoubt<KeyedEvent> {
    let (key, command) = unfinished.command;
    match command.first_response % 3 {
        0 => InDoubt::Retry,
        1 => InDoubt::Respond((key, NodeEvent::Run(2 * EVENT_COUNT))),
        _ => InDoubt::Discard,
    }
}

/// Sends from the front of `script` until it is empty or the dispatcher has stopped.
fn send_script(sender: &Sender<KeyedEvent>, script: &mut Vec<KeyedEvent>, mut rng: Rng) {
    while let Some(&event) = script.first()
        && sender.send(event).is_ok()
    {
        script.remove(0);
        yield_randomly(&mut rng);
    }
}

/// Runs one process from `snapshot`. It ends with `fault`, or otherwise when nothing is pending.
/// Returns the snapshot for the next process.
fn run_process(
    snapshot: Snapshot<Nodes>,
    shard_count: usize,
    scripts: &mut [Vec<KeyedEvent>],
    fault: Option<Fault>,
    recording: &Recording<KeyedEvent, (u8, u8)>,
    rng: &mut Rng,
) -> Snapshot<Nodes> {
    let (mut ordered_rng, mut pool_rng) = (rng.fork(), rng.fork());
    let dispatcher = AsyncDispatcher::restore(snapshot)
        .record(recording)
        .on_in_doubt(resolve_in_doubt)
        .service(
            "ordered",
            |(_, it)| it.is_ordered,
            move |it, responder| respond(it, responder, ordered_rng.fork()),
        )
        .service(
            "pool",
            |(_, it)| !it.is_ordered,
            move |command, responder| {
                let rng = pool_rng.fork();
                thread::spawn(move || respond(command, responder, rng));
            },
        )
        .spawn_sharded(shard_count)
        .unwrap();
    thread::scope(|scope| {
        let clients = Vec::from_iter(scripts.iter_mut().map(|script| {
            let (sender, rng) = (dispatcher.sender(), rng.fork());
            scope.spawn(move || send_script(&sender, script, rng))
        }));
        let take_snapshot = || dispatcher.snapshot().wait().unwrap().unwrap();
        if fault.is_none() {
            clients.into_iter().for_each(|client| client.join().unwrap());
            let is_busy =
                |it: Snapshot<Nodes>| it.queue.len() + it.timers.len() + it.inboxes.len() > 0;
            while is_busy(take_snapshot()) {}
        }
        (0..rng.u32(..6)).for_each(|_| drop(take_snapshot()));
        let earlier = (fault == Some(Fault::Rollback)).then(take_snapshot);
        yield_randomly(rng);
        let last = dispatcher.stop().unwrap();
        earlier.unwrap_or(last)
    })
}

fn assert_runs_conform(shard_count: usize, faults: &[Fault]) {
    // Each fault multiplies the runs that a validation may have to try.
    let (max_deliveries, mut timer_count) = (if faults.is_empty() { 20 } else { 12 }, 0);
    for seed in list_seeds(300) {
        let program = Program::generate(seed, 3);
        if program.count_all_deliveries() > max_deliveries {
            continue;
        }
        let (recording, mut rng) = (Recording::new(), Rng::with_seed(seed));
        let mut scripts = Vec::from_iter(program.scripts.iter().map(|it| convert_script(it)));
        let mut snapshot = Snapshot::new(create_nodes(&program, Topology::Ring));
        for fault in faults.iter().copied().map(Some).chain([None]) {
            snapshot =
                run_process(snapshot, shard_count, &mut scripts, fault, &recording, &mut rng);
        }
        let system =
            create_system(&program, Topology::Ring).faults(faults.len() as u32, faults.to_vec());
        let system = if shard_count > 1 { system.sharded() } else { system };
        let steps = recording.take();
        match Checker::new(system.on_in_doubt(resolve_in_doubt)).validate_recording(&steps) {
            Ok(report) => report.assert_no_findings(),
            Err(error) => panic!("seed {seed}: {error}\n{program:?}\n{steps:?}"),
        }
        timer_count += steps.iter().filter(|step| matches!(step.source, Source::Timer(_))).count();
    }
    assert!(timer_count > 50, "only {timer_count} timers fired");
}

#[test]
fn runs_on_one_thread_conform() {
    assert_runs_conform(1, &[]);
}

#[test]
fn sharded_runs_conform() {
    assert_runs_conform(2, &[]);
    assert_runs_conform(7, &[]);
}

#[test]
fn runs_with_stops_and_restores_conform() {
    assert_runs_conform(1, &[Fault::Crash, Fault::Crash]);
}

#[test]
fn sharded_runs_with_stops_and_restores_conform() {
    assert_runs_conform(2, &[Fault::Crash]);
}

#[test]
fn runs_restored_from_an_earlier_snapshot_conform() {
    assert_runs_conform(1, &[Fault::Rollback]);
}
