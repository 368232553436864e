//! Every accepted event is handled or returned exactly once, in its sender's order.

use std::thread;
use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sprag_dispatcher::{AskError, Client, SendError};

use crate::support::Action::{self, Fail, Note, Panic, Stop};
use crate::support::{ScriptedHandler, TIMEOUT, block_on, create_builder, list_queued_notes};

pub fn create_seeded_config(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(4);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

#[derive(Clone, Debug)]
enum Move {
    Send,
    Try,
    Timeout,
    Await,
    Batch(u32),
    Ask,
    Coalesce,
    End(Action),
}

#[derive(Clone, Debug)]
enum Ending {
    Drain(Duration),
    Stop,
}

fn moves() -> impl Strategy<Value = Vec<Move>> {
    use Move::{Ask, Await, Batch, Coalesce, End, Send, Timeout, Try};
    let one = prop_oneof![
        90 => (0..6_usize).prop_map(|way| [Send, Try, Timeout, Await, Ask, Coalesce][way].clone()),
        15 => (0..9_u32).prop_map(Batch),
        1 => (0..3_usize).prop_map(|way| End([Panic, Fail(0), Stop][way].clone())),
    ];
    prop::collection::vec(one, 0..40)
}

/// Makes the moves, and returns the notes that were accepted. They count up from `first`.
fn play(client: &Client<ScriptedHandler>, first: u32, moves: Vec<Move>) -> Vec<u32> {
    let (mut accepted, coalescer) = (Vec::new(), client.coalescer());
    for (note, next) in (first..).step_by(10).zip(moves) {
        let one = |sent: Result<(), SendError<Action>>| u32::from(sent.is_ok());
        let count = match next {
            Move::Send => one(client.send(Note(note))),
            Move::Try => one(client.try_send(Note(note))),
            Move::Timeout => one(client.send_timeout(Note(note), Duration::from_micros(20))),
            Move::Await => one(block_on(client.send_async(Note(note)))),
            Move::Coalesce => one(coalescer.send(note, Note(note))),
            Move::Batch(size) => {
                let sent = client.send_batch((note..note + size).map(Note));
                size - sent.err().map_or(0, |error| error.into_event().len() as u32)
            }
            Move::Ask => {
                let asked = client.ask(Note(note), |_| ()).wait_timeout(Duration::from_micros(20));
                u32::from(!matches!(asked, Err(AskError::Refused(_))))
            }
            Move::End(action) => {
                client.send(action).ok();
                0
            }
        };
        accepted.extend(note..note + count);
    }
    accepted
}

proptest! {
    #![proptest_config(create_seeded_config(300))]

    #[test]
    fn every_accepted_event_is_handled_or_returned_once_and_in_order(
        capacity in 1..20_usize,
        others in prop::collection::vec(moves(), 0..4),
        own in moves(),
        ending in prop_oneof![
            Just(Ending::Stop), Just(Ending::Drain(Duration::ZERO)), Just(Ending::Drain(TIMEOUT)),
        ],
    ) {
        let dispatcher = create_builder().capacity(capacity).spawn().unwrap();
        let others = (1..).zip(others).map(|(sender, moves)| {
            let client = dispatcher.client();
            thread::spawn(move || play(&client, sender * 1000, moves))
        });
        let others = Vec::from_iter(others);
        let mut accepted = play(&dispatcher.client(), 0, own);
        let snapshot = match ending {
            Ending::Drain(timeout) => dispatcher.drain(timeout),
            Ending::Stop => dispatcher.stop(),
        };
        let snapshot = snapshot.unwrap_or_else(|failed| *failed.remains);
        accepted.extend(others.into_iter().flat_map(|sender| sender.join().unwrap()));

        let mut seen = [snapshot.handler.notes.clone(), list_queued_notes(&snapshot)].concat();
        seen.sort_by_key(|note| note / 1000);
        prop_assert_eq!(seen, accepted);
    }
}
