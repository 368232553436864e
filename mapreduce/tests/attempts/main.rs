//! Runs attempts one after another in this process, to try many inputs quickly.

mod api;
mod records;
mod rig;
mod shuffle;
