//! Expands a factory's rules into the rows of each pair of state and event.

use alloc::vec::Vec;

use crate::factory::Edit;
use crate::scope::Nesting;
use crate::table::{pair_index, pairs};
use crate::{Action, KindOf, Lifecycle, Mistake, Row, Rule, Source, StateMachineFactory};

pub(crate) const MAX_ROWS_PER_PAIR: usize = 1000;

/// A rule that covers some pair.
struct Claim<'a, L: Lifecycle> {
    rule: &'a Rule<L>,
    source: Source<L::State>,
    /// The levels from the state out to the source, then whether the event is `_`. Least wins.
    rank: (usize, bool),
}

/// The rows that can be taken, ordered by state, by event, and then as they are tried.
pub(crate) fn rows<L: Lifecycle>(
    factory: &StateMachineFactory<L>,
    nesting: &Nesting<'_, L>,
    mistakes: &mut Vec<Mistake<L>>,
) -> Vec<Row<L>> {
    let mut claims: Vec<Vec<Claim<'_, L>>> = pairs::<L>().map(|_| Vec::new()).collect();
    for (edit, rule) in &factory.edits {
        mistakes.extend(rule.sources.iter().filter_map(|&source| nesting.unknown(source)));
        if *edit != Edit::Add {
            clear(&mut claims, rule, nesting, mistakes);
        }
        if *edit != Edit::Remove {
            mistakes.extend(malformed(rule, factory));
            add(&mut claims, rule, nesting, mistakes);
        }
    }

    let mut rows = Vec::new();
    for (pair, mut claims) in pairs::<L>().zip(claims) {
        if claims.len() > MAX_ROWS_PER_PAIR {
            mistakes.push(Mistake::TooManyRows(pair.0, pair.1));
            claims.truncate(MAX_ROWS_PER_PAIR);
        }
        claims.sort_by_key(|claim| claim.rank);
        for Claim { rule, source, .. } in claims {
            rows.push(Row::new(pair, source, rule, nesting));
            if rule.behaviour.guard_name.is_none() {
                break;
            }
        }
    }
    rows
}

fn add<'a, L: Lifecycle>(
    claims: &mut [Vec<Claim<'a, L>>],
    rule: &'a Rule<L>,
    nesting: &Nesting<'_, L>,
    mistakes: &mut Vec<Mistake<L>>,
) {
    for (source, event) in rule.pairs() {
        let mut is_duplicate = false;
        for (state, level) in nesting.covered(source) {
            let rank = (level, rule.events.is_none());
            let rivals = &mut claims[pair_index::<L>(state, event)];
            is_duplicate |= rivals
                .iter()
                .any(|old| old.rank == rank && old.rule.behaviour.guard_name.is_none());
            rivals.push(Claim { rule, source, rank });
        }
        mistakes.extend(is_duplicate.then_some(Mistake::Duplicate(source, event)));
    }
}

fn clear<L: Lifecycle>(
    claims: &mut [Vec<Claim<'_, L>>],
    rule: &Rule<L>,
    nesting: &Nesting<'_, L>,
    mistakes: &mut Vec<Mistake<L>>,
) {
    for (source, event) in rule.pairs() {
        let mut cleared = 0;
        for (state, _) in nesting.covered(source) {
            cleared += claims[pair_index::<L>(state, event)].drain(..).len();
        }
        if cleared == 0 && rule.events.is_some() && nesting.unknown(source).is_none() {
            mistakes.push(Mistake::NoSuchRow(source, event));
        }
    }
}

/// What is wrong with a rule by itself, reported at the first pair that it covers.
fn malformed<L: Lifecycle>(rule: &Rule<L>, factory: &StateMachineFactory<L>) -> Option<Mistake<L>> {
    let targets = rule.targets.len() + usize::from(rule.stays);
    let mistake: fn(Source<L::State>, KindOf<L>) -> Mistake<L> = match rule.action {
        Action::Transition if targets == 0 => Mistake::NoTarget,
        Action::Transition if targets > 1 && rule.behaviour.hook_name.is_none() => {
            Mistake::NoChooser
        }
        Action::Transition => return None,
        _ if targets > 0 || rule.behaviour.hook_name.is_some() => Mistake::Contradictory,
        Action::Defer if factory.deferral.is_none() => Mistake::NoDeferredQueue,
        Action::Defer | Action::Ignore => return None,
    };
    rule.pairs().next().map(|(source, event)| mistake(source, event))
}
