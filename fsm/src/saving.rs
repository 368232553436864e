//! Saving machines with serde.

use core::ops::Deref;

use serde::{Deserialize, Serialize, Serializer};

use crate::{Lifecycle, Machine, State, Table};

/// A machine as it is stored: the name of its state, and its data.
///
/// A [`Machine`] serializes in this form. Read it back as a `Saved`, and give it its table again.
///
/// ```
/// # use sprag_fsm::{Event, State, table};
/// # #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
/// # enum Light { Off, On }
/// # #[derive(Event)]
/// # enum Input { Press }
/// # #[derive(serde::Serialize, serde::Deserialize)] struct Lamp;
/// # table! {
/// #     static LAMP: Table<Lamp>; type State = Light; type Event = Input;
/// #     initial Off; Off + Press => On; On + Press => Off;
/// # }
/// use sprag_fsm::{Machine, Saved};
///
/// let json = serde_json::to_string(&Machine::new(&LAMP, Lamp)).unwrap();
/// assert_eq!(json, r#"{"state":"Off","data":null}"#);
///
/// let lamp = serde_json::from_str::<Saved<Lamp>>(&json).unwrap().restore(&LAMP);
/// assert_eq!(lamp.state(), Light::Off);
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Saved<L: Lifecycle> {
    /// The state.
    #[serde(with = "by_name")]
    pub state: L::State,
    /// The data, with any deferred events.
    pub data: L,
}

impl<L: Lifecycle> Saved<L> {
    /// The machine again. No hook runs and no timeout starts.
    pub fn restore<T: Deref<Target = Table<L>>>(self, table: T) -> Machine<L, T> {
        Machine::restore(table, self.state, self.data)
    }
}

impl<L: Lifecycle + Serialize, T, O> Serialize for Machine<L, T, O> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Saved<'a, L> {
            state: &'static str,
            data: &'a L,
        }
        Saved { state: self.state().name(), data: self.data() }.serialize(serializer)
    }
}

/// Stores a state under its name, in any format: `#[serde(with = "sprag_fsm::by_name")]`.
///
/// What is stored then outlives the adding and reordering of states.
pub mod by_name {
    use alloc::string::String;
    use alloc::vec::Vec;

    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    use crate::State;

    /// Writes the state's name.
    pub fn serialize<T: State, S: Serializer>(state: &T, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(state.name())
    }

    /// Reads a name, and refuses one that no state has.
    pub fn deserialize<'de, T: State, D: Deserializer<'de>>(source: D) -> Result<T, D::Error> {
        let name = String::deserialize(source)?;
        T::from_name(&name).ok_or_else(|| {
            let known = Vec::from_iter(T::ALL.iter().map(|state| state.name())).join(", ");
            D::Error::custom(format_args!("unknown state `{name}`, expected one of {known}"))
        })
    }
}
