//! Dijkstra's mutual exclusion algorithm of 1965, with the atomic steps of Lamport's specification.
//!
//! Source: tlaplus/Examples, `specifications/dijkstra-mutex/DijkstraMutex.tla`, commit
//! `62d104f2e1cf`.

use sprag_check::{Checker, Halt, Model, Role};

/// The statement that a process executes next. In order, these are the specification's labels
/// `Li0`, `Li1`, `Li2`, `Li3a` to `Li3d`, `Li4a`, `Li4b`, `cs`, `Li5`, `Li6` and `ncs`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Label {
    SetRequest,
    TestTurn,
    WithdrawClaim,
    ReadTurn,
    TestTurnOwner,
    TakeTurn,
    Retry,
    SetClaim,
    ScanClaims,
    CriticalSection,
    ClearClaim,
    ClearRequest,
    NoncriticalSection,
}

/// The specification's `temp`. It keeps its value after use, which affects the state count.
#[derive(Clone, Copy, Hash)]
enum LocalVariable {
    Uninitialized,
    TurnOwner(u8),
    /// A bit for each process whose claim has yet to be read.
    Unscanned(u8),
}

#[derive(Clone, Copy, Hash)]
struct Process {
    label: Label,
    local: LocalVariable,
    /// The negation of the specification's `b`.
    has_request: bool,
    /// The negation of the specification's `c`.
    has_claim: bool,
}

#[derive(Clone, Copy, Hash)]
pub struct State<const PROCESS_COUNT: usize> {
    processes: [Process; PROCESS_COUNT],
    turn_owner: u8,
}

impl<const PROCESS_COUNT: usize> State<PROCESS_COUNT> {
    fn count_processes_at(&self, label: Label) -> usize {
        self.processes.iter().filter(|process| process.label == label).count()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Action {
    process: u8,
    /// The process whose claim is read. A scan may read the claims in any order.
    scanned_process: Option<u8>,
}

pub struct DijkstraMutex<const PROCESS_COUNT: usize>;

pub fn build_safety_checker<const PROCESS_COUNT: usize>() -> Checker<DijkstraMutex<PROCESS_COUNT>> {
    Checker::new(DijkstraMutex)
        .always("mutual exclusion", |state| state.count_processes_at(Label::CriticalSection) <= 1)
}

/// Also checks the specification's `DeadlockFreedom`, for which the search stores every edge.
pub fn build_checker<const PROCESS_COUNT: usize>() -> Checker<DijkstraMutex<PROCESS_COUNT>> {
    build_safety_checker().leads_to(
        "deadlock freedom",
        |state| state.processes.iter().any(|process| process.label < Label::CriticalSection),
        |state| state.count_processes_at(Label::CriticalSection) > 0,
    )
}

impl<const PROCESS_COUNT: usize> Model for DijkstraMutex<PROCESS_COUNT> {
    type State = State<PROCESS_COUNT>;
    type Action = Action;

    fn initial_states(&self) -> Vec<Self::State> {
        let process = Process {
            label: Label::SetRequest,
            local: LocalVariable::Uninitialized,
            has_request: false,
            has_claim: false,
        };
        let processes = [process; PROCESS_COUNT];
        (0..PROCESS_COUNT as u8).map(|turn_owner| State { processes, turn_owner }).collect()
    }

    fn actions(&self, state: &Self::State, actions: &mut Vec<Action>) {
        for (process, Process { label, local, .. }) in (0..).zip(state.processes) {
            if let (Label::ScanClaims, LocalVariable::Unscanned(mask @ 1..)) = (label, local) {
                for other in (0..PROCESS_COUNT as u8).filter(|other| mask & (1 << other) != 0) {
                    actions.push(Action { process, scanned_process: Some(other) });
                }
            } else {
                actions.push(Action { process, scanned_process: None });
            }
        }
    }

    fn step(&self, state: &mut Self::State, action: &Action) -> Result<(), Halt> {
        let get_process = |index: u8| state.processes[usize::from(index)];
        let mut process = get_process(action.process);
        process.label = match process.label {
            Label::SetRequest => {
                process.has_request = true;
                Label::TestTurn
            }
            Label::TestTurn if state.turn_owner == action.process => Label::SetClaim,
            Label::TestTurn => Label::WithdrawClaim,
            Label::WithdrawClaim => {
                process.has_claim = false;
                Label::ReadTurn
            }
            Label::ReadTurn => {
                process.local = LocalVariable::TurnOwner(state.turn_owner);
                Label::TestTurnOwner
            }
            Label::TestTurnOwner => match process.local {
                LocalVariable::TurnOwner(owner) if get_process(owner).has_request => Label::Retry,
                _ => Label::TakeTurn,
            },
            Label::TakeTurn => {
                state.turn_owner = action.process;
                Label::Retry
            }
            Label::Retry => Label::TestTurn,
            Label::SetClaim => {
                let all_processes = (1 << PROCESS_COUNT) - 1;
                process.has_claim = true;
                process.local = LocalVariable::Unscanned(all_processes & !(1 << action.process));
                Label::ScanClaims
            }
            Label::ScanClaims => match (&mut process.local, action.scanned_process) {
                (LocalVariable::Unscanned(mask), Some(other)) => {
                    *mask &= !(1 << other);
                    if get_process(other).has_claim { Label::TestTurn } else { Label::ScanClaims }
                }
                _ => Label::CriticalSection,
            },
            Label::CriticalSection => Label::ClearClaim,
            Label::ClearClaim => {
                process.has_claim = false;
                Label::ClearRequest
            }
            Label::ClearRequest => {
                process.has_request = false;
                Label::NoncriticalSection
            }
            Label::NoncriticalSection => Label::SetRequest,
        };
        state.processes[usize::from(action.process)] = process;
        Ok(())
    }

    /// As in the specification's `LSpec`, a process may stay in its noncritical section for ever.
    fn role(&self, state: &Self::State, action: &Action) -> Role {
        match state.processes[usize::from(action.process)].label {
            Label::NoncriticalSection => Role::Optional(action.process.into()),
            _ => Role::Fair(action.process.into()),
        }
    }

    fn is_end(&self, state: &Self::State) -> bool {
        state.count_processes_at(Label::NoncriticalSection) == PROCESS_COUNT
    }
}
