//! One event loop, driven by a thread or by a virtual clock.
//!
//! A [`Handler`] changes its own data and records in an [`Outbox`] what should follow: events,
//! commands for the outside world, timers. [`AsyncDispatcher`] runs it on a thread, and
//! [`Simulator`] runs the same handler step by step. A `sprag_fsm` machine is a handler, and so is
//! a [`Keyed`] collection of a million of them.
//!
//! ```
//! use std::time::Duration;
//! use sprag_dispatcher::{AsyncDispatcher, Keyed, KeyedOutbox, Simulator};
//! use sprag_fsm::{Event, State, table};
//!
//! #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
//! enum Stage { New, Paying, Paid, Lapsed }
//! #[derive(Clone, Debug, Event)]
//! enum Input { Place(u32), Charged, Expired }
//! #[derive(Clone, Debug, PartialEq)]
//! struct Charge(u32);
//! #[derive(Default)]
//! struct Order;
//!
//! table! {
//!     static ORDER: Table<Order>;
//!     type State = Stage;
//!     type Event = Input;
//!     type Context<'a> = KeyedOutbox<'a, u64, Input, Charge>;
//!
//!     initial New;
//!     final Paid | Lapsed;
//!     timeout Paying after Duration::from_secs(30) => Expired;
//!
//!     New    + Place(cents) => Paying : cx.command(Charge(cents));
//!     Paying + Charged      => Paid;
//!     Paying + Expired      => Lapsed;
//! }
//!
//! // In production a service performs the commands and answers with events.
//! let dispatcher = AsyncDispatcher::builder(Keyed::new(&ORDER).keep_finished())
//!     .service("bank", |_| true, |(order, Charge(_)), reply| {
//!         reply.answer((order, Input::Charged));
//!     })
//!     .spawn()?;
//! dispatcher.sender().send((7, Input::Place(250)))?;
//! let stopped = dispatcher.drain(Duration::from_secs(10))?;
//! assert_eq!(stopped.handler.state(&7), Some(Stage::Paid));
//!
//! // In a test the bank stays silent, and half a minute takes no time.
//! let mut simulator = Simulator::new(Keyed::new(&ORDER).keep_finished());
//! simulator.send((7, Input::Place(250)));
//! simulator.advance(Duration::from_secs(30))?;
//! assert_eq!(simulator.commands(), [(7, Charge(250))]);
//! assert_eq!(simulator.handler().state(&7), Some(Stage::Lapsed));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | See |
//! |---|---|
//! | send, and ask for an answer | [`Sender`], [`Client`], [`Coalescer`] |
//! | run slow work | [`Builder::service`], `Builder::async_service` |
//! | put several types of machine on one queue | [`Router`], [`event_union!`] |
//! | spawn child machines | [`Nodes`], [`NodeOutbox`], [`NodeKey`] |
//! | use more threads | [`Builder::spawn_sharded`] |
//! | stop, and start again later | [`AsyncDispatcher::drain`], [`Snapshot`] |
//! | write another driver | [`Core`] |
//! | observe | [`Sender::stats`], [`Client::subscribe`], [`Builder::record`] |
//!
//! The feature `serde`, on by default, stores snapshots. `tokio` adds async services.
//! `tracing` and `metrics` report to those crates.

mod channel;
mod clock;
mod core;
mod effect;
mod error;
mod fingerprint;
mod handler;
mod handlers;
mod id;
mod outbox;
mod recording;
mod runtime;
mod schema;
mod simulator;
mod snapshot;

pub use channel::{
    AskError, Client, Coalescer, KindStats, Missed, Request, Responder, SendError, Sender, Sending,
    Stats, Subscription,
};
pub use effect::{CommandFilter, Effect, MAX_CATCH_UP, Period};
pub use error::{Failed, Failure};
pub use fingerprint::{compute_fingerprint, compute_fingerprint_at};
pub use handler::{Endpoint, EndpointName, Handler, MachineView, OutboxOf, SendHandler, Shardable};
pub use handlers::{
    Address, ChildCounts, ChildStatus, ChildTables, Envelope, EventUnion, Keyed, KeyedError,
    KeyedOutbox, MAX_TREE_DEPTH, Node, NodeError, NodeKey, NodeOutbox, Nodes, Outcome, Parent,
    RequestError, Root, RouteError, Router,
};
pub use id::{CommandId, Incarnation, MachineId};
pub use outbox::{Mark, Outbox};
pub use recording::{Recording, ReplayError, Source, Step};
pub use runtime::{AsyncDispatcher, Builder, ShardedDispatcher, SpawnError};
#[cfg(feature = "tokio")]
pub use runtime::{AsyncOptions, AsyncResult, CommandError, Retry};
pub use schema::{Schema, TableSchema};
pub use simulator::Simulator;
pub use snapshot::{
    Inboxes, Incomplete, Issuers, PendingTimer, RestoredTimers, Snapshot, UnfinishedCommand,
};
#[cfg(feature = "serde")]
pub use snapshot::{Migrations, Restore, SnapshotError, Storable, StoredMachine};

pub use self::core::{
    Batch, Cancellation, CommandChange, CommandExport, Core, DriverMessage, InDoubt, Limits,
    Message, ServiceRoute, Sink, Ticket,
};

#[cfg(doctest)]
#[doc = include_str!("../../docs/dispatcher.md")]
struct Manual;

#[cfg(doctest)]
#[doc = include_str!("../../docs/children.md")]
struct ChildrenManual;

#[cfg(all(doctest, feature = "tokio"))]
#[doc = include_str!("../../docs/services.md")]
struct ServiceManual;

#[cfg(all(doctest, feature = "serde"))]
#[doc = include_str!("../../docs/snapshots.md")]
struct SnapshotManual;
