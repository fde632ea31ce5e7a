//! The decoder agrees with LLVM's, on every code object that the other tests have made and on
//! random instructions of every opcode.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use cuprite_emulator::family::Model;
use cuprite_emulator::isa::{FaultKind, disassemble};
use object::{Object, ObjectSection, ObjectSymbol};
use test_support::{RDNA2_AND_RDNA3, hip_clang, llvm, output_of, root};

use crate::harness::{Chip, Gpu, RDNA2, RDNA3, assemble, family_of, llvm_mc};

/// Parts of the names of the opcodes that `docs/internals/instruction-set.md` lists as left out.
const LEFT_OUT: &[&str] = &[
    "addtid",
    "atc_probe",
    "bvh",
    "cdbg",
    "clrexcp",
    "condxchg",
    "endpgm_",
    "format",
    "gs_reg",
    "gws",
    "interp",
    "movrelsd_2",
    "mqsad_u32",
    "mullit",
    "ordered_count",
    "perflevel",
    "rfe",
    "sendmsghalt",
    "setkill",
    "subvector",
    "swaprel",
    "ttrace",
    "v_illegal",
    "version",
    "wait_event",
    "wait_idle",
    "wrap",
    "xchg2",
    "xchg_2addr",
];

/// Disagreements, with one example for each opcode.
#[derive(Default)]
struct Report(BTreeMap<String, String>);

impl Report {
    fn compare(&mut self, chip: Chip, wave_size: u32, code: &[u8], theirs: &str) {
        let ours = disassemble(&family_of(chip).isa, wave_size, code);
        if ours != Ok((code.len(), theirs.into())) {
            let name = theirs.split(' ').next().unwrap_or_default();
            let example = format!("{chip} {code:02x?}\n  LLVM: {theirs}\n  ours: {ours:?}");
            self.0.entry(name.into()).or_insert(example);
        }
    }

    fn assert_empty(self) {
        let examples: Vec<_> = self.0.into_values().collect();
        assert!(examples.is_empty(), "{} opcodes differ:\n{}", examples.len(), examples.join("\n"));
    }
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

/// A chip of the family, the wave size and the code of a code object for an emulated GPU.
fn text_of(elf: &[u8]) -> Option<(Chip, u32, &[u8])> {
    let file = object::File::parse(elf).ok()?;
    let note = file.section_by_name(".note")?.data().ok()?;
    let is_target = |model: &&Model| {
        let target = format!("amdhsa--{}", model.name);
        note.windows(target.len()).any(|text| text == target.as_bytes())
    };
    let chip = Model::all().find(is_target)?.family.models[0].name;
    let symbol = file
        .symbols()
        .chain(file.dynamic_symbols())
        .find(|s| s.name().is_ok_and(|name| name.ends_with(".kd")))?;
    let section = file.section_by_index(symbol.section_index()?).ok()?;
    let descriptor = section.data_range(symbol.address(), 64).ok()??;
    let wave_size = if descriptor[57] & 4 != 0 { 32 } else { 64 };
    Some((chip, wave_size, file.section_by_name(".text")?.data().ok()?))
}

/// Each instruction that `llvm-objdump` finds, with its bytes.
fn objdump(path: &Path, wave_size: u32) -> Vec<(Vec<u8>, String)> {
    let mut objdump = llvm("llvm-objdump");
    let listing =
        output_of(objdump.arg("-d").arg(format!("--mattr=+wavefrontsize{wave_size}")).arg(path))
            .unwrap();
    let instructions = listing.lines().filter_map(|line| {
        let (text, comment) = line.split_once("//")?;
        let words = comment
            .split_once(':')?
            .1
            .split_whitespace()
            .map_while(|word| u32::from_str_radix(word, 16).ok());
        Some((words.flat_map(u32::to_le_bytes).collect(), text.trim().replace("  ", " ")))
    });
    instructions.collect()
}

/// Disassembles pieces of code in one run of `llvm-objdump`.
fn objdump_all<'a>(
    chip: Chip,
    wave_size: u32,
    pieces: impl Iterator<Item = &'a [u8]>,
) -> Vec<(Vec<u8>, String)> {
    let folder = tempfile::tempdir().unwrap();
    let (raw, object) = (folder.path().join("code"), folder.path().join("code.o"));
    fs::write(&raw, pieces.collect::<Vec<_>>().concat()).unwrap();
    let output = llvm_mc(chip, wave_size, &["-filetype=obj"], &format!(".incbin {raw:?}"));
    fs::write(&object, output.stdout).unwrap();
    objdump(&object, wave_size)
}

#[test]
fn agrees_on_every_code_object_made_by_the_tests() {
    // Run alone, this test still has something to read.
    let folder = root().join("target/code-objects");
    fs::create_dir_all(&folder).unwrap();
    for gpu in RDNA2_AND_RDNA3.into_iter().filter(|_| files(&folder).is_empty()).collect::<Vec<_>>()
    {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/hip/programs/compute.hip");
        let mut clang = hip_clang(gpu);
        clang.args(["-std=c++20", "--offload-device-only", "--no-gpu-bundle-output", "-o"]);
        output_of(clang.arg(folder.join(format!("decoder-{gpu}.co"))).arg(source)).unwrap();
    }

    // No instruction begins with another, so LLVM need see each distinct one only once: if it cut
    // the code elsewhere than we do, it would disagree about one of them.
    let mut distinct: BTreeMap<_, HashSet<Vec<u8>>> = BTreeMap::new();
    let (mut objects, mut instructions) = (0, 0);
    for path in [folder, root().join("target/kernel-cache")].iter().flat_map(|folder| files(folder))
    {
        // An entry of the kernel cache has a header of its own.
        let bytes = fs::read(&path).unwrap_or_default();
        let Some(start) = bytes.windows(4).position(|magic| magic == b"\x7fELF") else { continue };
        let aligned = bytes[start..].to_vec();
        let Some((chip, wave_size, mut text)) = text_of(&aligned) else { continue };
        objects += 1;
        let seen = distinct.entry((chip, wave_size)).or_default();
        while !text.is_empty() {
            // Zeros pad the gaps between functions.
            if let Some(rest) = text.strip_prefix(&[0; 4]) {
                text = rest;
                continue;
            }
            let known =
                (4..=text.len().min(20)).step_by(4).find(|&len| seen.contains(&text[..len]));
            let len = known.unwrap_or_else(|| {
                let start = &text[..text.len().min(12)];
                let (len, _) = disassemble(&family_of(chip).isa, wave_size, text)
                    .unwrap_or_else(|fault| panic!("{path:?}: {start:02x?}: {fault}"));
                seen.insert(text[..len].to_vec());
                len
            });
            (text, instructions) = (&text[len..], instructions + 1);
        }
    }
    let mut report = Report::default();
    for ((chip, wave_size), seen) in distinct {
        let listing = objdump_all(chip, wave_size, seen.iter().map(Vec::as_slice));
        listing.iter().for_each(|(code, text)| report.compare(chip, wave_size, code, text));
        assert!(listing.len() == seen.len() || !report.0.is_empty());
    }
    println!("{objects} code objects, {instructions} instructions");
    assert!(instructions > 1000);
    report.assert_empty();
}

const NOP: u32 = 0xbf80_0000;

struct Random(u64);

impl Random {
    fn word(&mut self) -> u32 {
        self.0 = self.0.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(0x1405_7b7e_f767_814f);
        (self.0 >> 32) as u32
    }

    /// Mostly zeros, since most encodings have fields that must be.
    fn sparse(&mut self) -> u32 {
        (0..self.word() % 5).fold(self.word(), |word, _| word & self.word())
    }

    /// An operand number: a VGPR, a scalar, a constant, or the mark of an extra dword.
    fn operand(&mut self) -> u32 {
        let choices = [
            256 + self.word() % 256,
            self.word() % 32 * 4,
            128 + self.word() % 81,
            240 + self.word() % 9,
        ];
        let specials = [0, 0, 106, 124, 125, 126, 233, 249, 250, 255];
        let special = specials[self.word() as usize % specials.len()];
        [choices[0], choices[0], choices[0], choices[1], choices[2], choices[3], special, special]
            [self.word() as usize % 8]
    }
}

/// Random words around every opcode number of every encoding.
fn candidates(chip: Chip, random: &mut Random) -> Vec<[u32; 4]> {
    // The fixed bits, the opcode's position and width, and how many tries each opcode gets.
    let encodings: [(u32, u32, u32, u32); 14] = [
        (0x8000_0000, 23, 6, 12),
        (0xb000_0000, 23, 5, 12),
        (0xbe80_0000, 8, 7, 12),
        (0xbf00_0000, 16, 5, 12),
        (0xf400_0000, 18, 6, 24),
        (0x0000_0000, 25, 6, 40),
        (0x7e00_0000, 9, 7, 24),
        (0x7c00_0000, 17, 8, 8),
        (0xd400_0000, 16, 10, 16),
        (0xcc00_0000, 16, 7, 60),
        (0xc800_0000, 17, 9, if chip == RDNA3 { 4 } else { 0 }),
        (0xd800_0000, 18, 8, 16),
        (0xdc00_0000, 18, 7, 30),
        (0xe000_0000, 18, 7, 16),
    ];
    let mut all = Vec::new();
    for (fixed, at, width, tries) in encodings {
        for (number, _) in (0..1 << width).flat_map(|number| (0..tries).map(move |n| (number, n))) {
            let free = match fixed {
                0x7e00_0000 => 0x01fe_01ff,
                0xbe80_0000 => 0x007f_00ff,
                _ => (1 << at) - 1,
            };
            let (mut first, mut second) = (random.sparse() & free, random.sparse());
            let null = if chip == RDNA2 { 125 } else { 124 };
            match fixed >> 24 {
                0x00 | 0x7c | 0x7e | 0xc8 => first = first & !511 | random.operand(),
                0xcc | 0xd4 => {
                    let third = if random.word().is_multiple_of(2) { 0 } else { random.operand() };
                    second =
                        second & !0 << 27 | third << 18 | random.operand() << 9 | random.operand();
                }
                0xd8 => {
                    second &= [!0, 0x00ff_ffff, 0xffff, 0xff00_00ff, 0xff00_ffff]
                        [random.word() as usize % 5]
                }
                0xdc if random.word().is_multiple_of(2) => {
                    second = second & !0x7f_0000 | null << 16
                }
                _ => {}
            }
            // As an instruction of its own, an extra dword would only waste time.
            let extra = |operand: u32| matches!(operand & 511, 233 | 249 | 250 | 255);
            let (second, third) = match fixed >> 30 {
                3 if [first, second, second >> 9, second >> 18].into_iter().any(extra) => {
                    (second, random.sparse())
                }
                3 => (second, NOP),
                _ => (if extra(first) { second } else { NOP }, NOP),
            };
            all.push([fixed | number << at | first, second, third, NOP]);
        }
    }
    let immediates = [0, 1, 3, 0x21, 0xf7, 0xfff];
    all.extend(
        (0..64).flat_map(|number| immediates.map(|imm| [NOP | number << 16 | imm, NOP, NOP, NOP])),
    );
    all
}

/// What LLVM makes of the candidates, as far as its assembler accepts that too.
fn valid_instructions(chip: Chip, wave_size: u32) -> Vec<(Vec<u8>, String)> {
    let candidates = candidates(chip, &mut Random(wave_size.into()));
    let mut words = candidates.concat();
    // LLVM 22's disassembler crashes on SDWA's reserved selectors.
    for at in 1..words.len() {
        for (first, ones) in [(8, 7), (11, 3), (16, 7), (24, 7)] {
            if words[at - 1] & 511 == 249 && words[at] >> first & ones == ones {
                words[at] ^= 1 << first;
            }
        }
    }
    let code: Vec<_> = words.into_iter().flat_map(u32::to_le_bytes).collect();
    let found = objdump_all(chip, wave_size, [&code[..]].into_iter());
    let texts: BTreeSet<_> = found
        .into_iter()
        .map(|found| found.1)
        .filter(|text| !text.starts_with('.') && !text.contains("/*"))
        .collect();
    let output = llvm_mc(chip, wave_size, &["-show-encoding"], &Vec::from_iter(texts).join("\n"));
    let listing = String::from_utf8(output.stdout).unwrap();
    let encodings =
        listing.lines().filter_map(|line| line.split_once("; encoding: [")?.1.strip_suffix(']'));
    let bytes = |list: &str| {
        list.split(',').map(|byte| u8::from_str_radix(byte.strip_prefix("0x")?, 16).ok()).collect()
    };
    let encodings: Vec<Vec<u8>> = encodings.filter_map(bytes).collect();
    objdump_all(chip, wave_size, encodings.iter().map(Vec::as_slice))
}

/// Each instruction is also run on junk: it may fault, but must not bring down the emulator.
fn check_random_instructions(chip: Chip, wave_size: u32) {
    let (mut report, mut names) = (Report::default(), BTreeSet::new());
    let end = assemble(chip, wave_size, "s_endpgm");
    let mut gpu =
        Gpu::with_code(chip, wave_size, Vec::new()).configured(|config| config.vgprs = 256);
    let mut entries = Vec::new();
    for (code, text) in valid_instructions(chip, wave_size) {
        let name = text.split(' ').next().unwrap().to_owned();
        let refused = matches!(
            disassemble(&family_of(chip).isa, wave_size, &code),
            Err(FaultKind::NotModelled(_))
        );
        let graphics = ["exp", "lds_direct", "lds_param", "image_", "tbuffer_"]
            .iter()
            .any(|start| name.starts_with(start));
        let rare_operand = text.contains("0.15915494309189532") && name.contains("wmma")
            || [
                "vccz",
                "execz",
                "pops",
                "flat_scratch",
                "lds_direct",
                "hwreg",
                "sendmsg",
                "invalid",
            ]
            .iter()
            .any(|word| text.contains(word));
        if refused
            || graphics
            || rare_operand
            || name.starts_with('.')
            || LEFT_OUT.iter().any(|part| name.contains(part))
        {
            continue;
        }
        report.compare(chip, wave_size, &code, &text);
        names.insert(name);
        entries.push(gpu.code.len() as u64);
        gpu.code.extend([&code[..], &end].concat());
    }
    println!("{} instructions, {} spellings of opcodes", entries.len(), names.len());
    assert!(names.len() > 1000);
    report.assert_empty();
    for offset in entries {
        gpu.config.entry = crate::harness::CODE + offset;
        _ = gpu.start().run(&gpu, 1);
    }
}

#[test]
fn agrees_on_random_rdna2_instructions() {
    check_random_instructions(RDNA2, 64);
}

#[test]
fn agrees_on_random_rdna3_instructions() {
    check_random_instructions(RDNA3, 32);
}
