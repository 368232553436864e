//! The compressed formats of input and output files.

use std::io::{self, Read};
use std::path::Path;

use sprag_job::settings::{Key, SettingError, Settings};

/// A format that sprag reads and writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Codec {
    Gzip,
    Deflate,
    Bzip2,
}

/// Formats that Hadoop chooses by a file's extension, and sprag cannot read.
const UNREADABLE_EXTENSIONS: [(&str, &str); 5] =
    [("snappy", "Snappy"), ("lz4", "LZ4"), ("zst", "Zstandard"), ("lzo", "LZO"), ("xz", "xz")];

/// How files begin that would be garbled if they were read as lines, and what to tell the user.
const NOT_TEXT: [(&[&[u8]], &str); 10] = [
    (&[b"\x1f\x8b\x08"], "it is gzip data; give it a name that ends in .gz, or decompress it"),
    (&[b"\x28\xb5\x2f\xfd"], "it is Zstandard data; decompress it first"),
    (&[b"\xfd7zXZ\0"], "it is xz data; decompress it first"),
    (&[b"\x04\x22\x4d\x18"], "it is LZ4 data; decompress it first"),
    (&[b"\x89LZO\0"], "it is LZO data; decompress it first"),
    (&[b"\xff\x06\0\0sNaPpY"], "it is Snappy data; decompress it first"),
    (&[b"PK\x03\x04", b"7z\xbc\xaf\x27\x1c"], "it is a zip or 7z archive; unpack it first"),
    (&[b"SEQ\x06", b"Obj\x01", b"PAR1\x15"], "it is a SequenceFile, Avro or Parquet, not text"),
    (&[b"\xff\xfe\0\0", b"\0\0\xfe\xff"], "it is UTF-32 text; save it as UTF-8"),
    (&[b"\xff\xfe", b"\xfe\xff"], "it is UTF-16 text; save it as UTF-8"),
];

impl Codec {
    const ALL: [Self; 3] = [Self::Gzip, Self::Deflate, Self::Bzip2];

    pub(crate) fn extension(self) -> &'static str {
        match self {
            Self::Gzip => "gz",
            Self::Deflate => "deflate",
            Self::Bzip2 => "bz2",
        }
    }

    /// The codec that a file's name calls for, as in Hadoop. `None` is plain text.
    pub(crate) fn of_file(file: &Path) -> io::Result<Option<Self>> {
        let has = |wanted: &str| file.extension().is_some_and(|it| it.eq_ignore_ascii_case(wanted));
        match UNREADABLE_EXTENSIONS.iter().find(|(extension, _)| has(extension)) {
            Some((_, name)) => Err(invalid(format!(
                "sprag does not read {name}; decompress it, or use gzip, deflate or bzip2"
            ))),
            None => Ok(Self::ALL.into_iter().find(|codec| has(codec.extension()))),
        }
    }
}

/// Reads the first bytes of what should be lines of text, and refuses what plainly is not.
pub(crate) fn read_text_start(text: impl Read) -> io::Result<Vec<u8>> {
    let mut start = Vec::with_capacity(16);
    text.take(10).read_to_end(&mut start)?;
    if start.starts_with(b"BZh") && start.ends_with(b"1AY&SY") {
        return Err(invalid(
            "it is bzip2 data; give it a name that ends in .bz2, or decompress it",
        ));
    }
    match NOT_TEXT.iter().find(|(marks, _)| marks.iter().any(|mark| start.starts_with(mark))) {
        Some((_, advice)) => Err(invalid(*advice)),
        None => Ok(start),
    }
}

/// Reads a setting that names one of `known`: `org.apache.hadoop.io.compress.GzipCodec`,
/// `GzipCodec` and `gzip` are all `gzip`.
pub(crate) fn choose<T: Copy>(
    settings: &Settings,
    key: &Key<String>,
    known: &[(&str, T)],
) -> Result<T, SettingError> {
    let class = settings.get(key)?.to_ascii_lowercase();
    let name = class.trim_start_matches("org.apache.hadoop.io.compress.").trim_end_matches("codec");
    let name = if name == "default" { "deflate" } else { name };
    known.iter().find(|(it, _)| *it == name).map(|&(_, codec)| codec).ok_or_else(|| {
        let names: Vec<_> = known.iter().map(|&(name, _)| name).collect();
        settings.refuse(key, format!("use one of these codecs: {}", names.join(", ")))
    })
}

pub(crate) fn invalid(why: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, why.into())
}
