//! Shows a running job on standard error: a progress bar on a terminal, and plain lines otherwise.

use std::fmt::Display;
use std::io::{self, IsTerminal};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use sprag_job::master::Announcement;
use sprag_job::{ByKind, Entity, ExternalJobState, JobId};
use sprag_mapreduce::Notice;

use crate::print;

/// The least time between two plain lines of progress, but for the last.
const LINE_INTERVAL: Duration = Duration::from_secs(1);

pub struct Monitor {
    job: JobId,
    is_verbose: bool,
    bar: Option<ProgressBar>,
    seen: Mutex<Seen>,
}

struct Seen {
    states: Vec<ExternalJobState>,
    progress: String,
    printed_progress: String,
    printed_at: Instant,
}

impl Monitor {
    pub fn new(job: JobId, is_verbose: bool) -> Self {
        let bar = || {
            let style = ProgressStyle::with_template("{wide_bar} {msg}");
            ProgressBar::new(100).with_style(style.expect("the template is well formed"))
        };
        let seen = Seen {
            states: vec![ExternalJobState::New],
            progress: String::new(),
            printed_progress: String::new(),
            printed_at: Instant::now(),
        };
        Self { job, is_verbose, bar: io::stderr().is_terminal().then(bar), seen: seen.into() }
    }

    pub fn show(&self, notice: Notice) {
        match notice {
            Notice::Log(line) => self.print(line),
            Notice::Master(announcement) => self.announce(announcement),
            _ => {}
        }
    }

    /// Clears the bar, and gives the states that the job went through as clients see them.
    pub fn finish(&self) -> Vec<ExternalJobState> {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
        self.seen().states.clone()
    }

    fn announce(&self, announcement: Announcement) {
        match announcement {
            Announcement::Decided(decision) => self.print(decision.log_line(self.job)),
            Announcement::State(state) => self.seen().states.push(state),
            Announcement::Transitioned(Entity::Job, line) => {
                self.seen().print_progress();
                self.print(line);
            }
            Announcement::Transitioned(_, line) if self.is_verbose => self.print(line),
            Announcement::Progress { job, tasks } => self.progress(job, tasks),
            Announcement::AttemptFailed(attempt, reason) => {
                self.print(format_args!("{} failed: {reason}", self.job.attempt_name(attempt)));
            }
            Announcement::Speculating(task) => self.print(format_args!(
                "{} is slow, so it gets a speculative attempt",
                self.job.task_name(task)
            )),
            _ => {}
        }
    }

    fn progress(&self, job: f32, tasks: ByKind<f32>) {
        let percent = |fraction: f32| (fraction * 100.0) as u64;
        let text = format!("map {}% reduce {}%", percent(tasks.map), percent(tasks.reduce));
        if let Some(bar) = &self.bar {
            bar.set_position(percent(job));
            bar.set_message(text);
        } else if tasks != ByKind::default() {
            let mut seen = self.seen();
            seen.progress = text;
            if seen.printed_at.elapsed() >= LINE_INTERVAL {
                seen.print_progress();
            }
        }
    }

    fn print(&self, line: impl Display) {
        match &self.bar {
            Some(bar) => bar.suspend(|| print::note(line)),
            None => print::note(line),
        }
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Seen {
    fn print_progress(&mut self) {
        if self.progress != self.printed_progress {
            print::note(&self.progress);
            self.printed_progress.clone_from(&self.progress);
            self.printed_at = Instant::now();
        }
    }
}
