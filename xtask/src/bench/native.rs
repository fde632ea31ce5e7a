//! Builds a program's unchanged source as native HIP, through the headers in `native/`.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use test_support::{hip_clang, hip_link_args, output_of, root};

use crate::samples::{Sample, Sources};

/// The translation units of the samples whose folders also hold `.cu` files that are only included.
const UNITS: [(&str, &[&str]); 1] = [(
    "eigenvalues",
    &["bisect_large.cu", "bisect_small.cu", "gerschgorin.cpp", "main.cu", "matlab.cpp"],
)];

fn files_below(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).with_context(|| folder.display().to_string())? {
        let path = entry?.path();
        files.extend(if path.is_dir() { files_below(&path)? } else { vec![path] });
    }
    files.sort();
    Ok(files)
}

/// The source files of a sample, and the folders of its headers.
pub fn files_of(sources: &Sources, sample: &Sample) -> Result<[Vec<PathBuf>; 2]> {
    let folder = sources.folder(sample);
    let mut units = match UNITS.iter().find(|(name, _)| *name == sample.name) {
        Some((_, units)) => units.iter().map(|unit| folder.join(unit)).collect(),
        None => files_below(&folder)?,
    };
    units.retain(|unit| unit.extension().is_some_and(|it| it == "cu" || it == "cpp"));
    Ok([units, vec![sources.root().join("Common"), folder.join("inc")]])
}

/// Returns an executable with code for `gpu`, building it unless it exists. Each of
/// `bounds` is a kernel's symbol and its block size, and acts as `__launch_bounds__` on it would.
pub fn build(
    name: &str,
    [units, includes]: &[Vec<PathBuf>; 2],
    gpu: &str,
    bounds: &[(&str, u32)],
) -> Result<PathBuf> {
    let headers = root().join("xtask/src/bench/native");
    let mut clang = hip_clang(gpu);
    clang.args(["-w", "-std=c++17", "-include", "cuda_runtime.h"]);
    for include in [&headers].into_iter().chain(includes) {
        clang.arg("-I").arg(include);
    }
    for unit in units {
        let language = if unit.extension().is_some_and(|it| it == "cu") { "hip" } else { "c++" };
        clang.args(["-x", language]).arg(unit);
    }
    clang.args(["-D__HIP_PLATFORM_AMD__", "-isystem"]).arg(test_support::deps("hip-sdk/include"));
    clang.args(hip_link_args());

    let mut hasher = DefaultHasher::new();
    (format!("{clang:?}"), bounds).hash(&mut hasher);
    for file in files_below(&headers)?.iter().chain(units) {
        fs::read(file)?.hash(&mut hasher);
    }
    let output = root().join(format!("target/native-samples/{:016x}", hasher.finish()));
    let executable = output.join(name);
    if !executable.exists() {
        eprintln!("Building {name} as native HIP");
        fs::create_dir_all(&output)?;
        if !bounds.is_empty() {
            // clang's own option sets one bound for all kernels of a file.
            let attribute = |(symbol, size): &(&str, u32)| {
                format!("{symbol},amdgpu-flat-work-group-size=1,{size}\n")
            };
            let list = output.join("attributes.csv");
            fs::write(&list, bounds.iter().map(attribute).collect::<String>())?;
            clang.arg("-mllvm").arg(format!("-forceattrs-csv-path={}", list.display()));
        }
        output_of(clang.arg("-o").arg(&executable))?;
    }
    Ok(executable)
}
