//! A handler and the world around it, as a [`Model`].

mod action;
mod actor;
mod assumptions;
mod bound;
mod by_key;
mod cache;
mod crash;
mod decomposition;
mod delivery;
mod describe;
mod dispatcher;
mod enabled;
mod executor;
mod faults;
mod injection;
mod model;
mod pending;
mod process;
mod reaction;
mod restore_probe;
mod sending;
mod simulation;
mod sink;
mod snapshot;
mod state;
mod symmetry;
mod timers;
mod validation;
mod zone;

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::sync::Arc;

use derive_where::derive_where;
use sprag_dispatcher::{Handler, ServiceRoute, Simulator};

pub use self::action::SystemAction;
pub use self::actor::Turn;
use self::actor::{Actor, ActorBehavior};
use self::assumptions::Assumptions;
pub use self::by_key::ByKey;
pub use self::decomposition::{Decomposition, Separable};
pub use self::faults::Fault;
use self::faults::Faults;
pub use self::simulation::{Simulation, SimulationError};
pub use self::state::Situation;
pub use self::validation::ValidationError;
use crate::property::Predicate;
use crate::{Coverage, Role};

/// A [`Handler`] that a checker can copy, hash and print. The compiler implements it.
pub trait Checkable:
    Handler<Event: Value + Debug, Command: Value + Debug, Timer: Value + Debug, Error: Display> + Value
{
}

impl<H> Checkable for H where
    H: Handler<Event: Value + Debug, Command: Value + Debug, Timer: Value + Debug, Error: Display>
        + Value
{
}

/// Plain data, which a checker can copy and hash. The compiler implements it.
pub trait Value: Clone + Hash + Send + Sync + 'static {}

impl<T: Clone + Hash + Send + Sync + 'static> Value for T {}

type FormatEvent<E> = Arc<dyn Fn(&E) -> String + Send + Sync>;

/// A handler in the dispatcher's [core](sprag_dispatcher::Core), and the actors outside that send it
/// events and perform its commands. `W` is what those actors remember. The
/// [crate's front page](crate) has an example.
///
/// Between any two deliveries any actor may take a turn. What it sends arrives after any delay, and
/// the core gets events and timers in each order that a thread could give them.
///
/// An event that a table refuses is a finding of kind `invalid`, at `table:State:Event`. Any other
/// error of the handler is of kind `error`, and a command that no service wants is `unserved`.
#[must_use = "give it to a `Checker`, or `simulate` it"]
#[derive_where(Clone; H: Checkable, W: Value)]
pub struct System<H: Handler, W = ()> {
    start: Simulator<H>,
    world: W,
    actors: Vec<Actor<H, W>>,
    routes: Vec<ServiceRoute<H::Command>>,
    /// For each of `routes`, its index in `actors`.
    service_actors: Vec<u16>,
    faults: Faults<H, W>,
    assumptions: Assumptions<H>,
    is_tolerated: Predicate<H::Error>,
    is_end: Option<Predicate<Situation<H, W>>>,
    name_recipient: Option<FormatEvent<H::Event>>,
    format_handler: Option<fn(&H) -> String>,
    format_world: Option<fn(&W) -> String>,
    coverage: Coverage,
}

impl<H: Checkable, W: Value> System<H, W> {
    /// Starts from `handler` with nothing pending, and no actors.
    pub fn new(handler: H, world: W) -> Self {
        Self::resume(Simulator::new(handler), world)
    }

    /// Starts from the queue, the timers and the commands that `simulator` holds.
    pub fn resume(simulator: Simulator<H>, world: W) -> Self {
        Self {
            start: simulator,
            world,
            actors: Vec::new(),
            routes: Vec::new(),
            service_actors: Vec::new(),
            faults: Faults::default(),
            assumptions: Assumptions::default(),
            is_tolerated: Arc::new(|_| false),
            is_end: None,
            name_recipient: None,
            format_handler: None,
            format_world: None,
            coverage: Coverage::default(),
        }
    }

    /// Adds a client that sends all of `events`, in order, each at any time.
    pub fn must_send(self, name: &str, events: impl IntoIterator<Item = H::Event>) -> Self {
        self.add_actor(name, Role::Fair, ActorBehavior::Script(events.into_iter().collect()))
    }

    /// Adds a client that sends `events` in order, and may stop before any of them.
    pub fn may_send(self, name: &str, events: impl IntoIterator<Item = H::Event>) -> Self {
        self.add_actor(name, Role::Optional, ActorBehavior::Script(events.into_iter().collect()))
    }

    /// Adds an actor that can `act` whenever `when` is true, and does so if it stays true.
    pub fn must(
        self,
        name: &str,
        when: impl Fn(&W, &H) -> bool + Send + Sync + 'static,
        act: impl Fn(&mut W, &mut Turn<'_, H::Event>) + Send + Sync + 'static,
    ) -> Self {
        self.add_actor(
            name,
            Role::Fair,
            ActorBehavior::Guarded { guard: Arc::new(when), act: Arc::new(act) },
        )
    }

    /// Adds an actor that can `act` whenever `when` is true, and never has to.
    pub fn may(
        self,
        name: &str,
        when: impl Fn(&W, &H) -> bool + Send + Sync + 'static,
        act: impl Fn(&mut W, &mut Turn<'_, H::Event>) + Send + Sync + 'static,
    ) -> Self {
        self.add_actor(
            name,
            Role::Optional,
            ActorBehavior::Guarded { guard: Arc::new(when), act: Arc::new(act) },
        )
    }

    /// Adds a service that performs each command it `wants`, in order, as a dispatcher's does.
    pub fn service(
        self,
        name: &str,
        wants: impl Fn(&H::Command) -> bool + Send + Sync + 'static,
        perform: impl Fn(&mut W, H::Command, &mut Turn<'_, H::Event>) + Send + Sync + 'static,
    ) -> Self {
        let behavior =
            ActorBehavior::Service { perform: Arc::new(perform), guard: None, is_ordered: true };
        self.add_service(name, ServiceRoute::new(name, wants), behavior)
    }

    /// Adds a service that performs its commands in any order, as a pool or a network does.
    pub fn unordered_service(
        self,
        name: &str,
        wants: impl Fn(&H::Command) -> bool + Send + Sync + 'static,
        perform: impl Fn(&mut W, H::Command, &mut Turn<'_, H::Event>) + Send + Sync + 'static,
    ) -> Self {
        let behavior =
            ActorBehavior::Service { perform: Arc::new(perform), guard: None, is_ordered: false };
        self.add_service(name, ServiceRoute::new(name, wants), behavior)
    }

    /// Lets the service `name` perform a command only while `when` is true of it. The command waits
    /// meanwhile, as for a lock or for a recipient that is not ready.
    ///
    /// # Panics
    /// If there is no such service.
    pub fn perform_when(
        mut self,
        name: &str,
        when: impl Fn(&W, &H, &H::Command) -> bool + Send + Sync + 'static,
    ) -> Self {
        let actor = self.service_actors[self.find_service(name)];
        if let ActorBehavior::Service { guard, .. } = &mut self.actors[actor as usize].behavior {
            *guard = Some(Arc::new(when));
        }
        self
    }

    /// Makes the `must` actors called `name` strongly fair: one that can act again and again does
    /// act, even if `when` never stays true.
    ///
    /// # Panics
    /// If there is no such actor.
    pub fn strongly_fair(mut self, name: &str) -> Self {
        let mut has_match = false;
        for actor in self.actors.iter_mut().filter(|actor| actor.name == name) {
            if let (
                Role::Fair(number) | Role::StronglyFair(number),
                ActorBehavior::Guarded { .. },
            ) = (actor.role, &actor.behavior)
            {
                (actor.role, has_match) = (Role::StronglyFair(number), true);
            }
        }
        assert!(has_match, "no actor that `must` added is called `{name}`");
        self
    }

    /// Sets where a run may end. Anywhere else, a state with no fair step is a deadlock. By default
    /// it may end when the handler has stopped the dispatcher or [is finished](Handler::is_finished).
    pub fn ends_when(
        mut self,
        is_end: impl Fn(&Situation<H, W>) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.is_end = Some(Arc::new(is_end));
        self
    }

    /// Continues after the errors that `is_tolerated` accepts, as a dispatcher's error policy can.
    pub fn tolerate(
        mut self,
        is_tolerated: impl Fn(&H::Error) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.is_tolerated = Arc::new(is_tolerated);
        self
    }

    /// Prints the world in counterexamples, beside each machine's state and data.
    pub fn show_world(mut self) -> Self
    where
        W: Debug,
    {
        self.format_world = Some(|world| format!("{world:?}"));
        self
    }

    /// Prints the whole handler in counterexamples. It is for a handler that is not made of tables.
    pub fn show_handler(mut self) -> Self
    where
        H: Debug,
    {
        self.format_handler = Some(|handler| format!("{handler:?}"));
        self
    }

    /// Names the participant of a sequence diagram that receives each event, such as its key.
    pub fn recipients(
        mut self,
        name: impl Fn(&H::Event) -> String + Send + Sync + 'static,
    ) -> Self {
        self.name_recipient = Some(Arc::new(name));
        self
    }

    /// Records in `coverage` each row that any search, walk or simulation of this system takes.
    pub fn cover(mut self, coverage: &Coverage) -> Self {
        self.coverage = coverage.clone();
        self
    }

    fn add_actor(
        mut self,
        name: &str,
        create_role: fn(u32) -> Role,
        behavior: ActorBehavior<H, W>,
    ) -> Self {
        assert!(self.actors.len() < u16::MAX.into(), "a system can have at most 65,535 actors");
        let role = create_role(self.actors.len() as u32);
        self.actors.push(Actor { name: name.to_owned(), role, behavior });
        self
    }

    fn add_service(
        mut self,
        name: &str,
        route: ServiceRoute<H::Command>,
        behavior: ActorBehavior<H, W>,
    ) -> Self {
        // A snapshot distinguishes the services' commands by name.
        assert!(
            self.find_route(name).is_none(),
            "two services are called `{name}`: give each its own name"
        );
        self.routes.push(route);
        self.service_actors.push(self.actors.len() as u16);
        self.add_actor(name, Role::Fair, behavior)
    }

    /// Returns the index in `routes` of the service `name`.
    fn find_route(&self, name: &str) -> Option<usize> {
        self.service_actors.iter().position(|&actor| self.actors[actor as usize].name == name)
    }

    #[track_caller]
    fn find_service(&self, name: &str) -> usize {
        self.find_route(name)
            .unwrap_or_else(|| panic!("no service is called `{name}`: add it first"))
    }

    fn is_idempotent(&self, actor: u16) -> bool {
        self.service_actors
            .iter()
            .zip(&self.routes)
            .any(|(&it, route)| it == actor && route.is_idempotent())
    }
}
