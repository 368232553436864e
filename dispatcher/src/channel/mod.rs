//! The handles through which other threads and tasks reach a dispatcher, and the state they share
//! with its workers.

pub(crate) mod activity;
pub(crate) mod backlog;
#[cfg(not(test))]
mod barrier;
#[cfg(not(test))]
mod biased_lock;
pub(crate) mod buffer;
pub(crate) mod client;
mod coalescer;
pub(crate) mod command;
mod error;
pub(crate) mod ingress;
pub(crate) mod request;
mod responder;
mod sender;
pub(crate) mod shared;
#[cfg(test)]
mod shuttle_sync;
pub(crate) mod stats;
pub(crate) mod subscription;
pub(crate) mod sync;
#[cfg(not(test))]
mod thread_flag;

pub use client::Client;
pub use coalescer::Coalescer;
pub use error::{AskError, SendError};
pub use request::Request;
pub use responder::Responder;
pub use sender::{Sender, Sending};
pub use stats::{KindStats, Stats};
pub use subscription::{Missed, Subscription};
