//! Ports of models with known state counts. The `check` benchmark includes these files too.

pub mod alternating_bit;
pub mod dijkstra_mutex;
pub mod ewd840;
pub mod ewd998;
pub mod lamport_mutex;
pub mod paxos;
pub mod paxos_commit;
mod queue;
