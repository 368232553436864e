//! Searches and walks, on models written against the plain interface.

mod bounds;
mod exclusion;
mod graphs;
mod hashing;
mod liveness;
mod search;
mod traces;
mod two_phase;
mod walks;
