//! Reads the list of GPUs at the start of an offload bundle, in which clang keeps a library's kernels.

use std::io::Read;

use ruzstd::decoding::StreamingDecoder;

/// How many of a bundle's bytes hold its list, compressed or not.
pub const ENOUGH: usize = 1 << 18;

const PLAIN: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED: &[u8] = b"CCOB";
const ZSTD: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];

/// The processors that the bundle has code for, such as `gfx1100` or `gfx11-generic`.
pub fn targets(start: &[u8]) -> Option<Vec<String>> {
    if let Some(rest) = start.strip_prefix(COMPRESSED) {
        // The header grew with each version.
        let frame = [16, 20, 28].get(usize::from(*rest.first()?).checked_sub(1)?)?;
        return listed(&decompressed_start(rest.get(*frame..)?)?);
    }
    listed(start)
}

fn listed(bundle: &[u8]) -> Option<Vec<String>> {
    fn number(rest: &mut &[u8]) -> Option<usize> {
        Some(usize::from_le_bytes(rest.split_off(..8)?.try_into().ok()?))
    }
    let (mut rest, mut targets) = (bundle.strip_prefix(PLAIN)?, Vec::new());
    for _ in 0..number(&mut rest)? {
        let (_offset, _size, length) = (number(&mut rest)?, number(&mut rest)?, number(&mut rest)?);
        // Such as `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-`.
        let id = str::from_utf8(rest.split_off(..length)?).ok()?;
        let Some((_, target)) = id.split_once("-amdhsa-") else { continue };
        targets.extend(target.trim_start_matches('-').split(':').next().map(String::from));
    }
    targets.dedup();
    Some(targets)
}

/// A decoder gives nothing until its window is full, and clang's is 128 MiB. So we make a frame of
/// the first few blocks alone.
fn decompressed_start(frame: &[u8]) -> Option<Vec<u8>> {
    const MOST_BLOCKS: usize = 8;
    const WINDOW_OF_1_MIB: u8 = 10 << 3;
    const EMPTY_LAST_BLOCK: [u8; 3] = [1, 0, 0];

    let (&descriptor, rest) = frame.strip_prefix(&ZSTD)?.split_first()?;
    let has_window = usize::from(descriptor & 0x20 == 0);
    let dictionary = [0, 1, 2, 4][usize::from(descriptor & 3)];
    let content_size = [1 - has_window, 2, 4, 8][usize::from(descriptor >> 6)];
    let mut rest = rest.get(has_window + dictionary + content_size..)?;

    let mut short = [&ZSTD[..], &[0, WINDOW_OF_1_MIB]].concat();
    for _ in 0..MOST_BLOCKS {
        let &[low, middle, high, ..] = rest else { break };
        let header = u32::from_le_bytes([low, middle, high, 0]) as usize;
        let (is_last, repeats_a_byte) = (header & 1 != 0, (header >> 1) & 3 == 1);
        let Some(block) = rest.split_off(..3 + if repeats_a_byte { 1 } else { header >> 3 }) else {
            break;
        };
        short.extend(block);
        if is_last {
            break;
        }
    }
    short.extend(EMPTY_LAST_BLOCK);
    let mut bytes = Vec::new();
    StreamingDecoder::new(&short[..]).ok()?.read_to_end(&mut bytes).ok().map(|_| bytes)
}

/// Whether HIP can run a target's code on a GPU.
pub fn runs_on(target: &str, architecture: &str) -> bool {
    match target.strip_suffix("-generic") {
        Some(family) => architecture.starts_with(&family.replace('-', "")),
        // HIP compiles SPIR-V for any GPU.
        None => target == architecture || target == "amdgcnspirv",
    }
}

#[cfg(test)]
mod tests {
    use ruzstd::encoding::{CompressionLevel, compress_to_vec};

    use super::*;

    fn bundle() -> Vec<u8> {
        let ids = [
            "host-x86_64-unknown-linux-gnu-",
            "hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+",
            "hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-",
            "hip-amdgcn-amd-amdhsa-gfx10-3-generic",
        ];
        let mut bytes = [PLAIN, &ids.len().to_le_bytes()].concat();
        for id in ids {
            bytes.extend([&[0; 16][..], &id.len().to_le_bytes(), id.as_bytes()].concat());
        }
        bytes.extend((0..1 << 20).flat_map(|word: u32| word.wrapping_mul(word).to_le_bytes()));
        bytes
    }

    #[test]
    fn the_start_of_a_bundle_names_its_targets() {
        let (plain, expected) = (bundle(), vec!["gfx90a".to_owned(), "gfx10-3-generic".to_owned()]);
        assert_eq!(targets(&plain[..ENOUGH]).as_ref(), Some(&expected));
        let frame = compress_to_vec(&plain[..], CompressionLevel::Fastest);
        for (version, header) in [(1, 20), (2, 24), (3, 32)] {
            let mut whole = [COMPRESSED, &[version, 0, 1]].concat();
            whole.resize(header, 0);
            whole.extend(&frame);
            assert_eq!(targets(&whole[..ENOUGH]).as_ref(), Some(&expected));
            assert!((0..100).all(|length| targets(&whole[..length]).is_none()));
        }
        assert!((0..200).all(|length| targets(&plain[..length]).is_none()));
    }

    #[test]
    fn generic_code_runs_on_its_family() {
        assert!(runs_on("gfx10-3-generic", "gfx1031") && runs_on("gfx11-generic", "gfx1102"));
        assert!(!runs_on("gfx10-1-generic", "gfx1031") && !runs_on("gfx1030", "gfx1031"));
    }
}
