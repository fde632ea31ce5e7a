//! A writable copy of the samples' sources, built by their own makefiles.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use test_support::{CUDA_VERSION, cuda_prefix, deps, output_of};

use super::table::Sample;
use crate::setup;

pub struct Sources {
    root: PathBuf,
}

/// A folder of the toolkit that builds the samples, such as `include`.
pub fn toolkit(folder: &str) -> PathBuf {
    cuda_prefix(CUDA_VERSION).join("targets/x86_64-linux").join(folder)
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
        fs::create_dir_all(&root)?;
        let mut copy = Command::new("cp");
        copy.args(["--recursive", "--update", "--preserve=timestamps"]);
        output_of(copy.arg(original.join(".")).arg(&root))?;
        output_of(Command::new("chmod").args(["-R", "u+w"]).arg(&root))?;
        Ok(Self { root })
    }

    /// Holds `Samples` and `Common`.
    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn folder(&self, sample: &Sample) -> PathBuf {
        self.root().join("Samples").join(sample.category).join(sample.name)
    }

    /// Builds a sample if it is out of date, and returns its executable.
    pub fn build(&self, sample: &Sample) -> Result<PathBuf> {
        let folder = self.folder(sample);
        let lock =
            File::open(&folder).with_context(|| format!("no folder {}", folder.display()))?;
        lock.lock()?;
        let mut make = Command::new("make");
        make.arg("--silent").arg("-C").arg(&folder).arg("SMS=86");
        make.arg(format!("CUDA_PATH={}", cuda_prefix(CUDA_VERSION).display()));
        if sample.needs("boost-headers") {
            setup::ensure(&[&setup::BOOST])?;
            make.env("CPATH", deps(setup::BOOST.folder).join("include"));
        }
        if sample.needs("gl-link") {
            setup::ensure(&[&setup::OPENGL])?;
            let [include, lib] = ["include", "lib"].map(|dir| deps(setup::OPENGL.folder).join(dir));
            make.env("CPATH", &include).env("HEADER_SEARCH_PATH", &include).env("GLPATH", &lib);
            make.env("GLLINK", format!("-L{0} -Xlinker -rpath,{0}", lib.display()));
        }
        if sample.needs("nvrtc") {
            // The default target copies these headers from where conda's toolkit has none.
            make.arg(sample.name);
            for header in ["cooperative_groups.h", "cooperative_groups", "nv", "cuda"] {
                symlink(toolkit("include").join(header), setup::vacated(&folder.join(header))?)?;
            }
        }
        let printed = output_of(&mut make)?;

        // A makefile that misses a library says so, builds nothing, and succeeds.
        let executable = folder.join(sample.name);
        let reason = printed.lines().find(|line| line.contains("WARNING")).unwrap_or_default();
        ensure!(executable.is_file(), "the makefile waived the build: {reason}");
        Ok(executable)
    }
}
