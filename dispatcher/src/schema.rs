//! The description of a handler's tables that a snapshot stores, so that edits can be detected.

use std::collections::BTreeMap;

use sprag_fsm::{Lifecycle, Scope, State, Table};

/// The structure of a handler, as [`Handler::get_schema`](crate::Handler::get_schema) returns it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Schema {
    /// A handler whose tables, if any, are not visible. It holds the name of its type.
    Custom(String),
    /// A single machine.
    Machine(TableSchema),
    /// A [`Keyed`](crate::Keyed) or a [`Nodes`](crate::Nodes).
    Keyed(TableSchema),
    /// A [`Router`](crate::Router).
    Router(Vec<Schema>),
}

/// The parts of a table on which stored machines and timers depend.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct TableSchema {
    pub(crate) name: String,
    pub(crate) version: u32,
    /// By name. Empty for a snapshot that has no schema.
    pub(crate) states: BTreeMap<String, StateSchema>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct StateSchema {
    pub has_rows: bool,
    /// The scope's name and the key's level, for each timeout that runs in the state.
    pub timeouts: Vec<(String, u32)>,
}

impl Schema {
    /// Returns the schema of a handler that is neither a machine, a `Keyed` nor a `Router`.
    pub fn new_custom(type_name: &str) -> Self {
        Self::Custom(type_name.to_owned())
    }

    pub(crate) fn get_table(&self) -> Option<&TableSchema> {
        match self {
            Self::Machine(table) | Self::Keyed(table) => Some(table),
            Self::Custom(_) | Self::Router(_) => None,
        }
    }

    /// Lists the handlers that are not routers, in order.
    pub(crate) fn list_leaves(&self) -> Vec<&Self> {
        match self {
            Self::Router(routes) => routes.iter().flat_map(Self::list_leaves).collect(),
            leaf => vec![leaf],
        }
    }

    /// A timeout's key is derived from its table's name, so equal names would cancel each other's.
    pub(crate) fn assert_timeouts_are_distinct(&self) {
        let tables = self.list_leaves().into_iter().filter_map(Self::get_table);
        let mut names = Vec::new();
        for TableSchema { name, .. } in tables.filter(|table| table.has_timeouts()) {
            assert!(
                !names.contains(&name),
                "two tables with timeouts are called `{name}`: give one a line `name \"..\";`"
            );
            names.push(name);
        }
    }
}

impl TableSchema {
    pub(crate) fn new<L: Lifecycle>(table: &Table<L>) -> Self {
        let describe_state = |&state: &L::State| {
            let timeouts = table.list_timeouts(state);
            let timeouts = timeouts.map(|it| (get_scope_name(it.scope).to_owned(), it.key.level()));
            let has_rows = table.accepted(state).next().is_some();
            (state.name().to_owned(), StateSchema { has_rows, timeouts: timeouts.collect() })
        };
        let states = table.states().iter().map(describe_state).collect();
        Self { name: table.name().to_owned(), version: table.version(), states }
    }

    pub(crate) fn has_timeouts(&self) -> bool {
        self.states.values().any(|state| !state.timeouts.is_empty())
    }
}

pub(crate) fn get_scope_name(scope: Scope<impl State>) -> &'static str {
    match scope {
        Scope::State(state) => state.name(),
        Scope::Group(name) => name,
    }
}
