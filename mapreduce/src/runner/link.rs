//! An attempt's line to the master.

use std::io;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use sprag_job::Status;
use sprag_job::master::Report;

use super::guard::Guard;
use crate::Supervisor;

/// What an attempt says.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Message {
    /// For the master.
    Report(Report),
    /// For the user.
    Log(String),
}

/// The [`Supervisor`] of every attempt. The modes differ only in how a message is sent.
pub(super) struct Link {
    send: Box<dyn Fn(Message) + Send + Sync>,
    report_interval: Duration,
    last_report: Mutex<Option<Instant>>,
    is_cancelled: AtomicBool,
    /// Made for the first command, so that a task without any pays nothing.
    commands: Mutex<Option<Guard>>,
}

impl Link {
    pub(super) fn new(
        report_interval: Duration,
        send: impl Fn(Message) + Send + Sync + 'static,
    ) -> Self {
        Self {
            send: Box::new(send),
            report_interval,
            last_report: Mutex::default(),
            is_cancelled: AtomicBool::default(),
            commands: Mutex::default(),
        }
    }

    pub(super) fn tell(&self, report: Report) {
        (self.send)(Message::Report(report));
    }

    pub(super) fn cancel(&self) {
        self.is_cancelled.store(true, Ordering::Relaxed);
        self.kill_commands();
    }
}

impl Supervisor for Link {
    fn report(&self, status: &Status) {
        let mut last_report = self.last_report.lock();
        if last_report.is_none_or(|last| last.elapsed() >= self.report_interval) {
            *last_report = Some(Instant::now());
            self.tell(Report::Status(Box::new(status.clone())));
        }
    }

    fn log(&self, line: &str) {
        (self.send)(Message::Log(line.to_owned()));
    }

    fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::Relaxed)
    }

    fn adopt(&self, command: &mut Command) -> io::Result<()> {
        // The lock orders this against `cancel`: either it sees our guard, or we see its flag.
        let mut commands = self.commands.lock();
        if self.is_cancelled() {
            return Err(io::Error::other("the attempt was cancelled"));
        }
        let guard = commands.take().map_or_else(|| Guard::signalling("KILL"), Ok)?;
        commands.insert(guard).adopt(command);
        Ok(())
    }

    fn kill_commands(&self) {
        *self.commands.lock() = None;
    }
}
