//! Joins a family's opcode numbers to the operations.
//!
//! A family lists its opcodes in a file that is generated from LLVM. After a heading such as
//! `[Sop2]`, each line has a number and then the mnemonics of consecutive opcodes from there on.
//! An opcode whose mnemonic leads to no operation is an unknown instruction. A family that is close
//! to another lists only the differences, with `-` for an opcode that it lacks.

use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Format;
use super::inst::Encoding;
use super::operations::{self, Operation};

pub struct Opcode {
    pub mnemonic: &'static str,
    pub operation: &'static Operation,
    /// Whether it has both a 32-bit form and a VOP3 one.
    pub two_forms: bool,
}

pub type ByNumber = FxHashMap<(Encoding, u32), Opcode>;

/// The operation for each [`stem`] that is not itself the operation's name.
pub type Renamings = &'static [(&'static str, &'static str)];

pub struct Opcodes {
    pub base: Option<&'static Opcodes>,
    listing: &'static str,
    /// Of two for one stem, the later holds. All come after those of the base.
    pub renamed: &'static [Renamings],
    by_number: OnceLock<ByNumber>,
}

impl Opcodes {
    pub const fn new(
        base: Option<&'static Opcodes>,
        listing: &'static str,
        renamed: &'static [Renamings],
    ) -> Opcodes {
        Opcodes { base, listing, renamed, by_number: OnceLock::new() }
    }

    /// Each opcode's encoding, number and mnemonic.
    pub fn rows(&self, formats: &[Format]) -> Vec<(Encoding, u32, &'static str)> {
        let own = read(self.listing, formats);
        let replaced: FxHashSet<_> = own.iter().map(|row| (row.0, row.1)).collect();
        let mut rows = self.base.map(|base| base.rows(formats)).unwrap_or_default();
        rows.retain(|row| !replaced.contains(&(row.0, row.1)));
        rows.extend(own.into_iter().filter(|row| row.2 != "-"));
        rows
    }

    fn renamings(&self) -> FxHashMap<&'static str, &'static str> {
        let mut all = self.base.map(Opcodes::renamings).unwrap_or_default();
        all.extend(self.renamed.iter().copied().flatten().copied());
        all
    }

    /// The listing is read at the first call, so a process pays only for the families that it runs.
    pub fn by_number(&self, formats: &[Format]) -> &ByNumber {
        self.by_number.get_or_init(|| {
            let (rows, renamed) = (self.rows(formats), self.renamings());
            let [short, long] = [Encoding::is_short_vector, |encoding| encoding == Encoding::Vop3]
                .map(|wanted| rows.iter().filter(move |row| wanted(row.0)).map(|row| row.2))
                .map(FxHashSet::from_iter);
            let opcodes = rows.iter().filter_map(|&(encoding, number, mnemonic)| {
                let stem = stem(encoding, mnemonic);
                let operation = operations::all().get(*renamed.get(&*stem).unwrap_or(&&*stem))?;
                let two_forms = short.contains(mnemonic) && long.contains(mnemonic);
                Some(((encoding, number), Opcode { mnemonic, operation, two_forms }))
            });
            opcodes.collect()
        })
    }
}

/// A mnemonic without the part that only repeats its encoding.
pub fn stem(encoding: Encoding, mnemonic: &str) -> String {
    match (encoding, mnemonic.split_once('_')) {
        (
            Encoding::Flat | Encoding::Global | Encoding::Scratch | Encoding::Mubuf,
            Some((_, rest)),
        ) => rest.into(),
        (Encoding::Vopd, _) => mnemonic.replacen("v_dual_", "v_", 1),
        _ => mnemonic.into(),
    }
}

fn read(listing: &'static str, formats: &[Format]) -> Vec<(Encoding, u32, &'static str)> {
    let (mut rows, mut section) = (Vec::new(), None);
    for line in listing.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let mut words = line.split(' ');
        match words.next().and_then(|number| number.parse().ok()).zip(section) {
            Some((first, encoding)) => {
                rows.extend((first..).zip(words).map(|(number, name)| (encoding, number, name)));
            }
            None => {
                let mut encodings = formats.iter().map(|format| format.encoding);
                section = encodings.find(|encoding| format!("[{encoding:?}]") == line);
                assert!(section.is_some(), "`{line}` is neither opcodes nor an encoding");
            }
        }
    }
    rows
}
