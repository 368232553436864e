//! A job among its services, as the checker sees it.

use sprag_check::{Halt, Model, Role};

use super::action::{Action, Cause, Offers};
use super::fault::{Fault, Faults};
use super::reductions::{Reductions, Slack};
use super::services::{Outside, Scene};
use super::world::World;
use crate::{JobImpl, TaskId};

/// All that stays the same during a check.
pub(super) struct JobModel {
    /// In state `NEW`.
    pub job: JobImpl,
    pub maps: u32,
    pub reduces: u32,
    pub is_uber: bool,
    pub slow_start: f32,
    pub faults: Faults,
    pub budget: u8,
    pub reductions: Reductions,
    pub slack: Slack,
}

impl JobModel {
    /// Whether the task's process asks for permission and commits.
    pub fn commits(&self, task: TaskId) -> bool {
        !task.is_map() || self.reduces == 0
    }
}

impl Model for JobModel {
    type State = World;
    type Action = Action;

    fn initial_states(&self) -> Vec<World> {
        vec![World::new(self.job.clone(), Outside::new(self.maps, self.reduces, self.budget))]
    }

    fn actions(&self, world: &World, actions: &mut Vec<Action>) {
        if world.is_over {
            return;
        }
        if world.has_queue() {
            actions.push(Action { step: None, cause: Cause::Due });
        }
        let mut offers = Offers { actions, allowed: self.faults, budget: world.outside.budget };
        world.outside.offer(Scene::new(self, &world.job), &mut offers);
    }

    fn step(&self, world: &mut World, action: &Action) -> Result<(), Halt> {
        world.step(*action, self)
    }

    fn role(&self, world: &World, action: &Action) -> Role {
        let actor = action.step.map_or(0, |step| step.actor(&world.outside.view));
        match action.cause {
            Cause::Due => Role::Fair(actor),
            Cause::Optional => Role::Optional(actor),
            Cause::Fault(fault) => Role::Fault(fault as u32),
            Cause::Stalled(_) => Role::Fault(Fault::Stall as u32),
        }
    }

    fn is_end(&self, world: &World) -> bool {
        world.monitor.has_finished
    }

    fn get_deadlock_location(&self, world: &World) -> String {
        format!("job:{}", world.job.state())
    }

    fn describe(&self, _: &World, action: &Action) -> String {
        match (action.step, action.cause) {
            (None, _) => "the dispatcher delivers".into(),
            (Some(step), Cause::Stalled(_)) => {
                format!("{step}, and the thread that would say so stalls")
            }
            (Some(step), _) => step.to_string(),
        }
    }
}
