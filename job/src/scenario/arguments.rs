//! The words of a line: names, and `key=value` arguments in any order and any letter case.

use crate::{AttemptId, CompletionStatus, Entity, NodeId, Outcome, Phase, TaskId};

/// Something that a scenario writes as one word.
pub(super) trait Word: Sized {
    const EXPECTED: &str;

    fn recognise(word: &str) -> Option<Self>;

    fn read(word: &str) -> Result<Self, String> {
        Self::recognise(word).ok_or_else(|| format!("expected {}, found {word:?}", Self::EXPECTED))
    }
}

fn numbered(word: &str, letter: char) -> Option<u32> {
    word.strip_prefix([letter, letter.to_ascii_uppercase()])?.parse().ok()
}

impl Word for TaskId {
    const EXPECTED: &str = "a task such as m0 or r0";

    fn recognise(word: &str) -> Option<Self> {
        numbered(word, 'm').map(Self::map).or(numbered(word, 'r').map(Self::reduce))
    }
}

impl Word for AttemptId {
    const EXPECTED: &str = "an attempt such as m0.0";

    fn recognise(word: &str) -> Option<Self> {
        let (task, number) = word.split_once('.')?;
        Some(TaskId::recognise(task)?.attempt(number.parse().ok()?))
    }
}

impl Word for Entity {
    const EXPECTED: &str = "job, a task such as m0, or an attempt such as m0.0";

    fn recognise(word: &str) -> Option<Self> {
        let job = word.eq_ignore_ascii_case("job").then_some(Self::Job);
        job.or(TaskId::recognise(word).map(Self::Task))
            .or(AttemptId::recognise(word).map(Self::Attempt))
    }
}

impl Word for NodeId {
    const EXPECTED: &str = "a node such as n1";

    fn recognise(word: &str) -> Option<Self> {
        numbered(word, 'n').map(Self)
    }
}

impl Word for Outcome {
    const EXPECTED: &str = "SUCCEEDED, FAILED or KILLED";

    fn recognise(word: &str) -> Option<Self> {
        word.parse().ok()
    }
}

impl Word for CompletionStatus {
    const EXPECTED: &str = "SUCCEEDED, FAILED, KILLED or TIPFAILED";

    fn recognise(word: &str) -> Option<Self> {
        word.parse().ok().filter(|&status| status != Self::Obsolete)
    }
}

impl Word for Phase {
    const EXPECTED: &str = "STARTING, MAP, SHUFFLE, SORT, REDUCE or CLEANUP";

    fn recognise(word: &str) -> Option<Self> {
        word.parse().ok()
    }
}

/// The arguments that have not been read yet.
pub(super) struct Arguments<'a>(pub Vec<&'a str>);

impl<'a> Arguments<'a> {
    pub fn flag(&mut self, name: &str) -> bool {
        self.0.extract_if(.., |word| word.eq_ignore_ascii_case(name)).next().is_some()
    }

    pub fn one<T: Word>(&mut self, key: &str) -> Result<T, String> {
        T::read(self.take(key).ok_or_else(|| missing::<T>(key))?)
    }

    pub fn list<T: Word>(&mut self, key: &str) -> Result<Vec<T>, String> {
        self.optional_list(key)?.ok_or_else(|| missing::<T>(key))
    }

    pub fn optional_list<T: Word>(&mut self, key: &str) -> Result<Option<Vec<T>>, String> {
        self.take(key).map(|list| list.split_terminator(',').map(T::read).collect()).transpose()
    }

    /// Refuses whatever is left.
    pub fn finish(self) -> Result<(), String> {
        self.0
            .first()
            .map_or(Ok(()), |word| Err(format!("unexpected argument {word:?}; remove it")))
    }

    fn take(&mut self, key: &str) -> Option<&'a str> {
        let value = |word: &'a str| {
            word.split_once('=')
                .filter(|(name, _)| name.eq_ignore_ascii_case(key))
                .map(|(_, value)| value)
        };
        self.0.extract_if(.., |word| value(word).is_some()).next().and_then(value)
    }
}

fn missing<T: Word>(key: &str) -> String {
    format!("`{key}=` is missing; give it {}", T::EXPECTED)
}
