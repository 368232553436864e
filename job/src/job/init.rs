//! `InitTransition`: the job learns its size, decides whether it is uber, and creates its tasks.

use std::error::Error;
use std::sync::Arc;

use super::data::JobData;
use super::tasks::Tasks;
use crate::context::JobOutbox;
use crate::plan::Rules;
use crate::settings::keys;
use crate::uber::{JobSize, decide};
use crate::{Input, JobState};

/// The most maps that a job may have, and the most reduces.
pub const MAX_TASKS: u32 = 1_000_000;

pub(crate) fn init_transition(
    job: &mut JobData,
    _: &mut JobOutbox,
    input: Result<Input, String>,
) -> JobState {
    match initialise(job, input) {
        Ok(()) => JobState::Inited,
        Err(cause) => {
            job.note(format!("Job init failed : {cause}"));
            JobState::New
        }
    }
}

fn initialise(job: &mut JobData, input: Result<Input, String>) -> Result<(), Box<dyn Error>> {
    let Input { splits: maps, bytes: input_bytes, block_size } = input?;
    let mut settings = job.plan.settings.clone();
    let reduces = settings.get(&keys::REDUCES)?;
    if maps.max(reduces) > MAX_TASKS {
        let size = format!("{maps} maps and {reduces} reduces");
        return Err(format!("{size} are too many; the limit is {MAX_TASKS} of each").into());
    }
    let uber = decide(&settings, &JobSize { maps, reduces, input_bytes, block_size })?;
    uber.apply(&mut settings);
    let rules = Rules::read(&settings)?;

    let plan = Arc::make_mut(&mut job.plan);
    plan.settings = settings;
    plan.rules = rules;
    plan.uber = Some(uber);
    job.tasks = Tasks::new(maps, reduces);
    if job.tasks.all().is_empty() {
        job.note(format!("No of maps and reduces are 0 {}", job.plan.job));
    }
    Ok(())
}
