//! Typed keys, and the macro that declares them.

use std::fmt;

/// Turns a key's text, if it has any, into a value, or else says what was expected.
pub(super) type Reader<T> = fn(Option<&str>) -> Result<T, &'static str>;

/// A key whose value reads as a `T`. A key without a default reads as an `Option`.
pub struct Key<T> {
    pub(super) name: &'static str,
    pub(super) read: Reader<T>,
}

impl<T> Key<T> {
    /// The key's current name.
    pub const fn name(&self) -> &'static str {
        self.name
    }
}

impl<T> fmt::Debug for Key<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Key").field(&self.name).finish()
    }
}

impl<T> fmt::Display for Key<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// A [`Key`] without its type, for listing.
#[derive(Debug)]
pub struct Declaration {
    /// The key's current name.
    pub name: &'static str,
    /// The built-in default, as text.
    pub default: Option<&'static str>,
    /// What the key does.
    pub about: &'static str,
    pub(super) check: Reader<()>,
}

impl Declaration {
    /// Whether `text` is a value of the key's type.
    pub fn accepts(&self, text: &str) -> bool {
        (self.check)(Some(text)).is_ok()
    }
}

/// Declares keys as `NAME: Type = "name" as FORMAT, "default";`, and lists them in `DECLARED`.
/// `FORMAT` is a constant of the `format` module. Without a default, `Type` is an `Option`.
macro_rules! declare {
    ($(
        $(#[doc = $about:literal])+
        $key:ident: $type:ty = $name:literal as $format:ident $(, $default:literal)?;
    )+) => {
        $(
            $(#[doc = $about])+
            #[doc = concat!("\n\n`", $name, "`" $(, ", by default `", $default, "`")?)]
            pub const $key: $crate::settings::Key<$type> = $crate::settings::Key {
                name: $name,
                read: declare!(@reader $format $($default)?),
            };
        )+

        pub(super) static DECLARED: &[$crate::settings::Declaration] = &[$(
            $crate::settings::Declaration {
                name: $name,
                default: declare!(@default $($default)?),
                about: concat!($($about),+).trim_ascii(),
                check: |text| ($key.read)(text).map(|_| ()),
            },
        )+];
    };
    (@reader $format:ident $default:literal) => {
        |text| $crate::settings::format::$format.read_or(text, $default)
    };
    (@reader $format:ident) => {
        |text| text.map(|text| $crate::settings::format::$format.read(text)).transpose()
    };
    (@default $default:literal) => { Some($default) };
    (@default) => { None };
}

pub(super) use declare;
