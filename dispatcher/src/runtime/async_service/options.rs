//! The settings of an async service.

use std::error::Error;
use std::time::Duration;

use tokio::runtime::Handle;

use crate::Handler;

/// The result of one try of an async command: the event to answer with, if any, or an error.
pub type AsyncResult<E> = Result<Option<E>, Box<dyn Error + Send + Sync>>;

/// Why the last try of an async command did not succeed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CommandError {
    /// The function returned this error.
    #[error("{0}")]
    Failed(Box<dyn Error + Send + Sync>),
    /// The function was aborted after this [`timeout`](AsyncOptions::timeout). It may have taken
    /// effect.
    #[error("timed out after {0:?}")]
    TimedOut(Duration),
}

/// When to repeat a command that failed or timed out. The delay doubles after each try, and is
/// shortened by up to half at random, so that commands that failed together do not retry together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Retry {
    /// The number of tries, including the first. The default is 5.
    pub max_tries: u32,
    /// The delay after the first try. The default is 100 ms.
    pub initial_delay: Duration,
    /// The longest delay. The default is 30 s.
    pub max_delay: Duration,
}

impl Retry {
    /// Returns the delay after `try_count` tries, or `None` if that was the last. `random` selects
    /// the jitter.
    pub(super) fn compute_delay(self, try_count: u32, random: u32) -> Option<Duration> {
        let factor = 2_u32.saturating_pow(try_count - 1);
        let delay = self.initial_delay.saturating_mul(factor).min(self.max_delay);
        let jitter = (delay / 2).mul_f64(f64::from(random) / f64::from(u32::MAX));
        (try_count < self.max_tries).then_some(delay - jitter)
    }
}

impl Default for Retry {
    fn default() -> Self {
        Self {
            max_tries: 5,
            initial_delay: Duration::from_millis(100),
            max_delay: Duration::from_secs(30),
        }
    }
}

type ConvertFailure<H> = Box<
    dyn Fn(<H as Handler>::Command, CommandError) -> Option<<H as Handler>::Event> + Send + Sync,
>;

/// The settings of an [`async_service`](crate::Builder::async_service). A number converts into the
/// default settings with that concurrency limit.
#[must_use]
pub struct AsyncOptions<H: Handler> {
    pub(super) concurrency_limit: usize,
    pub(super) is_idempotent: bool,
    pub(super) retry: Option<Retry>,
    pub(super) timeout: Option<Duration>,
    pub(super) convert_failure: Option<ConvertFailure<H>>,
    pub(super) runtime: Option<Handle>,
}

impl<H: Handler> AsyncOptions<H> {
    /// Creates settings with which at most `concurrency_limit` commands run at once, and at least
    /// one. A command that waits for a retry counts as running.
    pub fn new(concurrency_limit: usize) -> Self {
        Self {
            concurrency_limit: concurrency_limit.max(1),
            is_idempotent: false,
            retry: None,
            timeout: None,
            convert_failure: None,
            runtime: None,
        }
    }

    /// Declares that a command can safely run twice. After a restore, one that had started runs
    /// again, with the same [id](crate::Responder::get_id).
    pub fn idempotent(self) -> Self {
        Self { is_idempotent: true, ..self }
    }

    /// Repeats a command that fails or times out. This implies [`idempotent`](Self::idempotent).
    pub fn retry(self, retry: Retry) -> Self {
        Self { retry: Some(retry), ..self.idempotent() }
    }

    /// Aborts a try that takes longer than `timeout`.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Sets the function that converts a command whose last try failed into an event for the
    /// handler. Without one, the failure is logged. Either way the command is then finished.
    pub fn on_failure(
        self,
        convert: impl Fn(H::Command, CommandError) -> Option<H::Event> + Send + Sync + 'static,
    ) -> Self {
        Self { convert_failure: Some(Box::new(convert)), ..self }
    }

    /// Runs the tasks on `runtime`, instead of the one in which `spawn` is called.
    pub fn runtime(self, runtime: Handle) -> Self {
        Self { runtime: Some(runtime), ..self }
    }
}

impl<H: Handler> From<usize> for AsyncOptions<H> {
    fn from(concurrency_limit: usize) -> Self {
        Self::new(concurrency_limit)
    }
}
