//! The list of changes that turn Hadoop's tables into the repaired ones.

use sprag_fsm::StateMachineFactory;

use super::Draft;
use crate::attempt::data::AttemptData;
use crate::job::data::JobData;
use crate::task::data::TaskData;
use crate::{attempt, job, task};

/// A few added or replaced rows that mend one defect of Hadoop's tables.
#[derive(Debug)]
pub struct Repair {
    /// Its name in the docs.
    pub name: &'static str,
    rows: Rows,
}

type Change<L> = fn(StateMachineFactory<L>) -> StateMachineFactory<L>;

#[derive(Debug)]
enum Rows {
    Job(Change<JobData>),
    Task(Change<TaskData>),
    Attempt(Change<AttemptData>),
}

macro_rules! repairs {
    ($($table:ident: $($module:ident::$name:ident),+;)+) => {
        &[$($(Repair { name: stringify!($name), rows: Rows::$table($module::repairs::$name) }),+),+]
    };
}

/// Every repair. Each has its rows and its reason beside the table that it changes.
pub static REPAIRS: &[Repair] = repairs! {
    Job:
        job::killed_task_is_missing,
        job::task_killed_early,
        job::kill_before_start,
        job::kill_while_stopping,
        job::kill_of_empty_job,
        job::rerun_after_the_end,
        job::news_after_kill,
        job::error_cleans_up,
        job::result_is_final,
        job::late_fail_wait_timeout,
        job::late_start;
    Task:
        task::needless_replacement,
        task::rival_succeeds_late,
        task::late_speculation,
        task::failure_after_kill;
    Attempt:
        attempt::fast_fail,
        attempt::one_failure_report,
        attempt::committed_output_is_safe,
        attempt::uber_output_is_safe,
        attempt::late_fetch_failure,
        attempt::repeated_done,
        attempt::late_timeout,
        attempt::late_preemption;
};

impl Repair {
    pub(super) fn apply(&self, draft: Draft) -> Draft {
        match self.rows {
            Rows::Job(change) => Draft { job: change(draft.job), ..draft },
            Rows::Task(change) => Draft { task: change(draft.task), ..draft },
            Rows::Attempt(change) => Draft { attempt: change(draft.attempt), ..draft },
        }
    }
}
