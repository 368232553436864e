//! The service that starts attempts, passes orders to them and stops them.

use std::collections::HashMap;
use std::sync::Arc;

use sprag_dispatcher::Responder;
use sprag_job::master::{MasterCommand, MasterEvent, Report};
use sprag_job::{AttemptId, Resources};

use super::Observer;
use super::attempt::{Assignment, Briefing};
use super::container::Container;
use super::link::Message;
use super::pool::Pool;
use super::uber::UberTask;
use super::uplink::Uplink;
use super::wire::Request;
use crate::{Program, Split};

/// Dropping it stops the attempt, if that has not ended.
enum Worker {
    Container(Container),
    Uber(UberTask),
}

pub(super) struct Launcher {
    program: Arc<dyn Program>,
    briefing: Briefing,
    splits: Vec<Split>,
    observer: Observer,
    running: HashMap<AttemptId, (Worker, Arc<Uplink>)>,
    pool: Pool,
}

impl Launcher {
    pub(super) fn new(
        program: Arc<dyn Program>,
        briefing: Briefing,
        splits: Vec<Split>,
        pool: Pool,
        observer: Observer,
    ) -> Self {
        Self { program, briefing, splits, observer, running: HashMap::new(), pool }
    }

    pub(super) fn wants(command: &MasterCommand) -> bool {
        use MasterCommand::{DescribeCluster, LaunchContainer, LaunchUberTask, Stop, Tell};
        matches!(
            command,
            DescribeCluster | LaunchContainer(..) | LaunchUberTask(_) | Tell(..) | Stop(_)
        )
    }

    pub(super) fn perform(&mut self, command: MasterCommand, master: Responder<MasterEvent>) {
        match command {
            MasterCommand::DescribeCluster => {
                master.answer(MasterEvent::Cluster(self.pool.framework.cluster()));
            }
            MasterCommand::LaunchContainer(id, size) => self.launch(id, Some(size), master),
            MasterCommand::LaunchUberTask(id) => self.launch(id, None, master),
            MasterCommand::Tell(id, order) => match self.running.get(&id) {
                Some((Worker::Container(container), _)) => container.ask(Request::Order(order)),
                Some((Worker::Uber(task), _)) => task.tell(order),
                None => {}
            },
            MasterCommand::Stop(id) => drop(self.running.remove(&id)),
            _ => {}
        }
    }

    fn launch(&mut self, id: AttemptId, size: Option<Resources>, master: Responder<MasterEvent>) {
        self.forget_ended_attempts();
        let uplink = Arc::new(Uplink::new(id, master, Arc::clone(&self.observer)));
        let split = id.task.is_map().then(|| self.splits[id.task.index as usize].clone());
        let assignment = Assignment { briefing: self.briefing.clone(), id, split };
        let launched = match size {
            Some(size) => self.pool.launch(assignment, size, &uplink).map(Worker::Container),
            None => UberTask::spawn(Arc::clone(&self.program), assignment, Arc::clone(&uplink))
                .map(Worker::Uber),
        };
        match launched {
            Ok(worker) => drop(self.running.insert(id, (worker, uplink))),
            Err(error) => {
                let how = format!("cannot start the attempt: {error}");
                uplink.send(Message::Report(Report::Exited(how)));
            }
        }
    }

    fn forget_ended_attempts(&mut self) {
        for (_, (worker, _)) in self.running.extract_if(|_, (_, uplink)| !uplink.is_open()) {
            if let Worker::Container(container) = worker {
                self.pool.release(container);
            }
        }
    }
}
