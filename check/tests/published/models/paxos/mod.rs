//! A register that single-decree Paxos replicates, as machines. Each client puts, and then gets.
//!
//! Source, for this whole directory: stateright/stateright, `examples/paxos.rs`,
//! `src/actor/register.rs` and `src/semantics/linearizability.rs`, commit `ab8c8be93415`.
//!
//! In the source, a message that its recipient does not handle stays in the network. Here the
//! network's guard keeps it there.

mod client;
pub mod history;
mod network;
mod recorder;
pub mod replica;
pub mod server;

use sprag_check::{Checker, System};
use sprag_dispatcher::{Keyed, Router, Simulator};
use sprag_fsm::{Event, Table};

use self::client::{CLIENT, Client, ClientEvent, ClientState};
use self::network::ClusterEvent;
use self::recorder::{RECORDER, RECORDER_ID, Recorder};
use self::replica::{NodeId, SERVER_COUNT};
use self::server::{Server, ServerState, is_ballot_valid};

type Cluster = Router<(Keyed<NodeId, Server>, Keyed<NodeId, Client>, Keyed<NodeId, Recorder>)>;

/// `server_table` is [`server::SERVER`], or a table derived from it.
pub fn build_checker(
    server_table: &'static Table<Server>,
    client_count: u8,
) -> Checker<System<Cluster>> {
    let system = System::resume(start_cluster(server_table, client_count), ())
        .unordered_service("network", |_| true, |(), (_, message), turn| turn.send(message))
        .perform_when("network", |(), cluster, (_, message)| can_receive(cluster, message))
        .run_to_idle()
        // The source has no deadlock check, and a preempted leader's client gets no response.
        .ends_when(|_| true);
    Checker::new(system)
        .always("linearizable", |state| {
            let Router((_, _, recorders)) = state.handler();
            recorders.data(&RECORDER_ID).expect("the clients have started").0.is_linearizable()
        })
        .sometimes("a value is chosen", |state| {
            let Router((servers, _, _)) = state.handler();
            servers.iter().any(|(_, server_state, _)| server_state == ServerState::Decided)
        })
        .sometimes("a get returns", |state| {
            let Router((_, clients, _)) = state.handler();
            clients.iter().any(|(_, client_state, _)| client_state == ClientState::Done)
        })
}

fn can_receive(
    Router((servers, clients, _)): &Cluster,
    (node, message): &(NodeId, ClusterEvent),
) -> bool {
    match message {
        ClusterEvent::Server(event) => {
            servers.data(node).is_some_and(|server| is_ballot_valid(&server.0, event))
                && servers
                    .state(node)
                    .is_some_and(|it| !servers.table().rows_for(it, event.kind()).is_empty())
        }
        ClusterEvent::Client(event) => {
            clients.state(node).is_some_and(|it| !CLIENT.rows_for(it, event.kind()).is_empty())
        }
        ClusterEvent::Recorder(_) => unreachable!("the recorder is not on the network"),
    }
}

/// Returns a simulator in which each client has sent its put.
fn start_cluster(server_table: &'static Table<Server>, client_count: u8) -> Simulator<Cluster> {
    let mut servers = Keyed::new(server_table).keep_finished();
    for server in 0..SERVER_COUNT {
        servers.insert(server, ServerState::Following, Server::default());
    }
    let clients = Keyed::new(&CLIENT).keep_finished();
    let mut simulator = Simulator::new(Router((servers, clients, Keyed::new(&RECORDER))));
    for client in SERVER_COUNT..SERVER_COUNT + client_count {
        simulator.send((client, ClientEvent::Start.into()));
    }
    simulator.drain().expect("each client accepts `Start`");
    simulator
}
