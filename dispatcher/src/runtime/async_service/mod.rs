//! Services that perform commands concurrently, as Tokio tasks.

mod options;
mod performer;
mod pool;

use tokio::runtime::Handle;

pub use self::options::{AsyncOptions, AsyncResult, CommandError, Retry};
use self::performer::Performer;
use self::pool::PoolQueue;
use super::service::{ServiceContext, ServiceSpec};
use crate::{Builder, Responder, SendHandler, ServiceRoute, SpawnError};

impl<H: SendHandler<Command: Clone>> Builder<H> {
    /// Adds a service that calls the async function `perform` on each command that it `wants`.
    /// `options` is the concurrency limit, or [`AsyncOptions`]. Commands start in order.
    ///
    /// `perform` returns the event to answer with, and can report progress through its
    /// [`Responder`]. Its future is dropped if the command is cancelled or times out. If the
    /// dispatcher is stopped or the runtime is dropped first, the command stays unfinished in the
    /// snapshot.
    ///
    /// ```
    /// # use std::{convert::Infallible, time::Duration};
    /// # use sprag_dispatcher::{AsyncDispatcher, AsyncOptions, Handler, OutboxOf, Retry};
    /// #[derive(Debug, PartialEq)]
    /// enum Event { Requested(&'static str), Parsed(u32), Failed(&'static str) }
    /// struct Results(Vec<Event>);
    ///
    /// impl Handler for Results {
    ///     type Event = Event;
    ///     type Command = &'static str;
    ///     type Timer = ();
    ///     type Error = Infallible;
    ///
    ///     fn handle(&mut self, event: Event, out: &mut OutboxOf<Self>) -> Result<(), Infallible> {
    ///         match event {
    ///             Event::Requested(text) => out.command(text),
    ///             result => self.0.push(result),
    ///         }
    ///         Ok(())
    ///     }
    /// }
    ///
    /// # #[tokio::main]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// let options = AsyncOptions::new(1)
    ///     .timeout(Duration::from_secs(10))
    ///     .retry(Retry { max_tries: 2, ..Retry::default() })
    ///     .on_failure(|text, _| Some(Event::Failed(text)));
    /// let dispatcher = AsyncDispatcher::builder(Results(Vec::new()))
    ///     .async_service("parser", |_| true, options, |text, _| async move {
    ///         Ok(Some(Event::Parsed(text.parse()?)))
    ///     })
    ///     .spawn()?;
    ///
    /// let sender = dispatcher.sender();
    /// sender.send_async(Event::Requested("12")).await?;
    /// sender.send_async(Event::Requested("twelve")).await?;
    /// sender.close();
    /// sender.stopped().await;
    /// assert_eq!(dispatcher.join()?.handler.0, [Event::Parsed(12), Event::Failed("twelve")]);
    /// # Ok(())
    /// # }
    /// ```
    pub fn async_service<F: Future<Output = AsyncResult<H::Event>> + Send + 'static>(
        self,
        name: &str,
        wants: impl Fn(&H::Command) -> bool + Send + Sync + 'static,
        options: impl Into<AsyncOptions<H>>,
        perform: impl Fn(H::Command, Responder<H::Event>) -> F + Send + Sync + 'static,
    ) -> Self {
        let mut options = options.into();
        let route = ServiceRoute::new(name, wants).with_idempotence(options.is_idempotent);
        let concurrency_limit = options.concurrency_limit;
        let start = move |context: ServiceContext<H>| {
            let runtime = options.runtime.take().or_else(|| Handle::try_current().ok());
            let runtime = runtime.ok_or_else(|| SpawnError::NoRuntime(context.name.clone()))?;
            let queue = PoolQueue::new(Performer { context, options, perform }, runtime);
            Ok((Box::new(queue) as _, None))
        };
        self.add_service(route, ServiceSpec { concurrency_limit, start: Box::new(start) })
    }
}
