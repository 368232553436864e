//! Typed transition tables that can be run, listed, analysed and drawn.
//!
//! Write a lifecycle once with [`table!`], and give each instance a [`Machine`]:
//!
//! ```
//! use sprag_fsm::{Event, Machine, State, table};
//!
//! #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
//! enum Stage { Open, Paid, Shipped, Cancelled }
//!
//! #[derive(Event)]
//! enum Input { Pay(u32), Ship, Cancel }
//!
//! struct Order { due: u32 }
//!
//! table! {
//!     static ORDER: Table<Order>;
//!     type State = Stage;
//!     type Event = Input;
//!     type Context<'a> = Vec<&'static str>; // The mail to send.
//!     initial Open;
//!     final Shipped | Cancelled;
//!
//!     Open        + Pay(cents) => stay | Paid : pay;
//!     Paid        + Ship       => Shipped     : cx.push("on its way");
//!     Open | Paid + Cancel     => Cancelled   : cx.push("cancelled");
//! }
//!
//! fn pay(order: &mut Order, _: &mut Vec<&str>, cents: u32) -> Stage {
//!     order.due = order.due.saturating_sub(cents);
//!     if order.due == 0 { Stage::Paid } else { Stage::Open }
//! }
//!
//! let mut outbox = Vec::new();
//! let mut order = Machine::start(&ORDER, Order { due: 500 }, &mut outbox);
//! order.step(Input::Pay(500), &mut outbox)?;
//! order.step(Input::Ship, &mut outbox)?;
//! assert_eq!((order.state(), &outbox[..]), (Stage::Shipped, &["on its way"][..]));
//!
//! let refused = order.step(Input::Cancel, &mut outbox).unwrap_err();
//! assert_eq!(refused.to_string(), "Invalid event: Cancel at Shipped");
//! # Ok::<(), sprag_fsm::StepError<Order>>(())
//! ```
//!
//! A misspelt name, a duplicate row or an unreachable state is a compile error. The [`Table`] is
//! data: you can [list](Table::rows), [compare](Table::diff) and [draw](Table::diagram) it, derive
//! another from it, or build one at run time with a [`StateMachineFactory`].
//!
//! The crate is `no_std` with `alloc`, and has no threads, clock or I/O. Feature `serde` saves
//! machines, and feature `tracing` adds a [`Listener`] that logs.

#![no_std]

extern crate alloc;

mod analysis;
mod cell;
mod context;
mod deferred;
mod diagram;
mod error;
mod factory;
mod hook;
mod lifecycle;
mod listener;
mod machine;
mod mistake;
mod resolve;
mod row;
mod rule;
#[cfg(feature = "serde")]
mod saving;
mod scope;
mod step;
mod table;
mod timeout;
mod timers;
#[cfg(feature = "tracing")]
mod traced;

#[doc(hidden)]
pub mod macro_support;

pub use analysis::Difference;
pub use context::{Context, Observation};
pub use deferred::Deferred;
pub use diagram::Diagram;
pub use error::StepError;
pub use factory::StateMachineFactory;
pub use hook::HookResult;
pub use lifecycle::{Event, EventKind, KindOf, Lifecycle, State};
pub use listener::Listener;
pub use machine::Machine;
pub use mistake::{BuildError, Mistake};
pub use row::{Action, Row};
pub use rule::{Rule, Source};
#[cfg(feature = "serde")]
pub use saving::{Saved, by_name};
pub use scope::{Group, Scope};
pub use step::Step;
pub use table::Table;
pub use timeout::TimeoutSpec;
pub use timers::{PeriodicTimeouts, StateTimeout, Timeouts};
#[cfg(feature = "tracing")]
pub use traced::Tracing;

/// Implements [`State`](trait@State) and `Display` for an enum without fields.
///
/// A state's printed name is its variant's, unless `#[state(..)]` sets `rename_all` or `prefix` on
/// the enum, or `name` on the variant. The cases are `SCREAMING_SNAKE_CASE`, `snake_case` and
/// `kebab-case`.
///
/// ```
/// use sprag_fsm::State;
///
/// #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
/// #[state(rename_all = "SCREAMING_SNAKE_CASE")]
/// enum Stage {
///     KillWait,
///     #[state(name = "ERROR")]
///     Broken,
/// }
///
/// assert_eq!(Stage::KillWait.to_string(), "KILL_WAIT");
/// assert_eq!(Stage::from_name("ERROR"), Some(Stage::Broken));
/// ```
pub use sprag_fsm_macros::State;

/// Implements [`Event`](trait@Event) for an enum `Name`, and defines `NameKind`, the same enum
/// without payloads.
///
/// `#[event(..)]` sets printed names as `#[state(..)]` does for [`State`](macro@State).
///
/// ```
/// use sprag_fsm::Event;
///
/// #[derive(Event)]
/// #[event(rename_all = "SCREAMING_SNAKE_CASE", prefix = "JOB_")]
/// enum Input {
///     TaskDone(u32),
/// }
///
/// assert_eq!(Input::TaskDone(7).kind(), InputKind::TaskDone);
/// assert_eq!(Input::TaskDone(7).name(), "JOB_TASK_DONE");
/// ```
pub use sprag_fsm_macros::Event;

#[doc = include_str!("table_macro.md")]
pub use sprag_fsm_macros::table;

#[cfg(doctest)]
#[doc = include_str!("../../docs/tables.md")]
struct Manual;
