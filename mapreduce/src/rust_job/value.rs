//! What a mapper or reducer can emit beside a key.

use crate::shuffle::text_size;

/// A value that can travel from a map to a reduce, and be printed in the output.
///
/// It is implemented for `u64`, `i64`, `f64`, `String`, `Vec<u8>`, `()`, and pairs of values.
///
/// ```
/// use sprag_mapreduce::Value;
///
/// struct Seen(bool);
///
/// impl Value for Seen {
///     fn encode(&self, bytes: &mut Vec<u8>) {
///         bytes.push(self.0.into());
///     }
///     fn decode(bytes: &[u8]) -> Option<Self> {
///         Some(Self(*bytes.first()? != 0))
///     }
///     fn print(&self, text: &mut Vec<u8>) {
///         text.extend(if self.0 { "yes" } else { "no" }.bytes());
///     }
/// }
/// assert_eq!(Seen(true).size(), 1);
/// ```
pub trait Value: Sized {
    /// Whether the output has a separator and this value after the key. Only `()` says no.
    const IS_PRINTED: bool = true;

    /// Appends the value to `bytes`.
    fn encode(&self, bytes: &mut Vec<u8>);

    /// Reads exactly the bytes that [`Self::encode`] appended.
    fn decode(bytes: &[u8]) -> Option<Self>;

    /// Appends the value as it should stand in the output.
    fn print(&self, text: &mut Vec<u8>);

    /// What the value adds to `MAP_OUTPUT_BYTES`, and about what it holds on the heap. The default
    /// encodes it to find out.
    fn size(&self) -> usize {
        let mut bytes = Vec::new();
        self.encode(&mut bytes);
        bytes.len()
    }
}

/// Four bytes where the number fits, like Hadoop's `IntWritable`, and eight where that would wrap.
macro_rules! integer_value {
    ($wide:ty, $narrow:ty) => {
        impl Value for $wide {
            #[inline]
            fn encode(&self, bytes: &mut Vec<u8>) {
                match <$narrow>::try_from(*self) {
                    Ok(narrow) => bytes.extend_from_slice(&narrow.to_le_bytes()),
                    Err(_) => bytes.extend_from_slice(&self.to_le_bytes()),
                }
            }

            #[inline]
            fn decode(bytes: &[u8]) -> Option<Self> {
                match bytes.try_into() {
                    Ok(narrow) => Some(<$narrow>::from_le_bytes(narrow).into()),
                    Err(_) => bytes.try_into().ok().map(Self::from_le_bytes),
                }
            }

            #[inline]
            fn print(&self, text: &mut Vec<u8>) {
                text.extend_from_slice(itoa::Buffer::new().format(*self).as_bytes());
            }

            #[inline]
            fn size(&self) -> usize {
                if <$narrow>::try_from(*self).is_ok() { 4 } else { 8 }
            }
        }
    };
}

integer_value!(u64, u32);
integer_value!(i64, i32);

/// Prints as Java does: `2.0`, `0.25`, `1.0E7`.
impl Value for f64 {
    fn encode(&self, bytes: &mut Vec<u8>) {
        bytes.extend_from_slice(&self.to_le_bytes());
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        bytes.try_into().ok().map(Self::from_le_bytes)
    }

    fn print(&self, text: &mut Vec<u8>) {
        let printed = if self.is_infinite() {
            self.to_string().replace("inf", "Infinity")
        } else if *self == 0.0 || self.is_nan() || (1e-3..1e7).contains(&self.abs()) {
            format!("{self:?}")
        } else {
            let scientific = format!("{self:E}");
            if scientific.contains('.') { scientific } else { scientific.replace('E', ".0E") }
        };
        text.extend_from_slice(printed.as_bytes());
    }

    fn size(&self) -> usize {
        size_of::<Self>()
    }
}

macro_rules! text_value {
    ($text:ty) => {
        impl Value for $text {
            fn encode(&self, bytes: &mut Vec<u8>) {
                bytes.extend_from_slice(self.as_ref());
            }

            fn decode(bytes: &[u8]) -> Option<Self> {
                bytes.to_vec().try_into().ok()
            }

            fn print(&self, text: &mut Vec<u8>) {
                self.encode(text);
            }

            fn size(&self) -> usize {
                text_size(self.len())
            }
        }
    };
}

text_value!(String);
text_value!(Vec<u8>);

/// A key alone, like Hadoop's `NullWritable`.
impl Value for () {
    const IS_PRINTED: bool = false;

    fn encode(&self, _: &mut Vec<u8>) {}

    fn decode(_: &[u8]) -> Option<Self> {
        Some(())
    }

    fn print(&self, _: &mut Vec<u8>) {}
}

/// Prints with a tab between the two.
impl<A: Value, B: Value> Value for (A, B) {
    fn encode(&self, bytes: &mut Vec<u8>) {
        let start = bytes.len();
        self.0.encode(bytes);
        let first_length = (bytes.len() - start) as u32;
        self.1.encode(bytes);
        bytes.extend_from_slice(&first_length.to_le_bytes());
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let (both, first_length) = bytes.split_last_chunk()?;
        let (first, second) = both.split_at_checked(u32::from_le_bytes(*first_length) as usize)?;
        Some((A::decode(first)?, B::decode(second)?))
    }

    fn print(&self, text: &mut Vec<u8>) {
        self.0.print(text);
        text.push(b'\t');
        self.1.print(text);
    }

    fn size(&self) -> usize {
        self.0.size() + self.1.size()
    }
}
