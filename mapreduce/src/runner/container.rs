//! The master's end of a container: a child process, spoken to over its standard streams.

use std::io::{self, BufRead, BufReader};
use std::process::{Child, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use crossbeam_channel::Sender;
use parking_lot::Mutex;
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};
use sprag_job::master::Report;

use super::framework::Framework;
use super::link::Message;
use super::uplink::Uplink;
use super::wire::{self, Request};

/// Dropping it stops the process, if that has not ended.
pub(super) struct Container {
    process: Arc<Process>,
    requests: Sender<Request>,
    watcher: Option<JoinHandle<()>>,
    /// How many attempts it has been given.
    pub(super) attempts: u32,
}

struct Process {
    pid: Pid,
    /// `None` once it is reaped, when its id may belong to another process.
    child: Mutex<Option<Child>>,
    framework: Framework,
    tenant: Mutex<Tenant>,
}

/// Whose process it is.
#[derive(Clone)]
enum Tenant {
    Attempt(Arc<Uplink>),
    /// Its last attempt ended well, and it waits for another.
    Vacant,
    Exited,
}

impl Container {
    pub(super) fn spawn(
        mut command: Command,
        framework: Framework,
        uplink: Arc<Uplink>,
    ) -> io::Result<Self> {
        let name = command.get_program().display().to_string();
        let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child = spawned.map_err(|error| io::Error::other(format!("{name}: {error}")))?;
        let (mut stdin, stdout) =
            child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        let process = Arc::new(Process {
            pid: Pid::from_child(&child),
            child: Mutex::new(Some(child)),
            framework,
            tenant: Mutex::new(Tenant::Attempt(uplink)),
        });

        // A container that does not read must not hold up the launcher, which may have to stop it.
        let (requests, to_write) = crossbeam_channel::unbounded();
        thread::Builder::new().spawn(move || {
            // A write fails only if the container has died, which the other thread reports.
            let _ = to_write.iter().try_for_each(|request| wire::write(&mut stdin, &request));
        })?;
        let watched = Arc::clone(&process);
        let watcher = Some(thread::Builder::new().spawn(move || watched.watch(stdout))?);
        Ok(Self { process, requests, watcher, attempts: 1 })
    }

    /// Hands the process to another attempt, if it is waiting for one.
    pub(super) fn relet(mut self, uplink: &Arc<Uplink>) -> Option<Self> {
        {
            let mut tenant = self.process.tenant.lock();
            let Tenant::Vacant = *tenant else { return None };
            *tenant = Tenant::Attempt(Arc::clone(uplink));
        }
        self.attempts += 1;
        Some(self)
    }

    pub(super) fn ask(&self, request: Request) {
        // A process that cannot take it has ended, and the master will hear of that.
        let _ = self.requests.send(request);
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        self.process.stop();
        // The master waits for the exit of an attempt's process, and knows nothing of this one.
        if matches!(*self.process.tenant.lock(), Tenant::Vacant) {
            let _ = self.watcher.take().map(JoinHandle::join);
        }
    }
}

impl Process {
    fn watch(&self, stdout: ChildStdout) {
        let mut has_answered = false;
        for line in BufReader::new(stdout).split(b'\n').map_while(Result::ok) {
            match serde_json::from_slice(&line) {
                Ok(Message::Report(Report::Exited(how))) => self.evict(Tenant::Vacant, how),
                Ok(message) => {
                    has_answered = true;
                    self.forward(message);
                }
                Err(_) if line.is_empty() => {}
                // The user's `main` printed this before it served the container.
                Err(_) => self.forward(Message::Log(String::from_utf8_lossy(&line).into_owned())),
            }
        }
        let status = self.reap().map_or_else(|error| error.to_string(), |exit| exit.to_string());
        self.evict(Tenant::Exited, describe_exit(self.framework, has_answered, &status));
    }

    fn forward(&self, message: Message) {
        let tenant = self.tenant.lock().clone();
        if let Tenant::Attempt(uplink) = tenant {
            uplink.send(message);
        }
    }

    fn evict(&self, next: Tenant, how: String) {
        let tenant = std::mem::replace(&mut *self.tenant.lock(), next);
        if let Tenant::Attempt(uplink) = tenant {
            uplink.send(Message::Report(Report::Exited(how)));
        }
    }

    fn stop(&self) {
        if let Some(_not_reaped) = &*self.child.lock() {
            self.framework.stop(self.pid);
        }
    }

    /// Waits for the exit, and ends whatever the container left running.
    fn reap(&self) -> io::Result<ExitStatus> {
        // Without the lock, so that a container which lingers can still be stopped.
        let exited = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        rustix::io::retry_on_intr(|| waitid(WaitId::Pid(self.pid), exited))?;
        self.stop();
        self.child.lock().take().expect("only the watching thread reaps").wait()
    }
}

fn describe_exit(framework: Framework, has_answered: bool, status: &str) -> String {
    match (framework, has_answered) {
        (Framework::Local, true) => format!("the container died ({status})"),
        (Framework::Local, false) => format!(
            "the container ended before it began the attempt ({status}); \
             does `main` begin with `serve_container`, and name the job's program?"
        ),
        // When it loses a node, `srun` exits with status 0.
        (Framework::Slurm, true) => format!("the container died, or Slurm lost it (srun {status})"),
        (Framework::Slurm, false) => format!("srun could not start the container ({status})"),
    }
}
