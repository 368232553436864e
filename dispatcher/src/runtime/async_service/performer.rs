//! Performing one async command: its tries, timeout and cancellation.

use std::future::poll_fn;
use std::hash::{BuildHasher, RandomState};
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::task::Poll;

use super::{AsyncOptions, AsyncResult, CommandError};
use crate::channel::command::{Attempt, CommandRef};
use crate::channel::shared::Shared;
use crate::runtime::service::{Job, ServiceContext};
use crate::{Responder, SendHandler};

pub(super) struct Performer<H: SendHandler, Perform> {
    pub context: ServiceContext<H>,
    pub options: AsyncOptions<H>,
    pub perform: Perform,
}

impl<H, Perform, F> Performer<H, Perform>
where
    H: SendHandler<Command: Clone>,
    Perform: Fn(H::Command, Responder<H::Event>) -> F,
    F: Future<Output = AsyncResult<H::Event>>,
{
    /// If this future is dropped or panics, or the dispatcher halts, the command stays unfinished.
    pub async fn run_job(&self, Job { command, reference }: Job<H::Command>) {
        let shared = &self.context.supervisor.shared;
        let is_complete = {
            let mut tries = pin!(self.run_tries(command, reference));
            let mut has_been_polled = false;
            poll_fn(|cx| {
                // Before the first poll, the pool checked for a halt as it marked the command started.
                if shared.is_cancelled(&reference) || (has_been_polled && shared.is_halted()) {
                    return Poll::Ready(false);
                }
                has_been_polled = true;
                tries.as_mut().poll(cx).map(|()| true)
            })
            .await
        };
        if !is_complete && shared.is_cancelled(&reference) {
            shared.finish_command(&reference);
        }
    }

    async fn run_tries(&self, command: H::Command, reference: CommandRef) {
        let AsyncOptions { retry, convert_failure, .. } = &self.options;
        let ServiceContext { name, supervisor, .. } = &self.context;
        let needs_copy = retry.is_some() || convert_failure.is_some();
        let (mut remaining, mut try_count) = (Some(command), 0);
        let error = loop {
            let command = if needs_copy { remaining.clone() } else { remaining.take() };
            let command = command.expect("a command is copied if it can be retried");
            let Err(error) = self.run_try(command, reference).await else { return };
            try_count += 1;
            let random = RandomState::new().hash_one(()) as u32;
            match retry.and_then(|retry| retry.compute_delay(try_count, random)) {
                Some(delay) => tokio::time::sleep(delay).await,
                None => break error,
            }
        };
        let response = match convert_failure.as_ref().zip(remaining) {
            Some((convert_failure, command)) => convert_failure(command, error),
            None => {
                supervisor.report_warning(format_args!(
                    "the command {} of the service `{name}` failed on try {try_count}: {error}. \
                     Set `AsyncOptions::on_failure` to tell its machine",
                    reference.id
                ));
                None
            }
        };
        TryGuard::new(&supervisor.shared, Arc::new(Attempt::new(reference))).complete_try(response);
    }

    async fn run_try(
        &self,
        command: H::Command,
        reference: CommandRef,
    ) -> Result<(), CommandError> {
        let (shared, attempt) =
            (&self.context.supervisor.shared, Arc::new(Attempt::new(reference)));
        let responder = Responder::new(shared, Arc::clone(&attempt));
        let guard = TryGuard::new(shared, attempt);
        let result = match self.options.timeout {
            None => (self.perform)(command, responder).await,
            Some(timeout) => tokio::time::timeout(timeout, (self.perform)(command, responder))
                .await
                .map_err(|_| CommandError::TimedOut(timeout))?,
        };
        match result {
            Ok(response) => guard.complete_try(response),
            // The error follows from the dispatcher's refusal, and the command stays unfinished.
            Err(_) if guard.attempt.as_ref().is_some_and(|it| it.is_interrupted.load(Acquire)) => {}
            Err(error) => return Err(CommandError::Failed(error)),
        }
        Ok(())
    }
}

/// Supersedes a try that ends without completing, so that its responders neither respond nor
/// finish the command.
struct TryGuard<'a, E> {
    shared: &'a Shared<E>,
    attempt: Option<Arc<Attempt>>,
}

impl<'a, E> TryGuard<'a, E> {
    fn new(shared: &'a Shared<E>, attempt: Arc<Attempt>) -> Self {
        Self { shared, attempt: Some(attempt) }
    }

    fn complete_try(mut self, response: Option<E>) {
        let Some(attempt) = self.attempt.take() else { return };
        match response {
            // If it is refused, the owner's snapshot has the command as unfinished.
            Some(event) => drop(self.shared.answer_attempt(attempt, event)),
            None => self.shared.release_attempt(attempt),
        }
    }
}

impl<E> Drop for TryGuard<'_, E> {
    fn drop(&mut self) {
        if let Some(attempt) = self.attempt.take() {
            attempt.is_superseded.store(true, Release);
            self.shared.release_attempt(attempt);
        }
    }
}
