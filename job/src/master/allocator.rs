//! Decides which attempt gets the next container.
//!
//! A reduce can do nothing until every map has ended, because it reads their output in place. So
//! maps always go first, and a reduce that still waits for them gives way to any map that needs
//! its room.

use std::collections::BTreeSet;

use super::processes::{Processes, Stage};
use crate::settings::{SettingError, Settings, keys};
use crate::{AttemptId, ByKind, JobImpl, Resources, TaskKind, Urgency};

/// Hadoop's default for the largest container.
const LARGEST_USUAL_CONTAINER: Resources = Resources { memory_mb: 8192, vcores: 4 };

/// Where a job's containers run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cluster {
    /// What the containers share, unless the `yarn.nodemanager.resource` settings say otherwise.
    pub capacity: Resources,
    /// Whether a launch may wait in another scheduler's queue, for room that we cannot see.
    pub has_queue: bool,
}

/// The order in which requests of one kind are served.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Priority {
    Rerun,
    Normal,
}

/// Where attempts run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Room {
    /// Nowhere, until we hear of the cluster.
    Unknown,
    /// In the master's own container, one at a time.
    Uber,
    Cluster(Cluster),
}

#[derive(Clone, Debug)]
pub(super) struct Allocator {
    room: Room,
    memory_limit_mb: Option<u32>,
    vcore_limit: Option<u32>,
    sizes: ByKind<Resources>,
    running_limits: ByKind<Option<u32>>,
    slow_start: f32,
    requests: ByKind<BTreeSet<(Priority, AttemptId)>>,
}

impl Allocator {
    pub(super) fn new(settings: &Settings) -> Result<Self, SettingError> {
        let positive = |key| settings.get(key).map(|n| u32::try_from(n).ok().filter(|&n| n > 0));
        let size = |memory_mb, vcores| {
            positive(vcores).map(|vcores| Resources { memory_mb, vcores: vcores.unwrap_or(1) })
        };
        Ok(Self {
            room: Room::Unknown,
            memory_limit_mb: positive(&keys::NODE_MEMORY_MB)?,
            vcore_limit: positive(&keys::NODE_VCORES)?,
            sizes: ByKind {
                map: size(settings.map_memory()?.mb, &keys::MAP_VCORES)?,
                reduce: size(settings.reduce_memory()?.mb, &keys::REDUCE_VCORES)?,
            },
            running_limits: ByKind {
                map: positive(&keys::RUNNING_MAP_LIMIT)?,
                reduce: positive(&keys::RUNNING_REDUCE_LIMIT)?,
            },
            slow_start: settings.get(&keys::REDUCE_SLOW_START)?.min(1.0),
            requests: ByKind::default(),
        })
    }

    pub(super) fn use_cluster(&mut self, cluster: Cluster) {
        // A container that Hadoop would grant runs even on a smaller machine, one at a time.
        let by_default = |amount: fn(Resources) -> u32| {
            let largest = amount(self.sizes.map).max(amount(self.sizes.reduce));
            amount(cluster.capacity).max(largest.min(amount(LARGEST_USUAL_CONTAINER)))
        };
        let capacity = Resources {
            memory_mb: self.memory_limit_mb.unwrap_or(by_default(|size| size.memory_mb)),
            vcores: self.vcore_limit.unwrap_or(by_default(|size| size.vcores)),
        };
        self.room = Room::Cluster(Cluster { capacity, ..cluster });
    }

    pub(super) fn use_own_container(&mut self) {
        self.room = Room::Uber;
        self.sizes = ByKind::default();
        self.slow_start = 1.0;
    }

    pub(super) fn size(&self, kind: TaskKind) -> Resources {
        self.sizes[kind]
    }

    pub(super) fn request(&mut self, attempt: AttemptId, urgency: Urgency) {
        let priority = match urgency {
            Urgency::Rerun => Priority::Rerun,
            Urgency::Normal => Priority::Normal,
        };
        self.requests[attempt.task.kind].insert((priority, attempt));
    }

    pub(super) fn withdraw(&mut self, attempt: AttemptId) {
        for priority in [Priority::Rerun, Priority::Normal] {
            self.requests[attempt.task.kind].remove(&(priority, attempt));
        }
    }

    /// Why some request can never be served, if that is so.
    pub(super) fn oversize(&self) -> Option<String> {
        let Room::Cluster(Cluster { capacity, .. }) = self.room else { return None };
        let kind = TaskKind::BOTH
            .into_iter()
            .find(|&kind| !self.requests[kind].is_empty() && !self.fits(kind, ByKind::default()))?;
        let size = self.sizes[kind];
        let (memory, vcores) = match kind {
            TaskKind::Map => (&keys::MAP_MEMORY_MB, &keys::MAP_VCORES),
            TaskKind::Reduce => (&keys::REDUCE_MEMORY_MB, &keys::REDUCE_VCORES),
        };
        let (needed, there, unit, lower, raise) = if size.memory_mb > capacity.memory_mb {
            (size.memory_mb, capacity.memory_mb, "MB", memory, &keys::NODE_MEMORY_MB)
        } else {
            (size.vcores, capacity.vcores, "vcores", vcores, &keys::NODE_VCORES)
        };
        Some(format!(
            "A container needs {needed} {unit}, and all of them together may have {there}. \
             Lower {lower}, or raise {raise}."
        ))
    }

    /// Takes the request that can be served now.
    pub(super) fn grant(&mut self, job: &JobImpl, processes: &Processes) -> Option<AttemptId> {
        let reduces_may_start = self.requests.map.is_empty()
            && !self.a_map_is_queued(processes)
            && self.slow_start_is_over(job);
        let kind = if reduces_may_start { TaskKind::Reduce } else { TaskKind::Map };
        let has_room =
            self.is_under_limit(kind, processes) && self.fits(kind, processes.count(Stage::ALL));
        has_room.then(|| self.requests[kind].pop_first())?.map(|(_, attempt)| attempt)
    }

    /// A reduce that holds room which a map needs, while it waits for that very map.
    pub(super) fn reduce_to_preempt(&self, processes: &Processes) -> Option<AttemptId> {
        let last_at = |stage| processes.of(TaskKind::Reduce, stage).last().copied();
        let idle = last_at(Stage::Starting).max(last_at(Stage::AwaitsMaps))?;
        let a_map_lacks_room = !self.requests.map.is_empty()
            && self.is_under_limit(TaskKind::Map, processes)
            && !self.fits(TaskKind::Map, processes.count(Stage::BEFORE_ENDING));
        (a_map_lacks_room || self.a_map_is_queued(processes)).then_some(idle)
    }

    pub(super) fn has_queue(&self) -> bool {
        matches!(self.room, Room::Cluster(Cluster { has_queue: true, .. }))
    }

    fn a_map_is_queued(&self, processes: &Processes) -> bool {
        self.has_queue() && !processes.of(TaskKind::Map, Stage::Starting).is_empty()
    }

    fn slow_start_is_over(&self, job: &JobImpl) -> bool {
        let needed = (self.slow_start * job.tasks(TaskKind::Map).len() as f32).ceil();
        job.tally(TaskKind::Map).completed() as f32 >= needed
    }

    fn is_under_limit(&self, kind: TaskKind, processes: &Processes) -> bool {
        self.running_limits[kind]
            .is_none_or(|limit| processes.count(Stage::ALL)[kind] < limit as usize)
    }

    fn fits(&self, kind: TaskKind, beside: ByKind<usize>) -> bool {
        let capacity = match self.room {
            Room::Unknown => return false,
            Room::Uber => return beside == ByKind::default(),
            Room::Cluster(cluster) => cluster.capacity,
        };
        let is_enough = |amount: fn(Resources) -> u32| {
            let size = |kind| u64::from(amount(self.sizes[kind]));
            let in_use: u64 =
                TaskKind::BOTH.map(|kind| beside[kind] as u64 * size(kind)).iter().sum();
            in_use + size(kind) <= amount(capacity).into()
        };
        is_enough(|size| size.memory_mb) && is_enough(|size| size.vcores)
    }
}
