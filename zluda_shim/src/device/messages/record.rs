//! Decodes the records that kernels write.

use kernel_compiler::abi::services::{TAG_NULL, TAG_STRING, TAG_VALUE};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Item<'a> {
    Value(u64),
    /// `None` for a null pointer.
    String(Option<&'a [u8]>),
}

/// A record's items, up to the first that is not whole.
pub(super) fn items(mut record: &[u8]) -> impl Iterator<Item = Item<'_>> {
    std::iter::from_fn(move || {
        let (&tag, rest) = record.split_first()?;
        let (item, size) = match tag.into() {
            TAG_VALUE => (Item::Value(u64::from_le_bytes(*rest.first_chunk()?)), 8),
            TAG_STRING => {
                let length = rest.iter().position(|&byte| byte == 0)?;
                (Item::String(Some(&rest[..length])), length + 1)
            }
            TAG_NULL => (Item::String(None), 0),
            _ => return None,
        };
        record = &rest[size..];
        Some(item)
    })
}

/// The line that NVIDIA's driver prints for a failed assert.
pub(super) fn assert_message(record: &[u8]) -> Vec<u8> {
    const FORMAT: &[u8] =
        b"%s:%u: %s: block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `%s` failed.\n";
    let mut message = Vec::new();
    if let [bx, by, bz, tx, ty, tz, line, expression, file, function] =
        items(record).collect::<Vec<_>>()[..]
    {
        let items =
            [Item::String(Some(FORMAT)), file, line, function, bx, by, bz, tx, ty, tz, expression];
        super::printf::render(items.into_iter(), &mut message);
    }
    message
}
