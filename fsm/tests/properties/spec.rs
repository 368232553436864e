//! A table as plain data, and strategies that make random ones.

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use sprag_fsm::{Deferred, Event, EventKind, Scope, Source, State};

pub const GROUPS: [&str; 3] = ["G0", "G1", "G2"];
pub const DEFER_LIMIT: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
pub enum Place {
    A,
    B,
    C,
    D,
    E,
}

/// The payload decides which guards hold, whether the hook fails, and what it chooses.
#[derive(Clone, Copy, Debug, PartialEq, Event)]
pub enum Input {
    X(u8),
    Y(u8),
    Z(u8),
}

#[derive(Default)]
pub struct Data {
    pub waiting: Deferred<Input>,
}

#[derive(Clone, Debug)]
pub struct Spec {
    /// Each state or group that is in a group, with that group.
    pub parents: Vec<(Scope<Place>, &'static str)>,
    /// The states and groups that have entry and exit hooks.
    pub hooked: Vec<Scope<Place>>,
    pub rules: Vec<RuleSpec>,
}

#[derive(Clone, Debug)]
pub struct RuleSpec {
    pub source: Source<Place>,
    /// `None` is any event.
    pub event: Option<InputKind>,
    /// Holds if it divides the payload.
    pub guard: Option<u8>,
    pub effect: Effect,
}

#[derive(Clone, Debug)]
pub enum Effect {
    Ignore,
    Defer,
    /// No hook. `None` is `stay`.
    Go(Option<Place>),
    /// A hook that may fail.
    Run(Option<Place>),
    /// A hook that may fail, and chooses any state at all.
    Choose {
        targets: Vec<Place>,
        stays: bool,
    },
}

impl Input {
    pub fn payload(self) -> u8 {
        let (Self::X(payload) | Self::Y(payload) | Self::Z(payload)) = self;
        payload
    }
}

pub fn fails(payload: u8) -> bool {
    payload > 230
}

pub fn choice(payload: u8) -> Place {
    Place::ALL[usize::from(payload) % Place::ALL.len()]
}

pub fn input() -> impl Strategy<Value = Input> {
    any::<u8>().prop_flat_map(|n| select(vec![Input::X(n), Input::Y(n), Input::Z(n)]))
}

fn scopes() -> Vec<Scope<Place>> {
    Place::ALL.iter().copied().map(Scope::State).chain(GROUPS.map(Scope::Group)).collect()
}

fn rule() -> impl Strategy<Value = RuleSpec> {
    let sources = Vec::from_iter(scopes().into_iter().map(Source::from).chain([Source::Any]));
    let target = || option::weighted(0.8, select(Place::ALL));
    let effect = prop_oneof![
        1 => Just(Effect::Ignore),
        2 => Just(Effect::Defer),
        2 => target().prop_map(Effect::Go),
        4 => target().prop_map(Effect::Run),
        2 => (subsequence(Place::ALL, 2..5), any::<bool>())
            .prop_map(|(targets, stays)| Effect::Choose { targets, stays }),
    ];
    let event = option::weighted(0.85, select(InputKind::ALL));
    (select(sources), event, option::weighted(0.4, 2..5u8), effect)
        .prop_map(|(source, event, guard, effect)| RuleSpec { source, event, guard, effect })
}

pub fn spec() -> impl Strategy<Value = Spec> {
    let parents = vec(option::weighted(0.7, select(&GROUPS[..])), scopes().len());
    let hooked = subsequence(scopes(), 0..=scopes().len());
    (parents, hooked, vec(rule(), 0..30)).prop_map(|(parents, hooked, drawn)| {
        // A group lies only in a later one, so there is no circle.
        let parents = scopes().into_iter().zip(parents).filter_map(|(scope, parent)| match scope {
            Scope::Group(name) => Some((scope, parent.filter(|&parent| parent > name)?)),
            Scope::State(_) => Some((scope, parent?)),
        });
        let mut rules: Vec<RuleSpec> = Vec::new();
        for rule in drawn {
            let same_pair = |old: &&RuleSpec| (old.source, old.event) == (rule.source, rule.event);
            if rules.iter().filter(same_pair).all(|old| old.guard.is_some()) {
                rules.push(rule);
            }
        }
        Spec { parents: parents.collect(), hooked, rules }
    })
}
