//! The result of a job, as text and as JSON.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;
use sprag_job::{ExternalJobState, TaskKind};
use sprag_mapreduce::JobReport;

#[derive(Serialize)]
pub struct Summary {
    job: String,
    state: String,
    states: Vec<String>,
    uber: bool,
    maps: usize,
    reduces: usize,
    containers: u64,
    speculator_events: u64,
    counters: BTreeMap<String, i64>,
    user_counters: Vec<(String, String, i64)>,
    diagnostics: Vec<String>,
}

impl Summary {
    pub fn new(report: &JobReport, states: Vec<ExternalJobState>) -> Self {
        let job = report.job();
        let counters = job.counters();
        let owned = |(group, name, value): (&str, &str, _)| (group.into(), name.into(), value);
        Self {
            job: job.id().to_string(),
            state: job.external_state().to_string(),
            states: states.iter().map(ToString::to_string).collect(),
            uber: job.is_uber(),
            maps: job.tasks(TaskKind::Map).len(),
            reduces: job.tasks(TaskKind::Reduce).len(),
            containers: report.containers(),
            speculator_events: report.speculator_events(),
            counters: counters.iter().map(|(name, value)| (name.to_string(), value)).collect(),
            user_counters: counters.user().map(owned).collect(),
            diagnostics: report.diagnostics(),
        }
    }

    /// Why the job has no output.
    pub fn failure(&self) -> String {
        let reasons: String = self.diagnostics.iter().map(|line| format!("\n  {line}")).collect();
        format!("{} ended in state {}, and left no output{reasons}", self.job, self.state)
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { job, state, maps, reduces, containers, .. } = self;
        let mode = if self.uber { "uber" } else { "not uber" };
        writeln!(f, "{job} {state}: {maps}m+{reduces}r tasks, {mode}, containers: {containers}")?;
        for (name, value) in &self.counters {
            writeln!(f, "  {name}={value}")?;
        }
        for (group, name, value) in &self.user_counters {
            writeln!(f, "  {group}: {name}={value}")?;
        }
        Ok(())
    }
}
