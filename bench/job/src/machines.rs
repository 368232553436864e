//! The job, tasks and attempts alone, on a cluster with room for every task at once.

use sprag_dispatcher::Simulator;
use sprag_job::*;

use crate::{REDUCES, input, new_job};

const NODES: u32 = 1000;

/// A job that is to fail or be killed meets that fate when half of its maps are done.
pub fn simulate(maps: u32, end: JobState) -> JobState {
    let mut job = Simulator::new(new_job());
    tell(&mut job, Event::Job(JobEvent::Init(Ok(input(maps)))));
    tell(&mut job, Event::Job(JobEvent::Start(None)));

    let tasks = (0..maps).map(TaskId::map).chain((0..REDUCES).map(TaskId::reduce));
    for id in tasks.map(|task| task.attempt(0)) {
        if end != JobState::Succeeded && id.task.index == maps / 2 {
            let crash = Event::Attempt(id, AttemptEvent::ContainerCompleted);
            tell(
                &mut job,
                if end == JobState::Failed { crash } else { Event::Job(JobEvent::Kill) },
            );
            break;
        }
        let commit = (!id.task.is_map()).then_some(AttemptEvent::CommitPending);
        let work = [AttemptEvent::Update(Box::default())].into_iter().chain(commit);
        for event in work.chain([AttemptEvent::Done, AttemptEvent::ContainerCompleted]) {
            tell(&mut job, Event::Attempt(id, event));
        }
    }
    job.handler().state()
}

/// Delivers `event`, and answers every command that follows from it.
fn tell(job: &mut Simulator<JobImpl>, event: Event) {
    job.send(event);
    while job.drain().unwrap() > 0 {
        job.take_commands().into_iter().filter_map(answer).for_each(|event| job.send(event));
    }
}

fn answer(command: Command) -> Option<Event> {
    let (id, event) = match command {
        Command::Allocator(AllocatorCommand::Request(id, _)) => {
            let node = NodeId(id.task.index % NODES);
            (id, AttemptEvent::Assigned(Container { node, size: None }))
        }
        Command::Launcher(LauncherCommand::Launch(id)) => (id, AttemptEvent::ContainerLaunched),
        Command::Launcher(LauncherCommand::Cleanup(id)) => (id, AttemptEvent::ContainerCleaned),
        Command::Committer(request) => return Some(committer_answer(request)),
        _ => return None,
    };
    Some(Event::Attempt(id, event))
}

pub fn committer_answer(request: CommitterCommand) -> Event {
    match request {
        CommitterCommand::SetupJob => Event::Job(JobEvent::SetupCompleted),
        CommitterCommand::CommitJob => Event::Job(JobEvent::CommitCompleted),
        CommitterCommand::AbortJob(_) => Event::Job(JobEvent::AbortCompleted),
        CommitterCommand::AbortTask(id) => Event::Attempt(id, AttemptEvent::CleanupDone),
    }
}
