//! Real tables that follow a [`Spec`]: any from the factory, and one from the macro.

use sprag_fsm::{Rule, Scope, Source, StateMachineFactory, Step, StepError, table};

use crate::spec::{DEFER_LIMIT, Data, Effect, GROUPS, Input, InputKind, Place, RuleSpec, Spec};
use crate::spec::{choice, fails};

type Log = Vec<String>;

pub fn factory(spec: &Spec) -> StateMachineFactory<Data> {
    let mut factory = StateMachineFactory::<Data>::new("random", Place::A)
        .allow_unreachable()
        .defer_into(|data| &mut data.waiting, DEFER_LIMIT);
    for name in GROUPS {
        let members = spec.parents.iter().filter(|(_, parent)| *parent == name);
        factory = factory.group(name, members.map(|&(scope, _)| scope));
    }
    for &scope in &spec.hooked {
        factory = factory
            .on_entry(scope, move |data, log| say(data, log, &format!("enter {scope}")))
            .on_exit(scope, move |data, log| say(data, log, &format!("exit {scope}")));
    }
    spec.rules.iter().enumerate().map(rule).fold(factory, StateMachineFactory::rule)
}

fn rule((number, spec): (usize, &RuleSpec)) -> Rule<Data> {
    let mut rule = match spec.event {
        Some(kind) => Rule::<Data>::new([spec.source], [kind]),
        None => Rule::any_event([spec.source]),
    };
    if let Some(n) = spec.guard {
        rule =
            rule.guard("divides", move |data, log, event| divides(data, log, n, &event.payload()));
    }
    let go = |rule: Rule<Data>, target| match target {
        Some(target) => rule.to(target),
        None => rule.stay(),
    };
    match spec.effect.clone() {
        Effect::Ignore => rule.ignore(),
        Effect::Defer => rule.defer(),
        Effect::Go(target) => go(rule, target),
        Effect::Run(target) => go(rule, target)
            .hook("run", move |data, log, event| run(data, log, number, event.payload())),
        Effect::Choose { targets, stays } => {
            let rule = targets.into_iter().map(Some).chain(stays.then_some(None)).fold(rule, go);
            rule.hook("choose", move |data, log, event| choose(data, log, number, event.payload()))
        }
    }
}

table! {
    pub static WRITTEN: Table<Data>;
    type State = Place;
    type Event = Input;
    type Context<'a> = Log;
    type Error = &'static str;

    initial A;
    defer into waiting limit DEFER_LIMIT;
    group G0 = A | B;
    group G1 = G0 | C;
    enter G0 : say("enter G0");
    exit G0 : say("exit G0");
    enter B : say("enter B");
    exit B : say("exit B");

    A  + X(n) if divides(2, n) => B            : run(0, n);
    A  + X(n) if divides(3, n) => defer;
    G0 + X(n) if divides(5, n) => stay         : run(2, n);
    G1 + Y(n)                  => stay | C | D : choose(3, n);
    B  + Z                     => B;
    D  + X                     => defer;
    D  + _                     => E;
    E  + X(n)                  => A | B | E    : choose(7, n);
    _  + Z(n) if divides(2, n) => ignore;
}

/// [`WRITTEN`] as data.
pub fn written_spec() -> Spec {
    use InputKind::{X, Y, Z};
    use Place::{A, B, C, D, E};

    let rules = [
        (A.into(), Some(X), Some(2), Effect::Run(Some(B))),
        (A.into(), Some(X), Some(3), Effect::Defer),
        (Source::Group("G0"), Some(X), Some(5), Effect::Run(None)),
        (Source::Group("G1"), Some(Y), None, Effect::Choose { targets: vec![C, D], stays: true }),
        (B.into(), Some(Z), None, Effect::Go(Some(B))),
        (D.into(), Some(X), None, Effect::Defer),
        (D.into(), None, None, Effect::Go(Some(E))),
        (E.into(), Some(X), None, Effect::Choose { targets: vec![A, B, E], stays: false }),
        (Source::Any, Some(Z), Some(2), Effect::Ignore),
    ];
    let g0 = Scope::Group("G0");
    Spec {
        parents: vec![(A.into(), "G0"), (B.into(), "G0"), (g0, "G1"), (C.into(), "G1")],
        hooked: vec![g0, B.into()],
        rules: rules
            .map(|(source, event, guard, effect)| RuleSpec { source, event, guard, effect })
            .into(),
    }
}

fn say(_: &mut Data, log: &mut Log, what: &str) {
    log.push(what.to_owned());
}

fn divides(_: &Data, _: &Log, divisor: u8, payload: &u8) -> bool {
    payload.is_multiple_of(divisor)
}

/// Logs before it fails, so that a missing roll-back shows.
fn run(data: &mut Data, log: &mut Log, number: usize, payload: u8) -> Result<(), &'static str> {
    say(data, log, &format!("hook {number} with {payload}"));
    if fails(payload) { Err("too large") } else { Ok(()) }
}

fn choose(
    data: &mut Data,
    log: &mut Log,
    number: usize,
    payload: u8,
) -> Result<Place, &'static str> {
    run(data, log, number, payload).map(|()| choice(payload))
}

/// The errors of a step, in the reference's words.
pub fn errors(result: Result<Step<Data>, StepError<Data>>) -> Vec<&'static str> {
    match result {
        Ok(_) => vec![],
        Err(StepError::Invalid { .. }) => vec!["invalid"],
        Err(StepError::Guarded { .. }) => vec!["guarded"],
        Err(StepError::DeferredFull { .. }) => vec!["full"],
        Err(StepError::Hook { .. }) => vec!["hook"],
        Err(StepError::UndeclaredTarget { .. }) => vec!["undeclared"],
        Err(StepError::Replay { failures, .. }) => {
            failures.into_iter().map(Err).flat_map(errors).collect()
        }
    }
}
