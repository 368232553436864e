//! Lost, duplicated and reordered commands.

use sprag_check::Fault;

use crate::handler::{
    Hook, TestSystem, create_checker, create_system, echo_command, get_count, list_final_logs,
    log_command, log_event, start_timer,
};
use crate::support::{assert_finding, assert_has_step};

/// Creates a system without services, whose handler issues a command for each byte of `commands`.
fn create_issuer(commands: &'static str) -> TestSystem {
    let system = create_system(|_, event, out| {
        (0..event.len()).for_each(|index| out.command(&event[index..=index]));
    });
    system.must_send("client", [commands])
}

fn list_performed(commands: &'static str, budget: u32, fault: Fault) -> Vec<String> {
    let system = create_issuer(commands).service("store", |_| true, log_command);
    list_final_logs(system.faults(budget, [fault]))
}

#[test]
fn each_drop_loses_any_one_command() {
    assert_eq!(list_performed("pq", 1, Fault::DropCommand), ["/p", "/pq", "/q"]);
    assert_eq!(list_performed("pq", 2, Fault::DropCommand), ["", "/p", "/pq", "/q"]);
}

#[test]
fn a_duplicate_is_performed_at_any_later_time() {
    assert_eq!(list_performed("pq", 1, Fault::DuplicateCommand), ["/ppq", "/pq", "/pqp", "/pqq"]);
    assert_eq!(list_performed("p", 2, Fault::DuplicateCommand), ["/p", "/pp", "/ppp"]);
}

#[test]
fn each_reorder_moves_any_one_command() {
    let expected = ["/pqr", "/prq", "/qpr", "/qrp", "/rpq", "/rqp"];
    assert_eq!(list_performed("pqr", 1, Fault::ReorderCommand), expected[..5]);
    assert_eq!(list_performed("pqr", 2, Fault::ReorderCommand), expected);
}

#[test]
fn faults_on_events_do_not_apply_to_commands() {
    assert_eq!(list_performed("pq", 1, Fault::Reorder), ["/pq"]);
    assert_eq!(list_performed("pq", 1, Fault::Drop), ["", "/pq"]);
}

#[test]
fn each_copy_of_a_command_has_a_response_also_under_run_to_idle() {
    let create_faulty = || {
        let system = create_system(log_event).must_send("client", ["?"]);
        system.service("echo", |_| true, echo_command).faults(1, [Fault::DuplicateCommand])
    };
    assert_eq!(list_final_logs(create_faulty()), ["?p/p", "?pp/pp"]);
    assert_eq!(list_final_logs(create_faulty().run_to_idle()), ["?p/p", "?pp/pp"]);
}

#[test]
fn an_unordered_service_has_drops_and_duplicates_but_no_reorder_fault() {
    let create_faulty = || {
        let kinds = [Fault::DropCommand, Fault::DuplicateCommand, Fault::ReorderCommand];
        create_issuer("p").unordered_service("pool", |_| true, log_command).faults(1, kinds)
    };
    assert_eq!(list_final_logs(create_faulty()), ["", "/p", "/pp"]);
    assert_eq!(create_checker(create_faulty()).check().unfired_faults, ["ReorderCommand"]);
}

#[test]
fn a_resend_repairs_a_lost_command() {
    let check_hook = |hook: Hook| {
        let system = create_system(hook).must_send("client", ["send"]).max_copies(1);
        let system = system.service("store", |_| true, |_, _, turn| turn.send("ack"));
        let checker = create_checker(system.faults(2, [Fault::DropCommand]));
        checker.eventually("acknowledged", |state| get_count(state) == 1).check()
    };
    let report = check_hook(|data, event, out| match event {
        "send" => out.command("write"),
        _ => data.count = 1,
    });
    assert_finding(&report, "eventually", "acknowledged");
    assert_has_step(&report, r#"[fault] store loses "write""#);

    let repaired = check_hook(|data, event, out| match event {
        "send" => {
            out.command("write");
            start_timer(out, "send", 1);
        }
        _ => {
            data.count = 1;
            out.cancel_timer("send");
        }
    });
    repaired.assert_passed();
}

#[test]
fn a_version_check_repairs_duplicated_and_reordered_writes() {
    for (fault, expected_step) in [
        (Fault::DuplicateCommand, r#"[fault] store receives a copy of "1""#),
        (Fault::ReorderCommand, r#"[fault] store receives "1" out of order"#),
    ] {
        let check_store = |compares_versions: bool| {
            let system = create_issuer("12").faults(2, [fault]).service(
                "store",
                |_| true,
                move |world, command, _| {
                    let version = command.parse().unwrap();
                    if !compares_versions || version > world.count {
                        world.count = version;
                    }
                },
            );
            create_checker(system).eventually_always("latest", |it| it.world().count == 2).check()
        };
        let report = check_store(false);
        assert_finding(&report, "eventually", "latest");
        assert_has_step(&report, expected_step);
        check_store(true).assert_passed();
    }
}

fn create_two_services() -> TestSystem {
    create_issuer("pq").service("first", |&it| it == "p", log_command).service(
        "second",
        |&it| it == "q",
        log_command,
    )
}

#[test]
fn service_faults_apply_to_one_service_in_either_order_of_calls() {
    let before = create_two_services().service_faults("first", [Fault::DropCommand]).faults(2, []);
    assert_eq!(list_final_logs(before), ["/pq", "/q", "/qp"]);
    let after = create_two_services().faults(2, []).service_faults("second", [Fault::DropCommand]);
    assert_eq!(list_final_logs(after), ["/p", "/pq", "/qp"]);
}

#[test]
fn service_faults_share_the_budget() {
    let system = create_two_services()
        .service_faults("first", [Fault::DropCommand])
        .service_faults("second", [Fault::DropCommand]);
    assert_eq!(list_final_logs(system.faults(1, [])), ["/p", "/pq", "/q", "/qp"]);
}

#[test]
fn service_faults_without_a_budget_are_reported_as_unfired() {
    let system = create_two_services().service_faults("first", [Fault::DropCommand]);
    assert_eq!(create_checker(system).check().unfired_faults, ["DropCommand at `first`"]);
}

#[test]
#[should_panic = "Drop is not a fault on commands"]
fn service_faults_reject_a_fault_on_events() {
    let _ = create_two_services().service_faults("first", [Fault::Drop]);
}

#[test]
#[should_panic = "no service is called `client`"]
fn service_faults_reject_an_unknown_service() {
    let _ = create_two_services().service_faults("client", [Fault::DropCommand]);
}
