//! A CI scheduler: one pipeline machine starts a machine for each job.

use std::time::Duration;

use sprag_dispatcher::{Keyed, KeyedOutbox, Router, event_union};
use sprag_fsm::{Event, State, Table, table};

const LEASE_TIMEOUT: Duration = Duration::from_millis(300);
const KILL_TIMEOUT: Duration = Duration::from_millis(200);
const BASE_BACKOFF: Duration = Duration::from_millis(50);
const MAX_ATTEMPTS: u8 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Key {
    Pipeline,
    Job(u8),
}

event_union! {
    #[derive(Clone, Debug, Hash)]
    pub enum SchedulerEvent { Pipeline(PipelineEvent), Job(JobEvent) }
}

#[derive(Clone, Debug, Hash)]
pub enum Command {
    Launch { attempt: u8 },
    Kill { attempt: u8 },
}

type HookOutbox<'a> = KeyedOutbox<'a, Key, SchedulerEvent, Command>;
pub type Scheduler = Router<(Keyed<Key, Pipeline>, Keyed<Key, Job>)>;

pub fn create_scheduler(job_table: &'static Table<Job>) -> Scheduler {
    Router((Keyed::new(&PIPELINE).keep_finished(), Keyed::new(job_table).keep_finished()))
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

#[derive(Clone, Debug, Hash, Event)]
pub enum PipelineEvent {
    Submit { job_count: u8 },
    Cancel,
    JobFinished { key: Key, is_success: bool },
}

#[derive(Clone, Debug, Default, Hash)]
pub struct Pipeline {
    pending_jobs: Vec<Key>,
}

table! {
    pub static PIPELINE: Table<Pipeline>;
    name "pipeline";
    type State = PipelineState;
    type Event = PipelineEvent;
    type Context<'a> = HookOutbox<'a>;

    initial New;
    final Succeeded | Failed | Cancelled;
    enter Failing | Cancelling : cancel_jobs;

    New        + Submit { job_count }            => Running : start_jobs;
    Running    + JobFinished { key, is_success } => stay | Succeeded | Failing | Failed as RunningTarget : record_result;
    Running    + Cancel                          => Cancelling;
    Failing    + JobFinished { key, .. }         => stay | Failed : remove_job(key, PipelineState::Failing, PipelineState::Failed);
    Cancelling + JobFinished { key, .. }         => stay | Cancelled : remove_job(key, PipelineState::Cancelling, PipelineState::Cancelled);
    _          + Submit | Cancel                 => ignore;
}

fn start_jobs(pipeline: &mut Pipeline, out: &mut HookOutbox, job_count: u8) {
    pipeline.pending_jobs = (0..job_count).map(Key::Job).collect();
    pipeline.pending_jobs.iter().for_each(|&key| out.send_to(key, JobEvent::Start));
}

fn cancel_jobs(pipeline: &mut Pipeline, out: &mut HookOutbox) {
    pipeline.pending_jobs.iter().for_each(|&key| out.send_to(key, JobEvent::Cancel));
}

fn record_result(
    pipeline: &mut Pipeline,
    _: &mut HookOutbox,
    key: Key,
    is_success: bool,
) -> RunningTarget {
    pipeline.pending_jobs.retain(|&pending| pending != key);
    match (is_success, pipeline.pending_jobs.is_empty()) {
        (true, true) => RunningTarget::Succeeded,
        (true, false) => RunningTarget::Stay,
        (false, true) => RunningTarget::Failed,
        (false, false) => RunningTarget::Failing,
    }
}

fn remove_job(
    pipeline: &mut Pipeline,
    _: &mut HookOutbox,
    key: Key,
    current_state: PipelineState,
    final_state: PipelineState,
) -> PipelineState {
    pipeline.pending_jobs.retain(|&pending| pending != key);
    if pipeline.pending_jobs.is_empty() { final_state } else { current_state }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
pub enum JobState {
    New,
    Running,
    Fencing,
    Backoff,
    Cancelling,
    Succeeded,
    Failed,
    Cancelled,
}

#[derive(Clone, Debug, Hash, Event)]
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

#[derive(Clone, Debug, Default, Hash)]
pub struct Job {
    attempt: u8,
}

// The correct table: `Kill` is resent until `Killed` arrives.
table! {
    pub static JOB_UNBOUNDED_RESEND: Table<Job>;
    name "job";
    type State = JobState;
    type Event = JobEvent;
    type Context<'a> = HookOutbox<'a>;

    initial New;
    final Succeeded | Failed | Cancelled;
    timeout Running after LEASE_TIMEOUT => LeaseExpired;
    timeout Backoff after |job, _| BASE_BACKOFF * 2u32.pow(job.attempt.into()) => BackoffElapsed;
    timeout Fencing after KILL_TIMEOUT => KillTimedOut;
    timeout Cancelling after KILL_TIMEOUT => KillTimedOut;
    enter Fencing | Cancelling : kill_attempt;
    enter Succeeded : report_success;
    enter Failed | Cancelled : report_failure;

    New               + Start                               => Running : launch_attempt;
    Running           + Heartbeat { attempt } if is_current => Running;
    Running           + Passed { attempt } if is_current    => Succeeded;
    Running           + Crashed { attempt } if is_current   => Backoff | Failed : choose_retry();
    Running           + LeaseExpired                        => Fencing;
    Fencing           + Killed { attempt } if is_current    => Backoff | Failed : choose_retry();
    Fencing           + KillTimedOut                        => Fencing;
    Backoff           + BackoffElapsed                      => Running : launch_attempt;
    Backoff           + Cancel                              => Cancelled;
    Running | Fencing + Cancel                              => Cancelling;
    Cancelling        + KillTimedOut                        => Cancelling;
    Cancelling        + Killed { attempt } if is_current    => Cancelled;
    _ + Heartbeat | Passed | Crashed | Killed | Cancel      => ignore;
}

// A liveness bug: `Kill` is never resent.
table! {
    pub static JOB_NO_RESEND: Table<Job> = JOB_UNBOUNDED_RESEND;
    name "job";
    replace Fencing | Cancelling + KillTimedOut => ignore;
}

// A safety bug: `Crashed` is accepted without comparing `attempt`.
table! {
    pub static JOB_STALE_CRASH: Table<Job> = JOB_UNBOUNDED_RESEND;
    name "job";
    replace Running + Crashed => Backoff | Failed : choose_retry;
}

// A liveness bug: a worker that ends without sending an event is never detected.
table! {
    pub static JOB_NO_LEASE: Table<Job> = JOB_UNBOUNDED_RESEND;
    name "job";
    replace Running + LeaseExpired => stay | Fencing : ignore_expiry;
}

/// `Fencing` stays a target of the row, because a table rejects unreachable states.
fn ignore_expiry(_: &mut Job, _: &mut HookOutbox) -> JobState {
    JobState::Running
}

fn is_current(job: &Job, _: &HookOutbox, attempt: &u8) -> bool {
    job.attempt == *attempt
}

fn launch_attempt(job: &mut Job, out: &mut HookOutbox) {
    job.attempt += 1;
    out.command(Command::Launch { attempt: job.attempt });
}

fn kill_attempt(job: &mut Job, out: &mut HookOutbox) {
    out.command(Command::Kill { attempt: job.attempt });
}

fn choose_retry(job: &mut Job, _: &mut HookOutbox) -> JobState {
    if job.attempt < MAX_ATTEMPTS { JobState::Backoff } else { JobState::Failed }
}

fn report_success(_: &mut Job, out: &mut HookOutbox) {
    out.send_to(Key::Pipeline, PipelineEvent::JobFinished { key: *out.key(), is_success: true });
}

fn report_failure(_: &mut Job, out: &mut HookOutbox) {
    out.send_to(Key::Pipeline, PipelineEvent::JobFinished { key: *out.key(), is_success: false });
}
