//! The speculator. Without a clock, any task that it would consider may look slow.

use std::fmt;

use super::{Outside, Scene, Sent};
use crate::check::Fault;
use crate::check::action::Offers;
use crate::{Event, TaskEvent, TaskId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::check) struct Step(TaskId);

pub(super) fn offer(outside: &Outside, offers: &mut Offers<'_>) {
    for task in outside.view.tasks().filter(|&task| outside.view[task].task.may_be_speculated) {
        offers.fault_that_may_stall(Fault::Speculate, Step(task));
    }
}

pub(super) fn take(_: &mut Outside, Step(task): Step, _: Scene<'_>, sent: &mut Sent) {
    sent.0.push(Event::Task(task, TaskEvent::AddSpecAttempt));
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the speculator finds {} slow", self.0)
    }
}
