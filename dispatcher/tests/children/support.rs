//! A simulator of the scripted tables, with its log and its errors as text.

use std::time::Duration;

use sprag_dispatcher::{Address, Handler, NodeKey, Nodes, Router, Simulator, Snapshot};

use crate::tables::*;

pub const ROOT: NodeKey<u32, Worker> = NodeKey::new_root(1);

#[derive(Clone)]
pub struct Fixture {
    pub simulator: Simulator<Forest>,
    errors: Vec<String>,
}

impl Fixture {
    pub fn new(forest: Forest) -> Self {
        Self { simulator: Simulator::new(forest), errors: Vec::new() }
    }

    /// Creates `ROOT`, which performs `ops`.
    pub fn start(ops: impl Into<Vec<Op>>) -> Self {
        let mut fixture = Self::new(create_forest());
        fixture.perform_ops(&ROOT, ops);
        fixture
    }

    pub fn perform_ops(&mut self, key: &NodeKey<u32, Worker>, ops: impl Into<Vec<Op>>) {
        self.send_event(key.wrap_event(Input::Do(ops.into())));
    }

    /// Delivers `event` and all that follows.
    pub fn send_event(&mut self, event: (Address<u32>, ForestEvent)) {
        self.simulator.send(event);
        while let Err(error) = self.simulator.drain() {
            self.errors.push(Forest::format_warning(&error).expect("it does not stop dispatch"));
        }
    }

    pub fn advance_time(&mut self, duration: Duration) {
        self.simulator.advance(duration).unwrap();
    }

    pub fn take_errors(&mut self) -> Vec<String> {
        std::mem::take(&mut self.errors)
    }

    /// Returns the commands that are not cancelled, each as `address entry`.
    #[track_caller]
    pub fn take_log(&mut self) -> Vec<String> {
        assert_eq!(self.errors, [""; 0]);
        let commands = self.simulator.take_commands().into_iter();
        commands.map(|(address, entry)| format!("{address:?} {entry:?}")).collect()
    }

    pub fn get_workers(&self) -> &Nodes<u32, Worker, Timer> {
        &self.simulator.handler().0.1
    }

    pub fn list_workers(&self) -> Vec<String> {
        let mut keys = Vec::from_iter(self.get_workers().iter().map(|it| it.0));
        keys.sort();
        keys.iter().map(|key| format!("{key:?}")).collect()
    }

    #[track_caller]
    pub fn assert_empty(&self) {
        let Router((managers, workers, leaves)) = self.simulator.handler();
        assert!(managers.is_empty() && workers.is_empty() && leaves.is_empty(), "{workers:?}");
        assert_eq!(self.simulator.timers().len(), 0);
    }

    /// Saves the simulator as bytes, and continues from those.
    pub fn restore_from_bytes(&mut self) {
        let bytes = self.simulator.clone().into_snapshot().to_bytes().unwrap();
        self.simulator = Simulator::restore(Snapshot::from_bytes(&bytes, create_forest()).unwrap());
    }
}
