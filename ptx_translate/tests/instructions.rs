//! Keeps the tables of docs/reference/instructions.md true. `instructions.txt` has examples of every entry.

use std::collections::BTreeSet;

use ptx_translate::abi::{BlockShape, Variant};
use ptx_translate::lower::{refused_forms, supported_opcodes};
use ptx_translate::pipeline::{Emit, translate};
use ptx_translate::target::Target;
use ptx_translate::{ErrorKind, Result, link};

const PAGE: &str = include_str!("../../docs/reference/instructions.md");
const EXAMPLES: &str = include_str!("instructions.txt");

/// The entries under a heading, each an opcode with the modifiers that single it out.
fn entries(heading: &str) -> Vec<&'static str> {
    let section = PAGE.split("\n## ").find(|section| section.starts_with(heading)).unwrap();
    let cells = section.lines().filter_map(|row| row.split('|').nth(2));
    cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect()
}

fn opcode(form: &str) -> &str {
    form.split(['.', ' ']).next().unwrap()
}

fn covers(entry: &str, form: &str) -> bool {
    opcode(entry) == opcode(form)
        && entry.split('.').all(|part| form.split(['.', ' ']).any(|other| other == part))
}

fn translates(example: &str, target: &Target) -> Result<()> {
    let text = format!(
        ".version 8.8\n.target sm_120\n.address_size 64
        .func f(.reg .b32 x) {{ ret; }}
        .entry k() {{
            .reg .pred p, q; .reg .b16 h; .reg .b32 r; .reg .b64 d; .reg .b128 w;
            targets: .branchtargets next, next;
            {example};
            next: ret;
        }}"
    );
    let variant = Variant::new(BlockShape::AtMost(1024));
    let translation = translate(&link::kernel_of(&text, "k")?, target, &variant, Emit::Llvm)?;
    translation.traps.into_iter().next().map_or(Ok(()), |trap| Err(trap.error))
}

#[test]
fn the_tables_list_what_the_translator_has() {
    let listed: BTreeSet<_> = entries("Supported").into_iter().map(opcode).collect();
    assert_eq!(Vec::from_iter(listed), supported_opcodes());
    for (name, modifier) in refused_forms() {
        let form = modifier.map_or(name.into(), |modifier| format!("{name}.{modifier}"));
        assert!(
            entries("Refused").iter().any(|entry| covers(&form, entry)),
            "{form} is not listed"
        );
    }
}

#[test]
fn every_entry_does_as_its_table_says() {
    let (supported, refused) = (entries("Supported"), entries("Refused"));
    let mut shown = BTreeSet::new();
    for example in EXAMPLES.lines() {
        let matching = supported.iter().chain(&refused).filter(|entry| covers(entry, example));
        let entry = matching.max_by_key(|entry| entry.len()).expect(example);
        let expected = refused.contains(entry).then_some(ErrorKind::Unsupported);
        for target in Target::all() {
            let error = translates(example, &target).err();
            assert_eq!(error.as_ref().map(|it| it.kind()), expected, "{example}: {error:?}");
        }
        shown.insert(entry);
    }
    assert_eq!(shown, supported.iter().chain(&refused).collect());
}
