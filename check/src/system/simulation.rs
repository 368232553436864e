//! One run of a system, with the test choosing each action.

use super::action::ActionKind;
use super::{Checkable, Fault, Situation, System, SystemAction, Value};
use crate::{Halt, Model};

/// One run of a [`System`], stepped by hand, with the same actors and faults that a search has.
///
/// ```
/// # use std::convert::Infallible;
/// # use sprag_dispatcher::{Handler, OutboxOf};
/// use sprag_check::{Fault, System};
///
/// #[derive(Clone, Hash)]
/// struct Sum(u32);
/// # impl Handler for Sum {
/// #     type Event = u32;
/// #     type Command = ();
/// #     type Timer = ();
/// #     type Error = Infallible;
/// #     fn handle(&mut self, n: u32, _: &mut OutboxOf<Self>) -> Result<(), Infallible> {
/// #         self.0 += n;
/// #         Ok(())
/// #     }
/// # }
///
/// let system = System::new(Sum(0), ()).must_send("client", [5, 20]).faults(1, [Fault::Duplicate]);
/// let mut simulation = system.simulate();
/// simulation.act("client")?;
/// simulation.inject(Fault::Duplicate)?;
/// simulation.run(100)?;
/// assert_eq!(simulation.situation().handler().0, 30);
/// # Ok::<(), sprag_check::SimulationError>(())
/// ```
pub struct Simulation<'a, H: Checkable, W = ()> {
    system: &'a System<H, W>,
    state: Situation<H, W>,
}

/// Why a [`Simulation`] did not take an action.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SimulationError {
    /// The action led to what a search would report.
    #[error(transparent)]
    Halted(#[from] Halt),
    /// The system does not enable the action.
    #[error("{requested} is not possible now; the system offers {offered:?}")]
    NotPossible {
        /// What was requested.
        requested: String,
        /// What can happen instead.
        offered: Vec<String>,
    },
}

impl<H: Checkable, W: Value> System<H, W> {
    /// Starts a run to step by hand.
    pub fn simulate(&self) -> Simulation<'_, H, W> {
        Simulation { system: self, state: self.create_initial_state(true) }
    }
}

impl<H: Checkable, W: Value> Simulation<'_, H, W> {
    /// The current state.
    pub fn situation(&self) -> &Situation<H, W> {
        &self.state
    }

    /// Returns each action that is enabled now, with its description.
    pub fn list_enabled_actions(&self) -> Vec<(SystemAction, String)> {
        self.list_actions()
            .into_iter()
            .map(|action| (action, self.system.describe(&self.state, &action)))
            .collect()
    }

    /// Takes an [enabled](Self::list_enabled_actions) action, or the next action of a trace.
    ///
    /// # Errors
    /// If it is not possible now, or it halts.
    pub fn take(&mut self, action: &SystemAction) -> Result<(), SimulationError> {
        self.take_first("the action", |enabled| enabled == action)
    }

    /// Gives a turn to the actor or service called `name`, which takes its first option each time.
    ///
    /// # Errors
    /// If it cannot act now, or its turn halts.
    pub fn act(&mut self, name: &str) -> Result<(), SimulationError> {
        let (actors, process) = (&self.system.actors, self.state.process.clone());
        self.take_first(&format!("a turn of `{name}`"), |action| match action.kind {
            ActionKind::Send | ActionKind::Act => actors[action.index as usize].name == name,
            ActionKind::Perform => {
                actors[process.commands[action.index as usize].service as usize].name == name
            }
            _ => false,
        })
    }

    /// Injects the first fault of this kind that is possible now: on the next event, or on
    /// the oldest timer.
    ///
    /// # Errors
    /// If [`System::faults`] does not allow it, if it has nothing to apply to, or if it halts.
    pub fn inject(&mut self, fault: Fault) -> Result<(), SimulationError> {
        self.take_first(&format!("the fault {fault:?}"), |it| it.fault() == Some(fault))
    }

    /// Takes up to `max_steps` of the fair actions, and returns how many there were.
    ///
    /// Deliveries go first, then services, events that were held, clients and timers.
    ///
    /// # Errors
    /// If an action halts.
    pub fn run(&mut self, max_steps: usize) -> Result<usize, SimulationError> {
        for step_count in 0..max_steps {
            let action = self.list_actions().into_iter().find(|it| it.role.is_fair());
            let Some(action) = action else { return Ok(step_count) };
            self.system.step(&mut self.state, &action)?;
        }
        Ok(max_steps)
    }

    fn list_actions(&self) -> Vec<SystemAction> {
        let mut actions = Vec::new();
        self.system.actions(&self.state, &mut actions);
        actions
    }

    fn take_first(
        &mut self,
        requested: &str,
        is_selected: impl Fn(&SystemAction) -> bool,
    ) -> Result<(), SimulationError> {
        let action = self.list_actions().into_iter().find(is_selected).ok_or_else(|| {
            let offered = self.list_enabled_actions().into_iter().map(|(_, text)| text).collect();
            SimulationError::NotPossible { requested: requested.to_owned(), offered }
        })?;
        Ok(self.system.step(&mut self.state, &action)?)
    }
}
