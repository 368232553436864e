//! `table!`: parse, check, and expand to calls on a factory.

mod ast;
mod attributes;
mod closures;
mod expand;
mod graph;
mod parse;
mod parse_row;
mod proof;
mod valid;

pub use attributes::expand_first_predicate;
pub use expand::expand;
