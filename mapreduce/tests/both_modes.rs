//! A Rust job is told the same in a container as in an uber job.

use std::fs;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Failed, Trial};
use sprag_job::settings::Settings;
use sprag_mapreduce::{Attempt, Job, MapContext, MapReduce, Split, UserError, serve_container};

/// Tags each line with what its attempt was told.
#[derive(Clone)]
struct Tagged(String);

const TAGGED: Tagged = Tagged(String::new());

impl MapReduce for Tagged {
    const NAME: &str = "tagged";
    type Value = String;

    fn setup(&mut self, attempt: &Attempt<'_>, split: Option<&Split>) -> Result<(), UserError> {
        let greeting = attempt.settings.text("my.greeting")?.ok_or("my.greeting is not set")?;
        let offset = split.map(|split| split.offset);
        self.0 = format!("{greeting} from {} of {} at {offset:?}", attempt.id, attempt.maps);
        Ok(())
    }

    fn map(&mut self, line: &[u8], cx: &mut MapContext<'_, Self>) -> Result<(), UserError> {
        cx.emit(line, self.0.clone());
        Ok(())
    }
}

fn gives_the_same_ids_settings_and_output(is_uber: bool) -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    let (input, output) = (folder.path().join("in"), folder.path().join("out"));
    fs::write(&input, "two\none\n")?;
    let mut settings = Settings::from_iter([("my.greeting", "hello")]);
    settings.set("mapreduce.input.fileinputformat.split.maxsize", 3);
    settings.set("mapreduce.job.ubertask.enable", is_uber);

    let report = Job::new(TAGGED, &[input], &output, settings)?.start()?.wait()?;

    assert!(report.succeeded());
    let expected = "one\thello from m1.0 of 3 at Some(3)\ntwo\thello from m0.0 of 3 at Some(0)\n";
    assert_eq!(fs::read_to_string(output.join("part-r-00000"))?, expected);
    assert_eq!(report.containers(), if is_uber { 0 } else { 4 });
    Ok(())
}

fn main() -> ExitCode {
    if let Some(exit) = serve_container(&[&TAGGED]) {
        return exit;
    }
    let trials = [("in_containers", false), ("in_uber_mode", true)].map(|(name, is_uber)| {
        Trial::test(name, move || gives_the_same_ids_settings_and_output(is_uber))
    });
    libtest_mimic::run(&Arguments::from_args(), trials.into()).exit_code()
}
