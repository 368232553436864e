//! A system that a test steps manually.

use sprag_check::{Fault, SimulationError};

use crate::handler::{TestSystem, create_checker, create_system, echo_command, get_log, log_event};

fn create_senders() -> TestSystem {
    create_system(log_event).must_send("one", ["a", "c"]).must_send("other", ["b", "d"])
}

#[test]
fn a_simulation_delivers_in_the_order_sent() {
    for system in [create_senders(), create_senders().sharded()] {
        for (senders, expected) in [
            (["one", "other", "one", "other"], "abcd"),
            (["other", "one", "one", "other"], "bacd"),
            (["other", "other", "one", "one"], "bdac"),
        ] {
            let mut simulation = system.simulate();
            senders.into_iter().for_each(|sender| simulation.act(sender).unwrap());
            let queue = simulation.situation().simulator().queue();
            assert_eq!(String::from_iter(queue.iter().copied()), expected);
            assert_eq!(simulation.run(100).unwrap(), 4);
            assert_eq!(get_log(simulation.situation()), expected);
        }
    }
}

#[test]
fn a_simulation_orders_a_response_among_client_events() {
    let system = create_system(log_event).must_send("client", ["?", "a", "b"]);
    let system = system.unordered_service("echo", |_| true, echo_command);
    let mut simulation = system.simulate();
    simulation.act("client").unwrap();
    simulation.run(1).unwrap();
    ["client", "echo", "client"].into_iter().for_each(|name| simulation.act(name).unwrap());
    simulation.run(100).unwrap();
    assert_eq!(get_log(simulation.situation()), "?apb");
}

#[test]
fn an_injected_fault_applies_to_the_first_event_sent() {
    for (fault, expected) in [
        (Fault::Drop, "ac"),
        (Fault::Duplicate, "bacb"),
        (Fault::Delay, "acb"),
        (Fault::Crash, "bac"),
    ] {
        let system =
            create_system(log_event).must_send("one", ["a", "c"]).must_send("other", ["b"]);
        let system = system.faults(1, [fault]);
        let mut simulation = system.simulate();
        ["other", "one", "one"].into_iter().for_each(|name| simulation.act(name).unwrap());
        simulation.inject(fault).unwrap();
        simulation.run(100).unwrap();
        assert_eq!(get_log(simulation.situation()), expected, "{fault:?}");
    }
}

#[test]
fn a_simulation_takes_the_actions_of_a_trace_with_two_senders() {
    // The search lists the events of `one` first, although this trace sends `b` first.
    let system = create_system(log_event)
        .must(
            "one",
            |world, _| world.count == 1,
            |world, turn| {
                world.count = 2;
                turn.send("a");
            },
        )
        .must(
            "other",
            |world, _| world.count == 0,
            |world, turn| {
                world.count = 1;
                turn.send("b");
            },
        );
    let checker = create_checker(system).sometimes("a is first", |state| get_log(state) == "ab");
    let mut simulation = checker.model().simulate();
    for action in checker.check().examples[0].trace.actions() {
        simulation.take(action).unwrap();
    }
    assert_eq!(get_log(simulation.situation()), "ab");
}

#[test]
fn an_impossible_fault_lists_the_enabled_actions() {
    let system = create_system(log_event).must_send("client", ["a"]).faults(1, [Fault::Drop]);
    let result = system.simulate().inject(Fault::Drop);
    let Err(SimulationError::NotPossible { offered, .. }) = result else {
        panic!("expected `NotPossible`, got {result:?}");
    };
    assert_eq!(offered, [r#"client sends "a""#]);
}
