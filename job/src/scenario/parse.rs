//! Reads a file of scenarios.

use std::collections::HashSet;

use super::arguments::{Arguments, Word};
use super::{Line, Scenario, ScenarioError, parse_event};
use crate::plan::ATTEMPTS_PER_MASTER;
use crate::settings::{Settings, current_name, keys, near_miss};
use crate::{AttemptRecord, Entity, MAX_TASKS, Outcome, TaskId};

impl Scenario {
    /// Reads every scenario of a file. Letter case, spacing and line ends do not matter.
    pub fn parse_all(text: &str) -> Result<Vec<Self>, ScenarioError> {
        let mut reader = Reader::default();
        let lines = text.trim_start_matches('\u{feff}').lines();
        for (line, text) in (1..).zip(lines.flat_map(|line| line.trim_end().split('\r'))) {
            reader.read(line, text)?;
        }
        reader.finish()
    }
}

#[derive(Default)]
struct Reader {
    finished: Vec<Scenario>,
    open: Option<Open>,
    /// Comments that belong to whatever comes next.
    comments: Vec<String>,
}

/// The scenario that is being read, and what its header has said so far.
struct Open {
    scenario: Scenario,
    first_line: usize,
    maps: Option<u32>,
    reduces: Option<u32>,
    recovered: HashSet<Entity>,
    last_recovered: Option<TaskId>,
    is_past_header: bool,
}

impl Reader {
    fn read(&mut self, line: usize, text: &str) -> Result<(), ScenarioError> {
        let at_line = |cause| ScenarioError { line, cause };
        let code = tidy(text.split('#').next().unwrap_or_default());
        let words: Vec<_> = code.split(' ').collect();
        let keyword = words[0].to_ascii_lowercase();
        match (keyword.as_str(), &words[1..], &mut self.open) {
            ("", ..) => self.comments.extend(text.find('#').map(|at| text[at..].trim_end().into())),
            ("scenario", &[name], _) => {
                self.close()?;
                self.open = Some(Open::new(name, line, std::mem::take(&mut self.comments)));
            }
            ("scenario", ..) => {
                return Err(at_line("write `scenario NAME`, with a name of one word".into()));
            }
            (.., None) => return Err(at_line(format!("expected `scenario NAME`, found {code:?}"))),
            (keyword, words, Some(open)) => {
                let parsed = open.parse(keyword, words).map_err(at_line)?;
                let lines = self.comments.drain(..).map(Line::Comment).chain([parsed]);
                open.scenario.lines.extend(lines.map(|parsed| (line, parsed)));
            }
        }
        Ok(())
    }

    fn close(&mut self) -> Result<(), ScenarioError> {
        if let Some(open) = self.open.take() {
            open.size().map_err(|cause| ScenarioError { line: open.first_line, cause })?;
            self.finished.push(open.scenario);
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Vec<Scenario>, ScenarioError> {
        self.close()?;
        if self.finished.is_empty() {
            let cause = "there is no scenario; start one with `scenario NAME`".into();
            return Err(ScenarioError { line: 1, cause });
        }
        Ok(self.finished)
    }
}

/// Leaves one space between words, and none inside an argument.
fn tidy(code: &str) -> String {
    let mut tidy = String::new();
    for word in code.split_whitespace() {
        // A line's first word may be the `=` of an expectation.
        let is_joined =
            tidy.len() > 1 && tidy.ends_with(['=', ',']) || word.starts_with(['=', ',']);
        if !tidy.is_empty() && !is_joined {
            tidy.push(' ');
        }
        tidy.push_str(word);
    }
    tidy
}

impl Open {
    fn new(name: &str, first_line: usize, preface: Vec<String>) -> Self {
        Self {
            scenario: Scenario { preface, name: name.into(), lines: Vec::new() },
            first_line,
            maps: None,
            reduces: None,
            recovered: HashSet::new(),
            last_recovered: None,
            is_past_header: false,
        }
    }

    fn size(&self) -> Result<(u32, u32), String> {
        let missing = || "the header needs a `maps N` line and a `reduces N` line first".into();
        self.maps.zip(self.reduces).ok_or_else(missing)
    }

    fn parse(&mut self, keyword: &str, words: &[&str]) -> Result<Line, String> {
        let is_header = matches!(keyword, "maps" | "reduces" | "set" | "recover");
        if is_header && self.is_past_header {
            return Err(format!("move `{keyword}` above the scenario's first command"));
        }
        self.is_past_header = !is_header;
        let usage = |form: &str| Err(format!("write `{form}`"));
        match (keyword, words) {
            ("maps", [count]) => set_count(&mut self.maps, keyword, count).map(Line::Maps),
            ("reduces", [count]) => set_count(&mut self.reduces, keyword, count).map(Line::Reduces),
            ("set", _) => setting(&words.join(" ")),
            ("recover", [entity, state, rest @ ..]) => {
                self.recover(Entity::read(entity)?, state, Arguments(rest.to_vec()))
            }
            ("send", [entity, event, rest @ ..]) => {
                let (target, (maps, _)) = (Entity::read(entity)?, self.size()?);
                parse_event::event(target, event, Arguments(rest.to_vec()), maps).map(Line::Send)
            }
            ("step", []) => Ok(Line::Step),
            ("drain", []) => Ok(Line::Drain),
            ("=" | ">" | "end", _) => Ok(Line::Expect(format!("{keyword} {}", words.join(" ")))),
            ("maps" | "reduces", _) => usage(&format!("{keyword} N")),
            ("recover", _) => usage("recover TASK STATE` or `recover ATTEMPT STATE node=NODE"),
            ("send", _) => usage("send ENTITY EVENT ARGUMENTS"),
            ("step" | "drain", _) => Err(format!("write `{keyword}` alone on its line")),
            _ => Err(format!(
                "{keyword:?} starts no line of a scenario; \
                 choose from scenario, maps, reduces, set, recover, send, step, drain, =, > and end"
            )),
        }
    }

    fn recover(
        &mut self,
        entity: Entity,
        state: &str,
        mut rest: Arguments<'_>,
    ) -> Result<Line, String> {
        if !self.recovered.insert(entity) {
            return Err(format!("{entity} is recovered twice; remove one of the lines"));
        }
        let (maps, reduces) = self.size()?;
        let line = match entity {
            Entity::Job => return Err("only tasks and attempts can be recovered".into()),
            Entity::Task(task) if task.index >= if task.is_map() { maps } else { reduces } => {
                return Err(format!("a job of {maps} maps and {reduces} reduces has no {task}"));
            }
            Entity::Task(task) => {
                self.last_recovered = Some(task);
                Line::RecoverTask(task, Outcome::read(state)?)
            }
            Entity::Attempt(id) if self.last_recovered != Some(id.task) => {
                return Err(format!("put this line under `recover {} STATE`", id.task));
            }
            Entity::Attempt(id) if id.number >= ATTEMPTS_PER_MASTER => {
                return Err(format!(
                    "a first master's attempts have numbers below {ATTEMPTS_PER_MASTER}"
                ));
            }
            Entity::Attempt(id) => {
                let has_ended = !state.eq_ignore_ascii_case("RUNNING");
                let outcome = has_ended.then(|| Outcome::read(state)).transpose()?;
                let record = AttemptRecord::new(id.number, outcome, rest.one("node")?);
                Line::RecoverAttempt(
                    id.task,
                    AttemptRecord { output_lost: rest.flag("lost"), ..record },
                )
            }
        };
        rest.finish()?;
        Ok(line)
    }
}

fn set_count(slot: &mut Option<u32>, keyword: &str, word: &str) -> Result<u32, String> {
    let count = word.parse().ok().filter(|&count| count <= MAX_TASKS).ok_or_else(|| {
        format!("expected a number of {keyword} from 0 to the limit of {MAX_TASKS}, found {word:?}")
    })?;
    match slot.replace(count) {
        Some(_) => Err(format!("`{keyword}` is given twice; remove one of the lines")),
        None => Ok(count),
    }
}

fn setting(definition: &str) -> Result<Line, String> {
    let (key, value) = definition.split_once('=').ok_or("write `set KEY=VALUE`")?;
    let key = key.to_ascii_lowercase();
    if let Some(meant) = near_miss(&key) {
        return Err(format!("{key:?} is no setting; write {meant}"));
    }
    if current_name(&key) == keys::REDUCES.name() {
        return Err(format!("the `reduces N` line sets {key}; remove this one"));
    }
    let alone = Settings::from_iter([(&key, value)]);
    alone.check(&key).map_err(|error| format!("{key} is {value:?}: {}", error.problem))?;
    Ok(Line::Set { key, value: value.into() })
}
