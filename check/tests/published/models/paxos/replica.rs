//! A server's data and the updates to it. The benchmark's stateright actor uses the same code.

use std::collections::{BTreeMap, BTreeSet};

/// The servers are numbered from 0, and the clients from `SERVER_COUNT`.
pub type NodeId = u8;
pub type RequestId = u64;
pub type Value = char;

pub const SERVER_COUNT: NodeId = 3;
pub const INITIAL_VALUE: Value = '\0';
const QUORUM_SIZE: usize = SERVER_COUNT as usize / 2 + 1;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ballot {
    round: u32,
    leader: NodeId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PutRequest {
    pub client: NodeId,
    pub request_id: RequestId,
    pub value: Value,
}

/// Ordered by ballot first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Proposal {
    pub ballot: Ballot,
    pub put: PutRequest,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Replica {
    /// The highest ballot seen or, after the decision, the ballot of the decision.
    pub ballot: Ballot,
    pub accepted: Option<Proposal>,
    /// What this server proposes as a leader.
    pub put: Option<PutRequest>,
    /// Each server that has promised this leader's ballot, with the last proposal that it accepted.
    promises: BTreeMap<NodeId, Option<Proposal>>,
    acceptors: BTreeSet<NodeId>,
}

impl Replica {
    /// Starts the next ballot for `put`, and records the promise of `own_id`.
    pub fn start_ballot(&mut self, own_id: NodeId, put: PutRequest) -> Ballot {
        self.ballot = Ballot { round: self.ballot.round + 1, leader: own_id };
        self.put = Some(put);
        self.promises.insert(own_id, self.accepted);
        self.ballot
    }

    /// If the promise of `sender` completes a quorum, accepts a proposal and returns it.
    pub fn record_promise(
        &mut self,
        sender: NodeId,
        last_accepted: Option<Proposal>,
    ) -> Option<Proposal> {
        self.promises.insert(sender, last_accepted);
        if self.promises.len() != QUORUM_SIZE {
            return None;
        }
        // An earlier ballot may have chosen a value, so the latest accepted one takes precedence.
        if let Some(latest) = self.promises.values().flatten().max() {
            self.put = Some(latest.put);
        }
        let put = self.put.expect("only a leader receives promises");
        self.acceptors.insert(self.ballot.leader);
        self.accepted = Some(Proposal { ballot: self.ballot, put });
        self.accepted
    }

    pub fn accept_proposal(&mut self, proposal: Proposal) {
        self.ballot = proposal.ballot;
        self.accepted = Some(proposal);
    }

    /// If the acceptance of `sender` completes a quorum, returns the chosen proposal.
    pub fn record_acceptance(&mut self, sender: NodeId) -> Option<Proposal> {
        self.acceptors.insert(sender);
        self.accepted.filter(|_| self.acceptors.len() == QUORUM_SIZE)
    }

    /// Returns the last accepted value, which is the register's only after the decision.
    pub fn get_accepted_value(&self) -> Value {
        self.accepted.map_or(INITIAL_VALUE, |proposal| proposal.put.value)
    }
}

pub fn list_peers(own_id: NodeId) -> impl Iterator<Item = NodeId> {
    (0..SERVER_COUNT).filter(move |&server| server != own_id)
}
