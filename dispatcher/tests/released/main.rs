//! Snapshots in format 1, written by the released commit 1e54474 through its public API.
//!
//! Every later version must open them and continue from them. Never regenerate the files, and keep
//! the names of the tables, states, fields and variants here: the files store them.

mod custom_handler;
mod keyed;
mod machine;
mod router;
