//! An entry's bytes: a magic number, a checksum, a label, a MessagePack record, and for a kernel its
//! code object as it is. The label and the record each follow their size.

use std::io::{self, Read};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Key;

const MAGIC: &[u8; 8] = b"cuprite2";
const MAX_LABEL_BYTES: usize = 4096;

pub(super) fn encode(
    key: Key,
    label: &str,
    record: &impl Serialize,
    code: &[u8],
) -> io::Result<Vec<u8>> {
    let label = &label.as_bytes()[..label.len().min(MAX_LABEL_BYTES)];
    let record = rmp_serde::to_vec(record).map_err(io::Error::other)?;
    let size = |part: &[u8]| (part.len() as u64).to_le_bytes();
    let body = [&size(label), label, &size(&record), &record, code].concat();
    // Keyed, so that a sound file under the wrong name fails too.
    Ok([&MAGIC[..], blake3::keyed_hash(&key, &body).as_bytes(), &body].concat())
}

pub(super) fn decode<T: DeserializeOwned>(file: &[u8], key: Key) -> Option<(T, Vec<u8>)> {
    let (checksum, body) = checksum_and_body(file)?;
    if blake3::keyed_hash(&key, body) != *checksum {
        return None;
    }
    let (_label, rest) = sized(body)?;
    let (record, code) = sized(rest)?;
    Some((rmp_serde::from_slice(record).ok()?, code.to_vec()))
}

/// Reads only as far as the label, which any build can do.
pub(super) fn label(file: impl Read) -> Option<String> {
    let mut start = Vec::new();
    file.take(2 * MAX_LABEL_BYTES as u64).read_to_end(&mut start).ok()?;
    let (label, _) = sized(checksum_and_body(&start)?.1)?;
    Some(String::from_utf8_lossy(label).replace(char::is_control, " "))
}

fn checksum_and_body(file: &[u8]) -> Option<(&[u8; 32], &[u8])> {
    file.strip_prefix(MAGIC)?.split_first_chunk()
}

fn sized(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (size, rest) = bytes.split_first_chunk()?;
    rest.split_at_checked(u64::from_le_bytes(*size) as usize)
}
