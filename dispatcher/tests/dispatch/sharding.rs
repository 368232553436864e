//! A keyed collection on several threads.

use std::time::Duration;

use sprag_dispatcher::{AsyncDispatcher, Keyed, KeyedOutbox, Recording, Simulator};
use sprag_fsm::{Event, State, table};

use crate::shop::OrderEvent::Place;
use crate::shop::{OrderState, orders, serve, shop, to};
use crate::support::TIMEOUT;

const PLAYERS: u32 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
enum Play {
    On,
}

#[derive(Clone, Debug, PartialEq, Event)]
enum Move {
    /// Makes the player throw a numbered ball to every player.
    Serve,
    Catch {
        from: u32,
        ball: u32,
    },
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Player {
    served: u32,
    caught: Vec<(u32, u32)>,
}

type Out<'a> = KeyedOutbox<'a, u32, Move, ()>;

table! {
    static GAME: Table<Player>;
    type State = Play;
    type Event = Move;
    type Context<'a> = Out<'a>;

    initial On;

    On + Serve                => stay : throw;
    On + Catch { from, ball } => stay : catch;
}

fn throw(player: &mut Player, out: &mut Out) {
    for other in 0..PLAYERS {
        out.send_to(other, Move::Catch { from: *out.key(), ball: player.served });
    }
    player.served += 1;
}

fn catch(player: &mut Player, _: &mut Out, from: u32, ball: u32) {
    player.caught.push((from, ball));
}

fn serves(rounds: u32) -> impl Iterator<Item = (u32, Move)> {
    (0..rounds * PLAYERS).map(|serial| (serial % PLAYERS, Move::Serve))
}

fn assert_every_ball_was_caught_in_order(players: &Keyed<u32, Player>, rounds: u32) {
    let expected = (0..PLAYERS).flat_map(|from| (0..rounds).map(move |ball| (from, ball)));
    assert_eq!(players.len(), PLAYERS as usize);
    for (_, _, player) in players.iter() {
        let mut caught = player.caught.clone();
        caught.sort_by_key(|&(from, _)| from);
        assert_eq!(caught, Vec::from_iter(expected.clone()));
    }
}

#[test]
fn full_shards_that_send_to_each_other_do_not_deadlock_and_keep_order_per_key() {
    let builder = AsyncDispatcher::builder(Keyed::new(&GAME)).capacity(1);
    let dispatcher = builder.spawn_sharded(2).unwrap();
    serves(20).try_for_each(|serve| dispatcher.sender().send(serve)).unwrap();
    assert!(dispatcher.sender().wait_idle(TIMEOUT));
    let stats = dispatcher.sender().stats();
    assert_eq!((stats.queued(), stats.backlog), (0, 0));
    assert_eq!(stats.kind("Catch").unwrap().delivered, u64::from(20 * PLAYERS * PLAYERS));
    for shard in dispatcher.clients() {
        assert!(shard.query(|players| (1..16).contains(&players.len())).wait().unwrap());
    }
    assert_every_ball_was_caught_in_order(&dispatcher.drain(TIMEOUT).unwrap().handler, 20);
}

#[test]
fn stopping_and_restoring_on_other_numbers_of_shards_loses_and_reorders_nothing() {
    let mut snapshot = sprag_dispatcher::Snapshot::new(Keyed::new(&GAME));
    for shards in (1..=4).cycle().take(20) {
        let dispatcher = AsyncDispatcher::restore(snapshot).spawn_sharded(shards).unwrap();
        dispatcher.sender().send_batch(serves(10)).unwrap();
        dispatcher.client(&0).query(|_| ()).wait().unwrap();
        snapshot = dispatcher.stop().unwrap();
    }
    let mut simulator = Simulator::restore(snapshot);
    simulator.drain().unwrap();
    assert_every_ball_was_caught_in_order(simulator.handler(), 200);
}

#[test]
fn a_sharded_run_replays_in_the_simulator() {
    let recording = Recording::new();
    let builder = AsyncDispatcher::builder(Keyed::new(&GAME)).capacity(2).record(&recording);
    let dispatcher = builder.spawn_sharded(3).unwrap();
    dispatcher.sender().send_batch(serves(5)).unwrap();
    let players = dispatcher.drain(TIMEOUT).unwrap().handler;

    let mut simulator = Simulator::new(Keyed::new(&GAME));
    recording.take().into_iter().try_for_each(|step| simulator.replay(step)).unwrap();
    assert_eq!(*simulator.handler(), players);
}

#[test]
fn machines_and_their_timers_move_to_their_shards() {
    let mut simulator = Simulator::new(shop());
    (0..50).try_for_each(|order| simulator.deliver(to(order, Place(order)))).unwrap();
    let mut snapshot = simulator.into_snapshot();
    snapshot.timers.iter_mut().for_each(|timer| timer.due = Duration::MAX);
    // The first ten are never charged, and stay where they are.
    snapshot.commands.drain(..10);

    let builder = AsyncDispatcher::restore(snapshot).service("all", |_| true, serve);
    let dispatcher = builder.spawn_sharded(3).unwrap();
    for order in 0..10 {
        let state = dispatcher.client(&order).query(move |shop| orders(shop).state(&order));
        assert_eq!(state.wait().unwrap(), Some(OrderState::Paying));
    }
    let snapshot = dispatcher.drain(TIMEOUT).unwrap();
    assert_eq!((orders(&snapshot.handler).len(), snapshot.timers.len()), (10, 10));
}
