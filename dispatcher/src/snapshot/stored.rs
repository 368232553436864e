//! Converting a snapshot to and from its stored form.

use std::path::Path;
use std::time::Duration;

use rmpv::Value;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sprag_fsm::StateTimeout;

use super::codec::{decode, decode_tracking, encode, encode_into};
use super::envelope::{Sections, read_envelope, write_envelope};
use super::file::{replace_file, with_path};
use super::ignored_fields::IgnoredFields;
use super::validation::validate_value;
use super::{Inboxes, Issuers, Migrations, PendingTimer, RestoredTimers, Snapshot, SnapshotError};
use crate::{Handler, Schema};

/// Each probe decodes the whole state.
const MAX_PROBED_KEYS: usize = 32;

/// A handler that can be read back from a snapshot.
///
/// Tables and settings are not saved, so reading starts from a fresh handler that has them.
/// Machines, [`Keyed`](crate::Keyed), [`Nodes`](crate::Nodes) and [`Router`](crate::Router)
/// implement this. For a handler that is all data it is two lines:
///
/// ```
/// #[derive(serde::Serialize, serde::Deserialize)]
/// struct Totals(Vec<u64>);
///
/// impl sprag_dispatcher::Restore for Totals {
///     type Saved = Self;
///     fn restore(self, saved: Self) -> Self { saved }
/// }
/// ```
pub trait Restore {
    /// What the handler's `Serialize` wrote, in this version of your program or an earlier one.
    type Saved: DeserializeOwned;

    /// Returns this handler with its data replaced by `saved`. It must run no hook.
    #[must_use]
    fn restore(self, saved: Self::Saved) -> Self;
}

/// A [`Handler`] whose snapshots can be stored. It is implemented for every handler that qualifies.
pub trait Storable:
    Handler<
        Event: Serialize + DeserializeOwned,
        Command: Serialize + DeserializeOwned,
        Timer: Serialize + DeserializeOwned,
    > + Serialize
    + Restore
{
}

impl<H> Storable for H where
    H: Handler<
            Event: Serialize + DeserializeOwned,
            Command: Serialize + DeserializeOwned,
            Timer: Serialize + DeserializeOwned,
        > + Serialize
        + Restore
{
}

/// The fields of a snapshot, borrowed when it is written and owned when it is read.
#[derive(Serialize, Deserialize)]
struct State<Handler, Queue, Timers, Commands, Inboxes> {
    now: Duration,
    handler: Handler,
    queue: Queue,
    #[serde(default)]
    issuers: Issuers,
    timers: Timers,
    commands: Commands,
    inboxes: Inboxes,
}

type OwnedState<H, Inboxes> = State<
    <H as Restore>::Saved,
    Vec<<H as Handler>::Event>,
    Vec<PendingTimer<<H as Handler>::Timer, <H as Handler>::Event>>,
    Vec<<H as Handler>::Command>,
    Inboxes,
>;

type Format1<H> = OwnedState<H, Vec<(String, <H as Handler>::Command)>>;
type Format2<H> = OwnedState<H, Inboxes<<H as Handler>::Command>>;

impl<H: Storable> Snapshot<H> {
    /// Returns the snapshot in its stored format. Fields, variants and states are stored by name.
    ///
    /// # Errors
    /// If it could not be restored. To detect that, the bytes are read back once, which takes the
    /// memory of a second copy.
    pub fn to_bytes(&self) -> Result<Vec<u8>, SnapshotError> {
        let state = self.borrow_state();
        validate_value(&state)?;
        write_envelope(&encode(&self.handler.get_schema())?, |bytes| {
            let start = bytes.len();
            encode_into(&state, bytes)?;
            decode::<Format2<H>>(&bytes[start..]).map(drop).map_err(|error| match error {
                SnapshotError::Mismatch(cause) => SnapshotError::Unreadable(cause),
                other => other,
            })
        })
    }

    /// Writes the snapshot to `path`, following symbolic links. The file is replaced atomically, so
    /// a crash leaves the old snapshot or the new one. Only its owner can read it.
    ///
    /// # Errors
    /// As [`to_bytes`](Self::to_bytes), or if the file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), SnapshotError> {
        let path = path.as_ref();
        with_path(path, || Ok(replace_file(path, &self.to_bytes()?)?))
    }

    /// Reads a snapshot into `fresh`, a handler created as for a first start.
    ///
    /// # Errors
    /// If the snapshot is damaged, or `fresh` cannot hold all of it. See [`Migrations`].
    pub fn from_bytes(bytes: &[u8], fresh: H) -> Result<Self, SnapshotError> {
        Migrations::new().load_bytes(bytes, fresh)
    }

    /// As [`from_bytes`](Self::from_bytes), for the file at `path`.
    ///
    /// # Errors
    /// Also if the file cannot be read.
    pub fn load(path: impl AsRef<Path>, fresh: H) -> Result<Self, SnapshotError> {
        Migrations::new().load(path, fresh)
    }

    /// As [`load`](Self::load), but if there is no such file it returns a snapshot of `fresh`.
    ///
    /// # Errors
    /// Also if the file could not be created, as in a directory that does not exist.
    pub fn load_or_new(path: impl AsRef<Path>, fresh: H) -> Result<Self, SnapshotError> {
        Migrations::new().load_or_new(path, fresh)
    }

    fn borrow_state(&self) -> impl Serialize {
        let Self { handler, queue, issuers, timers, commands, inboxes, now } = self;
        State { now: *now, handler, queue, issuers: issuers.clone(), timers, commands, inboxes }
    }
}

pub(super) fn read_snapshot<H: Storable>(
    bytes: &[u8],
    fresh: H,
    migrations: &Migrations,
) -> Result<Snapshot<H>, SnapshotError> {
    let Sections { schema, state } = read_envelope(bytes)?;
    let is_format_1 = schema.is_none();
    let mut ignored_fields = IgnoredFields::default();
    let (schema, state) = migrations.upgrade_state(
        schema.map(decode).transpose()?,
        state,
        &fresh,
        &mut ignored_fields,
    )?;

    let State { now, handler, queue, issuers, timers, commands, inboxes } =
        decode_state::<H>(&state, is_format_1, &mut ignored_fields)?;
    let mut handler = fresh.restore(handler);
    let timers = reconcile_timers(&mut handler, &schema, timers, now, is_format_1)?;
    let snapshot = Snapshot { handler, queue, issuers, timers, commands, inboxes, now };

    let IgnoredFields { paths, buffered_keys } = &mut ignored_fields;
    paths.retain(|path| !migrations.is_dropped(path));
    buffered_keys.retain(|key| !migrations.is_dropped(key));
    if paths.is_empty() && buffered_keys.is_empty() {
        return Ok(snapshot);
    }
    // A field that the current types write is not lost, even if they do not read it.
    let mut written = IgnoredFields::default();
    decode_state::<H>(&encode(&snapshot.borrow_state())?, false, &mut written).ok();
    let get_name = |path: &str| path.rsplit('.').next().map(str::to_owned);
    let is_written = |path: &&String| {
        written.paths.contains(*path)
            // Format 1 has no `command` around a command's fields.
            || (is_format_1 && written.paths.iter().any(|it| get_name(it) == get_name(path)))
    };
    // A buffered key that is not written again may have an alias, or a value that is skipped.
    let is_ignored = |key: &&String| {
        let can_decode = |bytes: Vec<u8>| {
            decode_state::<H>(&bytes, is_format_1, &mut IgnoredFields::default()).is_ok()
        };
        invalidate_field(&state, key).is_some_and(can_decode)
    };
    let unwritten_keys = buffered_keys.difference(&written.buffered_keys).take(MAX_PROBED_KEYS);
    match paths
        .iter()
        .filter(|path| !is_written(path))
        .chain(unwritten_keys.filter(is_ignored))
        .next()
    {
        Some(path) => Err(SnapshotError::UnknownField { path: path.clone() }),
        None => Ok(snapshot),
    }
}

fn decode_state<H: Storable>(
    bytes: &[u8],
    is_format_1: bool,
    ignored_fields: &mut IgnoredFields,
) -> Result<Format2<H>, SnapshotError> {
    if !is_format_1 {
        return decode_tracking(bytes, ignored_fields);
    }
    let old: Format1<H> = decode_tracking(bytes, ignored_fields)?;
    let State { now, handler, queue, issuers, timers, commands, inboxes } = old;
    Ok(State {
        now,
        handler,
        queue,
        issuers,
        timers,
        commands,
        inboxes: Inboxes::from_iter(inboxes),
    })
}

/// Returns `state` with each value of the field `name` replaced by one that no ordinary type can
/// read, or `None` if it has no such field.
fn invalidate_field(state: &[u8], name: &str) -> Option<Vec<u8>> {
    fn replace_values(value: &mut Value, name: &str) -> usize {
        match value {
            Value::Array(elements) => elements.iter_mut().map(|it| replace_values(it, name)).sum(),
            Value::Map(fields) => {
                let replace_field = |(key, value): &mut (Value, Value)| {
                    if key.as_str() != Some(name) {
                        return replace_values(value, name);
                    }
                    *value = Value::Ext(0, Vec::new());
                    1
                };
                fields.iter_mut().map(replace_field).sum()
            }
            _ => 0,
        }
    }
    let mut state = decode(state).ok()?;
    (replace_values(&mut state, name) > 0).then(|| encode(&state).ok())?
}

type Timers<H> = Vec<PendingTimer<<H as Handler>::Timer, <H as Handler>::Event>>;

fn reconcile_timers<H: Storable>(
    handler: &mut H,
    schema: &Schema,
    timers: Timers<H>,
    now: Duration,
    is_format_1: bool,
) -> Result<Timers<H>, SnapshotError> {
    let mut restored =
        RestoredTimers { now, unclaimed: Vec::new(), kept: Vec::new(), has_unmatched_table: false };
    for (index, timer) in timers.into_iter().enumerate() {
        match find_state_timeout(&decode(&encode(&timer.key)?)?) {
            Some(timeout) => restored.unclaimed.push((timeout, (index, timer))),
            None => restored.kept.push((index, timer)),
        }
    }
    handler.reconcile_timers(schema, &mut restored).map_err(SnapshotError::Mismatch)?;

    // The rest belong to tables that have lost their timeouts, or that the schema does not show.
    let leaves = schema.list_leaves();
    let tables = Vec::from_iter(leaves.iter().filter_map(|leaf| leaf.get_table()));
    let may_be_hidden = tables.len() < leaves.len();
    for table in
        tables.into_iter().filter(|it| it.has_timeouts() || (is_format_1 && !may_be_hidden))
    {
        restored.claim_timeouts(&table.name);
    }
    let RestoredTimers { unclaimed, mut kept, has_unmatched_table, .. } = restored;
    if is_format_1 && has_unmatched_table && !may_be_hidden && !unclaimed.is_empty() {
        return Err(SnapshotError::Mismatch(
            "it has timeouts of a table that was renamed: give the table its old name with a line \
             `name \"..\";`, and rename it after the next save"
                .to_owned(),
        ));
    }
    kept.extend(unclaimed.into_iter().map(|(_, timer)| timer));
    kept.sort_by_key(|(index, timer)| (timer.due, *index));
    Ok(kept.into_iter().map(|(_, timer)| timer).collect())
}

/// Finds the [`StateTimeout`] in a timer key. The key's type only converts *from* one, so this
/// inspects its stored form: the last element of a tuple, or the content of an enum variant.
fn find_state_timeout(key: &Value) -> Option<StateTimeout> {
    match key {
        Value::Array(elements) => find_state_timeout(elements.last()?),
        Value::Map(fields) => match rmpv::ext::from_value(key.clone()) {
            Ok(timeout) => Some(timeout),
            Err(_) => find_state_timeout(&fields.last()?.1),
        },
        _ => None,
    }
}
