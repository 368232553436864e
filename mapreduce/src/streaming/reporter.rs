//! Reads a command's standard error: counters, status, and lines for the user.

use std::collections::VecDeque;
use std::io::Read;

use sprag_job::settings::keys;

use crate::error::Result;
use crate::input::{Chunks, Delimiter};
use crate::tracker::Tracker;

/// How many lines the error of a failed command shows.
const KEPT_LINES: usize = 20;
/// How many bytes of a line are shown.
const LINE_LIMIT: usize = 4096;

pub(super) struct Reporter<'a> {
    tracker: &'a Tracker<'a>,
    prefix: String,
    status: String,
    last_lines: VecDeque<String>,
}

impl<'a> Reporter<'a> {
    pub(super) fn new(tracker: &'a Tracker<'a>) -> Result<Self> {
        let prefix = tracker.attempt.settings.get(&keys::STREAM_REPORTER_PREFIX)?;
        Ok(Self { tracker, prefix, status: String::new(), last_lines: VecDeque::new() })
    }

    /// Reads to the end, and returns the last lines that were meant for the user.
    pub(super) fn follow(mut self, stderr: impl Read) -> String {
        let mut chunks = Chunks::new(stderr);
        while let Ok(Some(chunk)) = chunks.next(&Delimiter::LineEnd) {
            for (line, _) in Delimiter::LineEnd.split(chunk) {
                self.take(&String::from_utf8_lossy(&line[..line.len().min(LINE_LIMIT)]));
            }
            // A cancelled attempt's command is killed, which ends this loop.
            let _ = self.tracker.report();
        }
        Vec::from(self.last_lines).join("\n")
    }

    fn take(&mut self, line: &str) {
        let supervisor = self.tracker.attempt.supervisor;
        match line.strip_prefix(&self.prefix).and_then(|report| report.split_once(':')) {
            Some(("counter", increment)) => match counter(increment) {
                Some((group, name, amount)) => self.tracker.add_user(group, name, amount),
                None => supervisor.log(&format!("not GROUP,NAME,NUMBER, so not counted: {line}")),
            },
            Some(("status", status)) if status.trim() == self.status => {}
            Some(("status", status)) => {
                status.trim().clone_into(&mut self.status);
                supervisor.log(&format!("status: {}", self.status));
            }
            _ => {
                supervisor.log(line);
                if self.last_lines.len() == KEPT_LINES {
                    self.last_lines.pop_front();
                }
                self.last_lines.push_back(line.to_owned());
            }
        }
    }
}

fn counter(increment: &str) -> Option<(&str, &str, i64)> {
    let (group, rest) = increment.trim().split_once(',')?;
    let (name, amount) = rest.split_once(',')?;
    Some((group, name, amount.parse().ok()?))
}
