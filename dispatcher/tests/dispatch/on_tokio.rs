//! The futures, on tokio.

use std::collections::VecDeque;
use std::time::Duration;

use sprag_dispatcher::{Failure, Responder};
use tokio::time::timeout;

use crate::support::Action::{All, Command, Note};
use crate::support::{TIMEOUT, block_handler, create_builder, send};

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn tasks_share_a_small_dispatcher_and_keep_their_order() {
    let dispatcher = create_builder().capacity(2).spawn().unwrap();
    let tasks = (0..20).map(|task| {
        let client = dispatcher.client();
        tokio::spawn(async move {
            let first = task * 100;
            for note in first..first + 50 {
                client.send_async(Note(note)).await.unwrap();
            }
            client
                .send_batch_async(&mut (first + 50..first + 98).map(Note).collect())
                .await
                .unwrap();
            client.coalescer().send_async((), Note(first + 98)).await.unwrap();
            client.ask(Note(first + 99), |handler| handler.notes.last().copied()).await.unwrap()
        })
    });
    for (task, answer) in (0..).zip(Vec::from_iter(tasks)) {
        assert_eq!(answer.await.unwrap(), Some(task * 100 + 99));
    }
    let mut notes = dispatcher.drain(TIMEOUT).unwrap().handler.notes;
    notes.sort_by_key(|note| note / 100);
    assert_eq!(notes, Vec::from_iter(0..2000));
}

#[tokio::test]
async fn t15_a_dropped_request_is_wholly_delivered_or_not_at_all() {
    let dispatcher = create_builder().capacity(1).spawn().unwrap();
    let client = dispatcher.client();
    let held = block_handler(&client);
    let step = |first| All(vec![Note(first), send(Note(first + 1))]);
    timeout(Duration::ZERO, client.ask(step(10), |_| ())).await.unwrap_err();
    // The first was accepted and fills the dispatcher, so this one never is.
    timeout(Duration::ZERO, client.ask(step(20), |_| ())).await.unwrap_err();
    drop(held);
    assert!(client.idle().await);
    assert_eq!(client.query(|handler| handler.notes.clone()).await.unwrap(), [10, 11]);
}

#[tokio::test]
async fn cancelled_sends_keep_their_events() {
    let dispatcher = create_builder().capacity(2).spawn().unwrap();
    let sender = dispatcher.sender();
    let held = block_handler(&sender);
    let mut batch = VecDeque::from([Note(1), Note(2), Note(3)]);
    timeout(Duration::ZERO, sender.send_batch_async(&mut batch)).await.unwrap_err();
    let mut sending = sender.send_async(Note(4));
    timeout(Duration::ZERO, &mut sending).await.unwrap_err();
    batch.extend(sending.cancel());

    drop(held);
    sender.send_batch_async(&mut batch).await.unwrap();
    assert_eq!(dispatcher.drain(TIMEOUT).unwrap().handler.notes, [1, 2, 3, 4]);
}

#[tokio::test]
async fn a_drain_waits_for_a_service_that_answers_from_a_task() {
    let runtime = tokio::runtime::Handle::current();
    let dispatcher = create_builder().service(
        "remote",
        |_| true,
        move |command, reply| {
            runtime.spawn(async move { reply.answer(Note(command)) });
        },
    );
    let dispatcher = dispatcher.spawn().unwrap();
    let sender = dispatcher.sender();
    sender.send_async(Command(7)).await.unwrap();
    sender.close();
    sender.stopped().await;
    assert_eq!(dispatcher.join().unwrap().handler.notes, [7]);
}

#[tokio::test]
async fn a_task_that_panics_with_a_responder_fails_the_dispatcher() {
    let runtime = tokio::runtime::Handle::current();
    let remote = move |_, reply: Responder<_>| {
        runtime.spawn(async move {
            tokio::task::yield_now().await;
            reply.answer(Note("no number".parse().unwrap()))
        });
    };
    let builder = create_builder().service("idle", |_| false, |_, _| {});
    let dispatcher = builder.service("remote", |_| true, remote).spawn().unwrap();
    let sender = dispatcher.sender();
    sender.send_async(Command(7)).await.unwrap();
    sender.close();
    sender.stopped().await;
    let cause = dispatcher.join().unwrap_err().cause;
    assert!(matches!(cause, Failure::ServicePanicked { service, .. } if service == "remote"));
}
