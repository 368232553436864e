//! How text reads as a value.

use std::time::Duration;

/// One way to write values of `T`.
pub(super) struct Format<T> {
    /// Completes "expected ...".
    expected: &'static str,
    parse: fn(&str) -> Option<T>,
    blank_is_default: bool,
}

impl<T> Format<T> {
    const fn new(expected: &'static str, parse: fn(&str) -> Option<T>) -> Self {
        Self { expected, parse, blank_is_default: false }
    }

    pub(super) fn read(&self, text: &str) -> Result<T, &'static str> {
        (self.parse)(text).ok_or(self.expected)
    }

    pub(super) fn read_or(&self, text: Option<&str>, default: &str) -> Result<T, &'static str> {
        let given = text.filter(|text| !(self.blank_is_default && text.trim().is_empty()));
        self.read(given.unwrap_or(default))
    }
}

/// Text as it stands, since a separator may be a space.
pub(super) const TEXT: Format<String> = Format::new("text", |text| Some(text.to_owned()));

/// Text without the white space around it.
pub(super) const WORD: Format<String> = Format::new("text", |text| Some(text.trim().to_owned()));

pub(super) const FLAG: Format<bool> = Format {
    expected: "true or false",
    parse: |text| text.trim().to_ascii_lowercase().parse().ok(),
    blank_is_default: true,
};

pub(super) const INTEGER: Format<i32> = Format::new("a whole number of at most 2147483647", int);

pub(super) const COUNT: Format<u32> =
    Format::new("a whole number from 0 to 2147483647", |text| int(text)?.try_into().ok());

pub(super) const POSITIVE: Format<u32> =
    Format::new("a whole number from 1 to 2147483647", |text| {
        COUNT.read(text).ok().filter(|&count| count > 0)
    });

pub(super) const FLOAT: Format<f32> = Format::new("a number such as 0.5", float);

pub(super) const DOUBLE: Format<f64> = Format::new("a number such as 0.5", float);

/// Hadoop treats a negative time as it does 0.
pub(super) const MILLIS: Format<Duration> = Format::new("a whole number of milliseconds", |text| {
    Some(Duration::from_millis(long(text)?.max(0).unsigned_abs()))
});

pub(super) const BYTES: Format<i64> =
    Format::new("a size in bytes, such as 1048576, 512k, 64m or 2g", parse_bytes);

pub(super) const MEGABYTES: Format<i32> =
    Format::new("a whole number of megabytes, such as 1536, 512m or 2g", |text| {
        int(text).or_else(|| {
            let bytes = with_suffix(text).filter(|bytes| bytes % (1 << 20) == 0)?;
            (bytes >> 20).try_into().ok()
        })
    });

fn int(text: &str) -> Option<i32> {
    long(text)?.try_into().ok()
}

/// Decimal or `0x` hexadecimal, as Hadoop reads them.
fn long(text: &str) -> Option<i64> {
    let text: String = text.trim().chars().map(narrow_digit).collect();
    match text.to_ascii_lowercase().split_once("0x") {
        Some((sign @ ("" | "-"), digits)) => {
            i64::from_str_radix(&format!("{sign}{digits}"), 16).ok()
        }
        _ => text.parse().ok(),
    }
}

/// East Asian input methods type full-width digits, and Java reads them.
fn narrow_digit(digit: char) -> char {
    ('０'..='９')
        .zip('0'..='9')
        .find(|&(wide, _)| wide == digit)
        .map_or(digit, |(_, narrow)| narrow)
}

/// Java allows a trailing `f` or `d`.
fn float<T: std::str::FromStr + Into<f64> + Copy>(text: &str) -> Option<T> {
    let text = text.trim();
    let number: T = text.strip_suffix(['f', 'F', 'd', 'D']).unwrap_or(text).parse().ok()?;
    number.into().is_finite().then_some(number)
}

/// Reads a size as the keys do: plain bytes, or with a suffix that is a power of 1024.
///
/// ```
/// # use sprag_job::settings::parse_bytes;
/// assert_eq!(parse_bytes("1.5k"), Some(1536));
/// assert_eq!(parse_bytes("large"), None);
/// ```
pub fn parse_bytes(text: &str) -> Option<i64> {
    long(text).or_else(|| with_suffix(text))
}

/// `64m`, `64 MB` or `1.5GiB`. Every unit is a power of 1024, as in Hadoop.
fn with_suffix(text: &str) -> Option<i64> {
    let text = text.trim().to_ascii_lowercase();
    let (number, suffix) = text.split_at(text.find(char::is_alphabetic)?);
    let (unit, rest) = suffix.split_at_checked(1)?;
    let power = "bkmgtpe".find(unit)?;
    if !(rest.is_empty() || power > 0 && matches!(rest, "b" | "ib")) {
        return None;
    }
    // Scaled integers keep large sizes exact.
    let number = number.trim_end();
    let (whole, decimals) = number.split_once('.').unwrap_or((number, ""));
    let digits = i128::from(long(&format!("{whole}{decimals}"))?);
    let scale = 10_i128.checked_pow(decimals.len().try_into().ok()?)?;
    ((digits << (10 * power)) / scale).try_into().ok()
}
