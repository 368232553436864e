//! Seeded random models, whose states are on the heap: counters, and rules that test and set them.

use fastrand::Rng;
use sprag_check::Halt;
use stateright::Property;

/// If counter `tested` has `value`, counter `changed` becomes `result`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rule {
    tested: usize,
    value: u8,
    changed: usize,
    result: u8,
}

#[derive(Clone)]
pub struct RandomModel {
    counters: usize,
    rules: Vec<Rule>,
}

impl RandomModel {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let (counters, values) = (rng.usize(3..=8), rng.u8(3..=5));
        let rules = counters * usize::from(values) * rng.usize(2..=3);
        let rule = |_| Rule {
            tested: rng.usize(..counters),
            value: rng.u8(..values),
            changed: rng.usize(..counters),
            result: rng.u8(..values),
        };
        Self { counters, rules: (0..rules).map(rule).collect() }
    }

    fn list(&self, state: &[u8], actions: &mut Vec<Rule>) {
        actions.extend(self.rules.iter().filter(|rule| state[rule.tested] == rule.value));
    }
}

impl sprag_check::Model for RandomModel {
    type State = Vec<u8>;
    type Action = Rule;

    fn initial_states(&self) -> Vec<Vec<u8>> {
        vec![vec![0; self.counters]]
    }

    fn actions(&self, state: &Vec<u8>, actions: &mut Vec<Rule>) {
        self.list(state, actions);
    }

    fn step(&self, state: &mut Vec<u8>, rule: &Rule) -> Result<(), Halt> {
        state[rule.changed] = rule.result;
        Ok(())
    }

    fn is_end(&self, _: &Vec<u8>) -> bool {
        true
    }
}

impl stateright::Model for RandomModel {
    type State = Vec<u8>;
    type Action = Rule;

    fn init_states(&self) -> Vec<Vec<u8>> {
        vec![vec![0; self.counters]]
    }

    fn actions(&self, state: &Vec<u8>, actions: &mut Vec<Rule>) {
        self.list(state, actions);
    }

    fn next_state(&self, state: &Vec<u8>, rule: Rule) -> Option<Vec<u8>> {
        let mut next = state.clone();
        next[rule.changed] = rule.result;
        Some(next)
    }

    /// Stateright searches only while a property is undecided.
    fn properties(&self) -> Vec<Property<Self>> {
        vec![Property::always("true", |_, _| true)]
    }
}
