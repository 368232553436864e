//! `tracing`, in a process of its own because its subscriber is global.

use sprag_dispatcher::{AsyncDispatcher, Handler, OutboxOf};

struct FailingHandler;

impl Handler for FailingHandler {
    type Event = ();
    type Command = ();
    type Timer = ();
    type Error = ();

    fn handle(&mut self, (): (), _: &mut OutboxOf<Self>) -> Result<(), ()> {
        tracing::info!("refusing");
        Err(())
    }

    fn format_error((): &()) -> String {
        "locked".to_owned()
    }

    fn kind_name(_: usize) -> &'static str {
        "knock"
    }
}

#[test]
fn a_delivery_is_a_span_and_a_failure_is_an_error() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let subscriber = tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE);
    subscriber.with_target(false).with_writer(log.reopen().unwrap()).init();

    let dispatcher = AsyncDispatcher::builder(FailingHandler).name("door").spawn().unwrap();
    dispatcher.sender().send(()).unwrap();
    dispatcher.join().unwrap_err();

    let text = std::fs::read_to_string(log.path()).unwrap();
    assert!(text.contains(r#"deliver{event="knock"}: refusing"#), "{text}");
    let fields = r#"dispatcher="door" error="locked""#;
    assert!(text.contains(&format!("WARN the handler refused an event {fields}")), "{text}");
    let fields = r#"dispatcher="door" error="the handler failed: locked""#;
    let expected = format!("ERROR the dispatcher has failed and delivers nothing more {fields}");
    assert!(text.contains(&expected), "{text}");
}
