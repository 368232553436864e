//! What a job shows on a terminal.

use std::fs::File;
use std::io::Read;
use std::process::Stdio;

use rustix::fs::{Mode, OFlags, open};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

use crate::common::Sandbox;

#[test]
fn progress_is_a_bar_and_not_lines() {
    let screen = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    grantpt(&screen).and_then(|()| unlockpt(&screen)).unwrap();
    let flags = OFlags::WRONLY | OFlags::NOCTTY | OFlags::CLOEXEC;
    let terminal = open(ptsname(&screen, Vec::new()).unwrap(), flags, Mode::empty()).unwrap();

    let sandbox = Sandbox::with_small_input();
    let mut command = sandbox.command(["wordcount", "in", "out"]);
    let mut job =
        command.env("TERM", "xterm").stdout(Stdio::null()).stderr(terminal).spawn().unwrap();
    drop(command);
    let mut shown = Vec::new();
    // A terminal that nobody holds any more ends with an error.
    let _ = File::from(screen).read_to_end(&mut shown);
    assert!(job.wait().unwrap().success());

    let shown = String::from_utf8(shown).unwrap();
    assert!(shown.contains('█') && shown.contains("reduce 100%"), "{shown}");
    assert!(!shown.contains("%\r\n"), "{shown}");
}
