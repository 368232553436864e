//! `sprag table`, `sprag replay` and `sprag check`, against Hadoop's recordings and history.

#[path = "../common/mod.rs"]
mod common;

mod check;
mod replay;
mod table;
