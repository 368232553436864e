//! Options such as `-k1,1 -k2,2nr`, which pick parts of a key as `sort` does.

use memchr::memmem;

use crate::shuffle::java_hash;

/// Parts of a key, each with its way of comparing.
pub(super) struct KeyFields {
    separator: String,
    parts: Vec<Part>,
}

struct Part {
    start: Position,
    /// Field 0 is the end of the key, and byte 0 is the end of the field.
    end: Position,
    style: Style,
}

/// Both count from 1.
struct Position {
    field: usize,
    byte: usize,
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Style {
    is_numeric: bool,
    is_reversed: bool,
}

impl Style {
    fn with(self, letters: &str) -> Option<Self> {
        letters.chars().try_fold(self, |style, letter| match letter {
            'n' => Some(Self { is_numeric: true, ..style }),
            'r' => Some(Self { is_reversed: true, ..style }),
            _ => None,
        })
    }
}

impl KeyFields {
    pub(super) const SYNTAX: &str =
        "expected -n, -r or -kFIELD[.BYTE][,FIELD[.BYTE]][n][r], as in -k1,1 -k2,2nr";

    pub(super) fn parse(options: &str, separator: String) -> Option<Self> {
        let (mut parts, mut default_style) = (Vec::new(), Style::default());
        let mut words = options.split_whitespace();
        while let Some(word) = words.next() {
            match word.strip_prefix("-k") {
                Some("") => parts.push(Part::parse(words.next()?)?),
                Some(part) => parts.push(Part::parse(part)?),
                None => default_style = default_style.with(word.strip_prefix('-')?)?,
            }
        }
        if parts.is_empty() {
            parts.push(Part::parse("1")?);
        }
        for part in parts.iter_mut().filter(|part| part.style == Style::default()) {
            part.style = default_style;
        }
        Some(Self { separator, parts })
    }

    /// The hash that Hadoop's `KeyFieldBasedPartitioner` gives `key`.
    pub(super) fn hash(&self, key: &[u8]) -> i32 {
        self.parts.iter().filter_map(|part| self.find(part, key)).fold(0, java_hash)
    }

    /// Appends bytes whose order is that of the keys, so that the shuffle needs no comparator.
    pub(super) fn write_sort_key(&self, key: &[u8], sort_key: &mut Vec<u8>) {
        for part in &self.parts {
            let start = sort_key.len();
            let found = self.find(part, key);
            sort_key.push(found.is_some().into());
            match found {
                Some(text) if part.style.is_numeric => write_number(text, sort_key),
                Some(text) => write_text(text, sort_key),
                None => {}
            }
            if part.style.is_reversed {
                invert(&mut sort_key[start..]);
            }
        }
    }

    fn find<'a>(&self, part: &Part, key: &'a [u8]) -> Option<&'a [u8]> {
        let ends = || memmem::find_iter(key, &self.separator);
        let start_of = |field: usize| match field {
            1 => Some(0),
            _ => Some(ends().nth(field - 2)? + self.separator.len()),
        };
        let start = start_of(part.start.field)?.saturating_add(part.start.byte - 1);
        let end = match part.end {
            Position { field: 0, .. } => None,
            Position { field, byte: 0 } => ends().nth(field - 1),
            Position { field, byte } => start_of(field).map(|start| start.saturating_add(byte)),
        };
        (start < key.len()).then(|| &key[start..end.unwrap_or(key.len()).clamp(start, key.len())])
    }
}

impl Part {
    fn parse(text: &str) -> Option<Self> {
        let mut style = Style::default();
        let mut position = |text: &str, default_byte| {
            let numbers = text.trim_end_matches(char::is_alphabetic);
            style = style.with(&text[numbers.len()..])?;
            let (field, byte) = numbers.split_once('.').unwrap_or((numbers, default_byte));
            Some(Position { field: field.parse().ok()?, byte: byte.parse().ok()? })
        };
        let (start, end) = text.split_once(',').unwrap_or((text, "0"));
        let (start, end) = (position(start, "1")?, position(end, "0")?);
        (start.field > 0 && start.byte > 0).then_some(Self { start, end, style })
    }
}

/// Two zeros end the text, so a zero in it is followed by a one.
fn write_text(text: &[u8], sort_key: &mut Vec<u8>) {
    for stretch in text.split_inclusive(|&byte| byte == 0) {
        sort_key.extend_from_slice(stretch);
        sort_key.extend(stretch.ends_with(&[0]).then_some(1));
    }
    sort_key.extend([0, 0]);
}

/// A decimal number of any length: its sign, the count of its whole digits, and its digits. Text
/// without digits counts as 0, and the byte after a number breaks ties.
fn write_number(text: &[u8], sort_key: &mut Vec<u8>) {
    let text = text.trim_ascii_start();
    let unsigned = text.strip_prefix(b"-");
    let (mut whole, rest) = leading_digits(unsigned.unwrap_or(text));
    let (mut fraction, rest) = rest.strip_prefix(b".").map_or((&[][..], rest), leading_digits);
    while let [b'0', digits @ ..] = whole {
        whole = digits;
    }
    while let [digits @ .., b'0'] = fraction {
        fraction = digits;
    }
    let is_negative = unsigned.is_some() && whole.len() + fraction.len() > 0;

    sort_key.push((!is_negative).into());
    let start = sort_key.len();
    sort_key.extend((whole.len() as u32).to_be_bytes());
    sort_key.extend(whole.iter().chain(fraction));
    sort_key.extend([0, rest.first().copied().unwrap_or(0)]);
    if is_negative {
        invert(&mut sort_key[start..]);
    }
}

fn leading_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count())
}

fn invert(bytes: &mut [u8]) {
    bytes.iter_mut().for_each(|byte| *byte = !*byte);
}

#[cfg(test)]
mod tests {
    use super::KeyFields;

    #[track_caller]
    fn assert_ascending(options: &str, keys: &[&str]) {
        let fields = KeyFields::parse(options, ",".into()).unwrap();
        let sort_key = |key: &str| {
            let mut bytes = Vec::new();
            fields.write_sort_key(key.as_bytes(), &mut bytes);
            bytes
        };
        for [low, high] in keys.array_windows() {
            assert!(sort_key(low) < sort_key(high), "{options}: {low:?} should precede {high:?}");
        }
    }

    #[test]
    fn numbers_are_ordered_by_value() {
        let huge = "9".repeat(300);
        let mut numbers = ["-100", "-9.5", "-9", "-0.01", "0", "abc", ".05", "007", " 8", &huge];
        assert_ascending("-n", &numbers);
        numbers.reverse();
        assert_ascending("-rn", &numbers);
    }

    #[test]
    fn later_parts_only_break_ties() {
        assert_ascending("-k1,1 -k 2,2nr", &["a,10", "a,9", "a", "a\0,99", "ab,99", "b,1"]);
        assert_ascending("-r -k2,2n -k1,1", &["z", "b,1", "a,1", "z,2"]);
        assert_ascending("-k2.2,2.3", &["x,z", "x,za", "x,yab9", "x,aac1"]);
    }

    #[test]
    fn malformed_options_are_refused() {
        for options in ["-k", "-k0", "-k1,", "-k1.0", "-k1x", "-kn", "-f", "k1", "-k1,2,3"] {
            assert!(KeyFields::parse(options, ",".into()).is_none(), "{options}");
        }
    }
}
