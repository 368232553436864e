//! A keyed collection in a snapshot: its machines, with states by name.

use std::hash::Hash;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::ser::SerializeStruct;
use serde::{Deserialize, Serialize, Serializer};
use sprag_fsm::{Lifecycle, Saved, State};

use super::Keyed;
use super::machines::Instance;
use crate::Restore;

/// The stored form of a [`Keyed`]. Format 1 lacks the fields that have a default.
#[derive(Deserialize)]
#[serde(bound = "K: Deserialize<'de>, L: Deserialize<'de>, T: Deserialize<'de>")]
pub struct SavedMachines<K, L: Lifecycle, T> {
    machines: Vec<(K, Saved<L>)>,
    set_aside: Vec<(K, Saved<L>)>,
    /// Each with the time at which it expires.
    #[serde(default)]
    finished: Vec<(K, Saved<L>, Duration)>,
    own_timers: Vec<(K, T)>,
    /// One for each machine of the first three lists, in order.
    #[serde(default)]
    serials: Vec<u32>,
    #[serde(default)]
    created_count: u64,
    #[serde(default)]
    collection: Option<u32>,
}

/// Serializes the items of an iterator without collecting them.
pub(crate) struct Sequence<F>(pub F);

impl<F: Fn() -> I, I: Iterator<Item: Serialize>> Serialize for Sequence<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0())
    }
}

/// Borrows a machine in the stored form of a [`Saved`].
pub(crate) fn borrow_saved<L: Lifecycle>(machine: &Instance<L>) -> (&'static str, &L) {
    (machine.state.name(), &machine.data)
}

impl<K, L, T> Serialize for Keyed<K, L, T>
where
    K: Clone + Eq + Hash + Serialize,
    L: Lifecycle + Serialize,
    T: Clone + Eq + Hash + Serialize,
{
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("SavedMachines", 7)?;
        for (name, machines) in [("machines", &self.machines), ("set_aside", &self.quarantined)] {
            let entries = || machines.iter().map(|(key, machine)| (key, borrow_saved(machine)));
            fields.serialize_field(name, &Sequence(entries))?;
        }
        let finished =
            || self.finished.iter().map(|(key, it, expiry)| (key, borrow_saved(it), expiry));
        fields.serialize_field("finished", &Sequence(finished))?;
        fields.serialize_field("own_timers", &Vec::from_iter(self.own_timers.iter()))?;
        let unfinished = self.machines.iter().chain(self.quarantined.iter()).map(|(_, it)| it);
        let all_machines = unfinished.chain(self.finished.iter().map(|(_, it, _)| it));
        fields.serialize_field("serials", &Vec::from_iter(all_machines.map(|it| it.serial)))?;
        fields.serialize_field("created_count", &self.created_count)?;
        fields.serialize_field("collection", &Some(self.config.collection))?;
        fields.end()
    }
}

impl<K, L, T> Restore for Keyed<K, L, T>
where
    K: Clone + Eq + Hash + DeserializeOwned,
    L: Lifecycle + DeserializeOwned,
    T: Clone + Eq + Hash + DeserializeOwned,
{
    type Saved = SavedMachines<K, L, T>;

    fn restore(self, saved: Self::Saved) -> Self {
        let mut restored = Self::from_config(self.config, saved.created_count);
        let Self { config, machines, quarantined, finished, own_timers, .. } = &mut restored;
        config.collection = saved.collection.unwrap_or(config.collection);
        let mut serials = saved.serials.into_iter();
        let mut to_instance =
            |Saved { state, data }| Instance { state, serial: serials.next().unwrap_or(0), data };
        for (key, machine) in saved.machines {
            machines.insert(key, to_instance(machine));
        }
        for (key, machine) in saved.set_aside {
            quarantined.insert(key, to_instance(machine));
        }
        for (key, machine, expiry) in saved.finished {
            let machine = to_instance(machine);
            // The table or the settings may have changed since it finished.
            if config.table.is_final(machine.state) && config.retention.is_some() {
                finished.insert(key, machine, expiry);
            } else {
                machines.insert(key, machine);
            }
        }
        saved.own_timers.into_iter().for_each(|(key, timer)| own_timers.insert(key, timer));
        restored
    }
}
