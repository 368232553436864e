//! The semantics of a table, read straight from its rules on each event.

use sprag_fsm::{Event, Scope, Source};

use crate::spec::{DEFER_LIMIT, Effect, Input, Place, RuleSpec, Spec, choice, fails};

pub struct Reference<'a> {
    spec: &'a Spec,
    pub state: Place,
    pub waiting: Vec<Input>,
    pub log: Vec<String>,
}

impl<'a> Reference<'a> {
    pub fn start(spec: &'a Spec) -> Self {
        let mut machine = Self { spec, state: Place::A, waiting: Vec::new(), log: Vec::new() };
        for scope in machine.scopes(Place::A).into_iter().rev() {
            machine.cross("enter", scope);
        }
        machine
    }

    /// Handles the event and those that it releases, and returns the errors.
    pub fn step(&mut self, event: Input) -> Vec<&'static str> {
        let before = self.state;
        let mut errors = Vec::from_iter(self.deliver(event).err());
        let mut has_moved = self.state != before;
        while has_moved {
            has_moved = false;
            for event in std::mem::take(&mut self.waiting) {
                if has_moved {
                    self.waiting.push(event);
                } else {
                    let before = self.state;
                    errors.extend(self.deliver(event).err());
                    has_moved = self.state != before;
                }
            }
        }
        errors
    }

    fn deliver(&mut self, event: Input) -> Result<(), &'static str> {
        let payload = event.payload();
        let candidates = self.candidates(event);
        let holds =
            |(_, rule): &&(_, &RuleSpec)| rule.guard.is_none_or(|n| payload.is_multiple_of(n));
        let refusal = if candidates.is_empty() { "invalid" } else { "guarded" };
        let &(number, rule) = candidates.iter().find(holds).ok_or(refusal)?;

        let (target, has_hook) = match &rule.effect {
            Effect::Ignore => (None, false),
            Effect::Defer if self.waiting.len() == DEFER_LIMIT => return Err("full"),
            Effect::Defer => {
                self.waiting.push(event);
                (None, false)
            }
            Effect::Go(target) => (*target, false),
            _ if fails(payload) => return Err("hook"),
            Effect::Run(target) => (*target, true),
            Effect::Choose { stays: true, .. } if choice(payload) == self.state => (None, true),
            Effect::Choose { targets, .. } if targets.contains(&choice(payload)) => {
                (Some(choice(payload)), true)
            }
            Effect::Choose { .. } => return Err("undeclared"),
        };
        if has_hook {
            self.log.push(format!("hook {number} with {payload}"));
        }
        if let Some(target) = target {
            self.go(target);
        }
        Ok(())
    }

    /// The rules that could take the event, with their numbers, the most specific first.
    fn candidates(&self, event: Input) -> Vec<(usize, &'a RuleSpec)> {
        let mut found = Vec::new();
        for source in self.scopes(self.state).into_iter().map(Source::from).chain([Source::Any]) {
            for kind in [Some(event.kind()), None] {
                let rules = self.spec.rules.iter().enumerate();
                found.extend(rules.filter(|(_, rule)| rule.source == source && rule.event == kind));
            }
        }
        found
    }

    fn go(&mut self, target: Place) {
        let (mut left, mut entered) = (self.scopes(self.state), self.scopes(target));
        while left.len() > 1 && left.last() == entered.last() {
            left.pop();
            entered.pop();
        }
        left.into_iter().for_each(|scope| self.cross("exit", scope));
        entered.into_iter().rev().for_each(|scope| self.cross("enter", scope));
        self.state = target;
    }

    fn cross(&mut self, direction: &str, scope: Scope<Place>) {
        if self.spec.hooked.contains(&scope) {
            self.log.push(format!("{direction} {scope}"));
        }
    }

    /// The state and the groups around it, from the inside out.
    fn scopes(&self, state: Place) -> Vec<Scope<Place>> {
        let parent = |inner: &Scope<Place>| {
            let found = self.spec.parents.iter().find(|(scope, _)| scope == inner);
            found.map(|&(_, parent)| Scope::Group(parent))
        };
        std::iter::successors(Some(Scope::State(state)), parent).collect()
    }
}
