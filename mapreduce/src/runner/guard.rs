//! Cleaning up that happens even if this process is killed with `SIGKILL`.

use std::ffi::OsStr;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};

/// A shell in a process group of its own, which reads a pipe that only this process holds. The
/// system closes that pipe when this process dies, and the shell then acts.
///
/// Dropping the guard kills its whole group.
pub(super) struct Guard(Child);

impl Guard {
    /// Sends `signal`, such as `KILL`, to the commands that [`Self::adopt`] prepared.
    pub(super) fn signalling(signal: &str) -> io::Result<Self> {
        Self::spawn(r#"read _; kill -s "$1" 0"#, &[signal])
    }

    /// Removes folders. The second try takes what a dying task wrote during the first.
    pub(super) fn removing(folders: &[&Path]) -> io::Result<Self> {
        Self::spawn(r#"read _; rm -rf "$@" || rm -rf "$@""#, folders)
    }

    /// Puts the command, and so its descendants, in the guard's process group.
    pub(super) fn adopt(&self, command: &mut Command) {
        command.process_group(self.group().as_raw_pid());
    }

    fn spawn(script: &str, arguments: &[impl AsRef<OsStr>]) -> io::Result<Self> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", script, "guard"]).args(arguments).process_group(0);
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(Self)
    }

    fn group(&self) -> Pid {
        Pid::from_child(&self.0)
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        // Either call can fail only if the group is gone already.
        let _ = kill_process_group(self.group(), Signal::KILL);
        let _ = self.0.wait();
    }
}
