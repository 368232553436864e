//! The driver that runs a core on real threads and a real clock.

#[cfg(feature = "tokio")]
mod async_service;
mod builder;
mod dispatcher;
#[cfg(feature = "metrics")]
mod metrics;
mod observers;
mod partition;
#[cfg(test)]
mod protocol_tests;
mod service;
mod sharded;
mod sink;
mod startup;
mod supervisor;
mod threads;
mod worker;

#[cfg(feature = "tokio")]
pub use async_service::{AsyncOptions, AsyncResult, CommandError, Retry};
pub use builder::{Builder, SpawnError};
pub use dispatcher::AsyncDispatcher;
pub use sharded::ShardedDispatcher;
