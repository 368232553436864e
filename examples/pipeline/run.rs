//! `pipeline run`: the scheduler on a thread, with real processes as its jobs.

use std::io::{self, Write};
use std::pin::pin;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use sprag_dispatcher::{Address, AsyncDispatcher, Router};
use sprag_fsm::Observation;
use tokio::runtime::Runtime;
use tokio::signal::unix::{SignalKind, signal};

use crate::executor::Executor;
use crate::machines::{
    JOB, Job, PIPELINE, PipelineEvent, PipelineId, PipelineKey, PipelineState, Scheduler,
    create_scheduler,
};

type Error = Box<dyn std::error::Error + Send + Sync>;

const PIPELINE_KEY: PipelineKey = PipelineKey::new_root(1);
const DRAIN_TIMEOUT: Duration = Duration::from_secs(10);

/// Runs `job_count` jobs of `command`, and prints each change of state.
pub fn run_with_progress(job_count: usize, command: &str) -> ExitCode {
    let run = async { run_pipeline(job_count, command, listen_for_signals()?, print_step).await };
    match Runtime::new().map_err(Error::from).and_then(|runtime| runtime.block_on(run)) {
        Ok(PipelineState::Succeeded) => return ExitCode::SUCCESS,
        Ok(state) => eprintln!("error: the pipeline ended in the state {state}"),
        Err(error) => eprintln!("error: {error}"),
    }
    ExitCode::FAILURE
}

/// Returns the pipeline's final state. It is cancelled when `interrupt` completes.
pub async fn run_pipeline(
    job_count: usize,
    command: &str,
    interrupt: impl Future<Output = ()>,
    mut observe: impl FnMut(&Address<PipelineId>, Observation),
) -> Result<PipelineState, Error> {
    let executor = Arc::new(Executor::new(command));
    // The pipeline limits the jobs. A limit here could make a `Kill` wait for its own `Launch`.
    let dispatcher = AsyncDispatcher::builder(create_scheduler(&JOB))
        .async_service(
            "executor",
            |_| true,
            usize::MAX,
            move |command, responder| Arc::clone(&executor).perform_command(command, responder),
        )
        .spawn()?;
    let client = dispatcher.client();
    let mut steps = client.subscribe_with(|(address, _)| Some(address.clone()));
    let jobs = vec![Job::default(); job_count];
    client.send_async(PIPELINE_KEY.wrap_event(PipelineEvent::Submit(jobs))).await?;

    let (mut interrupt, mut is_interrupted) = (pin!(interrupt), false);
    loop {
        tokio::select! {
            () = &mut interrupt, if !is_interrupted => {
                is_interrupted = true;
                client.send_async(PIPELINE_KEY.wrap_event(PipelineEvent::Cancel)).await?;
            }
            step = steps.next_async() => match step {
                Some(Ok((address, step))) => {
                    observe(&address, step);
                    if step.table == PIPELINE.name() && is_final_state(step.to) {
                        break;
                    }
                }
                // The last step may be among those that were missed.
                Some(Err(_)) if client.query(get_final_state).await?.is_none() => {}
                Some(Err(_)) | None => break,
            },
        }
    }
    let snapshot = tokio::task::block_in_place(|| dispatcher.drain(DRAIN_TIMEOUT))?;
    Ok(get_final_state(&snapshot.handler).ok_or("the dispatcher ended before the pipeline")?)
}

fn is_final_state(name: &str) -> bool {
    sprag_fsm::State::from_name(name).is_some_and(|state| PIPELINE.is_final(state))
}

fn get_final_state(Router((pipelines, _)): &Scheduler) -> Option<PipelineState> {
    pipelines.get_state(&PIPELINE_KEY).filter(|&state| PIPELINE.is_final(state))
}

/// The jobs have their own process groups, so the terminal's signals do not reach them.
fn listen_for_signals() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = signal(SignalKind::hangup())?;
    let mut quit = signal(SignalKind::quit())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
            _ = quit.recv() => {}
        }
    })
}

fn print_step(
    address: &Address<PipelineId>,
    Observation { table, from, event, to, .. }: Observation,
) {
    if from != to {
        // A completion has the address of its job, but is a step of the pipeline.
        let index = address.get_index().filter(|_| table == JOB.name());
        let machine = index.map_or_else(|| table.to_owned(), |index| format!("{table} {index}"));
        // A closed standard output must not end the run while jobs are running.
        writeln!(io::stdout(), "{machine}: {from} + {event} => {to}").ok();
    }
}
