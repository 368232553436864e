//! The settings of a dispatcher that has not started.

use std::io;
use std::sync::Arc;

use super::observers::ObserverConfig;
use super::partition::ShardPlan;
use super::service::ServiceSpec;
use super::supervisor::ErrorPolicy;
use crate::{
    AsyncDispatcher, Handler, InDoubt, Limits, Recording, Responder, SendHandler, ServiceRoute,
    Snapshot, Step, UnfinishedCommand,
};

type ResolveInDoubt<H> = Box<
    dyn FnMut(&UnfinishedCommand<<H as Handler>::Command>) -> InDoubt<<H as Handler>::Event> + Send,
>;

pub(super) struct Settings<H: Handler> {
    pub name: String,
    pub limits: Limits,
    pub routes: Vec<ServiceRoute<H::Command>>,
    /// Parallel to `routes`.
    pub services: Vec<ServiceSpec<H>>,
    pub error_policy: Option<ErrorPolicy<H::Error>>,
    pub resolve_in_doubt: Option<ResolveInDoubt<H>>,
    pub observers: ObserverConfig<H>,
    #[cfg(feature = "metrics")]
    pub exports_metrics: bool,
}

/// Configures an [`AsyncDispatcher`].
#[must_use = "nothing runs until `spawn` is called"]
pub struct Builder<H: Handler> {
    pub(super) snapshot: Snapshot<H>,
    pub(super) settings: Settings<H>,
}

/// Why a dispatcher did not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SpawnError {
    /// The system refused a thread.
    #[error("cannot start a thread for the dispatcher: {0}")]
    Thread(#[from] io::Error),
    /// Two services share a name, so a snapshot could not distinguish their commands.
    #[error("two services are called `{0}`: give each its own name")]
    DuplicateService(String),
    /// The snapshot holds commands for a service that was not added.
    #[error("the snapshot has commands for the service `{0}`: add it with `Builder::service`")]
    MissingService(String),
    /// An async service has no runtime to run on.
    #[error(
        "the async service `{0}` has no Tokio runtime: call `spawn` inside one, or set \
         `AsyncOptions::runtime`"
    )]
    NoRuntime(String),
}

impl<H: SendHandler> Builder<H> {
    pub(super) fn new(snapshot: Snapshot<H>) -> Self {
        let settings = Settings {
            name: "dispatcher".into(),
            limits: Limits::default(),
            routes: Vec::new(),
            services: Vec::new(),
            error_policy: None,
            resolve_in_doubt: None,
            observers: ObserverConfig::default(),
            #[cfg(feature = "metrics")]
            exports_metrics: false,
        };
        Self { snapshot, settings }
    }

    /// Names the dispatcher's threads, and labels its metrics and logs.
    pub fn name(mut self, name: &str) -> Self {
        self.settings.name = name.into();
        self
    }

    /// Sets how many external events may be queued behind the batch that is being handled, and the
    /// number of unfinished commands above which senders wait: 8,192 unless set, and at least 1.
    pub fn capacity(mut self, capacity: usize) -> Self {
        self.settings.limits.capacity = capacity.max(1);
        self
    }

    /// Sets the number of queued follow-up events, or of unfinished commands, above which dispatch
    /// fails: 10,000,000 for each shard unless set.
    pub fn max_queued(mut self, max_queued: usize) -> Self {
        self.settings.limits.max_queued = max_queued;
        self
    }

    /// Adds a service: a thread that calls `perform`, in order, on each command that it `wants`.
    /// Several services may want one command, and each then gets a copy. A command that none
    /// wants is a [`Failure::NoService`](crate::Failure::NoService).
    ///
    /// ```
    /// # use std::{convert::Infallible, time::Duration};
    /// # use sprag_dispatcher::{AsyncDispatcher, Handler, OutboxOf};
    /// enum Event { Requested(u64), Computed(u64) }
    /// struct Squares(Vec<u64>);
    ///
    /// impl Handler for Squares {
    ///     type Event = Event;
    ///     type Command = u64;
    ///     type Timer = ();
    ///     type Error = Infallible;
    ///
    ///     fn handle(&mut self, event: Event, out: &mut OutboxOf<Self>) -> Result<(), Infallible> {
    ///         match event {
    ///             Event::Requested(number) => out.command(number),
    ///             Event::Computed(square) => self.0.push(square),
    ///         }
    ///         Ok(())
    ///     }
    /// }
    ///
    /// let dispatcher = AsyncDispatcher::builder(Squares(Vec::new()))
    ///     .service("multiplier", |_| true, |number, reply| {
    ///         reply.answer(Event::Computed(number * number));
    ///     })
    ///     .spawn()?;
    /// dispatcher.sender().send(Event::Requested(12))?;
    /// assert_eq!(dispatcher.drain(Duration::from_secs(60))?.handler.0, [144]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn service(
        self,
        name: &str,
        wants: impl Fn(&H::Command) -> bool + Send + Sync + 'static,
        perform: impl FnMut(H::Command, Responder<H::Event>) + Send + 'static,
    ) -> Self
    where
        H::Command: Clone,
    {
        self.add_service(ServiceRoute::new(name, wants), ServiceSpec::new_thread(perform))
    }

    /// As [`service`](Self::service), for one that can safely perform a command twice. After a
    /// restore, a command that it had started runs again, with the same [id](Responder::get_id).
    pub fn idempotent_service(
        self,
        name: &str,
        wants: impl Fn(&H::Command) -> bool + Send + Sync + 'static,
        perform: impl FnMut(H::Command, Responder<H::Event>) + Send + 'static,
    ) -> Self
    where
        H::Command: Clone,
    {
        let route = ServiceRoute::new(name, wants).with_idempotence(true);
        self.add_service(route, ServiceSpec::new_thread(perform))
    }

    pub(super) fn add_service(
        mut self,
        route: ServiceRoute<H::Command>,
        spec: ServiceSpec<H>,
    ) -> Self {
        self.settings.routes.push(route);
        self.settings.services.push(spec);
        self
    }

    /// Decides, during `spawn`, each restored command that had started at a service that is not
    /// idempotent. Without this, such commands are [kept](InDoubt::Keep) and a warning is logged.
    pub fn on_in_doubt(
        mut self,
        resolve: impl FnMut(&UnfinishedCommand<H::Command>) -> InDoubt<H::Event> + Send + 'static,
    ) -> Self {
        self.settings.resolve_in_doubt = Some(Box::new(resolve));
        self
    }

    /// Sets the policy for the handler's errors, such as invalid events. Dispatch continues if
    /// `policy` returns `Ok`, and stops with the error if it returns that. Without a policy, a
    /// [warning](Handler::format_warning) is logged and any other error stops dispatch.
    pub fn on_error(
        mut self,
        policy: impl FnMut(H::Error) -> Result<(), H::Error> + Send + 'static,
    ) -> Self {
        self.settings.error_policy = Some(Box::new(policy));
        self
    }

    /// Measures the time in the handler, by kind of event, for [`Stats`](crate::Stats).
    pub fn time_handlers(mut self) -> Self {
        self.settings.observers.times_handlers = true;
        self
    }

    /// Reports to the `metrics` recorder that is installed when the dispatcher is spawned, and
    /// turns on [`time_handlers`](Self::time_handlers).
    #[cfg(feature = "metrics")]
    pub fn export_metrics(mut self) -> Self {
        self.settings.exports_metrics = true;
        self.time_handlers()
    }

    /// Adds every delivery to `recording`, so that the simulator can
    /// [`replay`](crate::Simulator::replay) the run.
    pub fn record(mut self, recording: &Recording<H::Event, H::Timer>) -> Self
    where
        H::Event: Clone,
    {
        let recording = recording.clone();
        self.settings.observers.record_step = Some(Arc::new(move |at, source, event| {
            recording.push(Step { at, source, event: event.clone() });
        }));
        self
    }

    /// Starts the dispatcher's thread, and one for each service.
    pub fn spawn(self) -> Result<AsyncDispatcher<H>, SpawnError> {
        let (threads, mut clients) =
            self.settings.start_threads(self.snapshot, ShardPlan::new_unsharded)?;
        Ok(AsyncDispatcher { threads, client: clients.remove(0) })
    }
}
