//! How a master and a container talk: one line of JSON for each message.
//!
//! The master writes requests to the container's standard input, and reads
//! messages from its standard output. Both ends are the same executable.

use std::io::{self, Write};

use serde::{Deserialize, Serialize};
use sprag_job::master::Order;

use super::attempt::Assignment;

/// The first argument of a process that was started as a container.
pub(super) const CONTAINER_ARGUMENT: &str = "--sprag-container";

/// What a master says to a container.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Request {
    /// Run this attempt. A process that may stay, and whose attempt succeeds, reports that attempt
    /// as exited and waits for the next.
    Run { assignment: Box<Assignment>, may_stay: bool },
    /// For the attempt that is running.
    Order(Order),
}

pub(super) fn is_container() -> bool {
    std::env::args_os().nth(1).is_some_and(|argument| argument == CONTAINER_ARGUMENT)
}

pub(super) fn write(mut pipe: impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    pipe.write_all(&line)
}
