//! Finds the rocBLAS that goes with a HIP.

use std::path::{Path, PathBuf};
use std::{env, fs};

/// Each release of HIP, and the rocBLAS that is built on it. Another would load a second HIP.
const PAIRS: [(&str, &str); 3] = [
    ("libamdhip64.so.5", "librocblas.so.3"),
    ("libamdhip64.so.6", "librocblas.so.4"),
    ("libamdhip64.so.7", "librocblas.so.5"),
];

/// The rocBLAS beside the library `hip`, or why there is none to use on this GPU.
///
/// rocBLAS aborts the process on a GPU that it has no kernels for, so its files are looked at first.
pub fn find(hip: &Path, architecture: &str) -> Result<PathBuf, String> {
    if env::var_os("CUPRITE_ROCBLAS").is_some_and(|setting| setting == "0") {
        return Err("CUPRITE_ROCBLAS=0".into());
    }
    let pair = PAIRS.iter().find(|pair| hip.ends_with(pair.0));
    let file = pair.map(|pair| hip.with_file_name(pair.1)).filter(|file| file.exists());
    let file = file.ok_or_else(|| format!("no rocBLAS beside {}", hip.display()))?;
    let chosen = env::var_os("ROCBLAS_TENSILE_LIBPATH").map(|folder| vec![folder.into()]);
    let folders = chosen.unwrap_or_else(|| kernel_folders(&file));
    if !folders.iter().any(|folder| has_kernels(folder, architecture)) {
        return Err(format!("{} has no kernels for {architecture}", file.display()));
    }
    Ok(file)
}

/// AMD's packages have `rocblas/library` beside the library, and Debian's `rocblas/VERSION/library`.
fn kernel_folders(library: &Path) -> Vec<PathBuf> {
    let base = library.with_file_name("rocblas");
    let versions = fs::read_dir(&base).into_iter().flatten().flatten().map(|entry| entry.path());
    versions.chain([base]).map(|folder| folder.join("library")).collect()
}

fn has_kernels(folder: &Path, architecture: &str) -> bool {
    let file = |kind| folder.join(format!("TensileLibrary_{kind}{architecture}.dat"));
    ["lazy_", ""].into_iter().any(|kind| file(kind).is_file())
}
