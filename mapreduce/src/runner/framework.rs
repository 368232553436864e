//! Where containers run: on this machine, or on a Slurm cluster.

use std::io;
use std::num::NonZero;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::thread;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use sprag_job::master::Cluster;
use sprag_job::settings::{SettingError, Settings, keys};
use sprag_job::{AttemptId, JobId, Resources};

use super::guard::Guard;
use super::wire::CONTAINER_ARGUMENT;

/// Slurm queues what it has no room for, so this only bounds the number of `srun` processes.
const SLURM_CAPACITY: Resources = Resources { memory_mb: u32::MAX, vcores: 64 };

/// The choice of `mapreduce.framework.name`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Framework {
    Local,
    Slurm,
}

impl Framework {
    pub(super) fn of(settings: &Settings) -> Result<Self, SettingError> {
        match settings.get(&keys::FRAMEWORK)?.to_ascii_lowercase().as_str() {
            "local" => Ok(Self::Local),
            "slurm" => Ok(Self::Slurm),
            _ => Err(settings.refuse(
                &keys::FRAMEWORK,
                format!(
                    "sprag does not run on that; use -D {0}=local for this machine, \
                     or -D {0}=slurm for a Slurm cluster with a shared file system",
                    keys::FRAMEWORK
                ),
            )),
        }
    }

    pub(super) fn cluster(self) -> Cluster {
        match self {
            Self::Local => Cluster { capacity: this_machine(), has_queue: false },
            Self::Slurm => Cluster { capacity: SLURM_CAPACITY, has_queue: true },
        }
    }

    /// Ends the container that a [`Starter`]'s command began as process `pid`.
    pub(super) fn stop(self, pid: Pid) {
        // This can fail only if there is nothing left to end.
        let _ = match self {
            Self::Local => kill_process_group(pid, Signal::KILL),
            // Killed outright, `srun` would leave its allocation behind.
            Self::Slurm => kill_process(pid, Signal::TERM),
        };
    }
}

/// Makes the commands that start containers. None is in our process group, so Ctrl-C reaches only
/// the master, which then stops them through the job's state machine.
pub(super) struct Starter {
    executable: PathBuf,
    /// An `srun` that waits in Slurm's queue does not read its input, so it cannot see us die.
    sruns: Option<Guard>,
}

impl Starter {
    pub(super) fn new(framework: Framework) -> io::Result<Self> {
        let sruns = (framework == Framework::Slurm).then(|| Guard::signalling("TERM"));
        Ok(Self { executable: std::env::current_exe()?, sruns: sruns.transpose()? })
    }

    pub(super) fn command(&self, job: JobId, attempt: AttemptId, size: Resources) -> Command {
        let mut command = match &self.sruns {
            None => {
                let mut container = Command::new(&self.executable);
                container.process_group(0);
                container
            }
            Some(guard) => {
                let mut srun = Command::new("srun");
                srun.args(["--quiet", "--nodes=1", "--ntasks=1"])
                    .arg(format!("--job-name={}", job.attempt_name(attempt)))
                    .arg(format!("--mem={}M", size.memory_mb))
                    .arg(format!("--cpus-per-task={}", size.vcores))
                    .arg(&self.executable);
                guard.adopt(&mut srun);
                srun
            }
        };
        // The name is there for `ps`.
        command.args([CONTAINER_ARGUMENT, &job.to_string()]);
        command
    }
}

fn this_machine() -> Resources {
    let bytes = sysinfo::System::new().map_or(u64::MAX, |mut system| {
        system.refresh_memory();
        system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory)
    });
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    Resources {
        memory_mb: (bytes >> 20).try_into().unwrap_or(u32::MAX),
        vcores: cores.try_into().unwrap_or(u32::MAX),
    }
}
