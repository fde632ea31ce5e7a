//! Assembles the small libraries that carry NVIDIA's names; `cuda_libs/front.S` explains them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use test_support::{old_glibc, output_of, root};

/// Builds one library for each list in `cuda_libs/exports`, and gives their paths.
pub fn build() -> Result<Vec<PathBuf>> {
    let folder = root().join("target/fronts");
    fs::create_dir_all(&folder)?;
    let lists = fs::read_dir(root().join("cuda_libs/exports"))?;
    let mut fronts =
        lists.map(|list| assemble(&list?.path(), &folder)).collect::<Result<Vec<_>>>()?;
    fronts.sort();
    Ok(fronts)
}

fn assemble(list: &Path, folder: &Path) -> Result<PathBuf> {
    let soname = list.file_stem().and_then(|stem| stem.to_str()).context("a nameless list")?;
    let (front, source) = (folder.join(soname), root().join("cuda_libs/front.S"));
    let modified = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
    if modified(&front) > modified(list).max(modified(&source)) {
        return Ok(front);
    }

    let scratch = tempfile::tempdir_in(folder)?;
    let names = fs::read_to_string(list)?;
    let exports: String = names.lines().map(|name| format!("export {name}\n")).collect();
    fs::write(scratch.path().join("exports"), exports)?;
    // NVIDIA's libraries version their symbols with their SONAME, but for NVML.
    let version = if soname.starts_with("libnvidia-ml") { "" } else { soname };
    fs::write(scratch.path().join("versions"), format!("{version} {{ global: *; }};\n"))?;

    let mut gcc = Command::new("gcc");
    gcc.arg("-L").arg(old_glibc("usr/lib64")).arg("--sysroot").arg(old_glibc(""));
    gcc.current_dir(&scratch).args(["-shared", "-nostartfiles", "-I.", "-DEXPORTS=\"exports\""]);
    gcc.arg(format!("-DSONAME=\"{soname}\"")).arg(format!("-Wl,-soname,{soname}"));
    output_of(
        gcc.args(["-Wl,--version-script=versions", "-s", "-o", "front"]).arg(source).arg("-ldl"),
    )?;
    fs::rename(scratch.path().join("front"), &front)?;
    Ok(front)
}
