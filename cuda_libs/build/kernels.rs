//! Compiles kernels to PTX with clang, so that the build needs no NVIDIA toolkit.
//!
//! For each `kernels!` it leaves `MODULE.ptx` and `MODULE.rs`, which that macro includes. Without
//! clang the PTX is empty: the workspace can be checked and built, and a launch says what is wrong.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use crate::Result;
use crate::interface::{Interface, Module};

const SHARED_HEADER: &str = "kernels/kernels.h";
const OPTIONS: &str = "-x cuda --cuda-device-only --cuda-gpu-arch=sm_80 --cuda-feature=+ptx78 -nocudainc -nocudalib \
    --cuda-path=/nonexistent --no-default-config -std=c++20 -O2 -Wall -Werror -Wno-unknown-cuda-version -Ikernels -S";
/// clang would partly unroll a loop whose count is a specialisation constant, and forbid the
/// translator, which knows the count, to unroll the rest.
const KEEP_LOOPS: [&str; 2] = ["-mllvm", "-unroll-runtime=false"];

pub fn build(folders: impl Iterator<Item = PathBuf>, clang: &Path, out: &Path) -> Result {
    let has_clang = clang.exists();
    if !has_clang {
        println!("cargo::warning=no {}, so the libraries have no kernels; run `cargo xtask dist`", clang.display());
    }
    let mut names = BTreeSet::new();
    for folder in folders {
        let file = folder.join("mod.rs");
        let interface =
            Interface::parse(&fs::read_to_string(&file)?).map_err(|error| format!("{}: {error}", file.display()))?;
        for module in &interface.modules {
            let name = &module.name;
            if !names.insert(name.clone()) {
                return Err(format!("two libraries have a module of kernels called {name}").into());
            }
            fs::write(out.join(format!("{name}.rs")), &interface.assertions)?;
            let (work, ptx) = (out.join(name), out.join(format!("{name}.ptx")));
            fs::create_dir_all(&work)?;
            fs::write(work.join("interface.h"), &interface.header)?;
            fs::write(work.join("entries.cu"), format!("#include \"{name}.cu\"\n{}", module.entries))?;

            // Any change in `src` runs this script, and clang takes seconds.
            let (stamp, inputs) = (work.join("stamp"), fingerprint(&[&folder, &work], has_clang.then_some(clang))?);
            if fs::read_to_string(&stamp).is_ok_and(|last| last == inputs) {
                continue;
            }
            fs::write(&stamp, "")?;
            match has_clang {
                true => compile(clang, module, &folder, &work, &ptx)?,
                false => fs::write(ptx, "")?,
            }
            fs::write(stamp, inputs)?;
        }
    }
    Ok(())
}

fn compile(clang: &Path, module: &Module, sources: &Path, work: &Path, ptx: &Path) -> Result {
    let mut command = Command::new(clang);
    command.args(OPTIONS.split_whitespace()).arg("-I").arg(sources).arg("-I").arg(work);
    if module.has_constants {
        command.args(KEEP_LOOPS);
    }
    match command.arg("-o").arg(ptx).arg(work.join("entries.cu")).status()?.success() {
        true => Ok(()),
        false => Err(format!("clang could not compile the kernels in {}", sources.display()).into()),
    }
}

/// Of the compiler, its options, and the C++ in these folders.
fn fingerprint(folders: &[&Path], clang: Option<&Path>) -> io::Result<String> {
    let mut files = BTreeSet::from([PathBuf::from(SHARED_HEADER)]);
    for folder in folders {
        for entry in folder.read_dir()? {
            files.insert(entry?.path());
        }
    }
    let mut hasher = DefaultHasher::new();
    (OPTIONS, KEEP_LOOPS, clang.map(fs::canonicalize).transpose()?).hash(&mut hasher);
    for file in files.iter().filter(|file| file.extension().is_some_and(|kind| kind == "cu" || kind == "h")) {
        fs::read(file)?.hash(&mut hasher);
    }
    Ok(hasher.finish().to_string())
}
