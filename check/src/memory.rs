//! The memory of the process, and the limits that the user and the operating system set on it.

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::Bound;

/// glibc maps twice its arena size of 64 MiB to align a new arena.
const ADDRESS_SPACE_MARGIN: u64 = 128 << 20;

pub(crate) struct MemoryMonitor {
    system: System,
    max_resident: u64,
    /// The limit of `ulimit -v` or `ulimit -d`.
    max_virtual: u64,
    resident: u64,
    virtual_size: u64,
    /// The most that one quota has added to `resident`, beyond what it had reserved.
    max_growth: u64,
    /// The capacity in bytes of the vectors that may double. It is mapped before it is resident.
    pub growable_bytes: usize,
}

impl MemoryMonitor {
    pub fn start(max_memory: Option<u64>) -> Self {
        let mut system = System::new().expect("the operating system reports no memory usage");
        let (resident, virtual_size) = read_usage(&mut system);
        system.refresh_memory();
        let cgroup = system.process(get_pid()).and_then(sysinfo::Process::cgroup_limits);
        let cgroup_free = cgroup.map_or(u64::MAX, |it| it.total_memory.saturating_sub(it.rss));
        let default_limit = resident + system.available_memory().min(cgroup_free) / 4 * 3;
        // Exceeding a cgroup's limit kills the process, so it also caps an explicit limit.
        let hard_limit = resident.saturating_add(cgroup_free / 16 * 15);
        Self {
            system,
            max_resident: max_memory.unwrap_or(default_limit).min(hard_limit),
            max_virtual: read_address_space_limit(),
            resident,
            virtual_size,
            max_growth: 0,
            growable_bytes: 0,
        }
    }

    /// Reads the current usage, and returns whether it has grown little since the last call.
    pub fn sample_growth(&mut self) -> bool {
        let (resident, virtual_size) = read_usage(&mut self.system);
        let growth = resident.saturating_sub(self.resident);
        self.max_growth = self.max_growth.max(growth);
        (self.resident, self.virtual_size) = (resident, virtual_size);
        growth < self.max_resident.min(self.max_virtual) / 128
    }

    /// Fails if a further `bytes` would leave too little memory for the next quota.
    pub fn reserve_bytes(&mut self, bytes: usize) -> Result<(), Bound> {
        self.resident += bytes as u64;
        self.virtual_size += bytes as u64;
        // The next quota may be twice the last, and its states may have more successors.
        let headroom = 3 * self.max_growth;
        let virtual_headroom = headroom + self.growable_bytes as u64 + ADDRESS_SPACE_MARGIN;
        if self.resident + headroom > self.max_resident {
            Err(Bound::Memory(self.max_resident))
        } else if self.virtual_size + virtual_headroom > self.max_virtual {
            Err(Bound::Memory(self.max_virtual))
        } else {
            Ok(())
        }
    }
}

fn get_pid() -> Pid {
    Pid::from_u32(std::process::id())
}

/// Returns the resident and the virtual size of the process, in bytes.
fn read_usage(system: &mut System) -> (u64, u64) {
    let memory = ProcessRefreshKind::nothing().without_tasks().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[get_pid()]), false, memory);
    system.process(get_pid()).map_or((0, 0), |it| (it.memory(), it.virtual_memory()))
}

#[cfg(target_os = "linux")]
fn read_address_space_limit() -> u64 {
    use rustix::process::{Resource, getrlimit};

    let limits = [Resource::As, Resource::Data].map(|resource| getrlimit(resource).current);
    limits.into_iter().flatten().min().unwrap_or(u64::MAX)
}

#[cfg(not(target_os = "linux"))]
fn read_address_space_limit() -> u64 {
    u64::MAX
}
