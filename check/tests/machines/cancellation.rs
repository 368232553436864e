//! `cancel_commands`.

use sprag_check::Fault;
use sprag_fsm::{Table, table};

use crate::handler::{
    Data, HookOutbox, Message, TestHandler, TestSystem, create_system, echo_command,
    list_final_logs,
};
use crate::job::{self, JOB_WITH_COMMAND, Job, JobEvent, JobState, JobSystem, create_jobs};
use crate::support::assert_finding;

/// `?` issues the command `p`, `!` issues `q`, and `x` cancels `p`.
fn handle_event(data: &mut Data, event: Message, out: &mut HookOutbox) {
    data.log.push_str(event);
    match event {
        "?" => out.command("p"),
        "!" => out.command("q"),
        "x" => out.cancel_commands(|&command| command == "p"),
        _ => {}
    }
}

fn create_client(script: &[Message]) -> TestSystem {
    let system = create_system(handle_event).must_send("client", script.to_vec());
    system.service("echo", |_| true, echo_command)
}

#[test]
fn a_cancelled_command_may_take_effect_but_has_no_later_response() {
    assert_eq!(list_final_logs(create_client(&["?", "x"])), ["?px/p", "?x", "?x/p"]);
}

#[test]
fn a_cancellation_keeps_the_commands_that_do_not_match() {
    assert_eq!(list_final_logs(create_client(&["!", "x"])), ["!qx/q", "!xq/q"]);
}

#[test]
fn a_command_that_is_issued_after_the_cancellation_has_one_response() {
    assert_eq!(list_final_logs(create_client(&["?", "x", "?"])), ["?px?p/pp", "?x?p/p", "?x?p/pp"]);
}

#[test]
fn a_cancelled_command_behind_another_never_runs() {
    let is_cancelled = |_: &_, handler: &TestHandler, _: &_| handler.data.log.contains('x');
    let system = create_client(&["!", "?", "x"]).perform_when("echo", is_cancelled);
    assert_eq!(list_final_logs(system), ["!?xq/q"]);
}

/// Issues `commands` and cancels `p`, all in one delivery.
fn create_issuing_and_cancelling(commands: Message) -> TestSystem {
    let system = create_system(|data, event, out| match event.strip_prefix("issue ") {
        Some(commands) => {
            commands.split(' ').for_each(|command| out.command(command));
            out.cancel_commands(|&command| command == "p");
        }
        None => data.log.push_str(event),
    });
    system.must_send("client", [commands]).service("echo", |_| true, echo_command)
}

/// The effects of a delivery are applied one by one, and the service's thread runs meanwhile.
#[test]
fn a_command_that_its_own_delivery_cancels_may_run_behind_another() {
    assert_eq!(list_final_logs(create_issuing_and_cancelling("issue q p")), ["q/q", "q/qp"]);
}

#[test]
fn a_command_that_its_own_delivery_cancels_may_respond_only_to_another_shard() {
    let create = || create_issuing_and_cancelling("issue p");
    assert_eq!(list_final_logs(create()), ["", "/p"]);
    assert_eq!(list_final_logs(create().sharded()), ["", "/p", "p/p"]);
}

#[test]
fn a_response_that_a_snapshot_holds_can_no_longer_be_cancelled() {
    let system = create_client(&["?", "x"]).faults(1, [Fault::Crash]);
    assert_eq!(list_final_logs(system), ["?px/p", "?x", "?x/p", "?xp/p"]);
}

#[test]
fn a_cancelled_command_is_not_retried_after_a_crash() {
    let system = create_client(&["?", "x"])
        .idempotent("echo")
        .faults(1, [Fault::Crash])
        .on_crash(|world, _| world.log.push('|'))
        .on_restore(|mut snapshot| {
            snapshot.handler.data.log.push('|');
            snapshot
        });
    let mut logs = list_final_logs(system);
    logs.retain(|log| log.starts_with("?x|"));
    assert_eq!(logs, ["?x|/p|", "?x|/|"]);
}

table! {
    static IGNORES_LATE_CANCEL: Table<Job> = JOB_WITH_COMMAND;
    name "job";
    Succeeded + Cancel => ignore;
}

table! {
    static CANCELS_COMMAND: Table<Job> = IGNORES_LATE_CANCEL;
    name "job";
    replace Running + Cancel => Cancelled : cx.cancel_commands(|_| true);
}

fn create_cancelling(table: &'static Table<Job>, keys: &[u32]) -> JobSystem {
    job::create_system(create_jobs(table), keys, &[JobEvent::Start(1), JobEvent::Cancel])
}

#[test]
fn a_machine_cancels_only_its_own_commands() {
    let system =
        job::add_clients(create_cancelling(&CANCELS_COMMAND, &[1]), &[2], &[JobEvent::Start(1)]);
    job::create_checker(system)
        .eventually("job 2 succeeds", |it| it.handler().state(&2) == Some(JobState::Succeeded))
        .check()
        .assert_passed();
}

#[test]
fn a_cancellation_repairs_a_late_response_with_and_without_identical_keys() {
    let variants: [fn(JobSystem) -> JobSystem; 3] =
        [|it| it, JobSystem::sharded, |it| it.faults(1, [Fault::DuplicateCommand])];
    for configure in variants {
        let create_two_jobs = |table| {
            let system = configure(create_cancelling(table, &[1, 2]));
            // With a duplicate, a second response can reach a job that has succeeded.
            job::create_checker(system.tolerate(|it| it.to_string().contains("Succeeded")))
        };
        let report = create_two_jobs(&IGNORES_LATE_CANCEL).identical_keys([1, 2]).check();
        assert_finding(&report, "invalid", "job:Cancelled:Finish");
        let full = create_two_jobs(&CANCELS_COMMAND).check();
        let reduced = create_two_jobs(&CANCELS_COMMAND).identical_keys([1, 2]).check();
        full.assert_passed();
        reduced.assert_passed();
        assert!(reduced.explored.states < full.explored.states * 6 / 10, "{reduced}{full}");
    }
}

#[test]
fn identical_keys_find_the_response_that_survives_a_crash() {
    let system = create_cancelling(&CANCELS_COMMAND, &[1, 2]).faults(1, [Fault::Crash]);
    let report = job::create_checker(system).identical_keys([1, 2]).check();
    assert_finding(&report, "invalid", "job:Cancelled:Finish");
}
