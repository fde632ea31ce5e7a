//! Every example of a PTX instruction becomes machine code, on every kind of chip.

use std::collections::BTreeMap;
use std::fmt::Write;

use kernel_compiler::abi::{BlockShape, Variant};
use kernel_compiler::{Compiler, Stage};
use ptx_translate::target::{Registers, Target};

const EXAMPLES: &str = include_str!("../../../ptx_translate/tests/instructions.txt");

/// One chip for each set of rows that differ in more than their names, registers and speeds.
fn kinds_of_chip() -> Vec<Target> {
    let mut kinds = BTreeMap::new();
    for chip in Target::all() {
        let mut row = chip;
        row.registers = Registers { per_simd: 0, granule: 0 };
        (row.f32_per_f64, row.real_time_khz) = (0, 0);
        kinds.entry(format!("{row:?}").replace(chip.name(), "")).or_insert(chip);
    }
    kinds.into_values().collect()
}

/// A kernel round an example. Each operand gets a register of its own, which differs between lanes
/// and is stored afterwards, so that LLVM can neither fold the instruction nor drop it.
fn kernel(example: &str) -> String {
    let (mut before, mut instruction, mut after) = (String::new(), String::new(), String::new());
    let is_separator = |c: char| !c.is_ascii_alphanumeric();
    for (number, piece) in example.split_inclusive(is_separator).enumerate() {
        let word = piece.trim_end_matches(is_separator);
        let ty = match word {
            _ if instruction.ends_with('.') => None,
            "p" | "q" => Some("pred"),
            "h" => Some("b16"),
            "r" => Some("b32"),
            "d" => Some("b64"),
            "w" => Some("b128"),
            _ => None,
        };
        let Some(ty) = ty else {
            instruction += piece;
            continue;
        };
        let (register, place) = (format!("{word}{number}"), format!("[mine + {}]", 16 * number));
        instruction += &piece.replacen(word, &register, 1);
        let (load, store) = match ty {
            "pred" => (
                format!("ld.u32 bit, {place}; setp.ne.u32 {register}, bit, 0"),
                format!("@{register} st.u32 {place}, 1"),
            ),
            _ => (format!("ld.{ty} {register}, {place}"), format!("st.{ty} {place}, {register}")),
        };
        writeln!(before, ".reg .{ty} {register}; {load};").unwrap();
        writeln!(after, "{store};").unwrap();
    }
    format!(
        ".version 8.8\n.target sm_120\n.address_size 64
        .func f(.reg .b32 x) {{ ret; }}
        .entry k(.param .b64 data) {{
            .reg .b32 bit; .reg .b64 mine; targets: .branchtargets next, next;
            ld.param.b64 mine, [data]; mov.u32 bit, %tid.x; mad.wide.u32 mine, bit, 1024, mine;
            {before} {instruction}; {after}
            next: ret;
        }}"
    )
}

#[test]
fn every_example_compiles_for_every_kind_of_chip() {
    let compiler = Compiler::with_cache(env!("CARGO_BIN_EXE_cuprite-worker").into(), None);
    let failures_on = |chip: Target| {
        let failure = |example| {
            let module = compiler.load(kernel(example).into_bytes().into()).expect(example);
            let variant = Variant::new(BlockShape::AtMost(1024));
            let error = compiler.emit(&module, "k", &variant, chip.name(), Stage::Object).err()?;
            Some(format!("{example}, on {}: {error}", chip.name()))
        };
        Vec::from_iter(EXAMPLES.lines().filter_map(failure))
    };
    let failures: Vec<_> = std::thread::scope(|scope| {
        let start = |chip| scope.spawn(move || failures_on(chip));
        let threads: Vec<_> = kinds_of_chip().into_iter().map(start).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
