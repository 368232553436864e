//! What a step and an instance cost, and the traits that a machine has.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use sprag_fsm::{Event, Machine, State, table};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
enum Light {
    Off,
    On,
}

#[derive(Event)]
enum Input {
    Press,
    Dim(u32),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Lamp {
    switchings: u64,
    level: u64,
}

table! {
    static LAMP: Table<Lamp>;
    type State = Light;
    type Event = Input;
    initial Off;
    enter On : count;

    Off + Press                 => On;
    On  + Press                 => Off;
    On  + Dim(level) if is_safe => stay | Off : dim;
}

fn count(lamp: &mut Lamp, _: &mut ()) {
    lamp.switchings += 1;
}

fn is_safe(_: &Lamp, _: &(), level: &u32) -> bool {
    *level <= 100
}

fn dim(lamp: &mut Lamp, _: &mut (), level: u32) -> Option<Light> {
    lamp.level = level.into();
    (level == 0).then_some(Light::Off)
}

#[test]
fn a_step_allocates_nothing_even_if_it_is_refused() {
    let mut lamp = Machine::new(&LAMP, Lamp::default());
    let mut accepted = [false; 5];

    let allocations = allocation_counter::measure(|| {
        let events = [Input::Press, Input::Dim(50), Input::Dim(101), Input::Dim(0), Input::Dim(1)];
        accepted = events.map(|event| lamp.handle(event).is_ok());
    });

    assert_eq!(accepted, [true, true, false, true, false]);
    assert_eq!(allocations.count_total, 0);
}

#[test]
fn an_instance_is_its_data_and_at_most_16_bytes() {
    assert!(size_of::<Machine<Lamp>>() <= size_of::<Lamp>() + 16);
}

#[test]
fn a_machine_on_a_shared_table_can_be_cloned_sent_compared_and_hashed() {
    let table = Arc::new(LAMP.to_factory().build().unwrap());
    let mut lamp = Machine::new(table, Lamp::default());
    let mut twin = lamp.clone();

    let twin = std::thread::spawn(move || twin.handle(Input::Press).map(|_| twin).unwrap());
    let twin = twin.join().unwrap();

    assert_ne!(lamp, twin);
    lamp.handle(Input::Press).unwrap();
    let hasher = RandomState::new();
    assert!(lamp == twin && hasher.hash_one(&lamp) == hasher.hash_one(&twin));
}

#[test]
fn a_plain_table_lists_no_deferred_events_or_timeouts_and_does_not_allocate() {
    assert!(!LAMP.can_defer());

    let allocations = allocation_counter::measure(|| {
        assert!(LAMP.take_deferred(&mut Lamp::default()).is_empty());
        assert_eq!(LAMP.list_timeouts(Light::On).count(), 0);
    });

    assert_eq!(allocations.count_total, 0);
}
