//! The header that lets a damaged or newer snapshot be refused before it is decoded.
//!
//! Eight bytes of magic, then the format version (4 bytes), the total length (8) and the body's
//! CRC-32 (4), all little-endian. In format 2 the body begins with the schema and its length (4).

use super::SnapshotError;

const MAGIC: &[u8; 8] = b"SPRAGSNP";
const VERSION: u32 = 2;
const HEADER_LENGTH: usize = 24;

pub(super) struct Sections<'a> {
    /// `None` in format 1.
    pub schema: Option<&'a [u8]>,
    pub state: &'a [u8],
}

/// `write_state` appends the state to the bytes that precede it.
pub(super) fn write_envelope(
    schema: &[u8],
    write_state: impl FnOnce(&mut Vec<u8>) -> Result<(), SnapshotError>,
) -> Result<Vec<u8>, SnapshotError> {
    let schema_length = (schema.len() as u32).to_le_bytes();
    let mut bytes = [[0; HEADER_LENGTH].as_slice(), &schema_length, schema].concat();
    write_state(&mut bytes)?;
    let length = (bytes.len() as u64).to_le_bytes();
    let checksum = crc32fast::hash(&bytes[HEADER_LENGTH..]).to_le_bytes();
    let header = [MAGIC.as_slice(), &VERSION.to_le_bytes(), &length, &checksum].concat();
    bytes[..HEADER_LENGTH].copy_from_slice(&header);
    Ok(bytes)
}

pub(super) fn read_envelope(bytes: &[u8]) -> Result<Sections<'_>, SnapshotError> {
    let found = bytes.len() as u64;
    let truncated = || SnapshotError::WrongLength { found, expected: HEADER_LENGTH as u64 };
    let rest = bytes.strip_prefix(MAGIC).ok_or(SnapshotError::NotASnapshot)?;

    // The version is checked first, because a later one may lay out the rest differently.
    let (version, rest) = rest.split_first_chunk().ok_or_else(truncated)?;
    let version = match u32::from_le_bytes(*version) {
        0 => return Err(SnapshotError::NotASnapshot),
        version @ ..=VERSION => version,
        found => return Err(SnapshotError::Newer { found, newest: VERSION }),
    };
    let (length, rest) = rest.split_first_chunk().ok_or_else(truncated)?;
    let (checksum, body) = rest.split_first_chunk().ok_or_else(truncated)?;
    let expected = u64::from_le_bytes(*length);
    if found != expected {
        return Err(SnapshotError::WrongLength { found, expected });
    }
    if crc32fast::hash(body) != u32::from_le_bytes(*checksum) {
        return Err(SnapshotError::WrongChecksum);
    }
    if version == 1 {
        return Ok(Sections { schema: None, state: body });
    }
    let (schema, state) = body
        .split_first_chunk()
        .and_then(|(length, rest)| rest.split_at_checked(u32::from_le_bytes(*length) as usize))
        .ok_or_else(|| SnapshotError::Mismatch("its schema is truncated".to_owned()))?;
    Ok(Sections { schema: Some(schema), state })
}
