//! Finds the rocBLAS that goes with a HIP.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};

use crate::loader::{children, library_folders};
use crate::releases;

/// Each release of HIP, and the rocBLAS that is built on it. Another would load a second HIP.
const PAIRS: [(&str, &str); 3] = [
    ("libamdhip64.so.5", "librocblas.so.3"),
    ("libamdhip64.so.6", "librocblas.so.4"),
    ("libamdhip64.so.7", "librocblas.so.5"),
];

/// The rocBLAS that was installed with the library `hip`, or why there is none to use on this GPU.
///
/// rocBLAS aborts the process on a GPU that it has no kernels for, so its files are looked at first.
pub fn find(hip: &Path, architecture: &str) -> Result<PathBuf, String> {
    if env::var_os("CUPRITE_ROCBLAS").is_some_and(|setting| setting == "0") {
        return Err("CUPRITE_ROCBLAS=0".into());
    }
    if releases::has_wrong_rocblas(architecture) {
        return Err(format!("rocBLAS's kernels for {architecture} give wrong products"));
    }
    let pair = PAIRS.iter().find(|pair| hip.ends_with(pair.0));
    let beside = |pair: &(_, &'static str)| {
        let name = pair.1;
        library_folders(hip).map(move |folder| folder.join(name))
    };
    let files: Vec<_> = pair.into_iter().flat_map(beside).filter(|file| file.exists()).collect();
    let first = files.first().ok_or_else(|| format!("no rocBLAS beside {}", hip.display()))?;
    let serves = |file: &&PathBuf| kernel_folder(file, architecture).is_some();
    let file = files.iter().find(serves).cloned();
    file.ok_or_else(|| format!("{} has no kernels for {architecture}", first.display()))
}

/// The products for which a rocBLAS has only its generic kernels on this GPU. They go by the names
/// in its files, such as `HS_HPA` for f16 inputs and f32 results.
pub fn untuned_products(library: &Path, architecture: &str) -> BTreeSet<String> {
    let folder = kernel_folder(library, architecture);
    let files: Vec<_> = folder.iter().flat_map(|folder| children(folder)).collect();
    let products_for = |target: &str| -> BTreeSet<String> {
        let end = format!("_{target}.dat");
        let product = |file: &PathBuf| {
            let name = file.file_name()?.to_str()?.strip_suffix(&end)?;
            Some(name.strip_prefix("TensileLibrary_Type_")?.split_once("_Contraction")?.0.into())
        };
        files.iter().filter_map(product).collect()
    };
    &products_for("fallback") - &products_for(architecture)
}

/// AMD's packages have `rocblas/library` beside the library, and Debian's `rocblas/VERSION/library`.
fn kernel_folder(library: &Path, architecture: &str) -> Option<PathBuf> {
    if let Some(chosen) = env::var_os("ROCBLAS_TENSILE_LIBPATH") {
        return kernels_within(chosen.into(), architecture);
    }
    let base = library.with_file_name("rocblas");
    let mut folders = children(&base).chain([base]);
    folders.find_map(|folder| kernels_within(folder.join("library"), architecture))
}

fn kernels_within(folder: PathBuf, architecture: &str) -> Option<PathBuf> {
    // If the GPU has a folder of its own, rocBLAS looks nowhere else.
    let own = folder.join(architecture);
    let folder = if own.exists() { own } else { folder };
    let file = |kind| folder.join(format!("TensileLibrary_{kind}{architecture}.dat"));
    ["lazy_", ""].into_iter().any(|kind| file(kind).is_file()).then_some(folder)
}
