//! Random tables and event streams, against a naive interpreter of the documented semantics.

mod reference;
mod spec;
mod subject;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sprag_fsm::{Machine, Mistake, Source};

use reference::Reference;
use spec::{Data, Input, Spec, input, spec};

fn config() -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(1);
    ProptestConfig { cases: 400, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

fn assert_agree(spec: &Spec, table: &sprag_fsm::Table<Data>, events: Vec<Input>) {
    let mut reference = Reference::start(spec);
    let mut log = Vec::new();
    let mut machine = Machine::start(table, Data::default(), &mut log);
    for event in events {
        let errors = subject::errors(machine.step(event, &mut log));
        assert_eq!(errors, reference.step(event));
        assert_eq!(log, reference.log);
        assert_eq!(machine.state(), reference.state);
        assert!(machine.data().waiting.iter().eq(&reference.waiting));
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_table_from_the_factory_agrees_with_the_reference(spec in spec(), events in vec(input(), 0..60)) {
        assert_agree(&spec, &subject::factory(&spec).build().unwrap(), events);
    }

    #[test]
    fn a_table_from_the_macro_agrees_with_the_reference(events in vec(input(), 0..60)) {
        assert_agree(&subject::written_spec(), &subject::WRITTEN, events);
    }

    #[test]
    fn repeating_a_rule_that_has_no_guard_is_always_a_mistake(mut spec in spec()) {
        // A group may be empty, and then its rules make no rows.
        let mut making_rows = spec.rules.iter().filter(|rule| !matches!(rule.source, Source::Group(_)));
        let repeated = making_rows.find(|rule| rule.guard.is_none()).cloned();
        prop_assume!(repeated.is_some());
        spec.rules.extend(repeated);
        let mistakes = subject::factory(&spec).build().unwrap_err().mistakes;
        prop_assert!(mistakes.iter().all(|mistake| matches!(mistake, Mistake::Duplicate(..))));
    }

    #[test]
    fn no_run_visits_a_state_that_is_called_unreachable(spec in spec(), events in vec(input(), 0..60)) {
        let unreachable = subject::factory(&spec).build().unwrap().unreachable_states();
        let mut reference = Reference::start(&spec);
        for event in events {
            reference.step(event);
            prop_assert!(!unreachable.contains(&reference.state));
        }
    }
}
