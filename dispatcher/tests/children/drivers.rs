//! Trees on threads and shards.

use std::time::Duration;

use sprag_dispatcher::{AsyncDispatcher, NodeKey, Outcome, Router};
use tokio::sync::mpsc::unbounded_channel;

use crate::support::{Fixture, ROOT};
use crate::tables::Op::*;
use crate::tables::*;

const TIMEOUT: Duration = Duration::from_secs(30);

#[test]
fn trees_continue_on_shards_and_merge_again() {
    let roots = Vec::from_iter((0..20).map(NodeKey::<u32, Worker>::new_root));
    let mut fixture = Fixture::new(create_forest());
    for root in &roots {
        let spawn = || Spawn(vec![Spawn(vec![])]);
        fixture.perform_ops(root, [Limit(1), spawn(), spawn(), spawn(), Send(1, vec![Note(1)])]);
    }
    let mut snapshot = fixture.simulator.into_snapshot();
    // Their deadlines are on the virtual clock.
    snapshot.timers.clear();
    let dispatcher = AsyncDispatcher::restore(snapshot)
        .service(
            "worker",
            |_| true,
            |(address, entry), responder| {
                if entry == Entry::Note(1) {
                    let issuer = NodeKey::<_, Worker>::from_command(address, &entry);
                    responder.answer(issuer.wrap_event(Input::Do(vec![Fail])));
                }
            },
        )
        .spawn_sharded(3)
        .unwrap();
    for root in &roots {
        dispatcher.sender().send(root.wrap_event(Input::Do(vec![Abort(0)]))).unwrap();
    }
    let Router((_, workers, _)) = dispatcher.drain(TIMEOUT).unwrap().handler;
    for root in &roots {
        let counts = workers.count_children(root);
        assert_eq!((counts.cancelled, counts.failed, counts.running), (1, 1, 1));
    }
    assert_eq!(workers.len(), 3 * roots.len());
}

#[tokio::test(flavor = "multi_thread")]
async fn abort_reaches_the_async_command_of_a_grandchild() {
    let (sender, mut receiver) = unbounded_channel();
    let dispatcher = AsyncDispatcher::builder(create_forest())
        .async_service(
            "worker",
            |_| true,
            8,
            move |(_, entry), _| {
                // The receiver sees the end of this channel when the task is dropped.
                let (guard, dropped) = unbounded_channel::<()>();
                sender.send((entry, dropped)).unwrap();
                async move {
                    if entry == Entry::Note(1) {
                        guard.closed().await;
                    }
                    Ok(None)
                }
            },
        )
        .spawn()
        .unwrap();
    let send_ops = |ops| dispatcher.sender().send(ROOT.wrap_event(Input::Do(ops))).unwrap();
    let scenario = async {
        send_ops(vec![Spawn(vec![Spawn(vec![Note(1)])])]);
        let (entry, mut dropped) = receiver.recv().await.unwrap();
        assert_eq!(entry, Entry::Note(1));
        send_ops(vec![Abort(0)]);
        assert_eq!(dropped.recv().await, None);
        assert_eq!(receiver.recv().await.unwrap().0, Entry::Finished(0, Outcome::Cancelled));
    };
    tokio::time::timeout(TIMEOUT, scenario).await.unwrap();
}

#[test]
fn response_for_a_finished_child_does_not_reach_a_later_one_at_its_address() {
    let (sender, responders) = crossbeam_channel::unbounded();
    let dispatcher = AsyncDispatcher::builder(create_forest())
        .service("worker", |_| true, move |_, responder| sender.send(responder).unwrap())
        .spawn()
        .unwrap();
    let client = dispatcher.client();
    let send_ops = |ops| client.send(ROOT.wrap_event(Input::Do(ops))).unwrap();
    let receive_responder = || responders.recv_timeout(TIMEOUT).unwrap();
    send_ops(vec![Spawn(vec![Note(1), Succeed])]);
    let (stale_responder, _) = (receive_responder(), receive_responder());
    send_ops(vec![Succeed]);
    send_ops(vec![Spawn(vec![Note(2)])]);
    receive_responder();

    let child = ROOT.get_child::<Worker>(0);
    stale_responder.answer(child.wrap_event(Input::Do(vec![Fail])));
    let state = client.query(move |Router((_, workers, _))| workers.get_state(&child));
    assert_eq!(state.wait().unwrap(), Some(Stage::Running));
}
