//! A model checker and fault injector for the handlers that run in production.
//!
//! Put a handler in a [`System`], say who is outside and what must hold, and a [`Checker`] tries
//! every order in which events, answers and timers can reach it.
//!
//! ```
//! use std::time::Duration;
//! use sprag_check::{Checker, System};
//! use sprag_dispatcher::{Keyed, KeyedOutbox};
//! use sprag_fsm::{Event, State, table};
//!
//! #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
//! enum Stage { New, Paying, Done }
//! #[derive(Clone, Debug, Hash, Event)]
//! enum Input { Place, Paid, Timeout }
//! #[derive(Clone, Debug, Hash)]
//! struct Charge;
//! #[derive(Clone, Default, Hash)]
//! struct Order;
//!
//! table! {
//!     static ORDER: Table<Order>;
//!     name "order";
//!     type State = Stage;
//!     type Event = Input;
//!     type Context<'a> = KeyedOutbox<'a, u32, Input, Charge>;
//!
//!     initial New;
//!     final Done;
//!     timeout Paying after Duration::from_secs(30) => Timeout;
//!
//!     New    + Place   => Paying : cx.command(Charge);
//!     Paying + Timeout => Paying : cx.command(Charge);
//!     Paying + Paid    => Done;
//! }
//!
//! // The world outside is a customer, and a bank that counts its charges.
//! let system = System::new(Keyed::new(&ORDER), 0)
//!     .must_send("customer", [(7, Input::Place)])
//!     .service("bank", |_| true, |charges, (order, Charge), turn| {
//!         *charges += 1;
//!         turn.send((order, Input::Paid));
//!     });
//!
//! // In a test, end this line with `.assert_passed()`.
//! let report = Checker::new(system).always("one charge", |now| *now.world() <= 1).check();
//!
//! assert_eq!(report.findings[0].to_string(), "\
//! always: one charge
//!   1. customer sends (7, Place)
//!   2. deliver (7, Place): order New => Paying, command (7, Charge)
//!   3. bank performs (7, Charge) and sends (7, Paid)
//!   4. a timer fires (7, Timeout): order Paying => Paying, command (7, Charge)
//!   5. bank performs (7, Charge) and sends (7, Paid)
//! ");
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Lose, duplicate or reorder events and commands, or crash | [`Fault`] |
//! | Check a recorded run against the model | [`Checker::validate_recording`] |
//! | Check many keys or children | [`Decomposition`] |
//! | Sample a space that is too large to search | [`Checker::walk`] |
//! | Step a system by hand | [`Simulation`] |
//! | Draw, save and replay a counterexample | [`Trace`], [`SavedTrace`] |
//! | Send each state every event that it has no row for | [`Matrix`] |
//! | List the rows never taken | [`Coverage`] |
//! | Make sequences of events for proptest | [`strategy`] |
//! | Check something that is not a handler | [`Model`] |

mod checker;
mod composition;
mod limits;
mod memory;
mod model;
mod panics;
mod property;
mod reduction;
mod report;
mod result;
mod run;
mod search;
mod system;
mod testing;
mod trace;
mod walk;

pub use checker::Checker;
pub use model::{Halt, Model, Role, SequenceMessage};
pub use report::{Bound, BoundHit, Example, Finding, Progress, Report, Verdict};
pub use system::{
    ByKey, Checkable, Decomposition, Fault, Separable, Simulation, SimulationError, Situation,
    System, SystemAction, Turn, ValidationError, Value,
};
pub use testing::coverage::Coverage;
pub use testing::matrix::{Matrix, refuses};
pub use testing::strategy;
pub use trace::{ReplayError, SavedTrace, Step, Trace};

#[cfg(doctest)]
#[doc = include_str!("../../docs/checking.md")]
struct Manual;

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct Readme;
