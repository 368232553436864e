//! The unfinished commands of a snapshot.

use std::iter::Map;
use std::vec;

use derive_where::derive_where;

use crate::{CommandId, Incarnation};

/// A command that a service has accepted and not finished.
#[derive(Clone)]
#[derive_where(Debug, PartialEq, Eq; C)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct UnfinishedCommand<C> {
    /// The service's name.
    pub service: String,
    /// The command.
    pub command: C,
    /// Its id. A command without one gets a new id when it is restored.
    pub id: Option<CommandId>,
    /// Whether the service had started it, so that it may have taken effect.
    pub is_started: bool,
    /// The keyed machine that issued it.
    pub issuer: Option<Incarnation>,
    /// Orders the commands of all shards while their snapshots are merged.
    #[cfg_attr(feature = "serde", serde(skip))]
    #[derive_where(skip)]
    pub(crate) sequence: u64,
}

/// A command that the named service has not started.
impl<C> From<(String, C)> for UnfinishedCommand<C> {
    fn from((service, command): (String, C)) -> Self {
        Self { service, command, id: None, is_started: false, issuer: None, sequence: 0 }
    }
}

/// The unfinished commands of all services, oldest first.
///
/// ```
/// let mut inboxes = sprag_dispatcher::Inboxes::default();
/// inboxes.push(("bank".to_owned(), 250));
/// assert!(inboxes.iter().eq([(&"bank".to_owned(), &250)]));
/// assert!(!inboxes.get_commands()[0].is_started);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[derive_where(Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(transparent))]
pub struct Inboxes<C>(Vec<UnfinishedCommand<C>>);

impl<C> Inboxes<C> {
    /// Returns the number of commands.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there is no command.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Iterates over each command with the name of its service.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&String, &C)> {
        self.0.iter().map(|unfinished| (&unfinished.service, &unfinished.command))
    }

    /// Appends an [`UnfinishedCommand`], or a service's name and a command.
    pub fn push(&mut self, command: impl Into<UnfinishedCommand<C>>) {
        self.0.push(command.into());
    }

    /// Removes all commands.
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Returns the commands with their ids and progress.
    pub fn get_commands(&self) -> &[UnfinishedCommand<C>] {
        &self.0
    }

    /// Returns the commands, to edit them before a restore.
    pub fn get_commands_mut(&mut self) -> &mut Vec<UnfinishedCommand<C>> {
        &mut self.0
    }

    /// Converts into the list of commands.
    pub fn into_commands(self) -> Vec<UnfinishedCommand<C>> {
        self.0
    }
}

impl<C, Item: Into<UnfinishedCommand<C>>> FromIterator<Item> for Inboxes<C> {
    fn from_iter<I: IntoIterator<Item = Item>>(commands: I) -> Self {
        Self(commands.into_iter().map(Into::into).collect())
    }
}

/// Yields each command with the name of its service.
impl<C> IntoIterator for Inboxes<C> {
    type Item = (String, C);
    type IntoIter =
        Map<vec::IntoIter<UnfinishedCommand<C>>, fn(UnfinishedCommand<C>) -> (String, C)>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter().map(|unfinished| (unfinished.service, unfinished.command))
    }
}
