//! The service that runs each attempt of a job as a process group.

use std::collections::HashMap;
use std::io;
use std::process::Stdio;
use std::sync::{Arc, Mutex, PoisonError};

use rustix::process::{Pid, Signal, kill_process_group};
use sprag_dispatcher::{Address, AsyncResult, Responder};
use tokio::process::Child;
use tokio::sync::watch;

use crate::machines::{CiEvent, Command, JobEvent, JobKey, LEASE_TIMEOUT, PipelineId};

type Event = (Address<PipelineId>, CiEvent);

const HEARTBEATS_PER_LEASE: u32 = 6;

pub struct Executor {
    shell_command: String,
    /// By job and attempt: whether it is to be killed. Its `Launch` holds the only receiver.
    /// Entries stay, because the task of a `Kill` can run before that of its `Launch`.
    kill_flags: Mutex<HashMap<(JobKey, u8), watch::Sender<bool>>>,
}

impl Executor {
    pub fn new(shell_command: &str) -> Self {
        Self { shell_command: shell_command.to_owned(), kill_flags: Mutex::default() }
    }

    pub async fn perform_command(
        self: Arc<Self>,
        (address, command): (Address<PipelineId>, Command),
        responder: Responder<Event>,
    ) -> AsyncResult<Event> {
        let job = JobKey::from_command(address, &command);
        let response = match command {
            Command::Launch { attempt } => {
                self.run_attempt(&job, attempt, &responder).await.unwrap_or_else(|error| {
                    eprintln!("cannot run `sh` for the job {job:?}: {error}");
                    Some(JobEvent::Crashed { attempt })
                })
            }
            Command::Kill { attempt } => {
                let kill_flag = self.get_kill_flag(&job, attempt);
                kill_flag.send_replace(true);
                kill_flag.closed().await;
                Some(JobEvent::Killed { attempt })
            }
        };
        Ok(response.map(|event| job.wrap_event(event)))
    }

    /// Returns `None` if the attempt was killed, once its process has exited.
    async fn run_attempt(
        &self,
        job: &JobKey,
        attempt: u8,
        responder: &Responder<Event>,
    ) -> io::Result<Option<JobEvent>> {
        let mut kill_flag = self.get_kill_flag(job, attempt).subscribe();
        if *kill_flag.borrow_and_update() {
            return Ok(None);
        }
        let mut child = self.spawn_shell(job, attempt)?;
        let group = ProcessGroup::new(&child);
        let mut heartbeats = tokio::time::interval(LEASE_TIMEOUT / HEARTBEATS_PER_LEASE);
        loop {
            tokio::select! {
                status = child.wait() => return Ok(Some(match status?.success() {
                    true => JobEvent::Passed { attempt },
                    false => JobEvent::Crashed { attempt },
                })),
                _ = kill_flag.changed() => break,
                _ = heartbeats.tick() => {
                    let heartbeat = job.wrap_event(JobEvent::Heartbeat { attempt });
                    responder.send_async(heartbeat).await.ok();
                }
            }
        }
        drop(group);
        child.wait().await?;
        Ok(None)
    }

    fn spawn_shell(&self, job: &JobKey, attempt: u8) -> io::Result<Child> {
        tokio::process::Command::new("sh")
            .args(["-c", &self.shell_command])
            .env("JOB_INDEX", job.get_address().get_index().unwrap_or(0).to_string())
            .env("JOB_ATTEMPT", attempt.to_string())
            .stdin(Stdio::null())
            .process_group(0)
            .spawn()
    }

    fn get_kill_flag(&self, job: &JobKey, attempt: u8) -> watch::Sender<bool> {
        let mut kill_flags = self.kill_flags.lock().unwrap_or_else(PoisonError::into_inner);
        kill_flags.entry((job.clone(), attempt)).or_default().clone()
    }
}

/// Kills a shell and everything that it started when dropped, however the attempt ends.
struct ProcessGroup(Option<Pid>);

impl ProcessGroup {
    fn new(leader: &Child) -> Self {
        Self(leader.id().and_then(|id| Pid::from_raw(id.cast_signed())))
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        // It fails if every process has already exited.
        self.0.and_then(|id| kill_process_group(id, Signal::KILL).ok());
    }
}
