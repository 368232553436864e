//! Loading snapshots that an earlier version of a program saved.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::{self, Debug, Display};
use std::mem;
use std::path::Path;

use rmpv::Value;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::codec::{decode, decode_tracking, encode};
use super::file::{read_if_exists, with_path};
use super::ignored_fields::IgnoredFields;
use super::routes::{has_same_layout, infer_schema, match_routes};
use super::stored::read_snapshot;
use super::{Snapshot, SnapshotError, Storable};
use crate::{Schema, TableSchema};

/// A machine as a [migration](Migrations::migrate) reads and writes it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StoredMachine<Data> {
    /// The name of its state.
    pub state: String,
    /// Its data.
    pub data: Data,
}

type Step = Box<dyn Fn(&Value, &mut IgnoredFields) -> Result<Value, SnapshotError> + Send + Sync>;

/// Loads snapshots whose data must be converted or partly discarded.
///
/// ```
/// use std::num::ParseIntError;
/// use serde::{Deserialize, Serialize};
/// use sprag_dispatcher::{Keyed, KeyedOutbox, Migrations, Snapshot, StoredMachine};
/// use sprag_fsm::{Event, State, table};
///
/// #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
/// enum Stage { Open }
/// #[derive(Event, Serialize, Deserialize)]
/// enum Input { Touch }
/// #[derive(Default, Serialize, Deserialize)]
/// struct OrderV0 { price: String, note: String }
/// #[derive(Default, Serialize, Deserialize)]
/// struct Order { cents: u32 }
///
/// # table! {
/// #     static OLD_ORDER: Table<OrderV0>; name "order";
/// #     type State = Stage; type Event = Input; type Context<'a> = KeyedOutbox<'a, u32, Input, ()>;
/// #     initial Open; Open + Touch => stay;
/// # }
/// # let mut old = Keyed::new(&OLD_ORDER);
/// # old.insert(7, Stage::Open, OrderV0 { price: "250".into(), note: "fragile".into() });
/// # let bytes = Snapshot::new(old).to_bytes()?;
/// table! {
///     static ORDER: Table<Order>;
///     version 1;
///     type State = Stage;
///     type Event = Input;
///     type Context<'a> = KeyedOutbox<'a, u32, Input, ()>;
///     initial Open;
///     Open + Touch => stay;
/// }
///
/// let migrations = Migrations::new().migrate("order", 0, |old: StoredMachine<OrderV0>| {
///     let data = Order { cents: old.data.price.parse()? };
///     Ok::<_, ParseIntError>(StoredMachine { state: old.state, data })
/// });
/// let snapshot = migrations.load_bytes(&bytes, Keyed::new(&ORDER))?;
/// assert_eq!(snapshot.handler.data(&7).unwrap().cents, 250);
/// # Ok::<(), sprag_dispatcher::SnapshotError>(())
/// ```
#[derive(Default)]
#[must_use]
pub struct Migrations {
    dropped_fields: Vec<String>,
    /// By the table's name and the version that the step reads.
    steps: BTreeMap<(String, u32), Step>,
}

impl Migrations {
    /// Creates an empty set, with which loading is the same as [`Snapshot::load`].
    pub fn new() -> Self {
        Self::default()
    }

    /// Discards a stored field that the types no longer have. `path` is the field's name, or any
    /// longer suffix of the dotted path that [`SnapshotError::UnknownField`] reports.
    pub fn drop_field(mut self, path: &str) -> Self {
        self.dropped_fields.push(path.to_owned());
        self
    }

    /// Converts each machine of the table now called `table` from `from_version` to the next
    /// version. A table's version is 0 unless it has a line `version N;`.
    pub fn migrate<Old: DeserializeOwned, New: Serialize, Error: Display>(
        mut self,
        table: &str,
        from_version: u32,
        convert: impl Fn(StoredMachine<Old>) -> Result<StoredMachine<New>, Error>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        let step = move |machine: &Value, ignored_fields: &mut IgnoredFields| {
            let old = decode_tracking(&encode(machine)?, ignored_fields)?;
            let new = convert(old).map_err(|error| SnapshotError::Mismatch(error.to_string()))?;
            super::validation::validate_value(&new)?;
            decode(&encode(&new)?)
        };
        self.steps.insert((table.to_owned(), from_version), Box::new(step));
        self
    }

    /// As [`Snapshot::from_bytes`], with these migrations.
    ///
    /// # Errors
    /// Also if a step fails, or is missing.
    pub fn load_bytes<H: Storable>(
        &self,
        bytes: &[u8],
        fresh: H,
    ) -> Result<Snapshot<H>, SnapshotError> {
        read_snapshot(bytes, fresh, self)
    }

    /// As [`Snapshot::load`], with these migrations. The file is not changed.
    ///
    /// # Errors
    /// Also if a step fails, or is missing.
    pub fn load<H: Storable>(
        &self,
        path: impl AsRef<Path>,
        fresh: H,
    ) -> Result<Snapshot<H>, SnapshotError> {
        let path = path.as_ref();
        with_path(path, || self.load_bytes(&std::fs::read(path)?, fresh))
    }

    /// As [`Snapshot::load_or_new`], with these migrations.
    ///
    /// # Errors
    /// Also if a step fails, or is missing.
    pub fn load_or_new<H: Storable>(
        &self,
        path: impl AsRef<Path>,
        fresh: H,
    ) -> Result<Snapshot<H>, SnapshotError> {
        let path = path.as_ref();
        with_path(path, || match read_if_exists(path)? {
            Some(bytes) => self.load_bytes(&bytes, fresh),
            None => Ok(Snapshot::new(fresh)),
        })
    }

    pub(super) fn is_dropped(&self, path: &str) -> bool {
        let mut prefixes =
            self.dropped_fields.iter().filter_map(|it| path.strip_suffix(it.as_str()));
        prefixes.any(|prefix| prefix.is_empty() || prefix.ends_with('.'))
    }

    /// Rewrites `state` into the layout of `fresh`. Returns it with the `stored` schema, whose
    /// routes are then parallel to those of `fresh`.
    pub(super) fn upgrade_state<'a>(
        &self,
        stored: Option<Schema>,
        state: &'a [u8],
        fresh: &impl Storable,
        ignored_fields: &mut IgnoredFields,
    ) -> Result<(Schema, Cow<'a, [u8]>), SnapshotError> {
        let current = fresh.get_schema();
        let stored = stored.unwrap_or_else(|| infer_schema(&current));
        if has_same_layout(&stored, &current) {
            return Ok((stored, state.into()));
        }
        let mut state: Value = decode(state)?;
        let handler = get_field_mut(&mut state, "handler").ok_or_else(report_wrong_structure)?;
        let mut upgrade = Upgrade { migrations: self, ignored_fields };
        let schema =
            upgrade.upgrade_handler(handler, stored, &current, &decode(&encode(fresh)?)?)?;
        Ok((schema, encode(&state)?.into()))
    }
}

impl Debug for Migrations {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Migrations")
            .field("dropped_fields", &self.dropped_fields)
            .field("steps", &self.steps.keys())
            .finish()
    }
}

struct Upgrade<'a> {
    migrations: &'a Migrations,
    ignored_fields: &'a mut IgnoredFields,
}

impl Upgrade<'_> {
    /// `fresh` is the stored form of a fresh handler, from which new routes are filled.
    fn upgrade_handler(
        &mut self,
        handler: &mut Value,
        stored: Schema,
        current: &Schema,
        fresh: &Value,
    ) -> Result<Schema, SnapshotError> {
        match (&stored, current) {
            (_, Schema::Custom(_)) => {}
            (Schema::Custom(_), _) => {
                return self.upgrade_handler(handler, infer_schema(current), current, fresh);
            }
            (Schema::Router(stored), Schema::Router(current)) => {
                return self.upgrade_routes(handler, stored, current, fresh);
            }
            (_, Schema::Router(current)) => {
                *handler = Value::Array(vec![mem::replace(handler, Value::Nil)]);
                return self.upgrade_routes(handler, &[stored], current, fresh);
            }
            (Schema::Machine(stored), Schema::Machine(current)) => {
                self.upgrade_machines([handler], stored, current)?;
            }
            (Schema::Keyed(stored), Schema::Keyed(current)) => {
                self.upgrade_machines(list_keyed_machines(handler), stored, current)?;
            }
            _ => return Err(report_wrong_structure()),
        }
        Ok(stored)
    }

    fn upgrade_routes(
        &mut self,
        router: &mut Value,
        stored: &[Schema],
        current: &[Schema],
        fresh: &Value,
    ) -> Result<Schema, SnapshotError> {
        let mut stored_routes = match mem::replace(router, Value::Nil) {
            Value::Array(routes) if routes.len() == stored.len() => routes,
            _ => return Err(report_wrong_structure()),
        };
        let (mut routes, mut schemas) = (Vec::new(), Vec::new());
        for (index, stored_index) in match_routes(stored, current)?.into_iter().enumerate() {
            let (mut route, schema) = match stored_index {
                Some(it) => (mem::replace(&mut stored_routes[it], Value::Nil), &stored[it]),
                None => (fresh[index].clone(), &current[index]),
            };
            let schema = schema.clone();
            schemas.push(self.upgrade_handler(
                &mut route,
                schema,
                &current[index],
                &fresh[index],
            )?);
            routes.push(route);
        }
        *router = Value::Array(routes);
        Ok(Schema::Router(schemas))
    }

    fn upgrade_machines<'v>(
        &mut self,
        machines: impl IntoIterator<Item = &'v mut Value>,
        stored: &TableSchema,
        TableSchema { name, version: current, .. }: &TableSchema,
    ) -> Result<(), SnapshotError> {
        let report_version =
            |stored| SnapshotError::TableVersion { table: name.clone(), stored, current: *current };
        if stored.version > *current {
            return Err(report_version(stored.version));
        }
        let find_step = |version| match self.migrations.steps.get(&(name.clone(), version)) {
            Some(step) => Ok((version, step)),
            None => Err(report_version(version)),
        };
        let steps = (stored.version..*current).map(find_step).collect::<Result<Vec<_>, _>>()?;
        for machine in machines {
            for (version, step) in &steps {
                *machine = step(machine, self.ignored_fields).map_err(|error| match error {
                    SnapshotError::Mismatch(cause) => SnapshotError::Mismatch(format!(
                        "the migration of `{name}` from version {version} failed: {cause}"
                    )),
                    other => other,
                })?;
            }
        }
        Ok(())
    }
}

/// In a stored `Keyed` or `Nodes`, each of these lists has entries that begin with a key and a
/// machine.
fn list_keyed_machines(keyed: &mut Value) -> Vec<&mut Value> {
    let Value::Map(fields) = keyed else { return Vec::new() };
    let get_machine = |entry| match entry {
        &mut Value::Array(ref mut elements) => elements.get_mut(1),
        _ => None,
    };
    let lists = fields.iter_mut().flat_map(|(name, value)| match (name.as_str(), value) {
        (Some("machines" | "set_aside" | "finished" | "waiting"), Value::Array(entries)) => {
            entries.iter_mut().filter_map(get_machine).collect()
        }
        (Some("started"), keyed) => list_keyed_machines(keyed),
        _ => Vec::new(),
    });
    lists.collect()
}

fn get_field_mut<'a>(value: &'a mut Value, name: &str) -> Option<&'a mut Value> {
    let Value::Map(fields) = value else { return None };
    fields.iter_mut().find(|(key, _)| key.as_str() == Some(name)).map(|(_, value)| value)
}

fn report_wrong_structure() -> SnapshotError {
    SnapshotError::Mismatch("it was saved by another kind of handler, or other routes".to_owned())
}
