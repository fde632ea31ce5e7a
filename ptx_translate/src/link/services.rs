//! The routines that the driver provides to kernels. They are PTX, linked in like any function.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use crate::abi::{Services, services};
use crate::ast::Function;
use crate::error::Result;
use crate::parse::{self, Location, Renames};

/// The routine that `trap` calls.
pub(crate) const TRAP: &str = "__cuprite_trap";

/// No module has this many texts, so errors in a routine quote none of the user's lines.
pub(crate) const UNIT: u32 = u32::MAX;

/// The classes of letter in a printf conversion.
const LETTERS: [(&str, &str); 3] = [
    ("LETTERS_WIDENING", "ljztL"),
    ("LETTERS_ALWAYS_WIDE", "aAeEfFgGspn"),
    ("LETTERS_INTEGER", "cdiouxX"),
];

struct Library {
    text: String,
    routines: BTreeMap<String, Location>,
}

static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    let set = |letters: &str| letters.bytes().map(|letter| 1 << (letter - b'A')).sum();
    let constants = LETTERS.map(|(name, letters)| (name, set(letters)));
    let mut text = include_str!("services.ptx").to_owned();
    for (name, value) in constants.iter().chain(services::CONSTANTS) {
        text = text.replace(name, &value.to_string());
    }
    let outline = parse::outline(text.as_bytes(), UNIT).expect("the routines are valid PTX");
    let routines = outline.functions.into_iter().map(|(function, at)| (function.name, at));
    Library { routines: routines.collect(), text }
});

/// The name of a routine, if there is one so called.
pub(super) fn find(name: &str) -> Option<&'static str> {
    LIBRARY.routines.get_key_value(name).map(|(name, _)| name.as_str())
}

/// Parses a routine, and notes the service that it belongs to.
pub(super) fn link(name: &str, used: &mut Services) -> Option<Result<Function>> {
    let location = *LIBRARY.routines.get(name)?;
    used.fault |= name == TRAP || name == "__assertfail";
    used.printf |= name == "vprintf";
    used.heap |= name == "malloc" || name == "free";
    Some(parse::function(LIBRARY.text.as_bytes(), location, &Renames::new()))
}
