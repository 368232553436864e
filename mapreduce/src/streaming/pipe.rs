//! Runs one command: the caller feeds its input while two threads drain its output and its errors.

use std::io::{self, ErrorKind, Write};
use std::os::fd::AsFd;
use std::panic::resume_unwind;
use std::process::{Child, ChildStdin, ChildStdout, Stdio};
use std::thread::{self, ScopedJoinHandle};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{ioctl_fionbio, retry_on_intr};
use sprag_job::settings::keys;

use super::launch::{Launcher, words};
use super::reporter::Reporter;
use crate::AttemptError;
use crate::error::Result;
use crate::input::{Chunks, Delimiter};
use crate::tracker::Tracker;

const BUFFER: usize = 128 << 10;

/// A command in its role.
pub(super) struct Pipe<'a> {
    pub(super) role: &'a str,
    pub(super) line: &'a str,
    /// What it is given, in words for an error.
    pub(super) input: &'a str,
    pub(super) launcher: &'a Launcher,
    pub(super) tracker: &'a Tracker<'a>,
}

impl Pipe<'_> {
    /// Runs the command on what `feed` writes, and gives each line that it prints to `collect`.
    pub(super) fn run<T>(
        &self,
        feed: impl FnOnce(&mut Feed<'_>) -> Result<T>,
        collect: impl FnMut(&[u8]) -> Result<()> + Send,
    ) -> Result<T> {
        let supervisor = self.tracker.attempt.supervisor;
        let reporter = Reporter::new(self.tracker)?;
        let mut child = self.spawn()?;
        let streams = child.stdout.take().zip(child.stderr.take());
        let (stdout, stderr) = streams.expect("the streams are piped");
        widen(&stdout);

        thread::scope(|scope| {
            // Whichever side fails kills the command, or the other side would wait for it.
            let collecting = scope.spawn(move || {
                self.drain(stdout, collect).inspect_err(|_| supervisor.kill_commands())
            });
            let listening = scope.spawn(move || reporter.follow(stderr));
            let mut input = Feed { pipe: self, child, buffer: Vec::new(), has_failed: false };
            let fed = input.run(feed).inspect_err(|_| supervisor.kill_commands());
            // The status of a command that was killed just now says nothing, but it must be reaped.
            let _ = input.child.wait();

            let (collected, last_lines) = (join(collecting), join(listening));
            self.tracker.report()?;
            collected?;
            fed.map_err(|error| match error {
                AttemptError::User { cause, .. } if input.has_failed && !last_lines.is_empty() => {
                    self.failure(format!("{cause}. Its standard error ends:\n{last_lines}"))
                }
                error => error,
            })
        })
    }

    fn spawn(&self) -> Result<Child> {
        let mut command = self.launcher.command(self.line).map_err(|cause| self.failure(cause))?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let adopted = self.tracker.attempt.supervisor.adopt(&mut command);
        adopted.and_then(|()| command.spawn()).map_err(|cause| {
            let advice = match cause.kind() {
                ErrorKind::NotFound | ErrorKind::PermissionDenied => {
                    "; it must be in PATH, or be a file that is executable or starts with #!"
                }
                _ => "",
            };
            let program = command.get_program().display();
            self.failure(format!("cannot start {program}: {cause}{advice}"))
        })
    }

    fn drain(
        &self,
        stdout: ChildStdout,
        mut collect: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let mut chunks = Chunks::new(stdout);
        let unreadable = |cause| self.failure(format!("cannot read its output: {cause}"));
        while let Some(chunk) = chunks.next(&Delimiter::LineEnd).map_err(unreadable)? {
            Delimiter::LineEnd.split(chunk).try_for_each(|(line, _)| collect(line))?;
            self.tracker.report()?;
        }
        Ok(())
    }

    fn failure(&self, cause: impl ToString) -> AttemptError {
        AttemptError::User {
            who: format!("the {} `{}`", self.role, self.line),
            input: self.input.to_owned(),
            cause: cause.to_string().into(),
        }
    }
}

/// Lets a pipe hold two buffers, so that its ends take turns less often. It works as it is, too.
fn widen(_pipe: impl AsFd) {
    #[cfg(target_os = "linux")]
    let _ = rustix::pipe::fcntl_setpipe_size(_pipe, 2 * BUFFER);
}

fn join<T>(thread: ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| resume_unwind(panic))
}

/// A command's standard input. What is written after the command has ended well is dropped.
pub(super) struct Feed<'a> {
    pipe: &'a Pipe<'a>,
    child: Child,
    buffer: Vec<u8>,
    /// Whether the command ended badly.
    has_failed: bool,
}

impl Feed<'_> {
    /// Writes `parts` and a line end, perhaps later.
    #[inline]
    pub(super) fn write_line<const N: usize>(&mut self, parts: [&[u8]; N]) -> Result<()> {
        parts.iter().for_each(|part| self.buffer.extend_from_slice(part));
        self.buffer.push(b'\n');
        if self.buffer.len() < BUFFER { Ok(()) } else { self.flush() }
    }

    /// Writes whole lines now. Each time the command takes some, `taken` is told how many bytes
    /// have gone, so a command that reads slowly still shows progress.
    pub(super) fn send(&mut self, lines: &[u8], taken: impl Fn(usize) -> Result<()>) -> Result<()> {
        let mut sent = 0;
        while sent < lines.len() {
            match self.child.stdin.as_mut().map(|stdin| write_some(stdin, &lines[sent..])) {
                Some(Ok(count)) => sent += count,
                Some(Err(error)) if error.kind() == ErrorKind::BrokenPipe => self.close()?,
                Some(Err(error)) => return Err(self.pipe.failure(error)),
                None => sent = lines.len(),
            }
            taken(sent)?;
        }
        Ok(())
    }

    fn run<T>(&mut self, feed: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if let Some(stdin) = &self.child.stdin {
            widen(stdin);
            ioctl_fionbio(stdin, true).map_err(|error| self.pipe.failure(error))?;
        }
        let fed = feed(self)?;
        self.flush()?;
        self.close().map(|()| fed)
    }

    fn flush(&mut self) -> Result<()> {
        let (tracker, mut buffer) = (self.pipe.tracker, std::mem::take(&mut self.buffer));
        self.send(&buffer, |_| tracker.report())?;
        buffer.clear();
        self.buffer = buffer;
        Ok(())
    }

    /// Ends the command's input, and waits for it to exit.
    fn close(&mut self) -> Result<()> {
        let status = self.child.wait().map_err(|error| self.pipe.failure(error))?;
        let is_strict = self.pipe.tracker.attempt.settings.get(&keys::STREAM_EXIT_IS_FAILURE)?;
        // A signal is a failure whatever the settings say: the output was cut off at random.
        self.has_failed = status.code().is_none_or(|code| code != 0 && is_strict);
        if !self.has_failed {
            return Ok(());
        }
        let is_pipeline = self.pipe.line.contains(" | ") && words(self.pipe.line).contains(&"|");
        let advice =
            if is_pipeline { ". There is no shell: give a pipeline to `sh -c`" } else { "" };
        Err(self.pipe.failure(format!("it ended with {status}{advice}")))
    }
}

/// Waits for room in the pipe, and fills it. A blocking write would wait until all had gone.
fn write_some(stdin: &mut ChildStdin, bytes: &[u8]) -> io::Result<usize> {
    loop {
        match stdin.write(bytes) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                retry_on_intr(|| poll(&mut [PollFd::new(stdin, PollFlags::OUT)], None))?;
            }
            written => return written,
        }
    }
}
