//! Threads that have decided to send something, and were descheduled before they did.

use std::fmt;

use super::{Outside, Scene, Sent};
use crate::check::action::Offers;
use crate::{AttemptEvent, AttemptId, Event};

/// Sends the stalled event at this position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::check) struct Step(usize);

/// A process waits for the answer to its status report before it sends anything else.
pub(super) fn holds_up(outside: &Outside, process: AttemptId) -> bool {
    let is_its_report = |event: &Event| matches!(event, Event::Attempt(id, AttemptEvent::Update(_)) if *id == process);
    outside.stalled.iter().any(is_its_report)
}

pub(super) fn offer(outside: &Outside, offers: &mut Offers<'_>) {
    (0..outside.stalled.len()).for_each(|position| offers.due(Step(position)));
}

pub(super) fn take(outside: &mut Outside, Step(position): Step, _: Scene<'_>, sent: &mut Sent) {
    sent.0.push(outside.stalled.remove(position));
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a stalled thread goes on")
    }
}
