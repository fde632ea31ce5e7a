//! Keeps tests from running a stale `target/dist`, which `cargo test` does not rebuild.
//!
//! A build of the tree leaves a fingerprint of the sources beside it. A test that finds other
//! sources refuses to run.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use walkdir::{DirEntry, WalkDir};

const FOLDER: &str = "target/dist";
const STAMP: &str = "target/dist.sources";
/// The only part of `tests` that goes into the tree.
const SHIPPED_RECORDINGS: &str = "tests/conformance/ptx";

/// The built tree of a checkout.
pub struct Tree<'a> {
    pub checkout: &'a Path,
}

impl Tree<'_> {
    /// A path in the tree, whatever state that is in. Tests call [`crate::dist`].
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.checkout.join(FOLDER).join(path)
    }

    /// Runs `build`, and if it succeeds notes the sources as they were when it began.
    pub fn rebuild(&self, build: impl FnOnce() -> Result<()>) -> Result<()> {
        let (stamp, sources) = (self.checkout.join(STAMP), self.fingerprint()?);
        // The stamp of a current tree is left alone, since tests may be reading it.
        if fs::read_to_string(&stamp).is_ok_and(|built| built == sources) {
            return build();
        }
        fs::create_dir_all(self.path(""))?;
        fs::write(&stamp, "unfinished")?;
        build()?;
        Ok(fs::write(stamp, sources)?)
    }

    pub fn ensure_current(&self) -> Result<()> {
        ensure!(
            fs::read_to_string(self.checkout.join(STAMP)).ok() == Some(self.fingerprint()?),
            "{FOLDER} was not built from these sources: run `cargo xtask tree`"
        );
        Ok(())
    }

    /// Every file counts unless it is known to have no part in the product, so that a new kind of
    /// source needs no entry here.
    fn fingerprint(&self) -> Result<String> {
        let mut hasher = DefaultHasher::new();
        for top in [self.checkout, &self.checkout.join(SHIPPED_RECORDINGS)] {
            let entries = WalkDir::new(top).min_depth(1).sort_by_file_name().into_iter();
            for entry in entries.filter_entry(may_be_source) {
                let entry = entry?;
                if entry.file_type().is_file() {
                    entry.path().strip_prefix(self.checkout)?.hash(&mut hasher);
                    fs::read(entry.path())?.hash(&mut hasher);
                }
            }
        }
        Ok(format!("{:016x}\n", hasher.finish()))
    }
}

fn may_be_source(entry: &DirEntry) -> bool {
    let (name, path) = (entry.file_name().to_string_lossy(), entry.path());
    // Deeper in a package, a folder of such a name is a module.
    let is_beside_manifest = || path.with_file_name("Cargo.toml").exists();
    let is_other_folder = ["target", "tests", "docs"].contains(&&*name) && is_beside_manifest();
    let ends_in = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
    // People keep logs and reports at the top of a checkout, and those grow while tests run.
    let is_loose =
        entry.depth() == 1 && path.is_file() && !ends_in(&[".rs", ".toml", ".lock", ".xz"]);
    !(name.starts_with('.') || is_other_folder || is_loose || ends_in(&[".md", ".pyc"]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_change_to_the_product_makes_the_tree_stale() {
        let folder = tempfile::tempdir().unwrap();
        let tree = Tree { checkout: folder.path() };
        let write = |file: &str, text: &str| {
            let file = folder.path().join(file);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, text).unwrap();
        };
        let sources = [
            "Cargo.toml",
            "driver/Cargo.toml",
            "driver/src/target/mod.rs",
            "driver/kernels/product.cu",
            "tests/conformance/ptx/int.jsonl.xz",
        ];
        sources.iter().for_each(|file| write(file, "old"));
        assert!(tree.ensure_current().is_err(), "it was never built");

        for file in sources.into_iter().chain(["driver/src/new.rs"]) {
            tree.rebuild(|| Ok(())).unwrap();
            tree.ensure_current().unwrap();
            write(file, "new");
            let error = tree.ensure_current().unwrap_err().to_string();
            assert!(error.contains("run `cargo xtask tree`"), "{file}: {error}");
        }

        tree.rebuild(|| Ok(())).unwrap();
        for file in [
            "test.log",
            "driver/README.md",
            "docs/a.svg",
            "tests/cli/main.rs",
            "driver/tests/a.rs",
            ".git/a",
        ] {
            write(file, "new");
            tree.ensure_current().expect(file);
        }
        write("driver/src/new.rs", "broken");
        tree.rebuild(|| anyhow::bail!("it does not compile")).unwrap_err();
        write("driver/src/new.rs", "new");
        assert!(tree.ensure_current().is_err(), "a build that failed may have changed the tree");
    }
}
