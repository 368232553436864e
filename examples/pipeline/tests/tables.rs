//! The tables, on the virtual clock.

use std::time::Duration;

use sprag_dispatcher::{Router, Simulator};
use sprag_fsm::Table;

use crate::machines::Command::{Kill, Launch};
use crate::machines::*;

const PIPELINE_KEY: PipelineKey = PipelineKey::new_root(1);

struct Fixture(Simulator<Scheduler>);

impl Fixture {
    fn submit_jobs(table: &'static Table<Job>, job_count: usize) -> Self {
        let mut fixture = Self(Simulator::new(create_scheduler(table)));
        fixture.send_to_pipeline(PipelineEvent::Submit(vec![Job::default(); job_count]));
        fixture
    }

    fn send_to_pipeline(&mut self, event: PipelineEvent) {
        self.0.send(PIPELINE_KEY.wrap_event(event));
        self.0.drain().unwrap();
    }

    fn send_to_job(&mut self, index: usize, event: JobEvent) {
        self.0.send(PIPELINE_KEY.get_child(index).wrap_event(event));
        self.0.drain().unwrap();
    }

    fn advance_millis(&mut self, millis: u64) {
        self.0.advance(Duration::from_millis(millis)).unwrap();
    }

    fn take_commands(&mut self) -> Vec<(usize, Command)> {
        let commands = self.0.take_commands().into_iter();
        commands.map(|(address, command)| (address.get_index().unwrap(), command)).collect()
    }

    fn get_state(&self) -> PipelineState {
        let Router((pipelines, _)) = self.0.handler();
        pipelines.get_state(&PIPELINE_KEY).unwrap()
    }
}

#[test]
fn pipeline_succeeds_when_all_jobs_pass() {
    let mut fixture = Fixture::submit_jobs(&JOB, 2);
    assert_eq!(fixture.take_commands(), [(0, Launch { attempt: 1 }), (1, Launch { attempt: 1 })]);
    fixture.send_to_job(1, JobEvent::Passed { attempt: 1 });
    assert_eq!(fixture.get_state(), PipelineState::Running);
    fixture.send_to_job(0, JobEvent::Passed { attempt: 1 });
    assert_eq!(fixture.get_state(), PipelineState::Succeeded);
    assert!(fixture.0.handler().0.1.is_empty());
}

#[test]
fn pipeline_without_jobs_succeeds() {
    assert_eq!(Fixture::submit_jobs(&JOB, 0).get_state(), PipelineState::Succeeded);
}

#[test]
fn second_crash_fails_the_pipeline_once_the_other_job_is_killed() {
    let mut fixture = Fixture::submit_jobs(&JOB, 2);
    fixture.take_commands();
    fixture.send_to_job(0, JobEvent::Crashed { attempt: 1 });
    fixture.advance_millis(100);
    fixture.send_to_job(0, JobEvent::Crashed { attempt: 2 });
    assert_eq!(fixture.take_commands(), [(0, Launch { attempt: 2 }), (1, Kill { attempt: 1 })]);
    assert_eq!(fixture.get_state(), PipelineState::Failing);
    fixture.send_to_job(1, JobEvent::Killed { attempt: 1 });
    assert_eq!(fixture.get_state(), PipelineState::Failed);
}

#[test]
fn expired_lease_is_fenced_before_the_retry() {
    let mut fixture = Fixture::submit_jobs(&JOB, 1);
    for _ in 0..20 {
        fixture.advance_millis(299);
        fixture.send_to_job(0, JobEvent::Heartbeat { attempt: 1 });
    }
    assert_eq!(fixture.take_commands(), [(0, Launch { attempt: 1 })]);
    fixture.advance_millis(300);
    fixture.send_to_job(0, JobEvent::Killed { attempt: 1 });
    fixture.advance_millis(100);
    assert_eq!(fixture.take_commands(), [(0, Kill { attempt: 1 }), (0, Launch { attempt: 2 })]);
}

#[test]
fn kill_is_resent_until_it_is_confirmed() {
    for (table, kill_count) in [(&JOB, 11), (&JOB_NO_RESEND, 1)] {
        let mut fixture = Fixture::submit_jobs(table, 1);
        fixture.take_commands();
        fixture.send_to_pipeline(PipelineEvent::Cancel);
        fixture.advance_millis(2000);
        assert_eq!(fixture.take_commands(), vec![(0, Kill { attempt: 1 }); kill_count]);
        fixture.send_to_job(0, JobEvent::Killed { attempt: 1 });
        assert_eq!(fixture.get_state(), PipelineState::Cancelled);
    }
}

#[test]
fn stale_crash_is_ignored() {
    let cases = [(&JOB, PipelineState::Running), (&JOB_STALE_CRASH, PipelineState::Failed)];
    for (table, expected_state) in cases {
        let mut fixture = Fixture::submit_jobs(table, 1);
        fixture.send_to_job(0, JobEvent::Crashed { attempt: 1 });
        fixture.advance_millis(100);
        fixture.send_to_job(0, JobEvent::Crashed { attempt: 1 });
        assert_eq!(fixture.get_state(), expected_state);
    }
}
