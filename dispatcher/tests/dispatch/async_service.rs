//! Async services. The runtime's clock is virtual wherever a delay matters.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use sprag_dispatcher::{
    AsyncDispatcher, AsyncOptions, AsyncResult, CommandError, Failure, Responder, Retry, Snapshot,
    SpawnError,
};
use tokio::sync::{Barrier, OnceCell, Semaphore, mpsc, oneshot};
use tokio::time::Instant;

use crate::support::Action::{self, All, CancelCommand, Command, Note};
use crate::support::{HOUR, ScriptedHandler, TIMEOUT, create_builder, list_unfinished};

type Dispatcher = AsyncDispatcher<ScriptedHandler>;

async fn drain_async(dispatcher: Dispatcher) -> Snapshot<ScriptedHandler> {
    dispatcher.sender().close();
    dispatcher.sender().stopped().await;
    dispatcher.join().unwrap()
}

async fn echo_command(command: u32, _: Responder<Action>) -> AsyncResult<Action> {
    Ok(Some(Note(command)))
}

/// Spawns a dispatcher whose commands never complete. For each command that starts, the returned
/// channel yields a receiver that fails when the command's future is dropped.
fn spawn_stalled(
    options: AsyncOptions<ScriptedHandler>,
) -> (Dispatcher, mpsc::UnboundedReceiver<oneshot::Receiver<()>>) {
    let (start_sender, starts) = mpsc::unbounded_channel();
    let perform = move |_, _| {
        let (drop_sender, drop_receiver) = oneshot::channel();
        start_sender.send(drop_receiver).unwrap();
        async move {
            let _drop_sender = drop_sender;
            pending().await
        }
    };
    (create_builder().async_service("bank", |_| true, options, perform).spawn().unwrap(), starts)
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn exactly_the_concurrency_limit_of_commands_run_at_once() {
    let shared = Arc::new((Barrier::new(5), Semaphore::new(5)));
    let perform = move |command, _| {
        let shared = Arc::clone(&shared);
        async move {
            let (barrier, semaphore) = &*shared;
            let _permit = semaphore.try_acquire().expect("at most 5 run at once");
            barrier.wait().await;
            Ok(Some(Note(command)))
        }
    };
    let dispatcher = create_builder().async_service("bank", |_| true, 5, perform).spawn().unwrap();
    dispatcher.sender().send_batch((0..500).map(Command)).unwrap();
    let mut notes = drain_async(dispatcher).await.handler.notes;
    notes.sort_unstable();
    assert_eq!(notes, Vec::from_iter(0..500));
}

#[tokio::test]
async fn a_stop_aborts_tasks_and_an_idempotent_service_repeats_their_commands() {
    let (dispatcher, mut starts) = spawn_stalled(AsyncOptions::new(1));
    dispatcher.sender().send(All(vec![Command(1), Command(2)])).unwrap();
    let dropped = starts.recv().await.unwrap();
    let snapshot = dispatcher.stop().unwrap();
    assert_eq!(list_unfinished(&snapshot), [("bank", 1, true), ("bank", 2, false)]);
    dropped.await.unwrap_err();

    let options = AsyncOptions::new(1).idempotent();
    let builder =
        AsyncDispatcher::restore(snapshot).async_service("bank", |_| true, options, echo_command);
    assert_eq!(drain_async(builder.spawn().unwrap()).await.handler.notes, [1, 2]);
}

#[test]
fn dropping_the_runtime_leaves_commands_unfinished() {
    for has_started in [true, false] {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let options = AsyncOptions::new(4).runtime(runtime.handle().clone());
        let (dispatcher, mut starts) = spawn_stalled(options);
        let runtime = has_started.then_some(runtime);
        dispatcher.sender().send(Command(1)).unwrap();
        if has_started {
            starts.blocking_recv().unwrap();
        }
        drop(runtime);
        let failed = dispatcher.drain(TIMEOUT).unwrap_err();
        assert_eq!(failed.cause, Failure::TaskCancelled { service: "bank".into() });
        assert_eq!(list_unfinished(&failed.remains), [("bank", 1, has_started)]);
    }
}

#[tokio::test]
async fn cancelling_aborts_a_running_command_and_skips_a_queued_one() {
    let (dispatcher, mut starts) = spawn_stalled(AsyncOptions::new(1));
    dispatcher.sender().send(All(vec![Command(1), Command(2)])).unwrap();
    let dropped = starts.recv().await.unwrap();
    dispatcher.sender().send(All(vec![CancelCommand(2), CancelCommand(1)])).unwrap();
    dropped.await.unwrap_err();
    assert!(drain_async(dispatcher).await.inboxes.is_empty());
    assert!(starts.is_empty());
}

#[tokio::test(start_paused = true)]
async fn retries_keep_their_id_back_off_and_supersede_earlier_tries() {
    let (try_sender, mut tries) = mpsc::unbounded_channel();
    let perform = move |_, responder: Responder<Action>| {
        try_sender.send((Instant::now(), responder)).unwrap();
        async { Err("unavailable".into()) }
    };
    let retry = Retry { max_tries: 5, initial_delay: HOUR, max_delay: 3 * HOUR };
    let options = AsyncOptions::new(1).retry(retry).on_failure(|command, error| {
        assert_eq!(error.to_string(), "unavailable");
        Some(Note(command))
    });
    let dispatcher =
        create_builder().async_service("bank", |_| true, options, perform).spawn().unwrap();
    let sender = dispatcher.sender();
    sender.send(Command(7)).unwrap();
    assert!(sender.idle().await);

    let tries = Vec::from_iter(std::iter::from_fn(|| tries.try_recv().ok()));
    assert_eq!(tries.len(), 5);
    for ([(start, first), (end, second)], hours) in tries.array_windows().zip([1, 2, 3, 3]) {
        assert!((hours * HOUR / 2..=hours * HOUR).contains(&(*end - *start)));
        assert_eq!(first.get_id(), second.get_id());
    }
    tries.into_iter().for_each(|(_, responder)| drop(responder.answer(Note(0))));
    assert_eq!(sender.stats().dropped_responses, 5);
    assert_eq!(drain_async(dispatcher).await.handler.notes, [7]);
}

#[tokio::test(start_paused = true)]
async fn a_try_that_times_out_is_aborted_and_reported() {
    let options = AsyncOptions::new(1).timeout(HOUR).on_failure(|command, error| {
        matches!(error, CommandError::TimedOut(HOUR)).then_some(Note(command))
    });
    let (dispatcher, mut starts) = spawn_stalled(options);
    dispatcher.sender().send(Command(7)).unwrap();
    starts.recv().await.unwrap().await.unwrap_err();
    assert_eq!(drain_async(dispatcher).await.handler.notes, [7]);
}

#[tokio::test(start_paused = true)]
async fn without_on_failure_a_failed_command_is_finished() {
    let (dispatcher, _starts) = spawn_stalled(AsyncOptions::new(1).timeout(Duration::from_secs(1)));
    dispatcher.sender().send(Command(7)).unwrap();
    let snapshot = drain_async(dispatcher).await;
    assert_eq!((snapshot.inboxes.len(), snapshot.handler.notes.len()), (0, 0));
}

#[tokio::test]
async fn a_panic_fails_the_dispatcher_with_its_message_and_keeps_the_command() {
    let perform = |_, _| async { panic!("no route") };
    let dispatcher = create_builder().async_service("bank", |_| true, 1, perform).spawn().unwrap();
    dispatcher.sender().send(Command(1)).unwrap();
    dispatcher.sender().stopped().await;
    let failed = dispatcher.join().unwrap_err();
    assert_eq!(failed.cause.to_string(), "the service `bank` panicked: no route");
    assert_eq!(list_unfinished(&failed.remains), [("bank", 1, true)]);
}

#[tokio::test]
async fn a_task_can_ask_and_send_while_its_service_has_a_backlog() {
    let client = Arc::new(OnceCell::<sprag_dispatcher::Client<ScriptedHandler>>::new());
    let task_client = Arc::clone(&client);
    let perform = move |command, responder: Responder<Action>| {
        let client = task_client.get().unwrap().clone();
        async move {
            client.ask(Note(command), |_| ()).await.unwrap();
            responder.send_async(Note(command)).await.unwrap();
            Ok(None)
        }
    };
    let builder = create_builder().capacity(4).async_service("bank", |_| true, 2, perform);
    let dispatcher = builder.spawn().unwrap();
    client.set(dispatcher.client()).unwrap();
    dispatcher.sender().send(All((0..100).map(Command).collect())).unwrap();
    assert!(dispatcher.sender().idle().await);
    assert_eq!(dispatcher.stop().unwrap().handler.notes.len(), 200);
}

#[test]
fn spawning_outside_a_runtime_is_an_error() {
    let result = create_builder().async_service("bank", |_| true, 1, echo_command).spawn();
    assert!(matches!(result, Err(SpawnError::NoRuntime(name)) if name == "bank"));
}

#[tokio::test]
async fn a_send_that_a_stop_refuses_is_not_a_failure_of_the_command() {
    let perform = |_, responder: Responder<Action>| async move {
        // It does not yield, so it is not aborted between the halt and the send.
        responder.send(Action::Panic)?;
        crate::support::wait_until(|| responder.is_stopped());
        responder.send(Note(1))?;
        Ok(None)
    };
    let options = AsyncOptions::new(1).on_failure(|_, _| Some(Note(2)));
    let dispatcher =
        create_builder().async_service("bank", |_| true, options, perform).spawn().unwrap();
    dispatcher.sender().send(Command(1)).unwrap();
    dispatcher.sender().stopped().await;
    let snapshot = dispatcher.join().unwrap_err().remains;
    assert_eq!((snapshot.queue.len(), list_unfinished(&snapshot)), (0, vec![("bank", 1, true)]));
}
