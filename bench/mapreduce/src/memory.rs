//! The memory of a process and its children.

use std::process::Child;
use std::thread::sleep;
use std::time::Duration;

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

const SAMPLE_INTERVAL: Duration = Duration::from_millis(5);

/// The most bytes that were resident at once while `job` ran, by sampling.
pub fn peak(mut job: Child) -> u64 {
    let (mut system, master) = (System::new().unwrap(), Pid::from_u32(job.id()));
    let memory = ProcessRefreshKind::nothing().with_memory().without_tasks();
    let mut peak = 0;
    while job.try_wait().unwrap().is_none() {
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, memory);
        let family = system
            .processes()
            .values()
            .filter(|it| it.pid() == master || it.parent() == Some(master));
        peak = peak.max(family.map(|process| process.memory()).sum());
        sleep(SAMPLE_INTERVAL);
    }
    assert!(job.wait().unwrap().success());
    peak
}
