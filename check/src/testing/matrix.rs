//! The invalid-event matrix: every state against every event that has no row there.

use std::fmt;
use std::sync::Arc;

use sprag_dispatcher::{Simulator, compute_fingerprint};
use sprag_fsm::{Event, KindOf, Lifecycle, Table};

use crate::{Checkable, Checker, Model, System, Verdict, panics};

/// Data can make a single machine's states infinite, so the search for instances needs a limit.
const MAX_STATES_ALONE: usize = 1_000_000;

/// Sends each event that has no row to a really reachable instance of each state.
///
/// It prints what went wrong and what is left to try.
///
/// ```
/// use sprag_check::Matrix;
/// use sprag_dispatcher::Outbox;
/// use sprag_fsm::{Event, Machine, State, table};
///
/// #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
/// enum Position { Open, Closed }
/// #[derive(Clone, Debug, Hash, Event)]
/// enum Force { Push, Pull }
/// #[derive(Clone, Hash)]
/// struct Door;
///
/// table! {
///     static DOOR: Table<Door>;
///     type State = Position;
///     type Event = Force;
///     type Context<'a> = Outbox<Force, ()>;
///     initial Open;
///     Open   + Push => Closed;
///     Closed + Pull => Open;
/// }
///
/// let door = Machine::restore(&DOOR, Position::Open, Door);
/// let mut matrix = Matrix::new(&DOOR, [Force::Push, Force::Pull]);
/// matrix.search_alone(door, Machine::state).assert_passed();
/// ```
pub struct Matrix<'a, L: Lifecycle> {
    table: &'a Table<L>,
    samples: Vec<L::Event>,
    unreached: Vec<L::State>,
    failures: Vec<String>,
    probe_count: usize,
}

impl<'a, L: Lifecycle<Event: Clone>> Matrix<'a, L> {
    /// A matrix that is yet to be filled. `samples` needs at least one event of each kind.
    pub fn new(table: &'a Table<L>, samples: impl IntoIterator<Item = L::Event>) -> Self {
        let has_invalid_event =
            |&state: &L::State| table.accepted(state).count() < table.events().len();
        let unreached = table.states().iter().copied().filter(has_invalid_event).collect();
        let samples = samples.into_iter().collect();
        Self { table, samples, unreached, failures: Vec::new(), probe_count: 0 }
    }

    /// Leaves out states that no instance is ever in, such as those in which it is retired.
    pub fn except(&mut self, states: &[L::State]) -> &mut Self {
        self.unreached.retain(|state| !states.contains(state));
        self
    }

    /// Fills the row of `state` from a given instance, unless it is filled already.
    ///
    /// `react` sends the event to a copy of the instance, and says what was wrong with the
    /// reaction. [`refuses`] is the usual test. A panic counts as a wrong reaction.
    pub fn probe(
        &mut self,
        state: L::State,
        react: impl Fn(L::Event) -> Result<(), String>,
    ) -> &mut Self {
        if !self.unreached.contains(&state) {
            return self;
        }
        panics::install_hook();
        for event in
            self.samples.iter().filter(|it| self.table.rows_for(state, it.kind()).is_empty())
        {
            self.probe_count += 1;
            let reaction = panics::catch_panic(|| react(event.clone()));
            if let Err(cause) = reaction.unwrap_or_else(|panic| Err(panic.to_string())) {
                self.failures.push(format!("{} at {state}: {cause}", event.name()));
            }
        }
        self.except(&[state])
    }

    /// Searches the model of `checker` for the nearest instance of each state still missing, and
    /// [`probe`](Self::probe)s it. The checker's limits apply, and its properties do not.
    ///
    /// `instances` lists the machines of this table in a state of the model, each with an address
    /// such as its key, which `react` gets back.
    pub fn search<M: Model, A>(
        &mut self,
        checker: Checker<M>,
        instances: impl Fn(&M::State) -> Vec<(A, L::State)> + Send + Sync + 'static,
        react: impl Fn(&M::State, &A, L::Event) -> Result<(), String>,
    ) -> &mut Self {
        let instances = Arc::new(instances);
        let checker =
            self.unreached.iter().fold(checker.into_example_search(), |checker, &expected| {
                let instances = Arc::clone(&instances);
                let has_instance = move |model_state: &_| {
                    instances(model_state).iter().any(|(_, state)| *state == expected)
                };
                checker.sometimes(expected.to_string(), has_instance)
            });
        for example in checker.check().examples {
            for (address, state) in instances(&example.trace.last) {
                self.probe(state, |event| react(&example.trace.last, &address, event));
            }
        }
        self
    }

    /// [`search`](Self::search) for a handler that is one machine, which any sample may reach at
    /// any time, and which must [refuse](refuses) each invalid one.
    pub fn search_alone<H: Checkable<Event = L::Event>>(
        &mut self,
        handler: H,
        state_of: impl Fn(&H) -> L::State + Send + Sync + 'static,
    ) -> &mut Self {
        let samples: Vec<H::Event> = self.samples.clone();
        let system = System::new(handler, ()).tolerate(|_| true).run_to_idle();
        let system = samples.into_iter().fold(system, |system, sample| {
            system.may("sender", |(), _| true, move |(), turn| turn.send(sample.clone()))
        });
        self.search(
            Checker::new(system.service("sink", |_| true, |(), _, _| {}))
                .max_states(MAX_STATES_ALONE),
            move |model_state| vec![((), state_of(model_state.handler()))],
            |model_state, (), event| refuses(model_state.simulator(), event),
        )
    }

    /// Failed after a wrong reaction, else incomplete if a state or a kind of event is missing.
    pub fn verdict(&self) -> Verdict {
        if !self.failures.is_empty() {
            Verdict::Failed
        } else if self.unreached.is_empty() && self.list_unsampled().next().is_none() {
            Verdict::Passed
        } else {
            Verdict::Incomplete
        }
    }

    /// For a test.
    ///
    /// # Panics
    /// With all that is wrong or missing, unless the verdict is [`Verdict::Passed`].
    #[track_caller]
    pub fn assert_passed(&self) {
        assert!(self.verdict() == Verdict::Passed, "{self}");
    }

    /// The kinds of event that some state has no row for, and that have no sample.
    fn list_unsampled(&self) -> impl Iterator<Item = KindOf<L>> {
        self.table.events().iter().copied().filter(|&kind| {
            self.table.states().iter().any(|&state| self.table.rows_for(state, kind).is_empty())
                && self.samples.iter().all(|sample| sample.kind() != kind)
        })
    }
}

/// Tests that a copy of `simulator` refuses `event`, changes nothing and emits nothing.
///
/// # Errors
/// What it did instead.
pub fn refuses<H: Checkable>(simulator: &Simulator<H>, event: H::Event) -> Result<(), String> {
    let mut after = simulator.clone();
    let cause = if after.deliver(event).is_ok() {
        "it was accepted"
    } else if compute_fingerprint(after.handler()) != compute_fingerprint(simulator.handler()) {
        "it was refused, but the handler changed"
    } else if compute_fingerprint(&after) != compute_fingerprint(simulator) {
        "it was refused, but something was emitted"
    } else {
        return Ok(());
    };
    Err(cause.to_owned())
}

impl<L: Lifecycle<Event: Clone>> fmt::Display for Matrix<'_, L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "{}: {} invalid events sent to {}",
            self.verdict(),
            self.probe_count,
            self.table.name()
        )?;
        self.failures.iter().try_for_each(|failure| writeln!(f, "{failure}"))?;
        self.unreached.iter().try_for_each(|state| writeln!(f, "no instance reached {state}"))?;
        self.list_unsampled().try_for_each(|kind| writeln!(f, "no sample of {kind}"))
    }
}
