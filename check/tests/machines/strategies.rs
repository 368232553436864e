//! Walks for proptest, and how far they shrink.

use proptest::prelude::*;
use proptest::test_runner::{TestError, TestRunner};
use sprag_check::strategy::{Sent, valid_walks, walks_with_invalid_events};
use sprag_dispatcher::Simulator;

use crate::matrix::{TurnstileEvent, create_turnstile};
use crate::support::create_seeded_config;

fn create_event_strategy() -> impl Strategy<Value = TurnstileEvent> {
    prop_oneof![4 => any::<u8>().prop_map(TurnstileEvent::Coin), 4 => Just(TurnstileEvent::Push), 1 => Just(TurnstileEvent::Kick)]
}

fn create_valid_strategy() -> impl Strategy<Value = Vec<TurnstileEvent>> {
    valid_walks(Simulator::new(create_turnstile()), Simulator::deliver, create_event_strategy(), 60)
}

fn create_mixed_strategy() -> impl Strategy<Value = Vec<Sent<TurnstileEvent>>> {
    walks_with_invalid_events(
        Simulator::new(create_turnstile()),
        Simulator::deliver,
        create_event_strategy(),
        60,
    )
}

fn find_minimal_failure<S: Strategy>(
    seed: u64,
    walks: S,
    is_passing: impl Fn(S::Value) -> bool,
) -> S::Value {
    let config = ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(seed),
        ..create_seeded_config(256)
    };
    let test =
        |walk| is_passing(walk).then_some(()).ok_or(TestCaseError::fail("the property is false"));
    match TestRunner::new(config).run(&walks, test) {
        Err(TestError::Fail(_, walk)) => walk,
        other => panic!("{other:?}"),
    }
}

#[test]
fn valid_walks_stay_valid_and_shrink_to_a_minimal_one() {
    for seed in 0..10 {
        let walks = create_valid_strategy();
        let walk = find_minimal_failure(seed, walks, |walk| {
            let mut simulator = Simulator::new(create_turnstile());
            let is_valid = walk.iter().all(|event| simulator.deliver(event.clone()).is_ok());
            // An invalid walk passes, so that it could never be the result.
            !(is_valid
                && walk.contains(&TurnstileEvent::Kick)
                && simulator.handler().data().last_coin >= 50)
        });
        assert_eq!(walk, [TurnstileEvent::Coin(50), TurnstileEvent::Kick]);
    }
}

#[test]
fn mixed_walks_shrink_to_the_one_invalid_event_that_fails() {
    for seed in 0..10 {
        let walks = create_mixed_strategy();
        let walk = find_minimal_failure(seed, walks, |walk| {
            !walk
                .iter()
                .take_while(|sent| **sent != Sent::Valid(TurnstileEvent::Kick))
                .any(|sent| matches!(sent, Sent::Invalid(TurnstileEvent::Coin(_))))
        });
        assert_eq!(
            walk,
            [Sent::Valid(TurnstileEvent::Coin(0)), Sent::Invalid(TurnstileEvent::Coin(0))]
        );
    }
}

#[test]
fn a_walk_ends_at_the_event_that_panics() {
    let add_to_sum = |sum: &mut u8, increment| {
        *sum = sum.checked_add(increment).expect("the sum fits in `u8`");
        Ok::<(), ()>(())
    };
    let walk =
        find_minimal_failure(0, valid_walks(0, add_to_sum, Just(100), 20), |walk| walk.len() < 3);
    assert_eq!(walk, [100; 3]);
}

proptest! {
    #![proptest_config(create_seeded_config(100))]

    #[test]
    fn each_event_is_marked_valid_only_if_the_machine_accepts_it(
        valid in create_valid_strategy(),
        mixed in create_mixed_strategy(),
    ) {
        for walk in [valid.into_iter().map(Sent::Valid).collect(), mixed] {
            let mut simulator = Simulator::new(create_turnstile());
            for sent in walk {
                match sent {
                    Sent::Valid(event) => prop_assert!(simulator.deliver(event).is_ok()),
                    Sent::Invalid(event) => prop_assert!(simulator.deliver(event).is_err()),
                }
            }
        }
    }
}
