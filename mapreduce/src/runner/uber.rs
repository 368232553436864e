//! Runs an attempt of an uber job on a thread of the master's process.

use std::io;
use std::sync::Arc;
use std::thread;

use crossbeam_channel::Sender;
use sprag_job::master::{Order, Report};

use super::attempt::Assignment;
use super::link::Link;
use super::uplink::Uplink;
use crate::Program;

/// As much as a container's main thread usually has, so that a task fits in both or in neither.
const STACK_BYTES: usize = 8 << 20;

/// Dropping it stops the attempt, if that has not ended.
pub(super) struct UberTask {
    link: Arc<Link>,
    orders: Sender<Order>,
}

impl UberTask {
    pub(super) fn spawn(
        program: Arc<dyn Program>,
        assignment: Assignment,
        uplink: Arc<Uplink>,
    ) -> io::Result<Self> {
        let interval = assignment.briefing.report_interval;
        let link = Arc::new(Link::new(interval, move |message| uplink.send(message)));
        let (orders, to_follow) = crossbeam_channel::unbounded();
        let its_link = Arc::clone(&link);
        let builder = thread::Builder::new().name(assignment.id.to_string());
        builder.stack_size(STACK_BYTES).spawn(move || {
            assignment.run(&*program, &its_link, &to_follow);
            end(&its_link);
            assignment.tidy();
        })?;
        Ok(Self { link, orders })
    }

    pub(super) fn tell(&self, order: Order) {
        // An attempt that cannot take it has ended, and the master will hear of that.
        let _ = self.orders.send(order);
    }
}

/// A thread cannot be killed, and one that is stuck in the user's code must not hold up the job.
/// So it is told to stop, and counts as gone: nothing that it says from now on is heard.
impl Drop for UberTask {
    fn drop(&mut self) {
        end(&self.link);
    }
}

fn end(link: &Link) {
    link.cancel();
    link.tell(Report::Exited("the task's thread ended".to_owned()));
}
