//! A CI scheduler: a pipeline runs its jobs as children. Each job has two attempts, a lease that its
//! heartbeats renew, and a backoff between attempts.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use sprag_dispatcher::{
    Envelope, Node, NodeKey, NodeOutbox, Nodes, Outcome, Parent, Root, Router, event_union,
};
use sprag_fsm::{Event, State, Table, table};

pub const LEASE_TIMEOUT: Duration = Duration::from_millis(300);
const KILL_TIMEOUT: Duration = Duration::from_millis(200);
const BASE_BACKOFF: Duration = Duration::from_millis(50);
const MAX_ATTEMPTS: u8 = 2;
const MAX_RUNNING_JOBS: usize = 64;

pub type PipelineId = u32;
pub type PipelineKey = NodeKey<PipelineId, Pipeline>;
pub type JobKey = NodeKey<PipelineId, Job>;
pub type Scheduler = Router<(Nodes<PipelineId, Pipeline>, Nodes<PipelineId, Job>)>;
type Out<'a, L> = NodeOutbox<'a, L, PipelineId, CiEvent, Command>;

event_union! {
    #[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
    pub enum CiEvent { Pipeline(Envelope<Pipeline>), Job(Envelope<Job>) }
}

/// Creates a scheduler whose jobs follow `job_table`. A finished pipeline stays readable.
pub fn create_scheduler(job_table: &'static Table<Job>) -> Scheduler {
    Router((Nodes::new(&PIPELINE).keep_finished(), Nodes::for_children(job_table)))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
pub enum PipelineState {
    New,
    Running,
    Failing,
    Cancelling,
    Succeeded,
    Failed,
    Cancelled,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Event, Serialize, Deserialize)]
pub enum PipelineEvent {
    Submit(Vec<Job>),
    Cancel,
    JobFinished(usize, Outcome),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Pipeline;

impl Root for Pipeline {}

impl Node for Pipeline {
    type Children = (Job,);
    type Command = ();
    type Message = ();
}

impl Parent<Job> for Pipeline {
    fn wrap_outcome(index: usize, outcome: Outcome) -> PipelineEvent {
        PipelineEvent::JobFinished(index, outcome)
    }
}

table! {
    pub static PIPELINE: Table<Pipeline>;
    type State = PipelineState;
    type Event = PipelineEvent;
    type Context<'a> = Out<'a, Pipeline>;
    initial New;
    final Succeeded | Failed | Cancelled;
    enter Failing | Cancelling : cx.cancel_children();

    New        + Submit(jobs) if is_empty                    => Succeeded;
    New        + Submit(jobs)                                => Running : start_jobs;
    Running    + JobFinished if cx.have_children_succeeded() => Succeeded;
    Running    + JobFinished(_, outcome) if is_success       => stay;
    Running | Failing + JobFinished if cx.are_children_finished() => Failed;
    Running    + JobFinished                                 => Failing;
    Running    + Cancel                                      => Cancelling;
    Cancelling + JobFinished if cx.are_children_finished()   => Cancelled;
    Failing | Cancelling + JobFinished                       => stay;
    _          + Submit | Cancel                             => ignore;
}

fn start_jobs(_: &mut Pipeline, out: &mut Out<Pipeline>, jobs: Vec<Job>) {
    out.set_child_limit(MAX_RUNNING_JOBS);
    out.spawn_children(jobs);
}

fn is_empty(_: &Pipeline, _: &Out<Pipeline>, jobs: &[Job]) -> bool {
    jobs.is_empty()
}

fn is_success(_: &Pipeline, _: &Out<Pipeline>, outcome: &Outcome) -> bool {
    *outcome == Outcome::Succeeded
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
pub enum JobState {
    New,
    Running,
    /// The lease has expired, and the attempt's process may still be running.
    Fencing,
    Backoff,
    Cancelling,
    Succeeded,
    Failed,
    Cancelled,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Event, Serialize, Deserialize)]
pub enum JobEvent {
    Start,
    Cancel,
    LeaseExpired,
    BackoffElapsed,
    KillTimedOut,
    Heartbeat { attempt: u8 },
    Passed { attempt: u8 },
    Crashed { attempt: u8 },
    Killed { attempt: u8 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Command {
    Launch { attempt: u8 },
    Kill { attempt: u8 },
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Job {
    /// The number of the latest attempt, from 1.
    pub attempt: u8,
}

impl Node for Job {
    type Children = ();
    type Command = Command;
    type Message = ();
    const START: Option<JobEvent> = Some(JobEvent::Start);
    const CANCEL: Option<JobEvent> = Some(JobEvent::Cancel);

    fn get_outcome(state: JobState) -> Outcome {
        match state {
            JobState::Succeeded => Outcome::Succeeded,
            JobState::Cancelled => Outcome::Cancelled,
            _ => Outcome::Failed,
        }
    }
}

table! {
    pub static JOB: Table<Job>;
    type State = JobState;
    type Event = JobEvent;
    type Context<'a> = Out<'a, Job>;
    initial New;
    final Succeeded | Failed | Cancelled;
    timeout Running after LEASE_TIMEOUT => LeaseExpired;
    timeout Backoff after |job, _| BASE_BACKOFF * 2u32.pow(job.attempt.into()) => BackoffElapsed;
    timeout Fencing after KILL_TIMEOUT => KillTimedOut;
    timeout Cancelling after KILL_TIMEOUT => KillTimedOut;
    enter Fencing | Cancelling : kill_attempt;

    New        + Start                               => Running : launch_attempt;
    Running    + Heartbeat { attempt } if is_current => Running;
    Running    + Passed { attempt } if is_current    => Succeeded;
    Running    + Crashed { attempt } if is_current   => Backoff | Failed : choose_retry();
    Running    + LeaseExpired                        => Fencing;
    Fencing    + Killed { attempt } if is_current    => Backoff | Failed : choose_retry();
    Fencing    + KillTimedOut                        => Fencing;
    Backoff    + BackoffElapsed                      => Running : launch_attempt;
    Backoff    + Cancel                              => Cancelled;
    Running | Fencing + Cancel                       => Cancelling;
    Cancelling + KillTimedOut                        => Cancelling;
    Cancelling + Killed { attempt } if is_current    => Cancelled;
    _ + Heartbeat | Passed | Crashed | Killed | Cancel => ignore;
}

fn is_current(job: &Job, _: &Out<Job>, attempt: &u8) -> bool {
    job.attempt == *attempt
}

fn launch_attempt(job: &mut Job, out: &mut Out<Job>) {
    job.attempt += 1;
    out.command(Command::Launch { attempt: job.attempt });
}

fn kill_attempt(job: &mut Job, out: &mut Out<Job>) {
    out.command(Command::Kill { attempt: job.attempt });
}

fn choose_retry(job: &mut Job, _: &mut Out<Job>) -> JobState {
    if job.attempt < MAX_ATTEMPTS { JobState::Backoff } else { JobState::Failed }
}

// A planted safety bug: `Crashed` is accepted without comparing `attempt`.
table! {
    pub static JOB_STALE_CRASH: Table<Job> = JOB;
    replace Running + Crashed => Backoff | Failed : choose_retry;
}

// A planted liveness bug: `Kill` is never resent.
table! {
    pub static JOB_NO_RESEND: Table<Job> = JOB;
    replace Fencing | Cancelling + KillTimedOut => ignore;
}
