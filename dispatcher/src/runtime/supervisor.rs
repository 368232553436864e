//! The error policy of one dispatcher, and its first failure.

use std::fmt::Display;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::channel::shared::Shared;
use crate::error::print_warning;
use crate::{Failure, Handler};

pub(crate) type ErrorPolicy<Error> = Box<dyn FnMut(Error) -> Result<(), Error> + Send>;

pub(crate) struct Supervisor<H: Handler> {
    pub name: String,
    pub shared: Arc<Shared<H::Event>>,
    error_policy: Option<Mutex<ErrorPolicy<H::Error>>>,
    failure: Mutex<Option<Failure<H::Error>>>,
}

impl<H: Handler> Supervisor<H> {
    pub fn new(
        name: String,
        shared: Arc<Shared<H::Event>>,
        error_policy: Option<ErrorPolicy<H::Error>>,
    ) -> Arc<Self> {
        let error_policy = error_policy.map(Mutex::new);
        Arc::new(Self { name, shared, error_policy, failure: Mutex::new(None) })
    }

    /// Applies the owner's policy, and returns `error` if it is fatal. Without a policy, it is
    /// fatal unless it is a warning or `is_from_request`: one client must not stop the others.
    pub fn report_error(&self, error: H::Error, is_from_request: bool) -> Result<(), H::Error> {
        #[cfg(feature = "tracing")]
        tracing::warn!(
            dispatcher = self.name,
            error = H::format_error(&error),
            "the handler refused an event"
        );
        match &self.error_policy {
            Some(policy) => policy.lock()(error),
            None if is_from_request => {
                let (name, error) = (&self.name, H::format_error(&error));
                print_warning(format_args!("{name}: an abandoned `ask` failed: {error}"));
                Ok(())
            }
            None => crate::core::apply_default_policy::<H>(error),
        }
    }

    /// Reports a problem that does not stop dispatch, and for which the owner set no callback.
    pub fn report_warning(&self, message: impl Display) {
        #[cfg(feature = "tracing")]
        tracing::warn!(dispatcher = self.name, "{message}");
        print_warning(format_args!("{}: {message}", self.name));
    }

    /// Halts the dispatcher. Only the first failure is kept: later ones follow from it.
    pub fn report_failure(&self, failure: Failure<H::Error>) {
        #[cfg(feature = "tracing")]
        tracing::error!(
            dispatcher = self.name,
            error = failure.format_with(H::format_error),
            "the dispatcher has failed and delivers nothing more"
        );
        self.failure.lock().get_or_insert(failure);
        self.shared.halt();
    }

    pub fn take_failure(&self) -> Option<Failure<H::Error>> {
        self.failure.lock().take()
    }
}
