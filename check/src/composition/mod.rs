//! Compositional search: each part of a system is explored alone, and reduced to its interface.
//!
//! 1. A part's states form a [`LocalGraph`]. Most of its edges are *internal*: they send nothing,
//!    inject no fault, and leave unchanged the *view*, which is all that properties read of the part.
//! 2. An [`Automaton`] removes those edges by the subset construction, and its minimal form is the
//!    part's [`Interface`].
//! 3. The [`Product`] of the interfaces is a model whose state is one integer for each part. Internal
//!    steps of different parts are never interleaved, and identical parts are sorted.
//!
//! A part is given only the messages that the product sends to it. So the three steps are repeated
//! until the product sends no message that an interface lacks.

mod automaton;
mod graph;
mod interface;
mod label;
mod product;
mod symmetry;

pub(crate) use self::automaton::Automaton;
pub(crate) use self::graph::{LocalGraph, Move, Node, Observation, Quiescence};
pub(crate) use self::interface::Interface;
pub(crate) use self::label::{INTERNAL, Label, LabelId, Labels, Message, Part, REMOTE_FAULT};
pub(crate) use self::product::{MissingInput, Product, Valuation};
pub(crate) use self::symmetry::Groups;
