//! What a crash does to unfinished commands and to the world.

use sprag_check::Fault;
use sprag_dispatcher::InDoubt;

use crate::handler::{
    TestSystem, create_checker, create_system, echo_command, get_log, list_final_logs, log_command,
    log_event,
};
use crate::job::{self, JOB_WITH_COMMAND, JobEvent, Jobs};
use crate::support::{assert_finding, assert_has_step};

/// The handler issues the command `p`, and the service responds with `p`.
fn create_crashing(budget: u32) -> TestSystem {
    let system = create_system(log_event).must_send("client", ["?"]);
    system.service("echo", |_| true, echo_command).faults(budget, [Fault::Crash])
}

#[test]
fn by_default_a_command_in_doubt_has_no_response_and_may_have_taken_effect() {
    let expected = ["?", "?/p", "?p/p"];
    assert_eq!(list_final_logs(create_crashing(1)), expected);
    for decision in [InDoubt::Keep, InDoubt::Discard] {
        let system = create_crashing(1).on_in_doubt(move |_| decision.clone());
        assert_eq!(list_final_logs(system), expected);
    }
}

#[test]
fn a_retried_command_runs_once_more_for_each_crash() {
    let expected = ["?p/p", "?p/pp", "?p/ppp"];
    assert_eq!(list_final_logs(create_crashing(1).idempotent("echo")), expected[..2]);
    assert_eq!(list_final_logs(create_crashing(2).idempotent("echo")), expected);
    assert_eq!(list_final_logs(create_crashing(2).on_in_doubt(|_| InDoubt::Retry)), expected);
}

#[test]
fn on_in_doubt_can_respond_instead_of_the_service() {
    let system = create_crashing(2).on_in_doubt(|unfinished| {
        assert_eq!((&*unfinished.service, unfinished.command), ("echo", "p"));
        InDoubt::Respond("!")
    });
    assert_eq!(list_final_logs(system), ["?!", "?!/p", "?p/p"]);
}

#[test]
fn on_in_doubt_is_not_called_for_an_idempotent_service() {
    let system = create_crashing(1).idempotent("echo").on_in_doubt(|_| InDoubt::Respond("!"));
    assert_eq!(list_final_logs(system), ["?p/p", "?p/pp"]);
}

/// `Responder::send` does not finish a command, so a snapshot can hold both it and its response.
#[test]
fn a_retry_can_duplicate_a_response_after_send_but_not_after_answer() {
    let create_sending = || {
        let system = create_system(log_event).must_send("client", ["?"]);
        system.faults(1, [Fault::Crash]).service(
            "echo",
            |_| true,
            |world, command, turn| {
                log_command(world, command, turn);
                turn.send(command);
            },
        )
    };
    assert_eq!(list_final_logs(create_sending().idempotent("echo")), ["?p/p", "?p/pp", "?pp/pp"]);
    assert_eq!(list_final_logs(create_crashing(1).idempotent("echo")), ["?p/p", "?p/pp"]);
    // The command is in doubt once, whether or not its response has arrived.
    let responding = create_sending().on_in_doubt(|_| InDoubt::Respond("!"));
    assert_eq!(list_final_logs(responding), ["?!", "?!/p", "?p!/p", "?p/p"]);
}

#[test]
fn a_crash_between_two_responses_repeats_the_first() {
    let system = create_system(log_event).must_send("client", ["?"]).service(
        "download",
        |_| true,
        |_, _, turn| {
            turn.send("(");
            turn.answer(")");
        },
    );
    let system = system.idempotent("download").faults(1, [Fault::Crash]);
    assert_eq!(list_final_logs(system), ["?(()", "?()"]);
}

#[test]
fn a_service_thread_has_one_command_in_doubt_and_a_pool_has_several() {
    let create_issuer = || {
        let system =
            create_system(|_, _, out| ["p", "q"].into_iter().for_each(|it| out.command(it)));
        system.must_send("client", ["?"]).faults(1, [Fault::Crash])
    };
    let create_ordered = || create_issuer().service("store", |_| true, log_command);
    assert_eq!(list_final_logs(create_ordered()), ["/p", "/pq", "/q"]);
    assert_eq!(list_final_logs(create_ordered().idempotent("store")), ["/ppq", "/pq", "/pqq"]);
    let pool = create_issuer().unordered_service("store", |_| true, log_command);
    assert_eq!(list_final_logs(pool), ["", "/p", "/pq", "/q", "/qp"]);
}

#[test]
fn idempotent_applies_to_one_service() {
    let system = create_system(|_, _, out| ["p", "q"].into_iter().for_each(|it| out.command(it)))
        .must_send("client", ["?"])
        .service("first", |&it| it == "p", |world, _, _| world.count += 1)
        .service("second", |&it| it == "q", log_command);
    let checker = create_checker(system.idempotent("first").faults(1, [Fault::Crash]))
        .eventually("first runs", |state| state.world().count > 0)
        .sometimes("first runs twice", |state| state.world().count == 2)
        .always("second runs at most once", |state| state.world().log.len() < 2);
    checker.check().assert_passed();
}

#[test]
fn a_job_deadlocks_after_a_crash_unless_its_command_in_doubt_is_resolved() {
    let create_pool = || {
        let system = job::JobSystem::new(Jobs::new(&JOB_WITH_COMMAND), job::World::new());
        job::add_clients(system, &[1], &[JobEvent::Start(1)])
            .unordered_service("pool", |_| true, job::perform_command)
            .faults(1, [Fault::Crash])
            .restore_from_bytes()
    };
    let report = job::create_checker(create_pool()).check();
    assert_finding(&report, "deadlock", "");
    assert_eq!(report.findings[0].detail, "job 1 is in Running");
    assert!(report.to_string().contains("crash and restore: (1, Run(1)) is in doubt"), "{report}");

    job::create_checker(create_pool().idempotent("pool")).check().assert_passed();
    let responding =
        create_pool().on_in_doubt(|it| InDoubt::Respond((it.command.0, JobEvent::Timeout)));
    job::create_checker(responding).check().assert_passed();
}

#[test]
fn a_rollback_can_leave_a_command_in_doubt() {
    let system = create_crashing(1).faults(1, [Fault::Rollback]);
    let checker = create_checker(system).leads_to(
        "performed",
        |state| get_log(state) == "?" && state.is_idle(),
        |state| state.world().log == "p",
    );
    let report = checker.check();
    assert_finding(&report, "eventually", "performed");
    assert_has_step(&report, r#"echo has started "p", and not finished it"#);
}

#[test]
fn on_crash_changes_the_world_once_for_each_crash_or_rollback() {
    for fault in [Fault::Crash, Fault::Rollback] {
        let system = create_system(log_event).on_crash(|world, _| world.log.push('|'));
        assert_eq!(list_final_logs(system.faults(2, [fault])), ["", "/|", "/||"]);
    }
}

#[test]
fn each_choice_of_on_crash_arrives_after_the_restored_queue() {
    let system = create_system(log_event)
        .must_send("client", ["a"])
        .faults(1, [Fault::Crash])
        .on_restore(|mut snapshot| {
            snapshot.handler.data.log += if snapshot.queue.is_empty() { "" } else { "queued:" };
            snapshot
        })
        .on_crash(|_, turn| {
            let event = turn.choose(["x", "y"]);
            turn.send(event);
        });
    assert_eq!(list_final_logs(system), ["a", "ax", "ay", "queued:ax", "queued:ay", "xa", "ya"]);
}

#[test]
fn a_panic_in_a_crash_callback_is_a_finding() {
    for system in [
        create_crashing(1).on_crash(|_, _| panic!("callback failed")),
        create_crashing(1).on_restore(|_| panic!("callback failed")),
        create_crashing(1).on_in_doubt(|_| panic!("callback failed")),
    ] {
        let report = create_checker(system).check();
        let finding = &report.findings[0];
        assert_eq!((finding.kind, &*finding.detail), ("panic", "callback failed"));
        assert_has_step(&report, "[fault] crash and restore");
    }
}

#[test]
fn a_crash_can_interrupt_the_drain_after_a_stop() {
    let system = create_system(|data, event, out| {
        data.log.push_str(event);
        out.command("commit");
        out.stop();
    });
    let system = system.must_send("client", ["."]).service("store", |_| true, log_command);
    assert_eq!(list_final_logs(system.faults(1, [Fault::Crash])), [".", "./commit"]);
}
