//! Gray and Lamport's Paxos Commit: one Paxos instance chooses each resource manager's vote.
//!
//! Source: tlaplus/Examples, `specifications/transaction_commit/PaxosCommit.tla`, commit
//! `4715a7dcaa70`. It has no liveness property.
//!
//! Messages are never removed, so a state records which ones were sent. They determine the
//! acceptors' variables and the contents of the phase 1b messages, which are therefore not stored.

use sprag_check::{Checker, Halt, Model};

const MANAGER_COUNT: usize = 2;
const ACCEPTOR_COUNT: usize = 3;
const BALLOT_COUNT: usize = 2;
const QUORUMS: [[usize; 2]; 3] = [[0, 1], [0, 2], [1, 2]];

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub enum Vote {
    Prepared,
    Aborted,
}

#[derive(Clone, Copy, Default, PartialEq, Hash)]
enum ManagerState {
    #[default]
    Working,
    Prepared,
    Committed,
    Aborted,
}

/// The messages of one ballot of one instance. The arrays are indexed by acceptor.
#[derive(Clone, Copy, Default, Hash)]
struct Ballot {
    /// Phase 1a.
    is_started: bool,
    /// Phase 1b.
    is_promised_by: [bool; ACCEPTOR_COUNT],
    /// Phase 2a.
    proposal: Option<Vote>,
    /// Phase 2b.
    is_accepted_by: [bool; ACCEPTOR_COUNT],
}

#[derive(Clone, Copy, Default, Hash)]
struct Instance {
    manager: ManagerState,
    ballots: [Ballot; BALLOT_COUNT],
}

impl Instance {
    /// Returns the specification's `mbal`: the highest ballot that `acceptor` has responded to.
    fn get_max_ballot(&self, acceptor: usize) -> usize {
        let has_response =
            |ballot: &Ballot| ballot.is_promised_by[acceptor] || ballot.is_accepted_by[acceptor];
        self.ballots.iter().rposition(has_response).unwrap_or(0)
    }

    /// Returns the vote to propose in `ballot`, if all of `quorum` have promised that ballot.
    fn select_proposal(&self, ballot: usize, quorum: [usize; 2]) -> Option<Vote> {
        if !quorum.iter().all(|&acceptor| self.ballots[ballot].is_promised_by[acceptor]) {
            return None;
        }
        let last_accepted = self.ballots[..ballot]
            .iter()
            .rfind(|earlier| quorum.iter().any(|&acceptor| earlier.is_accepted_by[acceptor]));
        last_accepted.map_or(Some(Vote::Aborted), |earlier| earlier.proposal)
    }

    fn has_chosen(&self, vote: Vote) -> bool {
        self.ballots.iter().filter(|ballot| ballot.proposal == Some(vote)).any(|ballot| {
            QUORUMS.iter().any(|quorum| quorum.iter().all(|&index| ballot.is_accepted_by[index]))
        })
    }

    fn list_ballot_actions(&self, ballot: usize, mut push_action: impl FnMut(BallotAction)) {
        let Ballot { is_started, proposal, .. } = self.ballots[ballot];
        // Ballot 0 belongs to the resource manager, and has no phase 1.
        if ballot > 0 {
            push_action(BallotAction::Start);
            if proposal.is_none() {
                let votes = QUORUMS.iter().filter_map(|&it| self.select_proposal(ballot, it));
                votes.for_each(|vote| push_action(BallotAction::Propose(vote)));
            }
        }
        for acceptor in 0..ACCEPTOR_COUNT {
            let max_ballot = self.get_max_ballot(acceptor);
            if is_started && max_ballot < ballot {
                push_action(BallotAction::Promise { acceptor });
            }
            if proposal.is_some() && max_ballot <= ballot {
                push_action(BallotAction::Accept { acceptor });
            }
        }
    }
}

#[derive(Clone, Copy, Default, Hash)]
pub struct State {
    instances: [Instance; MANAGER_COUNT],
    is_commit_sent: bool,
    is_abort_sent: bool,
}

impl State {
    /// The specification's own invariant only restricts types. This one follows from its
    /// refinement of `TCommit`, and implies that module's `TCConsistent`.
    fn is_consistent(&self) -> bool {
        let has_manager = |state| self.instances.iter().any(|instance| instance.manager == state);
        !has_manager(ManagerState::Committed)
            || !(has_manager(ManagerState::Aborted) || has_manager(ManagerState::Working))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BallotAction {
    Start,
    Promise { acceptor: usize },
    Propose(Vote),
    Accept { acceptor: usize },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    CastVote { manager: usize, vote: Vote },
    AdvanceBallot { manager: usize, ballot: usize, action: BallotAction },
    SendCommit,
    SendAbort,
    ReceiveCommit { manager: usize },
    ReceiveAbort { manager: usize },
}

pub struct PaxosCommit;

pub fn build_checker() -> Checker<PaxosCommit> {
    Checker::new(PaxosCommit).always("consistent", State::is_consistent)
}

impl Model for PaxosCommit {
    type State = State;
    type Action = Action;

    fn initial_states(&self) -> Vec<State> {
        vec![State::default()]
    }

    fn actions(&self, state: &State, actions: &mut Vec<Action>) {
        for (manager, instance) in state.instances.iter().enumerate() {
            if instance.manager == ManagerState::Working {
                let votes = [Vote::Prepared, Vote::Aborted];
                actions.extend(votes.map(|vote| Action::CastVote { manager, vote }));
            }
            for ballot in 0..BALLOT_COUNT {
                instance.list_ballot_actions(ballot, |action| {
                    actions.push(Action::AdvanceBallot { manager, ballot, action });
                });
            }
            if state.is_commit_sent {
                actions.push(Action::ReceiveCommit { manager });
            }
            if state.is_abort_sent {
                actions.push(Action::ReceiveAbort { manager });
            }
        }
        if state.instances.iter().all(|instance| instance.has_chosen(Vote::Prepared)) {
            actions.push(Action::SendCommit);
        }
        if state.instances.iter().any(|instance| instance.has_chosen(Vote::Aborted)) {
            actions.push(Action::SendAbort);
        }
    }

    fn step(&self, state: &mut State, action: &Action) -> Result<(), Halt> {
        let instances = &mut state.instances;
        match *action {
            Action::CastVote { manager, vote } => {
                instances[manager].ballots[0].proposal = Some(vote);
                instances[manager].manager = match vote {
                    Vote::Prepared => ManagerState::Prepared,
                    Vote::Aborted => ManagerState::Aborted,
                };
            }
            Action::AdvanceBallot { manager, ballot, action } => {
                let ballot = &mut instances[manager].ballots[ballot];
                match action {
                    BallotAction::Start => ballot.is_started = true,
                    BallotAction::Promise { acceptor } => ballot.is_promised_by[acceptor] = true,
                    BallotAction::Propose(vote) => ballot.proposal = Some(vote),
                    BallotAction::Accept { acceptor } => ballot.is_accepted_by[acceptor] = true,
                }
            }
            Action::SendCommit => state.is_commit_sent = true,
            Action::SendAbort => state.is_abort_sent = true,
            Action::ReceiveCommit { manager } => {
                instances[manager].manager = ManagerState::Committed;
            }
            Action::ReceiveAbort { manager } => instances[manager].manager = ManagerState::Aborted,
        }
        Ok(())
    }
}
