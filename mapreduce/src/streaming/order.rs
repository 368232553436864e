//! Which reduce gets a streaming job's key, and in what order.

use bstr::ByteSlice;
use sprag_job::settings::{Key, SettingError, Settings, keys};

use super::key_fields::KeyFields;
use crate::error::Result;
use crate::hash_partition;
use crate::shuffle::{Sorter, partition_of};

pub(super) struct Order {
    reduces: u32,
    partitioner: Partitioner,
    /// With one, the shuffle's key is a sort key, and its value is the real key and value.
    comparator: Option<KeyFields>,
}

enum Partitioner {
    Hash,
    /// `KeyFieldBasedPartitioner` without options, which hashes the key as a Java string.
    WholeKey,
    Fields(KeyFields),
}

/// A setting that names a Java class, and the two classes that are built in.
struct Class {
    key: Key<Option<String>>,
    plain: &'static str,
    by_fields: &'static str,
}

const PARTITIONER: Class = Class {
    key: keys::PARTITIONER_CLASS,
    plain: "HashPartitioner",
    by_fields: "KeyFieldBasedPartitioner",
};

const COMPARATOR: Class = Class {
    key: keys::KEY_COMPARATOR_CLASS,
    plain: "Text$Comparator",
    by_fields: "KeyFieldBasedComparator",
};

impl Order {
    pub(super) fn new(settings: &Settings) -> Result<Self, SettingError> {
        let reduces = settings.get(&keys::REDUCES)?;
        let mut order = Self { reduces, partitioner: Partitioner::Hash, comparator: None };
        if PARTITIONER.is_by_fields(settings)? {
            let fields = partition_fields(settings)?;
            order.partitioner = fields.map_or(Partitioner::WholeKey, Partitioner::Fields);
        }
        if COMPARATOR.is_by_fields(settings)? {
            order.comparator = key_fields(settings, &keys::KEY_COMPARATOR_OPTIONS)?;
        }
        Ok(order)
    }

    #[inline]
    pub(super) fn partition(&self, key: &[u8]) -> u32 {
        let hash = match &self.partitioner {
            Partitioner::Hash => return hash_partition(key, self.reduces),
            Partitioner::Fields(fields) => fields.hash(key.to_str_lossy().as_bytes()),
            Partitioner::WholeKey => (key.to_str_lossy().encode_utf16())
                .fold(0_i32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into())),
        };
        partition_of(hash, self.reduces)
    }

    /// Gives a record to the shuffle. `scratch` saves an allocation.
    #[inline]
    pub(super) fn push(
        &self,
        sorter: &mut Sorter,
        partition: u32,
        (key, value): (&[u8], &[u8]),
        scratch: &mut Vec<u8>,
    ) -> Result<()> {
        let Some(comparator) = &self.comparator else { return sorter.push(partition, key, value) };
        scratch.clear();
        comparator.write_sort_key(key, scratch);
        let sort_key = scratch.len();
        for bytes in [&(key.len() as u32).to_le_bytes(), key, value] {
            scratch.extend_from_slice(bytes);
        }
        sorter.push(partition, &scratch[..sort_key], &scratch[sort_key..])
    }

    /// The record that [`Self::push`] was given, from the shuffle's.
    #[inline]
    pub(super) fn unpack<'a>(&self, key: &'a [u8], value: &'a [u8]) -> (&'a [u8], &'a [u8]) {
        match value.split_first_chunk() {
            Some((&length, record)) if self.comparator.is_some() => {
                record.split_at(u32::from_le_bytes(length) as usize)
            }
            _ => (key, value),
        }
    }
}

impl Class {
    /// The class's package does not matter: Hadoop has each of them in two.
    fn is_by_fields(&self, settings: &Settings) -> Result<bool, SettingError> {
        let Self { key, plain, by_fields } = self;
        match settings.get(key)?.as_deref().and_then(|class| class.rsplit('.').next()) {
            Some(name) if name != *plain && name != *by_fields => Err(settings.refuse(
                key,
                format!("sprag runs no Java classes; {plain} and {by_fields} are built in"),
            )),
            name => Ok(name == Some(by_fields)),
        }
    }
}

fn partition_fields(settings: &Settings) -> Result<Option<KeyFields>, SettingError> {
    let separator = settings.get(&keys::KEY_FIELD_SEPARATOR)?;
    match settings.get(&keys::KEY_PARTITIONER_FIELDS)? {
        Some(0) => Ok(None),
        Some(count) => Ok(KeyFields::parse(&format!("-k1,{count}"), separator)),
        None => key_fields(settings, &keys::KEY_PARTITIONER_OPTIONS),
    }
}

fn key_fields(
    settings: &Settings,
    key: &Key<Option<String>>,
) -> Result<Option<KeyFields>, SettingError> {
    let Some(options) = settings.get(key)?.filter(|options| !options.is_empty()) else {
        return Ok(None);
    };
    let fields = KeyFields::parse(&options, settings.get(&keys::KEY_FIELD_SEPARATOR)?);
    fields.map(Some).ok_or_else(|| settings.refuse(key, KeyFields::SYNTAX))
}
