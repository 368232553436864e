//! The dispatcher, through its public API, on real threads.

mod async_service;
mod back_pressure;
mod commands;
mod hadoop_bugs;
mod keyed;
mod migrations;
mod observing;
mod on_tokio;
mod properties;
mod restarts;
mod retention;
mod scheduling;
mod senders;
mod sharding;
mod shop;
mod snapshot_files;
mod snapshots;
mod stopping;
mod stored_values;
mod subscriptions;
mod support;
mod timers;
