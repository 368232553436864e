//! Tables as their users write and run them.

mod analysis;
mod attributes;
mod backlog;
mod cost;
mod deferring;
mod diagram_cost;
mod diagrams;
mod failure;
mod kiosk;
mod large;
mod listeners;
mod mistakes;
mod nesting;
mod saving;
mod syntax;
mod timeouts;
