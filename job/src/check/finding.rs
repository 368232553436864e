//! What a check of a job found, retold as a transcript.

use std::fmt;

use sprag_check::{Bound, Progress, Report, Verdict};
use strum::VariantArray;

use super::fault::Faults;
use super::model::JobModel;
use super::property::Property;
use crate::scenario::Transcript;

/// The result of a [`JobCheck`](super::JobCheck). It prints as a summary, and each finding.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use = "look at the verdict"]
pub struct JobReport {
    /// Passed, failed or incomplete.
    pub verdict: Verdict,
    /// What is wrong.
    pub findings: Vec<Finding>,
    /// Where the check stopped short.
    pub bounds: Vec<Bound>,
    /// How much it explored.
    pub explored: Progress,
    /// The chance that a search took two states for one.
    pub collision_chance: f64,
}

/// One thing that is wrong, with a shortest run that shows it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    /// `invalid`, `hang`, `endless`, `property`, `throw` or `panic`.
    pub kind: &'static str,
    /// A pair such as `job:KILLED:JOB_TASK_COMPLETED`, the state of a hang such as `job:RUNNING`,
    /// or the name of a property.
    pub at: String,
    /// What is wrong, in words.
    pub summary: String,
    /// The faults that lead to it, in order and in words: `[linger] m0.0 is slow to exit`.
    pub faults: Vec<String>,
    /// The run, with the summary and the faults as comments.
    pub transcript: Transcript,
}

impl JobReport {
    pub(super) fn new(model: &JobModel, report: &Report<JobModel>) -> Self {
        // A run that comes to a stand is found twice, as a deadlock and as a job that never finishes.
        let has_deadlock = report.findings.iter().any(|finding| finding.kind == "deadlock");
        let is_repeat = |finding: &&sprag_check::Finding<JobModel>| {
            let has_cycle = finding.trace.as_ref().is_some_and(|trace| trace.cycle_start.is_some());
            finding.kind == "eventually" && has_deadlock && !has_cycle
        };
        let findings = report.findings.iter().filter(|finding| !is_repeat(finding));
        Self {
            verdict: report.verdict(),
            findings: findings.map(|finding| Finding::new(model, finding)).collect(),
            bounds: report.bounds.iter().map(|hit| hit.bound.clone()).collect(),
            explored: report.explored,
            collision_chance: report.collision_chance(),
        }
    }
}

impl Finding {
    fn new(model: &JobModel, found: &sprag_check::Finding<JobModel>) -> Self {
        let trace = found.trace.as_ref().expect("only a `sometimes` has no trace");
        let place = found.place.clone();
        let (kind, at, summary) = match found.kind {
            "deadlock" | "eventually" => {
                let state = trace.last.job.state();
                let summary =
                    format!("the job stays in {state}, and the master is never told to stop");
                ("hang", format!("job:{state}"), summary)
            }
            "always" => {
                let property =
                    Property::VARIANTS.iter().find(|property| property.to_string() == place);
                ("property", place, property.map_or("", |property| property.breach()).into())
            }
            kind => (kind, place, found.detail.clone()),
        };
        let in_words = |step: &sprag_check::Step<JobModel>| {
            format!("[{}] {}", step.action.cause.faults().collect::<Faults>(), step.text)
        };
        let faults: Vec<_> = trace.faults().map(in_words).collect();

        let mut world = trace.initial.clone();
        world.recorder = Some(Box::default());
        // A hook that panics would panic again, so that step is left out.
        let steps = trace.steps.len() - usize::from(kind == "panic" && !trace.steps.is_empty());
        // The last step may halt: that is the finding.
        let _ = trace.actions().take(steps).try_for_each(|&action| world.step(action, model));
        let mut recorder = world.recorder.take().unwrap_or_default();
        recorder.comment(&format!("{kind} at {at}: {summary}"));
        faults.iter().for_each(|fault| recorder.comment(fault));
        let name = format!("{kind}-{}", at.to_lowercase().replace([':', '_'], "-"));
        let transcript =
            recorder.finish(&name, &world.job).expect("these events were just delivered");
        Self { kind, at, summary, faults, transcript }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.transcript.fmt(f)
    }
}

/// All but the transcripts is in comments, so that a report with findings can be replayed as it is.
impl fmt::Display for JobReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.findings.iter().try_for_each(|finding| writeln!(f, "{finding}"))?;
        for Finding { kind, at, .. } in &self.findings {
            writeln!(f, "# found: {kind} at {at}")?;
        }
        self.bounds.iter().try_for_each(|bound| writeln!(f, "# stopped at {bound}"))?;
        let Progress { states, steps, depth, walks, .. } = self.explored;
        write!(f, "# {}: ", self.verdict)?;
        if walks > 0 {
            return writeln!(f, "{walks} walks, {steps} steps, depth {depth}");
        }
        write!(f, "{states} states, {steps} steps, depth {depth}, ")?;
        writeln!(f, "chance of a fingerprint collision {:.0e}", self.collision_chance)
    }
}
