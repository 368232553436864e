//! Random trees, whose events are delivered in any order that keeps each sender's to each recipient.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sprag_dispatcher::{Address, ChildStatus, Endpoint, Handler, NodeKey, Router};

use crate::support::{Fixture, ROOT};
use crate::tables::Op::*;
use crate::tables::*;

fn generate_script() -> impl Strategy<Value = Vec<Op>> {
    let index = || 0..3_usize;
    let simple_op = prop_oneof![
        12 => proptest::sample::select(vec![Notify(1), SetResult(2), SpawnLeaf, CancelAll, AbortAll]),
        4 => proptest::sample::select(vec![Succeed, Succeed, Fail, ReturnError, Panic]),
        4 => index().prop_flat_map(|it| {
            proptest::sample::select(vec![Cancel(it), Abort(it), PingLeaf(it), ReplaceWithLeaf(it)])
        }),
    ];
    vec(simple_op.clone(), 0..2).prop_recursive(4, 64, 2, move |script| {
        let with_limit = (script.clone(), proptest::option::of(1..3_usize))
            .prop_map(|(script, limit)| limit.map(Limit).into_iter().chain(script).collect());
        let op = prop_oneof![
            2 => simple_op.clone(),
            6 => with_limit.prop_map(Spawn),
            1 => script.clone().prop_map(Detach),
            1 => script.clone().prop_map(Broadcast),
            2 => (1..4_u64, script.clone()).prop_map(|(millis, ops)| After(millis, ops)),
            2 => (index(), script).prop_map(|(it, ops)| After(5, vec![Restart(it, ops)])),
        ];
        vec(op, 1..6)
    })
}

#[derive(Clone)]
struct Run {
    fixture: Fixture,
    /// Each is sent to `ROOT` when the queue is short, so that it may reuse the key.
    scripts: Vec<Vec<Op>>,
    choices: Vec<usize>,
    log: Vec<String>,
    /// The children that were spawned, and whose completion has not been delivered.
    unreported: Vec<Address<u32>>,
}

impl Run {
    /// Returns `false` once nothing is left to do.
    fn take_step(&mut self) -> bool {
        self.choices.rotate_left(1);
        let (simulator, choice) = (&mut self.fixture.simulator, self.choices[0]);
        if simulator.queue().len() <= choice % 3
            && let Some(script) = self.scripts.pop()
        {
            simulator.send(ROOT.wrap_event(Input::Do(script)));
        }
        let result = match self.take_event(choice) {
            Some(event) => self.fixture.simulator.deliver(event),
            None => {
                self.assert_no_orphan();
                let simulator = &mut self.fixture.simulator;
                let next_timer = simulator.timers().next().map(|it| (it.key.clone(), it.due));
                let Some((key, due)) = next_timer else { return false };
                simulator.set_now(due);
                simulator.fire(&key).map(drop)
            }
        };
        if let Err(error) = result {
            assert!(!error.to_string().contains("in use"), "{error}");
            self.log.push(error.to_string());
        }
        for (address, entry) in self.fixture.simulator.take_commands() {
            if let Entry::Totals(spawn_count, completion_count) = entry {
                assert_eq!(spawn_count, completion_count, "at {address:?}");
            }
            self.log.push(format!("{address:?} {entry:?}"));
        }
        self.assert_limits();
        true
    }

    /// Takes the first event between the two machines of the queued event `choice`.
    fn take_event(&mut self, choice: usize) -> Option<(Address<u32>, ForestEvent)> {
        let simulator = &mut self.fixture.simulator;
        let get_channel = |event: &(Address<u32>, ForestEvent)| {
            let has_sender = simulator.handler().name_endpoint(event, Endpoint::Sender).is_some();
            (event.0.clone(), has_sender, Forest::identify_recipient(event))
        };
        let channel = get_channel(&simulator.queue()[choice.checked_rem(simulator.queue().len())?]);
        let index = simulator.queue().iter().position(|it| get_channel(it) == channel)?;
        let event = simulator.queue_mut().remove(index)?;

        let text = format!("{:?}", event.1);
        let variant = text.split('(').nth(1).unwrap();
        let position = self.unreported.iter().position(|it| *it == event.0);
        if variant.starts_with("Spawn") {
            assert_eq!(position, None, "{event:?}");
            self.unreported.push(event.0.clone());
        } else if variant.starts_with("Finished") {
            self.unreported.swap_remove(position.expect("a child has one completion"));
        }
        Some(event)
    }

    fn assert_limits(&self) {
        let Router((_, workers, leaves)) = self.fixture.simulator.handler();
        for (parent, _, data) in workers.iter() {
            let worker_count =
                workers.list_children(&parent).into_iter().filter(|(key, status)| {
                    *status != ChildStatus::Detached && workers.get_state(key).is_some()
                });
            let leaf_count = workers.list_children(&parent).into_iter();
            let leaf_count = leaf_count.filter(|(key, _)| leaves.get_state(key).is_some()).count();
            assert!(worker_count.count() + leaf_count <= data.limit.unwrap_or(usize::MAX));
        }
    }

    fn assert_no_orphan(&self) {
        let Router((_, workers, leaves)) = self.fixture.simulator.handler();
        let parents = Vec::from_iter(workers.iter().map(|it| it.0));
        let is_listed = |key: &NodeKey<u32, Worker>| {
            parents.iter().any(|it| workers.list_children(it).iter().any(|child| child.0 == *key))
        };
        assert!(
            workers.iter().all(|(key, _, it)| key == ROOT || it.is_detached || is_listed(&key))
        );
        let listed_leaves = parents.iter().flat_map(|it| workers.list_children::<Leaf>(it));
        assert_eq!(listed_leaves.filter(|it| it.1 == ChildStatus::Running).count(), leaves.len());
    }

    fn finish_run(mut self) -> Vec<String> {
        while self.take_step() {}
        // It removes a quarantined root.
        self.fixture.send_event(ROOT.create_abort());
        self.fixture.assert_empty();
        assert_eq!(self.unreported, []);
        self.log
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(13),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn random_tree_keeps_its_invariants_across_a_snapshot(
        scripts in vec(generate_script(), 1..4),
        choices in vec(0..64_usize, 1..20),
        snapshot_step in 0..60_usize,
    ) {
        let fixture = Fixture::new(create_forest());
        let mut run = Run { fixture, scripts, choices, log: Vec::new(), unreported: Vec::new() };
        for _ in 0..snapshot_step {
            run.take_step();
        }
        let mut restored = run.clone();
        restored.fixture.restore_from_bytes();
        prop_assert_eq!(restored.fixture.simulator.handler(), run.fixture.simulator.handler());
        prop_assert_eq!(restored.finish_run(), run.finish_run());
    }
}
