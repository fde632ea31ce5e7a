//! The decoder agrees with LLVM's, on every code object that the other tests have made and on
//! random instructions of every opcode.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use cuprite_emulator::family::Model;
use cuprite_emulator::isa::{FaultKind, disassemble};
use object::{Object, ObjectSection, ObjectSymbol};
use test_support::{RDNA2_AND_RDNA3, hip_clang, llvm, output_of, root};

use crate::harness::*;

/// Parts of the names of the opcodes that `docs/internals/instruction-set.md` lists as left out.
const LEFT_OUT: &[&str] = &[
    "_block",
    "_fork",
    "_src2_",
    "_tr_",
    "addtid",
    "alloc_vgpr",
    "atc_probe",
    "barrier_init",
    "barrier_join",
    "barrier_leave",
    "barrier_state",
    "bvh",
    "cbranch_join",
    "cdbg",
    "clrexcp",
    "condxchg",
    "discard",
    "endpgm_",
    "exp_legacy",
    "format",
    "global_wbinv",
    "gs_reg",
    "gws",
    "interp",
    "log_legacy",
    "movrelsd_2",
    "mqsad_u32",
    "mullit",
    "ordered_",
    "perflevel",
    "pkaccum",
    "rfe",
    "s_atomic",
    "s_buffer_atomic",
    "s_buffer_prefetch",
    "s_buffer_store",
    "s_prefetch",
    "s_scratch",
    "s_store",
    "screen_partition",
    "sendmsghalt",
    "setkill",
    "setvskip",
    "store_lds",
    "subvector",
    "swaprel",
    "swmmac",
    "ttrace",
    "v_illegal",
    "version",
    "wait_event",
    "waveid",
    "wrap",
    "xchg2",
    "xchg_2addr",
];

/// An image instruction, with only the first of its address registers.
fn with_first_address(text: &str) -> String {
    let mut operands: Vec<_> = text.split(", ").collect();
    operands[1] = operands[1].trim_start_matches(['v', '[']).split(':').next().unwrap();
    operands.join(", ")
}

/// Disagreements, with one example for each opcode.
#[derive(Default)]
struct Report(BTreeMap<String, String>);

impl Report {
    fn compare(&mut self, chip: Chip, wave_size: u32, code: &[u8], theirs: &str) {
        let mut ours = disassemble(&family_of(chip).isa, wave_size, code);
        let unwritten = match chip {
            // LLVM leaves this suffix off GCN3's comparisons alone.
            GCN3 if theirs.starts_with("v_cmp") => Some("_sdwa"),
            RDNA1 | "gfx1012" => Some(" depctr_hold_cnt(0)"),
            _ => None,
        };
        if let (Some(unwritten), Ok((_, text))) = (unwritten, &mut ours) {
            *text = text.replace(unwritten, "");
        }
        let mut theirs = theirs.to_owned();
        // GCN's encoding does not say how many addresses an image takes, so LLVM guesses.
        if let (64, true, Ok((_, text))) =
            (family_of(chip).geometry.wave_size, theirs.starts_with("image_"), &mut ours)
        {
            (*text, theirs) = (with_first_address(text), with_first_address(&theirs));
        }
        if ours != Ok((code.len(), theirs.clone())) {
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
fn objdump(path: &Path, chip: Chip, wave_size: u32) -> Vec<(Vec<u8>, String)> {
    let mut objdump = llvm("llvm-objdump");
    let listing = output_of(objdump.arg("-d").arg(features(chip, wave_size)).arg(path)).unwrap();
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
    objdump(&object, chip, wave_size)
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
    let mut all = Vec::new();
    for format in family_of(chip).isa.formats {
        let encoding = format!("{:?}", format.encoding);
        let tries = match &*encoding {
            "Mimg" | "Vsample" | "Mtbuf" => 0,
            "Sopp" => {
                let immediates = [0, 1, 3, 0x21, 0xf7, 0xfff];
                let words =
                    format.blank_words().flat_map(|blank| immediates.map(|imm| blank | imm));
                all.extend(words.map(|word| [word, NOP, NOP, NOP]));
                0
            }
            "Vopc" | "Sop1" | "Sopc" => 8,
            "Vop2" => 40,
            "Vop3p" | "Vopd" => 60,
            _ => 16,
        };
        for blank in format.blank_words().flat_map(|blank| std::iter::repeat_n(blank, tries)) {
            let (mut first, mut second) = (random.sparse() & format.free_bits(), random.sparse());
            let mut third = NOP;
            match &*encoding {
                "Vop1" | "Vop2" | "Vopc" | "Vopd" => first = first & !511 | random.operand(),
                "Vop3" | "Vop3p" => {
                    let mut codes = [(); 3].map(|()| random.operand());
                    codes[2] *= random.word() % 2;
                    second = second & !0 << 27 | codes[2] << 18 | codes[1] << 9 | codes[0];
                }
                "Ds" => {
                    second &= [!0, 0x00ff_ffff, 0xffff, 0xff00_00ff, 0xff00_ffff]
                        [random.word() as usize % 5]
                }
                "Flat" | "Global" | "Scratch" | "Mubuf" if chip == RDNA4 => {
                    first = first & !0xff | [124, first & 0x3e][random.word() as usize % 2];
                    second |= u32::from(encoding == "Mubuf") << 23;
                    third = random.sparse();
                }
                "Flat" | "Global" | "Scratch" => {
                    let base = [second >> 16 & 0x7f, 0, 124, 125, 127][random.word() as usize % 5];
                    second = second & !0x7f_0000 | base << 16
                }
                _ => {}
            }
            // As an instruction of its own, an extra dword would only waste time.
            let extra = |operand: u32| matches!(operand & 511, 233 | 249 | 250 | 255);
            if blank >> 30 != 3 {
                second = if extra(first) { second } else { NOP };
            } else if [first, second, second >> 9, second >> 18].into_iter().any(extra) {
                third = random.sparse();
            }
            all.push([blank | first, second, third, NOP]);
        }
    }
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
    // It crashes too on a literal after eight bytes, which GCN does not have.
    for at in (1..words.len()).filter(|_| family_of(chip).geometry.wave_size == 64) {
        if words[at - 1] & 511 == 249 && words[at - 1] >> 9 & 255 == 255 {
            words[at - 1] ^= 1 << 9;
        }
        let may_follow = words[at - 1] >> 30 == 3 || matches!(words[at - 1] & 511, 249 | 250);
        for first in [0, 9, 18, 24].into_iter().filter(|_| may_follow) {
            if words[at] >> first & 255 == 255 {
                words[at] ^= 0x80 << first;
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

/// Whether LLVM's text shows something that means nothing to the chip, or is irregular.
fn is_spelt_otherwise(chip: Chip, name: &str, text: &str) -> bool {
    let has_any = |words: &[&str]| words.iter().any(|word| text.contains(word));
    let has_float = has_any(&[".0", ".5", "0.1"]);
    let picks_half_of_nothing =
        has_any(&["op_sel"]) && (has_float || has_any(&["_f_f16", "_t_f16"]));
    match chip {
        // A float as a count of bits, or as a pair of bytes.
        _ if has_any(&["v_alignb", "v_cvt_pk_f32"]) && has_float => true,
        _ if name.starts_with("v_cmp")
            && (text[name.len()..].starts_with(" src_") || picks_half_of_nothing) =>
        {
            true
        }
        // It does not mark a literal that could have been inline.
        _ if name.starts_with("s_cmp") && name.ends_with("f16") => has_any(&["0x"]),
        GCN3 | VEGA10 | VEGA20 | CDNA1 if name == "v_cvt_f64_f32_dpp" => true,
        // It numbers its trap registers in its own way.
        GCN3 => {
            has_any(&["ttmp", "tba", "tma"])
                || name.starts_with("v_cmp") && has_any(&["clamp src0_sel"])
        }
        // The longer of two encodings of a scalar offset.
        VEGA10 | VEGA20 | CDNA1 | CDNA2 => has_any(&["offset:0x0"]),
        RDNA4 => name == "s_waitcnt" || has_any(&[" nv", "scale_offset"]),
        _ => false,
    }
}

/// Each instruction is also run on junk: it may fault, but must not bring down the emulator.
fn check_random_instructions(chip: Chip, wave_size: u32) {
    let (mut report, mut names) = (Report::default(), BTreeSet::new());
    let end = assemble(chip, wave_size, "s_endpgm");
    let mut gpu = Gpu::with_code(chip, wave_size, Vec::new())
        .configured(|config| (config.vgprs, config.agprs) = (256, 256));
    let mut entries = Vec::new();
    for (code, text) in valid_instructions(chip, wave_size) {
        let name = text.split(' ').next().unwrap().to_owned();
        let refused = matches!(
            disassemble(&family_of(chip).isa, wave_size, &code),
            Err(FaultKind::NotModelled(_))
        );
        let graphics =
            ["exp", "lds_direct", "lds_param", "ds_direct", "ds_param", "image_", "tbuffer_"]
                .iter()
                .any(|start| name.starts_with(start));
        let rare_operand = text.contains("0.15915494309189532") && name.contains("wmma")
            || ["vccz", "execz", "pops", "xnack", "lds_direct", "hwreg", "sendmsg", "invalid"]
                .iter()
                .any(|word| text.contains(word));
        if refused
            || is_spelt_otherwise(chip, &name, &text)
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
    assert!(names.len() > 900);
    report.assert_empty();
    for offset in entries {
        gpu.config.entry = CODE + offset;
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

#[test]
fn agrees_on_random_rdna4_instructions() {
    check_random_instructions(RDNA4, 32);
}

#[test]
fn agrees_on_random_cdna2_instructions() {
    check_random_instructions(CDNA2, 64);
}

#[test]
#[ignore = "slow"]
fn agrees_on_random_instructions_of_the_other_families() {
    std::thread::scope(|scope| {
        for chip in [GCN3, VEGA10, VEGA20, CDNA1, RDNA1, "gfx1012", RDNA3_5, RDNA4] {
            scope.spawn(move || check_random_instructions(chip, 64));
        }
    });
}
