//! The master in the simulator, with the test playing every process and the committer.

mod allocation;
mod random;
mod rig;
mod speculation;
mod supervision;
