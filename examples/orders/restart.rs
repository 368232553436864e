//! Interrupts a real process of the service, and carries on in another.

use std::io::{BufRead, BufReader, Lines, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

/// Set in the child, which is this test binary again: `cargo test` builds no other.
const SNAPSHOT: &str = "ORDERS_SNAPSHOT";

#[test]
fn orders_shipments_and_timers_survive_a_restart() {
    if let Ok(path) = std::env::var(SNAPSHOT) {
        return crate::serve("127.0.0.1:0", &path).unwrap();
    }
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("orders.snapshot");

    let mut first = Service::start(&path);
    assert_eq!(first.ask("place 1 250"), "Paying");
    assert_eq!(first.ask("place 2 250"), "Paying");
    assert_eq!(first.ask("place 3 500000"), "Paying");
    assert_eq!(first.ask("place 4 free"), "error: invalid digit found in string");
    first.interrupt();

    let mut second = Service::start(&path);
    // Only the timer that the first process started can bring this retry about.
    assert_eq!(second.wait_for("order 3: "), "Charge { payment: 1, cents: 500000 }");
    assert_eq!(second.ask("show 4"), "no such order");
    assert_eq!(second.ask("packed 1"), "Shipping");
    assert_eq!(second.wait_for("order 1: "), "Ship");
    assert_eq!(second.ask("cancel 1"), "Shipped");
    assert_eq!(second.ask("cancel 2"), "Shipping");
    assert_eq!(second.wait_for("order 2: "), "Refund");
    second.interrupt();

    assert_eq!(Service::start(&path).ask("packed 2"), "Cancelled");
}

struct Service {
    process: Child,
    printed: Lines<BufReader<ChildStdout>>,
    connection: TcpStream,
}

impl Service {
    fn start(snapshot: &Path) -> Self {
        let mut process = Command::new(std::env::current_exe().unwrap())
            .args(["restart::", "--nocapture", "--quiet"])
            .env(SNAPSHOT, snapshot)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut printed = BufReader::new(process.stdout.take().unwrap()).lines();
        let connection = TcpStream::connect(after("listening on ", &mut printed)).unwrap();
        Self { process, printed, connection }
    }

    fn ask(&mut self, request: &str) -> String {
        writeln!(self.connection, "{request}").unwrap();
        BufReader::new(&self.connection).lines().next().unwrap().unwrap()
    }

    fn wait_for(&mut self, prefix: &str) -> String {
        after(prefix, &mut self.printed)
    }

    fn interrupt(mut self) {
        kill_process(Pid::from_child(&self.process), Signal::INT).unwrap();
        assert!(self.process.wait().unwrap().success());
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}

/// The rest of the next line that starts with `prefix`.
fn after(prefix: &str, printed: &mut Lines<impl BufRead>) -> String {
    let rest = printed.find_map(|line| Some(line.unwrap().strip_prefix(prefix)?.to_owned()));
    rest.expect("the service ended")
}
