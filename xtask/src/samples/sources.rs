//! A writable copy of the samples' sources. It is kept under `.deps`, with what is built in it.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use test_support::{deps, output_of};

use super::table::Sample;
use crate::setup;

pub struct Sources {
    original: PathBuf,
    root: PathBuf,
}

/// Brings a writable copy of a folder up to date.
fn update(original: &Path, copy: &Path) -> Result<()> {
    fs::create_dir_all(copy)?;
    let mut cp = Command::new("cp");
    cp.args(["--recursive", "--update", "--preserve=timestamps"]);
    output_of(cp.arg(original.join(".")).arg(copy))?;
    output_of(Command::new("chmod").args(["-R", "u+w"]).arg(copy)).map(drop)
}

fn place(sample: &Sample) -> PathBuf {
    ["Samples", sample.category, sample.name].iter().collect()
}

impl Sources {
    /// Debian's package of the samples.
    pub fn packaged() -> Result<Self> {
        setup::ensure(&[&setup::SAMPLES])?;
        let package = deps(setup::SAMPLES.folder);
        Self::copy(&package.join("usr/share/doc/nvidia-cuda-toolkit/examples"), deps("samples"))
    }

    /// The user's own tree, which stays untouched.
    pub fn at(folder: &Path) -> Result<Self> {
        ensure!(
            folder.join("Samples").is_dir() && folder.join("Common").is_dir(),
            "{} is not a cuda-samples tree: it needs the folders Samples and Common",
            folder.display()
        );
        let mut hasher = DefaultHasher::new();
        folder.canonicalize()?.hash(&mut hasher);
        Self::copy(folder, deps(format!("samples-{:016x}", hasher.finish())))
    }

    fn copy(original: &Path, root: PathBuf) -> Result<Self> {
        setup::ensure(&[&setup::CUDA_12])?;
        update(original, &root)?;
        Ok(Self { original: original.into(), root })
    }

    /// Holds `Samples` and `Common`.
    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn folder(&self, sample: &Sample) -> PathBuf {
        self.root.join(place(sample))
    }

    /// A folder beside the sample's, for a build with other options.
    pub(super) fn second_copy(&self, sample: &Sample) -> Result<PathBuf> {
        let copy = self.folder(sample).with_added_extension("default");
        update(&self.original.join(place(sample)), &copy)?;
        Ok(copy)
    }
}
