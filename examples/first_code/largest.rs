//! Finds the largest kernels of a library, by a census of its PTX.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;

use anyhow::{Context, Result};
use ptx_translate::error::demangle;
use ptx_translate::fatbin;

/// About how many instructions a matrix product becomes, where others become one.
const WEIGHT_OF_PRODUCT: usize = 40;

/// Takes the largest kernel of each family, and of those the `count` largest. For each it writes
/// `FAMILY.fatbin` with its whole module and `FAMILY.ptx` with no other kernel, and prints the family,
/// the size and the name.
pub fn extract(library: &str, count: usize, folder: &str) -> Result<()> {
    let file = fs::read(library).with_context(|| format!("cannot read {library}"))?;
    let mut families = BTreeMap::new();
    for container in fatbin::find_containers(&file).into_iter().map(|range| &file[range]) {
        let text = ptx_of(container)?;
        for (name, range) in kernels(&text) {
            let body = &text[range];
            let size = body.bytes().filter(|&byte| byte == b';').count()
                + WEIGHT_OF_PRODUCT * body.matches("mma.sync").count();
            let largest = families.entry(family(name)).or_insert((0, String::new(), container));
            if size > largest.0 {
                *largest = (size, name.to_owned(), container);
            }
        }
    }
    let mut families = Vec::from_iter(families);
    families.sort_by_key(|(_, (size, ..))| Reverse(*size));
    for (family, (size, name, container)) in families.into_iter().take(count) {
        let text = ptx_of(container)?;
        let (mut alone, mut kept_from) = (String::new(), 0);
        for (_, other) in kernels(&text).filter(|&(other, _)| other != name) {
            alone += &text[kept_from..other.start];
            kept_from = other.end;
        }
        fs::write(format!("{folder}/{family}.ptx"), alone + &text[kept_from..])?;
        fs::write(format!("{folder}/{family}.fatbin"), container)?;
        println!("{family} {size} {name}");
    }
    Ok(())
}

/// The text that the driver would choose, or none.
fn ptx_of(container: &[u8]) -> Result<String> {
    let Some(entry) = fatbin::chosen_ptx(&fatbin::entries(container)?).pop() else {
        return Ok(String::new());
    };
    Ok(String::from_utf8(entry.text(container)?.into_owned())?)
}

/// Each kernel's name and place. Inline assembly may put a brace at the start of a line too, so a
/// kernel ends with the last such brace before the next function.
fn kernels(text: &str) -> impl Iterator<Item = (&str, Range<usize>)> {
    text.match_indices(".entry ").filter_map(|(at, keyword)| {
        let (line, rest) = (text[..at].rfind('\n')?, &text[at + keyword.len()..]);
        let before = |text: &str, next| text.find(next).unwrap_or(text.len());
        let rest = &rest[..before(rest, ".entry ")];
        let rest = &rest[..before(rest, ".func ")];
        let end = at + keyword.len() + rest.rfind("\n}")? + 2;
        Some((rest[..rest.find('(')?].trim(), line..end))
    })
}

/// The name without its namespaces and template arguments, up to any digit, since generated kernels
/// spell their types and sizes there.
fn family(name: &str) -> String {
    let name = demangle(name).replace("(anonymous namespace)", "");
    let path = name.split(['<', '(']).next().unwrap_or_default();
    let last = path.rsplit([':', ' ']).next().unwrap_or_default();
    last.chars().take_while(|it| it.is_ascii_alphabetic() || *it == '_').collect()
}
