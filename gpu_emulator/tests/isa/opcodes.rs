//! Each family's `opcodes.txt` says what LLVM says. With `CUPRITE_BLESS=1`, this writes it.
//!
//! LLVM cannot list its opcodes, so every number of every format is put to its disassembler.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use cuprite_emulator::family::{self, Family};

use crate::harness::llvm_mc;

const REFRESH: &str = "CUPRITE_BLESS";
const WIDTH: usize = 100;

/// What to put around an opcode: bits for the first dword, and the second dword. LLVM refuses an
/// instruction whose operands do not suit it, and each opcode is suited by one of these.
const FILLINGS: &[[u32; 2]] = &[
    [0, 0],
    // A VGPR as the first source; for an image, one channel.
    [0x100, 0],
    // VGPRs as one, two or three sources.
    [0, 0x100],
    [0, 0x0002_0100],
    [0, 0x0402_0100],
    // EXEC as the destination.
    [0x7e, 0],
    // `op_sel_hi` set throughout.
    [0x4000, 0x1800_0000],
    [0x4000, 0x1c02_0100],
    // No scalar base, under either number of NULL.
    [0, 0x007c_0000],
    [0, 0x007d_0000],
    // The same in GCN and in RDNA4; and there, an atomic that returns.
    [0, 0x007f_0000],
    [0x7c, 0],
    [0x7c, 0x0010_0000],
    // GLC, in either place.
    [0x4000, 0],
    [0x1_0000, 0],
    // In RDNA4, one channel; and the format that a buffer instruction must name.
    [0x40_0000, 0],
    [0, 0x0080_0000],
    [0, 0x0090_0000],
];

/// The mnemonic of each opcode that LLVM knows, by the place of its format and by its number.
fn ask_llvm(family: &Family) -> BTreeMap<(usize, u32), String> {
    let formats = family.isa.formats;
    let mut input = String::new();
    for blank in formats.iter().flat_map(|format| format.blank_words()) {
        for &[first, second] in FILLINGS {
            let bytes = [blank | first, second, 0].map(u32::to_le_bytes).concat();
            input += &format!("{bytes:?}\n");
        }
    }
    let options = ["-disassemble", "-show-encoding"];
    let output = llvm_mc(family.models[0].name, family.geometry.wave_size, &options, &input);
    // An exit status is normal, since most candidates are invalid. A crash is not.
    assert!(output.status.code().is_some(), "llvm-mc: {}", output.status);

    let mut found = BTreeMap::new();
    for line in String::from_utf8(output.stdout).unwrap().lines() {
        let Some((text, bytes)) = line.split_once("; encoding: [") else { continue };
        let byte = |text: &str| u32::from_str_radix(&text[2..4], 16).unwrap();
        let word = bytes.split(',').zip(0..4).map(|(text, at)| byte(text) << (8 * at)).sum();
        // Of a dual-issue pair, the format's opcode is the second's.
        let spelt = text.rsplit("::").next().unwrap().split_whitespace().next().unwrap();
        let mnemonic = spelt.trim_end_matches("_e32").trim_end_matches("_e64");
        // A format that is refused as a whole draws no opcode.
        let Some(place) = formats.iter().position(|format| format.fits(word)) else { continue };
        if formats[place].blank_words().nth(1).is_some() {
            let earlier = found.insert((place, formats[place].opcode(word)), mnemonic.to_owned());
            assert!(earlier.is_none_or(|earlier| earlier == mnemonic), "{line}");
        }
    }
    found
}

/// Those opcodes that differ from the ones that the family inherits, with `-` for any that it lacks.
fn differences(family: &Family) -> BTreeMap<(usize, u32), String> {
    let mut found = ask_llvm(family);
    for (encoding, number, inherited) in family.isa.inherited_opcodes() {
        let place = family.isa.formats.iter().position(|format| format.encoding == encoding);
        let key = (place.unwrap(), number);
        if *found.entry(key).or_insert("-".into()) == inherited {
            found.remove(&key);
        }
    }
    found
}

/// The text that `isa::opcodes` reads.
fn listing(family: &Family) -> String {
    let mut lines = vec![
        format!(
            "# Generated from LLVM's disassembler for {}. Do not edit; run",
            family.models[0].name
        ),
        format!("#   {REFRESH}=1 cargo test --release -p gpu_emulator --test isa opcodes"),
    ];
    let mut previous = None;
    for ((place, number), mnemonic) in differences(family) {
        if previous.is_none_or(|(previous, _)| previous != place) {
            lines.push(format!("\n[{:?}]", family.isa.formats[place].encoding));
        }
        let follows = previous == Some((place, number.wrapping_sub(1)));
        match lines.last_mut().filter(|line| follows && line.len() + mnemonic.len() < WIDTH) {
            Some(line) => *line += &format!(" {mnemonic}"),
            None => lines.push(format!("{number} {mnemonic}")),
        }
        previous = Some((place, number));
    }
    lines.join("\n") + "\n"
}

#[test]
fn the_listings_agree_with_llvm() {
    for family in family::ALL {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/family").join(family.name);
        let (path, theirs) = (folder.join("opcodes.txt"), listing(family));
        if std::env::var_os(REFRESH).is_some() {
            fs::write(&path, &theirs).unwrap();
        }
        let ours = fs::read_to_string(&path).unwrap();
        let differing = ours.lines().zip(theirs.lines()).find(|(ours, theirs)| ours != theirs);
        assert!(ours == theirs, "{path:?} differs at {differing:?}; {REFRESH}=1 rewrites it");
    }
}
