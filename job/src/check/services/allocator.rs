//! The cluster's allocator. It never looks at an attempt's state, so it may serve a dead one.
//!
//! It serves requests in any order, and gives each container a node of its own.

use std::fmt;

use super::slot::Slot;
use super::{Outside, Scene, Sent};
use crate::check::Fault;
use crate::check::action::Offers;
use crate::check::view::View;
use crate::{
    AllocatorCommand, AttemptEvent, AttemptEventKind, AttemptId, ByKind, Container, Counters,
    JobEvent, JobEventKind, JobState, Kill, NodeId, Urgency,
};

#[derive(Clone, Copy, Debug, Default, Hash)]
pub(super) struct Allocator {
    has_had_mail: bool,
    /// It reads no more commands.
    is_broken: bool,
    /// It has lost the resource manager, and only reads commands.
    is_cut_off: bool,
    is_oversize: ByKind<bool>,
}

impl Allocator {
    pub fn forget_what_only_faults_read(&mut self) {
        self.has_had_mail = false;
    }

    pub fn is_cut_off(self) -> bool {
        self.is_cut_off
    }

    pub fn would_report_exit(self, slot: &Slot) -> bool {
        slot.lease == Lease::Held && !self.is_cut_off
    }

    pub fn cut_off(&mut self) {
        self.is_cut_off = true;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Lease {
    None,
    /// The request has not been read.
    Unread,
    /// A reduce waits for enough maps to complete.
    Pending,
    Requested,
    Held,
    /// Held, on a node that has been lost.
    Lost,
}

impl Lease {
    pub fn is_waiting(self) -> bool {
        matches!(self, Self::Unread | Self::Pending | Self::Requested)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::check) enum Step {
    ReadRequest(AttemptId),
    RefuseAsOversize(AttemptId),
    ReadDeallocation(AttemptId),
    Release(AttemptId),
    Assign(AttemptId),
    ReportExit(AttemptId),
    Preempt(AttemptId),
    PreemptReduce(AttemptId),
    LoseNode(AttemptId),
    LoseIdleNode,
    BreakDown,
    LoseResourceManager,
}

pub(super) fn obey(outside: &mut Outside, command: AllocatorCommand) {
    outside.allocator.has_had_mail = true;
    match command {
        AllocatorCommand::Request(id, _) => outside.slot(id).lease = Lease::Unread,
        AllocatorCommand::Deallocate(id) => outside.slot(id).is_withdrawn = true,
        AllocatorCommand::Failed(..) => {}
    }
}

pub(super) fn unseen_step(outside: &Outside, slot: &Slot) -> Option<Step> {
    let Allocator { is_broken, is_cut_off, is_oversize, .. } = outside.allocator;
    match slot.lease {
        Lease::Unread if !is_broken && !is_oversize[slot.id.task.kind] => {
            Some(Step::ReadRequest(slot.id))
        }
        Lease::Pending if !is_cut_off && outside.view.job.reduces_may_start => {
            Some(Step::Release(slot.id))
        }
        _ => None,
    }
}

pub(super) fn offer(outside: &Outside, scene: Scene<'_>, offers: &mut Offers<'_>) {
    let Allocator { has_had_mail, is_broken, is_cut_off, is_oversize } = outside.allocator;
    for slot in &outside.slots {
        if let Some(step) = unseen_step(outside, slot) {
            offers.due(step);
        }
        if is_broken {
            continue;
        }
        if slot.lease == Lease::Unread && is_oversize[slot.id.task.kind] {
            offers.due(Step::RefuseAsOversize(slot.id));
        } else if slot.lease.is_waiting() {
            offers.fault(Fault::Oversize, Step::RefuseAsOversize(slot.id));
        }
        if slot.is_withdrawn && slot.lease != Lease::Unread {
            offers.due(Step::ReadDeallocation(slot.id));
        }
    }
    if has_had_mail && !is_broken {
        offers.fault(Fault::AllocError, Step::BreakDown);
    }
    if !is_cut_off {
        offer_cluster_news(outside, scene, offers);
    }
}

fn offer_cluster_news(outside: &Outside, scene: Scene<'_>, offers: &mut Offers<'_>) {
    let a_map_is =
        |lease| outside.slots.iter().any(|slot| slot.id.task.is_map() && slot.lease == lease);
    for slot in &outside.slots {
        let id = slot.id;
        match slot.lease {
            Lease::Requested => offers.due(Step::Assign(id)),
            Lease::Lost => offers.due(Step::Preempt(id)),
            Lease::Held => {
                if slot.process.has_exited(scene.merges()) {
                    offers.due(Step::ReportExit(id));
                }
                offers.fault(Fault::Preempt, Step::Preempt(id));
                offers.fault(Fault::NodeLost, Step::LoseNode(id));
                if !id.task.is_map() && a_map_is(Lease::Requested) && !a_map_is(Lease::Held) {
                    offers.fault(Fault::ReducerPreempt, Step::PreemptReduce(id));
                }
            }
            Lease::None | Lease::Unread | Lease::Pending => {}
        }
    }
    if offers.allows(Fault::NodeLost) {
        let is_held =
            |id| outside.slots.iter().any(|slot| slot.id == id && slot.lease == Lease::Held);
        for id in outside.view.maps().filter_map(|map| outside.view.ready_attempt(map)) {
            if !is_held(id) && !scene.may_skip(id, &[AttemptEventKind::Kill]) {
                offers.fault(Fault::NodeLost, Step::LoseNode(id));
            }
        }
        if !scene.model.slack.job.accepts(JobState::New, JobEventKind::UpdatedNodes) {
            offers.fault(Fault::NodeLost, Step::LoseIdleNode);
        }
    }
    offers.fault(Fault::RmLost, Step::LoseResourceManager);
}

pub(super) fn take(outside: &mut Outside, step: Step, _: Scene<'_>, sent: &mut Sent) {
    match step {
        Step::ReadRequest(id) => {
            outside.slot(id).lease =
                if id.task.is_map() { Lease::Requested } else { Lease::Pending };
        }
        Step::RefuseAsOversize(id) => {
            outside.allocator.is_oversize[id.task.kind] = true;
            outside.slot(id).lease = Lease::None;
            sent.job_with_reason(JobEvent::Kill);
        }
        Step::ReadDeallocation(id) => {
            let slot = outside.slot(id);
            slot.is_withdrawn = false;
            // Hadoop does not look among the pending reduces.
            if slot.lease != Lease::Pending {
                slot.lease = Lease::None;
            }
        }
        Step::Release(id) => outside.slot(id).lease = Lease::Requested,
        Step::Assign(id) => {
            outside.slot(id).lease = Lease::Held;
            let node = node_of(id, &outside.view);
            sent.attempt(id, AttemptEvent::Assigned(Container { node, size: None }));
            if id.task.is_map() {
                sent.job(JobEvent::CounterUpdate(Counters::default()));
            }
        }
        Step::ReportExit(id) => report_exit(outside, id, sent),
        Step::Preempt(id) => {
            let slot = outside.slot(id);
            slot.lease = Lease::None;
            slot.process.doom();
            sent.attempt_with_reason(id, AttemptEvent::Kill(Kill::default()));
        }
        Step::PreemptReduce(id) => sent.attempt(id, AttemptEvent::Kill(Kill::default())),
        Step::LoseNode(id) => {
            sent.job(JobEvent::UpdatedNodes(vec![node_of(id, &outside.view)]));
            let slot = outside.slot(id);
            if slot.lease == Lease::Held {
                slot.lease = Lease::Lost;
                let urgency = if id.task.is_map() { Urgency::Rerun } else { Urgency::Normal };
                sent.attempt(id, AttemptEvent::Kill(Kill { urgency, ..Kill::default() }));
            }
        }
        Step::LoseIdleNode => sent.job(JobEvent::UpdatedNodes(vec![NodeId(0)])),
        Step::BreakDown => {
            outside.allocator.is_broken = true;
            sent.job(JobEvent::InternalError);
        }
        Step::LoseResourceManager => {
            outside.allocator.cut_off();
            sent.job(JobEvent::AmReboot);
        }
    }
}

/// Ends a process, and says so if the allocator is in a position to know.
pub(super) fn report_exit(outside: &mut Outside, id: AttemptId, sent: &mut Sent) {
    let allocator = outside.allocator;
    let slot = outside.slot(id);
    slot.process.exit();
    if allocator.would_report_exit(slot) {
        slot.lease = Lease::None;
        sent.attempt_with_reason(id, AttemptEvent::ContainerCompleted);
    }
}

fn node_of(id: AttemptId, view: &View) -> NodeId {
    NodeId(1 + view.position(id.task) as u32 + id.number * view.tasks().count() as u32)
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ReadRequest(id) => write!(f, "the allocator reads the request of {id}"),
            Self::RefuseAsOversize(id) => write!(f, "{id} asks for more than any node has"),
            Self::ReadDeallocation(id) => write!(f, "the allocator reads the withdrawal of {id}"),
            Self::Release(id) => write!(f, "the allocator asks the cluster for {id}"),
            Self::Assign(id) => write!(f, "{id} gets a container"),
            Self::ReportExit(id) => write!(f, "the cluster reports that {id} has exited"),
            Self::Preempt(id) => write!(f, "the cluster takes back the container of {id}"),
            Self::PreemptReduce(id) => write!(f, "the allocator kills {id} to make room for a map"),
            Self::LoseNode(id) => write!(f, "the node of {id} is lost"),
            Self::LoseIdleNode => f.write_str("an idle node is lost"),
            Self::BreakDown => f.write_str("the allocator breaks down"),
            Self::LoseResourceManager => f.write_str("the resource manager gives up on the master"),
        }
    }
}
