//! Replaces `${key}` and `${env.NAME}` in a value.

use super::{Problem, Settings};

pub(super) const MAX_REFERENCES: usize = 10_000;
pub(super) const MAX_DEPTH: usize = 100;
pub(super) const MAX_LENGTH: usize = 1 << 20;

/// Gives the value of an environment variable.
type Environment<'a> = &'a mut dyn FnMut(&str) -> Option<String>;

/// Expands every reference that can be resolved, and leaves the others as written.
pub(super) fn expand(
    settings: &Settings,
    text: &str,
    environment: Environment<'_>,
) -> Result<String, Problem> {
    let mut expansion = Expansion {
        settings,
        environment,
        output: String::new(),
        open: Vec::new(),
        references: 0,
        max_length: text.len() + MAX_LENGTH,
    };
    expansion.append(text)?;
    Ok(expansion.output)
}

struct Expansion<'a, 'e> {
    settings: &'a Settings,
    environment: Environment<'e>,
    output: String,
    /// The names whose values are being appended, outermost first.
    open: Vec<String>,
    references: usize,
    max_length: usize,
}

impl Expansion<'_, '_> {
    /// Looks for each reference in the output, not in `text`, so that `${a${b}}` works inside out.
    fn append(&mut self, text: &str) -> Result<(), Problem> {
        for piece in text.split_inclusive('}') {
            self.output.push_str(piece);
            if self.output.len() > self.max_length {
                return Err(Problem::TooLarge);
            }
            if let Some((start, name)) = trailing_reference(&self.output) {
                self.replace(start, name.to_owned())?;
            }
        }
        Ok(())
    }

    /// Replaces the reference to `name` that runs from `start` to the end of the output.
    fn replace(&mut self, start: usize, name: String) -> Result<(), Problem> {
        let Some(value) = self.resolve(&name) else { return Ok(()) };
        self.references += 1;
        if self.references > MAX_REFERENCES || self.open.len() == MAX_DEPTH {
            return Err(Problem::TooLarge);
        }
        // As in Hadoop, `path=${path}:more` is not a loop: it is left for a shell to expand.
        if value.contains(&self.output[start..]) {
            return Ok(());
        }
        if let Some(first) = self.open.iter().position(|open| *open == name) {
            return Err(Problem::Loop([&self.open[first..], &[name]].concat()));
        }
        self.output.truncate(start);
        self.open.push(name);
        self.append(&value)?;
        self.open.pop();
        Ok(())
    }

    fn resolve(&mut self, name: &str) -> Option<String> {
        if let Some(variable) = name.strip_prefix("env.") {
            return self.variable(variable);
        }
        if let Some((name, default)) = name.split_once(":-") {
            let value = self.key(name).filter(|value| !value.is_empty());
            return Some(value.unwrap_or_else(|| default.to_owned()));
        }
        self.key(name)
    }

    fn key(&mut self, name: &str) -> Option<String> {
        self.settings.written(name).map(str::to_owned).or_else(|| self.java_property(name))
    }

    /// `NAME`, `NAME-default` (if unset) or `NAME:-default` (if unset or empty).
    fn variable(&mut self, reference: &str) -> Option<String> {
        let Some((name, default)) = reference.split_once('-') else {
            return (self.environment)(reference);
        };
        let value = match name.strip_suffix(':') {
            Some(name) => (self.environment)(name).filter(|value| !value.is_empty()),
            None => (self.environment)(name),
        };
        Some(value.unwrap_or_else(|| default.to_owned()))
    }

    /// The properties of the Java runtime that site files refer to.
    fn java_property(&mut self, name: &str) -> Option<String> {
        match name {
            "user.name" => self.variable("USER"),
            "user.home" => self.variable("HOME"),
            "user.dir" => self.variable("PWD"),
            "java.io.tmpdir" => self.variable("TMPDIR:-/tmp"),
            "file.separator" => Some("/".to_owned()),
            "path.separator" => Some(":".to_owned()),
            "line.separator" => Some("\n".to_owned()),
            _ => None,
        }
    }
}

/// The offset and name of the `${name}` that `text` ends with. A name has no space, `$` or `}`.
fn trailing_reference(text: &str) -> Option<(usize, &str)> {
    let text = text.strip_suffix('}')?;
    let start = text.rfind(['$', '}', ' '])?;
    let name = text[start..].strip_prefix("${")?;
    (!name.is_empty()).then_some((start, name))
}
