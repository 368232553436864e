//! The machines of one table of a tree, in a snapshot.

use std::hash::Hash;

use serde::de::DeserializeOwned;
use serde::ser::SerializeStruct;
use serde::{Deserialize, Serialize, Serializer};
use sprag_fsm::{Lifecycle, Saved};

use super::record::ChildRecord;
use super::tables::TableList;
use crate::handlers::keyed::{SavedMachines, Sequence, borrow_saved};
use crate::snapshot::match_names;
use crate::{Address, Node, Nodes, Restore};

/// The stored form of a [`Nodes`].
#[derive(Deserialize)]
#[serde(bound = "R: Deserialize<'de> + Hash, L: Deserialize<'de>, L::Event: Deserialize<'de>, \
    T: Deserialize<'de>")]
pub struct SavedNodes<R, L: Lifecycle, T> {
    started: SavedMachines<Address<R>, L, T>,
    waiting: Vec<(Address<R>, Saved<L>)>,
    held_events: Vec<(Address<R>, Vec<L::Event>)>,
    records: Vec<(Address<R>, ChildRecord<R>)>,
    /// The names of the types in [`Node::Children`], to which the records refer by index.
    child_tables: Vec<String>,
}

impl<R, L, T> Serialize for Nodes<R, L, T>
where
    R: Clone + Eq + Hash + Serialize,
    L: Node<Event: Serialize> + Serialize,
    T: Clone + Eq + Hash + Serialize,
{
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("SavedNodes", 5)?;
        fields.serialize_field("started", &self.keyed)?;
        let waiting = || self.waiting.iter().map(|(address, it)| (address, borrow_saved(it)));
        fields.serialize_field("waiting", &Sequence(waiting))?;
        fields.serialize_field("held_events", &Sequence(|| self.held_events.iter()))?;
        fields.serialize_field("records", &Sequence(|| self.records.iter()))?;
        fields.serialize_field("child_tables", &L::Children::list_names())?;
        fields.end()
    }
}

impl<R, L, T> Restore for Nodes<R, L, T>
where
    R: Clone + Eq + Hash + DeserializeOwned,
    L: Node<Event: DeserializeOwned> + DeserializeOwned,
    T: Clone + Eq + Hash + DeserializeOwned,
{
    type Saved = SavedNodes<R, L, T>;

    fn restore(self, saved: Self::Saved) -> Self {
        let mut restored =
            Self::from_keyed(self.keyed.restore(saved.started), self.retains_children);
        for (address, Saved { data, .. }) in saved.waiting {
            restored.waiting.insert(address, restored.keyed.create_instance(data));
        }
        restored.held_events.extend(saved.held_events);

        let names = Vec::from_iter(L::Children::list_names().into_iter().map(str::to_owned));
        let stored_indices = match_names(saved.child_tables, &names).unwrap_or_else(|name| {
            restored.restore_error = Some(format!(
                "the table `{}` had children of the type `{name}`, which `Node::Children` lacks: \
                 keep that type, and do not rename and move it in one release",
                restored.get_table().name()
            ));
            Vec::new()
        });
        let map_table = |stored: u8| {
            let index = stored_indices.iter().position(|it| *it == Some(stored.into()));
            index.map_or(u8::MAX, |index| index as u8)
        };
        for (address, mut record) in saved.records {
            record.rebuild_cache(map_table);
            restored.records.insert(address, record);
        }
        restored
    }
}
