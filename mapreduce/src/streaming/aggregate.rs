//! Hadoop's `aggregate` reducer, whose keys name a function: `LongValueSum:word`.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;

use bstr::ByteSlice;

use crate::Value;
use crate::error::excerpt;

const FUNCTIONS: &str = "LongValueSum, LongValueMax, LongValueMin, DoubleValueSum, StringValueMax, \
                         StringValueMin, UniqValueCount or ValueHistogram";

type Text = Vec<u8>;

/// What is known so far of one key's values.
pub(super) enum Aggregate {
    Long(i64, fn(i64, i64) -> Option<i64>),
    DoubleSum(f64),
    Best(Option<Text>, fn(Text, Text) -> Text),
    Unique(BTreeSet<Text>),
    Histogram(BTreeMap<Text, i64>),
}

impl Aggregate {
    /// The function that `key` names, and the rest of the key.
    pub(super) fn for_key(key: &[u8]) -> Result<(Self, &[u8]), String> {
        let (function, name) = key.split_once_str(":").unwrap_or_default();
        let aggregate = match function {
            b"LongValueSum" => Self::Long(0, i64::checked_add),
            b"LongValueMax" => Self::Long(i64::MIN, |a, b| Some(a.max(b))),
            b"LongValueMin" => Self::Long(i64::MAX, |a, b| Some(a.min(b))),
            b"DoubleValueSum" => Self::DoubleSum(0.0),
            b"StringValueMax" => Self::Best(None, Ord::max),
            b"StringValueMin" => Self::Best(None, Ord::min),
            b"UniqValueCount" => Self::Unique(BTreeSet::new()),
            b"ValueHistogram" => Self::Histogram(BTreeMap::new()),
            _ => return Err(format!("a key must be FUNCTION:NAME, where FUNCTION is {FUNCTIONS}")),
        };
        Ok((aggregate, name))
    }

    pub(super) fn add(&mut self, value: &[u8]) -> Result<(), String> {
        let overflow = "the sum does not fit in 64 bits";
        let whole = |text| number::<i64>(text, "a whole number");
        match self {
            Self::Long(total, fold) => *total = fold(*total, whole(value)?).ok_or(overflow)?,
            Self::DoubleSum(sum) => *sum += number::<f64>(value, "a number")?,
            Self::Best(best, choose) => {
                *best = best.take().into_iter().chain([value.to_vec()]).reduce(*choose);
            }
            Self::Unique(seen) => seen.extend([value.to_vec()]),
            Self::Histogram(counts) => {
                let (item, count) = value.rsplit_once_str("\t").unwrap_or((value, b"1"));
                let total = counts.entry(item.to_vec()).or_default();
                *total = total.checked_add(whole(count)?).ok_or(overflow)?;
            }
        }
        Ok(())
    }

    /// Values that, when added, have the effect of all those added so far.
    pub(super) fn combined(self) -> Vec<Text> {
        match self {
            Self::Unique(seen) => seen.into_iter().collect(),
            Self::Histogram(counts) => counts.into_iter().map(|pair| printed(&pair)).collect(),
            _ => vec![self.report()],
        }
    }

    pub(super) fn report(self) -> Text {
        match self {
            Self::Long(total, _) => printed(&total),
            Self::DoubleSum(sum) => printed(&sum),
            Self::Best(best, _) => best.unwrap_or_default(),
            Self::Unique(seen) => printed(&(seen.len() as u64)),
            Self::Histogram(counts) => summary(counts.into_values().collect()),
        }
    }
}

/// How many counts there are, and their minimum, median, maximum, mean and standard deviation.
fn summary(mut counts: Vec<i64>) -> Text {
    counts.sort_unstable();
    let n = counts.len();
    let reals = counts.iter().map(|&count| count as f64);
    let mean = reals.clone().sum::<f64>() / n as f64;
    let deviation = (reals.map(|count| (count - mean).powi(2)).sum::<f64>() / n as f64).sqrt();
    let whole = [n as i64, counts[0], counts[n / 2], counts[n - 1]].map(|it| printed(&it));
    bstr::join("\t", whole.into_iter().chain([printed(&mean), printed(&deviation)]))
}

fn number<T: FromStr>(text: &[u8], kind: &str) -> Result<T, String> {
    let parsed = str::from_utf8(text.trim_ascii()).ok().and_then(|text| text.parse().ok());
    parsed.ok_or_else(|| format!("the value {} is not {kind}", excerpt(text)))
}

fn printed(value: &impl Value) -> Text {
    let mut text = Vec::new();
    value.print(&mut text);
    text
}
