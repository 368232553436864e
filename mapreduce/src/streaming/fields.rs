//! Cuts a command's line into key and value.

use memchr::memmem::Finder;
use sprag_job::settings::{Key, SettingError, Settings, keys};

/// The key is the first few fields, and the value is the rest.
pub(super) struct Fields {
    separator: Finder<'static>,
    in_key: u32,
    /// Whether a short line ends with a separator that we added, before an empty value.
    has_added_separator: bool,
}

impl Fields {
    pub(super) fn of_mapper(settings: &Settings) -> Result<Self, SettingError> {
        let in_key = settings.get(&keys::STREAM_MAP_KEY_FIELDS)?;
        Self::new(settings, &keys::STREAM_MAP_OUTPUT_SEPARATOR, in_key)
    }

    pub(super) fn of_reducer(settings: &Settings) -> Result<Self, SettingError> {
        let in_key = settings.get(&keys::STREAM_REDUCE_KEY_FIELDS)?;
        Self::new(settings, &keys::STREAM_REDUCE_OUTPUT_SEPARATOR, in_key)
    }

    /// A combiner's lines are cut where its input was joined, so that its keys stay the mapper's.
    pub(super) fn of_combiner(settings: &Settings) -> Result<Self, SettingError> {
        let mapper = Self::of_mapper(settings)?;
        let joined = Self::new(settings, &keys::STREAM_REDUCE_INPUT_SEPARATOR, 1)?;
        let fields = if joined.separator() == mapper.separator() { mapper } else { joined };
        Ok(Self { has_added_separator: true, ..fields })
    }

    fn new(
        settings: &Settings,
        separator: &Key<String>,
        in_key: u32,
    ) -> Result<Self, SettingError> {
        let separator = Finder::new(&settings.get(separator)?).into_owned();
        Ok(Self { separator, in_key, has_added_separator: false })
    }

    fn separator(&self) -> &[u8] {
        self.separator.needle()
    }

    /// A line with too few separators is all key.
    #[inline]
    pub(super) fn cut<'a>(&self, line: &'a [u8]) -> (&'a [u8], &'a [u8]) {
        let mut value = line;
        for _ in 0..self.in_key {
            match self.separator.find(value) {
                Some(at) => value = &value[at + self.separator().len()..],
                None if self.has_added_separator && value.is_empty() && !line.is_empty() => break,
                None => return (line, &[]),
            }
        }
        (&line[..line.len() - value.len() - self.separator().len()], value)
    }
}
