//! The job's machine.

pub(crate) mod data;
mod event;
pub(crate) mod hooks;
mod init;
mod outputs;
pub(crate) mod repairs;
mod report;
mod routing;
mod state;
pub(crate) mod table;
mod tasks;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use data::Tally;
pub use event::{CompletionStatus, Input, JobEvent, JobEventKind, Outcome};
pub use init::MAX_TASKS;
pub use outputs::Completion;
pub use state::{ExternalJobState, JobState};

use crate::cloning::clone_by_fields;
use crate::plan::{Plan, Rules};
use crate::settings::Settings;
use crate::{JobId, Tables, TaskId, TaskRecord};
use data::JobData;

/// A MapReduce job with its tasks and their attempts, as a plain value.
///
/// It is a [`Handler`](sprag_dispatcher::Handler): it takes [`Event`](crate::Event)s and asks the
/// services around it for work with [`Command`](crate::Command)s.
///
/// ```
/// use sprag_dispatcher::Simulator;
/// use sprag_job::settings::Settings;
/// use sprag_job::*;
///
/// let settings = Settings::from_iter([("mapreduce.job.ubertask.enable", "true")]);
/// let mut simulator = Simulator::new(JobImpl::new(JobId::default(), settings, Tables::repaired()));
///
/// let input = Input { splits: 6, bytes: 177, block_size: 32 << 20 };
/// simulator.send(Event::Job(JobEvent::Init(Ok(input))));
/// simulator.send(Event::Job(JobEvent::Start(None)));
/// simulator.drain()?;
///
/// assert!(simulator.handler().is_uber());
/// assert_eq!(simulator.handler().external_state(), ExternalJobState::Running);
/// assert_eq!(simulator.commands(), [Command::Committer(CommitterCommand::SetupJob)]);
/// # Ok::<(), DeliveryError>(())
/// ```
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct JobImpl {
    state: JobState,
    pub(crate) data: JobData,
    tables: Tables,
    forced_state: Option<JobState>,
    /// What clients are shown in place of the result, until the master has unregistered.
    stand_in: Option<ExternalJobState>,
}

clone_by_fields!(JobImpl { state, data, tables, forced_state, stand_in });

impl JobImpl {
    /// A job in state `NEW`. Its settings are read, and may be refused, when it gets `JOB_INIT`.
    pub fn new(id: JobId, settings: Settings, tables: Tables) -> Self {
        let plan =
            Plan { job: id, earlier_masters: 0, settings, uber: None, rules: Rules::default() };
        Self {
            state: JobState::New,
            data: JobData::new(plan),
            tables,
            forced_state: None,
            stand_in: Some(ExternalJobState::New),
        }
    }

    /// Makes this the job of a later master. The recorded tasks are taken over, not run again.
    pub fn restarted(mut self, earlier_masters: u8, records: BTreeMap<TaskId, TaskRecord>) -> Self {
        Arc::make_mut(&mut self.data.plan).earlier_masters = earlier_masters.into();
        self.data.recovered = records;
        self
    }

    /// Has every reader see `state`, for a job whose result an earlier master already settled.
    pub fn forced(self, state: JobState) -> Self {
        Self { forced_state: Some(state), ..self }
    }

    /// Records that the master has unregistered, so that clients may be shown the result.
    pub fn mark_unregistered(&mut self) {
        self.stand_in = None;
    }
}
