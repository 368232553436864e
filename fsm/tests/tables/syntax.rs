//! Each form of row that the macro accepts.

use sprag_fsm::{Context, Event, EventKind, Machine, State, StepError, table};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
#[state(rename_all = "SCREAMING_SNAKE_CASE")]
enum Stage {
    New,
    Running,
    KillWait,
    Done,
    #[state(name = "ERROR")]
    Broken,
}

#[derive(Debug, PartialEq, Event)]
#[event(rename_all = "SCREAMING_SNAKE_CASE", prefix = "JOB_")]
enum Input {
    Start(u32),
    Restart(u32),
    TaskDone {
        task: u32,
        output: String,
    },
    Note(String),
    Kill,
    #[event(name = "INTERNAL_ERROR")]
    Fault,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Job {
    tasks: u32,
    notes: Vec<String>,
}

struct Outside<'a> {
    prefix: &'a str,
    sent: &'a mut Vec<String>,
}

impl Context for Outside<'_> {
    type Mark = usize;

    fn mark(&self) -> usize {
        self.sent.len()
    }

    fn roll_back(&mut self, mark: usize) {
        self.sent.truncate(mark);
    }
}

table! {
    static JOB: Table<Job>;
    type State = Stage;
    type Event = Input;
    type Context<'a> = Outside<'a>;

    initial New;
    final Done | Broken;
    group Active = Running | KillWait;
    states Live = New | Running | KillWait;
    events Late = Start | Restart | Kill;

    New            + Start(tasks) | Restart(tasks) => Running : Job::start;
    Running        + TaskDone { task, output }     => stay | Done : task_done;
    KillWait       + TaskDone                      => stay | Done as Drained : drain;
    Live - KillWait + Kill                         => KillWait : announce("killed");
    Active         + Late - Restart                => ignore;
    _              + Note(event)                   => stay : note;
    _              + Fault                         => Broken;
    Broken         + _                             => ignore;
}

table! {
    static REPAIRED: Table<Job> = JOB;
    group Active;

    Active + Restart => ignore;
    replace New + Kill => Done;
    remove Done + Fault;
}

table! {
    fn allow_restart(StateMachineFactory<Job>);

    Done + Restart(tasks) => Running : Job::start;
}

impl Job {
    fn start(&mut self, _: &mut Outside<'_>, tasks: u32) {
        self.tasks = tasks;
    }
}

fn task_done(job: &mut Job, cx: &mut Outside<'_>, task: u32, output: String) -> Option<Stage> {
    announce(job, cx, &format!("{task} wrote {output}"));
    job.tasks -= 1;
    (job.tasks == 0).then_some(Stage::Done)
}

fn drain(job: &mut Job, _: &mut Outside<'_>) -> Drained {
    job.tasks -= 1;
    if job.tasks == 0 { Drained::Done } else { Drained::Stay }
}

fn announce(_: &mut Job, cx: &mut Outside<'_>, what: &str) {
    cx.sent.push(format!("{}{what}", cx.prefix));
}

fn note(job: &mut Job, _: &mut Outside<'_>, note: String) {
    job.notes.push(note);
}

#[test]
fn hooks_receive_payloads_and_a_borrowed_context() {
    let mut sent = Vec::new();
    let cx = &mut Outside { prefix: "job: ", sent: &mut sent };
    let mut job = Machine::start(&JOB, Job::default(), cx);
    let done = |task| Input::TaskDone { task, output: "out".into() };

    let events =
        [Input::Restart(3), done(7), Input::Note("slow".into()), Input::Kill, done(8), done(9)];
    let states = events.map(|event| job.step(event, cx).unwrap().to.name());

    assert_eq!(states, ["RUNNING", "RUNNING", "RUNNING", "KILL_WAIT", "KILL_WAIT", "DONE"]);
    assert_eq!(job.data().notes, ["slow"]);
    assert_eq!(sent, ["job: 7 wrote out", "job: killed"]);
}

#[test]
fn t9_an_invalid_event_comes_back_and_changes_nothing() {
    let cx = &mut Outside { prefix: "", sent: &mut Vec::new() };
    let mut job = Machine::restore(&JOB, Stage::Done, Job::default());
    let before = job.clone();

    let error = job.step(Input::Start(3), cx).unwrap_err();

    assert_eq!(error.to_string(), "Invalid event: JOB_START at DONE");
    assert_eq!(error, StepError::Invalid { state: Stage::Done, event: Input::Start(3) });
    assert!(job.is_final() && job == before && cx.sent.is_empty());
}

#[test]
fn the_most_specific_source_wins() {
    let row = |state, event| JOB.rows_for(state, event)[0].to_string();
    assert_eq!(row(Stage::Running, InputKind::Kill), "RUNNING + JOB_KILL => KILL_WAIT : announce");
    assert_eq!(row(Stage::KillWait, InputKind::Kill), "KILL_WAIT + JOB_KILL => ignore");
    assert_eq!(row(Stage::Done, InputKind::Fault), "DONE + INTERNAL_ERROR => ERROR");
    assert_eq!(row(Stage::Broken, InputKind::Note), "ERROR + JOB_NOTE => ignore");
}

#[test]
fn a_derived_table_differs_by_its_edits() {
    let diff: String = JOB.diff(&REPAIRED).iter().map(ToString::to_string).collect();
    let expected = "\
        - NEW + JOB_KILL => KILL_WAIT : announce\n\
        + NEW + JOB_KILL => DONE\n\
        + RUNNING + JOB_RESTART => ignore\n\
        + KILL_WAIT + JOB_RESTART => ignore\n\
        - DONE + INTERNAL_ERROR => ERROR\n";
    assert_eq!(diff, expected);
}

#[test]
fn a_function_edits_a_factory_at_run_time() {
    let table = allow_restart(JOB.to_factory()).build().unwrap();
    let mut job = Machine::restore(&table, Stage::Done, Job::default());
    let cx = &mut Outside { prefix: "", sent: &mut Vec::new() };

    let states = [Input::Restart(2), Input::Fault].map(|event| job.step(event, cx).unwrap().to);

    assert_eq!(states, [Stage::Running, Stage::Broken]);
    assert!(allow_restart(table.to_factory()).build().is_err(), "the row is there already");
}

#[test]
fn names_lead_back_to_states_and_kinds() {
    assert_eq!(Stage::from_name("ERROR"), Some(Stage::Broken));
    assert_eq!(InputKind::from_name("JOB_TASK_DONE"), Some(InputKind::TaskDone));
    assert_eq!(Stage::from_name("Broken"), None);
}

#[test]
fn a_row_can_call_the_context_with_its_bindings_or_with_arguments() {
    struct Clerk;
    table! {
        static CLERK: Table<Clerk>;
        type State = Stage;
        type Event = Input;
        type Context<'a> = Vec<u32>;
        initial New;
        allow unreachable;

        New + Start(tasks)           => stay : cx.push;
        New + Restart(tasks)         => stay : cx.extend([0, tasks]);
        New + Kill if !cx.is_empty() => Done;
    }

    let mut sent = Vec::new();
    let mut clerk = Machine::start(&CLERK, Clerk, &mut sent);
    assert!(matches!(clerk.step(Input::Kill, &mut sent), Err(StepError::Guarded { .. })));
    for event in [Input::Start(1), Input::Restart(2), Input::Kill] {
        clerk.step(event, &mut sent).unwrap();
    }
    assert_eq!((clerk.state(), sent), (Stage::Done, vec![1, 0, 2]));
    let rows = "NEW + JOB_START => stay : cx.push;
NEW + JOB_RESTART => stay : cx.extend([0, tasks]);
NEW + JOB_KILL if !cx.is_empty() => DONE;
";
    assert_eq!(CLERK.to_string(), rows);
}
